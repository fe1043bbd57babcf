// SPDX-License-Identifier: MIT
#include "plan/graph.h"

static void put_declarations(const struct plan_graph *graph, FILE *out)
{
	const struct plan_task *tasks = graph->tasks;

	fprintf(out, "enum {\n\t%s_WINDOW = %u,\n", plan_upper_case(&graph->name).text,
		graph->window);
	for (unsigned int i = 0; i < graph->task_count; i++)
		fprintf(out, "\t%s_%s_INSTANCES = %u,\n", plan_upper_case(&graph->name).text,
			plan_upper_case(&tasks[i].name).text, tasks[i].instances);
	fputs("};\n\n", out);
	for (unsigned int i = 0; i < graph->task_count; i++)
		fprintf(out, "void task_%s(uint32_t frame, uint32_t instance);\n",
			tasks[i].name.text);
	fputs("\n", out);
	for (unsigned int i = 0; i < graph->dependency_count; i++) {
		const struct plan_dependency *edge = &graph->dependencies[i];

		fprintf(out, "DSU_DECLARE_DEPENDENCY(%s, %s, %u)\n", tasks[edge->before].name.text,
			tasks[edge->after].name.text, edge->lag);
	}
}

static void put_table(const struct plan_graph *graph, FILE *out)
{
	fprintf(out,
		"\tstatic struct {\n"
		"\t\tstruct fw_task_table head;\n"
		"\t\tstruct fw_task tasks[%u];\n"
		"\t\tstruct fw_dependency dependencies[%u];\n"
		"\t} fw__table = {\n"
		"\t\t{ %u, %u, %u, 0, FW__NO_SITES },\n"
		"\t\t{\n",
		graph->task_count, graph->dependency_count ?: 1, graph->task_count,
		graph->dependency_count, graph->window);
	for (unsigned int i = 0; i < graph->task_count; i++)
		fprintf(out, "\t\t\t{ %u, %u, FW__NO_SITES }, /* %s */\n",
			graph->tasks[i].instances, graph->tasks[i].priority,
			graph->tasks[i].name.text);
	fputs("\t\t},\n\t\t{\n", out);
	/* C has no empty arrays. */
	for (unsigned int i = 0; i < (graph->dependency_count ?: 1); i++)
		fprintf(out, "\t\t\t{ %u, %u, %u },\n", graph->dependencies[i].before,
			graph->dependencies[i].after, graph->dependencies[i].lag);
	fputs("\t\t},\n\t};\n", out);
}

static void put_runner(const struct plan_graph *graph, FILE *out)
{
	fprintf(out,
		"\n/* On all cores, from main's thread. Frames are numbered on from the last call. 0 or negative. */\n"
		"static inline int run_%s(uint32_t frames)\n{\n"
		"\tstatic fw__task_function *const fw__functions[] = {\n",
		graph->name.text);
	for (unsigned int i = 0; i < graph->task_count; i++)
		fprintf(out, "\t\ttask_%s,\n", graph->tasks[i].name.text);
	fputs("\t};\n", out);
	put_table(graph, out);
	fputs("\n\tFW__INTERRUPT_SITES(fw__table.head.interrupts);\n", out);
	for (unsigned int i = 0; i < graph->task_count; i++)
		fprintf(out, "\tFW__TASK_SITES(fw__table.tasks[%u].sites, \"%s\");\n", i,
			graph->tasks[i].name.text);
	fputs("\treturn fw__run_tasks(&fw__table.head, fw__functions, frames);\n}\n", out);
}

struct dsu_error *plan_graph_write(const struct plan_graph *graph, const char *path)
{
	char guard[PLAN_NAME_MAX + 32];
	FILE *out;

	snprintf(guard, sizeof(guard), "DSU_TASKGRAPH_%s_H", graph->name.text);
	DSU_TRY(plan_header_begin(path, "taskgraph", guard, &out));
	put_declarations(graph, out);
	put_runner(graph, out);
	return plan_header_end(path, out);
}
