// SPDX-License-Identifier: MIT
#include "export/carried_writer.h"

#include "base/file.h"
#include "report/output.h"

/* The payload follows if the class has a layout, since that is quicker; else the values do. */
struct copy_head {
	struct dsu_event event;
	uint64_t order;
	uint32_t field_count, context_count;
};

static uint32_t count_values(const struct dsu_value *first)
{
	uint32_t count = 0;

	dsu_for_each_value(value, first)
		count += value->span;
	return count;
}

static bool put_text(dsu_bytes *to, const char *text)
{
	return dsu_bytes_append(to, text, strlen(text) + 1);
}

static bool put_values(dsu_bytes *to, const struct dsu_value *values, uint32_t *count)
{
	bool stored = true;

	*count = count_values(values);
	for (uint32_t i = 0; stored && i < *count; i++) {
		const struct dsu_value *value = &values[i];
		struct dsu_carried_value head = { value->bits, value->span, value->type,
						  value->size, value->hex,  value->string != NULL };

		stored = dsu_bytes_append(to, &head, sizeof(head)) &&
			 put_text(to, value->name ?: "") &&
			 (!value->string || put_text(to, value->string));
	}
	return stored;
}

bool dsu_copy_event(dsu_bytes *copy, const struct dsu_event *event, uint64_t order)
{
	struct copy_head head = { .event = *event, .order = order };
	uint8_t *room;
	bool stored;

	copy->count = 0;
	if (event->class->tracepoint) {
		room = dsu_vector_extend(copy, sizeof(head) + event->size + DSU_PAYLOAD_SLACK);
		if (room)
			memcpy(mempcpy(room, &head, sizeof(head)), event->payload, event->size);
		return room;
	}
	stored = dsu_vector_extend(copy, sizeof(head)) &&
		 put_values(copy, dsu_event_fields(event), &head.field_count) &&
		 put_values(copy, dsu_event_context(event), &head.context_count);
	if (stored)
		memcpy(copy->items, &head, sizeof(head));
	else
		copy->count = 0;
	return stored;
}

void dsu_move_copy(dsu_bytes *copy, int64_t ts, uint64_t order)
{
	struct copy_head *head = (struct copy_head *)copy->items;

	head->event.ts = ts;
	head->order = order;
}

static bool put_record(dsu_bytes *records, const struct copy_head *head, const char *name,
		       enum dsu_carried_kind kind)
{
	const struct dsu_event *event = &head->event;
	struct dsu_carried_record record = {
		.time = event->ts,
		.order = head->order,
		.thread = event->thread,
		.generation = event->generation,
		.field_count = head->field_count,
		.context_count = head->context_count,
		.kind = kind,
		.domain = event->source->domain,
	};

	return dsu_bytes_append(records, &record, sizeof(record)) &&
	       put_text(records, dsu_carried_place(event->source).text) && put_text(records, name);
}

bool dsu_carry_values(dsu_bytes *records, const struct dsu_event *event, uint64_t order,
		      const char *name, const struct dsu_value *fields, enum dsu_carried_kind kind)
{
	struct copy_head head = { *event, order, count_values(fields), 0 };

	return put_record(records, &head, name, kind) &&
	       put_values(records, fields, &head.field_count);
}

bool dsu_carry_copy(dsu_bytes *records, const dsu_bytes *copy, enum dsu_carried_kind kind)
{
	const struct copy_head *head = (const struct copy_head *)copy->items;
	struct dsu_event event = head->event;

	if (!event.class->tracepoint)
		return put_record(records, head, event.class->name, kind) &&
		       dsu_bytes_append(records, head + 1, copy->count - sizeof(*head));
	event.payload = (const uint8_t *)(head + 1);
	return dsu_carry_values(records, &event, head->order, event.class->name,
				dsu_event_fields(&event), kind);
}

struct dsu_error *dsu_write_carried(const struct dsu_carried_head *head, const dsu_bytes *records,
				    const char *folder)
{
	__autofree char *path = dsu_format("%s/" DSU_CARRIED_FILE, folder);
	size_t size = sizeof(*head) + (records ? records->count : 0);
	__autofree char *bytes = malloc(size + sizeof(uint64_t));
	struct dsu_output out;

	if (!path || !bytes)
		return dsu_no_memory();
	memcpy(bytes, head, sizeof(*head));
	if (records)
		memcpy(bytes + sizeof(*head), records->items, records->count);
	memcpy(bytes + size, &(uint64_t){ dsu_key_of(bytes, size).low }, sizeof(uint64_t));
	DSU_TRY(dsu_output_create(&out, path));
	dsu_put_bytes(&out, bytes, size + sizeof(uint64_t));
	return dsu_output_close(&out);
}
