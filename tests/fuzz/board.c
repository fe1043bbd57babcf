// SPDX-License-Identifier: MIT
/* A board's shared memory or its frames, as the first byte says. Their checks are put right. */
#include <dsutrace/soft/layout.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include "base/file.h"
#include "card/board.h"
#include "fuzz.h"
#include "recording.h"

enum way {
	DUMP,
	/* The first half is the memory at the start, and the second is what the firmware then writes. */
	LIVE,
	TWO_IMAGES,
	FRAMES,
	/* This is of an image that has logs and arrays. */
	DUMP_OF_KINDS,
	WAYS
};

static struct {
	int fd;
	const uint8_t *bytes;
	size_t size;
} later;

static void seal_headers(uint8_t *bytes, size_t size)
{
	const size_t check = offsetof(struct dsu__soft_header, board.check);

	for (size_t at = 0; at + DSU__SOFT_LINE <= size; at += DSU__SOFT_LINE) {
		if (dsu_load32(bytes + at) == DSU__SOFT_MAGIC)
			memcpy(bytes + at + check,
			       &(uint32_t){
				       dsu__soft_hash(DSU__HASH_START, bytes + at + 4, check - 4) },
			       sizeof(uint32_t));
	}
}

/* A frame whose head's CRC is 0 stays damaged. */
static void seal_frames(uint8_t *bytes, size_t size)
{
	struct dsu__soft_frame head;

	for (size_t at = 0; at + sizeof(head) <= size; at++) {
		memcpy(&head, bytes + at, sizeof(head));
		if (head.info.magic != DSU__FRAME_MAGIC || !head.head_crc)
			continue;
		head.records_crc = crc32(0, bytes + at + sizeof(head),
					 MIN(head.size_and_core >> 8, size - at - sizeof(head)));
		head.head_crc = crc32(0, (uint8_t *)&head, offsetof(typeof(head), head_crc));
		memcpy(bytes + at, &head, sizeof(head));
	}
}

/* The host's line of the header stays, or the recorder would see nothing but a restart. */
static bool write_later_half(void)
{
	const size_t host = offsetof(struct dsu__soft_header, host);
	size_t size = later.size, rest = MIN(size, host + DSU__SOFT_LINE);

	later.size = 0;
	fuzz_require(pwrite(later.fd, later.bytes, MIN(size, host), 0) >= 0 &&
		     pwrite(later.fd, later.bytes + rest, size - rest, (off_t)rest) >= 0);
	return size;
}

static struct dsu_error *expect(struct dsu_link *link, enum way way)
{
	static const char *const images[WAYS] = {
		[FRAMES] = FUZZ_SEEDS "/elf/sending-board.elf",
		[DUMP_OF_KINDS] = FUZZ_SEEDS "/elf/kinds.elf",
	};

	fuzz_must(dsu_board_describe(link, images[way] ?: FUZZ_SEEDS "/elf/board.elf"));
	DSU_TRY(dsu_board_expect(link,
				 way == DUMP || way == DUMP_OF_KINDS ? DSU_BOARD_POST_MORTEM : 0));
	return link->absent ? dsu_board_absence(link) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree uint8_t *bytes = size ? (uint8_t *)fuzz_text(data + 1, --size) : NULL;
	enum way way = bytes ? *data % WAYS : DUMP;
	size_t first = way == LIVE ? size / 2 & -(size_t)DSU__SOFT_LINE : size;
	/* A board's memory is named by its real path, which a file in memory lacks. */
	__autofree char *path = fuzz_path("input");
	struct dsu_link *link = NULL;

	if (!bytes)
		return 0;
	(way == FRAMES ? seal_frames : seal_headers)(bytes, size);
	later.fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	fuzz_require(!dsu_write_all(later.fd, bytes, first));
	later.bytes = bytes + first;
	later.size = MIN(size - first, first);
	if (fuzz_ok(way == FRAMES ? dsu_board_open_stream(path, &link) :
				    dsu_board_open_memory(path, &link)) &&
	    fuzz_ok(expect(link, way)))
		fuzz_record(link, write_later_half, 0);
	else
		dsu_link_close(link);
	close(later.fd);
	return 0;
}
