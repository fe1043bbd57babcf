// SPDX-License-Identifier: MIT
/* A stream's pages, as blocks. A page that cannot be read leaves a gap in their numbers. */
#include "input/ftrace/tracecmd/decoder.h"

#define PIECE_SIZE (128 * 1024)
#define SLACK 16

bool open_page(struct decoder *self, const struct stream *stream, struct tep_record *record,
	       struct dsu_ftrace_page *page, const uint8_t **bytes)
{
	static dsu_bytes copy;
	const void *mapped = tracecmd_record_page(stream->buffer, record);

	copy.count = 0;
	must(mapped && dsu_bytes_append(&copy, mapped, stream->page_size) &&
	     dsu_bytes_append(&copy, (uint8_t[SLACK]){ 0 }, SLACK));
	*bytes = copy.items;
	return dsu_ftrace_page_open(page, self->abi, copy.items, stream->page_size);
}

/* The library has no call for a page, only for its first event. An empty page is an empty one. */
static bool read_page(struct decoder *self, const struct stream *stream, uint64_t number,
		      struct dsu_ftrace_page *page, const uint8_t **bytes)
{
	uint64_t offset = stream->offset + number * stream->page_size;
	int index = -1;
	struct tep_record *record = tracecmd_read_at(stream->buffer, offset, &index);
	bool is_sound = record && index == stream->index;

	*bytes = NULL;
	if (is_sound && record->offset - offset < stream->page_size)
		is_sound = open_page(self, stream, record, page, bytes);
	tracecmd_free_record(record);
	return is_sound;
}

static bool seek(struct decoder *self, struct stream *stream, int64_t time)
{
	uint64_t before = stream->next_page;

	for (uint64_t end = stream->pages; end > stream->next_page + 1;) {
		uint64_t middle = (stream->next_page + end) / 2;
		struct dsu_ftrace_page page;
		const uint8_t *bytes;

		if (read_page(self, stream, middle, &page, &bytes) && bytes && time > 0 &&
		    page.time < (uint64_t)time)
			stream->next_page = middle;
		else
			end = middle;
	}
	return stream->next_page != before;
}

static void put_page(struct decoder *self, struct stream *stream, uint64_t number)
{
	struct dsu_ftrace_block block = { .kind = DSU_FTRACE_PAGE, .sequence = number };
	struct dsu_ftrace_page page;
	const uint8_t *bytes;
	uint64_t commit;

	if (!read_page(self, stream, number, &page, &bytes))
		return;
	commit = bytes ? dsu_ftrace_page_commit(self->abi, bytes) : 0;
	if (commit & DSU_PAGE_MISSED_EVENTS && commit & DSU_PAGE_MISSED_STORED)
		block.lost = dsu_ftrace_load(self->abi, page.end, self->abi.long_size);
	if (commit & DSU_PAGE_MISSED_EVENTS && !block.lost)
		block.flags = DSU_FTRACE_LOST_UNKNOWN;
	if (bytes)
		stream->last_time = (int64_t)page.time;
	block.time = stream->last_time;
	put_block(self, block, bytes, bytes ? page.end - bytes : 0);
}

bool put_pages(struct decoder *self, struct stream *stream, int64_t time)
{
	bool has_passed_over = time != INT64_MIN && seek(self, stream, time);

	while (self->reply.count < PIECE_SIZE && stream->next_page < stream->pages)
		put_page(self, stream, stream->next_page++);
	if (stream->next_page == stream->pages)
		put_block(self,
			  (struct dsu_ftrace_block){ .kind = DSU_FTRACE_PAGE,
						     .sequence = stream->next_page++,
						     .lost = stream->dropped,
						     .time = stream->last_time },
			  NULL, 0);
	return has_passed_over;
}
