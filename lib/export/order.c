// SPDX-License-Identifier: MIT
#include "export/order.h"

struct dsu_held_edge {
	struct dsu_held_edge *next;
	bool is_end;
	struct dsu_slice slice;
	struct dsu_flow_marks flows[2];
	char arguments[];
};

/* This makes @edge point to copies, and gives the end of that of its arguments. */
static char *copy_edge(struct dsu_slice_edge *edge, struct dsu_flow_marks *flows, char *arguments)
{
	flows->count = edge->flows ? edge->flows->count : 0;
	for (unsigned int i = 0; i < flows->count; i++)
		flows->items[i] = edge->flows->items[i];
	if (edge->size)
		memcpy(arguments, edge->arguments, edge->size);
	edge->flows = flows;
	edge->arguments = arguments;
	return arguments + edge->size;
}

static void append(struct dsu_held_edges *list, struct dsu_held_edge *first,
		   struct dsu_held_edge *last)
{
	*(list->last ? &list->last->next : &list->first) = first;
	list->last = last;
}

bool dsu_hold_edge(struct dsu_held_edges *list, const struct dsu_slice *slice, bool is_end)
{
	struct dsu_held_edge *held = malloc(sizeof(*held) + slice->begin.size + slice->end.size);

	if (!held)
		return false;
	held->next = NULL;
	held->is_end = is_end;
	held->slice = *slice;
	copy_edge(&held->slice.end, &held->flows[1],
		  copy_edge(&held->slice.begin, &held->flows[0], held->arguments));
	append(list, held, held);
	return true;
}

void dsu_release_edges(struct dsu_held_edges *list, struct dsu_held_edges *outer,
		       struct dsu_writer *writer)
{
	if (outer && list->first)
		append(outer, list->first, list->last);
	for (struct dsu_held_edge *held = outer ? NULL : list->first, *next; held; held = next) {
		next = held->next;
		(held->is_end ? writer->ops->end : writer->ops->begin)(writer, &held->slice);
		free(held);
	}
	*list = (struct dsu_held_edges){ 0 };
}
