// SPDX-License-Identifier: MIT
#include "view/events.h"

#include "model/regex.h"
#include "report/lines.h"
#include "view/exchange.h"

#define EVENTS_AT_ONCE_MAX 5000
#define PATIENCE_MS 1000
#define EVENTS_PER_LOOK 256
/* A page ends between two times, unless it would grow by more than this. */
#define SAME_TIME_MAX 10000

const char *const dsu_table_filter_names[DSU_TABLE_FILTERS] = { "source", "name",   "thread",
								"time",	  "fields", "any" };

enum verdict {
	UNKNOWN,
	FAILS,
	PASSES,
	/* And it meets the filter for any column. */
	PASSES_FOR_ALL
};

struct pager {
	const struct dsu_timeline *timeline;
	/* Each is NULL if its column has no filter. */
	struct dsu_regex *expressions[DSU_TABLE_FILTERS];
	/* For the first two columns, by index: enum verdict. */
	uint8_t *verdicts[2];
	struct dsu_output cell;
};

/* Until the next call. */
static const char *text_of(struct pager *pager, const struct dsu_event *event,
			   enum dsu_table_column column)
{
	uint64_t since = (uint64_t)event->ts - pager->timeline->first_ts;
	struct dsu_output *cell = &pager->cell;

	cell->at = cell->start;
	if (column == DSU_TABLE_SOURCE || column == DSU_TABLE_NAME) {
		dsu_put(cell, column == DSU_TABLE_NAME ? event->class->name : event->source->name);
	} else if (column == DSU_TABLE_TIME) {
		dsu_put_unsigned(cell, since / NSEC_PER_SEC);
		dsu_put_char(cell, '.');
		cell->at = dsu_write_nine_digits(dsu_reserve(cell, DSU_NUMBER_MAX),
						 since % NSEC_PER_SEC);
	} else if (column == DSU_TABLE_FIELDS) {
		dsu_put_text_members(cell, dsu_event_fields(event), false);
	} else if (event->thread) {
		dsu_put_unsigned(cell, event->thread);
	}
	dsu_put_char(cell, '\0');
	return cell->start;
}

static enum verdict judge(struct pager *pager, const struct dsu_event *event,
			  enum dsu_table_column column, bool wants_any)
{
	const char *text = pager->expressions[column] || wants_any ? text_of(pager, event, column) :
								     "";

	if (pager->expressions[column] && !dsu_regex_matches(pager->expressions[column], text))
		return FAILS;
	return wants_any && dsu_regex_matches(pager->expressions[DSU_TABLE_ANY], text) ?
		       PASSES_FOR_ALL :
		       PASSES;
}

static bool matches(struct pager *pager, const struct dsu_event *event)
{
	bool has_any = pager->expressions[DSU_TABLE_ANY], wants_any = has_any;

	for (enum dsu_table_column column = 0; column < DSU_TABLE_ANY; column++) {
		enum verdict verdict;

		if (column <= DSU_TABLE_NAME) {
			uint8_t *known = &pager->verdicts[column][column == DSU_TABLE_NAME ?
									  event->class->index :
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

static void put_event(struct dsu_output *out, struct pager *pager, const struct dsu_event *event)
{
	dsu_put(out, "{\"at\":");
	dsu_put_signed(out, event->ts - pager->timeline->first_ts);
	for (enum dsu_table_column column = 0; column < DSU_TABLE_ANY; column++) {
		dsu_put_format(out, ",\"%s\":", dsu_table_filter_names[column]);
		dsu_put_quoted(out, text_of(pager, event, column), DSU_ESCAPE_JSON);
	}
	dsu_put_char(out, '}');
}

static void put_page(struct dsu_output *out, struct pager *pager, struct dsu_reading *reading,
		     size_t limit)
{
	int64_t deadline, last_ts = INT64_MIN;
	const struct dsu_event *event;
	size_t count = 0, seen = 0;
	bool late = false;

	dsu_timeline_seek(reading->timeline, reading->selection.begin);
	deadline = dsu_deadline(PATIENCE_MS);
	dsu_put(out, "{\"events\":[");
	while ((event = dsu_step_within(reading->timeline, &reading->selection))) {
		late |= !(++seen % EVENTS_PER_LOOK) && dsu_now_ns() > deadline;
		if ((count >= limit || late) && event->ts != last_ts)
			break;
		last_ts = event->ts;
		if (count == limit + SAME_TIME_MAX || !dsu_selected(&reading->selection, event) ||
		    !matches(pager, event))
			continue;
		if (count++)
			dsu_put_char(out, ',');
		put_event(out, pager, event);
	}
	dsu_put(out, "],\"next\":");
	if (event)
		dsu_put_signed(out, event->ts - pager->timeline->first_ts);
	else
		dsu_put(out, "null");
	dsu_put_char(out, '}');
}

static struct dsu_error *compile(struct pager *pager, enum dsu_table_column column,
				 const char *filter)
{
	const char *name = dsu_table_filter_names[column];

	if (!filter || !*filter)
		return NULL;
	if (strlen(filter) > DSU_FILTER_LENGTH_MAX)
		return dsu_fail(DSU_ERROR_USAGE, "%s: a filter has at most %d bytes; shorten it",
				name, DSU_FILTER_LENGTH_MAX);
	return dsu_regex_compile(filter, true, name, &pager->expressions[column]);
}

struct dsu_error *dsu_put_event_page(struct dsu_output *out, struct dsu_reading *reading,
				     const char *const filters[DSU_TABLE_FILTERS], size_t limit)
{
	__autofree uint8_t *sources = calloc(reading->timeline->sources.count + 1, 1);
	__autofree uint8_t *classes = calloc(reading->timeline->classes.count, 1);
	struct pager pager = { .timeline = reading->timeline, .verdicts = { sources, classes } };
	struct dsu_error *err = sources && classes ? dsu_output_init(&pager.cell, -1, "memory") :
						     dsu_no_memory();

	for (int column = 0; column < DSU_TABLE_FILTERS; column++)
		err = err ?: compile(&pager, column, filters[column]);
	if (!err)
		put_page(out, &pager, reading, limit);
	for (int column = 0; column < DSU_TABLE_FILTERS; column++) {
		struct dsu_regex *regex = pager.expressions[column];

		if (!err && regex && dsu_regex_failure(regex))
			err = dsu_fail(DSU_ERROR_USAGE, "%s", dsu_regex_failure(regex));
		dsu_regex_free(regex);
	}
	return dsu_first_error(err, dsu_output_close(&pager.cell)) ?:
		       dsu_timeline_failure(reading->timeline);
}

static struct dsu_error *put_events(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	const char *filters[DSU_TABLE_FILTERS];
	int64_t limit = 100;

	for (int i = 0; i < DSU_TABLE_FILTERS; i++)
		filters[i] = dsu_request_text(exchange, dsu_table_filter_names[i]);
	DSU_TRY(dsu_request_number(exchange, "limit", 1, EVENTS_AT_ONCE_MAX, &limit));
	return dsu_put_event_page(&exchange->answer, reading, filters, limit);
}

static struct dsu_error *send_events(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_events);
}

const struct dsu_view_route dsu_event_routes[] = {
	{ "events", send_events },
	{ 0 },
};
