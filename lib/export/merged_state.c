// SPDX-License-Identifier: MIT
#include "export/merged_state.h"

#include "export/merged_kept.h"

/* Firmware may connect to a queue again and again. */
#define LASTING_MAX 65536
#define HOLD_ROLES DSU_ROLE_RANGE(LOCK_REQUEST, CONDITION_RETURN)
#define SLEEP_ROLES DSU_ROLE_RANGE(CORE_SLEEP, CORE_RESUME)
#define MESSAGE_ROLES                                                                            \
	(DSU_ROLE_RANGE(QUEUE_PUSH, QUEUE_POP) | DSU_ROLE_RANGE(CLUSTER_SEND, CLUSTER_RECEIVE) | \
	 DSU_ROLE_RANGE(MPI_SEND, MPI_RECEIVE))

static struct dsu_merged_state *state_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_merged_state, sink);
}

static void free_kept(struct dsu_kept_thread *kept)
{
	if (!kept)
		return;
	free(kept->start.items);
	free(kept->description.items);
	free(kept->request.items);
	free(kept->release.items);
	free(kept);
}

static void free_pair(struct dsu_kept_pair *pair)
{
	if (!pair)
		return;
	free(pair->first.items);
	free(pair->second.items);
	free(pair);
}

static void on_window(struct dsu_sink *sink)
{
	dsu_merged_state_enter_window(state_of(sink));
}

static void on_thread_name(struct dsu_sink *sink, struct dsu_thread *thread)
{
	if (state_of(sink)->is_in_window && state_of(sink)->keeps_lifetimes)
		dsu_carry_name(state_of(sink), thread, sink->model->last_ts);
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_merged_state *state = state_of(sink);
	/* In Linux a thread ends with its last switch, which is still its own. */
	int64_t ts = sink->model->last_ts + (thread->source->domain == DSU_DOMAIN_KERNEL);

	if (state->is_in_window && state->keeps_lifetimes && thread->id)
		dsu_carry_about(state, thread,
				(struct dsu_event){ .ts = ts,
						    .source = dsu_kept_home(state, thread) },
				dsu_notes[DSU_NOTE_THREAD_END].name, NULL, DSU_CARRIED_NAME);
}

static void on_thread_gone(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_key key = { 0, (uintptr_t)thread };

	free_kept(dsu_table_get(&state_of(sink)->threads, key));
	dsu_table_remove(&state_of(sink)->threads, key);
}

static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	struct dsu_merged_state *state = state_of(sink);
	struct dsu_kept_thread *kept = !state->is_in_window && next > DSU_INTERRUPTED ?
					       dsu_kept_thread_of(state, thread) :
					       NULL;

	if (kept)
		kept->place = event->source;
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_carried_source *source = &state_of(sink)->sources[change->event->source->index];

	if (source->first_thread && !source->first_switch)
		source->first_switch = change->event->ts;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	(void)selected;
	state_of(sink)->kernel_has_threads |= event->source->domain == DSU_DOMAIN_KERNEL &&
					      event->thread;
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *begin)
{
	struct dsu_event event;

	if (state_of(sink)->is_in_window || !span->marked)
		return;
	/* A kernel's event may be of whichever thread the scheduler has switched to. */
	event = *begin;
	event.thread = begin->thread ?: span->thread->id;
	dsu_keep_event(state_of(sink), &span->memos[DSU_MEMO_EXPORT], &event);
}

/* This gives the place for the event at hand if that is the first end of a message, or NULL. */
static struct dsu_kept_pair *new_message(struct dsu_merged_state *state)
{
	const struct dsu_flow_marks *marks = &state->model.marks;

	if (state->is_in_window || !marks->count || marks->items->id <= state->last_flow)
		return NULL;
	state->last_flow = marks->items->id;
	return state->model.is_wanted ? dsu_kept_entry(state, &state->messages, state->last_flow,
						       sizeof(struct dsu_kept_pair)) :
					NULL;
}

/* A message is carried over only if its other end lies in the window. */
static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_merged_state *state = state_of(sink);
	struct dsu_key key = { 0, flow->id };
	struct dsu_kept_pair *kept = dsu_table_get(&state->messages, key);
	bool counts = state->is_in_window && flow->ends[DSU_CAUSE].source &&
		      flow->ends[DSU_EFFECT].source;

	if (counts)
		state->first_message = MIN(state->first_message, flow->ends[DSU_CAUSE].ts);
	if (!kept)
		return;
	if (counts) {
		dsu_carry_kept(state, &kept->first, DSU_CARRIED_EVENT);
		dsu_carry_kept(state, &kept->second, DSU_CARRIED_EVENT);
	}
	dsu_table_remove(&state->messages, key);
	free_pair(kept);
}

static void take_call(struct dsu_merged_state *state, const struct dsu_span *span,
		      const struct dsu_event *end)
{
	const dsu_bytes *begin = &span->memos[DSU_MEMO_EXPORT];
	struct dsu_kept_pair *message = new_message(state);

	if (!message)
		return;
	if (begin->count && !dsu_bytes_append(&message->first, begin->items, begin->count))
		state->model.timeline->out_of_memory = true;
	dsu_keep_event(state, &message->second, end);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	const struct dsu_vocabulary *vocabulary = sink->model->vocabulary;
	int32_t name = dsu_class_meaning(vocabulary, &span->begin)->span;

	if (end && BIT_ULL(dsu_class_meaning(vocabulary, end)->role) & MESSAGE_ROLES)
		take_call(state_of(sink), span, end);
	if (span->marked && span->outcome != DSU_SPAN_COMPLETE)
		state_of(sink)->incomplete[name] = span->begin.source;
}

static void take_lock(struct dsu_merged_state *state, const struct dsu_event *event,
		      enum dsu_role role)
{
	struct dsu_thread *thread = dsu_thread_of(&state->model, event);
	struct dsu_kept_thread *kept = dsu_kept_thread_of(state, thread);
	struct dsu_kept_pair *held;

	if (!kept)
		return;
	if (role == DSU_ROLE_UNLOCK) {
		dsu_keep_event(state, &kept->release, event);
		return;
	}
	if (role == DSU_ROLE_LOCK_REQUEST || role == DSU_ROLE_CONDITION_WAIT) {
		kept->lock = thread->lock;
		dsu_keep_event(state, &kept->request, event);
		return;
	}
	held = kept->lock && kept->lock->source && kept->lock->held_since == event->ts ?
		       dsu_kept_entry(state, &state->locks, (uintptr_t)kept->lock, sizeof(*held)) :
		       NULL;
	kept->lock = NULL;
	if (!held)
		return;
	free(held->first.items);
	held->first = kept->request;
	kept->request = (dsu_bytes){ 0 };
	dsu_keep_event(state, &held->second, event);
}

static void take_gap(struct dsu_merged_state *state, const struct dsu_event *note)
{
	struct dsu_carried_source *source = &state->sources[note->source->index];
	struct dsu_carried_source *scope = dsu_kept_scope(state, note->source);
	const struct dsu_source *cluster = dsu_source_cluster(note->source);

	source->mpi_call.count = source->sleep.count = 0;
	source->unsure_until = MAX(source->unsure_until, dsu_gap_end(note));
	if (cluster)
		state->sources[cluster->index].unsure_until = note->ts;
	if (cluster || note->source->domain == DSU_DOMAIN_KERNEL)
		scope->unsure_until = MAX(scope->unsure_until, dsu_gap_end(note));
}

static void take_description(struct dsu_merged_state *state, const struct dsu_event *event,
			     const struct dsu_meaning *meaning)
{
	uint32_t id = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
	bool starts = meaning->role == DSU_ROLE_THREAD_START;
	struct dsu_kept_thread *kept =
		starts || meaning->fields[DSU_SLOT_PID] || meaning->fields[DSU_SLOT_NAMESPACE] ?
			dsu_kept_thread_of(state,
					   dsu_known_thread(&state->model, event->source, id)) :
			NULL;

	if (kept)
		dsu_keep_event(state, starts ? &kept->start : &kept->description, event);
}

static void take_ready(struct dsu_merged_state *state, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	struct dsu_event *first = &dsu_kept_scope(state, event->source)->first_ready;

	if (first->source || !state->model.is_wanted)
		return;
	*first = *event;
	first->thread = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
}

/* The names of queues and of files hold for the rest of the trace. */
static void take_lasting(struct dsu_merged_state *state, const struct dsu_event *event)
{
	dsu_bytes lasting = { 0 };

	if (state->lasting_count++ >= LASTING_MAX)
		return;
	dsu_keep_event(state, &lasting, event);
	dsu_carry_kept(state, &lasting, DSU_CARRIED_NAME);
	free(lasting.items);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_merged_state *state = state_of(sink);
	struct dsu_carried_source *source = &state->sources[event->source->index];
	enum dsu_role role = meaning ? meaning->role : DSU_ROLE_NOTE;
	struct dsu_kept_pair *message;

	if (BIT_ULL(role) & DSU_LASTING_ROLES) {
		if (!selected)
			take_lasting(state, event);
	} else if (state->is_in_window) {
		if (!selected && BIT_ULL(role) & (DSU_DESCRIBING_ROLES | DSU_ROLE_BIT(PRIORITY)))
			take_lasting(state, event);
	} else if (BIT_ULL(role) &
		   (DSU_DESCRIBING_ROLES | DSU_DEPTH_ROLES | DSU_ROLE_BIT(PRIORITY))) {
		return;
	} else if (role == DSU_ROLE_NOTE) {
		if (dsu_is_gap(event))
			take_gap(state, event);
		else if (event->class->note == DSU_NOTE_SWITCH)
			dsu_kept_scope(state, event->source)->first_ready = (struct dsu_event){ 0 };
	} else if (role == DSU_ROLE_READY) {
		take_ready(state, event, meaning);
	} else if (role == DSU_ROLE_CORE_SLEEP || role == DSU_ROLE_CORE_RESUME) {
		source->sleep.count = 0;
		if (role == DSU_ROLE_CORE_SLEEP && state->keeps_sleeps)
			dsu_keep_event(state, &source->sleep, event);
	} else if (BIT_ULL(role) & DSU_SCHEDULING_ROLES) {
		take_description(state, event, meaning);
	} else if (BIT_ULL(role) & MESSAGE_ROLES) {
		message = new_message(state);
		if (message)
			dsu_keep_event(state, &message->second, event);
	} else if (role == DSU_ROLE_MPI_COMMUNICATOR) {
		dsu_keep_event(state, &source->communicator, event);
	} else if (sink->model->is_wanted && role == DSU_ROLE_MPI_CALL) {
		if (!dsu_class_meaning(sink->model->vocabulary, event)->begins)
			dsu_keep_event(state, &source->mpi_call, event);
	} else if (sink->model->is_wanted) {
		take_lock(state, event, role);
	}
}

/* An edge is one only if the trace has a class for its partner, and the window may have no such event. */
static void carry_class(struct dsu_merged_state *state, const struct dsu_class *class,
			const struct dsu_source *source)
{
	__autofree struct dsu_value *fields = calloc(class->field_count + 1, sizeof(*fields));

	state->model.timeline->out_of_memory |= !fields;
	for (size_t i = 0; fields && i < class->field_count; i++)
		fields[i] = (struct dsu_value){
			.name = class->timeline->field_names.items[class->first_field + i],
			.last = i + 1 == class->field_count,
			.span = 1,
		};
	if (fields)
		dsu_carry_made(state, &(struct dsu_event){ .source = source }, class->name,
			       class->field_count ? fields : NULL, DSU_CARRIED_CLASS);
}

/* A message's latency leaves out the simulator's lags, also those before the window. */
static void carry_lags(struct dsu_merged_state *state, const struct dsu_source *card)
{
	dsu_vector_for_each(lag, &state->model.excluded.by_source[card->index]->list) {
		const struct dsu_value duration = { .name = "duration_ns",
						    .type = DSU_TYPE_UNSIGNED,
						    .last = true,
						    .span = 1,
						    .bits = lag->end - lag->begin };

		if (lag->end > state->first_message && lag->end < state->model.window_begin)
			dsu_carry_made(state, &(struct dsu_event){ .ts = lag->end, .source = card },
				       dsu_notes[DSU_NOTE_SIM_LAG].name, &duration,
				       DSU_CARRIED_EVENT);
	}
}

/* A kernel's event may be of whichever thread the switch before it has named. */
static void carry_first_thread(struct dsu_merged_state *state, const struct dsu_source *source)
{
	const struct dsu_carried_source *kept = &state->sources[source->index];

	if (kept->first_thread && state->kernel_has_threads)
		dsu_carry_made(state,
			       &(struct dsu_event){ .ts = kept->first_switch ?:
									       state->model.last_ts,
						    .source = source,
						    .thread = kept->first_thread },
			       "", NULL, DSU_CARRIED_FIRST_THREAD);
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_merged_state *state = state_of(sink);
	struct dsu_table done = { 0 };

	dsu_vector_for_each(source, &sink->model->timeline->sources) {
		if ((*source)->kind == DSU_SOURCE_CARD)
			carry_lags(state, *source);
		carry_first_thread(state, *source);
	}
	dsu_vector_for_each(class, &sink->model->timeline->classes) {
		int32_t span = sink->model->vocabulary->classes[(*class)->index].span;
		struct dsu_key key;

		if (span < 0 || !state->incomplete[span])
			continue;
		key = dsu_key_of((*class)->name, strlen((*class)->name));
		if (!dsu_table_get(&done, key))
			carry_class(state, *class, state->incomplete[span]);
		sink->model->timeline->out_of_memory |= !dsu_table_put(&done, key, state);
	}
	dsu_table_free(&done, false);
}

/* Whether the selection takes either all or none of the things that have one number. */
static bool agrees(uint8_t *verdicts, size_t number, bool is_selected)
{
	verdicts[number] |= 1 << is_selected;
	return verdicts[number] != 3;
}

/* A span whose end alone is left out would seem to last until the window's. */
static bool keeps_both_edges(struct dsu_merged_state *state)
{
	const struct dsu_selection *selection = &state->model.reading->selection;
	const struct dsu_timeline *timeline = state->model.timeline;
	__autofree uint8_t *spans = calloc(state->span_count + 1, 1);
	__autofree uint8_t *places = calloc(timeline->sources.count + DSU_DOMAIN_FUNCTION + 1, 1);
	bool keeps = spans && places && !selection->conditions.count;

	state->model.timeline->out_of_memory |= !spans || !places;
	for (size_t i = 0; keeps && i < timeline->classes.count; i++) {
		int32_t span = state->model.vocabulary->classes[i].span;

		keeps = span < 0 || agrees(spans, span, selection->classes[i]);
	}
	/* A thread may move among the cores of its cluster, or the CPUs of its host. */
	for (size_t i = 0; keeps && i < timeline->sources.count; i++) {
		const struct dsu_source *source = timeline->sources.items[i];

		if (source->kind == DSU_SOURCE_CORE)
			keeps = agrees(places, source->parent->index, selection->sources[i]);
		else if (source->kind == DSU_SOURCE_HOST_CPU)
			keeps = agrees(places, timeline->sources.count + source->domain,
				       selection->sources[i]);
	}
	return keeps;
}

static bool keeps_roles(const struct dsu_reading *reading, uint64_t roles)
{
	for (size_t i = 0; i < reading->timeline->classes.count; i++) {
		if (BIT_ULL(reading->vocabulary.classes[i].role) & roles &&
		    !reading->selection.classes[i] &&
		    !reading->timeline->classes.items[i]->is_carried)
			return false;
	}
	return true;
}

static bool has_begin(const struct dsu_reading *reading)
{
	return reading->selection.begin > reading->timeline->first_ts ||
	       reading->timeline->window.has_begin;
}

static bool has_window(const struct dsu_reading *reading)
{
	return has_begin(reading) || reading->selection.end < INT64_MAX ||
	       reading->timeline->window.has_end;
}

bool dsu_merge_has_state(const struct dsu_reading *reading)
{
	return has_window(reading) || reading->timeline->carried.count ||
	       (reading->selection.narrows && reading->vocabulary.roles & DSU_NAMING_ROLES);
}

struct dsu_error *dsu_merged_state_init(struct dsu_merged_state *state, struct dsu_reading *reading)
{
	static const struct dsu_sink_ops ops = {
		.window = on_window,
		.thread_name = on_thread_name,
		.state = on_state,
		.context_switch = on_switch,
		.flow = on_flow,
		.span_begin = on_span_begin,
		.span_end = on_span_end,
		.thread_end = on_thread_end,
		.thread_gone = on_thread_gone,
		.meaning = on_meaning,
		.event = on_event,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_BIT(THREAD_START) |
			 DSU_ROLE_BIT(THREAD_NAME) | DSU_ROLE_BIT(READY) | DSU_LASTING_ROLES |
			 HOLD_ROLES | MESSAGE_ROLES | DSU_ROLE_BIT(MPI_COMMUNICATOR) |
			 DSU_ROLE_BIT(MPI_CALL) | SLEEP_ROLES | DSU_ROLE_BIT(PRIORITY) |
			 DSU_DESCRIBING_ROLES | DSU_DEPTH_ROLES,
		.needs_locks = true,
	};
	const struct dsu_selection_args *args = &reading->query->selection;
	size_t sources = reading->timeline->sources.count;

	*state = (struct dsu_merged_state){
		.has_begin = has_begin(reading),
		.first_message = INT64_MAX,
		.keeps_lifetimes = args->sources.count || args->events.count ||
				   args->conditions.count || reading->timeline->carried.count,
		.span_count = reading->vocabulary.span_names.count,
	};
	DSU_TRY(dsu_model_init(&state->model, reading));
	state->sources = calloc(sources + 1, sizeof(*state->sources));
	state->incomplete = calloc(state->span_count + 1, sizeof(*state->incomplete));
	if (!state->sources || !state->incomplete)
		return dsu_no_memory();
	for (size_t i = 0; i < sources; i++)
		state->sources[i].unsure_until = INT64_MIN;
	state->keeps_spans = has_window(reading) && keeps_both_edges(state);
	state->keeps_scheduling = state->keeps_spans &&
				  keeps_roles(reading, DSU_ROLE_RANGE(SWITCH, SWITCH_IN));
	state->keeps_sleeps = state->keeps_scheduling && keeps_roles(reading, SLEEP_ROLES);
	state->keeps_depths = state->keeps_spans && keeps_roles(reading, DSU_DEPTH_ROLES);
	dsu_model_subscribe(&state->model, &state->sink, &ops);
	/* Without its release a lock would seem to be held until the window's end. */
	state->model.needs_locks = keeps_roles(reading, DSU_ROLE_BIT(UNLOCK));
	return NULL;
}

void dsu_merged_state_free(struct dsu_merged_state *state)
{
	for (size_t i = 0; i < state->threads.capacity; i++)
		free_kept(state->threads.slots[i].value);
	for (size_t i = 0; i < state->locks.capacity; i++)
		free_pair(state->locks.slots[i].value);
	for (size_t i = 0; i < state->messages.capacity; i++)
		free_pair(state->messages.slots[i].value);
	for (size_t i = 0; i < state->records.capacity; i++) {
		dsu_bytes *records = state->records.slots[i].value;

		free(records ? records->items : NULL);
	}
	for (size_t i = 0; state->sources && i < state->model.timeline->sources.count; i++) {
		free(state->sources[i].communicator.items);
		free(state->sources[i].mpi_call.items);
		free(state->sources[i].sleep.items);
	}
	dsu_table_free(&state->threads, false);
	dsu_table_free(&state->locks, false);
	dsu_table_free(&state->messages, false);
	dsu_table_free(&state->records, true);
	free(state->sources);
	free(state->incomplete);
	dsu_model_free(&state->model);
}

struct dsu_error *dsu_merged_state_save(const struct dsu_merged_state *state,
					const struct dsu_time_base *base, const char *folder)
{
	const dsu_bytes *records =
		dsu_table_get(&state->records, (struct dsu_key){ 0, (uintptr_t)base });
	const struct dsu_model *model = &state->model;
	struct dsu_carried_head head = { 0 };

	memcpy(head.magic, DSU_CARRIED_MAGIC, sizeof(head.magic));
	if (state->keeps_spans && state->has_begin) {
		head.flags |= DSU_CARRIED_HAS_BEGIN;
		head.begin = model->window_begin;
	}
	if (state->keeps_spans && model->is_cut_short) {
		head.flags |= DSU_CARRIED_HAS_END | (base->has_last ? DSU_CARRIED_HAS_LAST : 0);
		head.end = model->last_ts;
		head.last = base->has_last ? dsu_time_base_map(base, base->last_ns) : 0;
	}
	return records || head.flags ? dsu_write_carried(&head, records, folder) : NULL;
}
