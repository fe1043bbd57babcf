// SPDX-License-Identifier: MIT
/* This is built in the place of graph_read.c and dot.c where Graphviz is not installed. */
#include "plan/graph.h"

struct dsu_error *plan_graph_read(struct plan_graph *graph, const char *path)
{
	(void)graph;
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"%s: this build has no Graphviz, which reads DOT; install it, such as the "
			"package libgraphviz-dev, and run make again",
			path);
}
