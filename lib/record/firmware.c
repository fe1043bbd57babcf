// SPDX-License-Identifier: MIT
#include "record/firmware.h"

#include <errno.h>
#include "base/glob.h"
#include "base/topology.h"

static struct dsu_error *place(struct dsu_placed_image *placed, const char *argument,
			       struct dsu_channel *channel, size_t index)
{
	const struct dsu_card_info *card = &channel->dev->link->card;
	__autofree char *path = strdup(argument);

	if (!path)
		return dsu_no_memory();
	DSU_TRY(dsu_require_loadable(channel->dev->link));
	DSU_TRY(dsu_claim_clusters(card, path, &channel->loaded, &placed->clusters[index]));
	if (!placed->image)
		DSU_TRY(dsu_image_open(path, &placed->image));
	return dsu_image_require_fit(placed->image, card);
}

static struct dsu_placed_image *add_image(struct dsu_firmware *firmware)
{
	struct dsu_placed_image *placed = dsu_vector_extend(&firmware->images, 1);

	if (placed)
		*placed = (struct dsu_placed_image){ 0 };
	return placed;
}

/* Each cluster's own, since they may have been switched differently. */
struct dsu_error *dsu_firmware_borrow(struct dsu_channel *channel)
{
	const struct dsu_cluster_status *status = channel->status;
	struct dsu_link *link = channel->dev->link;

	if (link->absent || !(channel->plan->events.count || channel->plan->triggers.count))
		return NULL;
	DSU_TRY(dsu_link_status(link, channel->status));
	for (unsigned int i = 0; i < dsu_cluster_count(&link->card); i++) {
		struct dsu_borrowed_image *image = &channel->borrowed[channel->borrowed_count];

		if (!status[i].generation || channel->loaded & BIT_ULL(i))
			continue;
		*image = (struct dsu_borrowed_image){ .generation = status[i].generation,
						      .cluster = i };
		DSU_TRY(dsu_link_catalog(link, image->generation, 0, &image->catalog));
		channel->borrowed_count++;
		if (channel->plan->events.count)
			DSU_TRY(dsu_link_read_sites(link, i, image->catalog,
						    &channel->plan->events));
	}
	return NULL;
}

static bool gather_names(const struct dsu_firmware *firmware, const struct dsu_channel *channels,
			 size_t count, dsu_strings *names)
{
	bool stored = true;

	dsu_vector_for_each(placed, &firmware->images)
		stored &= dsu_catalog_names(placed->image->catalog, names);
	for (const struct dsu_channel *channel = channels; channel < channels + count; channel++) {
		for (size_t i = 0; i < channel->borrowed_count; i++)
			stored &= dsu_catalog_names(channel->borrowed[i].catalog, names);
		for (size_t i = 0; i < channel->catalogs.capacity; i++) {
			if (channel->catalogs.slots[i].value)
				stored &=
					dsu_catalog_names(channel->catalogs.slots[i].value, names);
		}
	}
	return stored;
}

struct dsu_error *dsu_firmware_check_patterns(const struct dsu_firmware *firmware,
					      const struct dsu_record_plan *plan,
					      const struct dsu_channel *channels, size_t count,
					      const dsu_strings *host_events)
{
	dsu_strings names = { 0 };
	struct dsu_error *err = gather_names(firmware, channels, count, &names) ? NULL :
										  dsu_no_memory();

	for (size_t i = 0; count && i < plan->events.count - plan->implied_events; i++)
		err = err ?: dsu_glob_require(plan->events.items[i], &names, "tracepoint", "-e");
	if (!err && !plan->parts->reader->add_note_names(&names))
		err = dsu_no_memory();
	dsu_vector_for_each(name, host_events)
		dsu_vector_push(&names, *name);
	dsu_vector_for_each(glob, &plan->triggers)
		err = err ?: dsu_glob_require(*glob, &names, "tracepoint", "--trigger");
	free(names.items);
	return err;
}

/* A recording that is sure to be empty is more likely a mistake. */
static struct dsu_error *require_some_tracepoint(const struct dsu_firmware *firmware,
						 const struct dsu_record_plan *plan)
{
	if (!plan->images.count || plan->command || plan->sample_period_ns || plan->counter_group ||
	    (plan->events_chosen && !plan->events.count))
		return NULL;
	dsu_vector_for_each(placed, &firmware->images) {
		if (placed->image->catalog->tracepoints.count)
			return NULL;
	}
	return dsu_image_require_tracepoints(firmware->images.items[0].image);
}

struct dsu_error *dsu_firmware_prepare(struct dsu_firmware *firmware,
				       const struct dsu_record_plan *plan,
				       struct dsu_channel *channels, size_t count)
{
	bool any_running = false;

	dsu_vector_for_each(argument, &plan->images) {
		struct dsu_placed_image *placed = add_image(firmware);

		if (placed)
			placed->clusters = calloc(count, sizeof(*placed->clusters));
		for (size_t i = 0; i < count; i++)
			DSU_TRY(placed && placed->clusters ?
					place(placed, *argument, &channels[i], i) :
					dsu_no_memory());
	}
	dsu_vector_for_each(path, &plan->described_images) {
		struct dsu_placed_image *placed = add_image(firmware);

		DSU_TRY(placed ? dsu_image_open(*path, &placed->image) : dsu_no_memory());
	}
	DSU_TRY(require_some_tracepoint(firmware, plan));
	for (size_t i = 0; i < count; i++) {
		const struct dsu_link *link = channels[i].dev->link;

		if (link->capture_only && (plan->events.count || plan->images.count))
			return dsu_link_error(link->path, EPERM);
		DSU_TRY(dsu_firmware_borrow(&channels[i]));
		any_running |= dsu_channel_clusters_in(&channels[i], DSU_CLUSTER_RUNNING) != 0;
	}
	/* Else the images are yet to come, and the patterns are checked at the end. */
	firmware->patterns_checked = !plan->command && (firmware->images.count || any_running);
	return firmware->patterns_checked ?
		       dsu_firmware_check_patterns(firmware, plan, channels, count,
						   &(dsu_strings){ 0 }) :
		       NULL;
}

void dsu_firmware_free(struct dsu_firmware *firmware)
{
	dsu_vector_for_each(placed, &firmware->images) {
		dsu_image_close(placed->image);
		free(placed->clusters);
	}
	free(firmware->images.items);
}

static struct dsu_error *leave_patterns(struct dsu_channel *channel)
{
	struct dsu_command command = { .op = DSU_OP_PATTERNS_SET };
	static char text[DSU_PATTERNS_MAX];
	char *end = text;

	dsu_vector_for_each(glob, &channel->plan->events) {
		end = memccpy(end, *glob, 0, text + sizeof(text) - end);
		if (!end)
			return dsu_fail(
				DSU_ERROR_TOO_LARGE,
				"-e: the patterns have at most %zu bytes in all; use wildcards",
				sizeof(text));
	}
	command.size = end - text;
	return dsu_link_command(channel->dev->link, &command, text);
}

/* After the patterns are on the card, so that no image escapes between the two. */
static struct dsu_error *switch_present_images(struct dsu_channel *channel)
{
	struct dsu_link *link = channel->dev->link;
	struct dsu_loaded_images present;
	struct dsu_error *err = dsu_link_loaded_images(link, ~channel->loaded, &present);

	for (size_t i = 0; !err && i < present.count; i++)
		err = dsu_link_switch(link, present.items[i].clusters, present.items[i].generation,
				      present.items[i].catalog, &channel->plan->events, true);
	dsu_loaded_images_free(&present);
	return err;
}

struct dsu_error *dsu_firmware_launch(const struct dsu_firmware *firmware,
				      struct dsu_channel *channel, size_t index)
{
	const struct dsu_record_plan *plan = channel->plan;

	if (plan->events.count) {
		DSU_TRY(leave_patterns(channel));
		DSU_TRY(switch_present_images(channel));
	}
	dsu_vector_for_each(placed, &firmware->images) {
		const struct dsu_catalog *catalog = placed->image->catalog;

		if (!placed->clusters)
			continue;
		if (!plan->events_chosen && catalog->sites.count &&
		    !dsu_catalog_any_enabled(catalog)) {
			dsu_say("%s: its tracepoints are all off, so all are enabled; choose with -e",
				placed->image->name);
			DSU_TRY(dsu_image_switch(placed->image, "*", true));
		}
		DSU_TRY(dsu_device_load_mask(channel->dev, placed->image, placed->clusters[index]));
	}
	if (!channel->loaded)
		return NULL;
	DSU_TRY(dsu_link_command(
		channel->dev->link,
		&(struct dsu_command){ .op = DSU_OP_START, .clusters = channel->loaded }, NULL));
	return dsu_channel_refresh(channel);
}

void dsu_firmware_restore(struct dsu_channel *channel)
{
	/* Without a file, nothing was switched, and the sites' states may not even be known. */
	for (size_t i = 0; channel->sink.writer.path && i < channel->borrowed_count; i++) {
		const struct dsu_borrowed_image *image = &channel->borrowed[i];
		dsu_strings names = { 0 };
		struct dsu_error *err;

		dsu_vector_for_each(tp, &image->catalog->tracepoints) {
			if (!tp->sites->enabled &&
			    dsu_glob_match_any(&channel->plan->events, tp->name))
				dsu_vector_push(&names, tp->name);
		}
		err = dsu_link_switch(channel->dev->link, BIT_ULL(image->cluster),
				      image->generation, image->catalog, &names, false);
		/* It also fails if the image has been replaced, and then there is nothing to restore. */
		if (err && channel->dev->link->is_board && dsu_error_code(err) == DSU_ERROR_TIMEOUT)
			dsu_say("%s: it does not answer, so what -e has enabled may still be on",
				channel->dev->link->path);
		dsu_error_free(err);
		free(names.items);
	}
}
