// SPDX-License-Identifier: MIT
/* Starting a recording. */
#include "record/recorder.h"

#include <errno.h>
#include <unistd.h>
#include <uuid/uuid.h>
#include "base/file.h"

#define OFFSET_TRIES 10

static bool needs_a_card(const struct dsu_record_plan *plan)
{
	return plan->cards.count || plan->images.count || plan->described_images.count ||
	       plan->events.count || plan->triggers.count || plan->live ||
	       !dsu_plan_has_lttng(&plan->lttng);
}

static struct dsu_error *open_card(struct dsu_channel *channel, struct dsu_card_choice choice)
{
	if (!choice.simulated)
		return dsu_device_open_for_capture(choice.text, &channel->dev);
	DSU_TRY(dsu_simulator_start(&channel->simulator, choice.text));
	return dsu_device_open(channel->simulator.socket, &channel->dev);
}

static bool number_is_taken(const struct dsu_recorder *recorder, const struct dsu_channel *asker)
{
	dsu_for_each_channel(other, recorder) {
		if (other != asker && other->number == asker->number &&
		    (other->dev->link->has_driver || other < asker))
			return true;
	}
	return false;
}

/* /dev/dsuN is cardN; simulators take the numbers that are left. */
static void number_cards(const struct dsu_recorder *recorder)
{
	dsu_for_each_channel(channel, recorder)
		channel->number = channel->dev->link->has_driver ? channel->dev->link->id : 0;
	dsu_for_each_channel(channel, recorder) {
		while (!channel->dev->link->has_driver && number_is_taken(recorder, channel))
			channel->number++;
	}
}

static struct dsu_error *open_cards(struct dsu_recorder *recorder)
{
	const struct dsu_record_plan *plan = recorder->plan;
	size_t count = MAX(plan->cards.count, 1);

	recorder->channels = calloc(count, sizeof(*recorder->channels));
	if (!recorder->channels)
		return dsu_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct dsu_channel *channel = &recorder->channels[recorder->channel_count++];
		struct dsu_error *err = open_card(channel, plan->cards.count ?
								   plan->cards.items[i] :
								   (struct dsu_card_choice){ 0 });

		channel->plan = plan;
		if (err && !needs_a_card(plan) && dsu_error_code(err) == DSU_ERROR_NOT_FOUND) {
			dsu_error_free(err);
			recorder->channel_count = 0;
			return NULL;
		}
		DSU_TRY(err);
	}
	number_cards(recorder);
	return NULL;
}

/* The tightest of a few readings, as LTTng does it. */
static int64_t measure_epoch_offset(void)
{
	int64_t offset = 0, tightest = INT64_MAX;

	for (int i = 0; i < OFFSET_TRIES; i++) {
		int64_t before = dsu_now_ns(), wall = dsu_clock_ns(CLOCK_REALTIME);
		int64_t width = dsu_now_ns() - before;

		if (width < tightest) {
			tightest = width;
			offset = wall - before - width / 2;
		}
	}
	return offset;
}

static struct dsu_error *begin_captures(struct dsu_recorder *recorder)
{
	__autofree char *boot_id = dsu_read_line("/proc/sys/kernel/random", "boot_id");
	struct dsu_capture_header shared = {
		.version = DSU_CAPTURE_VERSION,
		.epoch_offset_ns = measure_epoch_offset(),
		.wander_ppb = recorder->plan->wander_ppb,
	};

	if (!boot_id || uuid_parse(boot_id, shared.boot_id))
		return dsu_fail(DSU_ERROR_SYSTEM, "cannot read this boot's id; mount /proc");
	dsu_for_each_channel(channel, recorder)
		DSU_TRY(dsu_channel_attach(channel));
	dsu_for_each_channel(channel, recorder)
		DSU_TRY(dsu_channel_begin(channel, &shared,
					  recorder->plan->size_limit / recorder->channel_count));
	dsu_for_each_channel(channel, recorder)
		DSU_TRY(dsu_firmware_launch(&recorder->firmware, channel,
					    channel - recorder->channels));
	return NULL;
}

struct dsu_error *dsu_recorder_start(struct dsu_recorder *recorder)
{
	const struct dsu_record_plan *plan = recorder->plan;

	DSU_TRY(dsu_require_unused_folder(plan->folder));
	DSU_TRY(open_cards(recorder));
	if (recorder->channel_count)
		DSU_TRY(dsu_firmware_prepare(&recorder->firmware, plan, recorder->channels,
					     recorder->channel_count));
	recorder->made_folder = access(plan->folder, F_OK);
	DSU_TRY(dsu_make_folder(plan->folder));
	/* First, because it takes long, and a card with a recorder may stall. */
	if (dsu_plan_has_lttng(&plan->lttng))
		DSU_TRY(dsu_lttng_start(&recorder->lttng, plan));
	if (recorder->channel_count)
		DSU_TRY(begin_captures(recorder));
	recorder->started = dsu_now_ns();
	if (!plan->command)
		return NULL;
	if (recorder->channel_count && setenv("DSU_DEVICE", recorder->channels->dev->link->path, 1))
		return dsu_no_memory();
	return dsu_child_start(plan->command, DSU_CHILD_COMMAND, &recorder->command);
}

void dsu_recorder_undo(struct dsu_recorder *recorder)
{
	__autofree char *trace = recorder->lttng.folder ? strdup(recorder->lttng.folder) : NULL;

	dsu_lttng_close(&recorder->lttng);
	if (trace)
		dsu_remove_tree(trace);
	dsu_for_each_channel(channel, recorder) {
		if (channel->attached)
			dsu_firmware_restore(channel);
		if (channel->sink.writer.path)
			unlink(channel->sink.writer.path);
	}
	if (recorder->made_folder)
		rmdir(recorder->plan->folder);
}
