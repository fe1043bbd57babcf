// SPDX-License-Identifier: MIT
/* The blocks of a recording's folder ftrace, one after another. Each is sealed and put into its file. */
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/ftrace_format.h"
#include "fuzz.h"

enum {
	METADATA,
	THREADS,
	FIRST_CPU,
	FILES = FIRST_CPU + 2
};

static const char *const names[FILES] = { DSU_FTRACE_METADATA, DSU_FTRACE_THREADS, "cpu0.ftrace",
					  "cpu1.ftrace" };

/* A page's sequence picks its CPU. */
static size_t file_of(const struct dsu_ftrace_block *block)
{
	if (block->kind == DSU_FTRACE_PAGE)
		return FIRST_CPU + block->sequence % 2;
	return block->kind == DSU_FTRACE_THREAD_LIST ? THREADS : METADATA;
}

static void seal(struct dsu_ftrace_block *block, uint64_t sequence)
{
	struct dsu_ftrace_session *session = (void *)(block + 1);

	/* Thousands of CPUs only take time. */
	if (block->kind == DSU_FTRACE_SESSION && block->size >= sizeof(*session))
		session->cpus %= 4;
	block->magic = DSU_FTRACE_MAGIC;
	block->sequence = sequence;
	block->checksum = dsu_ftrace_checksum(block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree char *folder = fuzz_path("ftrace"), *copy = fuzz_text(data, size);
	uint64_t counts[FILES] = { 0 };
	const char *path = folder;
	int files[FILES];

	fuzz_must(dsu_make_folder(folder));
	for (size_t i = 0; i < FILES; i++) {
		__autofree char *file = dsu_format("%s/%s", folder, names[i]);

		files[i] = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	}
	for (size_t at = 0; at + sizeof(struct dsu_ftrace_block) <= size;) {
		struct dsu_ftrace_block *block = (void *)(copy + at);
		size_t file = file_of(block);

		block->size = MIN(block->size, size - at - sizeof(*block));
		seal(block, counts[file]++);
		fuzz_require(!dsu_write_all(files[file], block, sizeof(*block) + block->size));
		at += sizeof(*block) + block->size;
	}
	for (size_t i = 0; i < FILES; i++)
		close(files[i]);
	fuzz_read_in_every_way((struct dsu_query){ .paths = { &path, 1, 0 } });
	return 0;
}
