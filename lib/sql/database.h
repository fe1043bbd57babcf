/* SPDX-License-Identifier: MIT */
/* The store's tables as a file of SQLite's, which needs nothing of ours to be read. */
#ifndef DSU_SQL_DATABASE_H
#define DSU_SQL_DATABASE_H

#include "sql/tables.h"

/* @path is a new file. */
struct dsu_error *dsu_write_database(struct dsu_sql_tables *tables, const char *path);
/* This is for a pipe or a device. SQLite needs to seek, so the file is first written into $TMPDIR. */
struct dsu_error *dsu_stream_database(struct dsu_sql_tables *tables, struct dsu_output *out);

#endif
