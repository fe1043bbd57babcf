/* SPDX-License-Identifier: MIT */

/* The hash of this range is the image's id. It holds .text.dsu_declarations too. */
dsu__zephyr_code = __text_region_start;
dsu__zephyr_code_end = __text_region_end;

/* The catalogue lies only in the ELF file. Ids count from address 0, and what follows goes on from here. */
dsu__zephyr_place = .;
.dsu.ids 0 (INFO) : { *(.dsu.ids) }
.dsu.tracepoints 0 (INFO) : { *(.dsu.tracepoints) }
.dsu.sites 0 (INFO) : { *(.dsu.sites) }
. = dsu__zephyr_place;
