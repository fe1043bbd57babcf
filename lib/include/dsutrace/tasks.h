/* SPDX-License-Identifier: MIT */
/*
 * What a task scheduler or a dataflow runtime tells dsutrace. A task, or an agent, is a piece of
 * work with a name. It runs once or several times for each frame, and frames are numbered upwards.
 * Each run is the span task:NAME.
 */
#ifndef DSUTRACE_TASKS_H
#define DSUTRACE_TASKS_H

#include <dsutrace/tracepoint.h>

/* At file scope, as for all declarations here. */
#define DSU_DECLARE_TASK(name)                                      \
	DSU_DECLARE_TRACEPOINT(task, name##__in,                    \
			       (DSU_DEC_FIELD(uint32_t, frame),     \
				DSU_DEC_FIELD(uint32_t, instance))) \
	DSU_DECLARE_TRACEPOINT(task, name##__out, ())

/* No run of @after for frame N begins until all runs of @before for frame N - @lag have ended. */
/* clang-format off */
#if defined(DSU_TRACE_DISABLE) || (defined(__linux__) && !defined(DSU_PORT))
#define DSU_DECLARE_DEPENDENCY(before, after, lag)
#else
#define DSU_DECLARE_DEPENDENCY(before, after, lag)					\
	__asm__(".pushsection " DSU__SECTION_TRACEPOINTS ", \"\", %progbits\n"		\
		"1: .2byte 2f - 1b, " DSU__QUOTE(DSU__ENTRY_DEPENDENCY) "\n"		\
		".4byte " DSU__QUOTE(lag) "\n"						\
		".asciz \"task:" #before "\", \"task:" #after "\"\n"			\
		"2: .popsection");
#endif
/* clang-format on */

/* On the thread that does the work. @instance tells apart the runs of one frame. */
#define dsu_hook_task_begin(name, frame, instance) dsu_tracepoint(task, name##__in, frame, instance)
#define dsu_hook_task_end(name) dsu_tracepoint(task, name##__out)

DSU_DECLARE_TRACEPOINT(channel, send__in, (DSU_DEC_FIELD(uint32_t, channel)))
DSU_DECLARE_TRACEPOINT(channel, send__out,
		       (DSU_DEC_FIELD(uint32_t, channel), DSU_DEC_FIELD(uint32_t, token)))
DSU_DECLARE_TRACEPOINT(channel, receive__in, (DSU_DEC_FIELD(uint32_t, channel)))
DSU_DECLARE_TRACEPOINT(channel, receive__out,
		       (DSU_DEC_FIELD(uint32_t, channel), DSU_DEC_FIELD(uint32_t, token)))

/*
 * For tasks that hand each other tokens. A channel's number is unique on its card, and its tokens are
 * numbered upwards. A send lies within a task, includes any wait for room, and ends before the
 * receiver can see the token. A receive belongs to the task that it lies in, or else to the thread's next.
 */
#define dsu_hook_send_begin(number) dsu_tracepoint(channel, send__in, number)
#define dsu_hook_send_end(number, token) dsu_tracepoint(channel, send__out, number, token)
#define dsu_hook_receive_begin(number) dsu_tracepoint(channel, receive__in, number)
#define dsu_hook_receive_end(number, token) dsu_tracepoint(channel, receive__out, number, token)

#endif
