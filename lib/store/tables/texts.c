// SPDX-License-Identifier: MIT
#include "store/tables/texts.h"

#include "store/tables/schema.h"

int64_t dsu_text_number(struct dsu_text_list *texts, const char *text)
{
	struct dsu_output *valid = &texts->valid;
	struct dsu_key key;
	uintptr_t known;

	if (text && !valid->start)
		dsu_error_free(dsu_output_init(valid, -1, "memory"));
	texts->out_of_memory |= text && !valid->start;
	if (!text || !valid->start)
		return DSU_NULL;
	valid->at = valid->start;
	dsu_put_escaped(valid, text, DSU_ESCAPE_NOTHING);
	dsu_put_char(valid, '\0');
	key = dsu_key_of(valid->start, valid->at - valid->start);
	known = (uintptr_t)dsu_table_get(&texts->numbers, key);
	if (known)
		return (int64_t)known - 1;
	texts->out_of_memory |=
		valid->errnum ||
		!dsu_bytes_append(&texts->bytes, valid->start, valid->at - valid->start) ||
		!dsu_table_put(&texts->numbers, key, (void *)((uintptr_t)texts->count + 1));
	return texts->count++;
}

void dsu_text_list_free(struct dsu_text_list *texts)
{
	free(texts->bytes.items);
	dsu_table_free(&texts->numbers, false);
	dsu_error_free(dsu_output_close(&texts->valid));
}
