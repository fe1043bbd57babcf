/* SPDX-License-Identifier: MIT */
/* What the firmware needs of a board. Tracing needs none of it: that is port.h. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* From the linker script. */
extern const char code_start[], code_end[];

/* Runs on core 0. */
int main(void);
/* For the board's reset code: set up the memory, and run main(). */
void start(void);

/* From now on, board_on_byte() gets what comes in, if the board has a serial port. */
void board_listen(void);
void board_start_other_cores(void (*entry)(void));
/* Have this core's timer call scheduler_tick() every millisecond. */
void board_start_ticks(void);
/* After that, have this core sampled for the profile, once a millisecond on average. */
void board_start_sampling(void);
/* Have scheduler_switch() called on this core as soon as interrupts are on. */
void board_request_switch(void);
void board_wait_for_interrupt(void);
/* What an interrupt would have left on the stack of a thread that is about to run @entry. */
void *board_first_frame(void *stack_top, void (*entry)(void));
/* The host has sent this to the serial port. A board that takes such bytes has a default. */
void board_on_byte(uint8_t byte);
/* On a board with a serial port: returns when that has taken the last byte. */
void board_send(const void *data, size_t size);

/* Only mps2 has these two. The alarm calls @handler periodically, from an interrupt of this @name. */
void board_start_alarm(const char *name, uint32_t microseconds, void (*handler)(void));
/* With -no-reboot this ends QEMU. */
void board_reset(void);

#endif
