/* SPDX-License-Identifier: MIT */
/* The soft DSU's port to QEMU's RISC-V virt, in machine mode. The harts share their time. */
#ifndef VIRT_PORT_H
#define VIRT_PORT_H

#define BOARD_HZ 10000000

#define READ_CSR(name)                                                    \
	({                                                                \
		unsigned long csr_value;                                  \
		__asm__ __volatile__("csrr %0, " name : "=r"(csr_value)); \
		csr_value;                                                \
	})

#define DSU_PORT_COUNTER() READ_CSR("time")
#define DSU_PORT_CORES 4
#define DSU_PORT_CORE() READ_CSR("mhartid")

#endif
