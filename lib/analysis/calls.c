// SPDX-License-Identifier: MIT
#include "analysis/calls.h"

#include "analysis/stats.h"

static struct dsu_calls *calls_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_calls, sink);
}

/* Equal keys stay in the order of time, whichever way the list runs. */
static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct dsu_call_rank *a = left, *b = right;
	const struct dsu_call_choice *choice = context;

	if (a->key == b->key)
		return DSU_COMPARE(a->number, b->number);
	return (a->key < b->key) != choice->descends ? -1 : 1;
}

static bool precedes(struct dsu_calls *calls, const struct dsu_call_rank *a,
		     const struct dsu_call_rank *b)
{
	return compare_ranks(a, b, &calls->choice) < 0;
}

/* The heap has the page's last call at its top. These two give the slot where @rank belongs. */
static size_t sift_up(struct dsu_calls *calls, const struct dsu_call_rank *rank)
{
	struct dsu_listed_call *heap = calls->page.items;
	size_t slot = calls->page.count - 1;

	for (; slot && precedes(calls, &heap[(slot - 1) / 2].rank, rank); slot = (slot - 1) / 2)
		heap[slot] = heap[(slot - 1) / 2];
	return slot;
}

static size_t sift_down(struct dsu_calls *calls, const struct dsu_call_rank *rank)
{
	struct dsu_listed_call *heap = calls->page.items;
	size_t slot = 0;

	for (size_t child; (child = 2 * slot + 1) < calls->page.count; slot = child) {
		child += child + 1 < calls->page.count &&
			 precedes(calls, &heap[child].rank, &heap[child + 1].rank);
		if (!precedes(calls, rank, &heap[child].rank))
			break;
		heap[slot] = heap[child];
	}
	return slot;
}

/* This gives NULL if the call is not on the page. */
static struct dsu_listed_call *make_room(struct dsu_calls *calls, const struct dsu_call_rank *rank)
{
	size_t slot;

	if (calls->choice.after.number && !precedes(calls, &calls->choice.after, rank))
		return NULL;
	if (calls->page.count < calls->choice.limit) {
		if (!dsu_vector_extend(&calls->page, 1)) {
			calls->sink.model->timeline->out_of_memory = true;
			return NULL;
		}
		slot = sift_up(calls, rank);
	} else if (calls->page.count && precedes(calls, rank, &calls->page.items->rank)) {
		dsu_thread_release(calls->page.items->thread);
		slot = sift_down(calls, rank);
	} else {
		return NULL;
	}
	return &calls->page.items[slot];
}

static int64_t key_of(const struct dsu_calls *calls, const struct dsu_span *span, int64_t ns)
{
	switch (calls->choice.key) {
	case DSU_CALL_KEY_DURATION:
		return ns;
	case DSU_CALL_KEY_BEGIN:
		return dsu_span_place(span).begin - calls->sink.model->timeline->first_ts;
	case DSU_CALL_KEY_SOURCE:
		return span->begin.source->index;
	case DSU_CALL_KEY_THREAD:
		return span->thread->id;
	default:
		return span->spent[calls->choice.key - DSU_CALL_KEY_SPENT];
	}
}

static void list_call(struct dsu_calls *calls, const struct dsu_span *span, int64_t ns)
{
	struct dsu_call_rank rank = { key_of(calls, span, ns),
				      (int64_t)(calls->durations.count + calls->incomplete) };
	struct dsu_listed_call *call = make_room(calls, &rank);

	calls->listed++;
	if (!call)
		return;
	*call = (struct dsu_listed_call){ .rank = rank,
					  .place = dsu_span_place(span),
					  .thread = dsu_thread_hold(span->thread),
					  .ns = ns,
					  .outcome = span->outcome,
					  .is_clipped = dsu_span_is_clipped(span) };
	memcpy(call->spent, span->spent, sizeof(call->spent));
}

/* The model names functions as it meets them. This gives NULL if memory is short. */
static struct dsu_called_span *called_span(struct dsu_calls *calls, uint32_t name)
{
	struct dsu_model *model = calls->sink.model;

	while (unlikely(calls->spans.count <= name)) {
		struct dsu_called_span next = {
			.is_chosen = !strcmp(dsu_span_name(model, calls->spans.count),
					     calls->choice.name),
		};

		if (!dsu_vector_push(&calls->spans, next)) {
			model->timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &calls->spans.items[name];
}

static void add_call(struct dsu_calls *calls, const struct dsu_span *span)
{
	const struct dsu_call_choice *choice = &calls->choice;
	struct dsu_called_span *called = called_span(calls, span->name);
	int64_t ns = span->end - span->start - span->spent[DSU_SPENT_SIM_LAG];

	if (!called)
		return;
	called->calls++;
	if (!called->is_chosen)
		return;
	if (span->outcome != DSU_SPAN_COMPLETE) {
		calls->incomplete++;
		calls->clipped += dsu_span_is_clipped(span);
		if (choice->lists_incomplete)
			list_call(calls, span, ns);
		return;
	}
	calls->sink.model->timeline->out_of_memory |= !dsu_histogram_add(&calls->durations, ns);
	if (!choice->lists_incomplete && choice->least <= ns && ns <= choice->most)
		list_call(calls, span, ns);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	(void)end;
	if (span->marked)
		add_call(calls_of(sink), span);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_span span;

	if (dsu_declared_span(sink->model, flow, &span))
		add_call(calls_of(sink), &span);
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_calls *calls = calls_of(sink);

	/* A call begins with its rank. */
	if (calls->page.count)
		qsort_r(calls->page.items, calls->page.count, sizeof(*calls->page.items),
			compare_ranks, &calls->choice);
}

void dsu_calls_init(struct dsu_calls *calls, struct dsu_model *model,
		    const struct dsu_call_choice *choice)
{
	static const struct dsu_sink_ops ops = {
		.span_end = on_span_end,
		.flow = on_flow,
		.finish = on_finish,
		.needs_times = true,
	};

	*calls = (struct dsu_calls){ .choice = *choice };
	dsu_model_subscribe(model, &calls->sink, &ops);
}

void dsu_calls_free(struct dsu_calls *calls)
{
	dsu_vector_for_each(call, &calls->page)
		dsu_thread_release(call->thread);
	dsu_histogram_free(&calls->durations);
	free(calls->page.items);
	free(calls->spans.items);
}
