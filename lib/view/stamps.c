// SPDX-License-Identifier: MIT
/*
 * The times of a recording that grows are provisional, but an event's stamp stays. This route gives
 * the stamp of an event or, with one, finds the event again.
 */
#include "view/exchange.h"

#include <inttypes.h>

/* No fit of a clock is believed to move an event further. */
#define REACH_NS (50 * NSEC_PER_MSEC)

static uint64_t stamp_of(const struct dsu_event *event)
{
	return event->cycles ?: (uint64_t)event->ts;
}

static struct dsu_error *put_event(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	const char *name = dsu_request_text(exchange, "name") ?: "",
		   *source = dsu_request_text(exchange, "source") ?: "",
		   *stamp = dsu_request_text(exchange, "stamp");
	uint64_t sought = stamp ? strtoull(stamp, NULL, 10) : 0;
	int64_t origin = reading->timeline->first_ts, reach = stamp ? REACH_NS : 0;
	int64_t at = 0, last = INT64_MIN, nth = 0;
	const struct dsu_event *event;

	DSU_TRY(dsu_request_number(exchange, "at", -DSU_VIEW_TIME_MAX, DSU_VIEW_TIME_MAX, &at));
	dsu_timeline_seek(reading->timeline, dsu_sum_ns(origin, at - reach));
	while ((event = dsu_timeline_step(reading->timeline)) && event->ts - origin <= at + reach) {
		nth = event->ts == last ? nth + 1 : 0;
		last = event->ts;
		if ((stamp && stamp_of(event) != sought) || strcmp(event->class->name, name) != 0 ||
		    strcmp(event->source->name, source) != 0)
			continue;
		/* The page's numbers cannot hold a stamp. */
		dsu_put_format(&exchange->answer,
			       "{\"at\":%" PRId64 ",\"nth\":%" PRId64 ",\"stamp\":\"%" PRIu64 "\"}",
			       event->ts - origin, nth, stamp_of(event));
		return NULL;
	}
	dsu_put(&exchange->answer, "null");
	return dsu_timeline_failure(reading->timeline);
}

static struct dsu_error *send_event(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_event);
}

const struct dsu_view_route dsu_stamp_routes[] = {
	{ "stamp", send_event },
	{ 0 },
};
