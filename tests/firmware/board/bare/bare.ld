/* SPDX-License-Identifier: MIT */
/* QEMU loads all of it at BASE, and the test's settings behind it. */
ENTRY(reset)

SECTIONS
{
	. = BASE;
	.text : { KEEP(*(.reset)) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) }
	.data : ALIGN(4096) { *(.data .data.* .sdata .sdata.*) }
	.bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
	stack_top = BASE + 0x70000;
	settings = stack_top;

	/DISCARD/ : { *(.eh_frame .ARM.exidx .ARM.exidx.*) }
}
