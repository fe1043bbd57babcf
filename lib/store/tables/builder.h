/* SPDX-License-Identifier: MIT */
/* The sink that writes the tables. */
#ifndef DSU_STORE_TABLES_BUILDER_H
#define DSU_STORE_TABLES_BUILDER_H

#include "analysis/thread_times.h"
#include "analysis/traffic.h"
#include "model/counters.h"
#include "store/tables/fields.h"
#include "store/tables/reorder.h"

/* This ends what the builder writes, behind the lists of the tables' chunks and the texts. */
struct dsu_tables_directory {
	uint64_t chunks[DSU_TABLE_COUNT];
	uint64_t texts, text_bytes;
	/* The sum is of those lists and of the members before it. */
	struct dsu_key sum;
};

/**
 * dsu_build_tables() - Read a selection, and append its tables to a spool.
 * @reading: an open reading that stands at its start
 * @counters: further fields for the table of counters, each as "EVENT.FIELD"
 * @spool: an empty spool
 *
 * Return: NULL, or an error that the caller frees. It is one too if the reading is abandoned.
 */
struct dsu_error *dsu_build_tables(struct dsu_reading *reading, const dsu_strings *counters,
				   struct dsu_spool *spool);

/* The rest is for the builder's own files. */
struct dsu_table_builder {
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_thread_times times;
	struct dsu_traffic traffic;
	struct dsu_tracks tracks;
	struct dsu_counters counters;
	/* All times are counted from this one. */
	int64_t origin;
	struct dsu_spool *spool;
	struct dsu_block_writer writers[DSU_TABLE_COUNT];
	struct dsu_reorder spans, flows;
	struct dsu_sorter states;
	/* By table, this is the latest id that has been given. */
	int64_t ids[DSU_TABLE_COUNT];
	struct dsu_text_list texts;
	struct dsu_field_packer packer;
	/* These are the numbers of texts, plus 1, or 0 before they are needed. */
	uint32_t *class_names, *source_names, outcomes[DSU_SPAN_OUTCOMES + 1];
	DSU_VECTOR(uint32_t) span_names;
	/* These are of the event at hand. The second holds if it is an edge. */
	const struct dsu_event *event;
	int64_t edge_of;
};

static inline int64_t dsu_remembered_text(struct dsu_table_builder *builder, uint32_t *known,
					  const char *text)
{
	if (unlikely(!*known))
		*known = dsu_text_number(&builder->texts, text) + 1;
	return *known - 1;
}

static inline int64_t dsu_source_cell(struct dsu_table_builder *builder,
				      const struct dsu_source *source)
{
	return source ? dsu_remembered_text(builder, &builder->source_names[source->index],
					    source->name) :
			DSU_NULL;
}

static inline int64_t dsu_thread_cell(const struct dsu_thread *thread)
{
	return thread ? (int64_t)thread->index + 1 : DSU_NULL;
}

/* This gives @row the table's next id. */
static inline void dsu_add_row(struct dsu_table_builder *builder, enum dsu_table_id table,
			       int64_t *row)
{
	row[0] = ++builder->ids[table];
	dsu_append_row(&builder->writers[table], row);
}

/* These are in rows.c, and make the rows that a reading gives as it goes. */
extern const struct dsu_sink_ops dsu_table_row_ops;

#endif
