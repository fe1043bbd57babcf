/* SPDX-License-Identifier: MIT */
/* For the targets that stand in for a card or a board. */
#ifndef TESTS_FUZZ_RECORDING_H
#define TESTS_FUZZ_RECORDING_H

#include "card/link.h"

/* The least there is, so that blocks straddle its end. */
#define FUZZ_RING_SIZE (16 * 1024)

/*
 * Record @link into a file, decode that, and close the link. @go_on may be NULL. It is called whenever
 * the recorder has caught up, and gives whether there is more. @flight_size may be 0.
 */
void fuzz_record(struct dsu_link *link, bool (*go_on)(void), uint64_t flight_size);

#endif
