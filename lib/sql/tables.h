/* SPDX-License-Identifier: MIT */
/* The store's tables as virtual tables of SQLite. */
#ifndef DSU_SQL_TABLES_H
#define DSU_SQL_TABLES_H

#include <sqlite3.h>
#include "store/tables/fields.h"
#include "store/tables/tables.h"

/* DuckDB reads an export's view itself, and has no max() of two values. */
#define DSU_LATER_BEGIN "CASE WHEN s.ts > t.ts THEN s.ts ELSE t.ts END"
#define DSU_EARLIER_END "CASE WHEN s.end_ts < t.end_ts THEN s.end_ts ELSE t.end_ts END"
/* This joins each span with the states of its thread, where @condition holds for "s" and "t". */
#define DSU_SPAN_STATE_VIEW(condition)                                                        \
	"CREATE VIEW span_state(span_id, name, thread_id, state, ts, dur, end_ts) AS SELECT " \
	"s.id, s.name, s.thread_id, t.state, " DSU_LATER_BEGIN ", " DSU_EARLIER_END           \
	" - " DSU_LATER_BEGIN ", " DSU_EARLIER_END                                            \
	" FROM span s JOIN state t ON s.end_ts > s.ts AND " condition

struct dsu_sql_tables {
	/* Statements can be prepared while this is all zeroes, but not run. */
	struct dsu_tables stored;
	struct dsu_field_unpacker unpacker;
	/* A counter's value has been too large for an integer. */
	bool has_rounded;
	/* This says why a statement has failed, if the store is the cause. Its owner takes it over. */
	struct dsu_error *failure;
};

/* This creates the tables in @schema, such as "main". @tables outlives @db. It gives SQLite's code. */
int dsu_sql_add_tables(sqlite3 *db, const char *schema, struct dsu_sql_tables *tables);
/* This gives "CREATE TABLE ...", which the caller frees with sqlite3_free(); NULL if memory is short. */
char *dsu_sql_declaration(enum dsu_table_id table, const char *ending);

#endif
