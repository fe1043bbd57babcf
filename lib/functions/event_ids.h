/* SPDX-License-Identifier: MIT */
/* The events of one recording's processes. All share the ids, so a fork needs no catalogue. */
#ifndef DSU_FUNCTIONS_EVENT_IDS_H
#define DSU_FUNCTIONS_EVENT_IDS_H

#include <pthread.h>
#include "base/table.h"
#include "base/vector.h"

struct dsu_event_place {
	size_t offset, size;
	uint32_t partner; /* the other edge of its span, or 0 */
};

/* One thread adds; any may describe. */
struct dsu_event_ids {
	pthread_mutex_t lock;
	dsu_bytes descriptions;
	/* By id, from 1 on. */
	DSU_VECTOR(struct dsu_event_place) places;
	/* From a hash to an id: of a module's request, and of an event's name. */
	struct dsu_table by_content;
};

static inline uint32_t dsu_event_ids_next(const struct dsu_event_ids *ids)
{
	return ids->places.count + 1;
}

/* The next id is for its begin, and the one after for its end. False if there is no room. */
bool dsu_event_ids_add_function(struct dsu_event_ids *ids, const char *name);
/* Gives the first id, or 0 if @request is malformed or there is no room. */
uint32_t dsu_event_ids_add_module(struct dsu_event_ids *ids, const char *request, size_t size);
/* Append the catalogue's entry for @id, if there is one. Gives its partner, or 0. */
uint32_t dsu_event_ids_describe(struct dsu_event_ids *ids, uint32_t id, dsu_bytes *entries);
void dsu_event_ids_free(struct dsu_event_ids *ids);

#endif
