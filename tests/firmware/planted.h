/* SPDX-License-Identifier: MIT */
/* What the host's and the card's halves of a generated program share. See support/planted.py. */
#ifndef TESTS_PLANTED_H
#define TESTS_PLANTED_H

#include <dsutrace/tracepoint.h>
#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define PLAN_KEYS(X) \
	X(cards) X(submitters) X(queues) X(reapers) X(pool) X(pool_signal) X(helpers) X(team) \
	X(depth) X(pacing) X(signal) X(signal_locked) X(timeout_ms) X(think_us) X(rounds) \
	X(request) X(done_late) X(lock) X(second_lock) X(lock_at) \
	X(style) X(group) X(servers) X(spread) X(first_cluster) X(stages) X(work_us) X(work) \
	X(firmware_lock) X(chores_core) X(control_card) \
	X(site) X(card) X(round) X(place) X(delay_us) X(delay) X(pieces) X(rare) X(shift) \
	X(idle_round) X(host_decoy) X(card_decoy) X(namesake)

/* The places where a program spends a little time, each in a span of its own, and one of them much. */
#define PLAN_SITES(X) \
	X(server) X(later_cluster) X(server_locked) X(chores) X(control) X(before_push) \
	X(before_pop) X(before_signal) X(after_signal) X(pool_worker) X(helper) X(holder) \
	X(second_holder) X(peer)

#define PLAN_WORDS(X) PLAN_SITES(X) \
	X(none) X(computes) X(sleeps) X(burst) X(window) X(push_to_pop) X(of) X(span) \
	X(semaphore) X(condition) X(broadcast) X(futex) \
	X(mutex) X(read_lock) X(write_lock) X(spin_lock) X(omp_critical) X(omp_lock) \
	X(serial) X(ahead) X(batch) X(reorder) X(relay) X(pipeline) X(parallel) \
	X(clusters) X(cores) X(threads)

#define SPAN_NAMES(X, p) \
	X(p, parse) X(p, decode) X(p, flush) X(p, compact) X(p, verify) X(p, lookup) X(p, encode) \
	X(p, refill) X(p, commit) X(p, scan) X(p, resize) X(p, journal) X(p, filter) X(p, pack) \
	X(p, reclaim) X(p, calibrate) X(p, migrate) X(p, digest)

#define AS_WORD(word) is_##word,
#define AS_MEMBER(key) uint32_t key;
#define AS_INDEX(p, name) span_##name,
#define AS_TRACEPOINTS(p, name) \
	DSU_DECLARE_TRACEPOINT(p, name##__in, ()) DSU_DECLARE_TRACEPOINT(p, name##__out, ())
#define AS_BEGIN(p, name) case span_##name: dsu_tracepoint(p, name##__in); break;
#define AS_END(p, name) case span_##name: dsu_tracepoint(p, name##__out); break;

enum word { PLAN_WORDS(AS_WORD) };
enum { SPAN_NAMES(AS_INDEX, PROVIDER) SPAN_COUNT };
struct plan { PLAN_KEYS(AS_MEMBER) };
SPAN_NAMES(AS_TRACEPOINTS, PROVIDER)

static inline void begin_span(unsigned int name) { switch (name) { SPAN_NAMES(AS_BEGIN, PROVIDER) } }
static inline void end_span(unsigned int name) { switch (name) { SPAN_NAMES(AS_END, PROVIDER) } }
/* clang-format on */

/* These follow the sites, and have spans too. */
enum {
	RARE_SPAN = is_peer + 1,
	DECOY_SPAN,
	OUTER_SPAN,
	IDLE_SPAN
};

#define PLAN_ADDRESS 0
#define FIRST_LATER_CLUSTER 8
#define CONTROL_CLUSTER 12
#define MAX_QUEUES 4
#define MAX_GROUP 8

struct job {
	uint32_t id, submitter, queue;
	/* Its submitter will push another job without waiting for this one's answer. */
	bool more;
	bool planted, starts_decoy, stop;
	/* The firmware notes where it has put the delay. */
	bool delayed;
	uint32_t cluster, core;
	/* This is the cluster that popped the job. */
	uint32_t origin;
};

static struct plan plan;

static void spend(enum word how, uint32_t us);

static inline unsigned int span_of(unsigned int site)
{
	return (plan.shift + site) % SPAN_COUNT;
}

static inline unsigned int culprit_span(void)
{
	return span_of(plan.rare ? RARE_SPAN : plan.site);
}

static inline void spend_in(unsigned int name, enum word how, uint32_t us)
{
	begin_span(name);
	spend(how, us);
	end_span(name);
}

/* The delay lengthens the site's usual span, or is a span within it that is seen nowhere else. */
static inline void spend_delay(void)
{
	if (plan.rare)
		begin_span(span_of(plan.site));
	for (uint32_t i = 0; i < plan.pieces; i++)
		spend_in(culprit_span(), plan.delay, plan.delay_us / plan.pieces);
	if (plan.rare)
		end_span(span_of(plan.site));
}

/* A decoy outlasts the delay, and may bear its name. */
static inline void spend_decoy(enum word how)
{
	spend_in(plan.namesake ? culprit_span() : span_of(DECOY_SPAN), how, plan.delay_us * 5 / 4);
}

static inline const char *queue_name(unsigned int queue)
{
	static const char *const names[MAX_QUEUES] = { "jobs", "jobs1", "jobs2", "jobs3" };

	return names[queue];
}

#endif
