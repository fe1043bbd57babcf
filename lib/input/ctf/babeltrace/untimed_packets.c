// SPDX-License-Identifier: MIT
/*
 * Babeltrace 2.1.1 aborts on a stream that has a clock but no times in its packets, as Zephyr's are: its
 * plugin gives each packet's beginning a time, and its library forbids that. The plugin finds this
 * function before the library's.
 */
#include "input/ctf/babeltrace/decoder.h"

#include <dlfcn.h>

#if DSU_BABELTRACE_2_1
__attribute__((visibility("default"))) bt_message *
bt_message_packet_beginning_create_with_default_clock_snapshot(bt_self_message_iterator *iterator,
							       const bt_packet *packet,
							       uint64_t time)
{
	static typeof(bt_message_packet_beginning_create_with_default_clock_snapshot) *real;

	if (!bt_stream_class_packets_have_beginning_default_clock_snapshot(
		    bt_stream_borrow_class_const(bt_packet_borrow_stream_const(packet))))
		return bt_message_packet_beginning_create(iterator, packet);
	real = real ?: dlsym(RTLD_NEXT, __func__);
	return real(iterator, packet, time);
}
#endif
