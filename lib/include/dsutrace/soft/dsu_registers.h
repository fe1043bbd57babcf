/* SPDX-License-Identifier: MIT */
/* The part of dsu_soft.c that saves a site's registers before it makes room. */

/* It exists even if the kit is compiled for an FPU, since other files may be compiled without. */
#if defined(__riscv)
#if __riscv_xlen == 64
#define WIDTH "d"
#else
#define WIDTH "w"
#endif
#ifdef __riscv_32e
#define KEPT "ra, t0, a0, a1, a2, a3, a4, a5"
#else
#define KEPT "ra, t0, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7"
#endif
#define REGISTER_BYTES DSU__QUOTE(__SIZEOF_POINTER__)

/* clang-format off */
#define EACH_REGISTER(op)							\
	".set .Lat, 0; .irp r, " KEPT "\n"					\
	op WIDTH " \\r, .Lat(sp); .set .Lat, .Lat + " REGISTER_BYTES "; .endr\n"

/* It takes its argument in t2, and returns through t0. */
__attribute__((used, naked)) void dsu__make_room_keeping_registers(void);
notrace void dsu__make_room_keeping_registers(void)
{
	__asm__("addi sp, sp, -16 * " REGISTER_BYTES "\n"
		EACH_REGISTER("s")
		"mv a0, t2; call dsu__make_fixed_room\n"
		EACH_REGISTER("l")
		"addi sp, sp, 16 * " REGISTER_BYTES "; jr t0");
}
/* clang-format on */
#elif defined(__arm__) && __ARM_ARCH_ISA_THUMB == 2
/* The site has saved r0, r12 and lr, and may have left the stack unaligned. */
__attribute__((used, naked)) void dsu__make_room_keeping_registers(void);
notrace void dsu__make_room_keeping_registers(void)
{
	__asm__("push {r1-r4, lr}; mov r4, sp; bic r1, r4, #7; mov sp, r1\n"
		"bl dsu__make_fixed_room; mov sp, r4; pop {r1-r4, pc}");
}
#endif
