// SPDX-License-Identifier: MIT
#include "catalog/statements.h"

#define NUMBERS_MAX 4
/* A reader takes no longer note. */
#define NAME_SIZE_MAX (2 * DSU_NAME_MAX)

_Static_assert(DSU_NAME_HOOK(DSU_SUBJECT_OBJECT) == 1 << DSU_HOOK_OBJECT_NAME &&
		       DSU_VALUES_HOOK(DSU_SUBJECT_OBJECT) == 1 << DSU_HOOK_OBJECT_CREATE &&
		       DSU_NAME_HOOK(DSU_SUBJECT_IRQ) == 1 << DSU_HOOK_IRQ_NAME,
	       "the hooks are in the order of their subjects");

enum trait {
	BEGINS = 1,
	ENDS = 2,
	NAMES = 4,
};

/* A record has the subject's id, perhaps values, and perhaps a name. */
struct form {
	const char *hook;
	enum dsu_subject subject;
	unsigned int traits, numbers;
	/* This is the control record that says the same, if there is one, and the size of its id. */
	uint32_t control_id, id_size;
};

/* clang-format off */
static const struct form forms[] = {
	[DSU_HOOK_THREAD_NAME] = { "os:thread_name", DSU_SUBJECT_THREAD, NAMES, 1, DSU_ID_THREAD_NAME, 4 },
	[DSU_HOOK_THREAD_PRIORITY] = { "os:thread_priority", DSU_SUBJECT_THREAD, 0, 4, DSU_ID_THREAD_PRIORITY, 4 },
	[DSU_HOOK_OBJECT_NAME] = { "os:object_name", DSU_SUBJECT_OBJECT, NAMES, 1, DSU_ID_OBJECT_NAME, 4 },
	[DSU_HOOK_OBJECT_CREATE] = { "os:object_create", DSU_SUBJECT_OBJECT, BEGINS, 3, DSU_ID_OBJECT_CREATE, 4 },
	[DSU_HOOK_IRQ_NAME] = { "os:irq_name", DSU_SUBJECT_IRQ, NAMES, 1, DSU_ID_IRQ_NAME, 4 },
	[DSU_HOOK_THREAD_START] = { "os:thread_start", DSU_SUBJECT_THREAD, BEGINS, 1, 0, 0 },
	[DSU_HOOK_THREAD_END] = { "os:thread_end", DSU_SUBJECT_THREAD, ENDS, 1, DSU_ID_THREAD_END, 4 },
	[DSU_HOOK_OBJECT_DELETE] = { "os:object_delete", DSU_SUBJECT_OBJECT, ENDS, 1, DSU_ID_OBJECT_DELETE, 8 },
	[DSU_HOOKS] = { NULL, DSU_SUBJECT_OBJECT, NAMES, 3, DSU_ID_OBJECT, 8 },
};
/* clang-format on */

const struct dsu_content dsu_table_full_notes[DSU_KEPT_TABLES] = {
	{ DSU_ID_TABLE_FULL, sizeof("threads"), "threads" },
	{ DSU_ID_TABLE_FULL, sizeof("objects"), "objects" },
};

/* Firmware may have declared a tracepoint of its own under a hook's name. */
static bool has_form(const struct dsu_tracepoint *tp, const struct form *form)
{
	if (!tp || tp->field_count != form->numbers + !!(form->traits & NAMES))
		return false;
	for (unsigned int i = 0; i < form->numbers; i++) {
		if (!tp->fields[i].size ||
		    tp->fields[i].size > (!i && form->subject == DSU_SUBJECT_OBJECT ? 8 : 4))
			return false;
	}
	return !(form->traits & NAMES) || tp->fields[form->numbers].format == DSU_FORMAT_STRING;
}

void dsu_hooks_bind(struct dsu_hooks *hooks, const struct dsu_catalog *catalog)
{
	*hooks = (struct dsu_hooks){ 0 };
	for (unsigned int i = 0; catalog && i < DSU_HOOKS; i++) {
		const struct dsu_tracepoint *tp = dsu_catalog_find_name(catalog, forms[i].hook);

		if (!has_form(tp, &forms[i]))
			continue;
		hooks->tracepoints[i] = tp;
		hooks->id_bits |= 1ULL << tp->id % 64;
	}
}

/* Without @tp, it is the form's control record. */
static bool read_form(const struct form *form, const struct dsu_tracepoint *tp,
		      const struct dsu_content *record, struct dsu_statement *out)
{
	const char *at = record->payload, *end = at + record->size;
	uint64_t numbers[NUMBERS_MAX] = { 0 };

	for (unsigned int i = 0; i < form->numbers; i++) {
		size_t size = i ? sizeof(uint32_t) : form->id_size;

		if (tp)
			size = tp->fields[i].size;
		if (size > (size_t)(end - at))
			return false;
		memcpy(&numbers[i], at, size);
		at += size;
	}
	*out = (struct dsu_statement){
		.subject = form->subject,
		.id = numbers[0],
		.begins = form->traits & BEGINS,
		.ends = form->traits & ENDS,
		.has_values = form->numbers > 1,
		.values = { numbers[1], numbers[2], numbers[3] },
		.name = form->traits & NAMES ? at : NULL,
	};
	if (out->name && !memchr(at, 0, end - at))
		return false;
	/* This one note stands for two hooks, and leaves empty what it does not know. */
	if (record->id == DSU_ID_OBJECT) {
		out->has_values = numbers[1] || numbers[2];
		out->name = *at ? at : NULL;
	}
	return true;
}

bool dsu_statement_read(const struct dsu_hooks *hooks, const struct dsu_content *record,
			struct dsu_statement *out)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(forms); i++) {
		const struct dsu_tracepoint *tp = hooks && i < DSU_HOOKS ? hooks->tracepoints[i] :
									   NULL;

		if (tp && tp->id == record->id)
			return read_form(&forms[i], tp, record, out);
		if (forms[i].control_id && forms[i].control_id == record->id)
			return read_form(&forms[i], NULL, record, out);
	}
	return false;
}

static void tell_form(const struct form *form, const struct dsu_statement *statement,
		      dsu_note_taker *take, void *context)
{
	static const uint32_t none[NUMBERS_MAX - 1];
	char payload[sizeof(uint64_t) + sizeof(none) + NAME_SIZE_MAX + 1];
	const char *name = statement->name ?: "";
	char *end = mempcpy(payload, &statement->id, form->id_size);

	end = mempcpy(end, statement->has_values ? statement->values : none,
		      (form->numbers - 1) * sizeof(*none));
	if (form->traits & NAMES) {
		end = mempcpy(end, name, strnlen(name, NAME_SIZE_MAX));
		*end++ = 0;
	}
	take(context, &(struct dsu_content){ form->control_id, end - payload, payload });
}

void dsu_statement_tell(const struct dsu_statement *statement, dsu_note_taker *take, void *context)
{
	bool has_ended = statement->begins || statement->ends;

	switch (statement->subject) {
	case DSU_SUBJECT_THREAD:
		if (has_ended)
			tell_form(&forms[DSU_HOOK_THREAD_END], statement, take, context);
		if (statement->name)
			tell_form(&forms[DSU_HOOK_THREAD_NAME], statement, take, context);
		if (statement->has_values)
			tell_form(&forms[DSU_HOOK_THREAD_PRIORITY], statement, take, context);
		break;
	case DSU_SUBJECT_OBJECT:
		if (has_ended)
			tell_form(&forms[DSU_HOOK_OBJECT_DELETE], statement, take, context);
		if (statement->name || statement->has_values)
			tell_form(&forms[DSU_HOOKS], statement, take, context);
		break;
	case DSU_SUBJECT_IRQ:
		if (statement->name)
			tell_form(&forms[DSU_HOOK_IRQ_NAME], statement, take, context);
	}
}
