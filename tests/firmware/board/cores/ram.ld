/* SPDX-License-Identifier: MIT */
/* A loader puts all of it into RAM, at the address that -Ttext gives. */

ENTRY(reset)

SECTIONS
{
	.text : {
		code_start = .;
		KEEP(*(.reset))
		*(.text .text.* .rodata .rodata.* .srodata .srodata.*)
		code_end = .;
	}
	.rela.dyn : ALIGN(8) { relocations = .; *(.rela.*) relocations_end = .; }
	.data : ALIGN(4096) { *(.data .data.* .sdata .sdata.*) }
	.bss : ALIGN(4096) {
		*(.sbss .sbss.* .bss .bss.*)
		. = ALIGN(16) + 2048;
		handler_stack = .;
		. += 2048;
		stack = .;
	}

	/DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.*) }
}
