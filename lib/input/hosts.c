// SPDX-License-Identifier: MIT
#include "input/hosts.h"

#include "input/card.h"
#include "input/survey.h"

typedef DSU_VECTOR(const struct dsu_card *) processes;

static bool is_on_host_of(const struct dsu_time_base *base, const struct dsu_card *process)
{
	return base->from_epoch && base->has_identity &&
	       !memcmp(base->identity, process->base.identity, sizeof(base->identity));
}

/* The place among @firsts of the host that @base is on; their count if there is none. */
static size_t find_host(const processes *firsts, const struct dsu_time_base *base)
{
	size_t host = 0;

	while (host < firsts->count && !is_on_host_of(base, firsts->items[host]))
		host++;
	return host;
}

/* A host is known by the first traced process on it. */
static bool number_hosts(struct dsu_timeline *timeline, processes *firsts)
{
	dsu_vector_for_each(card, &timeline->cards) {
		if (!(*card)->is_merged && dsu_is_process(&(*card)->capture.header) &&
		    find_host(firsts, &(*card)->base) == firsts->count &&
		    !dsu_vector_push(firsts, *card))
			return false;
	}
	dsu_vector_for_each(base, &timeline->bases) {
		size_t host = find_host(firsts, *base);

		if (host < firsts->count)
			(*base)->host = host;
	}
	return true;
}

static bool cover(struct dsu_host *host, const struct dsu_card *card)
{
	host->wander_ppb = MAX(host->wander_ppb, card->capture.header.wander_ppb);
	dsu_vector_for_each(range, &card->capture.epochs) {
		const struct dsu_clock_segment *segment =
			dsu_clock_segment(&card->clock, range->epoch);
		uint64_t first = MAX(dsu_clock_map(segment, range->first), 0);
		uint64_t last = MAX(dsu_clock_map(segment, range->last), 0);

		host->range.first = host->range.last ? MIN(host->range.first, first) : first;
		host->range.last = MAX(host->range.last, last);
	}
	dsu_vector_for_each(sample, &card->capture.samples) {
		if (!dsu_vector_push(&host->samples, *sample))
			return false;
	}
	return true;
}

/* This maps a further host's clock to the first one's. The alignment owns what the fit holds. */
struct host_reference {
	struct dsu_time_base base;
	struct dsu_clock fit;
};

static bool add_reference(struct dsu_timeline *timeline, const processes *firsts, size_t number,
			  const struct dsu_clock *clock)
{
	const struct dsu_card *first = firsts->items[number];
	struct host_reference *reference = dsu_timeline_own(timeline, malloc(sizeof(*reference)));

	if (!reference)
		return false;
	*reference = (struct host_reference){ firsts->items[0]->base, *clock };
	reference->base.host = number;
	reference->base.fit = &reference->fit;
	reference->base.has_last = false;
	dsu_vector_for_each(base, &timeline->bases) {
		/* What an earlier merge has written of a card keeps its times. */
		if (is_on_host_of(*base, first) && (*base)->domain != DSU_DOMAIN_CARD)
			dsu_time_base_follow(*base, &reference->base);
	}
	dsu_vector_for_each(card, &timeline->cards) {
		if ((*card)->is_merged || (*card)->base.host != number)
			continue;
		dsu_time_base_follow(&(*card)->base, &reference->base);
		(*card)->clock.bound_ns = dsu_add_bounds((*card)->clock.bound_ns, clock->bound_ns);
		(*card)->clock.contradictions += clock->contradictions;
	}
	return dsu_timeline_add_base(timeline, &reference->base);
}

void dsu_alignment_free(struct dsu_alignment *alignment)
{
	for (size_t i = 0; i < alignment->host_count; i++)
		dsu_clock_free(&alignment->hosts[i].clock);
	free(alignment->hosts);
	alignment->hosts = NULL;
	alignment->host_count = 0;
}

static struct dsu_error *align(struct dsu_alignment *alignment, const struct dsu_timeline *timeline,
			       size_t host_count)
{
	struct dsu_clock_constraints constraints = { 0 };
	struct dsu_error *err = NULL;

	alignment->hosts = calloc(host_count, sizeof(*alignment->hosts));
	if (!alignment->hosts)
		return dsu_no_memory();
	alignment->host_count = host_count;
	dsu_vector_for_each(card, &timeline->cards) {
		if (!err && !(*card)->is_merged &&
		    !cover(&alignment->hosts[(*card)->base.host], *card))
			err = dsu_no_memory();
	}
	err = err ?: dsu_survey_constraints(timeline, &constraints);
	err = err ?: dsu_hosts_fit(alignment->hosts, host_count, &constraints);
	dsu_clock_constraints_free(&constraints);
	for (size_t i = 0; i < host_count; i++)
		free(alignment->hosts[i].samples.items);
	if (err)
		dsu_alignment_free(alignment);
	return err;
}

static void release_alignment(void *alignment)
{
	dsu_alignment_free(alignment);
}

static struct dsu_error *add_references(struct dsu_timeline *timeline, const processes *firsts,
					struct dsu_alignment *shared)
{
	struct dsu_alignment *alignment = shared;
	struct dsu_error *err = NULL;

	if (shared) {
		pthread_mutex_lock(&shared->lock);
		err = shared->hosts ? NULL : align(shared, timeline, firsts->count);
		pthread_mutex_unlock(&shared->lock);
	}
	DSU_TRY(err);
	/* A recording may grow while it is looked at. */
	if (!shared || shared->host_count != firsts->count) {
		alignment = dsu_timeline_own(timeline, calloc(1, sizeof(*alignment)));
		if (!alignment || !dsu_timeline_on_close(timeline, release_alignment, alignment))
			return dsu_no_memory();
		DSU_TRY(align(alignment, timeline, firsts->count));
	}
	for (size_t i = 1; i < firsts->count; i++) {
		const struct dsu_clock *clock = &alignment->hosts[i].clock;

		if (clock->segments.count && !add_reference(timeline, firsts, i, clock))
			return dsu_no_memory();
	}
	return NULL;
}

struct dsu_error *dsu_align_hosts(struct dsu_timeline *timeline, struct dsu_alignment *shared)
{
	processes firsts = { 0 };
	struct dsu_error *err = number_hosts(timeline, &firsts) ? NULL : dsu_no_memory();

	if (!err && firsts.count > 1)
		err = add_references(timeline, &firsts, shared);
	free(firsts.items);
	return err;
}
