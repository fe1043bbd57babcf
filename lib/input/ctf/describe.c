// SPDX-License-Identifier: MIT
/* What a CTF trace's metadata says: its kind, its clock, its sources and its classes of events. */
#include "input/ctf/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <uuid/uuid.h>
#include "base/file.h"
#include "base/topology.h"
#include "base/ust_report.h"
#include "input/ctf/merged_catalogs.h"
#include "input/trace_files.h"

static const char *environment_text(const struct dsu_ctf_trace *trace, const char *name)
{
	struct dsu_ctf_cursor in = { 0 };

	if (trace->environment)
		in = dsu_ctf_cursor_on(trace->environment->data, trace->environment->size);
	while (in.at != in.end) {
		const char *key = dsu_ctf_take_text(&in), *value = dsu_ctf_take_text(&in);

		if (!strcmp(key, name))
			return value;
	}
	return "";
}

static int64_t environment_number(const struct dsu_ctf_trace *trace, const char *name)
{
	const char *text = environment_text(trace, name);
	char *end;
	int64_t number = strtoll(text, &end, 10);

	return *text && !*end ? number : -1;
}

static void describe_kernel(struct dsu_kernel *kernel, const struct dsu_ctf_trace *trace)
{
	int64_t minor = environment_number(trace, "tracer_minor");
	bool is_perf = !strcmp(environment_text(trace, "tracer_name"), "perf");

	snprintf(kernel->release, sizeof(kernel->release), "%s",
		 environment_text(trace, is_perf ? "release" : "kernel_release"));
	if (strcmp(environment_text(trace, "tracer_name"), "lttng-modules") != 0)
		return;
	kernel->is_from_ftrace = !strcmp(environment_text(trace, DSU_CTF_RECORDED_WITH), "ftrace");
	/* That is the kernel's MAX_RT_PRIO. */
	kernel->priority_offset = 100;
	/* LTTng has followed the kernel's report since 2.9.15, 2.10.12 and 2.11. */
	kernel->has_raw_states = environment_number(trace, "tracer_major") == 2 && minor < 11 &&
				 (minor < 9 || environment_number(trace, "tracer_patchlevel") <
						       (minor == 9 ? 15 : 12));
}

static void describe_clock(struct dsu_time_base *base, const struct dsu_ctf_clock *clock)
{
	base->hz = clock->hz;
	base->from_epoch = clock->from_epoch;
	base->offset = base->own_offset = clock->origin_ns == INT64_MIN ? 0 : clock->origin_ns;
	base->has_identity = clock->has_identity;
	memcpy(base->identity, clock->identity, sizeof(base->identity));
}

/* Babeltrace takes the clock of any trace in LTTng's form to count from the epoch. */
static void describe_ftrace_clock(struct dsu_time_base *base, const char *name)
{
	if (!*name)
		return;
	snprintf(base->ftrace_clock, sizeof(base->ftrace_clock), "%s", name);
	base->from_epoch = dsu_is_offset_to_epoch(base->own_offset);
	base->has_identity = dsu_lacks_boot(base) && !uuid_is_null(base->identity);
}

/* A card of which dsutrace merge wrote this trace, or NULL. */
static const struct dsu_card *add_merged_card(struct dsu_timeline *timeline,
					      const struct dsu_ctf_trace *trace,
					      const struct dsu_time_base *base)
{
	int64_t bound = environment_number(trace, "bound_ns");
	struct dsu_card *card;
	struct dsu_capture_header header = {
		.flags = environment_number(trace, "pid") > 0 ? DSU_CAPTURE_PROCESS : 0,
		.number = MAX(environment_number(trace, "pid"), 0),
		.id = environment_number(trace, "card_id"),
		.running = ~0ULL,
		.pid_namespace = MAX(environment_number(trace, "pid_namespace"), 0),
		.recorder_pid_namespace =
			MAX(environment_number(trace, "recorder_pid_namespace"), 0),
		.card = { .clusters = environment_number(trace, "clusters"),
			  .cores = environment_number(trace, "cores"),
			  .io_clusters = environment_number(trace, "io_clusters"),
			  .io_cores = environment_number(trace, "io_cores"),
			  .hz = environment_number(trace, "hz") },
	};

	header.card.capabilities = environment_number(trace, "simulated") > 0 ? DSU_CAP_SIMULATED :
										0;
	header.card.hz_min = header.card.hz_max = header.card.hz;
	if (strcmp(environment_text(trace, "tracer_name"), DSU_TRACER_NAME) != 0 ||
	    !dsu_card_info_valid(&header.card))
		return NULL;
	card = dsu_card_new(timeline, &header);
	if (!card)
		return NULL;
	card->is_merged = true;
	card->base.host = base->host;
	card->base.path = base->path;
	card->program = dsu_timeline_own(timeline, strdup(environment_text(trace, "program"))) ?:
												 "";
	dsu_load_merged_catalogs(&card->capture, base->path, &timeline->damage);
	card->clock.bound_ns = bound < 0 ? DSU_UNBOUNDED : bound;
	card->clock.contradictions = MAX(environment_number(trace, "contradictions"), 0);
	return dsu_timeline_add_card(timeline, card, environment_text(trace, "card")) ? card : NULL;
}

static char *name_of(const struct dsu_ctf_trace *self, const char *real_path)
{
	int length;
	const char *rank = dsu_rank_prefix(self->base.path, &length);

	if (!self->base.domain)
		return strdup(real_path ? basename(real_path) : "trace");
	return dsu_format("%.*s%s", length, rank, dsu_domain_name(self->base.domain));
}

void dsu_ctf_describe(struct dsu_ctf_trace *trace, const struct dsu_ctf_clock *clock)
{
	const char *domain = environment_text(trace, "domain");
	struct dsu_timeline *timeline = trace->timeline;
	__autofree char *path = realpath(trace->folders.items[0], NULL);

	trace->described = true;
	trace->base.path = trace->folders.items[0];
	trace->base.bound_ns = MAX(environment_number(trace, DSU_CTF_BOUND), 0);
	trace->base.host = MIN(MAX(environment_number(trace, DSU_CTF_HOST), 0), UINT16_MAX);
	trace->is_flight = environment_number(trace, DSU_CTF_FLIGHT) > 0;
	trace->skips_start = environment_number(trace, DSU_CTF_SKIPS_START) > 0;
	trace->skips_end = environment_number(trace, DSU_CTF_SKIPS_END) > 0;
	trace->card = add_merged_card(timeline, trace, &trace->base);
	if (trace->card)
		trace->base.domain = DSU_DOMAIN_CARD;
	else if (!strcmp(domain, "kernel") ||
		 !strcmp(environment_text(trace, "tracer_name"), "perf"))
		trace->base.domain = DSU_DOMAIN_KERNEL;
	else if (!strcmp(domain, "ust"))
		trace->base.domain = DSU_DOMAIN_USER;
	describe_kernel(&trace->base.kernel, trace);
	trace->name = dsu_timeline_own(timeline, name_of(trace, path));
	describe_clock(&trace->base, clock);
	describe_ftrace_clock(&trace->base, environment_text(trace, DSU_CTF_FTRACE_CLOCK));
	trace->input.base = trace->card ? NULL : &trace->base;
	dsu_timeline_add_base(timeline, &trace->base);
}

typedef DSU_VECTOR(struct dsu_ctf_type) types;

/* This appends a type and its parts. False says that the description is garbled, or memory short. */
static bool take_type(types *out, struct dsu_ctf_cursor *in, const char *name, int depth)
{
	struct dsu_ctf_type type = { .name = name, .kind = dsu_ctf_take_number(in) };
	size_t index = out->count;

	type.size = dsu_ctf_take_number(in);
	type.hex = dsu_ctf_take_number(in);
	type.count = dsu_ctf_take_number(in);
	type.labels = *in;
	if (type.kind > DSU_CTF_VARIANT || (type.kind == DSU_CTF_ARRAY && type.count != 1) ||
	    depth > DSU_CTF_DEPTH_MAX + 1 || !dsu_vector_push(out, type))
		return false;
	for (uint32_t i = 0; i < type.count && !in->failed; i++) {
		name = dsu_ctf_take_text(in);
		if (type.kind < DSU_CTF_STRUCT) {
			dsu_ctf_take_number(in);
			dsu_ctf_take_number(in);
		} else if (!take_type(out, in, name, depth + 1)) {
			return false;
		}
	}
	out->items[index].span = out->count - index;
	return !in->failed;
}

#define for_each_member(member, scope)                                                          \
	for (const struct dsu_ctf_type *member = (scope) + 1; member < (scope) + (scope)->span; \
	     member += member->span)

static bool is_integer(const struct dsu_ctf_type *type)
{
	return type->kind == DSU_CTF_UNSIGNED || type->kind == DSU_CTF_SIGNED;
}

static const struct dsu_ctf_type *find_integer(const struct dsu_ctf_class *class,
					       enum dsu_ctf_scope scope, const char *name)
{
	for_each_member(member, class->scopes[scope])
	{
		if (is_integer(member) && !strcmp(member->name, name))
			return member;
	}
	return NULL;
}

/* LTTng and a merge put the thread in the context, and perf among the fields. */
static void find_members(struct dsu_ctf_class *class, const char *name)
{
	class->thread = find_integer(class, DSU_CTF_COMMON_CONTEXT, "thread")	    ?:
				find_integer(class, DSU_CTF_COMMON_CONTEXT, "tid")  ?:
				find_integer(class, DSU_CTF_COMMON_CONTEXT, "vtid") ?:
				find_integer(class, DSU_CTF_PAYLOAD, "perf_tid");
	class->cpu = find_integer(class, DSU_CTF_PAYLOAD, "perf_cpu");
	class->core = find_integer(class, DSU_CTF_COMMON_CONTEXT, "core");
	class->cycles = find_integer(class, DSU_CTF_COMMON_CONTEXT, "cycles");
	if (!strcmp(name, "sched_switch"))
		class->next_thread = find_integer(class, DSU_CTF_PAYLOAD, "next_tid") ?:
					     find_integer(class, DSU_CTF_PAYLOAD, "next_pid");
}

static bool is_helper(const struct dsu_ctf_type *type, const char *array, const char *suffix)
{
	const char *rest = type->name + 1;

	if (!is_integer(type) || *type->name != '_' || strncmp(rest, array, strlen(array)) != 0)
		return false;
	rest += strlen(array);
	if (strncmp(rest, suffix, strlen(suffix)) != 0)
		return false;
	rest += strlen(suffix);
	return !rest[strspn(rest, "_")];
}

/* This gives whether there are any. Another tracer's array has no mark for a cut, and keeps its length. */
static bool mark_helpers(struct dsu_ctf_type *payload)
{
	struct dsu_ctf_type *end = payload + payload->span, *before = NULL;
	bool found = false;

	for (struct dsu_ctf_type *type = payload + 1; type < end;
	     before = type, type += type->span) {
		struct dsu_ctf_type *after = type + type->span;

		if (type->kind != DSU_CTF_ARRAY || !before || before->helper || after == end ||
		    !is_helper(after, type->name, DSU_CTF_CUT_SUFFIX))
			continue;
		if (is_helper(before, type->name, DSU_CTF_LENGTH_SUFFIX))
			before->helper = DSU_CTF_ARRAY_LENGTH;
		else if (is_helper(before, type->name, DSU_CTF_FLOATS_SUFFIX))
			before->helper = DSU_CTF_ARRAY_FLOATS;
		else
			continue;
		after->helper = DSU_CTF_ARRAY_CUT;
		found = true;
	}
	return found;
}

/* In a host's program, a dsu_log() is PROVIDER:log with the fields format, arg0, arg1 and so on. */
static bool is_log(const struct dsu_ctf_class *self, const char *name)
{
	const struct dsu_ctf_type *payload = self->scopes[DSU_CTF_PAYLOAD];

	if (strcmp(strchr(name, ':') ?: "", ":log") != 0 || payload->span < 2 ||
	    payload->span > 2 + DSU_FIELDS_MAX || payload[1].kind != DSU_CTF_STRING ||
	    strcmp(payload[1].name, "format") != 0)
		return false;
	for (uint32_t i = 2; i < payload->span; i++) {
		if (strcmp(payload[i].name, (char[]){ 'a', 'r', 'g', (char)('0' + i - 2), 0 }) != 0)
			return false;
	}
	return !strcmp(environment_text(self->trace, "domain"), "ust");
}

static void list_members(struct dsu_class *class, const struct dsu_ctf_type *scope)
{
	for_each_member(member, scope)
	{
		class->timeline->out_of_memory |=
			!member->helper &&
			!dsu_vector_push(&class->timeline->field_names, member->name);
	}
}

/* This chooses the class's operations, and lists the fields that they give. False if memory is short. */
static bool take_payload(struct dsu_class *class, struct dsu_ctf_class *self)
{
	struct dsu_ctf_type *payload = (struct dsu_ctf_type *)self->scopes[DSU_CTF_PAYLOAD];
	struct dsu_ctf_trace *trace = self->trace;

	if (is_log(self, class->name)) {
		class->ops = &dsu_ctf_log_ops;
		trace->message =
			trace->message ?:
				dsu_timeline_own(trace->timeline, malloc(DSU_LOG_TEXT_MAX + 1));
		return trace->message &&
		       dsu_vector_push(&trace->timeline->field_names, dsu_message_name);
	}
	class->has_remarks = mark_helpers(payload);
	class->ops = class->has_remarks ? &dsu_ctf_array_ops : &dsu_ctf_class_ops;
	for_each_member(member, payload) class->has_remarks |= is_integer(member) && member->count;
	list_members(class, payload);
	return true;
}

static bool take_class(struct dsu_ctf_class *self, struct dsu_ctf_cursor *in)
{
	struct dsu_timeline *timeline = self->trace->timeline;
	const char *name = dsu_ctf_take_text(in), *uri = dsu_ctf_take_text(in);
	struct dsu_class *class;
	types all = { 0 };
	bool taken = true;
	size_t payload_end;

	for (int scope = 0; taken && scope < DSU_CTF_SCOPES; scope++)
		taken = take_type(&all, in, NULL, 0);
	self->scopes[0] = dsu_timeline_own(timeline, realloc(all.items,
							     (all.count + 1) * sizeof(*all.items)));
	if (!taken || !self->scopes[0])
		return false;
	for (int scope = 1; scope < DSU_CTF_SCOPES; scope++)
		self->scopes[scope] = self->scopes[scope - 1] + self->scopes[scope - 1]->span;
	if (!strcmp(name, DSU_UST_MARK))
		return true;
	self->class = class = dsu_timeline_add_class(timeline, name, NULL);
	if (!class || !take_payload(class, self))
		return false;
	payload_end = timeline->field_names.count;
	list_members(class, self->scopes[DSU_CTF_OWN_CONTEXT]);
	list_members(class, self->scopes[DSU_CTF_COMMON_CONTEXT]);
	find_members(self, name);
	class->is_counter = !strcmp(uri, DSU_CTF_COUNTER_URI);
	class->private = self;
	class->input = &self->trace->base;
	class->lttng_name = class->name;
	class->field_count = timeline->field_names.count - class->first_field;
	class->context_fields = timeline->field_names.count - payload_end;
	return true;
}

/* The classes' names point into the record, so it is the timeline's own copy. */
static bool take_classes(struct dsu_ctf_trace *trace, const struct dsu_ctf_record *record)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(record->data, record->size);
	struct dsu_key id = { .low = dsu_ctf_take_number(&in) };
	uint64_t count = dsu_ctf_take_number(&in);
	struct dsu_ctf_classes *classes = dsu_timeline_own(
		trace->timeline,
		calloc(1, sizeof(*classes) + MIN(count, record->size) * sizeof(*classes->items)));

	while (classes && classes->count < MIN(count, record->size)) {
		classes->items[classes->count].trace = trace;
		if (!take_class(&classes->items[classes->count++], &in))
			return false;
	}
	return classes && dsu_table_put(&trace->classes, id, classes);
}

void dsu_ctf_take_description(struct dsu_ctf_trace *trace, const struct dsu_ctf_record *record)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(record->data, record->size);
	bool is_trace = record->kind == DSU_CTF_RECORD_TRACE;
	struct dsu_timeline *timeline = trace->timeline;
	size_t size = sizeof(*record) + record->size;
	struct dsu_ctf_record *copy;

	if (is_trace ? !!trace->environment :
		       !!dsu_table_get(&trace->classes,
				       (struct dsu_key){ .low = dsu_ctf_take_number(&in) }))
		return;
	copy = dsu_timeline_own(timeline, calloc(1, size + DSU_CTF_SLACK));
	if (!copy)
		return;
	memcpy(copy, record, size);
	if (is_trace)
		trace->environment = copy;
	timeline->out_of_memory |= !dsu_vector_push(&trace->descriptions, copy) ||
				   (!is_trace && !take_classes(trace, copy));
}

/* The channels of one CPU are one source, and so are the user traces of several processes. */
const struct dsu_source *dsu_ctf_source(struct dsu_ctf_trace *trace, uint64_t stream, uint64_t cpu)
{
	struct dsu_timeline *timeline = trace->timeline;
	bool has_cpu = cpu != DSU_CTF_UNKNOWN;
	char *name = dsu_format("%s/%s%" PRIu64, trace->name, has_cpu ? "cpu" : "stream",
				has_cpu ? cpu : stream);
	struct dsu_key key = name ? dsu_key_of(name, strlen(name)) : (struct dsu_key){ 0 };
	struct dsu_source *source = dsu_table_get(&trace->reading->sources, key);

	if (source) {
		free(name);
		return source;
	}
	name = dsu_timeline_own(timeline, name);
	source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	if (!source)
		return NULL;
	*source = (struct dsu_source){
		.name = name,
		.domain = trace->base.domain,
		.kind = has_cpu ? DSU_SOURCE_HOST_CPU : DSU_SOURCE_STREAM,
		.clock = &trace->base,
		.was_running = true,
		.cluster = DSU_NOWHERE,
		.core = has_cpu ? (int)cpu : DSU_NOWHERE,
	};
	timeline->out_of_memory |= !dsu_table_put(&trace->reading->sources, key, source);
	return dsu_timeline_add_source(timeline, source) ? source : NULL;
}
