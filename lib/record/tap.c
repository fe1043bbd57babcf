// SPDX-License-Identifier: MIT
#include "record/tap.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/descriptors.h"
#include "base/file.h"

struct dsu_error *dsu_tap_open(struct dsu_tap *tap)
{
	int fd = DSU_RETRY_FOR_DESCRIPTOR(memfd_create("dsu-tap", MFD_CLOEXEC));

	if (fd < 0)
		return dsu_fail_errno(errno, "cannot make a file in memory");
	dsu_writer_init(&tap->writer, fd, dsu_format("/proc/self/fd/%d", fd));
	return tap->writer.path ? NULL : dsu_no_memory();
}

void dsu_tap_close(struct dsu_tap *tap)
{
	dsu_writer_close(&tap->writer);
	free(tap->rates.items);
}

void dsu_tap_add_sample(struct dsu_tap *tap, const struct dsu_capture_sample *sample)
{
	if (tap->sample_count == DSU_TAP_SAMPLES)
		memmove(tap->samples, tap->samples + 1, --tap->sample_count * sizeof(*sample));
	tap->samples[tap->sample_count++] = *sample;
}

struct dsu_error *dsu_tap_seal(struct dsu_tap *tap)
{
	struct dsu_capture_end end = { 0 };

	for (size_t i = 0; i < tap->sample_count; i++)
		dsu_writer_put(&tap->writer, DSU_CHUNK_SAMPLE, &tap->samples[i],
			       sizeof(*tap->samples));
	dsu_vector_for_each(rate, &tap->rates)
		dsu_writer_put(&tap->writer, DSU_CHUNK_RATE, rate, sizeof(*rate));
	dsu_writer_put(&tap->writer, DSU_CHUNK_END, &end, sizeof(end));
	return dsu_writer_flush(&tap->writer);
}

void dsu_tap_restart(struct dsu_tap *tap)
{
	if (ftruncate(tap->writer.fd, 0) || lseek(tap->writer.fd, 0, SEEK_SET))
		tap->writer.errnum = errno;
	tap->block_bytes = 0;
	dsu_writer_repeat_vital(&tap->writer);
}
