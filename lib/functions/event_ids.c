// SPDX-License-Identifier: MIT
#include "functions/event_ids.h"

#include <stdio.h>
#include <dsutrace/tracepoint/catalog.h>
#include "catalog/catalog.h"
#include "uapi/dsu_wire.h"

#define FUNCTION_PREFIX "func:"
#define BEGIN "__in"
#define END "__out"
#define STEM_MAX (DSU_NAME_MAX - sizeof(END))

/* Each end with the latest begin of its name, and the other way round. */
static bool pair_up(struct dsu_event_ids *ids, const char *name, uint32_t id)
{
	static const char *const suffixes[] = { BEGIN, END };
	size_t length = strlen(name);

	for (int side = 0; side < 2; side++) {
		size_t stem = length - MIN(length, strlen(suffixes[side]));
		struct dsu_key own = dsu_key_of(name, stem), other = own;
		uint32_t partner;

		if (strcmp(name + stem, suffixes[side]) != 0)
			continue;
		own.low += 1 + side;
		other.low += 2 - side;
		partner = (uintptr_t)dsu_table_get(&ids->by_content, other);
		ids->places.items[id - 1].partner = partner;
		if (partner)
			ids->places.items[partner - 1].partner = id;
		return dsu_table_put(&ids->by_content, own, (void *)(uintptr_t)id);
	}
	return true;
}

static bool add(struct dsu_event_ids *ids, const char *description, size_t size)
{
	struct dsu_event_place place = { ids->descriptions.count, size, 0 };
	bool added;

	pthread_mutex_lock(&ids->lock);
	added = dsu_event_ids_next(ids) < DSU_ID_CONTROL &&
		dsu_bytes_append(&ids->descriptions, description, size) &&
		dsu_vector_push(&ids->places, place) &&
		pair_up(ids, description, ids->places.count);
	pthread_mutex_unlock(&ids->lock);
	return added;
}

bool dsu_event_ids_add_function(struct dsu_event_ids *ids, const char *name)
{
	char text[sizeof(FUNCTION_PREFIX) + DSU_NAME_MAX + 2] = FUNCTION_PREFIX;
	char *end = text + strlen(text);

	/* Templates make long names, and their two ends say the most. */
	if (strlen(name) > STEM_MAX)
		end += sprintf(end, "%.*s...%s", (int)STEM_MAX / 2 - 2, name,
			       name + strlen(name) - (STEM_MAX / 2 - 2));
	else
		end = stpcpy(end, name);
	/* The second NUL is the number of fields. */
	return add(ids, text, stpcpy(end, BEGIN) + 2 - text) &&
	       add(ids, text, stpcpy(end, END) + 2 - text);
}

/* The size of the description at @start, or 0 if it is cut short. */
static size_t measure(const char *start, const char *end)
{
	const char *at = memchr(start, 0, end - start);

	if (!at || ++at == end)
		return 0;
	for (unsigned int fields = (uint8_t)*at++; fields; fields--) {
		at = end - at >= 2 ? memchr(at + 1, 0, end - at - 1) : NULL;
		if (!at++)
			return 0;
	}
	return at - start < UINT16_MAX / 2 ? at - start : 0;
}

uint32_t dsu_event_ids_add_module(struct dsu_event_ids *ids, const char *request, size_t size)
{
	struct dsu_key key = dsu_key_of(request, size);
	uint32_t first = (uintptr_t)dsu_table_get(&ids->by_content, key);

	if (first)
		return first;
	first = dsu_event_ids_next(ids);
	for (const char *at = request; at < request + size;) {
		size_t length = measure(at, request + size);

		if (!length || !add(ids, at, length))
			return 0;
		at += length;
	}
	return dsu_table_put(&ids->by_content, key, (void *)(uintptr_t)first) ? first : 0;
}

uint32_t dsu_event_ids_describe(struct dsu_event_ids *ids, uint32_t id, dsu_bytes *entries)
{
	struct dsu_event_place place = { 0 };
	struct {
		uint16_t size, kind;
		uint32_t slot;
	} head = { sizeof(head), DSU__ENTRY_PROBE, id * DSU__ID_SLOT };
	uint8_t *entry = NULL;

	pthread_mutex_lock(&ids->lock);
	if (id - 1 < ids->places.count) {
		place = ids->places.items[id - 1];
		head.size += place.size;
		entry = dsu_vector_extend(entries, head.size);
	}
	if (entry)
		memcpy(mempcpy(entry, &head, sizeof(head)), ids->descriptions.items + place.offset,
		       place.size);
	pthread_mutex_unlock(&ids->lock);
	return place.partner;
}

void dsu_event_ids_free(struct dsu_event_ids *ids)
{
	free(ids->descriptions.items);
	free(ids->places.items);
	dsu_table_free(&ids->by_content, false);
}
