// SPDX-License-Identifier: MIT
#include "gdb/packet.h"

#include <ctype.h>
#include "machine/alloc.h"

#define CONTROL_C 3
#define ESCAPE '}'
#define ESCAPED_BIT 0x20

static enum sim_gdb_input end_packet(struct sim_gdb_reader *reader)
{
	const char *at = reader->sum_text;
	uint8_t sum;

	reader->text[reader->length] = '\0';
	if (reader->damaged || !sim_gdb_take_bytes(&at, &sum, 1) || sum != reader->sum)
		return SIM_GDB_DAMAGED;
	return SIM_GDB_PACKET;
}

enum sim_gdb_input sim_gdb_read_byte(struct sim_gdb_reader *reader, uint8_t byte)
{
	if (byte == '$') {
		reader->state = SIM_GDB_IN_TEXT;
		reader->length = reader->sum = 0;
		reader->damaged = false;
		return SIM_GDB_NOTHING;
	}
	switch (reader->state) {
	case SIM_GDB_IN_TEXT:
		if (byte == '#') {
			reader->state = SIM_GDB_AT_SUM;
		} else if (reader->length == SIM_GDB_PACKET_MAX) {
			reader->damaged = true;
		} else {
			reader->text[reader->length++] = (char)byte;
			reader->sum += byte;
		}
		return SIM_GDB_NOTHING;
	case SIM_GDB_AT_SUM:
		reader->sum_text[0] = (char)byte;
		reader->state = SIM_GDB_IN_SUM;
		return SIM_GDB_NOTHING;
	case SIM_GDB_IN_SUM:
		reader->sum_text[1] = (char)byte;
		reader->state = SIM_GDB_BETWEEN;
		return end_packet(reader);
	default:
		/* TCP loses nothing, so acknowledgements mean nothing. */
		return byte == CONTROL_C ? SIM_GDB_INTERRUPT : SIM_GDB_NOTHING;
	}
}

static uint8_t append(dsu_bytes *out, uint8_t byte)
{
	return *(uint8_t *)sim_must(dsu_vector_extend(out, 1)) = byte;
}

void sim_gdb_frame(dsu_bytes *out, const char *text, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	uint8_t sum = 0;

	append(out, '$');
	for (size_t i = 0; i < length; i++) {
		bool special = text[i] && strchr("$#*}", text[i]);

		if (special)
			sum += append(out, ESCAPE);
		sum += append(out, text[i] ^ (special ? ESCAPED_BIT : 0));
	}
	append(out, '#');
	append(out, digits[sum >> 4]);
	append(out, digits[sum & 15]);
}

bool sim_gdb_take(const char **at, const char *word)
{
	bool there = !strncmp(*at, word, strlen(word));

	*at += there ? strlen(word) : 0;
	return there;
}

static bool take_digit(const char **at, unsigned int *digit)
{
	unsigned char character = **at;

	if (!isxdigit(character))
		return false;
	*digit = isdigit(character) ? character - '0' : tolower(character) - 'a' + 10;
	++*at;
	return true;
}

bool sim_gdb_take_number(const char **at, uint32_t *number)
{
	const char *start = *at;
	unsigned int digit;

	for (*number = 0; take_digit(at, &digit); *number = *number << 4 | digit) {
		if (*number >> 28)
			return false;
	}
	return *at != start;
}

bool sim_gdb_take_bytes(const char **at, void *bytes, size_t count)
{
	unsigned int high, low;

	for (size_t i = 0; i < count; i++) {
		if (!take_digit(at, &high) || !take_digit(at, &low))
			return false;
		((uint8_t *)bytes)[i] = high << 4 | low;
	}
	return true;
}

void sim_gdb_put_bytes(FILE *out, const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%02x", ((const uint8_t *)bytes)[i]);
}
