// SPDX-License-Identifier: MIT
/* Telling the hosts of a recording apart, and giving each but the first a guide to its clock. */
#include "timeline/survey.h"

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

static void cover(struct dsu_host *host, const struct dsu_card *card)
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
}

/* Takes @clock over. */
static bool add_guide(struct dsu_timeline *timeline, const processes *firsts, size_t number,
		      struct dsu_clock *clock)
{
	const struct dsu_card *first = firsts->items[number];
	struct dsu_card *guide = calloc(1, sizeof(*guide));

	if (!guide || !dsu_vector_push(&timeline->hosts, guide)) {
		free(guide);
		return false;
	}
	*guide = (struct dsu_card){
		.capture.fd = -1,
		.clock = *clock,
		.base = firsts->items[0]->base,
	};
	*clock = (struct dsu_clock){ 0 };
	guide->base.host = number;
	dsu_vector_for_each(base, &timeline->bases) {
		/* What an earlier merge has written of a card keeps its times. */
		if (is_on_host_of(*base, first) && (*base)->domain != DSU_DOMAIN_CARD)
			dsu_time_base_follow(*base, guide);
	}
	dsu_vector_for_each(card, &timeline->cards) {
		if ((*card)->is_merged || (*card)->base.host != number)
			continue;
		dsu_time_base_follow(&(*card)->base, guide);
		(*card)->clock.bound_ns =
			dsu_add_bounds((*card)->clock.bound_ns, guide->clock.bound_ns);
		(*card)->clock.contradictions += guide->clock.contradictions;
	}
	return dsu_vector_push(&timeline->bases, &guide->base);
}

static struct dsu_error *align_hosts(struct dsu_timeline *timeline, const processes *firsts)
{
	__autofree struct dsu_host *hosts = calloc(firsts->count, sizeof(*hosts));
	struct dsu_passages passages = { 0 };
	struct dsu_error *err;

	if (!hosts)
		return dsu_no_memory();
	dsu_vector_for_each(card, &timeline->cards) {
		if (!(*card)->is_merged)
			cover(&hosts[(*card)->base.host], *card);
	}
	err = dsu_survey_passages(timeline, &passages);
	err = err ?: dsu_hosts_fit(hosts, firsts->count, &passages);
	for (size_t i = 1; i < firsts->count; i++) {
		if (!err && hosts[i].clock.segments.count &&
		    !add_guide(timeline, firsts, i, &hosts[i].clock))
			err = dsu_no_memory();
		dsu_clock_free(&hosts[i].clock);
	}
	free(passages.kept.items);
	return err;
}

struct dsu_error *dsu_timeline_find_hosts(struct dsu_timeline *timeline)
{
	processes firsts = { 0 };
	struct dsu_error *err = number_hosts(timeline, &firsts) ? NULL : dsu_no_memory();

	if (!err && firsts.count > 1)
		err = align_hosts(timeline, &firsts);
	free(firsts.items);
	return err;
}
