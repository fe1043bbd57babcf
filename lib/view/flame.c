// SPDX-License-Identifier: MIT
/* The route of the tab Flame: the call tree of stats --tree, with an example of each path. */
#include "view/analyses.h"

#include "report/call_rows.h"
#include "report/places.h"

/* Beyond so many paths the lightest are left out. */
#define PATHS_MAX 50000

struct flame {
	struct dsu_call_tree tree;
	/* This leads from a node to the struct dsu_place of its slowest call. */
	struct dsu_table places;
};

static struct dsu_key key_of(const struct dsu_call_node *node)
{
	return (struct dsu_key){ 0, (uintptr_t)node };
}

static void keep_place(struct dsu_call_tree *tree, const struct dsu_call_node *node,
		       const struct dsu_span *span)
{
	struct flame *flame = container_of(tree, struct flame, tree);
	struct dsu_place *place = dsu_table_ensure(&flame->places, key_of(node), sizeof(*place));

	if (place)
		*place = dsu_span_place(span);
	else
		tree->sink.model->timeline->out_of_memory = true;
}

static size_t count_paths(const struct dsu_call_tree *tree, int64_t least_weight)
{
	const struct dsu_call_node *node = &tree->all;
	size_t count = 0;

	for (int depth = 0; (node = dsu_call_next(node, &depth));)
		count += node->weight >= least_weight;
	return count;
}

/* No node weighs more than its parent, so those that remain are still a tree. */
static int64_t least_weight_of(const struct dsu_call_tree *tree)
{
	int64_t weight = 0;

	while (weight < INT64_MAX / 2 && count_paths(tree, weight) > PATHS_MAX)
		weight = 2 * weight + 1;
	return weight;
}

static json_object *row_of(const struct flame *flame, const struct dsu_call_node *node, int depth)
{
	const struct dsu_model *model = flame->tree.sink.model;
	const struct dsu_place *place = dsu_table_get(&flame->places, key_of(node));
	json_object *row = json_object_new_object();

	dsu_json_set_text(row, "name", dsu_span_name(model, node->name));
	dsu_json_set_number(row, "depth", depth);
	dsu_json_set_number(row, "weight", node->weight);
	dsu_set_call_figures(row, node);
	if (place)
		dsu_set_place(row, model, place);
	return row;
}

/* A parent precedes its children. */
static void put_paths(struct dsu_exchange *exchange, const struct flame *flame)
{
	const struct dsu_call_node *node = &flame->tree.all;
	int64_t least_weight = least_weight_of(&flame->tree);
	size_t left_out = 0;
	const char *comma = "";

	dsu_put(&exchange->answer, "{\"paths\":[");
	for (int depth = -1; (node = dsu_call_next(node, &depth));) {
		if (node->weight < least_weight) {
			left_out++;
			continue;
		}
		dsu_put(&exchange->answer, comma);
		dsu_answer_json(exchange, row_of(flame, node, depth));
		comma = ",";
	}
	dsu_put_format(&exchange->answer, "],\"left_out\":%zu,\"weight\":", left_out);
	dsu_put_signed(&exchange->answer, flame->tree.all.weight);
	dsu_put_char(&exchange->answer, '}');
}

struct dsu_error *dsu_answer_flame(struct dsu_exchange *exchange, struct dsu_model *model)
{
	struct flame flame = { 0 };
	struct dsu_error *err = dsu_call_tree_init(&flame.tree, model, false);

	flame.tree.on_slowest = keep_place;
	err = err ?: dsu_read_selection(exchange, model);
	if (err && flame.tree.nodes.count == DSU_CALL_PATHS_MAX) {
		dsu_error_free(err);
		err = dsu_fail(DSU_ERROR_TOO_LARGE,
			       "The calls take more than 1,048,576 paths; select a shorter time, "
			       "with Shift + drag on the chart.");
	}
	err = err ?: dsu_sort_calls(&flame.tree, NULL);
	if (!err)
		put_paths(exchange, &flame);
	dsu_table_free(&flame.places, true);
	dsu_call_tree_free(&flame.tree);
	return err;
}
