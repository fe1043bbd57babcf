// SPDX-License-Identifier: MIT
/* Starting a recording. */
#include "record/recorder.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>
#include <uuid/uuid.h>
#include "base/file.h"
#include "card/board.h"

static bool needs_a_card_to_watch(const struct dsu_record_plan *plan)
{
	return (plan->triggers.count || plan->live) && !dsu_plan_intercepts(plan);
}

static bool needs_a_card(const struct dsu_record_plan *plan)
{
	return plan->cards.count || plan->images.count || plan->described_images.count ||
	       plan->events.count ||
	       !(dsu_plan_has_lttng(&plan->lttng) || dsu_plan_intercepts(plan));
}

static struct dsu_error *set_up_board(const struct dsu_channel *channel,
				      struct dsu_card_choice choice)
{
	struct dsu_link *link = channel->dev->link;

	dsu_vector_for_each(path, &channel->plan->described_images)
		DSU_TRY(dsu_board_describe(link, *path));
	if (choice.doorbell)
		DSU_TRY(dsu_board_set_doorbell(link, choice.doorbell));
	return dsu_board_expect(
		link, (choice.post_mortem ? DSU_BOARD_POST_MORTEM : 0) |
			      (channel->plan->cards.count > 1 ? DSU_BOARD_ONE_OF_MANY : 0));
}

static struct dsu_error *open_card(struct dsu_channel *channel, struct dsu_card_choice choice)
{
	if (choice.simulated)
		DSU_TRY(dsu_simulator_start(&channel->simulator, choice.text));
	DSU_TRY(dsu_device_open_for_capture(
		choice.simulated ? channel->simulator.socket : choice.text, &channel->dev));
	if (channel->dev->link->is_relayed)
		return dsu_link_error(channel->dev->link->path, EBUSY);
	if (choice.baud)
		DSU_TRY(dsu_board_set_baud(channel->dev->link, choice.baud));
	if (channel->dev->link->is_board)
		return set_up_board(channel, choice);
	if (choice.doorbell || choice.post_mortem)
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: is no board, so it takes no --doorbell or --post-mortem",
				channel->dev->link->path);
	return NULL;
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

static bool is_out_of_reach(const struct dsu_error *err)
{
	return dsu_error_code(err) == DSU_ERROR_NOT_FOUND ||
	       dsu_error_code(err) == DSU_ERROR_PERMISSION;
}

/* Takes @err over, which says why there is none. */
static struct dsu_error *go_without_a_card(const struct dsu_record_plan *plan,
					   struct dsu_error *err)
{
	bool is_fatal = needs_a_card_to_watch(plan);

	if (dsu_error_code(err) == DSU_ERROR_PERMISSION)
		dsu_say("%s%s", dsu_error_message(err),
			is_fatal ? "" : "; recording the host alone");
	dsu_error_free(err);
	if (!is_fatal)
		return NULL;
	return dsu_fail(
		DSU_ERROR_INVALID,
		"%s sees the events of cards, -t and -f, but not LTTng's or ftrace's, and there is "
		"no card; %s",
		plan->triggers.count ? "--trigger" : "--live",
		plan->triggers.count ? "add -t or -f, or send SIGUSR1 for a dump" :
				       "leave it out, and print the recording afterwards");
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
		struct dsu_error *err;

		channel->plan = plan;
		err = open_card(channel, plan->cards.count ? plan->cards.items[i] :
							     (struct dsu_card_choice){ 0 });
		if (err && !needs_a_card(plan) && is_out_of_reach(err)) {
			recorder->channel_count = 0;
			return go_without_a_card(plan, err);
		}
		DSU_TRY(err);
	}
	number_cards(recorder);
	return NULL;
}

/* This is settled once LTTng has started. */
static bool uses_ftrace(const struct dsu_recorder *recorder)
{
	return dsu_plan_has_kernel(&recorder->plan->lttng) &&
	       !(recorder->lttng_ops && dsu_plan_has_kernel(recorder->lttng.plan));
}

/* Each card has an equal share, and so have the processes together, and ftrace. */
static uint64_t share_of_size_limit(const struct dsu_recorder *recorder)
{
	return recorder->plan->size_limit /
	       MAX(recorder->channel_count + dsu_plan_intercepts(recorder->plan) +
			   uses_ftrace(recorder),
		   1);
}

static struct dsu_error *begin_capture(struct dsu_recorder *recorder, struct dsu_channel *channel)
{
	return dsu_channel_begin(channel, &recorder->folder, &recorder->shared_header,
				 share_of_size_limit(recorder));
}

static struct dsu_error *launch(struct dsu_recorder *recorder, struct dsu_channel *channel)
{
	return dsu_firmware_launch(&recorder->firmware, channel, channel - recorder->channels);
}

/* Step by step for all, so that one that is busy leaves the others as they were. */
static struct dsu_error *begin_captures(struct dsu_recorder *recorder)
{
	__autofree char *boot_id = dsu_read_line("/proc/sys/kernel/random", "boot_id");

	recorder->shared_header = (struct dsu_capture_header){
		.version = DSU_CAPTURE_VERSION,
		.epoch_offset_ns = dsu_measure_epoch_offset(),
		.wander_ppb = recorder->plan->wander_ppb,
	};
	if (!boot_id || uuid_parse(boot_id, recorder->shared_header.boot_id))
		return dsu_fail(DSU_ERROR_SYSTEM, "cannot read this boot's id; mount /proc");
	if (recorder->rank.job_folder)
		dsu_identify_clock(recorder->shared_header.boot_id);
	dsu_for_each_channel(channel, recorder) {
		channel->awaited = channel->dev->link->absent;
		DSU_TRY(channel->awaited ? NULL : dsu_channel_attach(channel));
	}
	dsu_for_each_channel(channel, recorder)
		DSU_TRY(channel->awaited ? NULL : begin_capture(recorder, channel));
	dsu_for_each_channel(channel, recorder)
		DSU_TRY(channel->awaited ? NULL : launch(recorder, channel));
	return NULL;
}

struct dsu_error *dsu_recorder_look_for(struct dsu_recorder *recorder, struct dsu_channel *channel)
{
	struct dsu_error *err = dsu_board_look(channel->dev->link);

	channel->awaited = !err && channel->dev->link->absent;
	if (err || channel->awaited)
		return err;
	DSU_TRY(dsu_firmware_borrow(channel));
	DSU_TRY(dsu_channel_attach(channel));
	DSU_TRY(begin_capture(recorder, channel));
	return launch(recorder, channel);
}

/* DSU_DEVICE is the first card, and DSU_DEVICE_N the one that the recording calls cardN. */
static struct dsu_error *name_cards_to_command(const struct dsu_recorder *recorder)
{
	/* Those of an outer recorder would pass for ours. */
	for (char **variable = environ; recorder->channel_count && *variable;) {
		__autofree char *name = strndup(*variable, strcspn(*variable, "="));

		if (!name || fnmatch("DSU_DEVICE_+([0-9])=*", *variable, FNM_EXTMATCH) ||
		    unsetenv(name))
			variable++;
	}
	dsu_for_each_channel(channel, recorder) {
		__autofree char *variable = dsu_format("DSU_DEVICE_%u", channel->number);
		const char *path = channel->dev->link->path;

		if (!variable || setenv(variable, path, true) ||
		    (channel == recorder->channels && setenv("DSU_DEVICE", path, true)))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *choose_parts(struct dsu_recorder *recorder)
{
	const struct dsu_record_plan *plan = recorder->plan;
	const struct dsu_lttng_plan *host = &plan->lttng;
	const char *missing = NULL;

	if (host->user.count || host->session ||
	    (dsu_plan_has_kernel(host) && host->kernel_tracer == DSU_TRACER_LTTNG)) {
		recorder->lttng_ops = plan->parts->lttng;
		missing = recorder->lttng_ops ? missing : "LTTng";
	} else if (dsu_plan_has_kernel(host) && host->kernel_tracer == DSU_TRACER_AUTO) {
		recorder->lttng_ops = plan->parts->lttng;
		if (!recorder->lttng_ops)
			dsu_say("tracing the kernel with ftrace (this dsutrace is built without LTTng)");
	}
	if (dsu_plan_intercepts(plan)) {
		recorder->interceptor_ops = plan->parts->interceptor;
		missing = recorder->interceptor_ops ? missing : "-t and -f";
	}
	if (plan->view && !plan->parts->has_viewer)
		missing = "the viewer, which --view needs";
	if (plan->view && recorder->rank.job_folder)
		return dsu_fail(
			DSU_ERROR_USAGE,
			"--view: each rank would serve a page of its own; leave it out, and "
			"view the job's recording afterwards");
	return missing ?
		       dsu_fail(DSU_ERROR_USAGE,
				"this dsutrace is built without %s; use the full build", missing) :
		       NULL;
}

static struct dsu_error *start_host_tracers(struct dsu_recorder *recorder)
{
	if (recorder->lttng_ops)
		DSU_TRY(recorder->lttng_ops->start(&recorder->lttng, recorder->plan,
						   &recorder->folder));
	if (recorder->lttng_ops && !recorder->lttng.name) {
		recorder->lttng_ops->close(&recorder->lttng);
		recorder->lttng_ops = NULL;
	}
	if (recorder->plan->view && recorder->lttng_ops &&
	    dsu_plan_has_kernel(recorder->lttng.plan))
		dsu_say("--view shows the kernel's events at once only with --kernel-tracer ftrace");
	if (!uses_ftrace(recorder))
		return NULL;
	return dsu_ftrace_start(recorder->plan, &recorder->folder, share_of_size_limit(recorder),
				&recorder->ftrace);
}

struct dsu_error *dsu_recorder_start(struct dsu_recorder *recorder)
{
	const struct dsu_record_plan *plan = recorder->plan;

	DSU_TRY(choose_parts(recorder));
	if (recorder->interceptor_ops)
		DSU_TRY(recorder->interceptor_ops->prepare(&recorder->interceptor, plan));
	DSU_TRY(recorder->rank.leaves_cards ? NULL : open_cards(recorder));
	if (recorder->channel_count)
		DSU_TRY(dsu_firmware_prepare(&recorder->firmware, plan, recorder->channels,
					     recorder->channel_count));
	DSU_TRY(dsu_live_view_start(recorder));
	/* First, because it takes long, and a card with a recorder may stall. */
	DSU_TRY(start_host_tracers(recorder));
	if (recorder->channel_count || dsu_plan_intercepts(plan))
		DSU_TRY(begin_captures(recorder));
	recorder->started = dsu_now_ns();
	if (!plan->command)
		return NULL;
	dsu_recorder_fail(recorder, dsu_host_ranks_meet(&recorder->host_ranks, &recorder->rank));
	DSU_TRY(name_cards_to_command(recorder));
	if (recorder->interceptor_ops)
		DSU_TRY(recorder->interceptor_ops->start(
			&recorder->interceptor, &recorder->shared_header, &recorder->folder,
			&recorder->watcher, share_of_size_limit(recorder)));
	return dsu_command_start(&recorder->command, plan, &recorder->signals);
}

void dsu_recorder_undo(struct dsu_recorder *recorder)
{
	dsu_live_view_stop(&recorder->view);
	dsu_ftrace_close(recorder->ftrace);
	recorder->ftrace = NULL;
	if (recorder->lttng_ops)
		recorder->lttng_ops->close(&recorder->lttng);
	dsu_for_each_channel(channel, recorder) {
		if (channel->attached)
			dsu_firmware_restore(channel);
	}
	dsu_folder_undo(&recorder->folder);
}
