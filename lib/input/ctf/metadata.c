// SPDX-License-Identifier: MIT
/* A trace's metadata as text. Babeltrace 2.0 cannot be asked, since some metadata crashes it. */
#include "input/ctf/ctf.h"

#include <limits.h>
#include <unistd.h>
#include "base/file.h"

#define PACKET_MAGIC 0x75d11d57
#define JSON_RECORD_SEPARATOR 0x1e
#define SIGNATURE "/* CTF 1."
#define CLOCK_REPAIRS_MAX 64
#define METADATA_MAX (256 << 20)

/* LTTng cuts its metadata into packets, in the byte order of the trace. */
struct packet_header {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t checksum, content_bits, packet_bits;
	uint8_t compression, encryption, checksum_scheme, major, minor;
} __attribute__((packed));

static bool is_packet(const struct packet_header *header)
{
	return header->magic == PACKET_MAGIC || header->magic == __builtin_bswap32(PACKET_MAGIC);
}

static size_t bytes_of(const struct packet_header *header, uint32_t bits)
{
	return (header->magic == PACKET_MAGIC ? bits : __builtin_bswap32(bits)) / CHAR_BIT;
}

/* At most @limit bytes of the file, followed by enough zeroes for a header. */
static char *read_start(const char *folder, uint64_t limit, uint64_t *size)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	int fd = -1;
	struct dsu_error *err = path ? dsu_open_regular(path, &fd, size) : dsu_no_memory();
	char *data;

	dsu_error_free(err);
	if (err)
		return NULL;
	*size = MIN(*size, limit);
	data = calloc(1, *size + sizeof(struct packet_header));
	if (data)
		dsu_read_at(fd, data, *size, 0);
	close(fd);
	return data;
}

bool dsu_ctf_is_version_2(const char *folder)
{
	uint64_t size;
	__autofree char *data = read_start(folder, sizeof(struct packet_header), &size);
	const struct packet_header *header = (const struct packet_header *)data;

	return data && (is_packet(header) ? header->major == 2 : *data == JSON_RECORD_SEPARATOR);
}

/* False if a packet is cut or garbled. Then the text ends before that one. */
static bool join_packets(char *data, size_t size)
{
	char *end = data;
	size_t at = 0;

	while (at < size) {
		const struct packet_header *header = (const struct packet_header *)(data + at);
		size_t content = bytes_of(header, header->content_bits);
		size_t packet = bytes_of(header, header->packet_bits);

		if (!is_packet(header) || content < sizeof(*header) || content > packet ||
		    !dsu_fits(at, content, size))
			break;
		memmove(end, header + 1, content - sizeof(*header));
		end += content - sizeof(*header);
		at += packet;
	}
	*end = 0;
	return at >= size;
}

static char *read_text(const char *folder, bool *repaired)
{
	uint64_t size;
	__autofree char *data = read_start(folder, METADATA_MAX, &size);
	bool in_packets = data && is_packet((const struct packet_header *)data);

	/* Babeltrace 2.0 waits for ever for the rest of a packet that is cut. */
	*repaired = in_packets && !join_packets(data, size);
	if (!data)
		return NULL;
	if (*data == JSON_RECORD_SEPARATOR || !strncmp(data, SIGNATURE, strlen(SIGNATURE)))
		return strdup(data);
	/* Text that comes in packets needs no signature. */
	return in_packets ? dsu_format(SIGNATURE "8 */\n\n%s", data) : NULL;
}

char *dsu_ctf_read_metadata(const char *folder, struct dsu_ctf_layout *layout, bool *repaired)
{
	char *text = read_text(folder, repaired), *before;

	*layout = (struct dsu_ctf_layout){ 0 };
	/* CTF gives a clock 1 GHz by default. Babeltrace 2.0 divides by zero instead. */
	for (int repairs = 0; text && repairs < CLOCK_REPAIRS_MAX; repairs++) {
		dsu_ctf_find_layout(text, layout);
		if (!layout->clock_without_frequency)
			break;
		before = text;
		text = dsu_format("%.*s\tfreq = 1000000000;\n%s",
				  (int)(layout->clock_without_frequency - before), before,
				  layout->clock_without_frequency);
		*repaired = true;
		free(before);
		free(layout->heads.items);
		*layout = (struct dsu_ctf_layout){ 0 };
	}
	return text;
}

char *dsu_ctf_metadata(const char *folder)
{
	struct dsu_ctf_layout layout;
	bool repaired;
	char *text = dsu_ctf_read_metadata(folder, &layout, &repaired);

	free(layout.heads.items);
	return text;
}
