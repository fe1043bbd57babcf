// SPDX-License-Identifier: MIT
/* Telling threads apart, and following their lifetimes. */
#include "model/checkpoint.h"

#include <stdio.h>

/* Linux gives its first pid namespace this inode on every machine. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* An id means something only together with one of these, and with a number that it says. */
enum key_kind {
	/* This is the id 0 of one source. */
	OF_SOURCE,
	/* The id is of a cluster, of a host's boot, or of another tracer's trace. */
	OF_SCOPE,
	/* The id is of one process, which its pid or its capture stands for. */
	OF_PID,
	OF_CAPTURE,
};

/* A host's event says this about the process that it came from. */
struct owner {
	const struct dsu_source *capture;
	uint32_t pid, namespace;
	const char *name;
};

static struct dsu_key key_of(enum key_kind kind, uint32_t scope, uint32_t namespace, uint32_t pid,
			     uint32_t id)
{
	return (struct dsu_key){ (uint64_t)kind << 62 | (uint64_t)scope << 32 | namespace,
				 (uint64_t)pid << 32 | id };
}

static uint32_t scope_of(const struct dsu_model *model, const struct dsu_source *source)
{
	return model->threads.sources[source->index].scope;
}

/* The sources of one scope take the index of the first of them for its number. */
static bool assign_scope(struct dsu_threads *threads, struct dsu_table *firsts,
			 const struct dsu_source *source)
{
	const struct dsu_time_base *clock = source->clock;
	const struct dsu_source *first;
	struct dsu_key key;

	if (dsu_source_is_on_card(source)) {
		key = (struct dsu_key){ (uintptr_t)(dsu_source_cluster(source) ?: source), 0 };
	} else if (source->domain == DSU_DOMAIN_OTHER) {
		key = (struct dsu_key){ (uintptr_t)clock, 0 };
	} else {
		key = (struct dsu_key){ 0, dsu_source_host(source) };
		first = dsu_table_get(firsts, key);
		/* An input that does not know its boot is taken to be of the host's first. */
		if (first && clock->has_identity && first->clock->has_identity &&
		    memcmp(clock->identity, first->clock->identity, sizeof(clock->identity)) != 0)
			key = dsu_key_of(clock->identity, sizeof(clock->identity));
	}
	first = dsu_table_get(firsts, key) ?: source;
	threads->sources[source->index].scope = first->index;
	return dsu_table_put(firsts, key, (void *)first);
}

bool dsu_threads_init(struct dsu_threads *threads, const struct dsu_timeline *timeline)
{
	struct dsu_table firsts = { 0 };
	bool stored;

	TAILQ_INIT(&threads->known);
	threads->sources = calloc(timeline->sources.count + 1, sizeof(*threads->sources));
	stored = threads->sources;
	for (size_t i = 0; stored && i < timeline->sources.count; i++)
		stored = assign_scope(threads, &firsts, timeline->sources.items[i]);
	dsu_table_free(&firsts, false);
	return stored;
}

void dsu_thread_release(struct dsu_thread *thread)
{
	if (!thread || --thread->holds)
		return;
	dsu_spans_free_stack(thread);
	if (*thread->name)
		free((char *)thread->name);
	free(thread);
}

void dsu_threads_free(struct dsu_threads *threads, const struct dsu_timeline *timeline)
{
	for (size_t i = 0; threads->sources && i < timeline->sources.count; i++) {
		dsu_thread_release(threads->sources[i].latest);
		dsu_thread_release(threads->sources[i].unknown);
		dsu_thread_release(threads->sources[i].running);
	}
	for (struct dsu_thread *thread = TAILQ_FIRST(&threads->known), *next; thread;
	     thread = next) {
		next = TAILQ_NEXT(thread, known);
		dsu_thread_release(thread);
	}
	dsu_vector_for_each(thread, &threads->kept)
		dsu_thread_release(*thread);
	dsu_table_free(&threads->by_key, false);
	free(threads->kept.items);
	free(threads->sources);
}

static void drop_key(struct dsu_threads *threads, const struct dsu_thread *thread,
		     struct dsu_key key)
{
	if (dsu_table_get(&threads->by_key, key) == thread)
		dsu_table_remove(&threads->by_key, key);
}

static void add_key(struct dsu_model *model, struct dsu_thread *thread, struct dsu_key key)
{
	/* Each exec brings another capture, and the one before it has no more events. */
	if (thread->key_count == DSU_THREAD_KEYS)
		drop_key(&model->threads, thread, thread->keys[--thread->key_count]);
	thread->keys[thread->key_count++] = key;
	model->timeline->out_of_memory |= !dsu_table_put(&model->threads.by_key, key, thread);
}

static struct dsu_thread *add_thread(struct dsu_model *model, const struct dsu_event *event,
				     uint32_t id, struct dsu_key key)
{
	struct dsu_threads *threads = &model->threads;
	struct dsu_thread *thread = aligned_alloc(__alignof__(*thread), sizeof(*thread));

	if (!thread || (threads->keeps && !dsu_vector_push(&threads->kept, thread))) {
		free(thread);
		model->timeline->out_of_memory = true;
		return NULL;
	}
	*thread = (struct dsu_thread){ .id = id,
				       .index = threads->count++,
				       .name = "",
				       .source = event->source,
				       .generation = event->generation,
				       .holds = 1 + threads->keeps };
	TAILQ_INSERT_TAIL(&threads->known, thread, known);
	LIST_INSERT_HEAD(&threads->sources[event->source->index].seen, thread, on_source);
	add_key(model, thread, key);
	return thread;
}

void dsu_thread_move(struct dsu_model *model, struct dsu_thread *thread,
		     const struct dsu_source *source)
{
	thread->source = source;
	LIST_REMOVE(thread, on_source);
	LIST_INSERT_HEAD(&model->threads.sources[source->index].seen, thread, on_source);
}

static void forget(struct dsu_model *model, struct dsu_thread *thread)
{
	dsu_notify(model, thread_gone, thread);
	for (unsigned int i = 0; i < thread->key_count; i++)
		drop_key(&model->threads, thread, thread->keys[i]);
	TAILQ_REMOVE(&model->threads.known, thread, known);
	LIST_REMOVE(thread, on_source);
	dsu_thread_release(thread);
}

void dsu_thread_end(struct dsu_model *model, struct dsu_thread *thread, int64_t ts)
{
	struct dsu_threads *threads = &model->threads;
	struct dsu_thread **place = &threads->lingering[threads->ended % DSU_THREADS_LINGERING];

	if (thread->life == DSU_ENDED)
		return;
	dsu_spans_cut(model, thread, ts, 0);
	dsu_spans_free_stack(thread);
	thread->life = DSU_ENDED;
	thread->exited = ts;
	dsu_notify(model, thread_end, thread);
	thread->state_since = 0;
	threads->ended++;
	if (*place)
		forget(model, *place);
	*place = thread;
}

void dsu_thread_set_name(struct dsu_model *model, struct dsu_thread *thread, const char *name,
			 enum dsu_name_origin origin)
{
	char *copy;

	if (!thread || !*name || origin < thread->named_by)
		return;
	thread->named_by = origin;
	if (!strcmp(thread->name, name))
		return;
	copy = strdup(name);
	model->timeline->out_of_memory |= !copy;
	if (!copy)
		return;
	if (*thread->name)
		free((char *)thread->name);
	thread->name = copy;
	dsu_notify(model, thread_name, thread);
}

void dsu_thread_alias(struct dsu_model *model, struct dsu_thread *thread, uint64_t namespace,
		      uint32_t id)
{
	if (namespace && namespace != FIRST_PID_NAMESPACE && id)
		add_key(model, thread,
			key_of(OF_SCOPE, scope_of(model, thread->source), namespace, 0, id));
}

/* This gives NULL if the key has no thread that @event can be of. */
static struct dsu_thread *look_up(struct dsu_model *model, const struct dsu_event *event,
				  struct dsu_key key, bool is_alive)
{
	struct dsu_thread *thread = dsu_table_get(&model->threads.by_key, key);

	if (thread && dsu_source_is_on_card(event->source) &&
	    thread->generation != event->generation) {
		/* A note may stand between two images, and be of neither. */
		if (event->class->note && event->class->note != DSU_NOTE_THREAD_NAME &&
		    event->class->note != DSU_NOTE_THREAD_PRIORITY)
			return thread;
		dsu_thread_end(model, thread, event->ts);
		return NULL;
	}
	return thread && thread->life == DSU_ENDED && (is_alive || thread->is_past) ? NULL : thread;
}

struct dsu_thread *dsu_thread_by_id(struct dsu_model *model, const struct dsu_event *event,
				    uint32_t id, bool is_alive)
{
	struct dsu_key key = id ? key_of(OF_SCOPE, scope_of(model, event->source), 0, 0, id) :
				  key_of(OF_SOURCE, event->source->index, 0, 0, 0);

	return look_up(model, event, key, is_alive) ?: add_thread(model, event, id, key);
}

struct dsu_thread *dsu_known_thread(struct dsu_model *model, const struct dsu_source *source,
				    uint32_t id)
{
	return dsu_table_get(&model->threads.by_key,
			     key_of(OF_SCOPE, scope_of(model, source), 0, 0, id));
}

const struct dsu_thread *dsu_thread_leader(struct dsu_model *model, const struct dsu_thread *thread)
{
	struct dsu_key key = dsu_thread_key(thread);

	key.low = (key.low & ~(uint64_t)UINT32_MAX) | thread->pid;
	return thread->pid ? dsu_table_get(&model->threads.by_key, key) : NULL;
}

static struct owner owner_of(const struct dsu_event *event)
{
	struct owner owner = { .name = "" };
	const struct dsu_source *source = event->source;

	if (source->kind == DSU_SOURCE_PROCESS)
		return (struct owner){ source, source->pid, source->pid_namespace,
				       event->thread >= DSU_FIRST_TRACK ? "GPU" : source->title };
	dsu_for_each_value(value, dsu_event_context(event)) {
		if (!strcmp(value->name, "pid") || (!strcmp(value->name, "vpid") && !owner.pid))
			owner.pid = dsu_value_unsigned(value);
		else if (!strcmp(value->name, "pid_ns"))
			owner.namespace = dsu_value_unsigned(value);
		else if (!strcmp(value->name, "procname") && value->string)
			owner.name = value->string;
	}
	if (owner.namespace == FIRST_PID_NAMESPACE)
		owner.namespace = 0;
	return owner;
}

/* A thread goes on in another capture after an exec, but only the kernel's events can show that. */
static bool may_belong_to(const struct dsu_thread *thread, const struct owner *owner)
{
	if (thread->life == DSU_ENDED)
		return false;
	if (thread->process && owner->capture && !thread->state_since)
		return false;
	return thread->key_count == 1 || !thread->pid || !owner->pid || thread->pid == owner->pid;
}

/* A program's thread is the kernel's of that id too, unless another process has claimed that one. */
static struct dsu_thread *find_in_process(struct dsu_model *model, const struct dsu_event *event,
					  const struct owner *owner, bool is_alive)
{
	uint32_t scope = scope_of(model, event->source), id = event->thread;
	struct dsu_key shared = key_of(OF_SCOPE, scope, owner->namespace, 0, id);
	struct dsu_key own = owner->capture ?
				     key_of(OF_CAPTURE, owner->capture->index, 0, 0, id) :
				     key_of(OF_PID, scope, owner->namespace, owner->pid, id);
	struct dsu_thread *thread = look_up(model, event, own, is_alive);

	if (thread)
		return thread;
	thread = look_up(model, event, shared, true);
	if (owner->capture && id >= DSU_FIRST_TRACK) {
		thread = add_thread(model, event, id, own);
	} else {
		if (!thread || !may_belong_to(thread, owner))
			thread = add_thread(model, event, id, shared);
		else if (thread->process && owner->capture)
			dsu_spans_cut(model, thread, event->ts, DSU_SPAN_IN_KERNEL);
		if (thread)
			add_key(model, thread, own);
	}
	if (thread) {
		thread->pid = owner->pid ?: thread->pid;
		thread->pid_namespace = owner->namespace;
		thread->process = owner->capture ?: thread->process;
	}
	return thread;
}

static struct dsu_thread *find_on_host(struct dsu_model *model, const struct dsu_event *event,
				       bool is_alive)
{
	bool in_process = event->source->domain == DSU_DOMAIN_USER ||
			  event->source->kind == DSU_SOURCE_PROCESS;
	struct dsu_thread *thread =
		in_process ? NULL : dsu_thread_by_id(model, event, event->thread, is_alive);
	struct owner owner;

	if (!in_process && (!thread || (thread->pid && thread->named_by == DSU_NAMED_BY_EVENT)))
		return thread;
	owner = owner_of(event);
	if (in_process)
		thread = find_in_process(model, event, &owner, is_alive);
	else
		thread->pid = thread->pid ?: owner.pid;
	dsu_thread_set_name(model, thread, owner.name,
			    owner.capture ? DSU_NAMED_BY_PROCESS : DSU_NAMED_BY_CONTEXT);
	return thread;
}

struct dsu_thread *dsu_find_event_thread(struct dsu_model *model, const struct dsu_event *event,
					 bool is_alive)
{
	const struct dsu_source *source = event->source;
	struct dsu_source_threads *here = &model->threads.sources[source->index];
	struct dsu_thread *thread;

	if (!event->thread && here->running && here->running->life != DSU_ENDED &&
	    (!dsu_source_is_on_card(source) || (model->sources[source->index].own_switch &&
						here->running->generation == event->generation)))
		return here->running;
	/* Most of the kernel's events are of the thread that runs, and say nothing new of it. */
	if (source->domain == DSU_DOMAIN_KERNEL && here->running &&
	    here->running->id == event->thread && here->running->life != DSU_ENDED &&
	    here->running->pid && here->running->named_by == DSU_NAMED_BY_EVENT)
		return here->running;
	if (dsu_source_is_on_card(source) || !event->thread)
		thread = dsu_thread_by_id(model, event, event->thread, is_alive);
	else
		thread = find_on_host(model, event, is_alive);
	if (!event->thread)
		dsu_thread_assign(&here->unknown, thread);
	/* On the other sources an id alone does not say which thread it is. */
	if (dsu_source_is_on_card(source) || source->kind == DSU_SOURCE_PROCESS) {
		dsu_thread_assign(&here->latest, thread);
		if (thread && source->kind == DSU_SOURCE_PROCESS)
			thread->generation = event->generation;
	}
	return thread;
}

const char *dsu_thread_label(const struct dsu_thread *thread, char (*storage)[24])
{
	if (*thread->name)
		return thread->name;
	if (!thread->id)
		return "main";
	sprintf(*storage, "thread %u", thread->id);
	return *storage;
}

/* This leaves out all that points to memory, so the rest can be copied as it is. */
static struct dsu_thread without_pointers(const struct dsu_thread *thread)
{
	struct dsu_thread plain = *thread;

	plain.name = NULL;
	plain.source = plain.process = NULL;
	plain.lock = NULL;
	plain.open = 0;
	plain.holds = 1;
	memset(&plain.stack, 0, sizeof(plain.stack));
	memset(&plain.given_up, 0, sizeof(plain.given_up));
	memset(&plain.known, 0, sizeof(plain.known));
	memset(&plain.on_source, 0, sizeof(plain.on_source));
	return plain;
}

void dsu_thread_checkpoint(struct dsu_checkpoint *checkpoint, struct dsu_thread *thread)
{
	struct dsu_threads *threads = &checkpoint->model->threads;
	const char *name = dsu_checkpoint_text(checkpoint, thread->name);
	struct dsu_thread plain = without_pointers(thread);

	dsu_checkpoint_field(checkpoint, plain);
	if (checkpoint->is_restoring && !checkpoint->has_failed) {
		*thread = plain;
		name = *name ? strdup(name) : "";
		thread->name = dsu_checkpoint_require(checkpoint, name) ? name : "";
		if (threads->keeps &&
		    dsu_checkpoint_require(checkpoint, dsu_vector_push(&threads->kept, thread)))
			dsu_thread_hold(thread);
	}
	thread->source = dsu_checkpoint_source(checkpoint, thread->source);
	thread->process = dsu_checkpoint_source(checkpoint, thread->process);
	for (unsigned int i = 0; i < thread->key_count; i++) {
		struct dsu_key *key = &thread->keys[i];

		/* A later thread may have taken the key over. */
		if (dsu_checkpoint_number(checkpoint,
					  dsu_table_get(&threads->by_key, *key) == thread) &&
		    checkpoint->is_restoring)
			dsu_checkpoint_require(checkpoint,
					       dsu_table_put(&threads->by_key, *key, thread));
	}
	dsu_spans_checkpoint(checkpoint, thread);
}

static void copy_held(struct dsu_checkpoint *checkpoint, struct dsu_thread **place)
{
	dsu_thread_assign(place, dsu_checkpoint_thread(checkpoint, *place));
}

void dsu_threads_checkpoint(struct dsu_checkpoint *checkpoint)
{
	struct dsu_threads *threads = &checkpoint->model->threads;
	struct dsu_thread *thread = TAILQ_FIRST(&threads->known);

	while ((thread = dsu_checkpoint_thread(checkpoint, thread)) && !checkpoint->has_failed) {
		if (checkpoint->is_restoring) {
			TAILQ_INSERT_TAIL(&threads->known, thread, known);
			LIST_INSERT_HEAD(&threads->sources[thread->source->index].seen, thread,
					 on_source);
			dsu_thread_hold(thread);
		}
		thread = TAILQ_NEXT(thread, known);
	}
	dsu_checkpoint_field(checkpoint, threads->count);
	dsu_checkpoint_field(checkpoint, threads->ended);
	for (size_t i = 0; i < MIN(threads->ended, DSU_THREADS_LINGERING); i++)
		threads->lingering[i] = dsu_checkpoint_thread(checkpoint, threads->lingering[i]);
	for (size_t i = 0; i < checkpoint->model->timeline->sources.count; i++) {
		copy_held(checkpoint, &threads->sources[i].latest);
		copy_held(checkpoint, &threads->sources[i].unknown);
		copy_held(checkpoint, &threads->sources[i].running);
	}
}
