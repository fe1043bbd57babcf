// SPDX-License-Identifier: MIT
/* The routes of what the user keeps. */
#include "view/exchange.h"

#include <inttypes.h>
#include <unistd.h>
#include "base/file.h"
#include "report/destination.h"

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
	dsu_answer_json(exchange, value);
	return NULL;
}

/* By the time of the first event, so that they follow a recording that is moved. */
static struct dsu_error *keep_bookmarks(struct dsu_exchange *exchange)
{
	__autofree char *name = dsu_format("bookmarks-%" PRId64, exchange->index->header.origin);

	return keep(exchange, name);
}

static struct dsu_error *keep_colours(struct dsu_exchange *exchange)
{
	return keep(exchange, "colours");
}

static struct dsu_error *keep_filters(struct dsu_exchange *exchange)
{
	return keep(exchange, "filters");
}

const struct dsu_view_route dsu_saved_routes[] = {
	{ "bookmarks", keep_bookmarks },
	{ "colours", keep_colours },
	{ "filters", keep_filters },
	{ 0 },
};
