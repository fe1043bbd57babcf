// SPDX-License-Identifier: GPL-2.0-only
/* /sys/class/dsu/dsuN. Nothing here touches the card. */
#include <linux/sysfs.h>

#include "dsu.h"

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[DSU_RUNNING] = "running", [DSU_PAUSED] = "paused",   [DSU_FAILED] = "failed",
		[DSU_GONE] = "gone",	   [DSU_OFFLINE] = "offline",
	};
	const struct dsu_dev *dsu = dev_get_drvdata(dev);
	enum dsu_state state = READ_ONCE(dsu->state);

	return sysfs_emit(buf, "%s\n",
			  state == DSU_RUNNING && READ_ONCE(dsu->ring) ? "recording" :
									 names[state]);
}
static DEVICE_ATTR_RO(state);

#define DSU_NUMBER_ATTR(name, value)                                                             \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		const struct dsu_dev *dsu = dev_get_drvdata(dev);                                \
                                                                                                 \
		return sysfs_emit(buf, "%llu\n", (u64)(value));                                  \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

#define DSU_COUNTER_ATTR(name, counter) \
	DSU_NUMBER_ATTR(name, atomic64_read(&dsu->counters[counter]))

DSU_NUMBER_ATTR(clusters, dsu->info.clusters);
DSU_NUMBER_ATTR(cores, dsu->info.cores);
DSU_NUMBER_ATTR(io_clusters, dsu->info.io_clusters);
DSU_NUMBER_ATTR(io_cores, dsu->info.io_cores);
DSU_NUMBER_ATTR(clock_hz, dsu->info.hz);

static struct attribute *dsu_card_attrs[] = {
	&dev_attr_state.attr,
	&dev_attr_clusters.attr,
	&dev_attr_cores.attr,
	&dev_attr_io_clusters.attr,
	&dev_attr_io_cores.attr,
	&dev_attr_clock_hz.attr,
	NULL,
};

DSU_COUNTER_ATTR(commands, DSU_COUNT_COMMANDS);
DSU_COUNTER_ATTR(interrupts, DSU_COUNT_INTERRUPTS);
DSU_COUNTER_ATTR(throttles, DSU_COUNT_THROTTLES);
DSU_COUNTER_ATTR(trace_bytes, DSU_COUNT_TRACE_BYTES);
DSU_COUNTER_ATTR(dma_bytes, DSU_COUNT_DMA_BYTES);
DSU_COUNTER_ATTR(pushes, DSU_COUNT_PUSHES);
DSU_COUNTER_ATTR(pops, DSU_COUNT_POPS);
DSU_COUNTER_ATTR(clock_samples, DSU_COUNT_CLOCK_SAMPLES);
DSU_COUNTER_ATTR(timeouts, DSU_COUNT_TIMEOUTS);
DSU_COUNTER_ATTR(protocol_errors, DSU_COUNT_PROTOCOL_ERRORS);
DSU_COUNTER_ATTR(resets, DSU_COUNT_RESETS);

static struct attribute *dsu_counter_attrs[] = {
	&dev_attr_commands.attr,  &dev_attr_interrupts.attr,
	&dev_attr_throttles.attr, &dev_attr_trace_bytes.attr,
	&dev_attr_dma_bytes.attr, &dev_attr_pushes.attr,
	&dev_attr_pops.attr,	  &dev_attr_clock_samples.attr,
	&dev_attr_timeouts.attr,  &dev_attr_protocol_errors.attr,
	&dev_attr_resets.attr,	  NULL,
};

static const struct attribute_group dsu_card_group = {
	.attrs = dsu_card_attrs,
};

static const struct attribute_group dsu_counter_group = {
	.name = "counters",
	.attrs = dsu_counter_attrs,
};

const struct attribute_group *dsu_groups[] = { &dsu_card_group, &dsu_counter_group, NULL };
