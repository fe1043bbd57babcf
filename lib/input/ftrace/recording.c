// SPDX-License-Identifier: MIT
/* The folder in which the recorder keeps ftrace's events, as an input. */
#include "input/ftrace/ftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>
#include "base/file.h"

struct recording {
	struct dsu_ftrace trace;
	/* There may be more CPUs than descriptors, so a file is open only while it is read. */
	int folder;
};

static int detect(const char *path, bool is_folder, bool is_named)
{
	__autofree char *metadata = is_folder ? dsu_format("%s/" DSU_FTRACE_METADATA, path) : NULL;

	(void)is_named;
	return metadata && !access(metadata, F_OK) ? DSU_DETECT_BY_NAME : DSU_DETECT_NO;
}

/* The first block has the recording's random id. */
static bool identify(struct dsu_origin *origin, const char *path)
{
	__autofree char *metadata = dsu_format("%s/" DSU_FTRACE_METADATA, path);
	uint8_t head[sizeof(struct dsu_ftrace_block) + sizeof(struct dsu_ftrace_session)];
	bool is_known;
	int fd = -1;

	*origin = (struct dsu_origin){ 0 };
	if (!metadata)
		return false;
	dsu_error_free(dsu_open_regular(metadata, &fd, &origin->bytes));
	if (fd < 0)
		return true;
	is_known = dsu_read_at(fd, head, sizeof(head), 0) == sizeof(head);
	close(fd);
	origin->bytes = dsu_folder_size(path);
	return !is_known || dsu_numbers_add(&origin->parts, dsu_key_of(head, sizeof(head)).low);
}

/* This appends the next piece of a file to @bytes, and gives its size, or -1 with errno. */
static ssize_t append_piece(int fd, uint64_t offset, dsu_bytes *bytes)
{
	uint8_t *room = dsu_vector_extend(bytes, DSU_FTRACE_CHUNK);
	ssize_t got = room ? dsu_read_at(fd, room, DSU_FTRACE_CHUNK, offset) : -1;

	if (room)
		bytes->count -= DSU_FTRACE_CHUNK - MAX(got, 0);
	else
		errno = ENOMEM;
	return got;
}

/* This gives the first sound block in the piece at *@offset, and moves that to it; or NULL. */
static const struct dsu_ftrace_block *find_block(int fd, uint64_t *offset, dsu_bytes *piece)
{
	piece->count = 0;
	append_piece(fd, *offset, piece);
	for (size_t at = 0; at < piece->count; at++) {
		if (dsu_ftrace_block_size(piece->items + at, piece->count - at) > 0) {
			*offset += at;
			return (const void *)(piece->items + at);
		}
	}
	return NULL;
}

/* This moves the stream on to a page that begins shortly before @time, if it is far from there. */
static void seek(struct dsu_ftrace_stream *stream, int fd, int64_t time)
{
	struct stat st;

	for (uint64_t end = fstat(fd, &st) ? 0 : st.st_size;
	     end > stream->position + 2 * DSU_FTRACE_CHUNK;) {
		uint64_t middle = (stream->position + end) / 2, offset = middle;
		const struct dsu_ftrace_block *block = find_block(fd, &offset, &stream->ahead);

		if (!block || !block->size || (int64_t)le64toh(block->time) >= time) {
			end = middle;
			continue;
		}
		stream->position = offset;
		stream->blocks.count = 0;
		stream->sequence = DSU_FTRACE_ANY_SEQUENCE;
	}
}

static void report_unreadable(struct dsu_timeline *timeline, const char *path, int errnum)
{
	struct dsu_error *err = dsu_fail_errno(errnum, "%s", path);

	dsu_damage_report_error(&timeline->damage, 1, "", err);
	dsu_error_free(err);
}

static int open_file(const struct recording *self, const char *path)
{
	return openat(self->folder, basename(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_blocks(struct dsu_ftrace_stream *stream, int64_t time)
{
	int fd = open_file(container_of(stream->trace, struct recording, trace), stream->name);
	ssize_t got = -1;

	if (fd >= 0 && time != INT64_MIN)
		seek(stream, fd, time);
	if (fd >= 0)
		got = append_piece(fd, stream->position, &stream->blocks);
	if (got < 0)
		report_unreadable(stream->trace->timeline, stream->name, errno);
	if (fd >= 0)
		close(fd);
	stream->position += MAX(got, 0);
	return got > 0;
}

/* This takes the blocks of the metadata or of the threads. It gives whether it has met the end. */
static bool take_file(struct recording *self, const char *name)
{
	struct dsu_timeline *timeline = self->trace.timeline;
	__autofree char *path = dsu_format("%s/%s", self->trace.base.path, name);
	int fd = path ? open_file(self, path) : -1;
	size_t garbled = 0;
	bool has_end = false;
	dsu_bytes bytes = { 0 };
	ssize_t got = fd < 0 ? -1 : 1;

	while (got > 0)
		got = append_piece(fd, bytes.count, &bytes);
	if (got < 0)
		report_unreadable(timeline, path ?: name, errno);
	for (size_t at = 0; at < bytes.count;) {
		const struct dsu_ftrace_block *block = (const void *)(bytes.items + at);
		ssize_t size = dsu_ftrace_block_size(bytes.items + at, bytes.count - at);

		if (size <= 0 || !dsu_ftrace_describe(&self->trace, block))
			garbled += MAX(size, 1);
		has_end |= size > 0 && le16toh(block->kind) == DSU_FTRACE_END;
		at += MAX(size, 1);
	}
	if (garbled)
		dsu_damage_report(&timeline->damage, garbled,
				  "%s: %zu bytes are damaged or cut short, and left out", path,
				  garbled);
	if (fd >= 0)
		close(fd);
	free(bytes.items);
	return has_end;
}

static struct dsu_error *describe(struct recording *self)
{
	struct dsu_ftrace *trace = &self->trace;
	const char *path = trace->base.path;
	bool is_finished;

	self->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (self->folder < 0)
		return dsu_fail_errno(errno, "%s", path);
	is_finished = take_file(self, DSU_FTRACE_METADATA);
	if (!trace->abi.long_size || le32toh(trace->session.cpus) > DSU_FTRACE_CPUS_MAX)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s/" DSU_FTRACE_METADATA
				": its beginning is damaged or missing, so no event can be read",
				path);
	if (le32toh(trace->session.version) > DSU_FTRACE_VERSION)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: is of a later format than this release reads; upgrade dsutrace", path);
	if (!is_finished)
		dsu_damage_report(
			&trace->timeline->damage, 0,
			"%s: unfinished: its recorder still runs, was killed or found the "
			"disk full",
			path);
	take_file(self, DSU_FTRACE_THREADS);
	trace->base.from_epoch = true;
	trace->base.has_identity = !uuid_parse(trace->session.boot_id, trace->base.identity);
	for (uint32_t cpu = 0; cpu < le32toh(trace->session.cpus); cpu++)
		dsu_ftrace_add_stream(trace, cpu, dsu_format("%s/" DSU_FTRACE_CPU, path, cpu));
	return dsu_timeline_failure(trace->timeline);
}

static void close_recording(struct dsu_input *input)
{
	struct recording *self = container_of(input, struct recording, trace.input);

	if (self->folder >= 0)
		close(self->folder);
	dsu_ftrace_release(&self->trace);
	free(self);
}

static struct dsu_error *open_recording(struct dsu_opening *opening,
					struct dsu_candidate *candidate, struct dsu_input **out)
{
	static const struct dsu_ftrace_ops ops = { .read = read_blocks };
	const char *path = dsu_timeline_own(opening->timeline, strdup(candidate->path));
	struct recording *self = path ? malloc(sizeof(*self)) : NULL;
	struct dsu_error *err;

	if (!self)
		return dsu_no_memory();
	self->trace = (struct dsu_ftrace){ .input = { .ops = &dsu_ftrace_input,
						      .bytes = candidate->origin.bytes },
					   .ops = &ops,
					   .timeline = opening->timeline,
					   .base.path = path,
					   .is_recording = true };
	err = describe(self);
	if (err)
		close_recording(&self->trace.input);
	else
		*out = &self->trace.input;
	return err;
}

const struct dsu_input_ops dsu_ftrace_input = {
	.name = "ftrace",
	.can_grow = true,
	.detect = detect,
	.identify = identify,
	.open = open_recording,
	.add_feeds = dsu_ftrace_add_feeds,
	.close = close_recording,
};
