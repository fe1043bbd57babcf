// SPDX-License-Identifier: MIT
#include "export/tracks.h"

#include "base/file.h"

/* Keys have a pointer, or one of these, in their high half. */
enum {
	HOST_THREAD = 1,
	HOST_DOMAIN
};

/* Takes the name over. */
static struct dsu_track *add(struct dsu_tracks *tracks, struct dsu_key key, struct dsu_track model)
{
	struct dsu_track *track = dsu_timeline_own(tracks->timeline, malloc(sizeof(*track)));

	model.name = dsu_timeline_own(tracks->timeline, model.name);
	if (!track || !model.name || !dsu_table_put(&tracks->by_purpose, key, track)) {
		tracks->timeline->out_of_memory = true;
		tracks->spare = (struct dsu_track){ .name = "" };
		return &tracks->spare;
	}
	*track = model;
	track->id = ++tracks->count;
	track->taken_until = INT64_MIN;
	tracks->painter->track(tracks->painter, track);
	return track;
}

static struct dsu_track *domain_track(struct dsu_tracks *tracks, enum dsu_domain domain)
{
	struct dsu_key key = { HOST_DOMAIN, domain };

	return dsu_table_get(&tracks->by_purpose, key) ?:
							 add(tracks, key,
							     (struct dsu_track){ .name = strdup(dsu_domain_name(domain)) });
}

static struct dsu_track *source_track(struct dsu_tracks *tracks, const struct dsu_source *source)
{
	struct dsu_key key = { (uintptr_t)source, 0 };
	struct dsu_track **track = &tracks->by_source[source->index], model = { 0 };
	bool on_core = source->core != DSU_NOWHERE;

	if (*track)
		return *track;
	if (!source->card)
		model.parent = domain_track(tracks, source->domain);
	else if (source->cluster != DSU_NOWHERE)
		model.parent = source_track(tracks, dsu_card_source(source->card,
								    on_core ? source->cluster :
									      DSU_STREAM_CARD,
								    DSU_CORE_NONE));
	model.name = strdup(source->name);
	model.rank = on_core ? source->core : source->cluster;
	return *track = add(tracks, key, model);
}

static struct dsu_key name_key(const struct dsu_source *source, uint32_t thread)
{
	return (struct dsu_key){ (uintptr_t)source->card,
				 (uint64_t)(uint32_t)source->cluster << 32 | thread };
}

void dsu_tracks_name_thread(struct dsu_tracks *tracks, const struct dsu_event *naming)
{
	struct dsu_key key = name_key(naming->source, dsu_event_number(naming, "thread"));
	char *old = dsu_table_get(&tracks->thread_names, key);
	char *name = strdup(dsu_event_text(naming, "name"));

	free(name && dsu_table_put(&tracks->thread_names, key, name) ? old : name);
}

static struct dsu_track firmware_thread(struct dsu_tracks *tracks, const struct dsu_event *event)
{
	const char *name =
		dsu_table_get(&tracks->thread_names, name_key(event->source, event->thread));

	return (struct dsu_track){
		.parent = source_track(tracks, event->source),
		.name = dsu_format("%s%sthread %u", name ?: "", name ? ", " : "", event->thread),
		.rank = (int)MIN(event->thread, INT_MAX),
	};
}

static struct dsu_track host_thread(const struct dsu_event *event)
{
	struct dsu_track model = { .pid = event->thread,
				   .tid = event->thread,
				   .id_shift = dsu_source_host(event->source) * DSU_HOST_IDS };
	const struct dsu_card *process = event->source->process;
	const char *name = process ? dsu_process_thread_name(event) : "";

	if (process)
		model.pid = process->capture.header.number;
	dsu_for_each_value(value, dsu_event_context(event)) {
		if (!strcmp(value->name, "pid") || !strcmp(value->name, "vpid"))
			model.pid = dsu_value_unsigned(value);
		else if (!strcmp(value->name, "procname") && value->string)
			name = value->string;
	}
	model.name = strdup(name);
	return model;
}

struct dsu_track *dsu_track_of(struct dsu_tracks *tracks, const struct dsu_event *event)
{
	bool on_card = event->source->card;
	struct dsu_key key = { on_card ? (uintptr_t)event->source : HOST_THREAD,
			       (uint64_t)dsu_source_host(event->source) << 32 | event->thread };

	if (!event->thread)
		return tracks->by_source[event->source->index] ?:
								 source_track(tracks, event->source);
	return dsu_table_get(&tracks->by_purpose, key) ?:
							 add(tracks, key,
			     on_card ? firmware_thread(tracks, event) : host_thread(event));
}

struct dsu_track *dsu_counter_track(struct dsu_tracks *tracks, const struct dsu_source *source,
				    const char *name)
{
	struct dsu_key key = { (uintptr_t)name, (uintptr_t)source };

	return dsu_table_get(&tracks->by_purpose, key) ?:
							 add(tracks, key,
							     (struct dsu_track){ .parent = source_track(tracks, source),
										 .name = strdup(name),
										 .is_counter = true });
}

struct dsu_track *dsu_declared_track(struct dsu_tracks *tracks, const char *name)
{
	struct dsu_key key = { (uintptr_t)name, 0 };

	return dsu_table_get(&tracks->by_purpose, key) ?:
		       add(tracks, key, (struct dsu_track){ .name = strdup(name) });
}

struct dsu_track *dsu_free_lane(struct dsu_tracks *tracks, struct dsu_track *track, int64_t begin,
				int64_t end)
{
	struct dsu_track *lane = track;

	for (int number = 1; lane == track || lane->taken_until > begin; number++) {
		if (!lane->next_lane)
			lane->next_lane =
				add(tracks, (struct dsu_key){ (uintptr_t)lane, 0 },
				    (struct dsu_track){
					    .parent = track,
					    .name = dsu_format("%s, lane %d", track->name, number),
					    .rank = number });
		if (tracks->timeline->out_of_memory)
			return track;
		lane = lane->next_lane;
	}
	lane->taken_until = end;
	return lane;
}

void dsu_tracks_free(struct dsu_tracks *tracks)
{
	dsu_table_free(&tracks->by_purpose, false);
	dsu_table_free(&tracks->thread_names, true);
	free(tracks->by_source);
}
