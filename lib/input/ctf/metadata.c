// SPDX-License-Identifier: MIT
/* A trace's metadata as text. Babeltrace 2.0 cannot be asked, since some metadata crashes it. */
#include "input/ctf/ctf.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/fragments.h"

#define PACKET_MAGIC 0x75d11d57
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

/* This gives at most @limit bytes of the file, followed by enough zeroes for a header. */
static struct dsu_error *read_start(const char *folder, uint64_t limit, char **data, uint64_t *size)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	int fd;

	DSU_TRY(path ? dsu_open_regular(path, &fd, size) : dsu_no_memory());
	*size = MIN(*size, limit);
	*data = calloc(1, *size + sizeof(struct packet_header));
	if (*data)
		dsu_read_at(fd, *data, *size, 0);
	close(fd);
	return *data ? NULL : dsu_no_memory();
}

bool dsu_ctf_is_version_2(const char *folder)
{
	const struct packet_header *header;
	__autofree char *data = NULL;
	uint64_t size;

	dsu_error_free(read_start(folder, sizeof(*header), &data, &size));
	header = (const struct packet_header *)data;
	return data && (is_packet(header) ? header->major == 2 : *data == DSU_CTF_FRAGMENT_MARK);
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

static struct dsu_error *read_text(const char *folder, uint64_t limit, char **text, bool *repaired)
{
	__autofree char *data = NULL;
	bool in_packets;
	uint64_t size;

	DSU_TRY(read_start(folder, limit, &data, &size));
	in_packets = is_packet((const struct packet_header *)data);
	/* Babeltrace 2.0 waits for ever for the rest of a packet that is cut. */
	*repaired = in_packets && !join_packets(data, size);
	if (!size)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s/metadata: is empty, as after a full disk, so no event can be read",
			folder);
	/* Text that comes in packets needs no signature, and keeps the numbers of its lines. */
	if (*data == DSU_CTF_FRAGMENT_MARK || !strncmp(data, SIGNATURE, strlen(SIGNATURE)))
		*text = strdup(data);
	else if (in_packets)
		*text = dsu_format(SIGNATURE "8 */ %s", data);
	else
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s/metadata: lacks the signature of CTF; its first line must be "
				"'" SIGNATURE "8 */'",
				folder);
	return *text ? NULL : dsu_no_memory();
}

static struct dsu_error *read_metadata(const char *folder, char **text,
				       struct dsu_ctf_layout *layout, bool *repaired)
{
	*layout = (struct dsu_ctf_layout){ 0 };
	DSU_TRY(read_text(folder, METADATA_MAX, text, repaired));
	if (**text == DSU_CTF_FRAGMENT_MARK) {
		dsu_ctf_find_layout_in_fragments(*text, layout);
		return NULL;
	}
	/* CTF gives a clock 1 GHz by default. Babeltrace 2.0 divides by zero instead. */
	for (int repairs = 0; *text && repairs < CLOCK_REPAIRS_MAX; repairs++) {
		char *before = *text;

		dsu_ctf_find_layout(before, layout);
		if (!layout->clock_without_frequency)
			break;
		*text = dsu_format("%.*s\tfreq = 1000000000; %s",
				   (int)(layout->clock_without_frequency - before), before,
				   layout->clock_without_frequency);
		*repaired = true;
		free(before);
		dsu_ctf_layout_free(layout);
	}
	return *text ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_ctf_read_layout(const char *folder, struct dsu_ctf_layout *layout,
				      bool *repaired)
{
	__autofree char *text = NULL;
	size_t line = 1;

	DSU_TRY(read_metadata(folder, &text, layout, repaired));
	if (!layout->frequency_of_zero)
		return NULL;
	for (const char *at = text; at < layout->frequency_of_zero; at++)
		line += *at == '\n';
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s/metadata: line %zu: a clock's frequency is 0; give its rate in Hz",
			folder, line);
}

char *dsu_ctf_metadata(const char *folder)
{
	struct dsu_ctf_layout layout;
	char *text = NULL;
	bool repaired;

	dsu_error_free(read_metadata(folder, &text, &layout, &repaired));
	dsu_ctf_layout_free(&layout);
	return text;
}

bool dsu_ctf_identify(const char *folder, struct dsu_key *identity)
{
	__autofree char *text = NULL;
	const char *uuid = NULL;
	bool repaired;

	dsu_error_free(read_text(folder, METADATA_MAX, &text, &repaired));
	if (text && *text == DSU_CTF_FRAGMENT_MARK) {
		/* CTF 2 has it in its first record, as a list of numbers. */
		*strchrnul(text + 1, DSU_CTF_FRAGMENT_MARK) = 0;
		uuid = strstr(text, "\"uuid\"");
	} else if (text) {
		uuid = dsu_ctf_find_uuid(text);
	}
	if (uuid)
		*identity = dsu_key_of(uuid, strcspn(uuid, "];"));
	return uuid;
}

const char *dsu_ctf_fullest_folder(const dsu_strings *folders)
{
	const char *fullest = folders->items[0];
	off_t size = 0;

	dsu_vector_for_each(folder, folders) {
		__autofree char *path = dsu_format("%s/metadata", *folder);
		struct stat st;

		if (path && !stat(path, &st) && st.st_size >= size) {
			size = st.st_size;
			fullest = *folder;
		}
	}
	return fullest;
}
