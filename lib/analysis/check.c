// SPDX-License-Identifier: MIT
#include "analysis/check.h"

#include "base/file.h"

static struct dsu_check *check_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_check, sink);
}

/* Functions are met as the reading goes, so there may be more spans than verdicts. */
static bool add_verdicts(struct dsu_check *check)
{
	while (check->span_verdicts.count < check->model.vocabulary->span_names.count) {
		if (!dsu_vector_push(&check->span_verdicts, (struct dsu_span_verdict){ 0 })) {
			check->model.timeline->out_of_memory = true;
			return false;
		}
	}
	return true;
}

static void judge_span(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_check *check = check_of(sink);
	struct dsu_span_verdict *verdict;

	(void)end;
	if (!span->marked ||
	    (unlikely(span->name >= check->span_verdicts.count) && !add_verdicts(check)))
		return;
	verdict = &check->span_verdicts.items[span->name];
	if (verdict->outcomes[span->outcome]++ || span->outcome != DSU_SPAN_UNBALANCED)
		return;
	verdict->example_ts = span->begin.ts;
	verdict->example_source = span->begin.source;
	verdict->example_has_begin = span->has_begin;
}

static void judge_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	struct dsu_flow_verdict *verdict = &check_of(sink)->flow_verdicts[flow->rule];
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
	if (cause->source->clock != effect->source->clock)
		allowance = cause->bound + effect->bound;
	if (delay >= -allowance)
		return;
	if (!verdict->reversed++ ||
	    delay < verdict->worst[DSU_EFFECT].ts - verdict->worst[DSU_CAUSE].ts)
		memcpy(verdict->worst, flow->ends, sizeof(flow->ends));
}

static void take_note(struct dsu_sink *sink, const struct dsu_event *note,
		      const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_check *check = check_of(sink);

	(void)meaning, (void)selected;
	if (note->class->note == DSU_NOTE_LOST &&
	    dsu_selection_concerns(&sink->model->reading->selection, note))
		check->lost[note->source->index] += dsu_event_number(note, "count");
	if ((note->class->note == DSU_NOTE_LOST || note->class->note == DSU_NOTE_RESET) &&
	    !check->uncounted_source && sink->model->reading->tally.uncounted_losses) {
		check->uncounted_source = note->source;
		check->uncounted_ts = note->ts;
	}
	if (note->class->note == DSU_NOTE_TABLE_FULL && !check->full_table)
		check->full_table = note->source;
	if (note->class->note == DSU_NOTE_UNTRACED && !check->first_untraced)
		check->first_untraced =
			dsu_format("%s: %s", note->source->name, dsu_event_text(note, "reason"));
}

struct dsu_error *dsu_check_run(struct dsu_check *check, struct dsu_reading *reading)
{
	static const struct dsu_sink_ops ops = {
		.span_end = judge_span,
		.flow = judge_flow,
		.meaning = take_note,
		.roles = DSU_ROLE_BIT(NOTE),
	};
	struct dsu_model *model = &check->model;

	*check = (struct dsu_check){ 0 };
	DSU_TRY(dsu_model_init(model, reading));
	model->follows_merge = true;
	DSU_TRY(dsu_firings_init(&check->firings, model, NULL));
	DSU_TRY(dsu_inversions_init(&check->inversions, model));
	dsu_model_subscribe(model, &check->sink, &ops);
	check->flow_verdicts = calloc(model->flows.rules.count + 1, sizeof(*check->flow_verdicts));
	check->lost = calloc(reading->timeline->sources.count + 1, sizeof(*check->lost));
	if (!check->flow_verdicts || !check->lost)
		return dsu_no_memory();
	/* It reads all, also with a window: the other end of what is selected may lie anywhere. */
	return dsu_model_read_until(model, INT64_MAX);
}

void dsu_check_free(struct dsu_check *check)
{
	dsu_inversions_free(&check->inversions);
	dsu_firings_free(&check->firings);
	dsu_model_free(&check->model);
	free(check->span_verdicts.items);
	free(check->flow_verdicts);
	free(check->lost);
	free(check->first_untraced);
}
