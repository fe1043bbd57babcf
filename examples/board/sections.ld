/* SPDX-License-Identifier: MIT */
/*
 * The code runs from flash, and the host sees all of the RAM. For tracing, .text.* must lie between
 * code_start and code_end: the image's id then covers the declarations, in .text.dsu_declarations.
 */

ENTRY(reset)

SECTIONS
{
	.text : {
		code_start = .;
		KEEP(*(.reset))
		*(.text .text.* .rodata .rodata.* .srodata .srodata.*)
		. = ALIGN(64);
		code_end = .;
	} >flash

	.mailbox (NOLOAD) : { KEEP(*(.mailbox)) . = ALIGN(4096); } >ram
	.stacks (NOLOAD) : { stacks = .; . += 4 * 4096; } >ram
	.data : {
		data_start = .;
		*(.data .data.* .sdata .sdata.*)
		. = ALIGN(4);
		data_end = .;
	} >ram AT>flash
	data_image = LOADADDR(.data);
	.bss (NOLOAD) : { *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(4); bss_end = .; } >ram

	/DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.*) }
}
