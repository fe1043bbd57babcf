// SPDX-License-Identifier: MIT
/* Capture files as an input. */
#include "input/input.h"

#include "base/file.h"
#include "input/capture/feed.h"
#include "input/capture/pool.h"
#include "input/trace_files.h"

static int detect(const char *path, bool is_folder, bool is_named)
{
	if (is_folder)
		return DSU_DETECT_NO;
	if (is_named && dsu_looks_like_capture(path))
		return DSU_DETECT_BY_CONTENTS;
	return dsu_is_named_as_capture(path) ? DSU_DETECT_BY_NAME : DSU_DETECT_NO;
}

/* The ranks' folders need not be under one path: each may have been fetched from its host. */
static char *folder_of(const struct dsu_candidate *candidate)
{
	const char *below = candidate->path + candidate->root_length, *slash = strrchr(below, '/');
	int length;
	const char *rank = dsu_rank_prefix(candidate->path, &length);

	if (slash)
		return strndup(below, slash - below);
	if (!length || strchr(rank + length + strspn(rank + length, "/"), '/'))
		return strdup("");
	return strndup(rank, length - 1);
}

static void close_capture(struct dsu_input *input)
{
	struct dsu_capture_input *self = container_of(input, struct dsu_capture_input, input);

	dsu_pool_forget(self);
	dsu_card_release(&self->card);
	free(self->folder);
	free(self);
}

static struct dsu_error *open_capture(struct dsu_opening *opening, struct dsu_candidate *candidate,
				      struct dsu_input **out)
{
	struct dsu_capture_pool *pool = dsu_capture_pool_of(opening);
	struct dsu_capture_input *self = pool ? calloc(1, sizeof(*self)) : NULL;
	struct dsu_error *err;

	if (!self)
		return dsu_no_memory();
	self->input = (struct dsu_input){ &dsu_capture_input, .bytes = candidate->origin.bytes };
	self->pool = pool;
	self->folder = folder_of(candidate);
	err = dsu_pool_open(self, candidate->path, &opening->timeline->damage);
	err = err ?: dsu_clock_fit(&self->card.clock, &self->card.capture);
	if (!err && !self->folder)
		err = dsu_no_memory();
	if (err)
		close_capture(&self->input);
	else
		*out = &self->input;
	return err;
}

static bool add_time_base(struct dsu_timeline *timeline, struct dsu_card *card)
{
	const struct dsu_capture_header *header = &card->capture.header;

	card->base = (struct dsu_time_base){
		.path = card->capture.path,
		.from_epoch = true,
		.has_identity = true,
		.own_offset = dsu_card_offset(header->epoch_offset_ns),
		.domain = DSU_DOMAIN_CARD,
		.hz = header->card.hz,
		.is_clock_only = header->card.capabilities & DSU_CAP_CLOCK_ONLY,
		.has_last = card->capture.epochs.count,
		.last_ns = INT64_MIN,
	};
	dsu_vector_for_each(range, &card->capture.epochs) {
		const struct dsu_clock_segment *segment =
			dsu_clock_segment(&card->clock, range->epoch);

		card->base.last_ns = MAX(card->base.last_ns, dsu_clock_map(segment, range->last));
	}
	memcpy(card->base.identity, header->boot_id, sizeof(header->boot_id));
	return dsu_timeline_add_base(timeline, &card->base);
}

static struct dsu_error *add_feeds(struct dsu_input *input, struct dsu_timeline *timeline)
{
	struct dsu_capture_input *self = container_of(input, struct dsu_capture_input, input);
	struct dsu_card *card = &self->card;
	const char *folder = self->folder;
	__autofree char *name = NULL;

	card->program = card->capture.catalogs.count ?
				basename(card->capture.catalogs.items[0]->path) :
				"process";
	if (dsu_is_process(&card->capture.header))
		name = dsu_format("%s%s%s-%u", folder, *folder ? "/" : "", card->program,
				  card->capture.header.number);
	else
		name = dsu_format("%s%scard%u", folder, *folder ? "/" : "",
				  card->capture.header.number);
	if (!add_time_base(timeline, card) || !dsu_timeline_add_card(timeline, card, name) ||
	    !dsu_pool_add_classes(self, timeline) || !dsu_card_add_feeds(timeline, card))
		return dsu_no_memory();
	return NULL;
}

const struct dsu_input_ops dsu_capture_input = {
	.name = "capture",
	.can_grow = true,
	.detect = detect,
	.identify = dsu_origin_of_capture,
	.open = open_capture,
	.add_feeds = add_feeds,
	.close = close_capture,
};
