/* SPDX-License-Identifier: MIT */
/* The soft DSU on a core of the simulator, which counts instructions. */
#define COST_CSR(name)                                                    \
	({                                                                \
		uint32_t csr_value;                                       \
		__asm__ __volatile__("csrr %0, " name : "=r"(csr_value)); \
		csr_value;                                                \
	})

#define DSU_PORT_COUNTER() COST_CSR("cycle")
#define DSU_PORT_CORE() COST_CSR("mhartid")
