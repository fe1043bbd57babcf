/* SPDX-License-Identifier: MIT */
/* As in Zephyr, RAM goes on after the modules' sections. Here a section that nothing names is an error. */

ENTRY(reset)

SECTIONS
{
	.text : {
		__text_region_start = .;
		KEEP(*(.reset))
		*(.text .text.* .rodata .rodata.* .srodata .srodata.*)
		. = ALIGN(4);
		__text_region_end = .;
		inits = .;
		KEEP(*(SORT(.init.*)))
		inits_end = .;
	} >flash

	.data : {
		data_start = .;
		*(.data .data.* .sdata .sdata.*)
		. = ALIGN(4);
		data_end = .;
	} >ram AT>flash
	data_image = LOADADDR(.data);
	.bss (NOLOAD) : { *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(16); bss_end = .; } >ram

	INCLUDE snippets.ld
	stack_top = . + 8192;
	ASSERT(stack_top == bss_end + 8192, "a snippet has moved the location counter")

	/DISCARD/ : {
		*(.comment .debug_* .*.attributes .ARM.exidx* .eh_frame .note.*)
		*(.glue_* .vfp11_* .v4_bx .iplt .igot.plt .rel*)
	}
}
