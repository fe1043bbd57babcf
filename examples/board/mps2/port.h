/* SPDX-License-Identifier: MIT */
/* The soft DSU's port to the Cortex-M3 of mps2-an385. The counter is timer 0. */
#ifndef MPS2_PORT_H
#define MPS2_PORT_H

#define BOARD_HZ 25000000

#define DSU_PORT_COUNTER() (*(volatile uint32_t *)0x40000004)
#define DSU_PORT_COUNTS_DOWN

/* Only for <epapi.h>. */
#define EPAPI_HZ BOARD_HZ

#endif
