// SPDX-License-Identifier: MIT
/* The numbers are those of perfetto_trace.proto. */
#include "export/perfetto_kernel.h"

#include "export/processes.h"
#include "export/protobuf.h"

enum {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_SYSTEM_INFO = 45
};
enum {
	SYSTEM_UTSNAME = 1
};
enum {
	UTSNAME_SYSNAME = 1,
	UTSNAME_VERSION,
	UTSNAME_RELEASE
};
enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2
};
enum {
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SWITCH = 4,
	FTRACE_WAKEUP = 17,
	FTRACE_WAKING = 20,
	FTRACE_SOFTIRQ_ENTRY = 24,
	FTRACE_SOFTIRQ_EXIT = 25,
	FTRACE_IRQ_ENTRY = 36,
	FTRACE_IRQ_EXIT = 37,
	FTRACE_WAKEUP_NEW = 114,
};
enum {
	SWITCH_PREV_COMM = 1,
	SWITCH_NEXT_COMM = 5,
	SWITCH_NEXT_PID,
	SWITCH_NEXT_PRIO
};

/* From this release on, Linux reports a thread's state as one of these bits, or as one below them. */
#define REPORTING_RELEASE "4.14"
#define REPORTED_DEAD 0x10
#define REPORTED_IDLE 0x80
#define REPORTED_PREEMPTED 0x100
/* These are bits of the scheduler's own state, in those releases. */
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_STATE_MAX 0x1000

/* A list has the slots in the order of Perfetto's fields. */
#define SKIPPED DSU_SLOT_COUNT
#define LAST (DSU_SLOT_COUNT + 1)

static const uint8_t *slots_of(const struct dsu_class_meaning *bound)
{
	static const uint8_t of_switch[] = { DSU_SLOT_FROM_NAME,     DSU_SLOT_FROM,
					     DSU_SLOT_FROM_PRIORITY, DSU_SLOT_STATE,
					     DSU_SLOT_TO_NAME,	     DSU_SLOT_TO,
					     DSU_SLOT_PRIORITY,	     LAST };
	static const uint8_t of_ready[] = { DSU_SLOT_NAME, DSU_SLOT_THREAD, DSU_SLOT_PRIORITY,
					    SKIPPED,	   DSU_SLOT_CPU,    LAST };
	static const uint8_t of_entry[] = { DSU_SLOT_NUMBER, DSU_SLOT_NAME, LAST };
	static const uint8_t of_exit[] = { DSU_SLOT_NUMBER, DSU_SLOT_RESULT, LAST };

	if (bound->role == DSU_ROLE_INTERRUPT)
		return bound->begins ? of_entry : of_exit;
	return bound->role == DSU_ROLE_SWITCH ? of_switch : of_ready;
}

uint32_t dsu_perfetto_ftrace_number(const struct dsu_class_meaning *bound)
{
	switch (bound->role) {
	case DSU_ROLE_SWITCH:
		return FTRACE_SWITCH;
	case DSU_ROLE_READY:
		if (bound->meaning->detail == DSU_READY_IS_NEW)
			return FTRACE_WAKEUP_NEW;
		return bound->meaning->detail == DSU_READY_IS_LATE ? FTRACE_WAKEUP : FTRACE_WAKING;
	case DSU_ROLE_INTERRUPT:
		if (bound->span < 0)
			return 0;
		if (bound->meaning->detail == DSU_INTERRUPT_IS_SOFT)
			return bound->begins ? FTRACE_SOFTIRQ_ENTRY : FTRACE_SOFTIRQ_EXIT;
		return bound->begins ? FTRACE_IRQ_ENTRY : FTRACE_IRQ_EXIT;
	default:
		return 0;
	}
}

void dsu_perfetto_kernel_init(struct dsu_perfetto_kernel *self, struct dsu_model *model)
{
	*self = (struct dsu_perfetto_kernel){ .model = model };
	dsu_vector_for_each(source, &model->timeline->sources) {
		if ((*source)->domain != DSU_DOMAIN_KERNEL || (*source)->core == DSU_NOWHERE)
			continue;
		self->cpus_per_host = MAX(self->cpus_per_host, (*source)->core + 1U);
		self->kernel = self->kernel ?: &(*source)->clock->kernel;
	}
}

/* Perfetto decodes the states of threads by the release, and takes none for Linux 4.4. */
void dsu_put_perfetto_system_info(const struct dsu_perfetto_kernel *self, struct dsu_output *out)
{
	size_t info = pb_open(out, PACKET_SYSTEM_INFO), utsname = pb_open(out, SYSTEM_UTSNAME);

	pb_string(out, UTSNAME_SYSNAME, "Linux");
	if (!*self->kernel->release)
		pb_string(out, UTSNAME_VERSION, "or later; the trace does not name its kernel");
	pb_string(out, UTSNAME_RELEASE,
		  *self->kernel->release ? self->kernel->release : REPORTING_RELEASE);
	pb_close(out, utsname);
	pb_close(out, info);
}

/* Older LTTng gives the scheduler's own state where the kernel's tracepoint would report another. */
static uint64_t reported_state(const struct dsu_kernel *kernel, uint64_t state)
{
	if (*kernel->release && strverscmp(kernel->release, REPORTING_RELEASE) < 0)
		return state;
	if (!kernel->has_raw_states && state <= REPORTED_PREEMPTED && !(state & (state - 1)))
		return state;
	if (state & TASK_STATE_MAX)
		return REPORTED_PREEMPTED;
	if (state & TASK_NOLOAD)
		return REPORTED_IDLE;
	return state & TASK_DEAD ? REPORTED_DEAD : state & (TASK_DEAD - 1);
}

static uint64_t cpu_number(const struct dsu_perfetto_kernel *self, const struct dsu_source *source,
			   uint64_t cpu)
{
	return (uint64_t)dsu_source_host(source) * self->cpus_per_host + cpu;
}

static uint64_t translate(const struct dsu_perfetto_kernel *self, const struct dsu_source *source,
			  enum dsu_slot slot, uint64_t number)
{
	switch (slot) {
	case DSU_SLOT_FROM:
	case DSU_SLOT_TO:
	case DSU_SLOT_THREAD:
		return dsu_id_on_host(source, number);
	case DSU_SLOT_FROM_PRIORITY:
	case DSU_SLOT_PRIORITY:
		return number + source->clock->kernel.priority_offset;
	case DSU_SLOT_CPU:
		return cpu_number(self, source, number);
	case DSU_SLOT_STATE:
		return reported_state(&source->clock->kernel, number);
	default:
		return number;
	}
}

static uint32_t running_thread(const struct dsu_perfetto_kernel *self,
			       const struct dsu_event *event, const struct dsu_class_meaning *bound)
{
	const struct dsu_thread *thread;

	if (bound->role == DSU_ROLE_SWITCH)
		return dsu_slot_number(bound->meaning, event, DSU_SLOT_FROM);
	thread = dsu_thread_of(self->model, event);
	return thread ? thread->id : 0;
}

void dsu_put_perfetto_ftrace_event(const struct dsu_perfetto_kernel *self, struct dsu_output *out,
				   const struct dsu_event *event,
				   const struct dsu_class_meaning *bound)
{
	size_t bundle = pb_open(out, PACKET_FTRACE_EVENTS), ftrace, body;
	const uint8_t *slots = slots_of(bound);

	pb_number(out, BUNDLE_CPU, cpu_number(self, event->source, event->source->core));
	ftrace = pb_open(out, BUNDLE_EVENT);
	pb_number(out, FTRACE_TIMESTAMP, MAX(event->ts, 0));
	pb_number(out, FTRACE_PID,
		  dsu_id_on_host(event->source, running_thread(self, event, bound)));
	body = pb_open(out, dsu_perfetto_ftrace_number(bound));
	for (uint32_t i = 0; slots[i] != LAST; i++) {
		const struct dsu_value *value =
			slots[i] == SKIPPED ? NULL : dsu_slot(bound->meaning, event, slots[i]);

		if (value && value->type == DSU_TYPE_STRING)
			pb_string(out, i + 1, value->string);
		else if (dsu_value_is_integer(value))
			pb_number(out, i + 1,
				  translate(self, event->source, slots[i], value->bits));
	}
	pb_close(out, body);
	pb_close(out, ftrace);
	pb_close(out, bundle);
}

void dsu_put_perfetto_switch_to(const struct dsu_perfetto_kernel *self, struct dsu_output *out,
				const struct dsu_source *cpu, const struct dsu_thread *thread,
				int64_t priority, int64_t ts)
{
	size_t bundle = pb_open(out, PACKET_FTRACE_EVENTS), ftrace, body;

	pb_number(out, BUNDLE_CPU, cpu_number(self, cpu, cpu->core));
	ftrace = pb_open(out, BUNDLE_EVENT);
	pb_number(out, FTRACE_TIMESTAMP, MAX(ts, 0));
	pb_number(out, FTRACE_PID, 0);
	body = pb_open(out, FTRACE_SWITCH);
	pb_string(out, SWITCH_PREV_COMM, "swapper");
	pb_string(out, SWITCH_NEXT_COMM, thread->name);
	pb_number(out, SWITCH_NEXT_PID, dsu_id_on_host(cpu, thread->id));
	pb_number(out, SWITCH_NEXT_PRIO, translate(self, cpu, DSU_SLOT_PRIORITY, priority));
	pb_close(out, body);
	pb_close(out, ftrace);
	pb_close(out, bundle);
}
