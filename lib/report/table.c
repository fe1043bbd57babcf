// SPDX-License-Identifier: MIT
#include "report/table.h"

#include <errno.h>
#include "base/text.h"
#include "base/units.h"

/* Into @cell, which is in memory. Gives its width on a terminal. */
static size_t format_cell(struct dsu_output *cell, const struct dsu_column *column,
			  json_object *row)
{
	json_object *value = json_object_object_get(row, column->key);

	cell->at = cell->start;
	if (!row)
		dsu_put(cell, column->title);
	else if (!value)
		dsu_put(cell, column->type == DSU_COLUMN_TEXT ? "" : "-");
	else if (column->type == DSU_COLUMN_TIME)
		dsu_put(cell, dsu_duration_label(json_object_get_int64(value)).text);
	else if (column->type == DSU_COLUMN_SIZE)
		dsu_put(cell, dsu_size_label(json_object_get_int64(value)).text);
	else if (column->type == DSU_COLUMN_PERCENT)
		dsu_put_format(cell, "%+.1f%%", json_object_get_double(value));
	else if (column->type == DSU_COLUMN_SHARE)
		dsu_put_format(cell, "%.1f%%", 100 * json_object_get_double(value));
	else
		dsu_put_escaped(cell, json_object_get_string(value), DSU_ESCAPE_TEXT);
	*dsu_reserve(cell, 1) = '\0';
	return MIN(mbstowcs(NULL, cell->start, 0), (size_t)(cell->at - cell->start));
}

/* 0 if it is left out. */
static size_t width_of(struct dsu_output *cell, const struct dsu_column *column,
		       const json_object *rows)
{
	bool shown = !column->optional;
	size_t width;

	if (!column->title)
		return 0;
	width = format_cell(cell, column, NULL);
	dsu_json_for_each(row, rows) {
		size_t needed = format_cell(cell, column, row.at);

		shown |= json_object_get_boolean(json_object_object_get(row.at, column->key));
		width = MAX(width, needed);
	}
	return shown ? width : 0;
}

/* The titles for a @row of NULL. */
static void put_row(struct dsu_output *out, struct dsu_output *cell,
		    const struct dsu_column *columns, const size_t *widths, json_object *row)
{
	/* Written only before more text, so that no line ends in blanks. */
	size_t blanks = 0;

	for (size_t i = 0; columns[i].key; i++) {
		size_t padding = widths[i] ? widths[i] - format_cell(cell, &columns[i], row) : 0;
		bool is_text = columns[i].type == DSU_COLUMN_TEXT;

		if (!widths[i])
			continue;
		blanks += is_text ? 0 : padding;
		if (*cell->start) {
			dsu_put_format(out, "%*s%s", (int)blanks, "", cell->start);
			blanks = 0;
		}
		blanks += 2 + (is_text ? padding : 0);
	}
	dsu_put_char(out, '\n');
}

void dsu_put_table(struct dsu_output *out, const struct dsu_column *columns,
		   const json_object *rows)
{
	size_t widths[DSU_COLUMNS_MAX] = { 0 };
	struct dsu_output cell = { 0 };

	dsu_error_free(dsu_output_init(&cell, -1, "memory"));
	if (!cell.start) {
		out->errnum = ENOMEM;
		return;
	}
	for (size_t i = 0; columns[i].key; i++)
		widths[i] = width_of(&cell, &columns[i], rows);
	put_row(out, &cell, columns, widths, NULL);
	dsu_json_for_each(row, rows)
		put_row(out, &cell, columns, widths, row.at);
	dsu_error_free(dsu_output_close(&cell));
}

static void put_csv_text(struct dsu_output *out, const char *text)
{
	__autofree char *escaped = dsu_escape_controls(text);

	if (!escaped)
		out->errnum = ENOMEM;
	dsu_put_char(out, '"');
	/* A spreadsheet would run it as a formula. */
	if (*text && strchr("=+-@\t\r\n", text[strspn(text, " ")] ?: ' '))
		dsu_put_char(out, '\'');
	for (const char *at = escaped ?: ""; *at; at++) {
		if (*at == '"')
			dsu_put_char(out, '"');
		dsu_put_char(out, *at);
	}
	dsu_put_char(out, '"');
}

void dsu_put_csv(struct dsu_output *out, const struct dsu_column *columns, const json_object *rows)
{
	for (const struct dsu_column *column = columns; column->key; column++)
		dsu_put_format(out, "%s%c", column->key, column[1].key ? ',' : '\n');
	dsu_json_for_each(row, rows) {
		for (const struct dsu_column *column = columns; column->key; column++) {
			const char *text = dsu_json_text_at(row.at, column->key);

			if (column->type == DSU_COLUMN_TEXT && *text)
				put_csv_text(out, text);
			else
				dsu_put(out, text);
			dsu_put_char(out, column[1].key ? ',' : '\n');
		}
	}
}

static int compare_by(const json_object *a, const json_object *b, const char *key)
{
	json_object *left = json_object_object_get(a, key), *right = json_object_object_get(b, key);

	if (json_object_is_type(left, json_type_string))
		return strverscmp(dsu_json_text_at(a, key), dsu_json_text_at(b, key));
	return DSU_COMPARE(json_object_get_double(right), json_object_get_double(left));
}

static int compare_rows(const void *a, const void *b, void *key)
{
	const json_object *left = *(json_object *const *)a, *right = *(json_object *const *)b;

	return compare_by(left, right, key)	       ?:
		       compare_by(left, right, "name") ?:
							 compare_by(left, right, "source");
}

void dsu_sort_rows(json_object *rows, const char *key)
{
	struct array_list *list = json_object_get_array(rows);

	qsort_r(list->array, list->length, sizeof(*list->array), compare_rows, (void *)key);
}
