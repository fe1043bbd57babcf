// SPDX-License-Identifier: MIT
#include "sql/results.h"

#include <math.h>
#include <wchar.h>
#include "base/file.h"
#include "base/text.h"
#include "report/table.h"

/* A table's columns are as wide as these first rows need, and grow if a later one needs more. */
#define MEASURED_ROWS 1000
#define MEASURED_BYTES (4 << 20)
/* A wider cell does not widen its column. */
#define WIDTH_MAX 120
/* A double holds every integer up to this. */
#define EXACT_DOUBLE_MAX ((int64_t)BIT_ULL(53) - 1)

static bool is_taken(const struct dsu_results *results, size_t count, const char *name)
{
	while (count--) {
		if (!strcmp(results->columns[count].name, name))
			return true;
	}
	return false;
}

/* An object can have a key only once, so a repeated name gets a number, as in SQLite's own views. */
struct dsu_error *dsu_results_begin(struct dsu_results *results, sqlite3_stmt *statement)
{
	size_t count = sqlite3_column_count(statement);

	*results = (struct dsu_results){ .out = results->out,
					 .style = results->style,
					 .rows_max = results->rows_max,
					 .bytes_max = results->bytes_max,
					 .columns = calloc(count, sizeof(*results->columns)) };
	for (size_t i = 0; results->columns && i < count; i++) {
		const char *own = sqlite3_column_name(statement, (int)i);
		char *name = own ? strdup(own) : NULL;

		for (int repeat = 1; name && is_taken(results, i, name); repeat++) {
			free(name);
			name = dsu_format("%s:%d", own, repeat);
		}
		if (!name)
			break;
		results->columns[results->count++].name = name;
	}
	return results->count < count ? dsu_no_memory() :
					dsu_output_init(&results->cells, -1, "memory");
}

static void put_number(struct dsu_output *out, sqlite3_stmt *statement, int column, bool in_json)
{
	double real;

	if (sqlite3_column_type(statement, column) == SQLITE_INTEGER)
		return dsu_put_signed(out, sqlite3_column_int64(statement, column));
	real = sqlite3_column_double(statement, column);
	if (isfinite(real))
		dsu_put_real(out, real, false);
	else
		dsu_put_format(out, in_json ? "\"%sInfinity\"" : "%sInfinity", real < 0 ? "-" : "");
}

static void put_hex(struct dsu_output *out, sqlite3_stmt *statement, int column)
{
	const uint8_t *bytes = sqlite3_column_blob(statement, column);
	int size = sqlite3_column_bytes(statement, column);

	for (int i = 0; bytes && i < size; i++) {
		dsu_put_char(out, "0123456789abcdef"[bytes[i] >> 4]);
		dsu_put_char(out, "0123456789abcdef"[bytes[i] & 15]);
	}
}

/* Quotes and backslashes stay as they are, so that JSON can be read. */
static void put_printable(struct dsu_output *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		size_t length = dsu_printable_size(text, end - text);

		if (length)
			dsu_put_bytes(out, text, length);
		else
			dsu_put_format(out, "\\x%02x", (uint8_t)*text);
		text += length ?: 1;
	}
}

/* A text of SQLite's may have zeroes in it. */
static void put_text(struct dsu_output *out, sqlite3_stmt *statement, int column, bool in_json)
{
	const char *text = (const char *)sqlite3_column_text(statement, column) ?: "";
	const char *end = text + sqlite3_column_bytes(statement, column);

	if (!in_json)
		return put_printable(out, text, end - text);
	for (; text <= end; text += strlen(text) + 1) {
		dsu_put_escaped(out, text, DSU_ESCAPE_JSON);
		if (text + strlen(text) < end)
			dsu_put(out, "\\u0000");
	}
}

static bool is_text(sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);

	return type == SQLITE_TEXT || type == SQLITE_BLOB;
}

static void put_cell(struct dsu_output *out, sqlite3_stmt *statement, int column,
		     enum dsu_result_style style)
{
	static const char *const nulls[] = { "NULL", "null", "" };
	int type = sqlite3_column_type(statement, column);

	if (type == SQLITE_NULL)
		dsu_put(out, nulls[style]);
	else if (type == SQLITE_TEXT)
		put_text(out, statement, column, style == DSU_RESULTS_JSON);
	else if (type == SQLITE_BLOB)
		put_hex(out, statement, column);
	else
		put_number(out, statement, column, style == DSU_RESULTS_JSON);
}

static void put_json_row(struct dsu_results *results, sqlite3_stmt *statement)
{
	struct dsu_output *out = results->out;

	dsu_put(out, results->rows ? ",\n{" : "[{");
	for (int i = 0; i < (int)results->count; i++) {
		const char *quote = is_text(statement, i) ? "\"" : "";

		dsu_put_quoted(out, results->columns[i].name, DSU_ESCAPE_JSON);
		dsu_put_char(out, ':');
		dsu_put(out, quote);
		put_cell(out, statement, i, DSU_RESULTS_JSON);
		dsu_put(out, quote);
		dsu_put_char(out, i + 1 < (int)results->count ? ',' : '}');
	}
}

static bool suits_javascript(sqlite3_stmt *statement, int column)
{
	int type = sqlite3_column_type(statement, column);
	int64_t number = type == SQLITE_INTEGER ? sqlite3_column_int64(statement, column) : 0;

	if (type == SQLITE_FLOAT)
		return isfinite(sqlite3_column_double(statement, column));
	return -EXACT_DOUBLE_MAX <= number && number <= EXACT_DOUBLE_MAX;
}

static void put_page_row(struct dsu_results *results, sqlite3_stmt *statement)
{
	struct dsu_output *out = results->out;

	dsu_put(out, results->rows ? ",[" : "{\"rows\":[[");
	for (int i = 0; i < (int)results->count; i++) {
		const char *quote = is_text(statement, i) ? "\"" : "";

		if (suits_javascript(statement, i)) {
			dsu_put(out, quote);
			put_cell(out, statement, i, DSU_RESULTS_JSON);
			dsu_put(out, quote);
		} else {
			dsu_put(out, "[\"");
			put_number(out, statement, i, false);
			dsu_put(out, "\"]");
		}
		dsu_put_char(out, i + 1 < (int)results->count ? ',' : ']');
	}
}

static void put_page_end(struct dsu_results *results)
{
	struct dsu_output *out = results->out;

	dsu_put(out, results->rows ? "],\"columns\":[" : "{\"rows\":[],\"columns\":[");
	for (size_t i = 0; i < results->count; i++) {
		dsu_put(out, i ? "," : "");
		dsu_put_quoted(out, results->columns[i].name, DSU_ESCAPE_JSON);
	}
	dsu_put_format(out, "],\"is_cut\":%s},", results->is_cut ? "true" : "false");
}

static bool is_full(const struct dsu_results *results)
{
	return results->style == DSU_RESULTS_PAGE &&
	       (results->rows == results->rows_max ||
		(uint64_t)(results->out->at - results->out->start) >= results->bytes_max);
}

static void put_csv_heading(struct dsu_results *results)
{
	for (size_t i = 0; i < results->count; i++) {
		const char *name = results->columns[i].name;

		if (*name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
			dsu_put(results->out, name);
		else
			dsu_put_csv_text(results->out, name);
		dsu_put_char(results->out, i + 1 < results->count ? ',' : '\n');
	}
}

static void put_csv_row(struct dsu_results *results, sqlite3_stmt *statement)
{
	struct dsu_output *cell = &results->cells;

	if (!results->rows)
		put_csv_heading(results);
	for (int i = 0; i < (int)results->count; i++) {
		if (is_text(statement, i)) {
			cell->at = cell->start;
			put_cell(cell, statement, i, DSU_RESULTS_CSV);
			dsu_put_char(cell, '\0');
			dsu_put_csv_text(results->out, cell->start);
		} else if (results->count == 1 &&
			   sqlite3_column_type(statement, i) == SQLITE_NULL) {
			/* Readers pass over an empty line. */
			dsu_put(results->out, "\"\"");
		} else {
			put_cell(results->out, statement, i, DSU_RESULTS_CSV);
		}
		dsu_put_char(results->out, i + 1 < (int)results->count ? ',' : '\n');
	}
}

/* The text is printable UTF-8. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	while (*text) {
		wchar_t character = 0;
		int length = *text & 0x80 ? mbtowc(&character, text, strnlen(text, 4)) : 1;

		width += character ? MAX(wcwidth(character), 0) : 1;
		text += MAX(length, 1);
	}
	return width;
}

static void measure(struct dsu_result_column *column, const char *cell)
{
	size_t width = width_of(cell);

	column->width = MAX(column->width, width <= WIDTH_MAX ? width : 0);
}

/* This gives the next row's cells. No line ends in blanks. */
static const char *put_line(struct dsu_results *results, const char *cell)
{
	size_t blanks = 0;

	for (size_t i = 0; i < results->count; i++, cell += strlen(cell) + 1) {
		const struct dsu_result_column *column = &results->columns[i];
		size_t width = width_of(cell), padding = MAX(column->width, width) - width;

		blanks += column->has_text ? 0 : padding;
		for (; *cell && blanks; blanks--)
			dsu_put_char(results->out, ' ');
		dsu_put(results->out, cell);
		blanks += 2 + (column->has_text ? padding : 0);
	}
	dsu_put_char(results->out, '\n');
	return cell;
}

static void put_waiting_lines(struct dsu_results *results)
{
	struct dsu_output *cells = &results->cells;
	size_t size = cells->at - cells->start;

	for (size_t i = 0; !results->has_heading && i < results->count; i++) {
		size_t start = cells->at - cells->start;

		put_printable(cells, results->columns[i].name, strlen(results->columns[i].name));
		dsu_put_char(cells, '\0');
		if (!cells->errnum)
			measure(&results->columns[i], cells->start + start);
	}
	if (cells->errnum)
		return;
	if (!results->has_heading)
		put_line(results, cells->start + size);
	results->has_heading = true;
	for (const char *cell = cells->start; cell < cells->start + size;)
		cell = put_line(results, cell);
	cells->at = cells->start;
}

static void put_table_row(struct dsu_results *results, sqlite3_stmt *statement)
{
	struct dsu_output *cells = &results->cells;

	for (int i = 0; i < (int)results->count; i++) {
		size_t start = cells->at - cells->start;

		results->columns[i].has_text |= is_text(statement, i);
		put_cell(cells, statement, i, DSU_RESULTS_TABLE);
		dsu_put_char(cells, '\0');
		if (!cells->errnum)
			measure(&results->columns[i], cells->start + start);
	}
	if (results->has_heading || results->rows >= MEASURED_ROWS ||
	    cells->at - cells->start > MEASURED_BYTES)
		put_waiting_lines(results);
}

struct dsu_error *dsu_results_add(struct dsu_results *results, sqlite3_stmt *statement)
{
	results->is_cut = is_full(results);
	if (results->is_cut)
		return NULL;
	if (results->style == DSU_RESULTS_JSON)
		put_json_row(results, statement);
	else if (results->style == DSU_RESULTS_PAGE)
		put_page_row(results, statement);
	else if (results->style == DSU_RESULTS_CSV)
		put_csv_row(results, statement);
	else
		put_table_row(results, statement);
	results->rows++;
	if (results->cells.errnum)
		return dsu_no_memory();
	return results->out->errnum ? dsu_output_flush(results->out) : NULL;
}

struct dsu_error *dsu_results_end(struct dsu_results *results, bool is_whole)
{
	if (results->style == DSU_RESULTS_JSON && (is_whole || results->rows))
		dsu_put(results->out, !is_whole ? "\n" : results->rows ? "]\n" : "[]\n");
	else if (is_whole && results->style == DSU_RESULTS_TABLE)
		put_waiting_lines(results);
	else if (is_whole && results->style == DSU_RESULTS_PAGE)
		put_page_end(results);
	else if (is_whole && !results->rows)
		put_csv_heading(results);
	for (size_t i = 0; i < results->count; i++)
		free(results->columns[i].name);
	free(results->columns);
	results->columns = NULL;
	return dsu_first_error(dsu_output_close(&results->cells), dsu_output_flush(results->out));
}
