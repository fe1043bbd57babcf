// SPDX-License-Identifier: MIT
#include "store/tables/schema.h"

#define COLUMN(table, name, cell) { #name, DSU_CELL_##cell },
#define LETTER(table, name, cell) "."
#define SCHEMA(upper, lower) \
	{ #lower, sizeof(DSU_##upper##_COLUMNS(LETTER)) - 1, { DSU_##upper##_COLUMNS(COLUMN) } },

const struct dsu_schema dsu_schemas[DSU_TABLE_COUNT] = { DSU_TABLE_LIST(SCHEMA) };
