// SPDX-License-Identifier: MIT
/* Perfetto's trace format. The numbers are those of perfetto_trace.proto. */
#include "export/writer.h"

#include <errno.h>
#include "export/perfetto_kernel.h"
#include "export/processes.h"
#include "export/protobuf.h"

enum {
	TRACE_PACKET = 1
};
enum {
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
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	TRACK_CHILD_ORDERING = 11,
	TRACK_RANK = 12,
	TRACK_MERGING = 15,
};
enum {
	ORDERING_EXPLICIT = 3
};
enum {
	MERGING_NONE = 2
};
enum {
	PROCESS_PID = 1,
	PROCESS_NAME = 6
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

/* The uuids of processes lie above those of tracks. */
#define FIRST_PROCESS_UUID BIT_ULL(33)
/* Packets are built in memory, and passed on in batches of this size. */
#define BATCH_SIZE (64 * 1024)
#define RECENT_NAMES 1024

struct perfetto {
	struct dsu_writer writer;
	struct dsu_output batch;
	dsu_bytes named; /* by the name's number */
	struct dsu_table annotation_names; /* from the text's address to its iid */
	/* In front of that table. */
	struct recent_name {
		const char *text;
		uint64_t iid;
	} recent_names[RECENT_NAMES];
	struct dsu_processes processes;
	struct dsu_perfetto_kernel kernel;
};

static struct perfetto *perfetto_of(struct dsu_writer *writer)
{
	return container_of(writer, struct perfetto, writer);
}

static void pass_on(struct perfetto *self)
{
	dsu_put_long(self->writer.out, self->batch.start, self->batch.at - self->batch.start);
	self->writer.out->errnum = self->writer.out->errnum ?: self->batch.errnum;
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

static void intern_event_name(struct perfetto *self, const struct dsu_slice *slice)
{
	while (self->named.count <= slice->name_number) {
		if (!dsu_vector_push(&self->named, false)) {
			self->batch.errnum = ENOMEM;
			return;
		}
	}
	self->named.items[slice->name_number] = true;
	intern(self, INTERNED_EVENT_NAME, slice->name_number + 1, slice->name);
}

static inline uint64_t event_name_iid(struct perfetto *self, const struct dsu_slice *slice)
{
	uint32_t number = slice->name_number;

	if (unlikely(number >= self->named.count || !self->named.items[number]))
		intern_event_name(self, slice);
	return number + 1ULL;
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

/* Most fields are integers. Each tag here takes one byte, and so does the length. */
static inline void put_integer(struct dsu_output *to, uint32_t field, uint64_t iid,
			       const struct dsu_value *value)
{
	static const uint8_t integer_fields[] = {
		[DSU_TYPE_NONE] = ANNOTATION_POINTER,
		[DSU_TYPE_BOOL] = ANNOTATION_BOOL,
		[DSU_TYPE_SIGNED] = ANNOTATION_SIGNED,
		[DSU_TYPE_UNSIGNED] = ANNOTATION_UNSIGNED,
	};
	char *start = dsu_reserve(to, 3 * PB_VARINT_MAX), *at = start + 2;

	if (likely(iid))
		at = pb_write_number(at, ANNOTATION_NAME_IID, iid);
	*at++ = (char)(integer_fields[value->hex ? DSU_TYPE_NONE : value->type] << 3 | PB_VARINT);
	to->at = at = pb_write_varint(at, value->hex ? dsu_value_shown_bits(value) : value->bits);
	start[0] = (char)(field << 3 | PB_LENGTH);
	start[1] = (char)(at - start - 2);
}

static void put_annotations(struct perfetto *self, struct dsu_output *to, uint32_t field,
			    const struct dsu_value *first)
{
	dsu_for_each_value(value, first) {
		uint64_t iid = value->name ? annotation_name_iid(self, value->name) : 0;
		size_t annotation;

		if (likely(dsu_value_is_integer(value))) {
			put_integer(to, field, iid, value);
			continue;
		}
		annotation = pb_open(to, field);
		if (iid)
			pb_number(to, ANNOTATION_NAME_IID, iid);
		if (value->type == DSU_TYPE_FLOAT)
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

static void put_arguments(struct dsu_writer *writer, struct dsu_output *to,
			  const struct dsu_value *first)
{
	put_annotations(perfetto_of(writer), to, EVENT_ANNOTATION, first);
}

static uint64_t uuid_of(const struct dsu_track *track)
{
	return track->id + 1ULL;
}

static void put_process(struct perfetto *self, const struct dsu_process *process)
{
	struct dsu_output *out = &self->batch;
	size_t packet = open_packet(self, 0), descriptor = pb_open(out, PACKET_TRACK_DESCRIPTOR),
	       body;

	pb_number(out, TRACK_UUID, FIRST_PROCESS_UUID + process->index);
	body = pb_open(out, TRACK_PROCESS);
	pb_number(out, PROCESS_PID, process->pid);
	if (process->name)
		pb_string(out, PROCESS_NAME, process->name);
	pb_close(out, body);
	pb_close(out, descriptor);
	pb_close(out, packet);
}

static void put_host_thread(struct dsu_output *out, const struct dsu_thread *thread,
			    const struct dsu_process *process)
{
	size_t body = pb_open(out, TRACK_THREAD);

	pb_number(out, THREAD_PID, process->pid);
	pb_number(out, THREAD_TID, dsu_id_on_host(thread->source, thread->id));
	if (*thread->name)
		pb_string(out, THREAD_NAME, thread->name);
	pb_close(out, body);
}

/* A track is described again whenever its name changes. The data of a host thread's are its process. */
static void put_track(struct dsu_writer *writer, struct dsu_track *track)
{
	struct perfetto *self = perfetto_of(writer);
	struct dsu_output *out = &self->batch;
	struct dsu_process *process = track->data;
	size_t packet, descriptor;

	if (process && dsu_process_take_name(process, writer->model, track->thread))
		put_process(self, process);
	packet = open_packet(self, 0);
	descriptor = pb_open(out, PACKET_TRACK_DESCRIPTOR);
	pb_number(out, TRACK_UUID, uuid_of(track));
	if (process) {
		put_host_thread(out, track->thread, process);
	} else {
		pb_string(out, TRACK_NAME, track->name);
		pb_number(out, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
		/* Perfetto would merge the threads that had one id, and keep a track's first name. */
		if (track->thread)
			pb_number(out, TRACK_MERGING, MERGING_NONE);
	}
	if (track->parent) {
		pb_number(out, TRACK_PARENT, uuid_of(track->parent));
		pb_number(out, TRACK_RANK, MIN(track->rank, INT32_MAX));
	}
	if (track->kind == DSU_TRACK_COUNTER)
		pb_close(out, pb_open(out, TRACK_COUNTER));
	pb_close(out, descriptor);
	pb_close(out, packet);
}

static void add_track(struct dsu_writer *writer, struct dsu_track *track)
{
	struct perfetto *self = perfetto_of(writer);

	if (track->kind == DSU_TRACK_HOST_THREAD) {
		size_t known = self->processes.all.count;
		struct dsu_process *process =
			dsu_process_of(&self->processes, writer->model, track->thread);

		if (!process)
			self->batch.errnum = ENOMEM;
		else if (dsu_process_take_name(process, writer->model, track->thread) ||
			 process->index == known)
			put_process(self, process);
		track->data = process;
	}
	put_track(writer, track);
}

static inline __attribute__((always_inline)) void put_edge(struct perfetto *self,
							   const struct dsu_track *track,
							   enum event_type type, uint64_t name_iid,
							   const struct dsu_slice_edge *edge)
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
				  MAX(edge->ts, 0));
	at = pb_write_varint(at, PACKET_TRACK_EVENT << 3 | PB_LENGTH) + 1;
	event = at - out->start;
	at = pb_write_number(pb_write_number(at, EVENT_TYPE, type), EVENT_TRACK, uuid_of(track));
	out->at = name_iid ? pb_write_number(at, EVENT_NAME_IID, name_iid) : at;
	if (edge->size)
		dsu_put_bytes(out, edge->arguments, edge->size);
	for (unsigned int i = 0; edge->flows && i < edge->flows->count; i++) {
		const struct dsu_flow_mark *mark = &edge->flows->items[i];

		pb_fixed64(out, mark->side == DSU_CAUSE ? EVENT_FLOW : EVENT_TERMINATING_FLOW,
			   mark->id);
	}
	pb_close(out, event);
	pb_close(out, packet);
}

static void put_begin(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	struct perfetto *self = perfetto_of(writer);

	put_edge(self, slice->track, slice->is_instant ? INSTANT : SLICE_BEGIN,
		 event_name_iid(self, slice), &slice->begin);
}

static void put_end(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	put_edge(perfetto_of(writer), slice->track, SLICE_END, 0, &slice->end);
}

static void put_counter(struct dsu_writer *writer, const struct dsu_track *track, int64_t ts,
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
	put_edge(perfetto_of(writer), track, COUNTER, 0,
		 &(struct dsu_slice_edge){ ts, field, out.at - field, NULL });
}

static bool put_kernel_event(struct dsu_writer *writer, const struct dsu_event *event,
			     const struct dsu_class_meaning *bound)
{
	struct perfetto *self = perfetto_of(writer);
	size_t packet;

	if (!dsu_perfetto_ftrace_number(bound))
		return false;
	packet = open_packet(self, 0);
	dsu_put_perfetto_ftrace_event(&self->kernel, &self->batch, event, bound);
	pb_close(&self->batch, packet);
	return true;
}

static void put_already_running(struct dsu_writer *writer, const struct dsu_source *cpu,
				struct dsu_thread *thread, int64_t priority, int64_t ts)
{
	struct perfetto *self = perfetto_of(writer);
	size_t packet = open_packet(self, 0);

	dsu_put_perfetto_switch_to(&self->kernel, &self->batch, cpu, thread, priority, ts);
	pb_close(&self->batch, packet);
}

static struct dsu_error *finish(struct dsu_writer *writer, int64_t ts)
{
	struct perfetto *self = perfetto_of(writer);

	(void)ts;
	pass_on(self);
	dsu_error_free(dsu_output_close(&self->batch));
	dsu_table_free(&self->annotation_names, false);
	dsu_processes_free(&self->processes);
	free(self->named.items);
	free(self);
	return NULL;
}

struct dsu_writer *dsu_perfetto_writer(struct dsu_output *out, struct dsu_model *model)
{
	static const struct dsu_writer_ops ops = { .track_added = add_track,
						   .track_renamed = put_track,
						   .arguments = put_arguments,
						   .begin = put_begin,
						   .end = put_end,
						   .counter = put_counter,
						   .kernel_event = put_kernel_event,
						   .already_running = put_already_running,
						   .finish = finish };
	struct perfetto *self = calloc(1, sizeof(*self));
	size_t packet;

	if (self)
		dsu_error_free(dsu_output_init(&self->batch, -1, "memory"));
	if (!self || !self->batch.start) {
		free(self);
		return NULL;
	}
	self->writer = (struct dsu_writer){ &ops, model, out };
	dsu_perfetto_kernel_init(&self->kernel, model);
	packet = open_packet(self, SEQUENCE_CLEARED);
	if (self->kernel.kernel)
		dsu_put_perfetto_system_info(&self->kernel, &self->batch);
	pb_close(&self->batch, packet);
	return &self->writer;
}
