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

struct dsu_error *dsu_text_table_init(struct dsu_text_table *table, struct dsu_output *out,
				      const struct dsu_column *columns)
{
	*table = (struct dsu_text_table){ .out = out, .columns = columns };
	DSU_TRY(dsu_output_init(&table->cell, -1, "memory"));
	for (size_t i = 0; columns[i].key; i++) {
		table->is_shown[i] = columns[i].title && !columns[i].optional;
		if (columns[i].title)
			table->widths[i] = format_cell(&table->cell, &columns[i], NULL);
	}
	return NULL;
}

void dsu_text_table_free(struct dsu_text_table *table)
{
	dsu_error_free(dsu_output_close(&table->cell));
}

void dsu_text_table_measure(struct dsu_text_table *table, json_object *row)
{
	for (size_t i = 0; table->columns[i].key; i++) {
		const struct dsu_column *column = &table->columns[i];
		size_t needed;

		if (!column->title)
			continue;
		needed = format_cell(&table->cell, column, row);
		table->widths[i] = MAX(table->widths[i], needed);
		table->is_shown[i] |=
			json_object_get_boolean(json_object_object_get(row, column->key));
	}
}

void dsu_text_table_put(struct dsu_text_table *table, json_object *row)
{
	/* Written only before more text, so that no line ends in blanks. */
	size_t blanks = 0;

	for (size_t i = 0; table->columns[i].key; i++) {
		bool is_text = table->columns[i].type == DSU_COLUMN_TEXT;
		size_t width, padding;

		if (!table->is_shown[i])
			continue;
		width = format_cell(&table->cell, &table->columns[i], row);
		padding = MAX(table->widths[i], width) - width;
		blanks += is_text ? 0 : padding;
		if (*table->cell.start) {
			dsu_put_format(table->out, "%*s%s", (int)blanks, "", table->cell.start);
			blanks = 0;
		}
		blanks += 2 + (is_text ? padding : 0);
	}
	dsu_put_char(table->out, '\n');
}

void dsu_put_table(struct dsu_output *out, const struct dsu_column *columns,
		   const json_object *rows)
{
	struct dsu_text_table table;
	struct dsu_error *err = dsu_text_table_init(&table, out, columns);

	if (err) {
		dsu_error_free(err);
		out->errnum = ENOMEM;
		return;
	}
	dsu_json_for_each(row, rows)
		dsu_text_table_measure(&table, row.at);
	dsu_text_table_put(&table, NULL);
	dsu_json_for_each(row, rows)
		dsu_text_table_put(&table, row.at);
	dsu_text_table_free(&table);
}

void dsu_put_csv_text(struct dsu_output *out, const char *text)
{
	const char *end = text + strlen(text), *first = text + strspn(text, " ");

	dsu_put_char(out, '"');
	/* A spreadsheet would run it as a formula. */
	if (*first && strchr("=+-@\t\r\n", *first))
		dsu_put_char(out, '\'');
	while (text < end) {
		size_t size = *text >= ' ' && *text <= '~' ? 1 :
							     dsu_printable_size(text, end - text);

		if (*text == '"')
			dsu_put_char(out, '"');
		if (!size)
			dsu_put_format(out, "\\x%02x", (unsigned char)*text++);
		while (size--)
			dsu_put_char(out, *text++);
	}
	dsu_put_char(out, '"');
}

void dsu_put_csv_row(struct dsu_output *out, const struct dsu_column *columns,
		     const json_object *row)
{
	for (const struct dsu_column *column = columns; column->key; column++) {
		const char *text = row ? dsu_json_text_at(row, column->key) : column->key;

		if (row && column->type == DSU_COLUMN_TEXT && *text)
			dsu_put_csv_text(out, text);
		else
			dsu_put(out, text);
		dsu_put_char(out, column[1].key ? ',' : '\n');
	}
}

void dsu_put_csv(struct dsu_output *out, const struct dsu_column *columns, const json_object *rows)
{
	dsu_put_csv_row(out, columns, NULL);
	dsu_json_for_each(row, rows)
		dsu_put_csv_row(out, columns, row.at);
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
