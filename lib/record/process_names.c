// SPDX-License-Identifier: MIT
#include "record/process_names.h"

#include "base/vector.h"

#define THREADS_MAX 65536
#define SWEEP_MIN 256

struct naming {
	uint64_t time;
	struct dsu_named_thread named;
	bool is_repeated;
};

/* These are in the order of time. */
typedef DSU_VECTOR(struct naming) namings;

static void drop_replaced(const struct dsu_process_names *names, namings *list)
{
	size_t old = 0;

	while (old + 1 < list->count && list->items[old + 1].time <= names->settled_until)
		old++;
	list->count -= old;
	if (old)
		memmove(list->items, list->items + old, list->count * sizeof(*list->items));
}

static bool is_forgotten(const struct dsu_process_names *names, const namings *list)
{
	const struct naming *last = list->count ? &list->items[list->count - 1] : NULL;

	return !last || (!*last->named.name && last->time <= names->settled_until);
}

static void sweep(struct dsu_process_names *names)
{
	struct dsu_table *table = &names->by_thread;

	for (size_t i = 0; i < table->capacity; i++) {
		for (namings *list; (list = table->slots[i].value) && is_forgotten(names, list);) {
			dsu_table_remove(table, table->slots[i].key);
			free(list->items);
			free(list);
		}
	}
	names->until_sweep = table->count + SWEEP_MIN;
}

/* This gives NULL if there is no room. Then the name is recorded, but not repeated. */
static namings *add_thread(struct dsu_process_names *names, struct dsu_key key)
{
	namings *list;

	if (names->until_sweep)
		names->until_sweep--;
	else
		sweep(names);
	list = names->by_thread.count < THREADS_MAX ? calloc(1, sizeof(*list)) : NULL;
	if (list && dsu_table_put(&names->by_thread, key, list))
		return list;
	free(list);
	return NULL;
}

bool dsu_process_names_take(struct dsu_process_names *names, const struct dsu_named_thread *named,
			    uint64_t time)
{
	struct dsu_key key = { 0, named->thread };
	namings *list = dsu_table_get(&names->by_thread, key);
	struct naming added = { .time = time, .named = *named };
	size_t at;

	if (!*named->name && (!list || !list->count || !*list->items[list->count - 1].named.name))
		return false;
	list = list ?: add_thread(names, key);
	if (!list || !dsu_vector_push(list, added))
		return true;
	/* A thread may be named through another's ring, and the rings are drained in turn. */
	for (at = list->count - 1; at && list->items[at - 1].time > time; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = added;
	if (list->count == list->capacity)
		drop_replaced(names, list);
	return true;
}

const struct dsu_named_thread *dsu_process_names_due(struct dsu_process_names *names,
						     uint32_t thread, uint64_t time)
{
	namings *list = dsu_table_get(&names->by_thread, (struct dsu_key){ 0, thread });
	struct naming *first;

	if (!list || !list->count)
		return NULL;
	drop_replaced(names, list);
	first = list->items;
	if (first->is_repeated || first->time > names->settled_until || !*first->named.name ||
	    (list->count > 1 && first[1].time <= time))
		return NULL;
	first->is_repeated = true;
	return &first->named;
}

void dsu_process_names_free(struct dsu_process_names *names)
{
	for (size_t i = 0; i < names->by_thread.capacity; i++) {
		namings *list = names->by_thread.slots[i].value;

		free(list ? list->items : NULL);
	}
	dsu_table_free(&names->by_thread, true);
}
