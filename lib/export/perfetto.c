// SPDX-License-Identifier: MIT
/* A scene as a Perfetto trace. The numbers are those of perfetto_trace.proto. */
#include "export/scene.h"

#include <errno.h>
#include "export/protobuf.h"

enum {
	TRACE_PACKET = 1
};
enum {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
};
enum {
	SEQUENCE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2
};
enum {
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	TRACK_CHILD_ORDERING = 11,
	TRACK_RANK = 12,
};
enum {
	ORDERING_EXPLICIT = 3
};
enum {
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5
};
enum {
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK = 11,
	EVENT_COUNTER_VALUE = 30,
	EVENT_DOUBLE_COUNTER_VALUE = 44,
	EVENT_FLOW = 47,
	EVENT_TERMINATING_FLOW = 48,
};
enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
	COUNTER
};
enum {
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_BOOL,
	ANNOTATION_UNSIGNED,
	ANNOTATION_SIGNED,
	ANNOTATION_DOUBLE,
	ANNOTATION_STRING,
	ANNOTATION_POINTER,
	ANNOTATION_MEMBER = 11,
	ANNOTATION_ELEMENT,
};
enum {
	INTERNED_EVENT_NAME = 2,
	INTERNED_ANNOTATION_NAME = 3
};
enum {
	INTERNED_IID = 1,
	INTERNED_NAME = 2
};
enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2
};
enum {
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2
};

/* LTTng's events that Perfetto knows, with LTTng's fields in the order of Perfetto's numbers. */
static const struct ftrace_event {
	const char *name;
	uint32_t number;
	const char *fields[8];
} ftrace_events[] = {
	{ "sched_switch",
	  4,
	  { "prev_comm", "prev_tid", "prev_prio", "prev_state", "next_comm", "next_tid",
	    "next_prio" } },
	{ "sched_wakeup", 17, { "comm", "tid", "prio", "success", "target_cpu" } },
	{ "sched_waking", 20, { "comm", "tid", "prio", "success", "target_cpu" } },
	{ "sched_wakeup_new", 114, { "comm", "tid", "prio", "success", "target_cpu" } },
	{ "irq_softirq_entry", 24, { "vec" } },
	{ "irq_softirq_exit", 25, { "vec" } },
	{ "irq_handler_entry", 36, { "irq", "name" } },
	{ "irq_handler_exit", 37, { "irq", "ret" } },
};

/* LTTng takes MAX_RT_PRIO off the kernel's priorities. */
#define PRIORITY_OFFSET 100
/* Packets are built in memory, and passed on in batches of this size. */
#define BATCH_SIZE (64 * 1024)
#define RECENT_NAMES 1024

struct perfetto {
	struct dsu_painter painter;
	struct dsu_output batch;
	dsu_bytes named; /* by the name's number */
	struct dsu_table annotation_names; /* from the text's address to its iid */
	/* In front of that table. */
	struct recent_name {
		const char *text;
		uint64_t iid;
	} recent_names[RECENT_NAMES];
	const struct ftrace_event **ftrace; /* by class */
	/* Each host's CPUs are numbered after those of the host before. */
	uint32_t cpus_per_host;
};

static struct perfetto *perfetto_of(struct dsu_painter *painter)
{
	return container_of(painter, struct perfetto, painter);
}

static void pass_on(struct perfetto *self)
{
	dsu_put_long(self->painter.out, self->batch.start, self->batch.at - self->batch.start);
	self->painter.out->errnum = self->painter.out->errnum ?: self->batch.errnum;
	self->batch.at = self->batch.start;
}

static inline size_t open_packet(struct perfetto *self, uint32_t flags)
{
	size_t packet;

	if (unlikely(self->batch.at - self->batch.start >= BATCH_SIZE))
		pass_on(self);
	packet = pb_open(&self->batch, TRACE_PACKET);
	pb_number(&self->batch, PACKET_SEQUENCE_ID, 1);
	if (flags)
		pb_number(&self->batch, PACKET_SEQUENCE_FLAGS, flags);
	return packet;
}

static void intern(struct perfetto *self, uint32_t kind, uint64_t iid, const char *name)
{
	struct dsu_output *out = &self->batch;
	size_t packet = open_packet(self, SEQUENCE_NEEDS_STATE);
	size_t data = pb_open(out, PACKET_INTERNED_DATA), entry = pb_open(out, kind);

	pb_number(out, INTERNED_IID, iid);
	pb_string(out, INTERNED_NAME, name);
	pb_close(out, entry);
	pb_close(out, data);
	pb_close(out, packet);
}

static uint64_t event_name_iid(struct perfetto *self, struct dsu_slice_name name)
{
	while (unlikely(self->named.count <= name.number)) {
		if (!dsu_vector_push(&self->named, false)) {
			self->batch.errnum = ENOMEM;
			return 0;
		}
	}
	if (unlikely(!self->named.items[name.number])) {
		self->named.items[name.number] = true;
		intern(self, INTERNED_EVENT_NAME, name.number + 1, name.text);
	}
	return name.number + 1;
}

static uint64_t look_up_annotation_name(struct perfetto *self, const char *name)
{
	struct dsu_key key = { 0, (uintptr_t)name };
	uintptr_t iid = (uintptr_t)dsu_table_get(&self->annotation_names, key);

	if (likely(iid))
		return iid;
	iid = self->annotation_names.count + 1;
	if (!dsu_table_put(&self->annotation_names, key, (void *)iid))
		self->batch.errnum = ENOMEM;
	intern(self, INTERNED_ANNOTATION_NAME, iid, name);
	return iid;
}

static inline uint64_t annotation_name_iid(struct perfetto *self, const char *name)
{
	struct recent_name *recent = &self->recent_names[(uintptr_t)name % RECENT_NAMES];

	if (unlikely(recent->text != name))
		*recent = (struct recent_name){ name, look_up_annotation_name(self, name) };
	return recent->iid;
}

static void put_annotations(struct perfetto *self, struct dsu_output *to, uint32_t field,
			    const struct dsu_value *first)
{
	static const uint8_t integer_fields[] = {
		[DSU_TYPE_NONE] = ANNOTATION_POINTER,
		[DSU_TYPE_BOOL] = ANNOTATION_BOOL,
		[DSU_TYPE_SIGNED] = ANNOTATION_SIGNED,
		[DSU_TYPE_UNSIGNED] = ANNOTATION_UNSIGNED,
	};

	dsu_for_each_value(value, first) {
		size_t annotation = pb_open(to, field);

		if (value->name)
			pb_number(to, ANNOTATION_NAME_IID, annotation_name_iid(self, value->name));
		if (likely(dsu_value_is_integer(value)))
			pb_number(to, integer_fields[value->hex ? DSU_TYPE_NONE : value->type],
				  value->hex ? dsu_value_shown_bits(value) : value->bits);
		else if (value->type == DSU_TYPE_FLOAT)
			pb_fixed64(to, ANNOTATION_DOUBLE, value->bits);
		else if (value->span == 1)
			pb_string(to, ANNOTATION_STRING, value->string ?: "");
		else
			put_annotations(self, to,
					value->type == DSU_TYPE_ARRAY ? ANNOTATION_ELEMENT :
									ANNOTATION_MEMBER,
					value + 1);
		pb_close(to, annotation);
	}
}

static void put_arguments(struct dsu_painter *painter, struct dsu_output *to,
			  const struct dsu_value *first)
{
	put_annotations(perfetto_of(painter), to, EVENT_ANNOTATION, first);
}

static void put_track(struct dsu_painter *painter, const struct dsu_track *track)
{
	struct dsu_output *out = &perfetto_of(painter)->batch;
	size_t packet = open_packet(perfetto_of(painter), 0);
	size_t descriptor = pb_open(out, PACKET_TRACK_DESCRIPTOR);

	pb_number(out, TRACK_UUID, track->id);
	if (track->tid) {
		size_t thread = pb_open(out, TRACK_THREAD);

		pb_number(out, THREAD_PID, track->pid + track->id_shift);
		pb_number(out, THREAD_TID, track->tid + track->id_shift);
		if (*track->name)
			pb_string(out, THREAD_NAME, track->name);
		pb_close(out, thread);
	} else {
		pb_string(out, TRACK_NAME, track->name);
		pb_number(out, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
	}
	if (track->parent) {
		pb_number(out, TRACK_PARENT, track->parent->id);
		pb_number(out, TRACK_RANK, MAX(track->rank, 0));
	}
	if (track->is_counter)
		pb_close(out, pb_open(out, TRACK_COUNTER));
	pb_close(out, descriptor);
	pb_close(out, packet);
}

static inline void put_stroke(struct perfetto *self, const struct dsu_track *track,
			      enum event_type type, uint64_t name_iid,
			      const struct dsu_stroke *stroke)
{
	struct dsu_output *out = &self->batch;
	size_t packet, event;
	char *at;

	/* Nearly every packet is one of these, so its head is written with one look for room. */
	if (unlikely(out->at - out->start >= BATCH_SIZE))
		pass_on(self);
	at = pb_write_varint(dsu_reserve(out, 8 * PB_VARINT_MAX), TRACE_PACKET << 3 | PB_LENGTH) +
	     1;
	packet = at - out->start;
	at = pb_write_number(at, PACKET_SEQUENCE_ID, 1);
	at = pb_write_number(at, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	at = pb_write_long_varint(pb_write_varint(at, PACKET_TIMESTAMP << 3 | PB_VARINT),
				  MAX(stroke->ts, 0));
	at = pb_write_varint(at, PACKET_TRACK_EVENT << 3 | PB_LENGTH) + 1;
	event = at - out->start;
	at = pb_write_number(pb_write_number(at, EVENT_TYPE, type), EVENT_TRACK, track->id);
	out->at = name_iid ? pb_write_number(at, EVENT_NAME_IID, name_iid) : at;
	if (stroke->size)
		dsu_put_bytes(out, stroke->arguments, stroke->size);
	for (unsigned int i = 0; stroke->flows && i < stroke->flows->count; i++) {
		const struct dsu_flow_mark *mark = &stroke->flows->items[i];

		pb_fixed64(out, mark->side == DSU_CAUSE ? EVENT_FLOW : EVENT_TERMINATING_FLOW,
			   mark->id);
	}
	pb_close(out, event);
	pb_close(out, packet);
}

static void put_slice(struct dsu_painter *painter, const struct dsu_track *track,
		      struct dsu_slice_name name, const struct dsu_stroke *begin,
		      const struct dsu_stroke *end)
{
	struct perfetto *self = perfetto_of(painter);

	put_stroke(self, track, end ? SLICE_BEGIN : INSTANT, event_name_iid(self, name), begin);
	if (end)
		put_stroke(self, track, SLICE_END, 0, end);
}

static void put_counter(struct dsu_painter *painter, const struct dsu_track *track, int64_t ts,
			const struct dsu_value *value)
{
	char field[2 * PB_VARINT_MAX];
	struct dsu_output out = { field, field + sizeof(field), field, -1, NULL, 0 };

	if (value->type == DSU_TYPE_FLOAT)
		pb_double(&out, EVENT_DOUBLE_COUNTER_VALUE, value->real);
	else if (value->type == DSU_TYPE_UNSIGNED && value->bits > INT64_MAX)
		pb_double(&out, EVENT_DOUBLE_COUNTER_VALUE, (double)value->bits);
	else
		pb_number(&out, EVENT_COUNTER_VALUE, value->bits);
	put_stroke(perfetto_of(painter), track, COUNTER, 0,
		   &(struct dsu_stroke){ ts, field, out.at - field, NULL });
}

/* Thread 0 is the idle thread on every host. */
static uint64_t thread_on(uint32_t host, uint64_t tid)
{
	return tid ? tid + (uint64_t)host * DSU_HOST_IDS : 0;
}

static uint64_t kernel_number(const struct perfetto *self, uint32_t host,
			      const struct dsu_value *value)
{
	if (strstr(value->name, "prio"))
		return value->bits + PRIORITY_OFFSET;
	if (strstr(value->name, "cpu"))
		return value->bits + (uint64_t)host * self->cpus_per_host;
	return strstr(value->name, "tid") ? thread_on(host, value->bits) : value->bits;
}

static bool put_kernel(struct dsu_painter *painter, const struct dsu_event *event)
{
	struct perfetto *self = perfetto_of(painter);
	const struct ftrace_event *known = self->ftrace[event->class->index];
	struct dsu_output *out = &self->batch;
	uint32_t host = dsu_source_host(event->source);
	size_t packet, bundle, ftrace, body;

	if (!known)
		return false;
	packet = open_packet(self, 0);
	bundle = pb_open(out, PACKET_FTRACE_EVENTS);
	pb_number(out, BUNDLE_CPU, (uint64_t)host * self->cpus_per_host + event->source->core);
	ftrace = pb_open(out, BUNDLE_EVENT);
	pb_number(out, FTRACE_TIMESTAMP, MAX(event->ts, 0));
	pb_number(out, FTRACE_PID, thread_on(host, event->thread));
	body = pb_open(out, known->number);
	for (uint32_t i = 0; known->fields[i]; i++) {
		const struct dsu_value *value = dsu_event_field(event, known->fields[i]);

		if (value && value->type == DSU_TYPE_STRING)
			pb_string(out, i + 1, value->string);
		else if (dsu_value_is_integer(value))
			pb_number(out, i + 1, kernel_number(self, host, value));
	}
	pb_close(out, body);
	pb_close(out, ftrace);
	pb_close(out, bundle);
	pb_close(out, packet);
	return true;
}

static void destroy(struct perfetto *self)
{
	dsu_error_free(dsu_output_close(&self->batch));
	dsu_table_free(&self->annotation_names, false);
	free(self->named.items);
	free(self->ftrace);
	free(self);
}

static void finish(struct dsu_painter *painter, int64_t ts)
{
	(void)ts;
	pass_on(perfetto_of(painter));
	destroy(perfetto_of(painter));
}

struct dsu_painter *dsu_perfetto_painter(struct dsu_output *out,
					 const struct dsu_timeline *timeline)
{
	struct perfetto *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->painter = (struct dsu_painter){ out,	   put_track,  put_arguments, put_slice,
					      put_counter, put_kernel, finish,	      NULL };
	self->ftrace = calloc(timeline->classes.count, sizeof(*self->ftrace));
	dsu_error_free(dsu_output_init(&self->batch, -1, "memory"));
	if (!self->ftrace || !self->batch.start) {
		destroy(self);
		return NULL;
	}
	dsu_vector_for_each(class, &timeline->classes) {
		for (size_t i = 0; i < ARRAY_SIZE(ftrace_events); i++) {
			if (!strcmp((*class)->name, ftrace_events[i].name))
				self->ftrace[(*class)->index] = &ftrace_events[i];
		}
	}
	dsu_vector_for_each(source, &timeline->sources) {
		if ((*source)->domain == DSU_DOMAIN_KERNEL && (*source)->core != DSU_NOWHERE)
			self->cpus_per_host = MAX(self->cpus_per_host, (*source)->core + 1U);
	}
	pb_close(&self->batch, open_packet(self, SEQUENCE_CLEARED));
	return &self->painter;
}
