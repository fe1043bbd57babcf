// SPDX-License-Identifier: MIT
/* The routes that the index answers. */
#include "view/exchange.h"

#include <inttypes.h>

#define PIXELS_MAX 16384
#define LANES_AT_ONCE_MAX 4096
#define SOUGHT_NAMES_MAX 4096

static struct dsu_error *send_description(struct dsu_exchange *exchange)
{
	exchange->part = DSU_INDEX_DESCRIPTION;
	return NULL;
}

static struct dsu_error *read_sought(const struct dsu_exchange *exchange,
				     uint32_t names[SOUGHT_NAMES_MAX], size_t *count)
{
	for (const char *text = dsu_request_text(exchange, "sought") ?: ""; *text; ++*count) {
		char *end;
		uint64_t name = strtoull(text, &end, 10);

		if (end == text || name > DSU_ITEM_NAME_MAX || *count == SOUGHT_NAMES_MAX ||
		    (*count && name <= names[*count - 1]))
			return dsu_fail(
				DSU_ERROR_USAGE,
				"sought: give at most %d ascending numbers of names, with commas",
				SOUGHT_NAMES_MAX);
		names[*count] = name;
		text = end + (*end == ',');
	}
	return NULL;
}

static struct dsu_error *send_chart(struct dsu_exchange *exchange)
{
	const struct dsu_index *index = exchange->index;
	const char *lanes = dsu_request_text(exchange, "lanes") ?: "";
	uint32_t sought[SOUGHT_NAMES_MAX];
	struct dsu_viewport viewport = { .sought.names = sought };
	int64_t pixels = 1000, form = DSU_PICTURE_PLAIN;

	DSU_TRY(dsu_request_window(exchange, &viewport.from, &viewport.to));
	DSU_TRY(dsu_request_number(exchange, "pixels", 16, PIXELS_MAX, &pixels));
	DSU_TRY(dsu_request_number(exchange, "form", 0, DSU_PICTURE_FORMS - 1, &form));
	DSU_TRY(read_sought(exchange, sought, &viewport.sought.count));
	viewport.pixels = pixels;
	viewport.form = form;
	dsu_put_char(&exchange->answer, '[');
	for (int count = 0; *lanes; count++) {
		char *end;
		uint64_t lane = strtoull(lanes, &end, 10);

		if (end == lanes || dsu_index_lacks_lane(index, lane) || count == LANES_AT_ONCE_MAX)
			return dsu_fail(DSU_ERROR_USAGE,
					"lanes: give at most %d numbers below %" PRIu64
					", with commas",
					LANES_AT_ONCE_MAX, dsu_index_lanes(index));
		if (count)
			dsu_put_char(&exchange->answer, ',');
		dsu_index_put_lane(&exchange->answer, index, lane, &viewport);
		lanes = end + (*end == ',');
	}
	dsu_put_char(&exchange->answer, ']');
	return NULL;
}

const struct dsu_view_route dsu_chart_routes[] = {
	{ "trace", send_description },
	{ "chart", send_chart },
	{ 0 },
};
