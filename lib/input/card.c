// SPDX-License-Identifier: MIT
#include "input/card.h"

#include "base/file.h"
#include "base/topology.h"
#include "input/trace_files.h"

static unsigned int cores_of(const struct dsu_card *card, unsigned int stream)
{
	const struct dsu_card_info *info = &card->capture.header.card;

	return stream < dsu_cluster_count(info) ? dsu_core_count(info, stream) : 0;
}

const struct dsu_source *dsu_card_source(const struct dsu_card *card, uint16_t stream, uint8_t core)
{
	const struct dsu_source *sources = card->sources[dsu_stream_index(stream)];
	unsigned int cores = cores_of(card, stream);

	if (dsu_is_process(&card->capture.header))
		return card->sources[0];
	if (!sources || (core >= cores && core != DSU_CORE_NONE))
		return NULL;
	return &sources[MIN(core, cores)];
}

static char *source_name(const struct dsu_card *card, int cluster, int core)
{
	const struct dsu_card_info *info = &card->capture.header.card;

	if (core == DSU_NOWHERE)
		return dsu_format("%s/%s", card->name, dsu_cluster_label(info, cluster).text);
	return dsu_format("%s/%s/core%d", card->name, dsu_cluster_label(info, cluster).text, core);
}

/* This is what all the sources of @card have in common. */
static struct dsu_source source_of(const struct dsu_card *card, enum dsu_source_kind kind)
{
	return (struct dsu_source){ .domain = DSU_DOMAIN_CARD,
				    .kind = kind,
				    .cluster = DSU_NOWHERE,
				    .core = DSU_NOWHERE,
				    .clock = &card->base,
				    .unit = card->index,
				    .card_id = card->capture.header.id,
				    .images = &card->capture,
				    .capture = card };
}

/* The cores come first in the array and in the timeline, and then the cluster itself. */
static const struct dsu_source *add_cluster(struct dsu_timeline *timeline, struct dsu_card *card,
					    int cluster)
{
	const struct dsu_capture *capture = &card->capture;
	int cores = (int)cores_of(card, cluster);
	struct dsu_source *sources =
		dsu_timeline_own(timeline, calloc(cores + 1, sizeof(*sources)));
	const struct dsu_source **children =
		dsu_timeline_own(timeline, calloc(cores + 1, sizeof(void *)));

	if (!sources || !children)
		return NULL;
	card->sources[cluster] = sources;
	for (int i = 0; i <= cores; i++) {
		struct dsu_source *source = &sources[i];

		*source = source_of(card, i < cores ? DSU_SOURCE_CORE : DSU_SOURCE_CLUSTER);
		source->cluster = cluster;
		source->core = i < cores ? i : DSU_NOWHERE;
		source->name = dsu_timeline_own(timeline, source_name(card, cluster, source->core));
		source->parent = i < cores ? &sources[cores] : card->sources[DSU_MAX_CLUSTERS];
		source->was_running = capture->header.running & BIT_ULL(cluster);
		source->has_exited = capture->end.exited & BIT_ULL(cluster);
		source->is_io = cluster >= (int)capture->header.card.clusters;
		children[i] = source;
		dsu_timeline_add_source(timeline, source);
	}
	sources[cores].children = children;
	sources[cores].child_count = cores;
	return &sources[cores];
}

static bool add_card_sources(struct dsu_timeline *timeline, struct dsu_card *card)
{
	unsigned int count = dsu_cluster_count(&card->capture.header.card);
	struct dsu_source *source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	const struct dsu_source **clusters =
		dsu_timeline_own(timeline, calloc(count + 1, sizeof(void *)));

	if (!source || !clusters)
		return false;
	*source = source_of(card, DSU_SOURCE_CARD);
	source->name = card->name;
	source->children = clusters;
	source->child_count = count;
	card->sources[DSU_MAX_CLUSTERS] = source;
	for (unsigned int i = 0; i < count; i++)
		clusters[i] = add_cluster(timeline, card, (int)i);
	return dsu_timeline_add_source(timeline, source);
}

static bool add_process_source(struct dsu_timeline *timeline, struct dsu_card *process)
{
	struct dsu_source *source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	int length;
	const char *rank = dsu_rank_prefix(process->name, &length);

	process->title =
		dsu_timeline_own(timeline, dsu_format("%.*s%s", length, rank, process->program));
	if (!source || !process->title)
		return false;
	*source = (struct dsu_source){ .name = process->name,
				       .domain = DSU_DOMAIN_FUNCTION,
				       .kind = DSU_SOURCE_PROCESS,
				       .cluster = DSU_NOWHERE,
				       .core = DSU_NOWHERE,
				       .clock = &process->base,
				       .was_running = true,
				       .program = process->program,
				       .title = process->title,
				       .pid = process->capture.header.number,
				       .pid_namespace = process->capture.header.pid_namespace,
				       .images = &process->capture,
				       .capture = process };
	process->sources[0] = source;
	return dsu_timeline_add_source(timeline, source);
}

static struct dsu_key key_of_name(const char *name)
{
	return dsu_key_of(name, strlen(name));
}

/* Two recordings each have a card0; the second becomes card0-2. */
static char *unique_name(struct dsu_timeline *timeline, const char *name)
{
	struct dsu_table *taken = &timeline->unit_names;
	size_t suffix = (size_t)dsu_table_get(taken, key_of_name(name)) ?: 2;
	char *unique = strdup(name);

	while (unique && dsu_table_get(taken, key_of_name(unique))) {
		free(unique);
		unique = dsu_format("%s-%zu", name, suffix++);
	}
	timeline->out_of_memory |= unique &&
				   (!dsu_table_put(taken, key_of_name(unique), (void *)2) ||
				    !dsu_table_put(taken, key_of_name(name), (void *)suffix));
	return unique;
}

bool dsu_timeline_add_card(struct dsu_timeline *timeline, struct dsu_card *card, const char *name)
{
	card->name = dsu_timeline_own(timeline, name ? unique_name(timeline, name) : NULL);
	card->index = timeline->cards.count;
	card->base.fit = &card->clock;
	if (!card->name || !dsu_vector_push(&timeline->cards, card)) {
		timeline->out_of_memory = true;
		return false;
	}
	if (dsu_is_process(&card->capture.header))
		return add_process_source(timeline, card);
	return add_card_sources(timeline, card);
}

void dsu_card_release(struct dsu_card *card)
{
	dsu_capture_close(&card->capture);
	dsu_clock_free(&card->clock);
}

static void release_card(void *card)
{
	dsu_card_release(card);
}

struct dsu_card *dsu_card_new(struct dsu_timeline *timeline,
			      const struct dsu_capture_header *header)
{
	struct dsu_card *card = dsu_timeline_own(timeline, calloc(1, sizeof(*card)));

	if (!card)
		return NULL;
	card->capture = (struct dsu_capture){ .fd = -1, .header = *header };
	return dsu_timeline_on_close(timeline, release_card, card) ? card : NULL;
}
