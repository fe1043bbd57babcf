/* SPDX-License-Identifier: MIT */
/* The framing and the numbers of gdb's remote protocol. */
#ifndef DSU_SIM_GDB_PACKET_H
#define DSU_SIM_GDB_PACKET_H

#include <stdio.h>
#include "base/vector.h"

#define SIM_GDB_PACKET_MAX 16384

/* All zeroes is one that is between packets. */
struct sim_gdb_reader {
	enum {
		SIM_GDB_BETWEEN,
		SIM_GDB_IN_TEXT,
		SIM_GDB_AT_SUM,
		SIM_GDB_IN_SUM
	} state;
	bool damaged;
	uint8_t sum;
	char sum_text[2];
	size_t length;
	char text[SIM_GDB_PACKET_MAX + 1];
};

enum sim_gdb_input {
	SIM_GDB_NOTHING,
	SIM_GDB_PACKET, /* the reader's text */
	SIM_GDB_DAMAGED, /* a packet with a wrong sum, or one that is too long */
	SIM_GDB_INTERRUPT,
};

enum sim_gdb_input sim_gdb_read_byte(struct sim_gdb_reader *reader, uint8_t byte);
/* Append a packet. */
void sim_gdb_frame(dsu_bytes *out, const char *text, size_t length);

/* These move *@at past what they take, and give false if it is not there. */
bool sim_gdb_take(const char **at, const char *word);
bool sim_gdb_take_number(const char **at, uint32_t *number);
bool sim_gdb_take_bytes(const char **at, void *bytes, size_t count);

void sim_gdb_put_bytes(FILE *out, const void *bytes, size_t count);

#endif
