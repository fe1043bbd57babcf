// SPDX-License-Identifier: MIT
#include "analysis/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include "base/units.h"

/* Sources with losses beyond these are summed up in one line. */
#define LOSING_SOURCES_MAX 10
/* So are the inversions beyond these. */
#define INVERSIONS_LISTED 10

struct judge {
	const struct dsu_timeline *timeline;
	const struct dsu_check *check;
	struct dsu_findings *findings;
	bool out_of_memory;
};

enum gravity {
	NOTE,
	FAULT
};

__printf(5, 6) static void find(struct judge *judge, enum gravity gravity, const char *kind,
				uint64_t count, const char *format, ...)
{
	struct dsu_finding finding = { kind, gravity == FAULT, count, NULL };
	va_list args;

	judge->findings->faults += finding.is_fault;
	va_start(args, format);
	if (vasprintf(&finding.text, format, args) < 0)
		finding.text = NULL;
	va_end(args);
	if (!finding.text || !dsu_vector_push(&judge->findings->list, finding)) {
		free(finding.text);
		judge->out_of_memory = true;
	}
}

static double seconds_in(const struct judge *judge, int64_t ts)
{
	return (double)(ts - judge->timeline->first_ts) / NSEC_PER_SEC;
}

static void judge_inputs(struct judge *judge)
{
	const struct dsu_timeline *timeline = judge->timeline;
	const char *warning;

	dsu_vector_for_each(text, &timeline->unsynchronised_inputs)
		find(judge, FAULT, "unsynchronised", 1, "%s", *text);
	dsu_vector_for_each(text, &timeline->assumptions)
		find(judge, NOTE, "assumed", 1, "%s", *text);
	for (size_t i = timeline->unsynchronised_inputs.count + timeline->assumptions.count;
	     (warning = dsu_timeline_warning(timeline, i)); i++)
		find(judge, FAULT, "damage", 1, "%s", warning);
	dsu_vector_for_each(text, &judge->check->model.vocabulary->warnings)
		find(judge, NOTE, "meaning", 1, "%s", *text);
	if (timeline->lacks_manifest)
		find(judge, NOTE, "unproved", 1,
		     "a folder of captures has no manifest, so it is unknown whether any are missing");
	dsu_vector_for_each(unit, &timeline->units) {
		const struct dsu_clock *clock = (*unit)->clock->fit;

		if (clock->bound_ns == DSU_UNBOUNDED && dsu_timeline_has_one_counter(timeline))
			find(judge, NOTE, "nominal", 1,
			     "%s has no clock samples, so its times are its counter's at the nominal rate, "
			     "and would not line up with another trace",
			     (*unit)->name);
		else if (clock->bound_ns == DSU_UNBOUNDED)
			find(judge, FAULT, "unsynchronised", 1,
			     "%s has no usable clock samples, for all or part of the capture",
			     (*unit)->name);
		else if (clock->contradictions)
			find(judge, FAULT, "clock", clock->contradictions,
			     "%s: %zu samples contradict the wander limit; the bound is widened to %s",
			     (*unit)->name, clock->contradictions,
			     dsu_duration_label(clock->bound_ns).text);
	}
}

static void judge_losses(struct judge *judge)
{
	const struct dsu_tally *tally = &judge->check->model.reading->tally;
	uint64_t unlisted = tally->lost;
	unsigned int listed = 0;

	dsu_vector_for_each(source, &judge->timeline->sources) {
		uint64_t lost = judge->check->lost[(*source)->index];

		if (!lost || listed++ >= LOSING_SOURCES_MAX)
			continue;
		find(judge, FAULT, "loss", lost, "%s lost %" PRIu64 " events", (*source)->name,
		     lost);
		unlisted -= lost;
	}
	if (unlisted)
		find(judge, FAULT, "loss", unlisted, "%u more sources lost %" PRIu64 " events",
		     listed - LOSING_SOURCES_MAX, unlisted);
	if (tally->uncounted_losses)
		find(judge, FAULT, "loss", tally->uncounted_losses,
		     "in %" PRIu64
		     " places an unknown number of events was lost; first on %s, at %.9f s",
		     tally->uncounted_losses,
		     judge->check->uncounted_source ? judge->check->uncounted_source->name :
						      "a source",
		     seconds_in(judge, judge->check->uncounted_ts));
	if (tally->untraced)
		find(judge, FAULT, "untraced", tally->untraced,
		     "%" PRIu64 " process%s not traced%s %s", tally->untraced,
		     tally->untraced == 1 ? " was" : "es were",
		     tally->untraced == 1 ? ":" : " (see dsu:untraced); the first is",
		     judge->check->first_untraced ?: "");
	if (tally->skipped)
		find(judge, NOTE, "skipped", tally->skipped,
		     "%" PRIu64
		     " events came before the recorder, or were left out by a flight recorder or a size limit",
		     tally->skipped);
	if (tally->uncounted_skips)
		find(judge, NOTE, "skipped", tally->uncounted_skips,
		     "in %" PRIu64
		     " places a flight recorder left out an unknown number of LTTng's events",
		     tally->uncounted_skips);
	if (tally->pattern_bytes)
		find(judge, NOTE, "test-pattern", tally->pattern_bytes, "%s of it are right",
		     dsu_size_label(tally->pattern_bytes).text);
	if (judge->check->full_table)
		find(judge, NOTE, "unnamed", 1,
		     "%s could not keep all names and priorities for this recording; see the event dsu:table_full",
		     judge->check->full_table->name);
	if (tally->faults)
		find(judge, NOTE, "firmware", tally->faults,
		     "the firmware crashed on %" PRIu64 " clusters; see the event dsu:fault",
		     tally->faults);
}

static void judge_flow(struct judge *judge, const struct dsu_flow_rule *rule,
		       const struct dsu_flow_verdict *verdict)
{
	const struct dsu_flow_end *cause = &verdict->worst[DSU_CAUSE],
				  *effect = &verdict->worst[DSU_EFFECT];
	uint64_t unmatched = verdict->unmatched[DSU_CAUSE] + verdict->unmatched[DSU_EFFECT];

	if (verdict->reversed)
		find(judge, FAULT, "causality", verdict->reversed,
		     "%s: %" PRIu64 " of %" PRIu64
		     " effects precede their causes beyond the bound; at "
		     "worst %s on %s, at %.9f s, is %s before its cause on %s",
		     rule->name, verdict->reversed, verdict->matched, effect->class->name,
		     effect->source->name, seconds_in(judge, effect->ts),
		     dsu_duration_label(cause->ts - effect->ts).text, cause->source->name);
	else if (verdict->matched > verdict->unchecked)
		find(judge, NOTE, "matched", verdict->matched - verdict->unchecked,
		     "%s: %" PRIu64 " in order; the quickest took %s", rule->name,
		     verdict->matched - verdict->unchecked,
		     dsu_duration_label(verdict->shortest_ns).text);
	if (verdict->unchecked)
		find(judge, NOTE, "unchecked", verdict->unchecked,
		     "%s: %" PRIu64 " lack a clock bound, or the ENTER of their push", rule->name,
		     verdict->unchecked);
	/* With no match at all, one side of our queues was simply not traced. */
	if (unmatched && (verdict->matched || rule->kind >= DSU_FLOW_DECLARED))
		find(judge, NOTE, "unmatched", unmatched,
		     "%s: %" PRIu64 " causes have no effect, and %" PRIu64 " effects no cause",
		     rule->name, verdict->unmatched[DSU_CAUSE], verdict->unmatched[DSU_EFFECT]);
}

static void judge_span(struct judge *judge, const char *name,
		       const struct dsu_span_verdict *verdict)
{
	uint64_t unbalanced = verdict->outcomes[DSU_SPAN_UNBALANCED];
	uint64_t cut = verdict->outcomes[DSU_SPAN_CUT],
		 disturbed = verdict->outcomes[DSU_SPAN_DISTURBED];

	if (unbalanced)
		find(judge, FAULT, "unbalanced", unbalanced,
		     "%s: %" PRIu64 " spans lack an edge; one on %s, at %.9f s, has no %s", name,
		     unbalanced, verdict->example_source->name,
		     seconds_in(judge, verdict->example_ts),
		     verdict->example_has_begin ? "end" : "begin");
	if (cut || disturbed)
		find(judge, NOTE, "incomplete", cut + disturbed,
		     "%s: %" PRIu64
		     " spans lack an edge that may lie outside the capture, and %" PRIu64
		     " met a loss or a switch",
		     name, cut, disturbed);
}

static void judge_dependencies(struct judge *judge)
{
	const char *const *names = judge->check->model.vocabulary->span_names.items;
	uint64_t kept = 0;

	dsu_vector_for_each(edge, &judge->check->firings.edges) {
		if (edge->broken)
			find(judge, FAULT, "dependency", edge->broken,
			     "%s did not wait for %" PRIu64
			     " firings of %s; first at %.9f s, where "
			     "its frame %u began on %s before that one's frame %u had ended on %s",
			     names[edge->after], edge->broken, names[edge->before],
			     seconds_in(judge, edge->early.begin), edge->early.frame,
			     edge->early.source->name, edge->late.frame, edge->late.source->name);
		else if (edge->unchecked)
			find(judge, NOTE, "unchecked", edge->unchecked,
			     "%s: for %" PRIu64 " firings the trace has none of %s on that cluster",
			     names[edge->after], edge->unchecked, names[edge->before]);
		kept += edge->broken ? 0 : edge->checked;
	}
	if (kept)
		find(judge, NOTE, "kept", kept,
		     "%" PRIu64 " times a task has waited for one that it depends on", kept);
}

static void judge_inversion(struct judge *judge, const struct dsu_inversion *inversion)
{
	const struct dsu_inverted_thread *threads = inversion->threads;

	find(judge, NOTE, "inversion", inversion->count,
	     "%s (priority %d) waited %s for %s%s%s, at %.9f s on %s; its holder %s (%d) was kept from "
	     "running for %s by %s (%d); %s%" PRIu64 " such wait%s",
	     threads[DSU_WAITER].name, threads[DSU_WAITER].priority,
	     dsu_duration_label(inversion->wait_ns).text, inversion->lock,
	     inversion->held ? ", via " : "", inversion->held ?: "",
	     seconds_in(judge, inversion->begin), inversion->source->name, threads[DSU_HOLDER].name,
	     threads[DSU_HOLDER].priority, dsu_duration_label(inversion->ns).text,
	     threads[DSU_PREEMPTER].name, threads[DSU_PREEMPTER].priority,
	     inversion->count > 1 ? "the worst of " : "", inversion->count,
	     inversion->count > 1 ? "s" : "");
}

static void judge_inversions(struct judge *judge)
{
	const struct dsu_inversions *inversions = &judge->check->inversions;
	uint64_t unlisted = inversions->others;

	for (size_t i = 0; i < inversions->all.count; i++) {
		if (i < INVERSIONS_LISTED)
			judge_inversion(judge, &inversions->all.items[i]);
		else
			unlisted += inversions->all.items[i].count;
	}
	if (unlisted)
		find(judge, NOTE, "inversion", unlisted,
		     "%" PRIu64 " more of other threads or locks", unlisted);
}

struct dsu_error *dsu_findings_collect(struct dsu_findings *findings, const struct dsu_check *check,
				       const struct dsu_timeline *timeline)
{
	struct judge judge = { timeline, check, findings, false };

	*findings = (struct dsu_findings){ .events = check->model.reading->tally.events,
					   .bound_ns = dsu_timeline_bound(timeline) };
	judge_inputs(&judge);
	judge_losses(&judge);
	judge_dependencies(&judge);
	judge_inversions(&judge);
	for (size_t i = 0; i < check->model.flows.rules.count; i++) {
		const struct dsu_flow_rule *rule = &check->model.flows.rules.items[i];

		judge_flow(&judge, rule, &check->flow_verdicts[i]);
		*(rule->kind == DSU_FLOW_SPAN ? &findings->spans : &findings->messages) +=
			check->flow_verdicts[i].matched;
	}
	for (size_t i = 0; i < check->span_verdicts.count; i++) {
		judge_span(&judge, dsu_span_name(&check->model, i), &check->span_verdicts.items[i]);
		findings->spans += check->span_verdicts.items[i].outcomes[DSU_SPAN_COMPLETE];
	}
	return judge.out_of_memory ? dsu_no_memory() : NULL;
}

void dsu_findings_free(struct dsu_findings *findings)
{
	dsu_vector_for_each(finding, &findings->list)
		free(finding->text);
	free(findings->list.items);
}
