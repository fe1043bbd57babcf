/* SPDX-License-Identifier: MIT */
/* What events mean, and which of their fields holds what. It is bound once for each class. */
#ifndef DSU_MODEL_VOCABULARY_H
#define DSU_MODEL_VOCABULARY_H

#include "timeline/timeline.h"

/* Further warnings would bury the first. */
#define DSU_VOCABULARY_WARNINGS_MAX 16

enum dsu_role {
	DSU_ROLE_NONE,
	/* All events of the provider dsu have this role, unless a row gives them another. */
	DSU_ROLE_NOTE,

	/* These say which threads there are, and which of them run. */
	DSU_ROLE_THREAD_START,
	DSU_ROLE_THREAD_END,
	DSU_ROLE_THREAD_NAME,
	DSU_ROLE_EXEC,
	DSU_ROLE_PRIORITY,
	DSU_ROLE_WAIT,
	DSU_ROLE_SWITCH,
	DSU_ROLE_SWITCH_OUT,
	DSU_ROLE_SWITCH_IN,
	DSU_ROLE_READY,

	/* One thread signals an object, and another's wait for it is over. */
	DSU_ROLE_WAKE,
	DSU_ROLE_WOKEN,
	/* A scheduler that has no idle thread finds none that can run, and then one again. */
	DSU_ROLE_CORE_SLEEP,
	DSU_ROLE_CORE_RESUME,
	DSU_ROLE_LOCK_REQUEST,
	DSU_ROLE_LOCK_ACQUIRED,
	DSU_ROLE_UNLOCK,
	/* A wait for a condition lets go of its mutex, and comes back with it. */
	DSU_ROLE_CONDITION_WAIT,
	DSU_ROLE_CONDITION_RETURN,
	/* A program signals a condition or a semaphore; begins a wait that needs no mutex; ends that. */
	DSU_ROLE_SIGNAL,
	DSU_ROLE_AWAIT,
	DSU_ROLE_AWAITED,
	/* The threads of a parallel region begin and end their work together. */
	DSU_ROLE_TEAM,
	/* The kernel runs a timer's function, in the midst of whichever thread has the CPU. */
	DSU_ROLE_TIMER,

	/* These say which objects and interrupts an RTOS has. */
	DSU_ROLE_OBJECT_CREATE,
	DSU_ROLE_OBJECT,
	DSU_ROLE_OBJECT_DELETE,
	DSU_ROLE_INTERRUPT_NAME,
	/* A call on a semaphore, on a queue or for a notification has its result. */
	DSU_ROLE_GIVE,
	DSU_ROLE_TAKE,
	DSU_ROLE_SEND,
	DSU_ROLE_RECEIVE,
	DSU_ROLE_NOTIFY,
	DSU_ROLE_NOTIFIED,

	DSU_ROLE_QUEUE_PUSH,
	DSU_ROLE_QUEUE_POP,
	DSU_ROLE_QUEUE_CONNECT,
	DSU_ROLE_QUEUE_CONNECTED,
	DSU_ROLE_CLUSTER_SEND,
	DSU_ROLE_CLUSTER_RECEIVE,
	DSU_ROLE_TRANSFER,

	DSU_ROLE_MPI_SEND,
	DSU_ROLE_MPI_RECEIVE,
	DSU_ROLE_MPI_COMMUNICATOR,
	DSU_ROLE_MPI_CALL,

	DSU_ROLE_FIRING,
	DSU_ROLE_TOKEN_SEND,
	DSU_ROLE_TOKEN_RECEIVE,
	DSU_ROLE_SAMPLE,

	/* A function is known by its address, and the files of its process give it a name. */
	DSU_ROLE_FUNCTION,
	DSU_ROLE_FILE_MAPPED,
	DSU_ROLE_FILE_BUILD_ID,

	/* An edge of an interrupt says which that is. */
	DSU_ROLE_INTERRUPT,
	DSU_ROLES,
};

/* These make the sets of roles that sinks ask for. */
#define DSU_ROLE_BIT(name) BIT_ULL(DSU_ROLE_##name)
#define DSU_ROLE_RANGE(first, last) (2 * DSU_ROLE_BIT(last) - DSU_ROLE_BIT(first))

/* A slot is a thing that a role needs to know. A row says which field holds it. */
/* clang-format off */
#define DSU_SLOTS(X)									\
	X(THREAD, thread) X(NAME, name) X(PID, pid) X(NAMESPACE, namespace)		\
	X(LOCAL_THREAD, local_thread) X(FROM, from) X(TO, to) X(FROM_NAME, from_name)	\
	X(TO_NAME, to_name) X(STATE, state) X(OBJECT, object) X(RESULT, result)		\
	X(CARD, card) X(QUEUE, queue) X(SEQUENCE, sequence) X(DIRECTION, direction)	\
	X(SIZE, size) X(RANK, rank) X(SENDS, sends) X(RECEIVES, receives)		\
	X(COLLECTIVES, collectives) X(FRAME, frame) X(INSTANCE, instance)		\
	X(CHANNEL, channel) X(TOKEN, token) X(ADDRESS, address) X(PATH, path)		\
	X(BUILD_ID, build_id) X(PRIORITY, priority) X(FROM_PRIORITY, from_priority)	\
	X(CPU, cpu) X(NUMBER, number) X(REASON, reason) X(BASE, base) X(ORDER, order)	\
	X(KIND, kind) X(CAPACITY, capacity) X(DEPTH, depth)
/* clang-format on */
#define DSU_SLOT_ENUMERATOR(upper, lower) DSU_SLOT_##upper,

enum dsu_slot {
	DSU_SLOTS(DSU_SLOT_ENUMERATOR) DSU_SLOT_COUNT
};

/* The detail of a queue's or a cluster's message says who has seen it. */
enum dsu_party {
	DSU_PARTY_FIRMWARE,
	DSU_PARTY_PROGRAM,
	DSU_PARTY_DRIVER,
	DSU_PARTIES,
};

/* The detail of a lock's request or acquisition. Without one, a result of 0 means success. */
enum {
	DSU_ACQUIRED_SHARED = 1,
	DSU_ACQUIRED_IF_TRUE,
};

/* The detail of DSU_ROLE_SIGNAL, if it is for all who wait. */
#define DSU_SIGNAL_ALL 1

/* The detail of DSU_ROLE_AWAIT says for what. */
enum dsu_await {
	DSU_AWAIT_NOTHING,
	DSU_AWAIT_LOCK,
	DSU_AWAIT_CONDITION,
	DSU_AWAIT_FUTEX,
	DSU_AWAIT_SEMAPHORE,
	DSU_AWAIT_BARRIER,
	DSU_AWAIT_TEAM,
	DSU_AWAIT_THREAD,
};

/* The detail of DSU_ROLE_TEAM. A thread leaves with its share of the region, and with each task. */
enum {
	DSU_TEAM_FORK,
	DSU_TEAM_ENTER,
	DSU_TEAM_LEAVE,
	/* A thread has waited for tasks; the one that has made the team, for all of it. */
	DSU_TEAM_TASKS_DONE,
	DSU_TEAM_JOIN,
};

/* The detail of DSU_ROLE_TIMER, unless the function is over. */
#define DSU_TIMER_BEGINS 1

/* The detail of DSU_ROLE_THREAD_END, if the event comes some time after the thread's last. */
#define DSU_END_IS_LATE 1
/* This one says that the thread has run for the last time, whatever else has been seen of it. */
#define DSU_END_IS_PAST 2

/* The detail of DSU_ROLE_READY. Without one, the event marks the start of the wake-up. */
enum {
	DSU_READY_IS_LATE = 1,
	DSU_READY_IS_NEW,
};

/* The detail of DSU_ROLE_INTERRUPT, if it is a softirq. */
#define DSU_INTERRUPT_IS_SOFT 1

/* The detail of DSU_ROLE_MPI_CALL is a set of these. */
enum {
	DSU_MPI_SENDS = 1 << 0,
	DSU_MPI_RECEIVES = 1 << 1,
	DSU_MPI_WAITS = 1 << 2,
	DSU_MPI_COLLECTIVE = 1 << 3,
	DSU_MPI_INITIALIZES = 1 << 4,
	DSU_MPI_FINALIZES = 1 << 5,
};

/* What kind of thing a span is. It may be several. */
enum dsu_span_trait {
	DSU_SPAN_INTERRUPT = 1 << 0,
	/* The kernel does it on the thread's behalf, or in its midst. */
	DSU_SPAN_IN_KERNEL = 1 << 1,
	DSU_SPAN_SYSCALL = 1 << 2,
	/* Its thread cannot be switched out while it lasts. */
	DSU_SPAN_ATOMIC = 1 << 3,
	/* Its edges pair only if the trace says whose they are, since threads share a CPU. */
	DSU_SPAN_NEEDS_THREAD = 1 << 4,
	/* Its end need not say which function it is of. */
	DSU_SPAN_FUNCTION = 1 << 5,
	DSU_SPAN_TASK = 1 << 6,
	DSU_SPAN_TOKEN_SEND = 1 << 7,
	DSU_SPAN_TOKEN_RECEIVE = 1 << 8,
	/* A DMA engine moves data while it lasts. */
	DSU_SPAN_TRANSFER = 1 << 9,
	DSU_SPAN_IN_LIBRARY = 1 << 10,
	DSU_SPAN_IN_DRIVER = 1 << 11,
	/* It lasts until another thread, a device or a timer lets it end. */
	DSU_SPAN_WAITS = 1 << 12,
	/* It is of a module that sees how a program's threads wait for each other. */
	DSU_SPAN_OF_THREADS = 1 << 13,
	/* It is input or output, which may wait for another thread at the other end. */
	DSU_SPAN_MAY_WAIT = 1 << 14,
};

struct dsu_meaning {
	enum dsu_role role;
	unsigned int detail;
	/* A catalogue has given it. */
	bool is_declared;
	/* This is the kind of a lock, for people. */
	const char *label;
	/* The field for each slot. Only a slot that the role can do without may have NULL. */
	const char *fields[DSU_SLOT_COUNT];
};

struct dsu_class_meaning {
	/* The span that such an event begins or ends, or -1. */
	int32_t span;
	bool begins;
	uint8_t role; /* enum dsu_role */
	/* This is NULL for DSU_ROLE_NONE and DSU_ROLE_NOTE. */
	struct dsu_meaning *meaning;
};

struct dsu_vocabulary {
	/* By class. */
	struct dsu_class_meaning *classes;
	size_t class_count;
	/* This has a bit for each role that some class has. */
	uint64_t roles;
	/* Some firmware switches threads by events of its own, which alone say whose the others are. */
	bool has_own_switches;
	/* By span. They grow during a reading, as functions are met. */
	dsu_strings span_names;
	DSU_VECTOR(uint16_t) span_traits;
	struct dsu_table span_numbers;
	/* This leads from the name of an event that has a role to that. */
	struct dsu_table roles_by_name;
	/* Each names an event that cannot be understood, and why. */
	DSU_VECTOR(char *) warnings;
};

/**
 * dsu_vocabulary_bind() - Find out what each class of a timeline means.
 * @vocabulary: receives the result; the caller frees it, also after a failure
 * @timeline: an open timeline, which outlives @vocabulary
 *
 * A known event that lacks a field that its role needs gets a warning and no role.
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_vocabulary_bind(struct dsu_vocabulary *vocabulary,
				      const struct dsu_timeline *timeline);
void dsu_vocabulary_free(struct dsu_vocabulary *vocabulary);

/* This keeps a warning, unless it has the same already. It gives false if memory is short. */
__attribute__((format(printf, 2, 3))) bool dsu_vocabulary_warn(struct dsu_vocabulary *vocabulary,
							       const char *format, ...);

enum dsu_role dsu_role_of(const struct dsu_vocabulary *vocabulary, const char *event);

/* This gives the number of the span with this name, or -1. */
int32_t dsu_find_span(const struct dsu_vocabulary *vocabulary, const char *name);
/* This does the same, but adds a span that is not there yet. It gives -1 if memory is short. */
int32_t dsu_add_span(struct dsu_vocabulary *vocabulary, const char *name, unsigned int traits);
/* This gives the span that events of this name begin or end by their suffix, or -1. */
int32_t dsu_span_of_edge(const struct dsu_vocabulary *vocabulary, const char *event);

static inline const struct dsu_class_meaning *dsu_class_meaning(
	const struct dsu_vocabulary *vocabulary, const struct dsu_event *event)
{
	return &vocabulary->classes[event->class->index];
}

/* This gives NULL if the event's class has no field for the slot. */
static inline const struct dsu_value *dsu_slot(const struct dsu_meaning *meaning,
					       const struct dsu_event *event, enum dsu_slot slot)
{
	return meaning->fields[slot] ? dsu_event_listed_field(event, meaning->fields[slot]) : NULL;
}

static inline uint64_t dsu_slot_number(const struct dsu_meaning *meaning,
				       const struct dsu_event *event, enum dsu_slot slot)
{
	const struct dsu_value *value = dsu_slot(meaning, event, slot);

	return dsu_value_is_integer(value) ? value->bits : 0;
}

static inline const char *dsu_slot_text(const struct dsu_meaning *meaning,
					const struct dsu_event *event, enum dsu_slot slot)
{
	const struct dsu_value *value = dsu_slot(meaning, event, slot);

	return value && value->type == DSU_TYPE_STRING ? value->string : "";
}

#endif
