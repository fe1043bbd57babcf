// SPDX-License-Identifier: MIT
/* A little of all that the analyses know, for the fuzzers' seeds: threads, a lock, a timer, messages. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

DSU_DECLARE_TRACEPOINT(app, work__in,
		       (DSU_DEC_FIELD(int, item), DSU_HEX_FIELD(uint64_t, address),
			DSU_STRING_FIELD(const char *, name), DSU_FLOAT_FIELD(float, part)))
DSU_DECLARE_TRACEPOINT(app, work__out, (DSU_DEC_FIELD(int, item)))
DSU_DECLARE_TRACEPOINT(app, tick, ())

static struct fw_mutex mutex;

static void tick(void *unused)
{
	(void)unused;
	dsu_tracepoint(app, tick);
}

static void work(void *name)
{
	for (int item = -1; item < 1; item++) {
		dsu_tracepoint(app, work__in, item, 4096, name, 0.1F);
		fw_mutex_lock(&mutex);
		fw_sleep_us(3);
		fw_mutex_unlock(&mutex);
		dsu_tracepoint(app, work__out, item);
	}
}

int main(void)
{
	struct fw_thread *helper;
	char byte = 0;

	if (fw_cluster())
		return fw_receive(NULL, &byte, 1) < 0 || fw_send(0, &byte, 1);
	helper = fw_thread_create("helper", work, "second");
	fw_timer_start(1000, 0, tick, NULL);
	work("first");
	fw_thread_join(helper);
	return fw_queue_push(fw_queue_connect("done"), &byte, 1) || fw_send(1, &byte, 1) ||
	       fw_receive(NULL, &byte, 1) < 0;
}
