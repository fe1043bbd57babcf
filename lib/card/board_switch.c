// SPDX-License-Identifier: MIT
/*
 * A running board's tracepoints. Each has a flag: a word with its tag, whose top byte is the site's.
 * A function's flag is a byte alone.
 */
#include "card/board_private.h"

#include <dsutrace/tracepoint/catalog.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/glob.h"

#define RECORDER_PATIENCE_MS 1000
#define RECORDER_POLL_US 200

static uint32_t *word_at(const struct dsu_board *board, uint64_t address)
{
	uint64_t at = (address & ~3ULL) - board->window_address;

	return dsu_window_holds(&board->window, at, 4) ? (uint32_t *)(board->window.bytes + at) :
							 NULL;
}

/* The bit of its word that switches the site at @address. */
static uint32_t bit_of(uint64_t address)
{
	return DSU__TAG_PRESENT >> 8 * (3 - address % 4);
}

/* NULL unless that word has the flag: the firmware may see the window at another address too. */
static uint32_t *flag_of(const struct dsu_board *board, uint64_t address, uint32_t id, uint8_t off)
{
	uint32_t *flag = word_at(board, address);
	uint32_t word = flag ? dsu_window_get(flag) & ~bit_of(address) : 0;

	if (off == DSU__FUNCTION_OFF)
		return (uint8_t)(word >> 8 * (address % 4)) == off ? flag : NULL;
	return word >> DSU_RECORD_ID_SHIFT == id ? flag : NULL;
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

int dsu_board_read(struct dsu_board *board, const struct dsu_dma_args *args)
{
	for (uint64_t done = 0; done < args->size;) {
		uint64_t address = args->address + done,
			 size = MIN(args->size - done, 4 - address % 4);
		const uint32_t *word = word_at(board, address);
		uint32_t value;

		if (!word)
			return out_of_reach(board, address);
		value = dsu_window_get(word) >> 8 * (address % 4);
		memcpy((char *)(uintptr_t)args->data + done, &value, size);
		done += size;
	}
	return 0;
}

/* The recorder's catalogue has the states that its capture has been told of. */
static void compare_sites(struct dsu_board *board, bool report, int64_t host_ns)
{
	const struct dsu_catalog *catalog = dsu_board_catalog(board);

	for (size_t i = 0; catalog && i < catalog->tracepoints.count; i++) {
		struct dsu_site *site = catalog->tracepoints.items[i].sites;
		const uint32_t *flag = flag_of(board, site->address, site->id, site->off);
		bool enabled = flag && dsu_window_get(flag) & bit_of(site->address);

		if (report && enabled != site->enabled)
			dsu_board_take_switch(board, site->id, enabled, host_ns);
		site->enabled = enabled;
	}
}

void dsu_board_read_sites(struct dsu_board *board)
{
	dsu_window_put(&board->window, &board->header->host.switches_seen,
		       dsu_window_get(&board->header->host.switches));
	compare_sites(board, false, 0);
}

void dsu_board_follow_switches(struct dsu_board *board)
{
	__auto_type host = &board->header->host;
	uint32_t switches = dsu_window_get(&host->switches);
	int64_t host_ns;

	if (switches == dsu_window_get(&host->switches_seen))
		return;
	dsu_window_read(&host_ns, host->switch_ns, sizeof(host_ns));
	compare_sites(board, true, MAX(MIN(host_ns, dsu_now_ns()), 0));
	dsu_window_put(&board->window, &host->switches_seen, switches);
}

static void set_flag(const struct dsu_board *board, uint64_t address, bool on)
{
	uint32_t *flag = word_at(board, address), bit = bit_of(address);

	dsu_window_put(&board->window, flag, (dsu_window_get(flag) & ~bit) | (on ? bit : 0));
}

void dsu_board_apply_patterns(struct dsu_board *board)
{
	const struct dsu_catalog *catalog = dsu_board_catalog(board);
	const char *patterns = (const char *)board->patterns.items;

	for (size_t at = 0; catalog && at < board->patterns.count;
	     at += strlen(patterns + at) + 1) {
		dsu_vector_for_each(tp, &catalog->tracepoints) {
			if (flag_of(board, tp->sites->address, tp->id, tp->sites->off) &&
			    dsu_glob_match(patterns + at, tp->name))
				set_flag(board, tp->sites->address, true);
		}
	}
	compare_sites(board, false, 0);
}

/* It finds what has changed by looking, so the next change must wait until it has. */
static void tell_recorder(struct dsu_board *board, int64_t host_ns)
{
	__auto_type host = &board->header->host;
	uint32_t switches = dsu_window_get(&host->switches) + 1;
	int64_t deadline = dsu_deadline(RECORDER_PATIENCE_MS);

	dsu_window_put(&board->window, &host->switch_ns[0], host_ns);
	dsu_window_put(&board->window, &host->switch_ns[1], host_ns >> 32);
	dsu_window_put(&board->window, &host->switches, switches);
	if (board->streams && !board->finished)
		dsu_board_follow_switches(board);
	while (!board->streams && dsu_window_get(&host->recorder) &&
	       dsu_window_get(&host->switches_seen) != switches && dsu_now_ns() < deadline &&
	       dsu_board_lock(board, DSU_LOCK_RECORDER, F_OFD_GETLK, F_WRLCK) == EAGAIN)
		usleep(RECORDER_POLL_US);
}

int dsu_board_switch(struct dsu_board *board, const struct dsu_site_change *changes, size_t count)
{
	int64_t host_ns;
	int errnum;

	for (size_t i = 0; i < count; i++) {
		if (board->link.absent ||
		    !flag_of(board, changes[i].address, changes[i].id, changes[i].off))
			return out_of_reach(board, changes[i].address);
	}
	/* The recorder would wait for one who waits for it. */
	errnum = board->window.read_only ? EACCES :
		 board->streams		 ? 0 :
				  dsu_board_lock(board, DSU_LOCK_SWITCH, F_OFD_SETLKW, F_WRLCK);
	if (errnum)
		return errnum;
	host_ns = dsu_now_ns();
	for (size_t i = 0; i < count; i++)
		set_flag(board, changes[i].address, changes[i].enable);
	/* It reads the memory, which a write that a bus has posted reaches first. */
	tell_recorder(board, host_ns);
	return dsu_board_lock(board, DSU_LOCK_SWITCH, F_OFD_SETLK, F_UNLCK);
}
