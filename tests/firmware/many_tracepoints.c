// SPDX-License-Identifier: MIT
/* Of COUNT tracepoints two fire. The others are written in assembly, which is much quicker to build. */
#include <dsutrace/tracepoint.h>

#ifndef COUNT
#define COUNT 1000
#endif

DSU_DECLARE_TRACEPOINT(app, job__in, ())
DSU_DECLARE_TRACEPOINT(app, job__out, ())

int main(void)
{
	dsu_tracepoint(app, job__in);
	dsu_tracepoint(app, job__out);
	__asm__ __volatile__(".macro silent_tracepoint\n"
			     ".pushsection .dsu.ids, \"R\", %%nobits\n"
			     "1: .skip 4096\n"
			     ".section .dsu.tracepoints, \"R\", %%progbits\n"
			     "2: .2byte 3f - 2b, 1\n"
			     ".4byte 1b\n"
			     ".asciz \"silent:number\\@\"\n"
			     ".byte 1, 20\n"
			     ".asciz \"n\"\n"
			     "3: .popsection\n"
			     "4: .insn j 0x37, x0, 4b + 4\n"
			     ".pushsection .dsu.sites, \"R\", %%progbits\n"
			     "5: .2byte 6f - 5b, 2\n"
			     ".4byte 1b, 4b, 0, \\@\n"
			     ".byte 0x37, 0x6f\n"
			     ".asciz \"silent.c\"\n"
			     "6: .popsection\n"
			     ".endm\n"
			     ".rept %0\n"
			     "silent_tracepoint\n"
			     ".endr"
			     :
			     : "i"(COUNT - 2));
}
