/* SPDX-License-Identifier: MIT */
/* Finding places in the text of SQL, where SQLite gives none. */
#ifndef DSU_SQL_WORDS_H
#define DSU_SQL_WORDS_H

#include "base/base.h"

/* This passes blanks, comments and empty statements. */
const char *dsu_sql_statement_start(const char *text);
/* This gives the end of the first statement, behind its semicolon; NULL if it has none yet. */
const char *dsu_sql_statement_end(const char *text);

/* Each of these gives @statement if it finds nothing. The first looks for what @message names. */
const char *dsu_sql_find_fault(const char *statement, const char *message);
const char *dsu_sql_find_parameter(const char *statement);

/* This says whether ->> or json_extract() is applied to a path that begins with @key, or all keys are listed. */
bool dsu_sql_extracts(const char *statement, const char *key);

#endif
