// SPDX-License-Identifier: MIT
#include "plan/graph.h"
#include "planner.h"

static const struct argp_option options[] = {
	{ "output", 'o', "HEADER", 0, "The header to write; without it the graph is only checked",
	  1 },
	{ 0 },
};

static struct dsu_error *compile(const struct dsu_planner_arguments *args)
{
	static struct plan_graph graph;
	unsigned int runs = 0;

	DSU_TRY(plan_graph_read(&graph, args->input));
	DSU_TRY(plan_graph_check(&graph));
	if (args->header) {
		struct dsu_destination header;
		struct dsu_error *err = dsu_planner_open_header(args, &header);

		DSU_TRY(dsu_destination_close(&header,
					      err ?: plan_graph_write(&graph, header.path)));
	}
	for (unsigned int i = 0; i < graph.task_count; i++)
		runs += graph.tasks[i].instances;
	printf("%s: tasks %u, dependencies %u, runs a frame %u, window %u\n", graph.name.text,
	       graph.task_count, graph.dependency_count, runs, graph.window);
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = dsu_planner_parse,
		.args_doc = "GRAPH.dot",
		.doc = "Compile a task graph into the hardware scheduler's table, in a C header."
		       "\vA graph:\n"
		       "  digraph camera {\n"
		       "    window = 2\n"
		       "    fetch [kind=regular, priority=1]\n"
		       "    blur [kind=duplicable, instances=32]\n"
		       "    fetch -> blur\n"
		       "    fetch -> fetch [lag=1]\n"
		       "  }\n\n"
		       "Example:\n  dsutrace taskgraph -o graph.h camera.dot",
	};
	struct dsu_planner_arguments args = { 0 };

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_conclude(compile(&args), EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_taskgraph = { "taskgraph",
						  "Compile a task graph from DOT into a C header",
						  run };
