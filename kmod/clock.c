// SPDX-License-Identifier: GPL-2.0-only
/* The clock handshake. */
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "dsu.h"
#include "events.h"

/* Reading the time in every turn would lengthen the round trip that is being measured. */
#define DSU_SPINS_PER_LOOK 64

static bool dsu_ping(struct dsu_dev *dsu, struct dsu_clock_sample *sample)
{
	struct dsu_bar_clock __iomem *clock = &dsu->bar->clock;
	u32 ping = readl(&clock->ping) + 1;
	u64 before = ktime_get_ns();

	writel(ping, &clock->ping);
	for (unsigned int spins = 1; readl(&clock->pong) != ping; spins++) {
		if (spins % DSU_SPINS_PER_LOOK)
			continue;
		if (ktime_get_ns() - before > DSU_HANDSHAKE_PONG_MS * NSEC_PER_MSEC)
			return false;
		cond_resched();
	}
	sample->after_ns = ktime_get_ns();
	sample->before_ns = before;
	sample->time = lo_hi_readq(&clock->time);
	sample->epoch = dsu_readl(dsu, &clock->epoch);
	return true;
}

static u64 dsu_round_trip(const struct dsu_clock_sample *sample)
{
	return sample->after_ns - sample->before_ns;
}

static int dsu_burst(struct dsu_dev *dsu, struct dsu_clock_sample *best)
{
	u64 end = ktime_get_ns() + DSU_HANDSHAKE_BURST_US * NSEC_PER_USEC;
	struct dsu_clock_sample sample = {};
	int taken;

	for (taken = 0; taken < DSU_HANDSHAKE_EXCHANGES && sample.after_ns < end; taken++) {
		if (!dsu_ping(dsu, &sample))
			break;
		if (!taken || dsu_round_trip(&sample) < dsu_round_trip(best))
			*best = sample;
	}
	return taken ? 0 : -EAGAIN;
}

static int dsu_shake_hands(struct dsu_dev *dsu, struct dsu_clock_sample *best)
{
	struct dsu_bar_clock __iomem *clock = &dsu->bar->clock;
	u32 request = readl(&clock->request) + 1;
	int err = -EAGAIN;

	if (!dsu_ask(dsu, &clock->request, &clock->ready, request, DSU_HANDSHAKE_READY_MS))
		err = dsu_burst(dsu, best);
	writel(request, &clock->finished);
	err = dsu_check_link(dsu) ?: err;
	if (err)
		return err;
	dsu->epoch = best->epoch;
	dsu_count(dsu, DSU_COUNT_CLOCK_SAMPLES, 1);
	trace_dsu_pcie_clock_sample(dsu->number, best);
	return 0;
}

int dsu_clock_sample(struct dsu_dev *dsu, struct dsu_clock_sample *best)
{
	int err = best->reserved ? -EINVAL : dsu_hw_get(dsu);

	if (err)
		return err;
	err = mutex_lock_killable(&dsu->clock_lock);
	if (!err) {
		err = dsu_shake_hands(dsu, best);
		mutex_unlock(&dsu->clock_lock);
	}
	dsu_hw_put(dsu);
	return err;
}
