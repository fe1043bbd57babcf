// SPDX-License-Identifier: MIT
/*
 * The events that match, a page at a time. Many may share a time, so a place in the trace is a time
 * and "nth", the number of events of that time that come before it, selected or not.
 */
#include "model/regex.h"
#include "report/lines.h"
#include "view/exchange.h"

#define EVENTS_AT_ONCE_MAX 5000
#define MARKS_AT_ONCE_MAX 5000
#define FILTER_LENGTH_MAX 1024
#define PATIENCE_MS 1000
#define EVENTS_PER_LOOK 256

enum column {
	SOURCE,
	NAME,
	THREAD,
	TIME,
	FIELDS,
	/* This is a filter that any of the columns may meet. */
	ANY,
	FILTERS,
};

static const char *const filter_names[FILTERS] = { "source", "name",   "thread",
						   "time",   "fields", "any" };

enum verdict {
	UNKNOWN,
	FAILS,
	PASSES,
	/* And it meets the filter for any column. */
	PASSES_FOR_ALL
};

/* These are the arguments of a request, besides its window and its filters. */
struct request {
	int64_t from, to;
	/* The window begins with this event of its first time, and ends before this of its last. */
	int64_t nth, before;
	/* So many matches are only counted, and then at most so many are listed. */
	int64_t skip, limit;
	/* Unless it is 0, the first match in each stretch of this length is marked. */
	int64_t mark_ns;
	int64_t patience_ms;
	/* Only the notes of the losses that concern the selection match. */
	int64_t losses;
};

struct pager {
	/* It lists the losses that reach into the viewer's own window, from before it or after it. */
	bool is_first, is_last;
	struct dsu_late_gaps late;
	struct dsu_reading *reading;
	struct request request;
	/* Each is NULL if its column has no filter. */
	struct dsu_regex *expressions[FILTERS];
	struct dsu_condition *condition;
	/* For the first two columns, by index: enum verdict. */
	uint8_t *verdicts[2];
	struct dsu_output cell;

	/* This is the place of the event at hand. */
	int64_t at, nth;
	int64_t matched;
	uint64_t lost;
	DSU_VECTOR(int64_t) marks;
};

/* The text lasts until the next call. */
static const char *text_of(struct pager *pager, const struct dsu_event *event, enum column column)
{
	struct dsu_output *cell = &pager->cell;

	cell->at = cell->start;
	if (column == SOURCE || column == NAME) {
		dsu_put(cell, column == NAME ? event->class->name : event->source->name);
	} else if (column == TIME) {
		dsu_put_unsigned(cell, pager->at / NSEC_PER_SEC);
		dsu_put_char(cell, '.');
		cell->at = dsu_write_nine_digits(dsu_reserve(cell, DSU_NUMBER_MAX),
						 pager->at % NSEC_PER_SEC);
	} else if (column == FIELDS) {
		dsu_put_text_members(cell, dsu_event_fields(event), false);
	} else if (event->thread) {
		dsu_put_unsigned(cell, event->thread);
	}
	dsu_put_char(cell, '\0');
	return cell->start;
}

static enum verdict judge(struct pager *pager, const struct dsu_event *event, enum column column,
			  bool wants_any)
{
	const char *text = pager->expressions[column] || wants_any ? text_of(pager, event, column) :
								     "";

	if (pager->expressions[column] && !dsu_regex_matches(pager->expressions[column], text))
		return FAILS;
	return wants_any && dsu_regex_matches(pager->expressions[ANY], text) ? PASSES_FOR_ALL :
									       PASSES;
}

static bool passes_filters(struct pager *pager, const struct dsu_event *event)
{
	bool has_any = pager->expressions[ANY], wants_any = has_any;

	for (enum column column = 0; column < ANY; column++) {
		enum verdict verdict;

		if (column <= NAME) {
			uint8_t *known =
				&pager->verdicts[column][column == NAME ? event->class->index :
									  event->source->index];

			verdict = *known = *known ?: judge(pager, event, column, has_any);
		} else {
			verdict = judge(pager, event, column, wants_any);
		}
		if (verdict == FAILS)
			return false;
		wants_any &= verdict != PASSES_FOR_ALL;
	}
	return !wants_any;
}

static bool matches(struct pager *pager, const struct dsu_event *event)
{
	struct dsu_reading *reading = pager->reading;

	if (pager->request.losses)
		return (event->class->note == DSU_NOTE_LOST ||
			event->class->note == DSU_NOTE_RESET) &&
		       dsu_selection_concerns(&reading->selection, event);
	return dsu_selected(&reading->selection, event) && passes_filters(pager, event) &&
	       (!pager->condition ||
		dsu_condition_holds(pager->condition, event, &reading->timeline->reader_failure));
}

/* This gives 0 for any other event, and for a loss of unknown size. */
static uint64_t lost_at(const struct dsu_event *event)
{
	return event->class->note == DSU_NOTE_LOST ? dsu_event_number(event, "count") : 0;
}

static void put_place(struct dsu_output *out, const struct pager *pager)
{
	dsu_put(out, "{\"at\":");
	dsu_put_signed(out, pager->at);
	dsu_put(out, ",\"nth\":");
	dsu_put_signed(out, pager->nth);
}

static void put_event(struct dsu_output *out, struct pager *pager, const struct dsu_event *event)
{
	put_place(out, pager);
	for (enum column column = 0; column < ANY; column++) {
		dsu_put_format(out, ",\"%s\":", filter_names[column]);
		dsu_put_quoted(out, text_of(pager, event, column), DSU_ESCAPE_JSON);
	}
	if (pager->request.losses) {
		dsu_put(out, ",\"begin\":");
		dsu_put_signed(out, dsu_gap_end(event) - dsu_note_duration(event) -
					    pager->reading->timeline->first_ts);
		dsu_put(out, ",\"ns\":");
		dsu_put_signed(out, dsu_note_duration(event));
		dsu_put(out, pager->late.timeline ? ",\"goes_on\":true" : "");
	}
	if (lost_at(event)) {
		dsu_put(out, ",\"lost\":");
		dsu_put_unsigned(out, lost_at(event));
	}
	dsu_put_char(out, '}');
}

static void take_match(struct dsu_output *out, struct pager *pager, const struct dsu_event *event)
{
	int64_t listed = pager->matched++ - pager->request.skip, mark_ns = pager->request.mark_ns;
	size_t marks = pager->marks.count;

	pager->lost += lost_at(event);
	if (mark_ns && (!marks || pager->marks.items[marks - 1] / mark_ns != pager->at / mark_ns))
		pager->reading->timeline->out_of_memory |=
			!dsu_vector_push(&pager->marks, pager->at);
	if (listed > 0)
		dsu_put_char(out, ',');
	if (listed >= 0)
		put_event(out, pager, event);
}

/* The list of losses ends with those that are reported after the viewer's own window. */
static const struct dsu_event *next_event(struct pager *pager)
{
	struct dsu_reading *reading = pager->reading;
	int64_t end = reading->selection.end;
	const struct dsu_event *event;

	if (pager->late.timeline)
		return dsu_next_late_gap(&pager->late);
	event = dsu_timeline_step(reading->timeline);
	if (!event || event->ts <= end)
		return event;
	if (!pager->is_last)
		return NULL;
	pager->late = dsu_gaps_beyond(reading, end, event);
	return dsu_next_late_gap(&pager->late);
}

/* This gives the next event of the window and notes its place, or gives NULL. */
static const struct dsu_event *step(struct pager *pager)
{
	struct dsu_reading *reading = pager->reading;
	const struct request *request = &pager->request;
	const struct dsu_event *event;

	do {
		int64_t at;

		event = next_event(pager);
		if (!event)
			return NULL;
		at = event->ts - reading->timeline->first_ts;
		pager->nth = at == pager->at ? pager->nth + 1 : 0;
		pager->at = at;
	} while (pager->at == request->from && pager->nth < request->nth);
	return pager->at == request->to && pager->nth >= request->before ? NULL : event;
}

/* A page ends when it is full or has taken too long, and "next" then says from where to go on. */
static void put_page(struct dsu_output *out, struct pager *pager)
{
	const struct request *request = &pager->request;
	const struct dsu_event *event;
	int64_t deadline;

	if (pager->is_first)
		dsu_timeline_approach(pager->reading->timeline, pager->reading->selection.begin);
	else
		dsu_timeline_seek(pager->reading->timeline, pager->reading->selection.begin);
	deadline = dsu_deadline((int)request->patience_ms);
	dsu_put(out, "{\"events\":[");
	for (size_t seen = 1; (event = step(pager)); seen++) {
		/* The next page would be the first again. */
		bool must_go_on = pager->is_first && (pager->at < request->from ||
						      (pager->at == request->from && !pager->nth));

		if (!must_go_on && (pager->matched >= request->skip + request->limit ||
				    pager->marks.count >= MARKS_AT_ONCE_MAX ||
				    (!(seen % EVENTS_PER_LOOK) && dsu_now_ns() > deadline)))
			break;
		if (matches(pager, event))
			take_match(out, pager, event);
	}
	dsu_put(out, "],\"marks\":[");
	dsu_vector_for_each(mark, &pager->marks) {
		dsu_put(out, mark == pager->marks.items ? "" : ",");
		dsu_put_signed(out, *mark);
	}
	dsu_put(out, "],\"matched\":");
	dsu_put_signed(out, pager->matched);
	dsu_put(out, ",\"lost\":");
	dsu_put_unsigned(out, pager->lost);
	dsu_put(out, ",\"next\":");
	if (event)
		put_place(out, pager);
	dsu_put(out, event ? "}}" : "null}");
}

static struct dsu_error *parse_request(const struct dsu_exchange *exchange, struct request *request)
{
	const int64_t most = DSU_VIEW_TIME_MAX;

	*request = (struct request){ .before = most, .limit = 100, .patience_ms = PATIENCE_MS };
	DSU_TRY(dsu_request_window(exchange, &request->from, &request->to));
	DSU_TRY(dsu_request_number(exchange, "nth", 0, most, &request->nth));
	DSU_TRY(dsu_request_number(exchange, "before", 0, most, &request->before));
	DSU_TRY(dsu_request_number(exchange, "skip", 0, most, &request->skip));
	DSU_TRY(dsu_request_number(exchange, "limit", 1, EVENTS_AT_ONCE_MAX, &request->limit));
	DSU_TRY(dsu_request_number(exchange, "mark", 1, most, &request->mark_ns));
	DSU_TRY(dsu_request_number(exchange, "patience", 0, PATIENCE_MS, &request->patience_ms));
	return dsu_request_number(exchange, "losses", 0, 1, &request->losses);
}

static struct dsu_error *compile_filters(const struct dsu_exchange *exchange, struct pager *pager)
{
	const struct dsu_timeline *timeline = pager->reading->timeline;
	const char *where = dsu_request_text(exchange, "where");

	for (enum column column = 0; column < FILTERS; column++) {
		const char *name = filter_names[column], *filter = dsu_request_text(exchange, name);

		if (!filter || !*filter)
			continue;
		if (strlen(filter) > FILTER_LENGTH_MAX)
			return dsu_fail(DSU_ERROR_USAGE,
					"%s: a filter has at most %d bytes; shorten it", name,
					FILTER_LENGTH_MAX);
		DSU_TRY(dsu_regex_compile(filter, true, name, &pager->expressions[column]));
	}
	if (!where || !*where)
		return NULL;
	DSU_TRY(dsu_condition_parse(where, &timeline->field_names, &pager->condition));
	return dsu_condition_require_labels(pager->condition, timeline);
}

static struct dsu_error *put_events(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	__autofree uint8_t *sources = calloc(reading->timeline->sources.count + 1, 1);
	__autofree uint8_t *classes = calloc(reading->timeline->classes.count, 1);
	struct pager pager = { .reading = reading, .verdicts = { sources, classes }, .at = -1 };
	struct dsu_error *err = sources && classes ? dsu_output_init(&pager.cell, -1, "memory") :
						     dsu_no_memory();

	err = err ?: parse_request(exchange, &pager.request);
	err = err ?: compile_filters(exchange, &pager);
	pager.is_first = pager.request.losses && !pager.request.nth && exchange->reaches_begin;
	pager.is_last = pager.request.losses && exchange->passes_end;
	if (!err)
		put_page(&exchange->answer, &pager);
	/* The message of a failure may be the condition's own. */
	err = err ?: dsu_timeline_failure(reading->timeline);
	for (enum column column = 0; column < FILTERS; column++) {
		struct dsu_regex *regex = pager.expressions[column];

		if (!err && regex && dsu_regex_failure(regex))
			err = dsu_fail(DSU_ERROR_USAGE, "%s", dsu_regex_failure(regex));
		dsu_regex_free(regex);
	}
	dsu_condition_free(pager.condition);
	free(pager.marks.items);
	return dsu_first_error(err, dsu_output_close(&pager.cell));
}

static struct dsu_error *send_events(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_events);
}

const struct dsu_view_route dsu_event_routes[] = {
	{ "events", send_events },
	{ 0 },
};
