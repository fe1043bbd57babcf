// SPDX-License-Identifier: MIT
/* Opening a card, and following the state of its clusters. */
#include "card/device.h"

#include <errno.h>
#include "base/file.h"
#include "base/topology.h"
#include "card/board.h"
#include "card/discovery.h"
#include "uapi/dsu_host.h"

static struct dsu_error *open_link(const char *name, bool capture, struct dsu_link **out)
{
	__autofree char *path = NULL, *lesser = NULL;
	struct dsu_error *err, *second;

	DSU_TRY(dsu_resolve_device(name, &path));
	err = dsu_link_open(path, out);
	if (!err || !capture || dsu_error_code(err) != DSU_ERROR_PERMISSION)
		return err;
	lesser = dsu_format("%s-trace", path);
	second = lesser ? dsu_link_open(lesser, out) : dsu_no_memory();
	dsu_error_free(second ?: err);
	return second ? err : NULL;
}

static struct dsu_error *open_device(const char *name, bool capture, struct dsu_device **out)
{
	struct dsu_device *dev = calloc(1, sizeof(*dev));
	struct dsu_error *err = dev ? open_link(name, capture, &dev->link) : dsu_no_memory();

	if (err)
		free(dev);
	else
		*out = dev;
	return err;
}

struct dsu_error *dsu_device_open(const char *name, struct dsu_device **out)
{
	return open_device(name, false, out);
}

struct dsu_error *dsu_device_open_for_capture(const char *name, struct dsu_device **out)
{
	return open_device(name, true, out);
}

struct dsu_error *dsu_device_describe(struct dsu_device *dev, const char *elf)
{
	return dev->link->is_board ? dsu_board_describe(dev->link, elf) : NULL;
}

void dsu_device_close(struct dsu_device *dev)
{
	if (dev)
		dsu_link_close(dev->link);
	free(dev);
}

unsigned int dsu_device_clusters(const struct dsu_device *dev)
{
	return dev->link->card.clusters;
}

struct dsu_error *dsu_device_mask(const struct dsu_device *dev, const char *clusters,
				  uint64_t fallback, uint64_t *mask)
{
	/* A board's clusters are known only once its firmware has been found. */
	DSU_TRY(dev->link->is_board ? dsu_board_look(dev->link) : NULL);
	*mask = fallback & dsu_low_bits(dsu_cluster_count(&dev->link->card));
	return clusters ? dsu_parse_clusters(&dev->link->card, clusters, mask) : NULL;
}

struct dsu_error *dsu_link_status(struct dsu_link *link,
				  struct dsu_cluster_status status[DSU_MAX_CLUSTERS])
{
	struct dsu_command command = { .op = DSU_OP_STATUS,
				       .size = DSU_MAX_CLUSTERS * sizeof(*status) };

	memset(status, 0, command.size);
	DSU_TRY(dsu_link_command(link, &command, status));
	if (command.size != dsu_cluster_count(&link->card) * sizeof(*status))
		return dsu_link_error(link->path, EPROTO);
	return NULL;
}

uint64_t dsu_clusters_with(const struct dsu_card_info *card,
			   const struct dsu_cluster_status *status, uint32_t generation)
{
	uint64_t mask = 0;

	for (unsigned int i = 0; i < dsu_cluster_count(card); i++)
		mask |= (uint64_t)(status[i].generation == generation) << i;
	return mask;
}

struct dsu_error *dsu_link_fault(struct dsu_link *link, unsigned int cluster,
				 const struct dsu_cluster_status *status)
{
	struct dsu_catalog *catalog = NULL;
	struct dsu_error *fault;

	/* Without it the message only lacks its source line. */
	dsu_error_free(dsu_link_catalog(link, status->generation, 0, &catalog));
	fault = dsu_fault_error(dsu_cluster_label(&link->card, cluster).text, status, catalog);
	dsu_catalog_free(catalog);
	return fault;
}

static struct dsu_error *look_at(struct dsu_link *link, uint64_t clusters, bool *running,
				 int *result)
{
	struct dsu_cluster_status status[DSU_MAX_CLUSTERS];

	*running = false;
	*result = 0;
	DSU_TRY(dsu_link_status(link, status));
	dsu_for_each_bit(i, clusters) {
		if (status[i].state == DSU_CLUSTER_FAULTED)
			return dsu_link_fault(link, i, &status[i]);
		if (status[i].state == DSU_CLUSTER_EMPTY)
			return dsu_fail(DSU_ERROR_GONE,
					"%s: %s has no image to wait for; none was loaded, or the "
					"card was reset",
					link->path, dsu_cluster_label(&link->card, i).text);
		*running |= status[i].state == DSU_CLUSTER_RUNNING;
		if (status[i].state == DSU_CLUSTER_EXITED && !*result)
			*result = status[i].exit_status;
	}
	return NULL;
}

static struct dsu_error *wait_on(struct dsu_link *link, uint64_t clusters, int64_t deadline,
				 int *status)
{
	struct pollfd notice = link->ops->watch(link, DSU_WATCH_NOTICE);
	bool running;
	int result;

	for (;;) {
		DSU_TRY(look_at(link, clusters, &running, &result));
		if (!running)
			break;
		if (dsu_now_ns() >= deadline)
			return dsu_fail(DSU_ERROR_TIMEOUT, "%s: timed out; the firmware still runs",
					link->path);
		if (poll(&notice, 1, dsu_ms_left(MIN(deadline, dsu_deadline(DSU_HEARTBEAT_MS)))) <
		    0)
			return dsu_link_error(link->path, errno);
	}
	if (status)
		*status = result;
	return NULL;
}

struct dsu_error *dsu_device_wait(struct dsu_device *dev, const char *clusters, int timeout_ms,
				  int *status)
{
	struct dsu_link *link;
	struct dsu_error *err;
	uint64_t mask;

	DSU_TRY(dsu_device_mask(dev, clusters, 1, &mask));
	/* A link of its own, so that no other thread takes its notices. */
	DSU_TRY(dsu_link_open(dev->link->path, &link));
	err = wait_on(link, mask, dsu_deadline(timeout_ms), status);
	dsu_link_close(link);
	return err;
}

struct dsu_error *dsu_link_copy(struct dsu_link *link, const struct dsu_dma_args *args)
{
	const struct dsu_card_info *card = &link->card;
	uint64_t base = args->clusters ? card->memory_base : 0;
	uint64_t size = args->clusters ? card->memory_size : card->shared_size;

	if (!dsu_fits(args->address - base, args->size, size))
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: %llu bytes at %#llx lie outside the %s memory, which is %s at %#llx",
			link->path, args->size, args->address,
			args->clusters ? "cluster's" : "shared", dsu_size_label(size).text,
			(unsigned long long)base);
	return dsu_link_request(link, DSU_IOC_DMA, (void *)args);
}
