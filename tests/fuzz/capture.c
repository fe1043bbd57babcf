// SPDX-License-Identifier: MIT
/* A capture file. */
#include "capture/format.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *paths[] = { fuzz_file(data, size), FUZZ_SEEDS "/capture/rank0.dsu" };
	const size_t flags_at =
		sizeof(struct dsu_chunk) + offsetof(struct dsu_capture_header, flags);
	/* A process is read with a peer, so that messages are matched and hosts aligned. */
	bool is_process = size > flags_at && data[flags_at] & DSU_CAPTURE_PROCESS;
	struct dsu_query query = { .paths = { paths, 1 + is_process, 0 } };

	fuzz_read_in_every_way(query);
	return 0;
}
