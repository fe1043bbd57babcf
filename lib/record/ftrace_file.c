// SPDX-License-Identifier: MIT
#include "record/ftrace_file.h"

#include <errno.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/manifest.h"
#include "record/ftrace_instance.h"

struct dsu_error *dsu_ftrace_create(struct dsu_ftrace_file *file, struct dsu_ftrace_output *output,
				    const char *name)
{
	*file = (struct dsu_ftrace_file){ output, dsu_format("%s/%s", output->folder, name), -1, 0,
					  0 };
	if (!file->path)
		return dsu_no_memory();
	file->fd = dsu_ftrace_make_room(
		open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DSU_RECORDING_FILE_MODE));
	return file->fd < 0 ? dsu_fail_errno(errno, "%s", file->path) : NULL;
}

void dsu_ftrace_add_block(struct dsu_ftrace_output *output, struct dsu_ftrace_block block,
			  const void *payload)
{
	uint8_t *room = dsu_vector_extend(&output->blocks, sizeof(block) + block.size);

	if (!room) {
		dsu_ftrace_fail(output, dsu_no_memory());
		return;
	}
	memcpy(room, &block, sizeof(block));
	if (block.size)
		memcpy(room + sizeof(block), payload, block.size);
}

static struct dsu_error *explain(const struct dsu_ftrace_file *file, int errnum)
{
	if (errnum != ENOSPC && errnum != EDQUOT)
		return dsu_fail_errno(errnum, "%s: the kernel's events end here", file->path);
	return dsu_fail(
		DSU_ERROR_SYSTEM,
		"%s: %s; the disk is full, and the kernel's events end here. Free some space, "
		"or name another disk with -o",
		file->path, strerror(errnum));
}

/* Gives how many of the first @size bytes of @blocks are whole blocks. */
static size_t whole_blocks(const dsu_bytes *blocks, size_t size)
{
	size_t end = 0;

	while (end < blocks->count) {
		const struct dsu_ftrace_block *block = (const void *)(blocks->items + end);

		if (!dsu_fits(end, sizeof(*block) + block->size, size))
			break;
		end += sizeof(*block) + block->size;
	}
	return end;
}

void dsu_ftrace_flush(struct dsu_ftrace_file *file)
{
	struct dsu_ftrace_output *output = file->output;
	size_t size = output->failure ? 0 : output->blocks.count;
	int errnum;

	for (size_t at = 0; at < size;) {
		struct dsu_ftrace_block *block = (void *)(output->blocks.items + at);

		block->magic = DSU_FTRACE_MAGIC;
		block->sequence = file->sequence++;
		block->checksum = dsu_ftrace_checksum(block);
		at += sizeof(*block) + block->size;
	}
	errnum = size ? dsu_write_all(file->fd, output->blocks.items, size) : 0;
	if (errnum) {
		size = whole_blocks(&output->blocks, lseek(file->fd, 0, SEEK_CUR) - file->size);
		dsu_ftrace_fail(output, explain(file, errnum));
		if (ftruncate(file->fd, (off_t)(file->size + size)))
			size = 0;
	}
	file->size += size;
	output->size += size;
	output->blocks.count = 0;
}

void dsu_ftrace_write(struct dsu_ftrace_file *file, enum dsu_ftrace_kind kind, const void *payload,
		      size_t size)
{
	struct dsu_ftrace_block block = { .kind = kind, .size = size, .time = dsu_now_ns() };

	dsu_ftrace_add_block(file->output, block, payload);
	dsu_ftrace_flush(file);
}

void dsu_ftrace_close_file(struct dsu_ftrace_file *file)
{
	if (file->path && file->fd >= 0 && close(file->fd))
		dsu_ftrace_fail(file->output, explain(file, errno));
	free(file->path);
	*file = (struct dsu_ftrace_file){ 0 };
}
