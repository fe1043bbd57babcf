// SPDX-License-Identifier: MIT
/* What a DOT file's nodes, edges and attributes mean. */
#include "plan/graph.h"

#include <ctype.h>
#include <fnmatch.h>
#include "base/glob.h"
#include "plan/dot.h"

/* Graphviz's own, so that the same file can be drawn. Any other is taken for a mistake. */
static const char drawing_attributes[] =
	"@(*label*|*color*|font*|*style|shape|*width|height|*size|margin|pad|penwidth|peripheries|"
	"arrow*|dir|head*|tail*|lhead|ltail|same*|constraint|minlen|weight|group|*rank*|*sep|"
	"splines|layout|ordering|compound|concentrate|ratio|dpi|pos|bb|*lp|*tooltip|*url|*href|"
	"id|class|comment|image*|sides|orientation|overlap|center|charset|key)";

static const char *graph_attributes[] = { "window" };
static const char *task_attributes[] = { "kind", "instances", "priority", "entry" };
static const char *edge_attributes[] = { "lag" };

struct attribute {
	const char *value; /* NULL if it is not set */
	unsigned int line;
};

static int kind_of(void *object)
{
	return agobjkind(object) == AGINEDGE ? AGEDGE : agobjkind(object);
}

static struct attribute find_attribute(const struct plan_dot *dot, void *object, const char *name)
{
	for (Agsym_t *symbol = NULL; (symbol = agnxtattr(dot->graph, kind_of(object), symbol));) {
		if (!strcasecmp(symbol->name, name) && *agxget(object, symbol))
			return (struct attribute){ agxget(object, symbol),
						   plan_dot_line(dot, object, symbol->name) };
	}
	return (struct attribute){ 0 };
}

static struct dsu_error *require_known(const struct plan_dot *dot, void *object, const char *what,
				       const char **names, size_t count)
{
	for (Agsym_t *symbol = NULL; (symbol = agnxtattr(dot->graph, kind_of(object), symbol));) {
		bool known = !*agxget(object, symbol) || !fnmatch(drawing_attributes, symbol->name,
								  FNM_EXTMATCH | FNM_CASEFOLD);
		char list[64] = "", *end = list;

		for (size_t i = 0; i < count; i++) {
			known |= !strcasecmp(symbol->name, names[i]);
			end = stpcpy(stpcpy(end, names[i]), ", ");
		}
		if (!known)
			return plan_fail(dot->source, plan_dot_line(dot, object, symbol->name),
					 "%s has no attribute '%.80s'; use %sor one for drawing",
					 what, symbol->name, list);
	}
	return NULL;
}

/* Leaves *@out alone if the attribute is not set. */
static struct dsu_error *read_number(const struct plan_dot *dot, void *object, const char *name,
				     unsigned int least, unsigned int most, unsigned int *out)
{
	struct attribute attribute = find_attribute(dot, object, name);
	unsigned long number;
	char *end;

	if (!attribute.value)
		return NULL;
	number = strtoul(attribute.value, &end, 10);
	if (!isdigit((unsigned char)*attribute.value) || *end || number < least || number > most)
		return plan_fail(dot->source, attribute.line,
				 "%s is '%.80s'; write a whole number from %u to %u", name,
				 attribute.value, least, most);
	*out = number;
	return NULL;
}

static struct dsu_error *read_choice(const struct plan_dot *dot, void *object, const char *name,
				     const char *no, const char *yes, bool *out)
{
	struct attribute attribute = find_attribute(dot, object, name);

	*out = attribute.value && !strcasecmp(attribute.value, yes);
	if (attribute.value && !*out && strcasecmp(attribute.value, no) != 0)
		return plan_fail(dot->source, attribute.line, "%s is '%.80s'; write %s or %s", name,
				 attribute.value, no, yes);
	return NULL;
}

static struct dsu_error *read_task(const struct plan_dot *dot, Agnode_t *node,
				   struct plan_task *task)
{
	bool duplicable;

	task->line = find_attribute(dot, node, "kind").line;
	task->line = MAX(task->line, plan_dot_line(dot, node, NULL));
	DSU_TRY(plan_take_name(dot->source, task->line, "task", agnameof(node), &task->name));
	DSU_TRY(read_choice(dot, node, "kind", "regular", "duplicable", &duplicable));
	DSU_TRY(read_choice(dot, node, "entry", "false", "true", &task->entry));
	DSU_TRY(read_number(dot, node, "instances", 1, UINT16_MAX, &task->instances));
	DSU_TRY(read_number(dot, node, "priority", 0, UINT8_MAX, &task->priority));
	if (duplicable && !task->instances)
		return plan_fail(
			dot->source, task->line,
			"'%s' is duplicable; say how often it runs in a frame, like instances=8",
			task->name.text);
	if (!duplicable && task->instances > 1)
		return plan_fail(dot->source, find_attribute(dot, node, "instances").line,
				 "'%s' is regular, and runs once in a frame; write kind=duplicable",
				 task->name.text);
	task->instances = task->instances ?: 1;
	return NULL;
}

/* In any letter case, since the header has the names in capitals too. The count if there is none. */
static unsigned int find_task(const struct plan_graph *graph, const char *name)
{
	unsigned int i = 0;

	while (i < graph->task_count && strcasecmp(graph->tasks[i].name.text, name) != 0)
		i++;
	return i;
}

static struct dsu_error *add_task(struct plan_graph *graph, const struct plan_dot *dot,
				  Agnode_t *node)
{
	unsigned int other = find_task(graph, agnameof(node));
	struct plan_task task = { 0 };

	DSU_TRY(read_task(dot, node, &task));
	if (other < graph->task_count)
		return plan_fail(
			dot->source, task.line,
			"'%s' differs only in letter case from '%s' of line %u; rename one",
			task.name.text, graph->tasks[other].name.text, graph->tasks[other].line);
	if (graph->task_count == FW_TASKS_MAX)
		return plan_fail(dot->source, task.line,
				 "'%s' is one too many: the scheduler takes %d tasks; join some",
				 task.name.text, FW_TASKS_MAX);
	graph->tasks[graph->task_count++] = task;
	return NULL;
}

/* DOT makes a node of any name in an edge, also of a misspelt one. Only a kind makes it a task. */
static struct dsu_error *refuse_unknown(const struct plan_graph *graph, const struct plan_dot *dot,
					Agnode_t *node)
{
	const char *names[FW_TASKS_MAX], *nearest = NULL;
	struct dsu_error *hint, *err;

	for (unsigned int i = 0; i < graph->task_count; i++)
		names[i] = graph->tasks[i].name.text;
	hint = dsu_glob_require(agnameof(node), &(dsu_strings){ names, graph->task_count, 0 },
				"task", "");
	if (hint)
		nearest = strstr(dsu_error_message(hint), "; nearest: ");
	err = plan_fail(
		dot->source, plan_dot_line(dot, node, NULL),
		"unknown task '%.80s': correct the name, or declare it with [kind=regular]%s",
		agnameof(node), nearest ?: "");
	dsu_error_free(hint);
	return err;
}

static struct dsu_error *read_tasks(struct plan_graph *graph, const struct plan_dot *dot)
{
	Agnode_t *unknown = NULL;
	bool any_entry = false;

	for (Agnode_t *node = agfstnode(dot->graph); node; node = agnxtnode(dot->graph, node)) {
		DSU_TRY(require_known(dot, node, "a task", task_attributes,
				      ARRAY_SIZE(task_attributes)));
		if (find_attribute(dot, node, "kind").value)
			DSU_TRY(add_task(graph, dot, node));
		else
			unknown = unknown ?: node;
	}
	if (unknown)
		return refuse_unknown(graph, dot, unknown);
	if (!graph->task_count)
		return plan_fail(dot->source, plan_dot_line(dot, dot->graph, NULL),
				 "the graph has no task; declare one, like: work [kind=regular]");
	for (unsigned int i = 0; i < graph->task_count; i++)
		any_entry |= graph->tasks[i].entry;
	graph->tasks[0].entry |= !any_entry;
	return NULL;
}

static struct dsu_error *add_dependency(struct plan_graph *graph, const struct plan_dot *dot,
					Agedge_t *edge)
{
	struct plan_dependency dependency = {
		.before = find_task(graph, agnameof(agtail(edge))),
		.after = find_task(graph, agnameof(aghead(edge))),
		.line = plan_dot_line(dot, edge, NULL),
	};

	DSU_TRY(require_known(dot, edge, "an edge", edge_attributes, ARRAY_SIZE(edge_attributes)));
	DSU_TRY(read_number(dot, edge, "lag", 0, UINT8_MAX, &dependency.lag));
	for (unsigned int i = 0; i < graph->dependency_count; i++) {
		const struct plan_dependency *other = &graph->dependencies[i];

		if (other->before == dependency.before && other->after == dependency.after &&
		    other->lag == dependency.lag)
			return NULL;
	}
	if (graph->dependency_count == FW_DEPENDENCIES_MAX)
		return plan_fail(
			dot->source, dependency.line,
			"the scheduler takes %d dependencies; leave out those that others imply",
			FW_DEPENDENCIES_MAX);
	graph->dependencies[graph->dependency_count++] = dependency;
	return NULL;
}

static struct dsu_error *require_one_window(const struct plan_dot *dot, Agraph_t *outer)
{
	const char *whole = find_attribute(dot, dot->graph, "window").value;

	for (Agraph_t *inner = agfstsubg(outer); inner; inner = agnxtsubg(inner)) {
		struct attribute window = find_attribute(dot, inner, "window");

		if (window.value && strcmp(window.value, whole ?: "") != 0)
			return plan_fail(dot->source, window.line,
					 "a subgraph has no window of its own; move it out");
		DSU_TRY(require_one_window(dot, inner));
	}
	return NULL;
}

static struct dsu_error *read_parts(struct plan_graph *graph, const struct plan_dot *dot)
{
	Agraph_t *whole = dot->graph;
	unsigned int line = plan_dot_line(dot, whole, NULL);
	/* cgraph names a graph that has no name "%1" or the like. */
	const char *name = *agnameof(whole) == '%' ? "graph" : agnameof(whole);

	if (!agisdirected(whole))
		return plan_fail(
			dot->source, line,
			"the graph has no directions; write 'digraph', and edges as a -> b");
	DSU_TRY(plan_take_name(dot->source, line, "graph", name, &graph->name));
	DSU_TRY(require_known(dot, whole, "the graph", graph_attributes,
			      ARRAY_SIZE(graph_attributes)));
	graph->window = 1;
	DSU_TRY(read_number(dot, whole, "window", 1, FW_WINDOW_MAX, &graph->window));
	DSU_TRY(require_one_window(dot, whole));
	DSU_TRY(read_tasks(graph, dot));
	for (Agnode_t *node = agfstnode(whole); node; node = agnxtnode(whole, node)) {
		for (Agedge_t *edge = agfstout(whole, node); edge; edge = agnxtout(whole, edge))
			DSU_TRY(add_dependency(graph, dot, edge));
	}
	return NULL;
}

struct dsu_error *plan_graph_read(struct plan_graph *graph, const char *path)
{
	struct dsu_error *err;
	struct plan_dot dot;

	DSU_TRY(plan_source_read(&graph->source, path));
	err = plan_dot_read(&dot, &graph->source) ?: read_parts(graph, &dot);
	plan_dot_close(&dot);
	return err;
}
