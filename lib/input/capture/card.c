// SPDX-License-Identifier: MIT
/* A card on the timeline: its sources and the classes of its events. */
#include "timeline/timeline.h"

#include "base/file.h"
#include "base/topology.h"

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

	if (cluster == DSU_NOWHERE)
		return strdup(card->name);
	if (core == DSU_NOWHERE)
		return dsu_format("%s/%s", card->name, dsu_cluster_label(info, cluster).text);
	return dsu_format("%s/%s/core%d", card->name, dsu_cluster_label(info, cluster).text, core);
}

static bool add_sources(struct dsu_timeline *timeline, struct dsu_card *card, unsigned int stream)
{
	int cluster = stream == DSU_MAX_CLUSTERS ? DSU_NOWHERE : (int)stream;
	int cores = (int)cores_of(card, stream);
	struct dsu_source *sources =
		dsu_timeline_own(timeline, calloc(cores + 1, sizeof(*sources)));

	card->sources[stream] = sources;
	for (int i = 0; sources && i <= cores; i++) {
		int core = i < cores ? i : DSU_NOWHERE;

		sources[i] = (struct dsu_source){
			.name = dsu_timeline_own(timeline, source_name(card, cluster, core)),
			.domain = DSU_DOMAIN_CARD,
			.card = card,
			.cluster = cluster,
			.core = core,
		};
		dsu_timeline_add_source(timeline, &sources[i]);
	}
	return !timeline->out_of_memory;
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
				       .base = &process->base,
				       .process = process,
				       .cluster = DSU_NOWHERE,
				       .core = DSU_NOWHERE };
	process->sources[0] = source;
	return dsu_timeline_add_source(timeline, source);
}

/* Two recordings each have a card0; the second becomes card0-2. */
static char *unique_name(const struct dsu_timeline *timeline, const char *name)
{
	char *unique = strdup(name);

	for (size_t i = 0, attempt = 2; unique && i < timeline->cards.count; i++) {
		if (strcmp(timeline->cards.items[i]->name, unique) != 0)
			continue;
		free(unique);
		unique = dsu_format("%s-%zu", name, attempt++);
		i = -1;
	}
	return unique;
}

bool dsu_timeline_add_card(struct dsu_timeline *timeline, struct dsu_card *card, const char *name)
{
	card->name = dsu_timeline_own(timeline, name ? unique_name(timeline, name) : NULL);
	card->index = timeline->cards.count;
	if (!card->name || !dsu_vector_push(&timeline->cards, card)) {
		dsu_card_free(card);
		timeline->out_of_memory = true;
		return false;
	}
	if (dsu_is_process(&card->capture.header))
		return add_process_source(timeline, card);
	for (unsigned int i = 0; i < dsu_cluster_count(&card->capture.header.card); i++)
		add_sources(timeline, card, i);
	return add_sources(timeline, card, DSU_MAX_CLUSTERS);
}

void dsu_card_free(struct dsu_card *card)
{
	dsu_capture_close(&card->capture);
	dsu_clock_free(&card->clock);
	free(card);
}

static bool add_classes(struct dsu_timeline *timeline, struct dsu_card *card)
{
	size_t count = card->capture.catalogs.count;

	card->classes = dsu_timeline_own(timeline, calloc(count + 1, sizeof(*card->classes)));
	for (size_t i = 0; card->classes && i < count; i++) {
		const struct dsu_catalog *catalog = card->capture.catalogs.items[i];
		const struct dsu_class **by_id =
			dsu_timeline_own(timeline, calloc(catalog->id_count + 1, sizeof(void *)));

		if (!by_id)
			return false;
		card->classes[i] = by_id;
		dsu_vector_for_each(tp, &catalog->tracepoints)
			by_id[tp->id] = dsu_timeline_add_class(timeline, tp->name, tp);
	}
	return !timeline->out_of_memory;
}

static bool add_time_base(struct dsu_timeline *timeline, struct dsu_card *card)
{
	const struct dsu_capture_header *header = &card->capture.header;

	card->base = (struct dsu_time_base){
		.path = card->capture.path,
		.from_epoch = true,
		.has_identity = true,
		.own_offset = dsu_card_offset(header->epoch_offset_ns),
		.domain = DSU_DOMAIN_CARD,
	};
	memcpy(card->base.identity, header->boot_id, sizeof(header->boot_id));
	return dsu_vector_push(&timeline->bases, &card->base);
}

bool dsu_card_add_feeds(struct dsu_timeline *timeline, struct dsu_card *card)
{
	/* Of events at one time, the card's own come last. */
	for (size_t i = 1; i <= card->capture.streams.count; i++) {
		unsigned int slot = i % card->capture.streams.count;

		if (card->capture.streams.items[slot].end &&
		    !dsu_card_add_feed(timeline, card, slot))
			return false;
	}
	return true;
}

struct dsu_error *dsu_timeline_add_capture(struct dsu_timeline *timeline, const char *path,
					   const char *folder)
{
	struct dsu_card *card = calloc(1, sizeof(*card));
	__autofree char *name = NULL;
	struct dsu_error *err;

	if (!card)
		return dsu_no_memory();
	err = dsu_capture_open(&card->capture, path, &timeline->damage);
	err = err ?: dsu_clock_fit(&card->clock, &card->capture);
	if (err) {
		dsu_card_free(card);
		return err;
	}
	card->program = card->capture.catalogs.count ?
				basename(card->capture.catalogs.items[0]->path) :
				"process";
	if (dsu_is_process(&card->capture.header))
		name = dsu_format("%s%s%s-%u", folder, *folder ? "/" : "", card->program,
				  card->capture.header.number);
	else
		name = dsu_format("%s%scard%u", folder, *folder ? "/" : "",
				  card->capture.header.number);
	card->seen = dsu_timeline_own(timeline, calloc(DSU_SEEN_CHUNKS, sizeof(*card->seen)));
	if (!dsu_timeline_add_card(timeline, card, name) || !add_classes(timeline, card) ||
	    !add_time_base(timeline, card) || !dsu_card_add_feeds(timeline, card))
		return dsu_no_memory();
	return NULL;
}
