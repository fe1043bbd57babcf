// SPDX-License-Identifier: MIT
#include "analysis/check.h"

#include "base/file.h"

static void judge_span(struct dsu_span *span, const struct dsu_event *end, void *context)
{
	struct dsu_check *check = context;
	struct dsu_span_verdict *verdict = &check->span_verdicts[span->name];
	bool marked = span->marked || (end && dsu_selected(check->selection, end));

	dsu_firings_on_span(&check->firings, span, end);
	if (end && dsu_flows_care(&check->flows, end)) {
		dsu_flows_feed(&check->flows, end, span, marked, NULL);
		check->fed_to_flows = true;
	}
	if (!marked || verdict->outcomes[span->outcome]++ || span->outcome != DSU_SPAN_UNBALANCED)
		return;
	verdict->example_ts = span->begin.ts;
	verdict->example_source = span->begin.source;
	verdict->example_has_begin = span->has_begin;
}

static void judge_flow(const struct dsu_flow *flow, void *context)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_check *check = context;
	struct dsu_flow_verdict *verdict = &check->flow_verdicts[flow->rule];
	int64_t delay = effect->ts - cause->ts, allowance = 0;

	if (!cause->marked && !effect->marked)
		return;
	if (!cause->source || !effect->source) {
		verdict->unmatched[cause->source ? DSU_CAUSE : DSU_EFFECT]++;
		return;
	}
	verdict->matched++;
	if (cause->bound == DSU_UNBOUNDED || effect->bound == DSU_UNBOUNDED) {
		verdict->unchecked++;
		return;
	}
	if (verdict->matched - verdict->unchecked == 1 || delay < verdict->shortest_ns)
		verdict->shortest_ns = delay;
	/* Within one card or trace the clock is the same, whatever its error. */
	if (cause->source->card != effect->source->card ||
	    cause->source->base != effect->source->base)
		allowance = cause->bound + effect->bound;
	if (delay >= -allowance)
		return;
	if (!verdict->reversed++ ||
	    delay < verdict->worst[DSU_EFFECT].ts - verdict->worst[DSU_CAUSE].ts)
		memcpy(verdict->worst, flow->ends, sizeof(flow->ends));
}

static void follow(struct dsu_check *check, const struct dsu_event *event, bool selected)
{
	struct dsu_span *opened;

	check->fed_to_flows = false;
	opened = dsu_spans_feed(&check->spans, event);
	if (opened)
		opened->marked = selected;
	dsu_firings_on_event(&check->firings, event);
	if (dsu_flows_care(&check->flows, event) && !check->fed_to_flows)
		dsu_flows_feed(&check->flows, event, NULL, selected, NULL);
	if (event->class->note == DSU_NOTE_LOST && dsu_selection_concerns(check->selection, event))
		check->lost[event->source->index] += dsu_event_number(event, "count");
}

struct dsu_error *dsu_check_run(struct dsu_check *check, struct dsu_timeline *timeline,
				const struct dsu_selection *selection,
				const struct dsu_flow_args *declared)
{
	int64_t last_ts = 0;

	*check = (struct dsu_check){ .selection = selection };
	DSU_TRY(dsu_spans_init(&check->spans, timeline, judge_span, check));
	DSU_TRY(dsu_flows_init(&check->flows, timeline, declared, judge_flow, check));
	DSU_TRY(dsu_firings_init(&check->firings, &check->spans, NULL));
	check->span_verdicts = calloc(check->spans.names.count + 1, sizeof(*check->span_verdicts));
	check->flow_verdicts = calloc(check->flows.rules.count + 1, sizeof(*check->flow_verdicts));
	check->lost = calloc(timeline->sources.count + 1, sizeof(*check->lost));
	if (!check->span_verdicts || !check->flow_verdicts || !check->lost)
		return dsu_no_memory();
	/* All of it, also with a window: the other end of what is selected may lie anywhere. */
	for (const struct dsu_event *event; (event = dsu_timeline_step(timeline));) {
		bool selected = dsu_tally_count(&check->tally, selection, event);

		if (dsu_spans_care(&check->spans, event) || dsu_flows_care(&check->flows, event))
			follow(check, event, selected);
		if (unlikely(event->class->note == DSU_NOTE_UNTRACED) && !check->first_untraced)
			check->first_untraced = dsu_format("%s: %s", event->source->name,
							   dsu_event_text(event, "reason"));
		last_ts = event->ts;
	}
	dsu_spans_finish(&check->spans, last_ts, true);
	dsu_flows_finish(&check->flows);
	return dsu_timeline_failure(timeline);
}

void dsu_check_free(struct dsu_check *check)
{
	dsu_firings_free(&check->firings);
	dsu_spans_free(&check->spans);
	dsu_flows_free(&check->flows);
	free(check->span_verdicts);
	free(check->flow_verdicts);
	free(check->lost);
	free(check->first_untraced);
}
