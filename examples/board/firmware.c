// SPDX-License-Identifier: MIT
/* All cores share each job. A second thread on each has chores, and preempts the first. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
#include "board.h"
#include "mailbox.h"
#include "scheduler.h"

DSU_DECLARE_TRACEPOINT(app, boot, (DSU_DEC_FIELD(unsigned int, cores)))
DSU_DECLARE_TRACEPOINT(app, job__in, (DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(app, job__out, (DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(app, slice__in, (DSU_DEC_FIELD(uint32_t, seq)))
DSU_DECLARE_TRACEPOINT(app, slice__out, ())
DSU_DECLARE_TRACEPOINT(app, chore__in, ())
DSU_DECLARE_TRACEPOINT(app, chore__out, ())
DSU_DECLARE_TRACEPOINT(debug, partial, (DSU_DEC_FIELD(uint32_t, seq), DSU_DEC_FIELD(uint32_t, sum)))

__attribute__((section(".mailbox"))) static struct mailbox mailbox;
static _Alignas(64) char trace_memory[DSU_PORT_CORES * 64 * 1024];

static struct {
	struct lock lock;
	unsigned int seq, sum, finished;
} job;

static unsigned int wait_for_change(const unsigned int *word, unsigned int from)
{
	unsigned int value;

	while ((value = __atomic_load_n(word, __ATOMIC_ACQUIRE)) == from) {
#ifdef DSU_PORT_SEND
		/* A handler never waits for the link, so a thread with time to spare must send. */
		dsu_soft_poll();
#endif
		board_wait_for_interrupt();
	}
	return value;
}

static void do_slice(unsigned int seq)
{
	unsigned int sum = 0;

	dsu_tracepoint(app, slice__in, seq);
	for (unsigned int i = DSU_PORT_CORE(); i < mailbox.count; i += DSU_PORT_CORES)
		sum += i * i;
	dsu_tracepoint(debug, partial, seq, sum);
	dsu_tracepoint(app, slice__out);
	lock_take(&job.lock);
	job.sum += sum;
	__atomic_store_n(&job.finished, job.finished + 1, __ATOMIC_RELEASE);
	lock_release(&job.lock);
}

static void do_chores(void)
{
	for (;;) {
		dsu_tracepoint(app, chore__in);
		for (int turns = 0; turns < 5; turns++)
			board_wait_for_interrupt();
		dsu_tracepoint(app, chore__out);
		scheduler_delay(2);
	}
}

static void help(void)
{
	scheduler_add(do_chores, "chores", 0);
	scheduler_run();
	board_start_sampling();
	for (unsigned int seq = 0;;) {
		seq = wait_for_change(&job.seq, seq);
		do_slice(seq);
	}
}

static void serve(unsigned int seq)
{
	dsu_tracepoint(app, job__in, seq);
	job.sum = job.finished = 0;
	__atomic_store_n(&job.seq, seq, __ATOMIC_RELEASE);
	do_slice(seq);
	for (unsigned int finished = 0; finished < DSU_PORT_CORES;)
		finished = wait_for_change(&job.finished, finished);
	mailbox.sum = job.sum;
	dsu_tracepoint(app, job__out, seq);
	__atomic_store_n(&mailbox.reply, seq, __ATOMIC_RELEASE);
}

int main(void)
{
	static const struct dsu_soft_config tracing = {
		.memory = trace_memory,
		.size = sizeof(trace_memory),
		.hz = BOARD_HZ,
		.code = code_start,
		.code_end = code_end,
		.overwrite = 1,
	};

	if (dsu_soft_init(&tracing))
		return 1;
	dsu_soft_wait_for_recorder(500);
	dsu_tracepoint(app, boot, DSU_PORT_CORES);

	lock_init(&job.lock, "job");
	board_start_other_cores(help);
	scheduler_add(do_chores, "chores", 0);
	scheduler_run();
	board_start_sampling();
	mailbox.reply = mailbox.request;
	__atomic_store_n(&mailbox.magic, MAILBOX_MAGIC, __ATOMIC_RELEASE);
	for (;;)
		serve(wait_for_change(&mailbox.request, mailbox.reply));
}
