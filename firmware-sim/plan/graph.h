/* SPDX-License-Identifier: MIT */
/* A task graph: read from DOT, checked, and written as the scheduler's table. */
#ifndef DSU_PLAN_GRAPH_H
#define DSU_PLAN_GRAPH_H

#include "plan/source.h"
#include "runtime/include/dsu/tables.h"

struct plan_task {
	struct plan_name name;
	unsigned int instances, priority;
	bool entry;
	unsigned int line;
};

struct plan_dependency {
	unsigned int before, after, lag;
	unsigned int line;
};

struct plan_graph {
	struct plan_source source;
	struct plan_name name;
	unsigned int window;
	unsigned int task_count, dependency_count;
	struct plan_task tasks[FW_TASKS_MAX];
	struct plan_dependency dependencies[FW_DEPENDENCIES_MAX];
};

/* @graph is all zeroes. */
struct dsu_error *plan_graph_read(struct plan_graph *graph, const char *path);
/* Refuse a cycle and an unreachable task. */
struct dsu_error *plan_graph_check(const struct plan_graph *graph);
struct dsu_error *plan_graph_write(const struct plan_graph *graph, const char *path);

#endif
