// SPDX-License-Identifier: MIT
/* A copy of one of Babeltrace's messages, with another time or count. It has no call for that. */
#include "input/ctf/babeltrace/decoder.h"

static bool copy_field(bt_field *to, const bt_field *from);

static bool copy_structure(bt_field *to, const bt_field *from)
{
	uint64_t count =
		bt_field_class_structure_get_member_count(bt_field_borrow_class_const(from));

	for (uint64_t i = 0; i < count; i++) {
		if (!copy_field(bt_field_structure_borrow_member_field_by_index(to, i),
				bt_field_structure_borrow_member_field_by_index_const(from, i)))
			return false;
	}
	return true;
}

static bool copy_array(bt_field *to, const bt_field *from)
{
	for (uint64_t i = 0; i < bt_field_array_get_length(from); i++) {
		if (!copy_field(bt_field_array_borrow_element_field_by_index(to, i),
				bt_field_array_borrow_element_field_by_index_const(from, i)))
			return false;
	}
	return true;
}

static bool copy_of_ctf_2(bt_field *to, const bt_field *from, bt_field_class_type type)
{
	if (type == BT_FIELD_CLASS_TYPE_BOOL) {
		bt_field_bool_set_value(to, bt_field_bool_get_value(from));
	} else if (type == BT_FIELD_CLASS_TYPE_BIT_ARRAY) {
		bt_field_bit_array_set_value_as_integer(
			to, bt_field_bit_array_get_value_as_integer(from));
	} else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_OPTION)) {
		from = bt_field_option_borrow_field_const(from);
		bt_field_option_set_has_field(to, !!from);
		return copy_field(bt_field_option_borrow_field(to), from);
#if DSU_BABELTRACE_2_1
	} else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_BLOB)) {
		uint64_t size = bt_field_blob_get_length(from);

		if (type != BT_FIELD_CLASS_TYPE_STATIC_BLOB &&
		    bt_field_blob_dynamic_set_length(to, size))
			return false;
		if (size)
			memcpy(bt_field_blob_get_data(to), bt_field_blob_get_data_const(from),
			       size);
#endif
	} else {
		return false;
	}
	return true;
}

static bool copy_field(bt_field *to, const bt_field *from)
{
	bt_field_class_type type;

	if (!from)
		return true;
	type = bt_field_get_class_type(from);
	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		bt_field_integer_unsigned_set_value(to, bt_field_integer_unsigned_get_value(from));
	else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		bt_field_integer_signed_set_value(to, bt_field_integer_signed_get_value(from));
	else if (type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)
		bt_field_real_single_precision_set_value(
			to, bt_field_real_single_precision_get_value(from));
	else if (type == BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL)
		bt_field_real_double_precision_set_value(
			to, bt_field_real_double_precision_get_value(from));
	else if (type == BT_FIELD_CLASS_TYPE_STRING)
		return !bt_field_string_set_value(to, bt_field_string_get_value(from));
	else if (type == BT_FIELD_CLASS_TYPE_STRUCTURE)
		return copy_structure(to, from);
	else if (type == BT_FIELD_CLASS_TYPE_STATIC_ARRAY)
		return copy_array(to, from);
	else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_DYNAMIC_ARRAY))
		return !bt_field_array_dynamic_set_length(to, bt_field_array_get_length(from)) &&
		       copy_array(to, from);
	else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_VARIANT))
		return !bt_field_variant_select_option_by_index(
			       to, bt_field_variant_get_selected_option_index(from)) &&
		       copy_field(bt_field_variant_borrow_selected_option_field(to),
				  bt_field_variant_borrow_selected_option_field_const(from));
	else
		return copy_of_ctf_2(to, from, type);
	return true;
}

static bt_message *copy_event(bt_self_message_iterator *iterator, const bt_message *message,
			      uint64_t time)
{
	const bt_event *from = bt_message_event_borrow_event_const(message);
	bt_message *copy = bt_message_event_create_with_packet_and_default_clock_snapshot(
		iterator, bt_event_borrow_class_const(from), bt_event_borrow_packet_const(from),
		time);
	bt_event *to = copy ? bt_message_event_borrow_event(copy) : NULL;

	if (to &&
	    copy_field(bt_event_borrow_common_context_field(to),
		       bt_event_borrow_common_context_field_const(from)) &&
	    copy_field(bt_event_borrow_specific_context_field(to),
		       bt_event_borrow_specific_context_field_const(from)) &&
	    copy_field(bt_event_borrow_payload_field(to),
		       bt_event_borrow_payload_field_const(from)))
		return copy;
	bt_message_put_ref(copy);
	return NULL;
}

#define PACKET_EDGE(edge)                                              \
	bt_message_packet_##edge##_create_with_default_clock_snapshot( \
		iterator, bt_message_packet_##edge##_borrow_packet_const(message), verdict->time)

#define DISCARDED(what)                                                                            \
	({                                                                                         \
		bt_message *copy =                                                                 \
			verdict->time == DSU_CTF_UNKNOWN ?                                         \
				bt_message_discarded_##what##_create(iterator, stream) :           \
				bt_message_discarded_##what##_create_with_default_clock_snapshots( \
					iterator, stream, verdict->time, verdict->loss.until);     \
                                                                                                   \
		if (copy && verdict->loss.count != DSU_CTF_UNKNOWN)                                \
			bt_message_discarded_##what##_set_count(copy, verdict->loss.count);        \
		copy;                                                                              \
	})

const bt_message *amend_message(bt_self_message_iterator *iterator, const bt_stream *stream,
				const bt_message *message, const struct dsu_ctf_verdict *verdict)
{
	bt_message_type type = bt_message_get_type(message);

	if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
		return DISCARDED(events);
	if (type == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
		return DISCARDED(packets);
	if (verdict->time != DSU_CTF_UNKNOWN) {
		if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING)
			return PACKET_EDGE(beginning);
		if (type == BT_MESSAGE_TYPE_PACKET_END)
			return PACKET_EDGE(end);
		if (type == BT_MESSAGE_TYPE_EVENT &&
		    verdict->time !=
			    bt_clock_snapshot_get_value(
				    bt_message_event_borrow_default_clock_snapshot_const(message)))
			return copy_event(iterator, message, verdict->time);
	}
	bt_message_get_ref(message);
	return message;
}

const bt_message *take_added_loss(bt_self_message_iterator *iterator, const bt_stream *stream,
				  struct dsu_ctf_verdict *of_packet, uint64_t from)
{
	const bt_stream_class *type = bt_stream_borrow_class_const(stream);
	struct dsu_ctf_verdict *verdict = &(struct dsu_ctf_verdict){ .time = from };
	const bt_message *message;

	if (of_packet->loss.count) {
		verdict->loss = of_packet->loss;
		of_packet->loss.count = 0;
		if (!bt_stream_class_discarded_events_have_default_clock_snapshots(type))
			verdict->time = DSU_CTF_UNKNOWN;
		/* Of a packet's end, the reader may know only the lower bits. */
		else if (verdict->loss.until == DSU_CTF_UNKNOWN)
			return take_added_loss(iterator, stream, of_packet, from);
		message = DISCARDED(events);
	} else if (of_packet->lost_packets) {
		verdict->loss = (struct dsu_ctf_loss){ of_packet->lost_packets, of_packet->time };
		of_packet->lost_packets = 0;
		if (!bt_stream_class_discarded_packets_have_default_clock_snapshots(type))
			verdict->time = DSU_CTF_UNKNOWN;
		message = DISCARDED(packets);
	} else {
		return NULL;
	}
	must(message);
	return message;
}
