// SPDX-License-Identifier: MIT
#include "plan/graph.h"

/* A cycle's message names so many of its tasks. */
#define NAMED_MAX 10

#define for_each_dependency(edge, graph)                                 \
	for (const struct plan_dependency *edge = (graph)->dependencies; \
	     edge < (graph)->dependencies + (graph)->dependency_count; edge++)

struct search {
	const struct plan_graph *graph;
	bool seen[FW_TASKS_MAX];
	/* The edges that lead to where the search is. */
	const struct plan_dependency *path[FW_TASKS_MAX];
};

/* It is reported at its last edge in the file, which is the likeliest to be new. */
static struct dsu_error *refuse_cycle(const struct plan_graph *graph,
				      const struct plan_dependency *const *edges, size_t count)
{
	char names[NAMED_MAX * (PLAN_NAME_MAX + 4) + 8], *end = names;
	unsigned int line = 0;

	for (size_t i = 0; i < count; i++) {
		line = MAX(line, edges[i]->line);
		if (i <= NAMED_MAX)
			end += sprintf(end, "%s -> ",
				       i < NAMED_MAX ? graph->tasks[edges[i]->before].name.text :
						       "...");
	}
	return plan_fail(
		&graph->source, line,
		"a cycle: %s%s; remove an edge, or let it wait for the frame before with [lag=1]",
		names, graph->tasks[edges[0]->before].name.text);
}

static struct dsu_error *find_cycle(struct search *search, unsigned int task, size_t depth)
{
	if (search->seen[task])
		return NULL;
	search->seen[task] = true;
	for_each_dependency(edge, search->graph) {
		if (edge->before != task || edge->lag)
			continue;
		search->path[depth] = edge;
		for (size_t i = 0; i <= depth; i++) {
			if (search->path[i]->before == edge->after)
				return refuse_cycle(search->graph, search->path + i, depth + 1 - i);
		}
		DSU_TRY(find_cycle(search, edge->after, depth + 1));
	}
	return NULL;
}

static void reach(const struct plan_graph *graph, unsigned int task, bool *reached)
{
	if (reached[task])
		return;
	reached[task] = true;
	for_each_dependency(edge, graph) {
		if (edge->before == task)
			reach(graph, edge->after, reached);
	}
}

struct dsu_error *plan_graph_check(const struct plan_graph *graph)
{
	struct search search = { .graph = graph };
	bool reached[FW_TASKS_MAX] = { 0 };

	for (unsigned int i = 0; i < graph->task_count; i++) {
		DSU_TRY(find_cycle(&search, i, 0));
		if (graph->tasks[i].entry)
			reach(graph, i, reached);
	}
	for (unsigned int i = 0; i < graph->task_count; i++) {
		if (!reached[i])
			return plan_fail(
				&graph->source, graph->tasks[i].line,
				"'%s' is unreachable: no edges lead to it from where a frame begins; "
				"add one, or mark each task that begins a frame with [entry=true]",
				graph->tasks[i].name.text);
	}
	return NULL;
}
