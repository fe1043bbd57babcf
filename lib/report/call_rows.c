// SPDX-License-Identifier: MIT
#include "report/call_rows.h"

#include <errno.h>
#include <wchar.h>
#include <wctype.h>
#include "base/file.h"
#include "base/text.h"
#include "report/stats_rows.h"

/* A table for people indents so many levels, and gives the number of any deeper one. */
#define INDENTED_LEVELS 32

enum {
	BY_MEAN = DSU_CALL_FIGURES,
	BY_WEIGHT,
	BY_NAME,
	BY_NOTHING,
};

/* The name comes last, since it is indented and may be long. */
const struct dsu_column dsu_call_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "id", NULL, DSU_COLUMN_COUNT, false },
	{ "parent_id", NULL, DSU_COLUMN_COUNT, false },
	{ "depth", NULL, DSU_COLUMN_COUNT, false },
	{ "calls", "calls", DSU_COLUMN_COUNT, false },
	{ "total_ns", "total", DSU_COLUMN_TIME, false },
	{ "self_ns", "self", DSU_COLUMN_TIME, false },
	{ "mean_ns", "mean", DSU_COLUMN_TIME, false },
	{ "min_ns", NULL, DSU_COLUMN_TIME, false },
	{ "max_ns", "max", DSU_COLUMN_TIME, false },
	{ "recursive_ns", NULL, DSU_COLUMN_TIME, false },
	{ "switched_out_ns", "switched out", DSU_COLUMN_TIME, true },
	{ "interrupted_ns", "interrupted", DSU_COLUMN_TIME, true },
	{ "stalled_ns", "stalled", DSU_COLUMN_TIME, true },
	{ "sim_lag_ns", "sim lag", DSU_COLUMN_TIME, true },
	{ "incomplete", "incomplete", DSU_COLUMN_COUNT, true },
	{ "clipped_ns", "clipped", DSU_COLUMN_TIME, true },
	{ "clipped_self_ns", "clipped self", DSU_COLUMN_TIME, true },
	{ "name", "span", DSU_COLUMN_TEXT, false },
	{ 0 },
};

const struct dsu_column dsu_folded_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "stack", "stack", DSU_COLUMN_TEXT, false },
	{ "ns", "time", DSU_COLUMN_TIME, false },
	{ 0 },
};

static const char *const keys[BY_NOTHING] = {
	[DSU_CALL_COUNT] = "calls",
	[DSU_CALL_TOTAL] = "total_ns",
	[DSU_CALL_RECURSIVE] = "recursive_ns",
	[DSU_CALL_MIN] = "min_ns",
	[DSU_CALL_MAX] = "max_ns",
	[DSU_CALL_INCOMPLETE] = "incomplete",
	[DSU_CALL_CLIPPED] = "clipped_ns",
	[DSU_CALL_CLIPPED_SELF] = "clipped_self_ns",
	[DSU_CALL_SPENT + DSU_SPENT_SELF] = "self_ns",
	[DSU_CALL_SPENT + DSU_SPENT_SWITCHED_OUT] = "switched_out_ns",
	[DSU_CALL_SPENT + DSU_SPENT_INTERRUPTED] = "interrupted_ns",
	[DSU_CALL_SPENT + DSU_SPENT_STALLED] = "stalled_ns",
	[DSU_CALL_SPENT + DSU_SPENT_SIM_LAG] = "sim_lag_ns",
	[BY_MEAN] = "mean_ns",
	[BY_WEIGHT] = "",
	[BY_NAME] = "name",
};

static int64_t figure_of(const struct dsu_call_node *node, int figure)
{
	int64_t calls = node->figures[DSU_CALL_COUNT];
	int64_t total =
		node->figures[DSU_CALL_TOTAL] - node->figures[DSU_CALL_SPENT + DSU_SPENT_SIM_LAG];

	if (figure == BY_MEAN)
		return calls ? total / calls + (2 * (total % calls) >= calls) : 0;
	return figure == BY_WEIGHT ? node->weight : figure == BY_NAME ? 0 : node->figures[figure];
}

/* The first tree is that of all sources, and each further one a source's. */
static size_t tree_count(const struct dsu_call_tree *tree)
{
	return 1 + (tree->sources ? tree->sink.model->timeline->sources.count : 0);
}

static const struct dsu_call_node *root_of(const struct dsu_call_tree *tree, size_t number)
{
	return number ? &tree->sources[number - 1] : &tree->all;
}

static const char *source_of(const struct dsu_call_tree *tree, size_t number)
{
	return number ? tree->sink.model->timeline->sources.items[number - 1]->name :
			DSU_ALL_SOURCES;
}

struct order {
	const struct dsu_model *model;
	int figure;
	DSU_VECTOR(struct dsu_call_node *) siblings;
};

static int figure_named(const char *key)
{
	int figure = 0;

	while (figure < BY_NOTHING && strcmp(keys[figure], key) != 0)
		figure++;
	return figure;
}

bool dsu_calls_sort_by(const char *key)
{
	return figure_named(key) != BY_NOTHING;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct dsu_call_node *a = *(struct dsu_call_node *const *)left;
	const struct dsu_call_node *b = *(struct dsu_call_node *const *)right;
	const struct order *order = context;
	int64_t of_a = figure_of(a, order->figure), of_b = figure_of(b, order->figure);

	if (of_a != of_b)
		return DSU_COMPARE(of_b, of_a);
	return strverscmp(dsu_span_name(order->model, a->name),
			  dsu_span_name(order->model, b->name));
}

static bool sort_tree(struct order *order, struct dsu_call_node *node)
{
	for (int depth = 0; node; node = dsu_call_next(node, &depth)) {
		struct dsu_call_node **link = &node->first_child;

		if (!*link)
			continue;
		order->siblings.count = 0;
		for (struct dsu_call_node *child = *link; child; child = child->next_sibling) {
			if (!dsu_vector_push(&order->siblings, child))
				return false;
		}
		qsort_r(order->siblings.items, order->siblings.count, sizeof(void *),
			compare_siblings, order);
		dsu_vector_for_each(child, &order->siblings) {
			*link = *child;
			link = &(*child)->next_sibling;
		}
		*link = NULL;
	}
	return true;
}

struct dsu_error *dsu_sort_calls(struct dsu_call_tree *tree, const char *key)
{
	struct order order = { .model = tree->sink.model,
			       .figure = key ? figure_named(key) : BY_WEIGHT };
	bool sorted = sort_tree(&order, &tree->all);

	for (size_t i = 1; sorted && i < tree_count(tree); i++)
		sorted = sort_tree(&order, &tree->sources[i - 1]);
	free(order.siblings.items);
	return sorted ? NULL : dsu_no_memory();
}

void dsu_set_call_figures(json_object *row, const struct dsu_call_node *node)
{
	for (int figure = 0; figure <= BY_MEAN; figure++) {
		bool needs_a_call = figure == DSU_CALL_MIN || figure == DSU_CALL_MAX ||
				    figure == BY_MEAN;

		dsu_json_set_if(row, keys[figure], !needs_a_call || node->figures[DSU_CALL_COUNT],
				figure_of(node, figure));
	}
}

struct dsu_error *dsu_call_rows(const struct dsu_call_tree *tree, dsu_row_fn *take, void *context)
{
	/* By depth, this has the ids of the latest row and of those above it. */
	__autofree int64_t *ids = calloc(DSU_SPAN_DEPTH_MAX, sizeof(*ids));
	bool goes_on = true;
	int64_t id = 0;

	if (!ids)
		return dsu_no_memory();
	for (size_t i = 0; i < tree_count(tree); i++) {
		const struct dsu_call_node *node = root_of(tree, i);

		for (int depth = -1; goes_on && (node = dsu_call_next(node, &depth));) {
			json_object *row = json_object_new_object();

			if (!row)
				return dsu_no_memory();
			ids[depth] = ++id;
			dsu_json_set_text(row, "source", source_of(tree, i));
			dsu_json_set_text(row, "name", dsu_span_name(tree->sink.model, node->name));
			dsu_json_set_number(row, "id", id);
			dsu_json_set_if(row, "parent_id", depth, depth ? ids[depth - 1] : 0);
			dsu_json_set_number(row, "depth", depth);
			dsu_set_call_figures(row, node);
			goes_on = take(row, context);
			json_object_put(row);
		}
	}
	return NULL;
}

static bool measure_row(json_object *row, void *table)
{
	dsu_text_table_measure(table, row);
	return true;
}

static bool put_indented_row(json_object *row, void *context)
{
	struct dsu_text_table *table = context;
	int depth = (int)dsu_json_number_at(row, "depth");
	const char *name = dsu_json_text_at(row, "name");
	__autofree char *indented =
		depth <= INDENTED_LEVELS ?
			dsu_format("%*s%s", 2 * depth, "", name) :
			dsu_format("%*s[%d] %s", 2 * INDENTED_LEVELS, "", depth, name);

	if (!indented)
		table->out->errnum = ENOMEM;
	dsu_json_set_text(row, "name", indented);
	dsu_text_table_put(table, row);
	return !table->out->errnum;
}

struct dsu_error *dsu_put_call_table(struct dsu_output *out, const struct dsu_call_tree *tree)
{
	struct dsu_text_table table;
	struct dsu_error *err;

	/* Without sources the first column would say "all" throughout. */
	DSU_TRY(dsu_text_table_init(&table, out, dsu_call_columns + !tree->sources));
	err = dsu_call_rows(tree, measure_row, &table);
	if (!err)
		dsu_text_table_put(&table, NULL);
	err = err ?: dsu_call_rows(tree, put_indented_row, &table);
	dsu_text_table_free(&table);
	return err;
}

/* Perl and Rust take the spaces that do not break for blanks too, and JavaScript the last of these. */
static bool is_wide_blank(const char *text, size_t size)
{
	wchar_t character = 0;

	mbrtowc(&character, text, size, &(mbstate_t){ 0 });
	return size > 1 && (!iswgraph(character) || wcschr(L"\u00a0\u2007\u202f\ufeff", character));
}

/* Perl knows the digits of every script. */
static bool may_be_a_number(const char *word)
{
	while (*word == '.' || (*word >= '0' && *word <= '9') || *word & 0x80)
		word++;
	return !*word;
}

/*
 * The tools trim a line, skip one that begins with '#', take a number after a blank for a second
 * count, and strip an ending such as "_[k]".
 */
static bool would_be_misread(const char *name, const char *at, const char *end)
{
	if (*at == ' ')
		return at == name || may_be_a_number(at + 1);
	if (*at == '_')
		return end - at == 4 && at[1] == '[' && at[3] == ']';
	return *at == ';' || (*at == '#' && at == name);
}

static void put_frame(struct dsu_output *out, const char *name)
{
	const char *end = name + strlen(name);

	if (name == end)
		dsu_put(out, "(unnamed)");
	for (const char *at = name; at < end;) {
		size_t size = dsu_printable_size(at, end - at);

		if (!size || is_wide_blank(at, size) || would_be_misread(name, at, end)) {
			dsu_put_format(out, "\\x%02x", (unsigned char)*at++);
		} else {
			dsu_put_bytes(out, at, size);
			at += size;
		}
	}
}

struct folding {
	const struct dsu_call_tree *tree;
	/* This gives false to get no further stack. */
	bool (*take)(struct folding *folding, const char *stack, int64_t ns);
	const char *source;
	struct dsu_output *out;
	dsu_row_fn *take_row;
	void *context;
};

/* A stack is written once, and then only cut back and extended. */
static struct dsu_error *fold(struct folding *folding, size_t first_tree)
{
	const struct dsu_call_tree *tree = folding->tree;
	__autofree size_t *lengths = calloc(DSU_SPAN_DEPTH_MAX, sizeof(*lengths));
	struct dsu_output stack = { 0 };
	bool goes_on = true;

	if (!lengths)
		return dsu_no_memory();
	DSU_TRY(dsu_output_init(&stack, -1, "memory"));
	for (size_t i = first_tree; i < tree_count(tree); i++) {
		const struct dsu_call_node *node = root_of(tree, i);

		folding->source = source_of(tree, i);
		for (int depth = -1; goes_on && (node = dsu_call_next(node, &depth));) {
			stack.at = stack.start + (depth ? lengths[depth - 1] : 0);
			dsu_put(&stack, depth ? ";" : "");
			put_frame(&stack, dsu_span_name(tree->sink.model, node->name));
			*dsu_reserve(&stack, 1) = '\0';
			lengths[depth] = stack.at - stack.start;
			goes_on = !stack.errnum &&
				  (!dsu_call_own_ns(node) ||
				   folding->take(folding, stack.start, dsu_call_own_ns(node)));
		}
	}
	return dsu_output_close(&stack);
}

static bool give_folded_row(struct folding *folding, const char *stack, int64_t ns)
{
	json_object *row = json_object_new_object();
	bool goes_on;

	dsu_json_set_text(row, "source", folding->source);
	dsu_json_set_text(row, "stack", stack);
	dsu_json_set_number(row, "ns", ns);
	goes_on = folding->take_row(row, folding->context);
	json_object_put(row);
	return goes_on;
}

struct dsu_error *dsu_folded_rows(const struct dsu_call_tree *tree, dsu_row_fn *take, void *context)
{
	struct folding folding = { tree, give_folded_row, .take_row = take, .context = context };

	return fold(&folding, 0);
}

static bool put_folded_line(struct folding *folding, const char *stack, int64_t ns)
{
	struct dsu_output *out = folding->out;

	if (folding->tree->sources) {
		put_frame(out, folding->source);
		dsu_put_char(out, ';');
	}
	dsu_put(out, stack);
	dsu_put_char(out, ' ');
	dsu_put_signed(out, ns);
	dsu_put_char(out, '\n');
	return !out->errnum;
}

struct dsu_error *dsu_put_folded_calls(struct dsu_output *out, const struct dsu_call_tree *tree)
{
	struct folding folding = { tree, put_folded_line, .out = out };

	/* Beside the sources' trees, that of all would count each moment twice. */
	return fold(&folding, tree->sources ? 1 : 0);
}
