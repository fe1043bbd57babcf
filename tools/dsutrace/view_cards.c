// SPDX-License-Identifier: MIT
#include "view_cards.h"

#include "base/file.h"
#include "base/topology.h"
#include "card/device.h"
#include "report/json.h"

static const char *device_of(const char *card)
{
	const char *equals = strchr(card, '=');

	return equals ? equals + 1 : card;
}

static json_object *member(json_object *object, const char *key, json_object *(*make)(void))
{
	json_object *value = json_object_object_get(object, key);

	if (!value) {
		value = make();
		json_object_object_add(object, key, value);
	}
	return value;
}

/* Several tracepoints may have one name, as a provider's logs do. */
static void add_place(json_object *places, const char *card, const struct dsu_link *link,
		      uint64_t clusters)
{
	__autofree char *place = dsu_format("%.*s %s", (int)strcspn(card, "="), card,
					    dsu_clusters_label(&link->card, clusters).text);

	dsu_json_for_each(known, places) {
		if (place && !strcmp(json_object_get_string(known.at), place))
			return;
	}
	if (place && clusters)
		json_object_array_add(places, dsu_json_text(place));
}

static struct dsu_error *list_image(json_object *states, const char *card, struct dsu_link *link,
				    const struct dsu_loaded_image *image)
{
	struct dsu_catalog *catalog = image->catalog;
	/* By tracepoint, these are the clusters where a site of it is off, and those where one is on. */
	__autofree uint64_t(*clusters)[2] =
		calloc(catalog->tracepoints.count + 1, sizeof(*clusters));

	if (!clusters)
		return dsu_no_memory();
	dsu_for_each_bit(cluster, image->clusters) {
		DSU_TRY(dsu_link_read_sites(link, cluster, catalog, NULL));
		dsu_vector_for_each(tp, &catalog->tracepoints) {
			for (size_t i = 0; i < tp->site_count; i++)
				clusters[tp - catalog->tracepoints.items][tp->sites[i].enabled] |=
					BIT_ULL(cluster);
		}
	}
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		for (int on = 0; tp->site_count && on < 2; on++)
			add_place(member(member(states, tp->name, json_object_new_object),
					 on ? "on" : "off", json_object_new_array),
				  card, link, clusters[tp - catalog->tracepoints.items][on]);
	}
	return NULL;
}

static struct dsu_error *list_card(json_object *states, const char *card, bool *is_slow)
{
	struct dsu_loaded_images loaded = { 0 };
	struct dsu_device *dev;
	struct dsu_error *err;
	uint64_t all;

	DSU_TRY(dsu_device_open(device_of(card), &dev));
	*is_slow |= dev->link->is_relayed;
	err = dsu_device_mask(dev, NULL, ~0ULL, &all);
	err = err ?: dsu_link_loaded_images(dev->link, all, &loaded);
	for (size_t i = 0; !err && i < loaded.count; i++)
		err = list_image(states, card, dev->link, &loaded.items[i]);
	dsu_loaded_images_free(&loaded);
	dsu_device_close(dev);
	return err;
}

static struct dsu_error *require_recording(const struct dsu_view_cards *self)
{
	return self->is_over ? dsu_fail(DSU_ERROR_USAGE, "The recording has ended.") : NULL;
}

static struct dsu_error *list(struct dsu_switchboard *board, json_object **answer)
{
	struct dsu_view_cards *self = container_of(board, struct dsu_view_cards, board);
	json_object *states, *failures;
	bool is_slow = false;

	DSU_TRY(require_recording(self));
	*answer = json_object_new_object();
	states = dsu_json_set(*answer, "tracepoints", json_object_new_object());
	failures = dsu_json_set(*answer, "failures", json_object_new_array());
	pthread_mutex_lock(&self->lock);
	dsu_vector_for_each(card, self->cards) {
		struct dsu_error *err = list_card(states, *card, &is_slow);

		if (err)
			json_object_array_add(failures, dsu_json_text(dsu_error_message(err)));
		dsu_error_free(err);
	}
	pthread_mutex_unlock(&self->lock);
	dsu_json_set(*answer, "is_slow", json_object_new_boolean(is_slow));
	return NULL;
}

/* This gives a new string, or NULL if memory is short. */
static char *glob_of(const char *name, bool is_provider)
{
	char *glob = malloc(2 * strlen(name) + sizeof(":*")), *at = glob;

	if (!glob)
		return NULL;
	for (; *name; *at++ = *name++) {
		if (strchr("*?[\\", *name))
			*at++ = '\\';
	}
	stpcpy(at, is_provider ? ":*" : "");
	return glob;
}

static struct dsu_error *switch_card(const char *card, const char *glob, bool on)
{
	struct dsu_device *dev;
	struct dsu_error *err;

	DSU_TRY(dsu_device_open(device_of(card), &dev));
	err = dsu_device_switch(dev, NULL, glob, on);
	dsu_device_close(dev);
	return err;
}

/* Not every card need have the tracepoint. */
static struct dsu_error *set(struct dsu_switchboard *board, const char *name, bool is_provider,
			     bool on)
{
	struct dsu_view_cards *self = container_of(board, struct dsu_view_cards, board);
	__autofree char *glob = glob_of(name, is_provider);
	struct dsu_error *failure = NULL, *absence = NULL;
	bool is_done = false;

	DSU_TRY(glob ? require_recording(self) : dsu_no_memory());
	if (!self->cards->count)
		return dsu_fail(DSU_ERROR_NOT_FOUND, "No card is being recorded.");
	pthread_mutex_lock(&self->lock);
	dsu_vector_for_each(card, self->cards) {
		struct dsu_error *err = switch_card(*card, glob, on);

		is_done |= !err;
		if (err && dsu_error_code(err) == DSU_ERROR_NOT_FOUND)
			absence = dsu_first_error(absence, err);
		else
			failure = dsu_first_error(failure, err);
	}
	pthread_mutex_unlock(&self->lock);
	if (!is_done)
		return dsu_first_error(failure, absence);
	dsu_error_free(absence);
	return failure;
}

void dsu_view_cards_init(struct dsu_view_cards *self, const dsu_strings *cards)
{
	*self = (struct dsu_view_cards){ .board = { list, set },
					 .cards = cards,
					 .lock = PTHREAD_MUTEX_INITIALIZER };
}
