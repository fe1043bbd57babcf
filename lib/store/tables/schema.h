/* SPDX-License-Identifier: MIT */
/* The tables that the store makes of the model, and their columns. docs/query.md says what each holds. */
#ifndef DSU_STORE_TABLES_SCHEMA_H
#define DSU_STORE_TABLES_SCHEMA_H

#include "base/base.h"

/* A row has a number for each column. This one stands for none. */
#define DSU_NULL INT64_MIN
#define DSU_TABLE_COLUMNS_MAX 20

enum dsu_cell {
	DSU_CELL_INTEGER,
	/* The number is that of a text in the store's list. */
	DSU_CELL_TEXT,
	/* These come from the bytes that a row has beside its numbers; see fields.h. */
	DSU_CELL_NUMBER,
	DSU_CELL_FIELDS,
	DSU_CELL_LABELS,
	DSU_CELL_CONTEXT,
	DSU_CELL_CUT,
};

/* clang-format off */
#define DSU_EVENT_COLUMNS(X)									\
	X(EVENT, id, INTEGER) X(EVENT, ts, INTEGER) X(EVENT, name, TEXT) X(EVENT, source, TEXT)	\
	X(EVENT, thread_id, INTEGER) X(EVENT, fields, FIELDS) X(EVENT, span_id, INTEGER)	\
	X(EVENT, labels, LABELS) X(EVENT, context, CONTEXT) X(EVENT, cut, CUT)
#define DSU_SPAN_COLUMNS(X)									\
	X(SPAN, id, INTEGER) X(SPAN, ts, INTEGER) X(SPAN, dur, INTEGER) X(SPAN, self, INTEGER)	\
	X(SPAN, name, TEXT) X(SPAN, source, TEXT) X(SPAN, thread_id, INTEGER)			\
	X(SPAN, depth, INTEGER) X(SPAN, parent_id, INTEGER) X(SPAN, complete, INTEGER)		\
	X(SPAN, fields, FIELDS) X(SPAN, end_ts, INTEGER) X(SPAN, outcome, TEXT)			\
	X(SPAN, recursed, INTEGER) X(SPAN, switched_out, INTEGER) X(SPAN, interrupted, INTEGER)	\
	X(SPAN, stalled, INTEGER) X(SPAN, sim_lag, INTEGER) X(SPAN, labels, LABELS)	\
	X(SPAN, nested, INTEGER)
#define DSU_THREAD_COLUMNS(X)									\
	X(THREAD, id, INTEGER) X(THREAD, tid, INTEGER) X(THREAD, name, TEXT)			\
	X(THREAD, process, TEXT) X(THREAD, pid, INTEGER) X(THREAD, source, TEXT)
#define DSU_STATE_COLUMNS(X)									\
	X(STATE, id, INTEGER) X(STATE, thread_id, INTEGER) X(STATE, ts, INTEGER)		\
	X(STATE, dur, INTEGER) X(STATE, state, TEXT) X(STATE, source, TEXT)			\
	X(STATE, end_ts, INTEGER)
#define DSU_FLOW_COLUMNS(X)									\
	X(FLOW, id, INTEGER) X(FLOW, ts, INTEGER) X(FLOW, dur, INTEGER) X(FLOW, name, TEXT)	\
	X(FLOW, source, TEXT) X(FLOW, thread_id, INTEGER) X(FLOW, to_source, TEXT)		\
	X(FLOW, to_thread_id, INTEGER) X(FLOW, complete, INTEGER) X(FLOW, end_ts, INTEGER)	\
	X(FLOW, queue, INTEGER) X(FLOW, bytes, INTEGER) X(FLOW, sim_lag, INTEGER)		\
	X(FLOW, queue_name, TEXT)
#define DSU_COUNTER_COLUMNS(X)									\
	X(COUNTER, id, INTEGER) X(COUNTER, ts, INTEGER) X(COUNTER, name, TEXT)			\
	X(COUNTER, source, TEXT) X(COUNTER, thread_id, INTEGER) X(COUNTER, value, NUMBER)	\
	X(COUNTER, curve, INTEGER)
#define DSU_LOSS_COLUMNS(X)									\
	X(LOSS, id, INTEGER) X(LOSS, ts, INTEGER) X(LOSS, dur, INTEGER) X(LOSS, source, TEXT)	\
	X(LOSS, kind, TEXT) X(LOSS, count, INTEGER) X(LOSS, skipped, INTEGER)
#define DSU_TRACE_COLUMNS(X)									\
	X(TRACE, id, INTEGER) X(TRACE, origin, INTEGER) X(TRACE, ts, INTEGER)			\
	X(TRACE, dur, INTEGER) X(TRACE, damaged, INTEGER)
#define DSU_WARNING_COLUMNS(X) X(WARNING, id, INTEGER) X(WARNING, text, TEXT)

#define DSU_TABLE_LIST(X)									\
	X(EVENT, event) X(SPAN, span) X(THREAD, thread) X(STATE, state) X(FLOW, flow)		\
	X(COUNTER, counter) X(LOSS, loss) X(TRACE, trace) X(WARNING, warning)

#define DSU_TABLE_ENUMERATOR(upper, lower) DSU_TABLE_##upper,
#define DSU_COLUMN_ENUMERATOR(table, name, cell) DSU_##table##_##name,
#define DSU_COLUMN_ENUM(upper, lower) enum { DSU_##upper##_COLUMNS(DSU_COLUMN_ENUMERATOR) };

enum dsu_table_id { DSU_TABLE_LIST(DSU_TABLE_ENUMERATOR) DSU_TABLE_COUNT };
/* This makes the numbers of the columns, such as DSU_SPAN_dur. Every table's first is its id. */
DSU_TABLE_LIST(DSU_COLUMN_ENUM)
/* clang-format on */

struct dsu_schema {
	const char *name;
	unsigned int count;
	struct {
		const char *name;
		enum dsu_cell cell;
	} columns[DSU_TABLE_COLUMNS_MAX];
};

extern const struct dsu_schema dsu_schemas[DSU_TABLE_COUNT];

/* This gives the column whose numbers say where each row's bytes end, or 0 if rows have none. */
static inline unsigned int dsu_bytes_column(const struct dsu_schema *schema)
{
	for (unsigned int i = 0; i < schema->count; i++) {
		if (schema->columns[i].cell > DSU_CELL_TEXT)
			return i;
	}
	return 0;
}

#endif
