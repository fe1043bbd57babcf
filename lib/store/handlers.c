// SPDX-License-Identifier: MIT
/* The names of interrupts' bars. Each handler has a number of its own, whose text is still its span's. */
#include "store/drawing.h"

struct handler_name {
	uint32_t number;
	const char *handler;
};

uint32_t dsu_name_of_interrupt(struct indexer *indexer, const struct dsu_span *span)
{
	const struct dsu_model *model = &indexer->stats.model;
	const char *handler = dsu_handler_of(&indexer->interrupts, span);
	struct handler_name *name;

	if (!handler)
		return name_of_span(indexer, span->name);
	/* The model keeps each text at one address. */
	name = dsu_table_ensure(&indexer->handler_names,
				(struct dsu_key){ span->name, (uintptr_t)handler }, sizeof(*name));
	if (!name) {
		model->timeline->out_of_memory = true;
		return 0;
	}
	if (!name->handler)
		*name = (struct handler_name){
			dsu_rows_add_name(&indexer->rows, dsu_span_name(model, span->name)), handler
		};
	return name->number;
}

void dsu_put_handlers(struct dsu_output *out, const struct indexer *indexer)
{
	const struct dsu_table *names = &indexer->handler_names;
	bool has_put = false;

	dsu_put(out, ",\"handlers\":{");
	for (size_t i = 0; i < names->capacity; i++) {
		const struct handler_name *name = names->slots[i].value;

		if (!name || name->number == DSU_ITEM_NAME_MAX)
			continue;
		dsu_put(out, has_put ? ",\"" : "\"");
		dsu_put_unsigned(out, name->number);
		dsu_put(out, "\":");
		dsu_put_quoted(out, name->handler, DSU_ESCAPE_JSON);
		has_put = true;
	}
	dsu_put_char(out, '}');
}
