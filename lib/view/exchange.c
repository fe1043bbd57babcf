// SPDX-License-Identifier: MIT
#include "view/exchange.h"

#include <inttypes.h>
#include <malloc.h>
#include <microhttpd.h>
#include <poll.h>

/* A reading holds about 500 bytes for each class. */
#define MANY_CLASSES 20000

const char *dsu_request_text(const struct dsu_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

struct dsu_error *dsu_request_number(const struct dsu_exchange *exchange, const char *name,
				     int64_t least, int64_t most, int64_t *number)
{
	const char *text = dsu_request_text(exchange, name);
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

struct dsu_error *dsu_request_window(const struct dsu_exchange *exchange, int64_t *from,
				     int64_t *to)
{
	*from = 0;
	*to = DSU_VIEW_TIME_MAX;
	DSU_TRY(dsu_request_number(exchange, "from", -DSU_VIEW_TIME_MAX, DSU_VIEW_TIME_MAX, from));
	return dsu_request_number(exchange, "to", *from, DSU_VIEW_TIME_MAX, to);
}

static __thread int client_socket;

/* The page hangs up on a question that the user has replaced, and so does our own stop. */
static bool client_waits(const struct dsu_timeline *timeline, int64_t ts)
{
	(void)timeline, (void)ts;
	return poll(&(struct pollfd){ .fd = client_socket, .events = POLLRDHUP }, 1, 0) <= 0;
}

struct dsu_error *dsu_with_reading(struct dsu_exchange *exchange,
				   struct dsu_error *(*use)(struct dsu_exchange *,
							    struct dsu_reading *))
{
	struct dsu_server *server = exchange->server;
	const struct dsu_index_header *header = &exchange->index->header;
	/* Two at once would each start a decoder of CTF, or each hold a large catalogue. */
	bool takes_turns = header->has_ctf || header->classes > MANY_CLASSES;
	struct dsu_query query = *server->query;
	struct dsu_reading reading;
	struct dsu_error *err;
	int64_t from, to;

	DSU_TRY(dsu_request_window(exchange, &from, &to));
	if (exchange->index->is_partial)
		to = MIN(to, exchange->index->end);
	client_socket =
		MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd;
	query.on_progress = client_waits;
	if (takes_turns) {
		pthread_mutex_lock(&server->reading_lock);
		/* The indexing has left its memory in another thread's heap. */
		malloc_trim(0);
	}
	err = dsu_reading_open(&reading, &query);
	if (!err) {
		struct dsu_selection *selection = &reading.selection;
		int64_t own_begin = selection->begin;

		if (!__builtin_add_overflow(from, reading.timeline->first_ts, &from))
			selection->begin = MAX(selection->begin, from);
		if (!__builtin_add_overflow(to, reading.timeline->first_ts, &to))
			selection->end = MIN(selection->end, to);
		exchange->reaches_begin = from <= own_begin;
		exchange->passes_end = to > selection->end;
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

void dsu_answer_json(struct dsu_exchange *exchange, json_object *value)
{
	dsu_put(&exchange->answer, dsu_json_string(value));
	json_object_put(value);
}
