// SPDX-License-Identifier: MIT
/*
 * A plan is a text: three characters for each condition that bounds a column, and then one for each
 * key by which rows are grouped. A condition on an integer is decided here. SQLite tests the others
 * again, so for those a scan may give too many rows.
 */
#include "sql/tables.h"

#include <math.h>
#include <stdio.h>
#include "store/tables/groups.h"

#define CONDITIONS_MAX 16
#define PLAN_BOUND '?'

/* A comparison is a set of the outcomes that satisfy it. */
enum {
	BELOW = 1,
	EQUAL = 2,
	ABOVE = 4,
};

struct table {
	sqlite3_vtab base;
	struct dsu_sql_tables *tables;
	enum dsu_table_id id;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct dsu_sql_tables *tables;
	const struct dsu_schema *schema;
	struct dsu_scan scan;
	struct dsu_groups groups;
	bool is_grouped, has_ended;
};

char *dsu_sql_declaration(enum dsu_table_id table, const char *ending)
{
	const struct dsu_schema *schema = &dsu_schemas[table];
	sqlite3_str *text = sqlite3_str_new(NULL);

	sqlite3_str_appendf(text, "CREATE TABLE %s(id INTEGER PRIMARY KEY", schema->name);
	for (unsigned int i = 1; i < schema->count; i++) {
		enum dsu_cell cell = schema->columns[i].cell;

		sqlite3_str_appendf(text, ", %s %s", schema->columns[i].name,
				    cell == DSU_CELL_INTEGER ? "INTEGER" :
				    cell == DSU_CELL_NUMBER  ? "NUMERIC" :
							       "TEXT");
	}
	sqlite3_str_appendf(text, ")%s", ending);
	return sqlite3_str_finish(text);
}

static int connect_table(sqlite3 *db, void *tables, int argc, const char *const *argv,
			 sqlite3_vtab **out, char **message)
{
	struct table *table = calloc(1, sizeof(*table));
	char *declaration;
	int code;

	(void)argc, (void)message;
	if (!table)
		return SQLITE_NOMEM;
	table->tables = tables;
	while (table->id + 1 < DSU_TABLE_COUNT && strcmp(dsu_schemas[table->id].name, argv[2]) != 0)
		table->id++;
	declaration = dsu_sql_declaration(table->id, " WITHOUT ROWID");
	code = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
	sqlite3_free(declaration);
	if (code) {
		free(table);
		return code;
	}
	sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
	*out = &table->base;
	return SQLITE_OK;
}

/* If this were the same function, the module's own name would be a table too. */
static int create_table(sqlite3 *db, void *tables, int argc, const char *const *argv,
			sqlite3_vtab **out, char **message)
{
	return connect_table(db, tables, argc, argv, out, message);
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

/* This gives 0 for a condition that bounds nothing. */
static int comparison_of(const struct dsu_schema *schema, sqlite3_index_info *info, int index)
{
	const struct sqlite3_index_constraint *condition = &info->aConstraint[index];
	enum dsu_cell cell = schema->columns[MAX(condition->iColumn, 0)].cell;

	if (!condition->usable || cell > DSU_CELL_TEXT)
		return 0;
	if (cell == DSU_CELL_TEXT &&
	    (condition->op != SQLITE_INDEX_CONSTRAINT_EQ ||
	     strcasecmp(sqlite3_vtab_collation(info, index), "BINARY") != 0))
		return 0;
	switch (condition->op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return EQUAL;
	case SQLITE_INDEX_CONSTRAINT_GT:
		return ABOVE;
	case SQLITE_INDEX_CONSTRAINT_GE:
		return ABOVE | EQUAL;
	case SQLITE_INDEX_CONSTRAINT_LT:
		return BELOW;
	case SQLITE_INDEX_CONSTRAINT_LE:
		return BELOW | EQUAL;
	default:
		return 0;
	}
}

/* These are shares of a table: of the rows that a scan passes, and of those that it gives. */
struct estimate {
	double passed, given;
	/* By column, these have a bit for each that has a lower bound, and an upper one. */
	uint32_t from, to;
};

static bool is_named(const struct dsu_schema *schema, unsigned int column, const char *ending)
{
	const char *name = schema->columns[column].name;

	return strlen(name) >= strlen(ending) &&
	       !strcmp(name + strlen(name) - strlen(ending), ending);
}

static struct estimate estimate(struct table *table, struct estimate bounds)
{
	struct dsu_tables *stored = &table->tables->stored;
	const struct dsu_schema *schema = &dsu_schemas[table->id];
	double rows = (double)stored->all[table->id].rows + 1;
	double threads = (double)stored->all[DSU_TABLE_THREAD].rows + 1;
	bool has_start = false, has_end = false;

	bounds.passed = bounds.given = 1;
	dsu_for_each_bit(column, bounds.from | bounds.to) {
		bool from = bounds.from & BIT_ULL(column), to = bounds.to & BIT_ULL(column);

		if (is_named(schema, column, "ts")) {
			has_start |= from;
			has_end |= to;
		} else if (!from || !to) {
			bounds.given /= 2;
		} else if (is_named(schema, column, "thread_id")) {
			bounds.given /= threads;
			bounds.passed /= table->id == DSU_TABLE_STATE ? threads : 1;
		} else if (is_named(schema, column, "id")) {
			bounds.given /= rows / (column ? 4 : 1);
			bounds.passed /= MAX(rows / (column ? 2 * DSU_BLOCK_ROWS : 1), 1);
		} else {
			bounds.given /= 8;
		}
	}
	bounds.passed /= has_start && has_end ? 256 : has_start || has_end ? 2 : 1;
	bounds.given /= has_start && has_end ? 256 : has_start || has_end ? 2 : 1;
	return bounds;
}

/* Ids are unique, so nothing after them matters. Rows with equal times are in the order of their ids. */
static bool is_in_order(struct dsu_stored_table *stored, const sqlite3_index_info *info)
{
	for (int i = 0; i < info->nOrderBy; i++) {
		unsigned int column = MAX(info->aOrderBy[i].iColumn, 0);
		const struct dsu_column_summary *summary = dsu_summarise(stored, column);

		if (info->aOrderBy[i].desc || !summary || !summary->is_sorted ||
		    stored->schema->columns[column].cell != DSU_CELL_INTEGER)
			return false;
		if (!column)
			break;
	}
	return true;
}

/* This appends the keys to the plan, and gives whether the rows will come in their order. */
static bool plan_groups(struct table *table, sqlite3_index_info *info, char *keys)
{
	const struct dsu_schema *schema = &dsu_schemas[table->id];
	struct dsu_grouping by = { .used = info->colUsed & dsu_low_bits(schema->count) };

	if (info->nOrderBy > DSU_GROUP_KEYS_MAX)
		return false;
	for (int i = 0; i < info->nOrderBy; i++) {
		if (info->aOrderBy[i].desc || info->aOrderBy[i].iColumn <= 0)
			return false;
		by.keys[by.key_count++] = info->aOrderBy[i].iColumn;
		by.used |= BIT_ULL(info->aOrderBy[i].iColumn);
	}
	if (!dsu_can_group(&table->tables->stored, table->id, &by))
		return false;
	for (unsigned int i = 0; i < by.key_count; i++)
		keys[i] = (char)('a' + by.keys[i]);
	info->idxNum = (int)by.used;
	return true;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct table *table = container_of(base, struct table, base);
	struct dsu_stored_table *stored = &table->tables->stored.all[table->id];
	char plan[3 * CONDITIONS_MAX + DSU_GROUP_KEYS_MAX + 1] = "", *at = plan;
	struct estimate shares = { 0 };
	bool repeats = false;
	int count = 0;

	for (int i = 0; i < info->nConstraint && count < CONDITIONS_MAX; i++) {
		int comparison = comparison_of(&dsu_schemas[table->id], info, i);
		int column = MAX(info->aConstraint[i].iColumn, 0);
		sqlite3_value *constant;

		if (!comparison)
			continue;
		at += sprintf(at, "%c%c%c", PLAN_BOUND, 'a' + column, '0' + comparison);
		info->aConstraintUsage[i].omit = dsu_schemas[table->id].columns[column].cell ==
						 DSU_CELL_INTEGER;
		info->aConstraintUsage[i].argvIndex = ++count;
		shares.from |= comparison & BELOW ? 0 : BIT_ULL(column);
		shares.to |= comparison & ABOVE ? 0 : BIT_ULL(column);
		repeats |= sqlite3_vtab_rhs_value(info, i, &constant) != SQLITE_OK;
	}
	/* A scan that is repeated for the rows of another table is not worth grouping. */
	if (stored->schema && info->nOrderBy)
		info->orderByConsumed = is_in_order(stored, info) ||
					(!repeats && plan_groups(table, info, at));
	shares = estimate(table, shares);
	info->estimatedRows = (sqlite3_int64)(shares.given * (double)stored->rows) + 1;
	/* To pass a row takes far less than to give it. */
	info->estimatedCost = (shares.passed / 16 + shares.given) * (double)stored->rows + 2;
	info->idxStr = sqlite3_mprintf("%s", plan);
	info->needToFreeIdxStr = true;
	return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
	struct table *table = container_of(base, struct table, base);
	struct cursor *cursor = calloc(1, sizeof(*cursor));

	if (!cursor)
		return SQLITE_NOMEM;
	cursor->tables = table->tables;
	cursor->schema = &dsu_schemas[table->id];
	dsu_scan_init(&cursor->scan, &table->tables->stored, table->id);
	*out = &cursor->base;
	return SQLITE_OK;
}

static struct cursor *cursor_of(sqlite3_vtab_cursor *base)
{
	return container_of(base, struct cursor, base);
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	dsu_groups_free(&cursor_of(base)->groups);
	dsu_scan_free(&cursor_of(base)->scan);
	free(cursor_of(base));
	return SQLITE_OK;
}

/* A scan that has been cut short must not look as if it had reached its end. */
static int outcome_of(struct cursor *cursor)
{
	if (likely(!cursor->scan.failure))
		return cursor->tables->stored.is_stopped ? SQLITE_INTERRUPT : SQLITE_OK;
	cursor->tables->failure = dsu_first_error(cursor->tables->failure, cursor->scan.failure);
	cursor->scan.failure = NULL;
	return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
	struct cursor *cursor = cursor_of(base);

	cursor->has_ended = !(cursor->is_grouped ? dsu_groups_next(&cursor->groups) :
						   dsu_scan_next(&cursor->scan));
	return outcome_of(cursor);
}

static void bound_text(struct dsu_scan *scan, unsigned int column, sqlite3_value *value)
{
	const char *text = sqlite3_value_type(value) == SQLITE_TEXT ?
				   (const char *)sqlite3_value_text(value) :
				   NULL;
	int64_t number;

	if (!text || !dsu_rank_texts(scan->tables))
		return;
	number = dsu_find_text(scan->tables, text);
	dsu_scan_bound(scan, column, MAX(number, 0), number);
}

/* The column is compared with a number, of which these are the floor and the ceiling. */
static void bound_between(struct dsu_scan *scan, unsigned int column, int comparison, int64_t floor,
			  int64_t ceiling)
{
	if (!(comparison & BELOW))
		dsu_scan_bound(scan, column, comparison & EQUAL ? ceiling : dsu_sum_ns(floor, 1),
			       comparison & EQUAL || floor < INT64_MAX ? INT64_MAX : 0);
	if (!(comparison & ABOVE))
		dsu_scan_bound(scan, column, INT64_MIN,
			       comparison & EQUAL ? floor : MAX(ceiling, INT64_MIN + 1) - 1);
}

/* As in SQLite, a text counts as the number that it spells, and else as greater than any. */
static void bound_integer(struct dsu_scan *scan, unsigned int column, int comparison,
			  sqlite3_value *value)
{
	sqlite3_value *copy = NULL;
	int type = sqlite3_value_type(value);
	double real;

	if (type == SQLITE_TEXT) {
		value = copy = sqlite3_value_dup(value);
		if (!copy) {
			scan->failure = scan->failure ?: dsu_no_memory();
			return;
		}
		type = sqlite3_value_numeric_type(copy);
	}
	real = type == SQLITE_FLOAT ? sqlite3_value_double(value) : INFINITY;
	if (type == SQLITE_INTEGER)
		bound_between(scan, column, comparison, sqlite3_value_int64(value),
			      sqlite3_value_int64(value));
	else if (fabs(real) < 0x1p63)
		bound_between(scan, column, comparison, (int64_t)floor(real), (int64_t)ceil(real));
	else if (type != SQLITE_NULL && comparison & (real > 0 ? BELOW : ABOVE))
		dsu_scan_bound(scan, column, INT64_MIN, INT64_MAX);
	else
		dsu_scan_bound(scan, column, 1, 0);
	sqlite3_value_free(copy);
}

static int start_scan(sqlite3_vtab_cursor *base, int used, const char *plan, int argc,
		      sqlite3_value **argv)
{
	struct cursor *cursor = cursor_of(base);
	struct dsu_grouping by = { .used = used };

	cursor->scan.bounded = 0;
	for (int i = 0; i < argc; i++, plan += 3) {
		unsigned int column = plan[1] - 'a';

		if (cursor->schema->columns[column].cell == DSU_CELL_TEXT)
			bound_text(&cursor->scan, column, argv[i]);
		else
			bound_integer(&cursor->scan, column, plan[2] - '0', argv[i]);
	}
	for (; *plan; plan++)
		by.keys[by.key_count++] = *plan - 'a';
	cursor->is_grouped = by.key_count;
	if (cursor->is_grouped)
		dsu_groups_start(&cursor->groups, &cursor->scan, &by);
	else
		dsu_scan_rewind(&cursor->scan);
	return next_row(base);
}

static int has_ended(sqlite3_vtab_cursor *base)
{
	return cursor_of(base)->has_ended;
}

static void give_number(struct cursor *cursor, sqlite3_context *context,
			const struct dsu_packed_number *number)
{
	struct dsu_value value = { .bits = number->bits };
	bool is_large = number->type == DSU_TYPE_UNSIGNED && value.bits > INT64_MAX;

	cursor->tables->has_rounded |= is_large;
	if (number->type == DSU_TYPE_FLOAT || is_large)
		sqlite3_result_double(context, is_large ? (double)value.bits : value.real);
	else
		sqlite3_result_int64(context, value.integer);
}

static int give_bytes(struct cursor *cursor, sqlite3_context *context, enum dsu_cell cell)
{
	struct dsu_field_unpacker *unpacker = &cursor->tables->unpacker;
	size_t size = 0;
	const uint8_t *bytes = dsu_scan_bytes(&cursor->scan, &size);

	if (!bytes)
		return outcome_of(cursor);
	if (cell == DSU_CELL_NUMBER) {
		give_number(cursor, context, (const void *)bytes);
		return SQLITE_OK;
	}
	if (!dsu_unpack_fields(unpacker, cell, cursor->tables->stored.texts, bytes, size))
		return SQLITE_NOMEM;
	sqlite3_result_text64(context, unpacker->json.start,
			      unpacker->json.at - unpacker->json.start, SQLITE_TRANSIENT,
			      SQLITE_UTF8);
	return SQLITE_OK;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	struct cursor *cursor = cursor_of(base);
	enum dsu_cell cell = cursor->schema->columns[column].cell;
	int64_t number;

	if (cell > DSU_CELL_TEXT)
		return give_bytes(cursor, context, cell);
	if (unlikely(cursor->is_grouped && !(cursor->groups.by.used & BIT_ULL(column))))
		return SQLITE_INTERNAL;
	number = cursor->is_grouped ? cursor->groups.row[column] :
				      dsu_scan_number(&cursor->scan, column);
	if (number == DSU_NULL)
		return outcome_of(cursor);
	if (cell == DSU_CELL_TEXT)
		sqlite3_result_text(context, cursor->tables->stored.texts[number], -1,
				    SQLITE_STATIC);
	else
		sqlite3_result_int64(context, number);
	return SQLITE_OK;
}

int dsu_sql_add_tables(sqlite3 *db, const char *schema, struct dsu_sql_tables *tables)
{
	static const sqlite3_module module = {
		.xCreate = create_table,
		.xConnect = connect_table,
		.xBestIndex = choose_plan,
		.xDisconnect = disconnect_table,
		.xDestroy = disconnect_table,
		.xOpen = open_cursor,
		.xClose = close_cursor,
		.xFilter = start_scan,
		.xNext = next_row,
		.xEof = has_ended,
		.xColumn = give_column,
	};
	int code = sqlite3_create_module(db, "dsutrace", &module, tables);

	for (int i = 0; !code && i < DSU_TABLE_COUNT; i++) {
		char text[80];

		snprintf(text, sizeof(text), "CREATE VIRTUAL TABLE %s.%s USING dsutrace", schema,
			 dsu_schemas[i].name);
		code = sqlite3_exec(db, text, NULL, NULL, NULL);
	}
	return code;
}
