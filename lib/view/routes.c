// SPDX-License-Identifier: MIT
/* What the page can ask. Its times are nanoseconds since the first event. */
#include "view/server.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <microhttpd.h>
#include <poll.h>
#include <unistd.h>
#include "base/file.h"
#include "report/destination.h"
#include "report/awaited.h"
#include "report/explanation.h"
#include "report/profile_rows.h"
#include "report/rtos_rows.h"
#include "report/thread_rows.h"
#include "view/events.h"
#include "store/checkpoints.h"
#include "store/indexer.h"

#define TIME_MAX ((int64_t)BIT_ULL(60))
#define PIXELS_MAX 16384
#define LANES_AT_ONCE_MAX 4096
#define EVENTS_AT_ONCE_MAX 5000
#define PROFILE_PERIODS 256
/* A reading holds about 500 bytes for each class. */
#define MANY_CLASSES 20000

static const char *argument(const struct dsu_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

/* *@number stays as it is if there is no such argument. */
static struct dsu_error *number_argument(const struct dsu_exchange *exchange, const char *name,
					 int64_t least, int64_t most, int64_t *number)
{
	const char *text = argument(exchange, name);
	char *end;

	if (!text)
		return NULL;
	*number = strtoll(text, &end, 10);
	if (end == text || *end || *number < least || *number > most)
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: give a whole number from %" PRId64 " to %" PRId64, name, least,
				most);
	return NULL;
}

static struct dsu_error *window_argument(const struct dsu_exchange *exchange, int64_t *from,
					 int64_t *to)
{
	*from = 0;
	*to = TIME_MAX;
	DSU_TRY(number_argument(exchange, "from", -TIME_MAX, TIME_MAX, from));
	return number_argument(exchange, "to", *from, TIME_MAX, to);
}

static struct dsu_error *send_description(struct dsu_exchange *exchange)
{
	exchange->part = DSU_INDEX_DESCRIPTION;
	return NULL;
}

static struct dsu_error *send_chart(struct dsu_exchange *exchange)
{
	const struct dsu_index *index = exchange->server->index;
	const char *lanes = argument(exchange, "lanes") ?: "";
	struct dsu_viewport viewport;
	int64_t pixels = 1000;

	DSU_TRY(window_argument(exchange, &viewport.from, &viewport.to));
	DSU_TRY(number_argument(exchange, "pixels", 16, PIXELS_MAX, &pixels));
	viewport.pixels = pixels;
	dsu_put_char(&exchange->answer, '[');
	for (int count = 0; *lanes; count++) {
		char *end;
		uint64_t lane = strtoull(lanes, &end, 10);

		if (end == lanes || lane >= dsu_index_lanes(index) || count == LANES_AT_ONCE_MAX)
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

static __thread int client_socket;

/* The page hangs up on a question that the user has replaced, and so does our own stop. */
static bool client_waits(const struct dsu_timeline *timeline, int64_t ts)
{
	(void)timeline, (void)ts;
	return poll(&(struct pollfd){ .fd = client_socket, .events = POLLRDHUP }, 1, 0) <= 0;
}

/* The selection is narrowed to the request's window. */
static struct dsu_error *with_reading(struct dsu_exchange *exchange,
				      struct dsu_error *(*use)(struct dsu_exchange *,
							       struct dsu_reading *))
{
	struct dsu_server *server = exchange->server;
	const struct dsu_index_header *header = &server->index->header;
	/* Two at once would each start a decoder of CTF, or each hold a large catalogue. */
	bool takes_turns = header->has_ctf || header->classes > MANY_CLASSES;
	struct dsu_query query = *server->query;
	struct dsu_reading reading;
	struct dsu_error *err;
	int64_t from, to;

	DSU_TRY(window_argument(exchange, &from, &to));
	client_socket =
		MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd;
	query.on_progress = client_waits;
	if (takes_turns)
		pthread_mutex_lock(&server->reading_lock);
	err = dsu_reading_open(&reading, &query);
	if (!err) {
		struct dsu_selection *selection = &reading.selection;

		if (!__builtin_add_overflow(from, reading.timeline->first_ts, &from))
			selection->begin = MAX(selection->begin, from);
		if (!__builtin_add_overflow(to, reading.timeline->first_ts, &to))
			selection->end = MIN(selection->end, to);
		err = use(exchange, &reading);
	}
	dsu_reading_close(&reading);
	if (takes_turns) {
		/* The next may be in another thread, whose heap is not this one's. */
		malloc_trim(0);
		pthread_mutex_unlock(&server->reading_lock);
	}
	return err;
}

static void put_json(struct dsu_exchange *exchange, json_object *value)
{
	dsu_put(&exchange->answer, dsu_json_string(value));
	json_object_put(value);
}

static struct dsu_error *put_events(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	const char *filters[DSU_TABLE_FILTERS];
	int64_t limit = 100;

	for (int i = 0; i < DSU_TABLE_FILTERS; i++)
		filters[i] = argument(exchange, dsu_table_filter_names[i]);
	DSU_TRY(number_argument(exchange, "limit", 1, EVENTS_AT_ONCE_MAX, &limit));
	return dsu_put_event_page(&exchange->answer, reading, filters, limit);
}

static struct dsu_error *send_events(struct dsu_exchange *exchange)
{
	return with_reading(exchange, put_events);
}

static struct dsu_error *put_statistics(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_stats stats;
	struct dsu_error *err = dsu_stats_init(&stats, reading);

	err = err ?: dsu_index_resume(exchange->server->index, &stats.model);
	err = err ?: dsu_stats_run(&stats);
	if (!err)
		put_json(exchange, dsu_view_statistics(&stats));
	dsu_stats_free(&stats);
	return err;
}

static struct dsu_error *send_statistics(struct dsu_exchange *exchange)
{
	if (argument(exchange, "from") || argument(exchange, "to"))
		return with_reading(exchange, put_statistics);
	exchange->part = DSU_INDEX_STATISTICS;
	return NULL;
}

static struct dsu_error *put_threads(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_thread_times times = { 0 };
	struct dsu_interrupts interrupts = { 0 };
	struct dsu_depths depths = { 0 };
	struct dsu_inversions inversions = { 0 };
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	if (!err)
		dsu_interrupts_init(&interrupts, &model);
	err = err ?: dsu_thread_times_init(&times, &model);
	err = err ?: dsu_depths_init(&depths, &model);
	err = err ?: dsu_inversions_init(&inversions, &model);
	err = err ?: dsu_model_read_window(&model);
	if (!err) {
		json_object *tables = json_object_new_object();

		dsu_json_set(tables, "threads", dsu_thread_rows(&times));
		dsu_json_set(tables, "interrupts", dsu_interrupt_rows(&interrupts, false));
		dsu_json_set(tables, "objects", dsu_object_rows(&depths));
		dsu_json_set(tables, "inversions", dsu_inversion_rows(&inversions));
		put_json(exchange, tables);
	}
	dsu_inversions_free(&inversions);
	dsu_depths_free(&depths);
	dsu_interrupts_free(&interrupts);
	dsu_thread_times_free(&times);
	dsu_model_free(&model);
	return err;
}

static struct dsu_error *send_threads(struct dsu_exchange *exchange)
{
	return with_reading(exchange, put_threads);
}

static struct dsu_error *put_explanation(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_request_choice choice = { .span = argument(exchange, "of"),
					     .frames = argument(exchange, "frames"),
					     .slowest = 10 };
	/* Frames count from 0. */
	int64_t number = -choice.frames;
	json_object *explanation;

	DSU_TRY(number_argument(exchange, "request", !choice.frames, INT64_MAX - 1, &number));
	choice.number = number + choice.frames;
	DSU_TRY(dsu_explain(reading, &choice, &explanation));
	put_json(exchange, explanation);
	return NULL;
}

static struct dsu_error *send_explanation(struct dsu_exchange *exchange)
{
	return with_reading(exchange, put_explanation);
}

static struct dsu_error *put_profile(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_profile profile;
	struct dsu_error *err = dsu_profile_run(&profile, reading);

	if (!err)
		put_json(exchange, dsu_profile_object(&profile, argument(exchange, "within") ?: "*",
						      PROFILE_PERIODS));
	dsu_profile_free(&profile);
	return err;
}

static struct dsu_error *send_profile(struct dsu_exchange *exchange)
{
	return with_reading(exchange, put_profile);
}

static struct dsu_error *put_firing(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_firing_choice choice = { argument(exchange, "task"), -1, -1, -1,
					    argument(exchange, "source") };
	json_object *firing;

	DSU_TRY(number_argument(exchange, "at", 0, TIME_MAX, &choice.at));
	DSU_TRY(dsu_explain_firing(reading, &choice, &firing));
	put_json(exchange, firing);
	return NULL;
}

static struct dsu_error *send_firing(struct dsu_exchange *exchange)
{
	return with_reading(exchange, put_firing);
}

static struct dsu_error *save(const char *path, const dsu_bytes *upload)
{
	__autofree char *text = strndup(upload->items ? (char *)upload->items : "", upload->count);
	json_object *value =
		text && upload->count <= DSU_SAVED_SIZE_MAX ? json_tokener_parse(text) : NULL;
	bool is_list = value && json_object_is_type(value, json_type_array);

	json_object_put(value);
	if (!is_list)
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: is left as it was; it takes a JSON array of at most 1 MiB",
				path);
	return dsu_save_private_file(path, text);
}

/* A list that the page keeps with us: the browser's own storage would change with the port. */
static struct dsu_error *keep(struct dsu_exchange *exchange, const char *name)
{
	__autofree char *folder = NULL, *path = NULL;
	json_object *value;

	DSU_TRY(dsu_user_folder("XDG_STATE_HOME", ".local/state", &folder));
	path = name ? dsu_format("%s/%s.json", folder, name) : NULL;
	if (!path)
		return dsu_no_memory();
	if (exchange->upload)
		DSU_TRY(save(path, exchange->upload));
	value = access(path, F_OK) ? json_object_new_array() : json_object_from_file(path);
	if (!value)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: is no JSON; mend or remove it", path);
	put_json(exchange, value);
	return NULL;
}

/* By the time of the first event, so that they follow a recording that is moved. */
static struct dsu_error *keep_bookmarks(struct dsu_exchange *exchange)
{
	__autofree char *name =
		dsu_format("bookmarks-%" PRId64, exchange->server->index->header.origin);

	return keep(exchange, name);
}

struct dsu_error *dsu_route(struct dsu_exchange *exchange, const char *route)
{
	static const struct {
		const char *name;
		struct dsu_error *(*answer)(struct dsu_exchange *exchange);
	} routes[] = {
		{ "trace", send_description }, { "chart", send_chart },
		{ "events", send_events },     { "statistics", send_statistics },
		{ "why", send_explanation },   { "bookmarks", keep_bookmarks },
		{ "profile", send_profile },   { "firing", send_firing },
		{ "threads", send_threads },
	};

	if (!strcmp(route, "colours") || !strcmp(route, "filters"))
		return keep(exchange, route);
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (!strcmp(route, routes[i].name))
			return routes[i].answer(exchange);
	}
	return dsu_fail(DSU_ERROR_NOT_FOUND, "There is no such page.");
}
