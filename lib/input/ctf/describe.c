// SPDX-License-Identifier: MIT
/* What a CTF trace's metadata says: its kind, its clock, its sources and its classes of events. */
#include "input/ctf/ctf.h"

#include <inttypes.h>
#include <stdio.h>
#include <uuid/uuid.h>
#include "base/file.h"
#include "base/topology.h"
#include "base/ust_report.h"
#include "input/ctf/merged_catalogs.h"
#include "input/trace_files.h"

static const char *environment_text(const bt_trace *trace, const char *name)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);

	return value && bt_value_is_string(value) ? bt_value_string_get(value) : "";
}

static int64_t environment_number(const bt_trace *trace, const char *name)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);

	return value && bt_value_is_signed_integer(value) ? bt_value_integer_signed_get(value) : -1;
}

static void describe_kernel(struct dsu_kernel *kernel, const bt_trace *trace)
{
	int64_t minor = environment_number(trace, "tracer_minor");

	snprintf(kernel->release, sizeof(kernel->release), "%s",
		 environment_text(trace, "kernel_release"));
	if (strcmp(environment_text(trace, "tracer_name"), "lttng-modules") != 0)
		return;
	/* That is the kernel's MAX_RT_PRIO. */
	kernel->priority_offset = 100;
	/* LTTng has followed the kernel's report since 2.9.15, 2.10.12 and 2.11. */
	kernel->has_raw_states =
		environment_number(trace, "tracer_major") == 2 && minor < 11 &&
		(minor < 9 ||
		 environment_number(trace, "tracer_patchlevel") < (minor == 9 ? 15 : 12));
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

static void describe_clock(struct dsu_time_base *base, const bt_clock_class *clock)
{
	if (!clock)
		return;
	base->hz = bt_clock_class_get_frequency(clock);
	base->from_epoch = bt_clock_class_origin_is_unix_epoch(clock);
	if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &base->own_offset))
		bt_current_thread_clear_error();
	else
		base->has_identity = identify_clock(clock, base->identity);
	base->offset = base->own_offset;
}

/* A card of which dsutrace merge wrote this trace, or NULL. */
static const struct dsu_card *add_merged_card(struct dsu_timeline *timeline, const bt_trace *trace,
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
		.recorder_pid_namespace = MAX(environment_number(trace, "recorder_pid_namespace"), 0),
		.card = { .clusters = environment_number(trace, "clusters"),
			  .cores = environment_number(trace, "cores"),
			  .io_clusters = environment_number(trace, "io_clusters"),
			  .io_cores = environment_number(trace, "io_cores"),
			  .hz = environment_number(trace, "hz") },
	};

	header.card.hz_min = header.card.hz_max = header.card.hz;
	if (strcmp(environment_text(trace, "tracer_name"), DSU_TRACER_NAME) != 0 ||
	    !dsu_card_info_valid(&header.card))
		return NULL;
	card = dsu_card_new(timeline, &header);
	if (!card)
		return NULL;
	card->is_merged = true;
	card->base.host = base->host;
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

static void describe_trace(struct dsu_ctf_trace *self, const bt_stream *stream)
{
	const bt_trace *trace = bt_stream_borrow_trace_const(stream);
	const char *domain = environment_text(trace, "domain");
	struct dsu_timeline *timeline = self->timeline;
	__autofree char *path = realpath(self->folders.items[0], NULL);

	self->described = true;
	self->base.path = self->folders.items[0];
	self->base.bound_ns = MAX(environment_number(trace, DSU_CTF_BOUND), 0);
	self->base.host = MIN(MAX(environment_number(trace, DSU_CTF_HOST), 0), UINT16_MAX);
	self->has_exact_ends =
		!strncmp(environment_text(trace, "tracer_name"), "lttng", strlen("lttng")) &&
		environment_number(trace, "tracer_major") == 2 &&
		environment_number(trace, "tracer_minor") >= 11;
	self->is_flight = environment_number(trace, DSU_CTF_FLIGHT) > 0;
	self->skips_start = environment_number(trace, DSU_CTF_SKIPS_START) > 0;
	self->skips_end = environment_number(trace, DSU_CTF_SKIPS_END) > 0;
	self->card = add_merged_card(timeline, trace, &self->base);
	if (self->card)
		self->base.domain = DSU_DOMAIN_CARD;
	else if (!strcmp(domain, "kernel"))
		self->base.domain = DSU_DOMAIN_KERNEL;
	else if (!strcmp(domain, "ust"))
		self->base.domain = DSU_DOMAIN_USER;
	describe_kernel(&self->base.kernel, trace);
	self->name = dsu_timeline_own(timeline, name_of(self, path));
	describe_clock(&self->base, bt_stream_class_borrow_default_clock_class_const(
					    bt_stream_borrow_class_const(stream)));
	self->input.base = self->card ? NULL : &self->base;
	dsu_timeline_add_base(timeline, &self->base);
}

/* Note the names of a struct's members. Gives the index of the one that is a thread's id, or -1. */
static int note_members(struct dsu_timeline *timeline, const bt_field_class *type)
{
	uint64_t count = type ? bt_field_class_structure_get_member_count(type) : 0;
	int thread = -1;

	for (uint64_t i = 0; i < count; i++) {
		const char *name = bt_field_class_structure_member_get_name(
			bt_field_class_structure_borrow_member_by_index_const(type, i));

		timeline->out_of_memory |= !dsu_vector_push(&timeline->field_names, name);
		if (!strcmp(name, "tid") || !strcmp(name, "thread") ||
		    (!strcmp(name, "vtid") && thread < 0))
			thread = (int)i;
	}
	return thread;
}

static void add_class(struct dsu_ctf_trace *self, const bt_event_class *type,
		      const bt_field_class *common_context)
{
	const char *name = bt_event_class_get_name(type) ?: "unnamed";
	struct dsu_timeline *timeline = self->timeline;
	struct dsu_class *class = dsu_timeline_add_class(timeline, name, NULL);
	struct dsu_ctf_class *added = class ? malloc(sizeof(*added)) : NULL;

	if (!added || !dsu_table_put(&self->classes, dsu_ctf_class_key(type), added)) {
		free(added);
		timeline->out_of_memory = true;
		return;
	}
	note_members(timeline, bt_event_class_borrow_payload_field_class_const(type));
	note_members(timeline, bt_event_class_borrow_specific_context_field_class_const(type));
	*added = (struct dsu_ctf_class){
		.class = class,
		.thread_member = note_members(timeline, common_context),
		.is_switch = self->base.domain == DSU_DOMAIN_KERNEL &&
			     !strcmp(name, "sched_switch"),
	};
	class->ops = &dsu_ctf_class_ops;
	class->private = self;
	class->field_count = timeline->field_names.count - class->first_field;
}

void dsu_ctf_describe(struct dsu_ctf_trace *trace, const bt_stream *stream)
{
	const bt_stream_class *type = bt_stream_borrow_class_const(stream);

	if (!trace->described)
		describe_trace(trace, stream);
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(type); i++) {
		const bt_event_class *class =
			bt_stream_class_borrow_event_class_by_index_const(type, i);

		if (!dsu_table_get(&trace->classes, dsu_ctf_class_key(class)) &&
		    strcmp(bt_event_class_get_name(class) ?: "", DSU_UST_MARK) != 0)
			add_class(trace, class,
				  bt_stream_class_borrow_event_common_context_field_class_const(
					  type));
	}
}

/* The channels of one CPU are one source, and so are the user traces of several processes. */
const struct dsu_source *dsu_ctf_source(struct dsu_ctf_trace *trace, const bt_stream *stream,
					int cpu)
{
	struct dsu_timeline *timeline = trace->timeline;
	__autofree char *name = cpu == DSU_NOWHERE ? dsu_format("%s/stream%" PRIu64, trace->name,
								bt_stream_get_id(stream)) :
						     dsu_format("%s/cpu%d", trace->name, cpu);
	struct dsu_source *source;

	dsu_vector_for_each(known, &timeline->sources) {
		if (name && !(*known)->images && !strcmp((*known)->name, name))
			return *known;
	}
	source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	if (!source)
		return NULL;
	*source = (struct dsu_source){
		.name = dsu_timeline_own(timeline, name ? strdup(name) : NULL),
		.domain = trace->base.domain,
		.kind = cpu == DSU_NOWHERE ? DSU_SOURCE_STREAM : DSU_SOURCE_HOST_CPU,
		.clock = &trace->base,
		.was_running = true,
		.cluster = DSU_NOWHERE,
		.core = cpu,
	};
	return dsu_timeline_add_source(timeline, source) ? source : NULL;
}
