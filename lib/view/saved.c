// SPDX-License-Identifier: MIT
/*
 * The routes of what the user keeps: the browser's own storage would change with the port. A PUT sends
 * one change and not the list, so that no page undoes what another has saved meanwhile.
 */
#include "view/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include "view/list_file.h"

/* This gives the entry that equals @sought and lies nearest to @near, or else -1. */
static ssize_t find_nearest(json_object *entries, json_object *sought, ssize_t near)
{
	ssize_t found = -1;

	for (ssize_t i = 0; i < (ssize_t)json_object_array_length(entries); i++) {
		if (json_object_equal(json_object_array_get_idx(entries, i), sought) &&
		    (found < 0 || labs(i - near) < labs(found - near)))
			found = i;
	}
	return found;
}

static size_t find_named(json_object *entries, const char *name)
{
	size_t i = 0;

	while (i < json_object_array_length(entries) &&
	       strcmp(dsu_json_text_at(json_object_array_get_idx(entries, i), "name"), name) != 0)
		i++;
	return i;
}

static int insert(json_object *entries, size_t place, json_object *entry)
{
	int failed = 0;

	for (size_t i = json_object_array_length(entries); i > place && !failed; i--)
		failed = json_object_array_put_idx(
			entries, i, json_object_get(json_object_array_get_idx(entries, i - 1)));
	return failed ?: json_object_array_put_idx(entries, place, json_object_get(entry));
}

/*
 * A change is {"add": ENTRY} or {"remove": ENTRY}, either with its place as "at", or {"set": ENTRY},
 * which replaces the entry of that "name".
 */
static struct dsu_error *apply(json_object *entries, json_object *change)
{
	size_t length = json_object_array_length(entries), place = length;
	json_object *entry;
	int failed;

	if (json_object_object_get(change, "at"))
		place = MIN((size_t)dsu_json_number_at(change, "at"), length);
	if ((entry = json_object_object_get(change, "add"))) {
		failed = insert(entries, place, entry);
	} else if ((entry = json_object_object_get(change, "set"))) {
		place = find_named(entries, dsu_json_text_at(entry, "name"));
		failed = json_object_array_put_idx(entries, place, json_object_get(entry));
	} else if ((entry = json_object_object_get(change, "remove"))) {
		ssize_t found = find_nearest(entries, entry, (ssize_t)place);

		failed = found >= 0 && json_object_array_del_idx(entries, found, 1);
	} else {
		return dsu_fail(DSU_ERROR_USAGE, "a change must add, set or remove an entry");
	}
	return failed ? dsu_no_memory() : NULL;
}

static struct dsu_error *change_list(struct dsu_list_file *list, const dsu_bytes *upload)
{
	__autofree char *text = strndup(upload->items ? (char *)upload->items : "", upload->count);
	json_object *change =
		text && upload->count <= DSU_SAVED_SIZE_MAX ? json_tokener_parse(text) : NULL;
	struct dsu_error *err = apply(list->entries, change);

	if (!err && !json_object_object_get(change, "remove") &&
	    strlen(dsu_json_string(list->entries) ?: "") > DSU_SAVED_SIZE_MAX)
		err = dsu_fail(DSU_ERROR_TOO_LARGE, "%s: would exceed 1 MiB; remove some entries",
			       list->path);
	json_object_put(change);
	return err ?: dsu_list_file_write(list);
}

static struct dsu_error *keep(struct dsu_exchange *exchange, const char *name)
{
	struct dsu_list_file list;
	struct dsu_error *err = dsu_list_file_open(&list, name, exchange->upload);

	if (!err && exchange->upload)
		err = change_list(&list, exchange->upload);
	if (!err) {
		json_object *answer = json_object_new_object();
		char origin[24];

		/* JavaScript would round it as a number. */
		sprintf(origin, "%" PRId64, exchange->index->header.origin);
		dsu_json_set_text(answer, "origin", origin);
		dsu_json_set(answer, "entries", json_object_get(list.entries));
		dsu_json_set_text(answer, "path", list.path);
		dsu_json_set_text(answer, "damaged_copy", list.damaged_copy);
		dsu_answer_json(exchange, answer);
	}
	dsu_list_file_close(&list);
	return err;
}

/*
 * They are filed by the time of the first event, so that they follow a recording that is moved. That
 * time shifts until the clocks' last samples are in, so those of an unfinished one go by its identity.
 */
static struct dsu_error *keep_bookmarks(struct dsu_exchange *exchange)
{
	const struct dsu_identity *identity = &exchange->server->address.identity;
	char name[64];

	snprintf(name, sizeof(name), "bookmarks-of-%s", identity->name);
	if (!identity->is_unfinished && !dsu_list_file_exists(name))
		snprintf(name, sizeof(name), "bookmarks-%" PRId64, exchange->index->header.origin);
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

static struct dsu_error *keep_preferences(struct dsu_exchange *exchange)
{
	return keep(exchange, "preferences");
}

const struct dsu_view_route dsu_saved_routes[] = {
	{ "bookmarks", keep_bookmarks },
	{ "colours", keep_colours },
	{ "filters", keep_filters },
	{ "preferences", keep_preferences },
	{ 0 },
};
