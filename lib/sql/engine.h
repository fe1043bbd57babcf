/* SPDX-License-Identifier: MIT */
/* SQL over the store's tables. A statement can only read them, and can reach no file. */
#ifndef DSU_SQL_ENGINE_H
#define DSU_SQL_ENGINE_H

#include "sql/results.h"
#include "sql/tables.h"

struct dsu_sql {
	sqlite3 *db;
	struct dsu_sql_tables tables;
	/* This may be NULL. It is told of what makes an answer doubtful. */
	void (*warn)(const char *text, void *context);
	void *context;
	/* After a statement has failed, this points to the fault in its text, or is NULL. */
	const char *fault;
	/* The statement that is being prepared has asked for something that is not allowed. */
	bool was_refused;
};

/* This makes the tables known, but reads nothing. The caller closes @sql, also after a failure. */
struct dsu_error *dsu_sql_open(struct dsu_sql *sql);
void dsu_sql_close(struct dsu_sql *sql);

/* This gives the tables their rows. The arguments are those of dsu_tables_open(). */
struct dsu_error *dsu_sql_load(struct dsu_sql *sql, const struct dsu_query *query,
			       const dsu_strings *counters);

/* This finds the first mistake in @text, or says that it has no statement. It needs no rows. */
struct dsu_error *dsu_sql_check(struct dsu_sql *sql, const char *text);

/**
 * dsu_sql_run() - Run statements, up to the first that fails.
 * @sql: an engine that has been loaded
 * @text: any number of statements
 * @results: receives the rows of each
 *
 * Return: NULL, or an error that the caller frees. A mistake has the code DSU_ERROR_USAGE.
 */
struct dsu_error *dsu_sql_run(struct dsu_sql *sql, const char *text, struct dsu_results *results);

/* While this is set, statements fail with DSU_ERROR_INTERRUPTED. A signal handler or any thread may call it. */
static inline void dsu_sql_stop(struct dsu_sql *sql, bool stops)
{
	sql->tables.stored.is_stopped = stops;
}

/* This turns SQLite's @code into an error. */
struct dsu_error *dsu_sql_failure(sqlite3 *db, struct dsu_sql_tables *tables, int code);

#endif
