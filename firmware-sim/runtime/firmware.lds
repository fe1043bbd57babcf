/* SPDX-License-Identifier: MIT */
/*
 * Goes through the C preprocessor. The memory's size is the card's business: the loader refuses
 * an image that does not fit.
 */
#include "runtime.h"

ENTRY(_start)
EXTERN(_start)

PHDRS
{
	text PT_LOAD;
	data PT_LOAD;
	tls PT_TLS;
}

SECTIONS
{
	. = SIM_MEMORY_BASE;
	.text : {
		KEEP(*(.text.start))
		*(.text.unlikely .text.unlikely.*)
		*(.text .text.*)
	} :text
	.rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) } :text

	.init_array : ALIGN(64) {
		__preinit_array_start = .;
		KEEP(*(.preinit_array))
		__preinit_array_end = .;
		__init_array_start = .;
		KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
		__init_array_end = .;
		__fini_array_start = .;
		KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
		__fini_array_end = .;
	} :data

	/* The pattern of each core's and thread's own data. An empty .tdata would not be aligned. */
	. = ALIGN(16);
	.tdata : { *(.tdata .tdata.*) } :data :tls
	.tbss : { *(.tbss .tbss.* .tcommon) } :data :tls
	__tdata_source = ADDR(.tdata);
	__tdata_size = SIZEOF(.tdata);
	__tbss_offset = ADDR(.tbss) - ADDR(.tdata);
	__tbss_size = SIZEOF(.tbss);
	__tls_size = __tbss_offset + __tbss_size;

	.data : {
		*(.data .data.* .got .got.*)
		. = ALIGN(8);
		__global_pointer$ = . + 0x800;
		*(.srodata .srodata.* .sdata .sdata.*)
	} :data
	.bss : {
		*(.sbss .sbss.* .bss .bss.* COMMON)
		. = ALIGN(16);
	} :data

	/* The heap reaches from here to the stacks, for which this much must be left. */
	__heap_start = .;
	.stacks (NOLOAD) : { . += FW_MAIN_STACK + 16 * FW_CORE_STACK; } :data

	/DISCARD/ : { *(.eh_frame .eh_frame.*) }
}
