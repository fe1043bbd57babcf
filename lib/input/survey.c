// SPDX-License-Identifier: MIT
#include "input/survey.h"

#include <sys/queue.h>
#include "input/capture/feed.h"

/* With more parts than this waiting for the others, the oldest barrier is closed. */
#define PARTS_PENDING_MAX (128 * 1024)

enum role {
	NO_ROLE,
	SENDS,
	RECEIVES,
	/* Of a call that may return only once all ranks have entered it. */
	ENTERS,
	LEAVES
};

/* A message has only the one or the other time on each side. */
struct part {
	struct dsu_host_time entered, left;
};

/* No part leaves a collective call before all have entered it. A message is such a call of two. */
struct barrier {
	struct dsu_key key;
	DSU_VECTOR(struct part) parts;
	TAILQ_ENTRY(barrier) age;
};

struct open_call {
	struct dsu_key key;
	struct dsu_host_time entered;
	/* The class that has begun it, or NULL. */
	const struct dsu_class *class;
};

struct survey {
	const struct dsu_timeline *timeline;
	struct dsu_clock_constraints *constraints;
	/* By class: enum role. */
	uint8_t *roles;
	/* By card: whether it is a rank's, and when it left its first barrier, or 0. */
	struct rank {
		bool is_rank;
		int64_t start;
	} * ranks;
	size_t unstarted;
	/* By process and thread, and by key. */
	struct dsu_table calls, barriers;
	TAILQ_HEAD(, barrier) by_age;
	size_t pending;
	bool out_of_memory;
	/* A shortage of descriptors or of memory has cut a reading short. */
	int errnum;
};

static const struct dsu_host_time no_time = { .ns = -1 };

struct dsu_key dsu_mpi_message_key(const struct dsu_event *event)
{
	/* The first fields: from, to, comm, tag and sequence. */
	uint32_t numbers[5] = { 0 };
	size_t count = 0;

	dsu_for_each_value(value, dsu_event_fields(event)) {
		if (count < ARRAY_SIZE(numbers))
			numbers[count++] = dsu_value_unsigned(value);
	}
	return (struct dsu_key){ dsu_key_of(numbers, sizeof(numbers)).low,
				 (uint64_t)numbers[0] << 32 | numbers[1] };
}

static enum role role_of(const struct dsu_tracepoint *tp)
{
	if (!tp || strncmp(tp->name, "mpi:", strlen("mpi:")) != 0)
		return NO_ROLE;
	if (!strcmp(tp->name, DSU_MPI_SEND))
		return SENDS;
	if (!strcmp(tp->name, DSU_MPI_RECEIVE))
		return RECEIVES;
	for (unsigned int i = 0; i < tp->field_count; i++) {
		if (!strcmp(tp->fields[i].name, "meets"))
			return ENTERS;
	}
	return strstr(tp->name, "__out") ? LEAVES : NO_ROLE;
}

static struct dsu_host_time time_of(const struct dsu_event *event)
{
	const struct dsu_time_base *base = event->source->clock;
	int64_t bound = dsu_event_bound(event);

	if (bound < 0 || bound > UINT32_MAX)
		return no_time;
	return (struct dsu_host_time){ event->ts - base->offset, base->host, bound };
}

static void add_constraint(struct survey *survey, const struct part *from, const struct part *to)
{
	survey->out_of_memory |= !dsu_clock_constraints_add(
		survey->constraints, (struct dsu_clock_constraint){ from->entered, to->left });
}

/* The rank that waited least came last, and what the others say of each other is weaker. */
static void close_barrier(struct survey *survey, struct barrier *barrier)
{
	const struct part *last = barrier->parts.items;

	dsu_vector_for_each(part, &barrier->parts) {
		if (part->left.ns - part->entered.ns < last->left.ns - last->entered.ns)
			last = part;
	}
	dsu_vector_for_each(part, &barrier->parts) {
		add_constraint(survey, last, part);
		add_constraint(survey, part, last);
	}
	survey->pending -= barrier->parts.count;
	dsu_table_remove(&survey->barriers, barrier->key);
	TAILQ_REMOVE(&survey->by_age, barrier, age);
	free(barrier->parts.items);
	free(barrier);
}

/* @parts is how many there will be, or 0 if that is not known. */
static void join(struct survey *survey, struct dsu_key key, struct part part, size_t parts)
{
	struct barrier *barrier = dsu_table_get(&survey->barriers, key);

	if (!barrier) {
		barrier = calloc(1, sizeof(*barrier));
		if (!barrier || !dsu_table_put(&survey->barriers, key, barrier)) {
			free(barrier);
			survey->out_of_memory = true;
			return;
		}
		barrier->key = key;
		TAILQ_INSERT_TAIL(&survey->by_age, barrier, age);
	}
	if (dsu_vector_push(&barrier->parts, part))
		survey->pending++;
	else
		survey->out_of_memory = true;
	if (barrier->parts.count == parts)
		close_barrier(survey, barrier);
	else if (survey->pending > PARTS_PENDING_MAX)
		close_barrier(survey, TAILQ_FIRST(&survey->by_age));
}

static struct dsu_key caller_of(const struct dsu_event *event)
{
	return (struct dsu_key){ (uintptr_t)event->source, event->thread };
}

static void enter(struct survey *survey, const struct dsu_event *event)
{
	struct open_call *call = dsu_table_get(&survey->calls, caller_of(event));

	if (!call) {
		call = malloc(sizeof(*call));
		if (!call || !dsu_table_put(&survey->calls, caller_of(event), call)) {
			free(call);
			survey->out_of_memory = true;
			return;
		}
	}
	*call = (struct open_call){
		.key = { dsu_event_number(event, "comm"), dsu_event_number(event, "sequence") },
		.entered = time_of(event),
		.class = dsu_event_number(event, "meets") ? event->class : NULL,
	};
}

/*
 * NULL unless @event ends a barrier. If events were lost it may be the end of a later call, which
 * is after the barrier all the more.
 */
static const struct open_call *leave(struct survey *survey, const struct dsu_event *event)
{
	struct open_call *call = dsu_table_get(&survey->calls, caller_of(event));

	if (!call || !call->class ||
	    strncmp(call->class->name, event->class->name,
		    strlen(event->class->name) - strlen("out")) != 0)
		return NULL;
	call->class = NULL;
	return dsu_event_number(event, "result") ? NULL : call;
}

/* These two give whether to read on. */
static bool find_start(struct survey *survey, const struct dsu_event *event, enum role role)
{
	struct rank *rank = &survey->ranks[event->source->unit];

	if (role == ENTERS)
		enter(survey, event);
	if (role == LEAVES && leave(survey, event) && !rank->start) {
		rank->start = event->ts;
		survey->unstarted--;
	}
	return survey->unstarted;
}

static bool find_constraints(struct survey *survey, const struct dsu_event *event, enum role role)
{
	const struct open_call *call = role == LEAVES ? leave(survey, event) : NULL;

	if (call)
		join(survey, call->key, (struct part){ call->entered, time_of(event) }, 0);
	else if (role == ENTERS)
		enter(survey, event);
	else if (role == SENDS)
		join(survey, dsu_mpi_message_key(event), (struct part){ time_of(event), no_time },
		     2);
	else if (role == RECEIVES)
		join(survey, dsu_mpi_message_key(event), (struct part){ no_time, time_of(event) },
		     2);
	return true;
}

/* With feeds of its own. Any damage is for the real reading to report. */
static void read_ranks(struct survey *survey,
		       bool (*take)(struct survey *, const struct dsu_event *, enum role))
{
	struct dsu_timeline *reading = calloc(1, sizeof(*reading));
	bool is_ready = reading;
	struct dsu_error *err;

	dsu_vector_for_each(card, &survey->timeline->cards) {
		if (is_ready && survey->ranks[(*card)->index].is_rank)
			is_ready = dsu_card_add_feeds(reading, *card);
	}
	if (is_ready) {
		memcpy(reading->notes, survey->timeline->notes, sizeof(reading->notes));
		err = dsu_timeline_start(reading);
		is_ready = !err || reading->damage.errnum;
		dsu_error_free(err);
	}
	survey->out_of_memory |= !is_ready;
	for (const struct dsu_event *event;
	     !survey->out_of_memory && (event = dsu_timeline_step(reading));) {
		enum role role = survey->roles[event->class->index];

		if (role && !take(survey, event, role))
			break;
	}
	if (reading && reading->damage.errnum)
		survey->errnum = reading->damage.errnum;
	dsu_timeline_close(reading);
	dsu_table_free(&survey->calls, true);
}

static void find_ranks(struct survey *survey)
{
	dsu_vector_for_each(class, &survey->timeline->classes)
		survey->roles[(*class)->index] = role_of((*class)->tracepoint);
	dsu_vector_for_each(card, &survey->timeline->cards) {
		const struct dsu_capture *capture = &(*card)->capture;
		struct rank *rank = &survey->ranks[(*card)->index];

		if (!dsu_is_process(&capture->header) || !capture->catalogs.count)
			continue;
		dsu_vector_for_each(tp, &capture->catalogs.items[0]->tracepoints)
			rank->is_rank |= role_of(tp) == ENTERS;
		survey->unstarted += rank->is_rank;
		(*card)->base.offset = 0;
	}
}

struct dsu_error *dsu_survey_constraints(const struct dsu_timeline *timeline,
					 struct dsu_clock_constraints *constraints)
{
	__autofree uint8_t *roles = malloc(timeline->classes.count);
	__autofree struct rank *ranks = calloc(timeline->cards.count, sizeof(*ranks));
	struct survey survey = { timeline, constraints, roles, .ranks = ranks };

	if (!roles || !ranks)
		return dsu_no_memory();
	TAILQ_INIT(&survey.by_age);
	find_ranks(&survey);
	if (survey.unstarted < 2)
		return NULL;
	/* Lined up by the ends of MPI_Init(), the parts of a barrier come close together. */
	read_ranks(&survey, find_start);
	dsu_vector_for_each(card, &timeline->cards)
		(*card)->base.offset = -ranks[(*card)->index].start;
	read_ranks(&survey, find_constraints);
	while (!TAILQ_EMPTY(&survey.by_age))
		close_barrier(&survey, TAILQ_FIRST(&survey.by_age));
	dsu_table_free(&survey.barriers, false);
	if (survey.errnum)
		return dsu_fail_errno(survey.errnum, "cannot read the ranks' captures");
	return survey.out_of_memory ? dsu_no_memory() : NULL;
}
