// SPDX-License-Identifier: MIT
/* host RAM: gives jobs to the board with that memory, and switches debug:* on for two of them. */
#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sysexits.h>
#include <unistd.h>
#include "mailbox.h"

#define JOBS 40
#define COUNT 100000
#define PATIENCE_MS 30000

DSU_DECLARE_TRACEPOINT(host, job__in, (DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(host, job__out, (DSU_DEC_FIELD(uint32_t, seq)))

static void wait_for(const unsigned int *word, unsigned int value)
{
	for (int waited = 0; __atomic_load_n(word, __ATOMIC_ACQUIRE) != value; waited++) {
		if (waited == PATIENCE_MS)
			errx(1, "the board does not answer");
		usleep(1000);
	}
}

static bool job_is_right(struct mailbox *mailbox)
{
	unsigned int seq = mailbox->request + 1;
	uint64_t count = COUNT + seq;

	dsu_tracepoint(host, job__in, seq);
	mailbox->count = count;
	__atomic_store_n(&mailbox->request, seq, __ATOMIC_RELEASE);
	wait_for(&mailbox->reply, seq);
	dsu_tracepoint(host, job__out, seq);
	return mailbox->sum == (unsigned int)((count - 1) * count * (2 * count - 1) / 6);
}

int main(int argc, char **argv)
{
	struct mailbox *mailbox;
	struct dsu_device *board;
	struct dsu_error *error;
	int wrong = 0;

	if (argc != 2)
		errx(EX_USAGE, "usage: host RAM");
	mailbox = mmap(NULL, sizeof(*mailbox), PROT_READ | PROT_WRITE, MAP_SHARED,
		       open(argv[1], O_RDWR), 0);
	if (mailbox == MAP_FAILED)
		err(1, "%s", argv[1]);
	wait_for(&mailbox->magic, MAILBOX_MAGIC);

	error = dsu_device_open(argv[1], &board);
	for (int i = 0; !error && i < JOBS; i++) {
		wrong += !job_is_right(mailbox);
		if (i == 9 || i == 11)
			error = dsu_device_switch(board, NULL, "debug:*", i == 9);
	}
	if (error)
		errx(1, "%s", dsu_error_message(error));
	dsu_device_close(board);
	printf("%d jobs, %d wrong\n", JOBS, wrong);
	return wrong != 0;
}
