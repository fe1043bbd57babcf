// SPDX-License-Identifier: MIT
/*
 * A call's path is what lies below it on its thread's stack when it ends, so each span of the path
 * encloses it. An open span remembers its node from the first time that an inner call needs it.
 */
#include "analysis/call_tree.h"

#include "analysis/stats.h"

/* A node is found by its parent and its name, and a source's node by its twin among all. */
#define TWIN_KEY BIT_ULL(32)

static struct dsu_call_tree *tree_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_call_tree, sink);
}

/* This gives NULL if the reading has to fail. */
static struct dsu_call_node *add_node(struct dsu_call_tree *tree, struct dsu_key key, uint32_t name)
{
	struct dsu_timeline *timeline = tree->sink.model->timeline;
	struct dsu_call_node *node;

	if (tree->nodes.count == DSU_CALL_PATHS_MAX) {
		timeline->reader_failure =
			tree->sources ?
				"the call trees of all sources have more than 1,048,576 paths; "
				"select less with -s, -e, --begin or --end" :
				"the call tree has more than 1,048,576 paths; "
				"select less with -e, --begin or --end";
		return NULL;
	}
	node = calloc(1, sizeof(*node));
	if (node && dsu_table_put(&tree->nodes, key, node)) {
		node->name = name;
		return node;
	}
	free(node);
	timeline->out_of_memory = true;
	return NULL;
}

static void adopt(struct dsu_call_node *parent, struct dsu_call_node *child)
{
	child->parent = parent;
	child->next_sibling = parent->first_child;
	parent->first_child = child;
}

static struct dsu_call_node *child_of(struct dsu_call_tree *tree, struct dsu_call_node *parent,
				      uint32_t name)
{
	struct dsu_key key = { (uintptr_t)parent, name };
	struct dsu_call_node *child = dsu_table_get(&tree->nodes, key);

	if (likely(child))
		return child;
	child = add_node(tree, key, name);
	if (child)
		adopt(parent, child);
	return child;
}

/* This gives the node with the same path in the tree of @source. */
static struct dsu_call_node *twin_of(struct dsu_call_tree *tree, const struct dsu_call_node *node,
				     const struct dsu_source *source)
{
	struct dsu_call_node *first = NULL, *orphan = NULL;

	for (;; node = node->parent) {
		struct dsu_key key = { (uintptr_t)node, TWIN_KEY | source->index };
		struct dsu_call_node *known = node->parent ? dsu_table_get(&tree->nodes, key) :
							     &tree->sources[source->index];
		struct dsu_call_node *twin = known ?: add_node(tree, key, node->name);

		if (twin && orphan)
			adopt(twin, orphan);
		if (!twin || known)
			return twin ? first ?: twin : NULL;
		first = first ?: twin;
		orphan = twin;
	}
}

static bool is_part_of_paths(const struct dsu_call_tree *tree, const struct dsu_span *span)
{
	if (span->traits & DSU_SPAN_FUNCTION)
		return tree->are_functions_selectable;
	return span->name >= tree->named_spans || tree->is_selectable[span->name];
}

/* This gives the node of the path that the thread's first @count open spans make. */
static struct dsu_call_node *node_of_stack(struct dsu_call_tree *tree, struct dsu_thread *thread,
					   size_t count)
{
	struct dsu_span *stack = thread->stack.items;
	struct dsu_call_node *node = &tree->all;
	size_t known = count;

	while (known && !stack[known - 1].memos[DSU_MEMO_CALL_TREE].count)
		known--;
	if (known)
		memcpy(&node, stack[known - 1].memos[DSU_MEMO_CALL_TREE].items, sizeof(void *));
	for (struct dsu_span *span = stack + known; node && span < stack + count; span++) {
		if (is_part_of_paths(tree, span))
			node = child_of(tree, node, span->name);
		if (node &&
		    !dsu_bytes_append(&span->memos[DSU_MEMO_CALL_TREE], &node, sizeof(void *)))
			tree->sink.model->timeline->out_of_memory = true;
	}
	return node;
}

static void add_figures(int64_t *figures, const struct dsu_span *span)
{
	int64_t ns = span->end - span->start, net = ns - span->spent[DSU_SPENT_SIM_LAG];

	if (unlikely(span->outcome != DSU_SPAN_COMPLETE)) {
		figures[DSU_CALL_INCOMPLETE]++;
		if (dsu_span_is_clipped(span)) {
			dsu_add_ns(&figures[DSU_CALL_CLIPPED], ns);
			dsu_add_ns(&figures[DSU_CALL_CLIPPED_SELF], span->spent[DSU_SPENT_SELF]);
		}
		return;
	}
	figures[DSU_CALL_MIN] = figures[DSU_CALL_COUNT]++ ? MIN(figures[DSU_CALL_MIN], net) : net;
	figures[DSU_CALL_MAX] = MAX(figures[DSU_CALL_MAX], net);
	dsu_add_ns(&figures[DSU_CALL_TOTAL], ns);
	if (unlikely(span->has_recursed))
		dsu_add_ns(&figures[DSU_CALL_RECURSIVE], span->repeated_ns);
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_add_ns(&figures[DSU_CALL_SPENT + kind], span->spent[kind]);
}

/* An incomplete call stands in until there is a complete one. */
static bool is_slowest(const int64_t *figures, const struct dsu_span *span)
{
	int64_t net = span->end - span->start - span->spent[DSU_SPENT_SIM_LAG];

	return !figures[DSU_CALL_COUNT] ||
	       (span->outcome == DSU_SPAN_COMPLETE && net > figures[DSU_CALL_MAX]);
}

/* @parent is NULL if the reading fails. */
static void add_call(struct dsu_call_tree *tree, struct dsu_call_node *parent,
		     const struct dsu_span *span)
{
	struct dsu_call_node *node = parent ? child_of(tree, parent, span->name) : NULL;
	struct dsu_call_node *twin =
		node && tree->sources ? twin_of(tree, node, span->begin.source) : NULL;

	if (node && tree->on_slowest && is_slowest(node->figures, span))
		tree->on_slowest(tree, node, span);
	if (node)
		add_figures(node->figures, span);
	if (twin)
		add_figures(twin->figures, span);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_call_tree *tree = tree_of(sink);
	struct dsu_thread *thread = span->thread;
	size_t index = span - thread->stack.items;

	(void)end;
	if (span->marked)
		add_call(tree, node_of_stack(tree, thread, index), span);
	/* The spans that outlast this one do not lie within it. */
	while (++index < thread->open && thread->stack.items[index].memos[DSU_MEMO_CALL_TREE].count)
		thread->stack.items[index].memos[DSU_MEMO_CALL_TREE].count = 0;
}

/* A declared span belongs to no one thread, so nothing encloses it and it encloses nothing. */
static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_span span;

	if (dsu_declared_span(sink->model, flow, &span))
		add_call(tree_of(sink), &tree_of(sink)->all, &span);
}

/* Each node is reached after its children, which have added their weights to its own by then. */
static void weigh(struct dsu_call_node *root)
{
	struct dsu_call_node *node = root;
	bool descends = true;

	for (;;) {
		while (descends && node->first_child)
			node = node->first_child;
		node->weight = MAX(node->weight, dsu_sum_ns(node->figures[DSU_CALL_TOTAL],
							    node->figures[DSU_CALL_CLIPPED]));
		if (node == root)
			return;
		dsu_add_ns(&node->parent->weight, node->weight);
		descends = node->next_sibling;
		node = node->next_sibling ?: node->parent;
	}
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_call_tree *tree = tree_of(sink);

	weigh(&tree->all);
	for (size_t i = 0; tree->sources && i < sink->model->timeline->sources.count; i++)
		weigh(&tree->sources[i]);
}

struct dsu_error *dsu_call_tree_init(struct dsu_call_tree *tree, struct dsu_model *model,
				     bool by_source)
{
	static const struct dsu_sink_ops ops = {
		.span_end = on_span_end,
		.flow = on_flow,
		.finish = on_finish,
		.needs_times = true,
	};
	const struct dsu_vocabulary *vocabulary = model->vocabulary;

	*tree = (struct dsu_call_tree){
		.named_spans = vocabulary->span_names.count,
		.is_selectable = calloc(vocabulary->span_names.count + 1, sizeof(bool)),
	};
	if (by_source)
		tree->sources = calloc(model->timeline->sources.count + 1, sizeof(*tree->sources));
	if (!tree->is_selectable || (by_source && !tree->sources))
		return dsu_no_memory();
	for (size_t i = 0; i < vocabulary->class_count; i++) {
		int32_t span = vocabulary->classes[i].span;

		if (span < 0 || !model->reading->selection.classes[i])
			continue;
		tree->is_selectable[span] = true;
		if (vocabulary->span_traits.items[span] & DSU_SPAN_FUNCTION)
			tree->are_functions_selectable = true;
	}
	dsu_model_subscribe(model, &tree->sink, &ops);
	return NULL;
}

void dsu_call_tree_free(struct dsu_call_tree *tree)
{
	dsu_table_free(&tree->nodes, true);
	free(tree->sources);
	free(tree->is_selectable);
}
