// SPDX-License-Identifier: MIT
#include "fuzz.h"

#include <locale.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/file.h"

static char *scratch;

void fuzz_fail(const char *file, int line, const char *what)
{
	printf("%s:%d: not so: %s\n", file, line, what);
	fflush(stdout);
	abort();
}

bool fuzz_ok(struct dsu_error *err)
{
	if (!err)
		return true;
	fuzz_require(*dsu_error_message(err));
	dsu_error_free(err);
	return false;
}

void fuzz_must(struct dsu_error *err)
{
	if (err)
		fuzz_fail(__FILE__, __LINE__, dsu_error_message(err));
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

/* The linker puts this in the place of our own calls: no deadline depends on the machine's load. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	static int64_t ns;

	(void)clock;
	ns += NSEC_PER_MSEC;
	*now = (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
	return 0;
}

int __wrap_usleep(useconds_t microseconds);

/* With such a clock, there is nothing to sleep for. */
int __wrap_usleep(useconds_t microseconds)
{
	(void)microseconds;
	return 0;
}

static void remove_scratch(void)
{
	dsu_remove_tree(scratch);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	cpu_set_t one = { 0 };

	(void)argc, (void)argv;
	/* On one processor the timeline starts no thread, so that a run can be repeated. */
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	setlocale(LC_CTYPE, "C.UTF-8");
	fuzz_must(dsu_make_scratch(&scratch));
	setenv("XDG_CACHE_HOME", scratch, true);
	setenv("XDG_STATE_HOME", scratch, true);
	return atexit(remove_scratch);
}

char *fuzz_path(const char *name)
{
	char *path = dsu_format("%s/%s", scratch, name);

	dsu_remove_tree(path);
	return path;
}

const char *fuzz_file(const void *data, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	fuzz_require(!ftruncate(fd, 0) && pwrite(fd, data, size, 0) == (ssize_t)size);
	return path;
}

char *fuzz_text(const uint8_t *data, size_t size)
{
	return memcpy(calloc(size + 1, 1), data, size);
}

bool fuzz_read(const struct dsu_query *query, fuzz_reader *use)
{
	struct dsu_reading reading;
	bool opened = fuzz_ok(dsu_reading_open(&reading, query));
	struct dsu_output out;

	if (opened) {
		fuzz_must(dsu_output_init(&out, -1, "memory"));
		fuzz_ok(use(&reading, &out));
		fuzz_must(dsu_output_close(&out));
	}
	dsu_reading_close(&reading);
	return opened;
}
