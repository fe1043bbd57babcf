// SPDX-License-Identifier: MIT
#include "sql/engine.h"

#include "base/file.h"
#include "sql/functions.h"
#include "sql/words.h"

/* SQLite looks for a stop after so many of its instructions. */
#define STEPS_BETWEEN_LOOKS 1000

/* What SQLite sorts or keeps aside takes so much memory, and then goes into nameless files. */
#define LIMITS "PRAGMA cache_size = -16384; PRAGMA temp_store = FILE;"
#define VIEWS \
	DSU_SPAN_STATE_VIEW("t.thread_id = s.thread_id AND t.end_ts > s.ts AND t.ts < s.end_ts") ";"
/* These tables declare themselves when they are first used, which would look like a change. */
#define FIRST_USES "SELECT 1 FROM json_each(1), json_tree(1), pragma_table_info('span');"

static const char setup[] = LIMITS VIEWS FIRST_USES "PRAGMA query_only = ON;";

static int authorise(void *context, int action, const char *first, const char *second,
		     const char *database, const char *view)
{
	struct dsu_sql *sql = context;

	(void)database, (void)view;
	if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE)
		return SQLITE_OK;
	if (action == SQLITE_FUNCTION && strcmp(second, "load_extension") != 0 &&
	    strcmp(second, "fts3_tokenizer") != 0)
		return SQLITE_OK;
	if (action == SQLITE_PRAGMA && !strcasecmp(first, "table_info"))
		return SQLITE_OK;
	sql->was_refused = true;
	return SQLITE_DENY;
}

static int is_stopped(void *context)
{
	return ((struct dsu_sql *)context)->tables.stored.is_stopped;
}

struct dsu_error *dsu_sql_failure(sqlite3 *db, struct dsu_sql_tables *tables, int code)
{
	struct dsu_error *err = tables->failure;

	tables->failure = NULL;
	if (err)
		return err;
	if (code == SQLITE_NOMEM)
		return dsu_no_memory();
	if (code == SQLITE_INTERRUPT)
		return dsu_fail(DSU_ERROR_INTERRUPTED, "interrupted");
	if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
		return dsu_fail(
			DSU_ERROR_SYSTEM,
			"cannot write SQLite's temporary files: %s (set TMPDIR to a folder with "
			"more room)",
			sqlite3_errmsg(db));
	return dsu_fail(DSU_ERROR_INVALID, "%s", sqlite3_errmsg(db));
}

struct dsu_error *dsu_sql_open(struct dsu_sql *sql)
{
	static const char *modules[] = { "json_each", "json_tree", NULL };
	int code;

	*sql = (struct dsu_sql){ 0 };
	DSU_TRY(dsu_field_unpacker_init(&sql->tables.unpacker));
	/* Its statistics would take a lock for each allocation. This fails, harmlessly, the second time. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	code = sqlite3_open_v2(":memory:", &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			       NULL);
	code = code ?: sqlite3_drop_modules(sql->db, modules);
	code = code ?: dsu_sql_add_functions(sql->db);
	code = code ?: dsu_sql_add_tables(sql->db, "main", &sql->tables);
	code = code ?: sqlite3_exec(sql->db, setup, NULL, NULL, NULL);
	/* Else a misspelt "column" would be taken for a text. */
	code = code ?: sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	code = code ?: sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	code = code ?: sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	code = code ?: sqlite3_set_authorizer(sql->db, authorise, sql);
	if (code)
		return dsu_sql_failure(sql->db, &sql->tables, code);
	sqlite3_limit(sql->db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_progress_handler(sql->db, STEPS_BETWEEN_LOOKS, is_stopped, sql);
	return NULL;
}

void dsu_sql_close(struct dsu_sql *sql)
{
	sqlite3_close(sql->db);
	dsu_tables_close(&sql->tables.stored);
	dsu_field_unpacker_free(&sql->tables.unpacker);
	dsu_error_free(sql->tables.failure);
}

struct dsu_error *dsu_sql_load(struct dsu_sql *sql, const struct dsu_query *query,
			       const dsu_strings *counters)
{
	return dsu_tables_open(&sql->tables.stored, query, counters);
}

#define NO_COLUMN "no such column: "

static struct dsu_error *refusal(struct dsu_sql *sql)
{
	sql->was_refused = true;
	return dsu_fail(DSU_ERROR_USAGE,
			"a query can only read the trace, with SELECT, WITH or VALUES; 'dsutrace "
			"export --format sqlite' writes a database that you can change");
}

static struct dsu_error *mistake(struct dsu_sql *sql, const char *start)
{
	const char *message = sqlite3_errmsg(sql->db);
	int offset = sqlite3_error_offset(sql->db);

	sql->fault = offset >= 0 && (size_t)offset <= strlen(start) ?
			     start + offset :
			     dsu_sql_find_fault(start, message);
	if (sql->was_refused || strstr(message, "may not be modified") ||
	    strstr(message, "cannot modify"))
		return refusal(sql);
	if (strstr(message, "no such table") == message)
		return dsu_fail(
			DSU_ERROR_USAGE,
			"%s; there are event, span, thread, state, span_state, flow, counter, "
			"loss, trace and warning",
			message);
	if (strstr(message, NO_COLUMN) == message && *sql->fault == '"')
		return dsu_fail(DSU_ERROR_USAGE, "%s; a text goes in single quotes", message);
	if (strstr(message, NO_COLUMN) == message)
		return dsu_fail(DSU_ERROR_USAGE, "%s; an event's field is written fields ->> '%s'",
				message,
				(strrchr(message, '.') ?: message + strlen(NO_COLUMN) - 1) + 1);
	return dsu_fail(DSU_ERROR_USAGE, "%s", message);
}

/* This takes the next statement of *@text. *@statement is NULL if there is none. */
static struct dsu_error *prepare(struct dsu_sql *sql, const char **text, sqlite3_stmt **statement)
{
	const char *start = dsu_sql_statement_start(*text);
	int code;

	sql->fault = NULL;
	sql->was_refused = false;
	code = sqlite3_prepare_v2(sql->db, start, -1, statement, text);
	if (code == SQLITE_NOMEM || code == SQLITE_INTERRUPT)
		return dsu_sql_failure(sql->db, &sql->tables, code);
	if (code)
		return mistake(sql, start);
	if (!*statement)
		return NULL;
	sql->fault = start;
	/* SQLite asks no permission for VACUUM, and takes a parameter that has no value for NULL. */
	if (sqlite3_stmt_readonly(*statement) && sqlite3_column_count(*statement) &&
	    !sqlite3_bind_parameter_count(*statement))
		return NULL;
	code = sqlite3_bind_parameter_count(*statement);
	sqlite3_finalize(*statement);
	*statement = NULL;
	if (!code)
		return refusal(sql);
	sql->fault = dsu_sql_find_parameter(start);
	return dsu_fail(DSU_ERROR_USAGE,
			"this is a parameter, and nothing gives it a value; write the value, and a "
			"text in single quotes");
}

struct dsu_error *dsu_sql_check(struct dsu_sql *sql, const char *text)
{
	sqlite3_stmt *statement;

	sql->fault = NULL;
	if (!*dsu_sql_statement_start(text))
		return dsu_fail(
			DSU_ERROR_USAGE,
			"the SQL has no statement; write one, or leave it out for a prompt");
	do {
		DSU_TRY(prepare(sql, &text, &statement));
		sqlite3_finalize(statement);
	} while (statement);
	return NULL;
}

static void warn_of_rounding(struct dsu_sql *sql, const char *statement)
{
	char *const *keys = sql->tables.unpacker.large;

	if (sql->warn && sql->tables.has_rounded)
		sql->warn(
			"counter has values of 2^63 or more, which are rounded; the fields of their "
			"events have the exact digits",
			sql->context);
	for (size_t i = 0; sql->warn && i < DSU_ROUNDED_KEYS_MAX && keys[i]; i++) {
		__autofree char *name = strndup(keys[i] + 1, strlen(keys[i]) - 2), *text = NULL;

		if (name && dsu_sql_extracts(statement, name))
			text = dsu_format(
				"the field %s has values of 2^63 or more, which ->> and "
				"the JSON functions round; fields -> '%s' has the exact digits, and "
				"bits(fields -> '%s') the 64 bits",
				name, name, name);
		if (text)
			sql->warn(text, sql->context);
	}
}

/* SQLite has no place for a failure at run time, so the place shown is only the statement's. */
static struct dsu_error *failure_of_statement(struct dsu_error *cause)
{
	struct dsu_error *err = dsu_fail(dsu_error_code(cause),
					 "the statement that begins here failed as it ran: %s",
					 dsu_error_message(cause));

	dsu_error_free(cause);
	return err;
}

static struct dsu_error *run_statement(struct dsu_sql *sql, sqlite3_stmt *statement,
				       struct dsu_results *results)
{
	struct dsu_error *err = dsu_results_begin(results, statement);
	int code = SQLITE_ROW;

	dsu_forget_large_fields(&sql->tables.unpacker);
	sql->tables.has_rounded = false;
	while (!err && !results->is_cut && (code = sqlite3_step(statement)) == SQLITE_ROW) {
		err = dsu_results_add(results, statement);
		if (!err && is_stopped(sql))
			err = dsu_sql_failure(sql->db, &sql->tables, SQLITE_INTERRUPT);
	}
	if (!err && !results->is_cut && code != SQLITE_DONE)
		err = dsu_sql_failure(sql->db, &sql->tables, code);
	if (!err || code == SQLITE_ROW || dsu_error_code(err) != DSU_ERROR_INVALID)
		sql->fault = NULL;
	if (sql->fault)
		err = failure_of_statement(err);
	err = dsu_first_error(err, dsu_results_end(results, !err));
	if (!err)
		warn_of_rounding(sql, sqlite3_sql(statement));
	return err;
}

struct dsu_error *dsu_sql_run(struct dsu_sql *sql, const char *text, struct dsu_results *results)
{
	for (;;) {
		sqlite3_stmt *statement;
		struct dsu_error *err;

		DSU_TRY(prepare(sql, &text, &statement));
		if (!statement)
			return NULL;
		err = run_statement(sql, statement, results);
		sqlite3_finalize(statement);
		DSU_TRY(err);
	}
}
