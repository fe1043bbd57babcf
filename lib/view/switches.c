// SPDX-License-Identifier: MIT
/* The route that lists and switches the tracepoints of the cards that are being recorded. */
#include "view/exchange.h"

#include <microhttpd.h>

static const char *header(const struct dsu_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name) ?: "";
}

/* Another viewer of the recording has the same token, so the browser must vouch for the page. */
static bool comes_from_our_page(const struct dsu_exchange *exchange)
{
	const char *origin = header(exchange, MHD_HTTP_HEADER_ORIGIN);

	return !strncmp(origin, "http://", strlen("http://")) &&
	       !strcmp(origin + strlen("http://"), header(exchange, MHD_HTTP_HEADER_HOST));
}

/* A change is {"name": NAME, "on": BOOLEAN}, or has "provider" in the place of "name". */
static struct dsu_error *apply(struct dsu_switchboard *board, const dsu_bytes *upload)
{
	__autofree char *text = strndup(upload->items ? (char *)upload->items : "", upload->count);
	json_object *change = text ? json_tokener_parse(text) : NULL;
	json_object *on = json_object_object_get(change, "on");
	const char *name = dsu_json_text_at(change, "name"),
		   *provider = dsu_json_text_at(change, "provider");
	struct dsu_error *err;

	if (!json_object_is_type(on, json_type_boolean) || !*name == !*provider)
		err = dsu_fail(DSU_ERROR_USAGE,
			       "a change must have a name or a provider, and say whether it is on");
	else
		err = board->set(board, *name ? name : provider, !*name,
				 json_object_get_boolean(on));
	json_object_put(change);
	return err;
}

static struct dsu_error *send_switches(struct dsu_exchange *exchange)
{
	struct dsu_switchboard *board = exchange->server->switchboard;
	json_object *states;

	if (!board)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"Only the page of 'dsutrace record --view' switches tracepoints.");
	if (exchange->upload && !comes_from_our_page(exchange))
		return dsu_fail(DSU_ERROR_REFUSED, "Only the live view's own page may switch.");
	if (exchange->upload)
		DSU_TRY(apply(board, exchange->upload));
	DSU_TRY(board->list(board, &states));
	dsu_answer_json(exchange, states);
	return NULL;
}

const struct dsu_view_route dsu_switch_routes[] = {
	{ "switches", send_switches },
	{ 0 },
};
