// SPDX-License-Identifier: MIT
/* The mailbox commands, but for those on queues. A host is trusted with nothing. */
#include "base/topology.h"
#include "machine/alloc.h"
#include "machine/port.h"
#include "uapi/dsu_host.h"

#define PAGE_SIZE_MIN 4096

static enum dsu_result reply(struct dsu_command *command, void *data, const void *from, size_t size)
{
	bool fits = size <= command->size;

	command->size = size;
	if (fits && size)
		memcpy(data, from, size);
	return fits ? DSU_RESULT_OK : DSU_RESULT_TOO_SMALL;
}

static enum dsu_result hello(struct sim_port *port, const struct dsu_command *command)
{
	struct sim_card *card = port->card;

	sim_port_release_claims(port);
	if (card->fresh) {
		card->last_generation = command->address;
		sim_card_restart_clock(card, command->object, (uint64_t)card->settings.clock_start);
	}
	card->fresh = false;
	return DSU_RESULT_OK;
}

static enum dsu_result suspend(struct sim_card *card)
{
	sim_card_catch_up(card);
	sim_trace_mark(card);
	card->suspended = true;
	if (card->settings.misbehave == SIM_FORGETFUL)
		sim_card_reset(card);
	return DSU_RESULT_OK;
}

static enum dsu_result resume(struct sim_card *card)
{
	if (card->fresh)
		return DSU_RESULT_STALE;
	card->suspended = false;
	sim_card_restart_clock(card, card->reference.epoch + 1, sim_card_trace_time(card));
	return DSU_RESULT_OK;
}

static enum dsu_result status(const struct sim_card *card, struct dsu_command *command, void *data)
{
	struct dsu_cluster_status all[DSU_MAX_CLUSTERS];
	unsigned int count = dsu_cluster_count(&card->info);

	for (unsigned int i = 0; i < count; i++)
		all[i] = card->clusters[i].status;
	return reply(command, data, all, count * sizeof(*all));
}

static enum dsu_result create_catalog(struct sim_card *card, struct dsu_command *command)
{
	const struct sim_catalog *catalog;

	if (command->address > DSU_CATALOG_MAX)
		return DSU_RESULT_INVALID;
	catalog = sim_catalog_create(card, command->address);
	if (!catalog)
		return DSU_RESULT_NO_ROOM;
	command->object = catalog->generation;
	return DSU_RESULT_OK;
}

static enum dsu_result write_catalog(struct sim_card *card, const struct dsu_command *command,
				     const void *data)
{
	const struct sim_catalog *catalog = sim_catalog_find(card, command->object);

	if (!catalog)
		return DSU_RESULT_STALE;
	if (catalog->loaded || !dsu_fits(command->address, command->size, catalog->size))
		return DSU_RESULT_INVALID;
	memcpy(catalog->bytes + command->address, data, command->size);
	return DSU_RESULT_OK;
}

static enum dsu_result read_catalog(struct sim_port *port, struct dsu_command *command, void *data)
{
	struct sim_catalog *catalog = sim_catalog_find(port->card, command->object);
	uint64_t offset = command->address;

	if (!catalog)
		return DSU_RESULT_STALE;
	if (offset > catalog->size)
		return DSU_RESULT_INVALID;
	command->size = MIN(command->size, catalog->size - offset);
	command->address = catalog->size;
	memcpy(data, catalog->bytes + offset, command->size);
	if (command->flags & DSU_CATALOG_TAKE && port == port->card->dsu.ring.port &&
	    offset + command->size == catalog->size) {
		catalog->taken = true;
		sim_catalogs_collect(port->card);
	}
	return DSU_RESULT_OK;
}

static enum dsu_result load(struct sim_card *card, const struct dsu_command *command)
{
	if (!sim_catalog_find(card, command->object))
		return DSU_RESULT_STALE;
	if (command->address % 2 || !sim_cluster_memory(card->clusters, command->address, 2))
		return DSU_RESULT_INVALID;
	sim_card_catch_up(card);
	dsu_for_each_bit(i, command->clusters)
		sim_cluster_load(&card->clusters[i], command->object, command->address);
	sim_catalogs_collect(card);
	return DSU_RESULT_OK;
}

static enum dsu_result start(struct sim_card *card, uint64_t clusters)
{
	dsu_for_each_bit(i, clusters) {
		if (card->clusters[i].status.state != DSU_CLUSTER_LOADED)
			return DSU_RESULT_STALE;
	}
	sim_card_catch_up(card);
	dsu_for_each_bit(i, clusters)
		sim_cluster_start(&card->clusters[i]);
	return DSU_RESULT_OK;
}

static enum dsu_result stop(struct sim_card *card, uint64_t clusters)
{
	dsu_for_each_bit(i, clusters)
		sim_cluster_halt(&card->clusters[i], DSU_CLUSTER_STOPPED);
	return DSU_RESULT_OK;
}

/* Of the first cluster named. All have memories of one size. */
static void *addressed_memory(const struct sim_card *card, const struct dsu_command *command)
{
	if (command->clusters)
		return sim_cluster_memory(&card->clusters[__builtin_ctzll(command->clusters)],
					  command->address, command->size);
	if (!dsu_fits(command->address, command->size, card->info.shared_size))
		return NULL;
	return card->shared + command->address;
}

static enum dsu_result write_memory(struct sim_card *card, const struct dsu_command *command,
				    const void *data)
{
	void *memory = addressed_memory(card, command);

	if (!memory)
		return DSU_RESULT_INVALID;
	sim_card_catch_up(card);
	if (!command->clusters)
		memcpy(memory, data, command->size);
	dsu_for_each_bit(i, command->clusters) {
		struct sim_cluster *cluster = &card->clusters[i];

		memcpy(cluster->memory + (command->address - SIM_MEMORY_BASE), data, command->size);
		sim_cluster_forget_code(cluster, command->address, command->size);
	}
	return DSU_RESULT_OK;
}

static enum dsu_result read_memory(const struct sim_card *card, struct dsu_command *command,
				   void *data)
{
	const void *memory = addressed_memory(card, command);

	if (!memory || __builtin_popcountll(command->clusters) > 1)
		return DSU_RESULT_INVALID;
	return reply(command, data, memory, command->size);
}

static enum dsu_result switch_sites(struct sim_card *card, const struct dsu_command *command,
				    const void *data)
{
	/* A copy, so that the host cannot change them between the check and the use. */
	__autofree struct dsu_site_change *changes = sim_must(malloc(command->size + 1));
	size_t count = command->size / sizeof(*changes);

	memcpy(changes, data, command->size);
	return sim_sites_switch(card, command->clusters, command->object, changes, count) ?
		       DSU_RESULT_OK :
		       DSU_RESULT_STALE;
}

static enum dsu_result set_patterns(struct sim_port *port, const struct dsu_command *command,
				    const void *data)
{
	dsu_bytes *patterns = &port->card->patterns;

	if (port != port->card->dsu.ring.port || command->size > DSU_PATTERNS_MAX)
		return DSU_RESULT_INVALID;
	patterns->count = 0;
	return dsu_bytes_append(patterns, data, command->size) ? DSU_RESULT_OK : DSU_RESULT_NO_ROOM;
}

static enum dsu_result add_pages(struct sim_port *port, const struct dsu_command *command,
				 const void *data)
{
	size_t count = command->size / sizeof(uint64_t);

	if (command->object > port->pages.count ||
	    command->object + count > DSU_RING_MAX / PAGE_SIZE_MIN)
		return DSU_RESULT_INVALID;
	port->pages.count = command->object;
	memcpy(sim_must(dsu_vector_extend(&port->pages, count)), data, count * sizeof(uint64_t));
	return DSU_RESULT_OK;
}

static enum dsu_result start_trace(struct sim_port *port, const struct dsu_command *command)
{
	uint32_t size = command->size, page_size = command->object;
	struct sim_card *card = port->card;
	uint64_t *pages;

	if (card->dsu.ring.port)
		return DSU_RESULT_BUSY;
	if (!powerof2(size) || size < DSU_RING_MIN || size > DSU_RING_MAX || !powerof2(page_size) ||
	    sim_trace_group(command->flags) > DSU__PMU_GROUP_COUNT || page_size < PAGE_SIZE_MIN ||
	    (uint64_t)page_size * port->pages.count != size)
		return DSU_RESULT_INVALID;
	pages = sim_must(calloc(port->pages.count, sizeof(*pages)));
	for (size_t i = 0; i < port->pages.count; i++) {
		pages[i] = port->pages.items[i];
		if (!sim_bus_can_write(&port->bus, pages[i], page_size)) {
			free(pages);
			return DSU_RESULT_INVALID;
		}
	}
	sim_card_catch_up(card);
	card->dsu.ring = (struct sim_ring){
		.port = port,
		.pages = pages,
		.page_size = page_size,
		.size = size,
		.head = command->address,
	};
	port->bar->trace.head = command->address;
	port->bar->trace.drained = 0;
	sim_catalogs_collect(card);
	sim_trace_start(card, command->flags);
	return DSU_RESULT_OK;
}

static enum dsu_result end_trace(struct sim_port *port, enum dsu_op op)
{
	if (port != port->card->dsu.ring.port)
		return op == DSU_OP_TRACE_STOP ? DSU_RESULT_OK : DSU_RESULT_STALE;
	sim_card_catch_up(port->card);
	if (op == DSU_OP_TRACE_STOP)
		sim_trace_stop(port->card);
	else
		sim_trace_finish(port->card);
	return DSU_RESULT_OK;
}

static enum dsu_result run_with_data(struct sim_port *port, struct dsu_command *command, void *data)
{
	struct sim_card *card = port->card;

	switch (command->op) {
	case DSU_OP_STATUS:
		return status(card, command, data);
	case DSU_OP_CATALOG_WRITE:
		return write_catalog(card, command, data);
	case DSU_OP_CATALOG_READ:
		return read_catalog(port, command, data);
	case DSU_OP_WRITE:
		return write_memory(card, command, data);
	case DSU_OP_READ:
		return read_memory(card, command, data);
	case DSU_OP_SWITCH:
		return switch_sites(card, command, data);
	case DSU_OP_PATTERNS_SET:
		return set_patterns(port, command, data);
	case DSU_OP_PATTERNS_GET:
		return reply(command, data, card->patterns.items, card->patterns.count);
	case DSU_OP_TRACE_PAGES:
		return add_pages(port, command, data);
	case DSU_OP_QUEUE_CONNECT ... DSU_OP_QUEUE_SYNC:
		return sim_queue_command_run(port, command, data);
	default:
		return DSU_RESULT_UNKNOWN_OP;
	}
}

/* Behind an IOMMU the data is contiguous only on the bus, so the command works on a copy. */
static enum dsu_result run_with_dma(struct sim_port *port, struct dsu_command *command)
{
	void *data = sim_bus_contiguous(&port->bus, command->data, command->size);
	__autofree void *copy = NULL;
	enum dsu_result result;

	if (command->size > DSU_DATA_MAX)
		return DSU_RESULT_INVALID;
	if (data)
		return run_with_data(port, command, data);
	copy = sim_must(malloc(command->size + 1));
	if (!sim_bus_read(&port->bus, command->data, copy, command->size))
		return DSU_RESULT_INVALID;
	result = run_with_data(port, command, copy);
	if (result == DSU_RESULT_OK && dsu_op_returns_data(command->op) &&
	    !sim_bus_write(&port->bus, command->data, copy, command->size))
		return DSU_RESULT_INVALID;
	return result;
}

enum dsu_result sim_command_run(struct sim_port *port, struct dsu_command *command)
{
	struct sim_card *card = port->card;

	if (command->clusters & ~dsu_low_bits(dsu_cluster_count(&card->info)))
		return DSU_RESULT_INVALID;
	switch (command->op) {
	case DSU_OP_HELLO:
		if (card->suspended)
			resume(card);
		return hello(port, command);
	case DSU_OP_SUSPEND:
		return suspend(card);
	case DSU_OP_RESUME:
		return resume(card);
	case DSU_OP_CATALOG_CREATE:
		return create_catalog(card, command);
	case DSU_OP_LOAD:
		return load(card, command);
	case DSU_OP_START:
		return start(card, command->clusters);
	case DSU_OP_STOP:
		return stop(card, command->clusters);
	case DSU_OP_TRACE_START:
		return start_trace(port, command);
	case DSU_OP_TRACE_FINISH:
	case DSU_OP_TRACE_STOP:
		return end_trace(port, command->op);
	default:
		return run_with_dma(port, command);
	}
}
