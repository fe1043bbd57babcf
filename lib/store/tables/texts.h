/* SPDX-License-Identifier: MIT */
/* The texts of all tables, each once and known by its number. All zeroes is an empty list. */
#ifndef DSU_STORE_TABLES_TEXTS_H
#define DSU_STORE_TABLES_TEXTS_H

#include "base/table.h"
#include "report/output.h"

struct dsu_text_list {
	/* Each text ends with a zero. */
	dsu_bytes bytes;
	uint32_t count;
	struct dsu_table numbers;
	struct dsu_output valid;
	bool out_of_memory;
};

/* Bytes that are not UTF-8 become U+FFFD. This gives DSU_NULL for NULL. */
int64_t dsu_text_number(struct dsu_text_list *texts, const char *text);
void dsu_text_list_free(struct dsu_text_list *texts);

#endif
