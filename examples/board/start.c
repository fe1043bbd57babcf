// SPDX-License-Identifier: MIT
#include "board.h"

extern const uint32_t data_image[];
extern uint32_t data_start[], data_end[], bss_end[];

void start(void)
{
	const uint32_t *from = data_image;
	/* Volatile, or the compiler would call the C library. */
	volatile uint32_t *to = data_start;

	while (to < data_end)
		*to++ = *from++;
	while (to < bss_end)
		*to++ = 0;
	board_listen();
	main();
	for (;;)
		board_wait_for_interrupt();
}
