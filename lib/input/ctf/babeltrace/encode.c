// SPDX-License-Identifier: MIT
/* Babeltrace's messages as our records. */
#include "input/ctf/babeltrace/decoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <uuid/uuid.h>

#define SCOPES 3

/* Each is a way to get a value from Babeltrace, which is slow to tell a field's type. */
enum method {
	GET_NOTHING,
	GET_BOOL,
	GET_BITS,
	GET_UNSIGNED,
	GET_SIGNED,
	GET_SINGLE,
	GET_DOUBLE,
	GET_STRING,
	GET_STRUCT,
	GET_ARRAY,
	GET_BLOB,
	GET_VARIANT,
	GET_OPTION,
};

/* A type lies before its parts. The span counts it and them. */
struct step {
	enum method method;
	uint32_t parts, span;
};

struct plan {
	uint32_t index;
	struct step steps[];
};

struct planner {
	struct dsu_ctf_buffer *out;
	DSU_VECTOR(struct step) steps;
};

/* If a file ends inside an event, Babeltrace 2.0 reports success and leaves an error behind. */
static void fetch_batch(struct stream *self)
{
	bt_message_iterator_next_status status =
		bt_message_iterator_next(self->iterator, &self->batch, &self->count);
	const bt_error *error = bt_current_thread_take_error();

	self->next = 0;
	if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		self->count = 0;
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
		self->after_batch = DSU_CTF_DONE;
	if (error || status < 0) {
		require_memory();
		self->after_batch = DSU_CTF_FAILED;
	}
	if (error)
		bt_error_release(error);
}

const bt_message *pull_message(struct stream *self)
{
	while (self->next == self->count) {
		if (self->after_batch != DSU_CTF_MORE)
			return NULL;
		fetch_batch(self);
	}
	return self->batch[self->next++];
}

void release_stream(struct stream *self)
{
	while (self->next < self->count)
		bt_message_put_ref(self->batch[self->next++]);
	BT_STREAM_PUT_REF_AND_RESET(self->stream);
	BT_MESSAGE_ITERATOR_PUT_REF_AND_RESET(self->iterator);
}

static size_t begin_record(struct dsu_ctf_buffer *out, uint32_t kind, uint64_t time)
{
	size_t start = out->bytes.count;

	dsu_ctf_put_record(out, kind, time, NULL, 0);
	return start;
}

static void end_record(struct dsu_ctf_buffer *out, size_t start)
{
	size_t size = out->bytes.count - start - sizeof(struct dsu_ctf_record);

	must(!out->failed && size <= UINT32_MAX);
	((struct dsu_ctf_record *)(out->bytes.items + start))->size = size;
}

static bool is_a(bt_field_class_type type, bt_field_class_type kind)
{
	return bt_field_class_type_is(type, kind);
}

static void put_type(struct dsu_ctf_buffer *out, enum dsu_ctf_kind kind, uint64_t size, bool hex,
		     uint64_t count)
{
	dsu_ctf_put_number(out, kind);
	dsu_ctf_put_number(out, size);
	dsu_ctf_put_number(out, hex);
	dsu_ctf_put_number(out, count);
}

#define PUT_RANGES(sign)                                                                              \
	({                                                                                            \
		const bt_field_class_enumeration_##sign##_mapping *mapping =                          \
			bt_field_class_enumeration_##sign##_borrow_mapping_by_index_const(class,      \
											  i);         \
		const bt_integer_range_set_##sign *ranges =                                           \
			bt_field_class_enumeration_##sign##_mapping_borrow_ranges_const(mapping);     \
		uint64_t n = bt_integer_range_set_get_range_count(                                    \
			bt_integer_range_set_##sign##_as_range_set_const(ranges));                    \
                                                                                                      \
		for (uint64_t r = 0; out && r < n; r++) {                                             \
			const bt_integer_range_##sign *range =                                        \
				bt_integer_range_set_##sign##_borrow_range_by_index_const(ranges,     \
											  r);         \
                                                                                                      \
			dsu_ctf_put_text(                                                             \
				out,                                                                  \
				bt_field_class_enumeration_mapping_get_label(                         \
					bt_field_class_enumeration_##sign##_mapping_as_mapping_const( \
						mapping)));                                           \
			dsu_ctf_put_number(out, bt_integer_range_##sign##_get_lower(range));          \
			dsu_ctf_put_number(out, bt_integer_range_##sign##_get_upper(range));          \
		}                                                                                     \
		n;                                                                                    \
	})

/* This counts the labels, and writes them unless @out is NULL. */
static uint64_t put_labels(struct dsu_ctf_buffer *out, const bt_field_class *class, bool is_signed)
{
	uint64_t count = 0;

	if (!is_a(bt_field_class_get_type(class), BT_FIELD_CLASS_TYPE_ENUMERATION))
		return 0;
	for (uint64_t i = 0; i < bt_field_class_enumeration_get_mapping_count(class); i++)
		count += is_signed ? PUT_RANGES(signed) : PUT_RANGES(unsigned);
	return count;
}

static enum method describe_scalar(struct dsu_ctf_buffer *out, const bt_field_class *class,
				   bt_field_class_type type)
{
	bool is_signed = is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);
	bool is_single = type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL;

	if (is_a(type, BT_FIELD_CLASS_TYPE_INTEGER)) {
		put_type(out, is_signed ? DSU_CTF_SIGNED : DSU_CTF_UNSIGNED,
			 (bt_field_class_integer_get_field_value_range(class) + 7) / 8,
			 bt_field_class_integer_get_preferred_display_base(class) == 16,
			 put_labels(NULL, class, is_signed));
		put_labels(out, class, is_signed);
		return is_signed ? GET_SIGNED : GET_UNSIGNED;
	}
	if (type == BT_FIELD_CLASS_TYPE_STRING) {
		put_type(out, DSU_CTF_STRING, 0, false, 0);
		return GET_STRING;
	}
	if (is_a(type, BT_FIELD_CLASS_TYPE_REAL)) {
		put_type(out, DSU_CTF_REAL, is_single ? sizeof(float) : sizeof(double), false, 0);
		return is_single ? GET_SINGLE : GET_DOUBLE;
	}
	if (type == BT_FIELD_CLASS_TYPE_BOOL) {
		put_type(out, DSU_CTF_BOOL, 0, false, 0);
		return GET_BOOL;
	}
	if (is_a(type, BT_FIELD_CLASS_TYPE_BIT_ARRAY)) {
		put_type(out, DSU_CTF_UNSIGNED, sizeof(uint64_t), true, 0);
		return GET_BITS;
	}
#if DSU_BABELTRACE_2_1
	if (is_a(type, BT_FIELD_CLASS_TYPE_BLOB)) {
		put_type(out, DSU_CTF_ARRAY, 0, false, 1);
		dsu_ctf_put_text(out, "");
		put_type(out, DSU_CTF_UNSIGNED, 1, true, 0);
		return GET_BLOB;
	}
#endif
	put_type(out, DSU_CTF_ABSENT, 0, false, 0);
	return GET_NOTHING;
}

/* An option is a variant whose first part is absent. */
static const bt_field_class *part_of(const bt_field_class *class, enum method method, uint64_t i,
				     const char **name)
{
	const bt_field_class_structure_member *member;

	*name = "";
	if (method == GET_ARRAY)
		return bt_field_class_array_borrow_element_field_class_const(class);
	if (method == GET_OPTION)
		return i ? bt_field_class_option_borrow_field_class_const(class) : NULL;
	if (method == GET_VARIANT)
		return bt_field_class_variant_option_borrow_field_class_const(
			bt_field_class_variant_borrow_option_by_index_const(class, i));
	member = bt_field_class_structure_borrow_member_by_index_const(class, i);
	*name = bt_field_class_structure_member_get_name(member);
	return bt_field_class_structure_member_borrow_field_class_const(member);
}

static void describe_type(struct planner *planner, const bt_field_class *class, int depth)
{
	bt_field_class_type type =
		class && depth <= DSU_CTF_DEPTH_MAX ? bt_field_class_get_type(class) : 0;
	size_t index = planner->steps.count;
	enum dsu_ctf_kind kind = DSU_CTF_VARIANT;
	struct step step;
	const char *name;

	if (type == BT_FIELD_CLASS_TYPE_STRUCTURE) {
		step = (struct step){ GET_STRUCT, bt_field_class_structure_get_member_count(class),
				      0 };
		kind = DSU_CTF_STRUCT;
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_ARRAY)) {
		step = (struct step){ GET_ARRAY, 1, 0 };
		kind = DSU_CTF_ARRAY;
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_VARIANT)) {
		step = (struct step){ GET_VARIANT, bt_field_class_variant_get_option_count(class),
				      0 };
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_OPTION)) {
		step = (struct step){ GET_OPTION, 2, 0 };
	} else {
		step = (struct step){ describe_scalar(planner->out, class, type), 0, 1 };
	}
	must(dsu_vector_push(&planner->steps, step));
	if (step.span)
		return;
	put_type(planner->out, kind, 0, false, step.parts);
	for (uint32_t i = 0; i < step.parts; i++) {
		const bt_field_class *part = part_of(class, step.method, i, &name);

		dsu_ctf_put_text(planner->out, name);
		describe_type(planner, part, depth + 1);
	}
	planner->steps.items[index].span = planner->steps.count - index;
}

static struct dsu_key key_of(const void *class)
{
	return (struct dsu_key){ .low = (uintptr_t) class };
}

static void describe_classes(struct dsu_ctf_buffer *out, struct source *source,
			     const bt_stream_class *type)
{
	size_t start = begin_record(out, DSU_CTF_RECORD_CLASSES, 0);
	uint64_t count = bt_stream_class_get_event_class_count(type);
	struct planner planner = { .out = out };
	void *mark = malloc(1);

	must(mark && dsu_table_put(&source->described, key_of(type), mark));
	dsu_ctf_put_number(out, bt_stream_class_get_id(type));
	dsu_ctf_put_number(out, count);
	for (uint64_t i = 0; i < count; i++) {
		const bt_event_class *class =
			bt_stream_class_borrow_event_class_by_index_const(type, i);
		struct plan *plan;

		planner.steps.count = 0;
		dsu_ctf_put_text(out, bt_event_class_get_name(class) ?: "unnamed");
		dsu_ctf_put_text(out, bt_event_class_get_emf_uri(class) ?: "");
		describe_type(&planner,
			      bt_stream_class_borrow_event_common_context_field_class_const(type),
			      0);
		describe_type(&planner,
			      bt_event_class_borrow_specific_context_field_class_const(class), 0);
		describe_type(&planner, bt_event_class_borrow_payload_field_class_const(class), 0);
		plan = malloc(sizeof(*plan) + planner.steps.count * sizeof(struct step));
		must(plan && dsu_table_put(&source->described, key_of(class), plan));
		plan->index = i;
		memcpy(plan->steps, planner.steps.items, planner.steps.count * sizeof(struct step));
	}
	free(planner.steps.items);
	end_record(out, start);
}

static void describe_trace(struct dsu_ctf_buffer *out, const bt_trace *trace)
{
	size_t start = begin_record(out, DSU_CTF_RECORD_TRACE, 0);

	for (uint64_t i = 0; i < bt_trace_get_environment_entry_count(trace); i++) {
		const bt_value *value;
		char number[32] = "";
		const char *name;

		bt_trace_borrow_environment_entry_by_index_const(trace, i, &name, &value);
		if (bt_value_is_signed_integer(value))
			snprintf(number, sizeof(number), "%" PRId64,
				 bt_value_integer_signed_get(value));
		else if (bt_value_is_unsigned_integer(value))
			snprintf(number, sizeof(number), "%" PRIu64,
				 bt_value_integer_unsigned_get(value));
		dsu_ctf_put_text(out, name);
		dsu_ctf_put_text(out,
				 bt_value_is_string(value) ? bt_value_string_get(value) : number);
	}
	end_record(out, start);
}

static bool identify_clock(const bt_clock_class *clock, uint8_t identity[16])
{
	bt_uuid uuid;

#if DSU_BABELTRACE_2_1
	if (bt_clock_class_get_graph_mip_version(clock)) {
		const char *uid = bt_clock_class_get_uid(clock);

		return uid && !uuid_parse(uid, identity);
	}
#endif
	uuid = bt_clock_class_get_uuid(clock);
	if (uuid)
		memcpy(identity, uuid, 16);
	return uuid;
}

static struct dsu_ctf_clock describe_clock(const bt_clock_class *class)
{
	struct dsu_ctf_clock clock = { .hz = bt_clock_class_get_frequency(class),
				       .from_epoch = bt_clock_class_origin_is_unix_epoch(class),
				       .origin_ns = INT64_MIN };
	int64_t origin_ns;

	if (bt_clock_class_cycles_to_ns_from_origin(class, 0, &origin_ns)) {
		bt_current_thread_clear_error();
		return clock;
	}
	clock.origin_ns = origin_ns;
	clock.has_identity = identify_clock(class, clock.identity);
	return clock;
}

static void begin_stream(struct dsu_ctf_buffer *out, struct stream *self, const bt_stream *stream)
{
	const bt_stream_class *type = bt_stream_borrow_class_const(stream);
	const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(type);
	struct dsu_ctf_stream_facts facts = { .file = DSU_CTF_UNKNOWN,
					      .class = bt_stream_class_get_id(type),
					      .id = bt_stream_get_id(stream) };
	struct source *source = self->source;
	struct stat st;

	bt_stream_get_ref(stream);
	self->stream = stream;
	self->has_clock = clock;
	if (clock)
		facts.clock = describe_clock(clock);
	if (!stat(bt_stream_get_name(stream) ?: "", &st))
		facts.file = (uintptr_t)dsu_table_get(&source->files,
						      (struct dsu_key){ st.st_dev, st.st_ino }) -
			     1ULL;
	if (!source->described.count)
		describe_trace(out, bt_stream_borrow_trace_const(stream));
	if (!dsu_table_get(&source->described, key_of(type)))
		describe_classes(out, source, type);
	dsu_ctf_put_record(out, DSU_CTF_RECORD_STREAM, 0, &facts, sizeof(facts));
}

static void put_compound(struct dsu_ctf_buffer *out, const struct step *step,
			 const bt_field *field);

static inline void put_value(struct dsu_ctf_buffer *out, const struct step *step,
			     const bt_field *field)
{
	int64_t integer;

	if (step->method == GET_UNSIGNED) {
		dsu_ctf_put_number(out, bt_field_integer_unsigned_get_value(field));
	} else if (step->method == GET_SIGNED) {
		integer = bt_field_integer_signed_get_value(field);
		dsu_ctf_put_number(out, (uint64_t)integer << 1 ^ (uint64_t)(integer >> 63));
	} else if (step->method == GET_STRING) {
		/* Babeltrace 2.0 leaves an earlier text in an empty string, and its sink would write that. */
		if (unlikely(!bt_field_string_get_length(field)))
			must(!bt_field_string_set_value((bt_field *)field, ""));
		dsu_ctf_put_text(out, bt_field_string_get_value(field));
	} else {
		put_compound(out, step, field);
	}
}

static void put_real(struct dsu_ctf_buffer *out, double real)
{
	dsu_ctf_put_number(out, dsu_load64(&real));
}

static void put_choice(struct dsu_ctf_buffer *out, const struct step *step, uint64_t index,
		       const bt_field *field)
{
	dsu_ctf_put_number(out, index);
	for (step++; index; index--)
		step += step->span;
	put_value(out, step, field);
}

static void put_compound(struct dsu_ctf_buffer *out, const struct step *step, const bt_field *field)
{
	const struct step *part = step + 1;
	uint64_t count;

	switch (step->method) {
	case GET_STRUCT:
		for (uint32_t i = 0; i < step->parts; i++, part += part->span)
			put_value(out, part,
				  bt_field_structure_borrow_member_field_by_index_const(field, i));
		break;
	case GET_ARRAY:
		count = bt_field_array_get_length(field);
		dsu_ctf_put_number(out, count);
		for (uint64_t i = 0; i < count; i++)
			put_value(out, part,
				  bt_field_array_borrow_element_field_by_index_const(field, i));
		break;
	case GET_VARIANT:
		put_choice(out, step, bt_field_variant_get_selected_option_index(field),
			   bt_field_variant_borrow_selected_option_field_const(field));
		break;
	case GET_OPTION:
		field = bt_field_option_borrow_field_const(field);
		put_choice(out, step, !!field, field);
		break;
	case GET_BOOL:
		dsu_ctf_put_number(out, bt_field_bool_get_value(field));
		break;
	case GET_BITS:
		dsu_ctf_put_number(out, bt_field_bit_array_get_value_as_integer(field));
		break;
	case GET_SINGLE:
		put_real(out, bt_field_real_single_precision_get_value(field));
		break;
	case GET_DOUBLE:
		put_real(out, bt_field_real_double_precision_get_value(field));
		break;
#if DSU_BABELTRACE_2_1
	case GET_BLOB:
		count = bt_field_blob_get_length(field);
		dsu_ctf_put_number(out, count);
		for (uint64_t i = 0; i < count; i++)
			dsu_ctf_put_number(out, bt_field_blob_get_data_const(field)[i]);
		break;
#endif
	default:
		break;
	}
}

/* This gives the time that the function @get finds in the message, if it @has one. */
#define TIME(has, get) ((has) ? bt_clock_snapshot_get_value(get(message)) : DSU_CTF_UNKNOWN)

static void put_event(struct dsu_ctf_buffer *out, struct stream *self, const bt_message *message)
{
	static const bt_field *(*const scopes[SCOPES])(const bt_event *) = {
		bt_event_borrow_common_context_field_const,
		bt_event_borrow_specific_context_field_const,
		bt_event_borrow_payload_field_const,
	};
	const bt_event *event = bt_message_event_borrow_event_const(message);
	const struct plan *plan =
		dsu_table_get(&self->source->described, key_of(bt_event_borrow_class_const(event)));
	const struct step *step = plan->steps;
	size_t start = begin_record(out, DSU_CTF_RECORD_EVENT + plan->index,
				    TIME(self->has_clock,
					 bt_message_event_borrow_default_clock_snapshot_const));

	for (int i = 0; i < SCOPES; i++, step += step->span) {
		if (step->parts)
			put_compound(out, step, scopes[i](event));
	}
	end_record(out, start);
}

static uint64_t member(const bt_field *context, const char *name, uint64_t fallback)
{
	const bt_field *field =
		context ? bt_field_structure_borrow_member_field_by_name_const(context, name) :
			  NULL;
	bt_field_class_type type = field ? bt_field_get_class_type(field) : 0;

	if (is_a(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return bt_field_integer_unsigned_get_value(field);
	if (is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return bt_field_integer_signed_get_value(field);
	return fallback;
}

static void put_packet(struct dsu_ctf_buffer *out, const bt_stream_class *type,
		       const bt_message *message)
{
	const bt_field *context = bt_packet_borrow_context_field_const(
		bt_message_packet_beginning_borrow_packet_const(message));
	struct dsu_ctf_place place = { member(context, "cpu_id", DSU_CTF_UNKNOWN),
				       member(context, "generation", 0) };

	dsu_ctf_put_record(out, DSU_CTF_RECORD_PACKET,
			   TIME(bt_stream_class_packets_have_beginning_default_clock_snapshot(type),
				bt_message_packet_beginning_borrow_default_clock_snapshot_const),
			   &place, sizeof(place));
}

#define PUT_LOSS(what, kind)                                                                               \
	do {                                                                                               \
		bool timed =                                                                               \
			bt_stream_class_discarded_##what##_have_default_clock_snapshots(type);             \
		struct dsu_ctf_loss loss = {                                                               \
			.until = TIME(                                                                     \
				timed,                                                                     \
				bt_message_discarded_##what##_borrow_end_default_clock_snapshot_const)     \
		};                                                                                         \
		uint64_t count;                                                                            \
                                                                                                           \
		loss.count = bt_message_discarded_##what##_get_count(message, &count) ==                   \
					     BT_PROPERTY_AVAILABILITY_AVAILABLE ?                          \
				     count :                                                               \
				     DSU_CTF_UNKNOWN;                                                      \
		dsu_ctf_put_record(                                                                        \
			out, kind,                                                                         \
			TIME(timed,                                                                        \
			     bt_message_discarded_##what##_borrow_beginning_default_clock_snapshot_const), \
			&loss, sizeof(loss));                                                              \
	} while (0)

void encode_message(struct dsu_ctf_buffer *out, struct stream *self, const bt_message *message)
{
	bt_message_type kind = bt_message_get_type(message);
	const bt_stream_class *type;

	if (likely(kind == BT_MESSAGE_TYPE_EVENT)) {
		put_event(out, self, message);
		return;
	}
	if (kind == BT_MESSAGE_TYPE_STREAM_BEGINNING)
		begin_stream(out, self, bt_message_stream_beginning_borrow_stream_const(message));
	type = bt_stream_borrow_class_const(self->stream);
	if (kind == BT_MESSAGE_TYPE_PACKET_BEGINNING)
		put_packet(out, type, message);
	else if (kind == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
		PUT_LOSS(events, DSU_CTF_RECORD_LOST_EVENTS);
	else if (kind == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
		PUT_LOSS(packets, DSU_CTF_RECORD_LOST_PACKETS);
	else if (kind == BT_MESSAGE_TYPE_PACKET_END)
		dsu_ctf_put_record(
			out, DSU_CTF_RECORD_PACKET_END,
			TIME(bt_stream_class_packets_have_end_default_clock_snapshot(type),
			     bt_message_packet_end_borrow_default_clock_snapshot_const),
			NULL, 0);
}
