/* SPDX-License-Identifier: MIT */
/* The soft DSU's port to QEMU's RISC-V virt, in machine mode. The harts share their time. */
#ifndef VIRT_PORT_H
#define VIRT_PORT_H

#define BOARD_HZ 10000000

#define READ_CSR(name)                                                    \
	__extension__({                                                   \
		unsigned long csr_value;                                  \
		__asm__ __volatile__("csrr %0, " name : "=r"(csr_value)); \
		csr_value;                                                \
	})

#define DSU_PORT_COUNTER() READ_CSR("time")
#define DSU_PORT_CORES 4
#define DSU_PORT_CORE() READ_CSR("mhartid")

/* Only for <epapi.h>. QEMU's cycles are nanoseconds under -icount, and it counts misses of its own TLB. */
#define EPAPI_HZ 1000000000
/* clang-format off */
#define EPAPI_EVENTS(X) X(dtlb_read_misses) X(dtlb_write_misses) X(itlb_misses)
#define EPAPI_PLACES							\
	EPAPI_PLACE(dtlb_read_misses, EPAPI_ANY_COUNTER, 0x10019)	\
	EPAPI_PLACE(dtlb_write_misses, EPAPI_ANY_COUNTER, 0x1001b)	\
	EPAPI_PLACE(itlb_misses, EPAPI_ANY_COUNTER, 0x10021)
#define EPAPI_PRESETS							\
	EPAPI_PRESET(TLB_IM, EPAPI_EVENT(itlb_misses), 0)		\
	EPAPI_PRESET(TLB_DM, EPAPI_EVENT(dtlb_read_misses) | EPAPI_EVENT(dtlb_write_misses), 0)
/* clang-format on */

#endif
