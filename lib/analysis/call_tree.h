/* SPDX-License-Identifier: MIT */
/* The sums of spans by their path: the spans of the same thread that enclose them. */
#ifndef DSU_ANALYSIS_CALL_TREE_H
#define DSU_ANALYSIS_CALL_TREE_H

#include "model/model.h"

/* All of a reading's trees together have at most so many nodes. */
#define DSU_CALL_PATHS_MAX 1048576

/* Each is an int64_t of a node. They mean what the same words do in struct dsu_span_stats. */
enum dsu_call_figure {
	DSU_CALL_COUNT,
	/* In a recursion, each level has its whole time here. */
	DSU_CALL_TOTAL,
	/* This is the part of the total that inner calls of the same name have too. */
	DSU_CALL_RECURSIVE,
	/* These two are without the simulator's lag. */
	DSU_CALL_MIN,
	DSU_CALL_MAX,
	DSU_CALL_INCOMPLETE,
	DSU_CALL_CLIPPED,
	DSU_CALL_CLIPPED_SELF,
	/* From here on there is one for each enum dsu_spent. */
	DSU_CALL_SPENT,
	DSU_CALL_FIGURES = DSU_CALL_SPENT + DSU_SPENT_KINDS,
};

/* A node's figures are all 0 if it only leads to calls that the selection wants. */
struct dsu_call_node {
	/* A root has no parent and no name, and stands for a whole tree. */
	struct dsu_call_node *parent, *first_child, *next_sibling;
	uint32_t name;
	/* This is the time that it is known to take: its own calls' or else its children's. */
	int64_t weight;
	int64_t figures[DSU_CALL_FIGURES];
};

struct dsu_call_tree {
	struct dsu_sink sink;
	/* This is the root for all sources. If sources are kept apart, each has one by its index. */
	struct dsu_call_node all, *sources;
	/* The owner may set this. It is told of each call that is the slowest so far on its path. */
	void (*on_slowest)(struct dsu_call_tree *tree, const struct dsu_call_node *node,
			   const struct dsu_span *span);
	struct dsu_table nodes;

	/* The rest is private to call_tree.c. */
	/* By span, this says whether the selection has an event of its edges. */
	bool *is_selectable, are_functions_selectable;
	size_t named_spans;
};

/**
 * dsu_call_tree_init() - Subscribe a call tree to a model.
 * @tree: receives the tree; the caller frees it, also after a failure
 * @model: a model that has not read yet, or that is about to resume from a checkpoint
 * @by_source: whether each source gets a tree too, of the calls that began there
 *
 * The reading fails at a path beyond DSU_CALL_PATHS_MAX.
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_call_tree_init(struct dsu_call_tree *tree, struct dsu_model *model,
				     bool by_source);
void dsu_call_tree_free(struct dsu_call_tree *tree);

/* This gives what a flame graph draws for the node itself, without its children. */
static inline int64_t dsu_call_own_ns(const struct dsu_call_node *node)
{
	return dsu_sum_ns(node->figures[DSU_CALL_SPENT + DSU_SPENT_SELF],
			  node->figures[DSU_CALL_CLIPPED_SELF]);
}

/* This gives the node after @node, parents before their children, or NULL. It updates *@depth. */
static inline struct dsu_call_node *dsu_call_next(const struct dsu_call_node *node, int *depth)
{
	if (node->first_child) {
		++*depth;
		return node->first_child;
	}
	for (; node && !node->next_sibling; node = node->parent)
		--*depth;
	return node ? node->next_sibling : NULL;
}

#endif
