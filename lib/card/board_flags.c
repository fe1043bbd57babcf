// SPDX-License-Identifier: MIT
/*
 * Tracepoints' flags in a board's memory. A flag is a word with the records' tag, whose top byte is
 * the site's. A function's flag is a byte alone.
 */
#include "card/board_memory.h"

#include <dsutrace/tracepoint/catalog.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define RECORDER_PATIENCE_MS 1000
#define RECORDER_POLL_US 200

static uint32_t *word_at(const struct dsu_board_cluster *cluster, uint64_t address)
{
	const struct dsu_window *window = dsu_cluster_window(cluster);
	uint64_t at = (address & ~3ULL) - cluster->window_address;

	return cluster->is_present && dsu_window_holds(window, at, 4) ?
		       (uint32_t *)(window->bytes + at) :
		       NULL;
}

static int out_of_reach(struct dsu_board *board, uint64_t address)
{
	return dsu_board_fail(
		board, dsu_fail(DSU_ERROR_INVALID,
				"%s: the firmware's address %#llx is not in this memory. To switch "
				"while it runs, link .data.dsu_flags there; else switch in the ELF "
				"file, with enable -i",
				board->link.path, (unsigned long long)address));
}

int dsu_memory_read(struct dsu_board *board, const struct dsu_dma_args *args)
{
	const struct dsu_board_cluster *cluster =
		&board->clusters[args->clusters ? __builtin_ctzll(args->clusters) : 0];

	for (uint64_t done = 0; done < args->size;) {
		uint64_t address = args->address + done,
			 size = MIN(args->size - done, 4 - address % 4);
		const uint32_t *word = word_at(cluster, address);
		uint32_t value;

		if (!word)
			return out_of_reach(board, address);
		value = dsu_window_get(word) >> 8 * (address % 4);
		memcpy((char *)(uintptr_t)args->data + done, &value, size);
		done += size;
	}
	return 0;
}

/* The bit of its word that switches the site. */
static uint32_t bit_of(const struct dsu_site *site)
{
	return DSU__TAG_PRESENT >> 8 * (3 - site->address % 4);
}

/* NULL unless that word is as in the ELF file: the firmware may see other memory at that address. */
static uint32_t *flag_of(const struct dsu_board_cluster *cluster, const struct dsu_site *site)
{
	uint32_t *flag = word_at(cluster, site->address + cluster->bias);
	uint32_t word = flag ? dsu_window_get(flag) & ~bit_of(site) : 0;
	const uint8_t *linked;

	if (site->off == DSU__FUNCTION_OFF)
		return (uint8_t)(word >> 8 * (site->address % 4)) == site->off ? flag : NULL;
	linked = dsu_image_bytes(dsu_cluster_image(cluster)->image, site->address & ~3ULL, 4);
	return linked && word == (dsu_load32(linked) & ~bit_of(site)) ? flag : NULL;
}

int dsu_memory_reach_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			  enum dsu__soft_operation operation, bool *enabled)
{
	uint32_t *flag = flag_of(cluster, tp->sites), bit = bit_of(tp->sites);

	if (!flag)
		return out_of_reach(cluster->board, tp->sites->address + cluster->bias);
	if (operation != DSU__ASK_READ)
		dsu_window_put(dsu_cluster_window(cluster), flag,
			       (dsu_window_get(flag) & ~bit) |
				       (operation == DSU__ASK_ENABLE ? bit : 0));
	*enabled = dsu_window_get(flag) & bit;
	return 0;
}

/* A flag that is out of reach is as the ELF file has it. */
bool dsu_memory_is_enabled(const struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp)
{
	const uint32_t *flag = flag_of(cluster, tp->sites);

	return flag ? dsu_window_get(flag) & bit_of(tp->sites) : tp->sites->enabled;
}

static void compare_flags(struct dsu_board_cluster *cluster, int64_t host_ns)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);

	for (size_t i = 0; catalog && i < catalog->tracepoints.count; i++) {
		const struct dsu_tracepoint *tp = &catalog->tracepoints.items[i];
		const uint32_t *flag = flag_of(cluster, tp->sites);

		dsu_cluster_note_flag(cluster, tp, flag && dsu_window_get(flag) & bit_of(tp->sites),
				      host_ns);
	}
}

void dsu_memory_learn_flags(struct dsu_board_cluster *cluster)
{
	dsu_window_put(dsu_cluster_window(cluster), &cluster->header->host.switches_seen,
		       dsu_window_get(&cluster->header->host.switches));
	compare_flags(cluster, -1);
}

void dsu_memory_follow_switches(struct dsu_board_cluster *cluster)
{
	__auto_type host = &cluster->header->host;
	uint32_t switches = dsu_window_get(&host->switches);
	int64_t host_ns;

	if (switches == dsu_window_get(&host->switches_seen) || cluster->board->post_mortem)
		return;
	dsu_window_read(&host_ns, host->switch_ns, sizeof(host_ns));
	compare_flags(cluster, MAX(MIN(host_ns, dsu_now_ns()), 0));
	dsu_window_put(dsu_cluster_window(cluster), &host->switches_seen, switches);
}

/* It finds what has changed by looking, so the next change must wait until it has. */
static void tell_recorder(struct dsu_board_cluster *cluster, int64_t host_ns)
{
	const struct dsu_window *window = dsu_cluster_window(cluster);
	__auto_type host = &cluster->header->host;
	uint32_t switches = dsu_window_get(&host->switches) + 1;
	int64_t deadline = dsu_deadline(RECORDER_PATIENCE_MS);

	dsu_window_put(window, &host->switch_ns[0], host_ns);
	dsu_window_put(window, &host->switch_ns[1], host_ns >> 32);
	dsu_window_put(window, &host->switches, switches);
	if (cluster->board->is_tracing)
		dsu_memory_follow_switches(cluster);
	while (!cluster->board->is_tracing && dsu_window_get(&host->recorder) &&
	       dsu_window_get(&host->switches_seen) != switches && dsu_now_ns() < deadline &&
	       dsu_window_lock(window, DSU_LOCK_RECORDER, F_OFD_GETLK, F_WRLCK) == EAGAIN)
		usleep(RECORDER_POLL_US);
}

int dsu_memory_switch_sites(struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);
	const struct dsu_window *window = dsu_cluster_window(cluster);
	int errnum = window->read_only ? EACCES : 0;
	int64_t host_ns;
	bool enabled;

	/* Nothing changes unless all can. */
	for (size_t i = 0; !errnum && i < count; i++)
		errnum = dsu_memory_reach_flag(cluster, dsu_catalog_find(catalog, changes[i].id),
					       DSU__ASK_READ, &enabled);
	/* The recorder would wait for one who waits for it. */
	if (!errnum && !cluster->board->is_tracing)
		errnum = dsu_window_lock(window, DSU_LOCK_SWITCH, F_OFD_SETLKW, F_WRLCK);
	if (errnum)
		return errnum;
	host_ns = dsu_now_ns();
	for (size_t i = 0; !errnum && i < count; i++)
		errnum = dsu_memory_reach_flag(
			cluster, dsu_catalog_find(catalog, changes[i].id),
			changes[i].enable ? DSU__ASK_ENABLE : DSU__ASK_DISABLE, &enabled);
	tell_recorder(cluster, host_ns);
	return dsu_window_lock(window, DSU_LOCK_SWITCH, F_OFD_SETLK, F_UNLCK) ?: errnum;
}
