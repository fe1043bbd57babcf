/* SPDX-License-Identifier: MIT */
/* The functions that queries have beside SQLite's own. */
#ifndef DSU_SQL_FUNCTIONS_H
#define DSU_SQL_FUNCTIONS_H

#include <sqlite3.h>

#define DSU_SQL_PURE (SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/* These give SQLite's code. The first calls the second. */
int dsu_sql_add_functions(sqlite3 *db);
int dsu_sql_add_percentiles(sqlite3 *db);

#endif
