// SPDX-License-Identifier: MIT
/* The fields and the context of an event of ftrace. */
#include "input/ftrace/ftrace.h"

#include <inttypes.h>
#include <stdio.h>

/* This holds an address in hex. */
#define ADDRESS_SIZE 24

/*
 * Gives what held for @tid at @time, and until when. Before its first entry, that one is the best
 * guess.
 */
static const struct dsu_ftrace_known_thread *thread_at(struct dsu_ftrace *trace, uint32_t tid,
						       int64_t time, int64_t *until)
{
	static const struct dsu_ftrace_known_thread unknown;
	const dsu_ftrace_history *history =
		dsu_table_get(&trace->threads, (struct dsu_key){ .low = tid });
	size_t low = 0, high;

	if (!history && trace->ops->find_thread) {
		trace->ops->find_thread(trace, tid);
		history = dsu_table_get(&trace->threads, (struct dsu_key){ .low = tid });
	}
	*until = INT64_MAX;
	if (!history || !history->count)
		return &unknown;
	for (high = history->count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		*(history->items[middle].time <= time ? &low : &high) = middle;
	}
	if (high < history->count)
		*until = history->items[high].time;
	return &history->items[low];
}

static inline uint64_t load_integer(struct dsu_ftrace_abi abi, const uint8_t *at,
				    const struct dsu_value *as)
{
	unsigned int unused = 64 - 8 * as->size;
	uint64_t bits = dsu_ftrace_load(abi, at, as->size);

	return as->type == DSU_TYPE_SIGNED ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits;
}

/* Gives the bytes of a text or an array, as far as they lie within the event. */
static inline const uint8_t *locate(const struct dsu_ftrace_stream *stream,
				    const struct dsu_ftrace_field *field, size_t *size)
{
	const struct dsu_ftrace_page *page = &stream->page;
	size_t offset = field->offset;

	*size = field->size;
	if (likely(field->place == DSU_FTRACE_IN_PLACE))
		return page->data + offset;
	if (field->place == DSU_FTRACE_TO_THE_END) {
		*size = page->size;
	} else {
		uint32_t word = dsu_ftrace_load(stream->trace->abi, page->data + offset, 4);

		offset = (word & UINT16_MAX) +
			 (field->place == DSU_FTRACE_FROM_FIELD ? offset + field->size : 0);
		*size = word >> 16;
	}
	offset = MIN(offset, page->size);
	*size = MIN(*size, page->size - offset);
	return page->data + offset;
}

/* The texts of one event must not move, so the first takes room for all. */
static char *take_room(struct dsu_ftrace_stream *stream, size_t size)
{
	size_t most = stream->unpacked->fields.count * ((size_t)stream->page.size + ADDRESS_SIZE);

	if (!stream->texts.count) {
		if (!dsu_vector_extend(&stream->texts, most))
			return NULL;
		stream->texts.count = 0;
	}
	return (char *)dsu_vector_extend(&stream->texts, size);
}

static inline const char *text_of(struct dsu_ftrace_stream *stream,
				  const struct dsu_ftrace_field *field)
{
	size_t size;
	const uint8_t *bytes = locate(stream, field, &size);
	char *copy;

	if (likely(size && !bytes[size - 1]))
		return (const char *)bytes;
	copy = take_room(stream, size + 1);
	if (copy)
		*(char *)mempcpy(copy, bytes, size) = 0;
	return copy;
}

static const char *constant_at(struct dsu_ftrace_stream *stream, uint64_t address)
{
	char *text = dsu_table_get(&stream->trace->constants, (struct dsu_key){ .low = address });

	if (text)
		return text;
	text = take_room(stream, ADDRESS_SIZE);
	if (text)
		snprintf(text, ADDRESS_SIZE, "0x%" PRIx64, address);
	return text;
}

/* This turns the last value into an array, and gives its elements; NULL if memory is short. */
static struct dsu_value *open_array(dsu_values *values, size_t count)
{
	struct dsu_value *elements = dsu_vector_extend(values, count), element;

	if (!elements)
		return NULL;
	element = elements[-1];
	element.name = NULL;
	for (size_t i = 0; i < count; i++) {
		elements[i] = element;
		elements[i].last = i + 1 == count;
	}
	elements[-1] = (struct dsu_value){ .name = elements[-1].name,
					   .type = DSU_TYPE_ARRAY,
					   .last = elements[-1].last,
					   .span = count + 1 };
	return elements;
}

static bool unpack_array(struct dsu_ftrace_stream *stream, const struct dsu_ftrace_field *field)
{
	size_t size;
	const uint8_t *bytes = locate(stream, field, &size);
	size_t count = size / field->value.size;
	struct dsu_value *elements = open_array(&stream->values, count);

	for (size_t i = 0; elements && i < count; i++)
		elements[i].bits = load_integer(stream->trace->abi, bytes + i * field->value.size,
						&field->value);
	return elements;
}

/* @value is the last of the stream's. These are the rare kinds. */
static bool unpack_field(struct dsu_ftrace_stream *stream, const struct dsu_ftrace_field *field,
			 struct dsu_value *value)
{
	const struct dsu_ftrace_known_thread *thread;
	uint64_t number;

	if (field->kind == DSU_FTRACE_ARRAY)
		return unpack_array(stream, field);
	number =
		dsu_ftrace_load(stream->trace->abi, stream->page.data + field->offset, field->size);
	if (field->kind == DSU_FTRACE_CONSTANT)
		return (value->string = constant_at(stream, number));
	thread = thread_at(stream->trace, number, (int64_t)stream->page.time, &(int64_t){ 0 });
	if (field->kind != DSU_FTRACE_LOCAL_IDS_OF) {
		value->bits = field->kind == DSU_FTRACE_PROCESS_OF ? thread->pid :
								     thread->pid_namespace;
		return true;
	}
	/* LTTng lists the ids from the first namespace to the thread's own. */
	value->bits = number;
	value = open_array(&stream->values, 1 + (thread->local_tid && thread->local_tid != number));
	if (value && !value->last)
		value[1].bits = thread->local_tid;
	return value;
}

/* An array may move the values, so this leaves room for the fields that follow it. */
static __attribute__((noinline)) struct dsu_value *unpack_rare(struct dsu_ftrace_stream *stream,
							       const struct dsu_ftrace_field *field,
							       struct dsu_value *value)
{
	const struct dsu_ftrace_layout *layout = stream->unpacked;

	stream->values.count = value + 1 - stream->values.items;
	if (field->kind == DSU_FTRACE_TEXT ? !(value->string = text_of(stream, field)) :
					     !unpack_field(stream, field, value))
		return NULL;
	return dsu_vector_extend(&stream->values,
				 layout->fields.items + layout->fields.count - field);
}

static __attribute__((noinline)) const struct dsu_value *unpack(
	struct dsu_ftrace_stream *stream, const struct dsu_ftrace_layout *layout)
{
	const struct dsu_ftrace_field *field = layout->fields.items;
	const struct dsu_ftrace_field *end = field + layout->fields.count;
	struct dsu_ftrace_abi abi = stream->trace->abi;
	const uint8_t *data = stream->page.data;
	struct dsu_value *value = stream->values.items;

	stream->unpacked = layout;
	stream->values.count = stream->texts.count = 0;
	if (unlikely(stream->values.capacity < layout->fields.count))
		value = dsu_vector_extend(&stream->values, layout->fields.count);
	for (; value && field != end; field++) {
		*value = field->value;
		if (likely(field->kind == DSU_FTRACE_INTEGER))
			value++->bits = field->bias +
					load_integer(abi, data + field->offset, &field->value);
		else if (field->kind == DSU_FTRACE_TEXT && field->place == DSU_FTRACE_IN_PLACE &&
			 !data[field->offset + field->size - 1])
			value++->string = (const char *)data + field->offset;
		else
			value = unpack_rare(stream, field, value);
	}
	if (unlikely(!value && layout->fields.count))
		stream->trace->timeline->out_of_memory = true;
	stream->first_value = value && layout->fields.count ? stream->values.items : NULL;
	return stream->first_value;
}

const struct dsu_value *dsu_ftrace_unpack(struct dsu_ftrace_stream *stream,
					  const struct dsu_ftrace_layout *layout)
{
	return stream->unpacked == layout ? stream->first_value : unpack(stream, layout);
}

static inline const struct dsu_ftrace_known_thread *emitter_of(struct dsu_ftrace_stream *stream)
{
	uint32_t tid = stream->feed.event.thread;
	int64_t time = (int64_t)stream->page.time;

	if (!tid)
		return &stream->idle;
	if (tid != stream->emitter_id || time >= stream->emitter_until) {
		stream->emitter_id = tid;
		stream->emitter = thread_at(stream->trace, tid, time, &stream->emitter_until);
	}
	return stream->emitter;
}

const struct dsu_value *dsu_ftrace_context(struct dsu_ftrace_stream *stream)
{
	const struct dsu_ftrace_known_thread *thread = emitter_of(stream);

	stream->context[0].bits = thread->pid;
	stream->context[1].bits = stream->feed.event.thread;
	stream->context[2].string = thread->name;
	return stream->context + !stream->trace->is_recording;
}

static const struct dsu_value *fields(const struct dsu_event *event)
{
	const struct dsu_ftrace_class *class = event->class->private;

	return dsu_ftrace_unpack((struct dsu_ftrace_stream *)event->handle,
				 class->trace->is_recording ? &class->as_lttng : &class->own);
}

static const struct dsu_value *context(const struct dsu_event *event)
{
	return dsu_ftrace_context((struct dsu_ftrace_stream *)event->handle);
}

static const char *procname(const struct dsu_event *event)
{
	return emitter_of((struct dsu_ftrace_stream *)event->handle)->name;
}

const struct dsu_class_ops dsu_ftrace_class_ops = { fields, context, .procname = procname };
