// SPDX-License-Identifier: MIT
#include "store/rows.h"

#include <errno.h>
#include "base/file.h"

/* In the order in which they are shown; the cards follow. */
enum group {
	DECLARED_SPANS,
	TASKS,
	HOST_CPUS,
	HOST_THREADS,
	OTHER_THREADS,
	OTHER_SOURCES,
	GROUPS
};

/* Keys have a pointer, or one of these, in their high half. */
enum {
	GROUP = 1,
	DMA_ENGINE,
	TASK
};

bool dsu_rows_init(struct dsu_rows *rows, struct dsu_timeline *timeline, struct dsu_lane_file *file)
{
	*rows = (struct dsu_rows){ .timeline = timeline,
				   .file = file,
				   .by_source = calloc(timeline->sources.count + 1,
						       sizeof(*rows->by_source)) };
	return rows->by_source;
}

static struct dsu_row *row_for(struct dsu_rows *rows, struct dsu_key key,
			       const struct dsu_row *model)
{
	struct dsu_row *row = dsu_table_get(&rows->by_purpose, key);

	if (row)
		return row;
	row = dsu_timeline_own(rows->timeline, malloc(sizeof(*row)));
	if (row) {
		*row = *model;
		row->index = rows->all.count;
	}
	if (row && dsu_vector_push(&rows->all, row) && dsu_table_put(&rows->by_purpose, key, row))
		return row;
	rows->timeline->out_of_memory = true;
	return &rows->spare;
}

static struct dsu_row *group_row(struct dsu_rows *rows, enum group group)
{
	static const char *const names[GROUPS] = { "Declared spans",	 "Tasks",
						   "Host CPUs",		 "Host threads",
						   "Other host threads", "Other sources" };

	return row_for(rows, (struct dsu_key){ GROUP, group },
		       &(struct dsu_row){ .kind = group == OTHER_THREADS ? "bystanders" : "group",
					  .name = names[group],
					  .rank = group });
}

struct dsu_row *dsu_source_row(struct dsu_rows *rows, const struct dsu_source *source)
{
	struct dsu_row **known = &rows->by_source[source->index];

	if (likely(*known))
		return *known;

	const char *slash = strrchr(source->name, '/');
	struct dsu_row model = { .name = slash ? slash + 1 : source->name,
				 .source = source,
				 .rank = source->core };

	if (!source->card) {
		model.kind = "cpu";
		model.name = source->domain == DSU_DOMAIN_KERNEL ? model.name : source->name;
		model.parent = group_row(rows, source->domain == DSU_DOMAIN_KERNEL ? HOST_CPUS :
										     OTHER_SOURCES);
	} else if (source->cluster == DSU_NOWHERE) {
		model.kind = "card";
		model.name = source->name;
		model.rank = GROUPS + (int64_t)source->card->index;
	} else if (source->core == DSU_NOWHERE) {
		model.kind = "cluster";
		/* The I/O clusters first: they are nearest to the host. */
		model.rank = source->cluster -
			     (source->cluster >= source->card->capture.header.card.clusters) *
				     DSU_MAX_CLUSTERS;
		model.parent = dsu_source_row(rows, dsu_card_source(source->card, DSU_STREAM_CARD,
								    DSU_CORE_NONE));
	} else {
		model.kind = "core";
		model.parent = dsu_source_row(rows, dsu_card_source(source->card, source->cluster,
								    DSU_CORE_NONE));
	}
	return *known = row_for(rows, (struct dsu_key){ (uintptr_t)source, 0 }, &model);
}

/* A process's threads stay together, and ranks in their order. */
static int64_t place_of(const struct dsu_source *source, const struct dsu_thread *thread)
{
	return (int64_t)(source->process ? source->process->index : 0) << 32 | thread->id;
}

struct dsu_row *dsu_thread_row(struct dsu_rows *rows, const struct dsu_source *source,
			       const struct dsu_thread *thread)
{
	if (!thread || !thread->id)
		return dsu_source_row(rows, source);

	struct dsu_key key = { (uintptr_t)thread, source->card ? (uintptr_t)source : 0 };

	/* A host thread's group is known only at the end. */
	return dsu_table_get(&rows->by_purpose, key) ?:
						       row_for(rows, key,
							       &(struct dsu_row){ .kind = "thread",
										  .rank = place_of(source, thread),
										  .thread = thread,
										  .source = source->card ? source : NULL,
										  .parent = source->card ?
												    dsu_source_row(rows, source) :
												    NULL });
}

struct dsu_row *dsu_engine_row(struct dsu_rows *rows, const struct dsu_source *source)
{
	struct dsu_row *parent =
		source->card ? dsu_source_row(rows, dsu_card_source(source->card, source->cluster,
								    DSU_CORE_NONE)) :
			       group_row(rows, HOST_THREADS);

	return row_for(rows, (struct dsu_key){ DMA_ENGINE, parent->index },
		       &(struct dsu_row){
			       .kind = "dma", .name = "DMA", .parent = parent, .rank = INT64_MAX });
}

struct dsu_row *dsu_counter_row(struct dsu_rows *rows, const struct dsu_source *source,
				const char *name)
{
	struct dsu_key key = { (uintptr_t)name, (uintptr_t)source };

	return dsu_table_get(&rows->by_purpose, key) ?:
						       row_for(rows, key,
							       &(struct dsu_row){ .kind = "counter",
										  .name = name,
										  .parent = dsu_source_row(rows, source),
										  .rank = INT64_MAX });
}

struct dsu_row *dsu_declared_row(struct dsu_rows *rows, const char *name)
{
	return row_for(rows, (struct dsu_key){ (uintptr_t)name, 0 },
		       &(struct dsu_row){ .kind = "declared",
					  .name = name,
					  .parent = group_row(rows, DECLARED_SPANS) });
}

struct dsu_row *dsu_firing_row(struct dsu_rows *rows, const char *task,
			       const struct dsu_firing *firing)
{
	/* Tasks stand in the order of their first firings. */
	struct dsu_row model = { .kind = "task",
				 .name = task,
				 .parent = group_row(rows, TASKS),
				 .rank = (int64_t)rows->all.count };
	struct dsu_row *parent = row_for(rows, (struct dsu_key){ TASK, firing->task }, &model);

	model = (struct dsu_row){ .kind = "firings",
				  .name = firing->source->name,
				  .parent = parent,
				  .rank = firing->source->index };
	return row_for(rows,
		       (struct dsu_key){ (uintptr_t)parent, (uint64_t)firing->source->index << 32 |
								    firing->thread->index },
		       &model);
}

void dsu_row_add(struct dsu_rows *rows, struct dsu_row *row, enum dsu_lane_kind kind,
		 uint32_t depth, const struct dsu_item *item)
{
	struct dsu_lane **lane;

	if (depth >= DSU_ROW_DEPTH_MAX || row == &rows->spare)
		return;
	lane = kind == DSU_LANE_SPANS ? &row->spans[depth] : &row->others[kind];
	if (unlikely(!*lane)) {
		*lane = dsu_timeline_own(rows->timeline, calloc(1, sizeof(**lane)));
		if (!*lane)
			return;
		(*lane)->kind = kind;
	}
	dsu_lane_append(rows->file, *lane, item);
}

void dsu_row_add_anywhere(struct dsu_rows *rows, struct dsu_row *row, const struct dsu_item *item)
{
	uint32_t depth = 0;

	while (depth < DSU_ROW_DEPTH_MAX - 1 && row->taken_until[depth] > item->begin)
		depth++;
	row->taken_until[depth] = item->end;
	dsu_row_add(rows, row, DSU_LANE_SPANS, depth, item);
}

static void finish_lane(struct dsu_rows *rows, struct dsu_lane *lane, json_object *lanes,
			dsu_lane_roots *roots)
{
	static const char *const kinds[DSU_LANE_KINDS] = { "spans", "instants", "running",
							   "state", "stalls",	"losses",
							   "lag",   "counter",	"arrows" };
	struct dsu_lane_root root;
	json_object *object;

	if (!lane)
		return;
	root = dsu_lane_finish(rows->file, lane);
	object = dsu_json_append(lanes);
	dsu_json_set_number(object, "id", (int64_t)roots->count);
	dsu_json_set_text(object, "kind", kinds[lane->kind]);
	if (!dsu_vector_push(roots, root))
		rows->file->errnum = ENOMEM;
}

static void describe_row(json_object *object, const struct dsu_row *row)
{
	const struct dsu_thread *thread = row->thread;
	__autofree char *thread_name =
		thread ? dsu_format("%s %u", *thread->name ? thread->name : "thread", thread->id) :
			 NULL;

	dsu_json_set_text(object, "name", thread ? thread_name : row->name);
	dsu_json_set_text(object, "kind", row->kind);
	dsu_json_set_number(object, "parent", row->parent ? (int64_t)row->parent->index : -1);
	dsu_json_set_number(object, "rank", row->rank);
	dsu_json_set_text(object, "source", row->source ? row->source->name : "");
	dsu_json_set_number(object, "thread", thread ? thread->id : 0);
}

void dsu_rows_finish(struct dsu_rows *rows, json_object *description, dsu_lane_roots *roots)
{
	json_object *list = dsu_json_set(description, "rows", json_object_new_array());

	/* By index, because groups are added on the way. */
	for (size_t i = 0; i < rows->all.count; i++) {
		struct dsu_row *row = rows->all.items[i];
		json_object *object = dsu_json_append(list);
		json_object *lanes = dsu_json_set(object, "lanes", json_object_new_array());

		if (row->thread && !row->parent)
			row->parent = group_row(
				rows, row->thread->has_own_spans || row->others[DSU_LANE_INSTANTS] ?
					      HOST_THREADS :
					      OTHER_THREADS);
		describe_row(object, row);
		for (int depth = 0; depth < DSU_ROW_DEPTH_MAX; depth++)
			finish_lane(rows, row->spans[depth], lanes, roots);
		for (int kind = 0; kind < DSU_LANE_KINDS; kind++)
			finish_lane(rows, row->others[kind], lanes, roots);
	}
	dsu_table_free(&rows->by_purpose, false);
	free(rows->all.items);
	free(rows->by_source);
}
