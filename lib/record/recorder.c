// SPDX-License-Identifier: MIT
/* The recorder's loop, and its end. */
#include "record/recorder.h"

#include <errno.h>
#include <unistd.h>
#include "capture/ftrace_format.h"
#include "card/board.h"
#include "uapi/dsu_host.h"

#define LOOK_PERIOD_MS 10
#define FTRACE_LOOK_PERIOD_MS 200

/* The user has asked for something wrong, but the recording holds all that there was. */
static void note_mistake(struct dsu_recorder *recorder, struct dsu_error *err)
{
	recorder->failed |= err != NULL;
	dsu_say_error(err);
}

void dsu_recorder_fail(struct dsu_recorder *recorder, struct dsu_error *err)
{
	if (err)
		dsu_manifest_add_fault(&recorder->folder.manifest, dsu_error_message(err));
	note_mistake(recorder, err);
}

/* The other cards are recorded on. */
static void detach_on_failure(struct dsu_recorder *recorder, struct dsu_channel *channel,
			      struct dsu_error *err)
{
	if (!err)
		return;
	channel->attached = false;
	/* So that a blocking FIFO does not wait for us. */
	channel->dev->link->ops->request(channel->dev->link, DSU_IOC_TRACE_SYNC,
					 &(struct dsu_trace_sync_args){ .flags = DSU_SYNC_FINISH,
									.tail = channel->tail });
	dsu_recorder_fail(recorder, err);
}

/* @trigger, which may be NULL, gives the moment on its card or for the processes; else it is now. */
static void dump(struct dsu_recorder *recorder, const char *why, const struct dsu_trigger *trigger)
{
	if (!recorder->plan->flight_size)
		return;
	dsu_for_each_channel(channel, recorder) {
		if (!channel->sink.writer.path)
			continue;
		if (channel->attached)
			dsu_channel_sample(channel, false);
		dsu_sink_dump(&channel->sink);
		/* A clock without a sample names epoch 0, which is the first one's. */
		for (unsigned int i = channel->sink.clocks; i--;)
			dsu_sink_keep_until(&channel->sink, channel->latest[i].epoch,
					    channel->latest[i].time);
		if (trigger && trigger->channel == channel)
			dsu_sink_keep_until(&channel->sink, trigger->event.epoch,
					    trigger->event.time);
		/* A failure stays with the writer, and is reported with the next block. */
		dsu_error_free(dsu_writer_flush(&channel->sink.writer));
	}
	if (recorder->interceptor_ops)
		recorder->interceptor_ops->dump(&recorder->interceptor,
						!trigger || trigger->channel);
	if (recorder->ftrace && !recorder->ftrace_has_stopped)
		dsu_ftrace_dump(recorder->ftrace);
	if (recorder->lttng_ops)
		dsu_recorder_fail(recorder, recorder->lttng_ops->snapshot(&recorder->lttng));
	dsu_say("dump %u written: %s", ++recorder->dumps, why);
}

static void watch_events(struct dsu_recorder *recorder, bool now)
{
	unsigned int faults = 0;

	note_mistake(recorder, dsu_watcher_look(&recorder->watcher, recorder->channels,
						recorder->channel_count, now));
	for (struct dsu_trigger trigger; dsu_watcher_next_trigger(&recorder->watcher, &trigger);)
		dump(recorder, trigger.event.name, &trigger);
	dsu_for_each_channel(channel, recorder)
		faults += channel->faults;
	if (faults > recorder->faults_dumped)
		dump(recorder, "firmware fault", NULL);
	recorder->faults_dumped = faults;
}

static void take_signals(struct dsu_recorder *recorder)
{
	for (struct dsu_signal signal; dsu_signals_next(&recorder->signals, &signal);) {
		if (signal.number == SIGUSR1 && recorder->plan->flight_size)
			dump(recorder, "SIGUSR1", NULL);
		else
			dsu_command_take_signal(&recorder->command, signal);
	}
}

static void stop_ftrace(struct dsu_recorder *recorder)
{
	if (recorder->ftrace && !recorder->ftrace_has_stopped)
		dsu_recorder_fail(recorder, dsu_ftrace_stop(recorder->ftrace));
	recorder->ftrace_has_stopped = true;
}

/* The threads that follow the processes cannot wake us. */
static bool must_watch_processes(const struct dsu_record_plan *plan)
{
	return dsu_plan_intercepts(plan) && (plan->size_limit || plan->triggers.count);
}

/* Sleep until something is to be done, but no longer than @due, and do it. */
static void take_turn(struct dsu_recorder *recorder, struct pollfd *watched, int64_t due)
{
	size_t count = 0;

	watched[count++] = (struct pollfd){ .fd = recorder->signals.fd, .events = POLLIN };
	if (must_watch_processes(recorder->plan) ||
	    (recorder->host_ranks.is_open && !recorder->command.pid))
		due = MIN(due, dsu_deadline(LOOK_PERIOD_MS));
	if (recorder->ftrace)
		due = MIN(due, dsu_deadline(FTRACE_LOOK_PERIOD_MS));
	due = MIN(due, dsu_live_view_tend(recorder));
	if (!recorder->is_ending)
		due = MIN(due, dsu_command_due(&recorder->command));
	dsu_for_each_channel(channel, recorder) {
		if (channel->awaited)
			due = MIN(due, dsu_deadline(LOOK_PERIOD_MS));
		if (!channel->attached || channel->drained)
			continue;
		watched[count++] =
			channel->dev->link->ops->watch(channel->dev->link, DSU_WATCH_NOTICE);
		due = MIN(due, dsu_channel_due(channel));
	}
	poll(watched, count,
	     dsu_ms_left(MIN(due, MIN(recorder->watcher.due, recorder->progress_due))));
	if (watched[0].revents)
		take_signals(recorder);
	dsu_for_each_channel(channel, recorder) {
		if (channel->awaited)
			detach_on_failure(recorder, channel,
					  dsu_recorder_look_for(recorder, channel));
		else if (channel->attached && !channel->drained)
			detach_on_failure(recorder, channel, dsu_channel_service(channel));
	}
	watch_events(recorder, false);
	if (recorder->ftrace && dsu_ftrace_progress(recorder->ftrace).has_failed)
		stop_ftrace(recorder);
	if (!recorder->is_ending && dsu_command_tend(&recorder->command) &&
	    recorder->interceptor_ops)
		recorder->interceptor_ops->tend(&recorder->interceptor,
						&recorder->command.descendants);
	if (dsu_now_ns() >= recorder->progress_due)
		dsu_recorder_show_progress(recorder);
}

/* Those that the recorder loaded or, if it loaded none, all that have run. */
static uint64_t followed_clusters(const struct dsu_channel *channel)
{
	return channel->loaded ?: channel->active;
}

static bool every_main_has_returned(const struct dsu_recorder *recorder)
{
	bool any = false;

	dsu_for_each_channel(channel, recorder) {
		uint64_t unfinished = dsu_channel_clusters_in(channel, DSU_CLUSTER_RUNNING) |
				      dsu_channel_clusters_in(channel, DSU_CLUSTER_LOADED);

		if (channel->awaited)
			return false;
		if (!channel->attached)
			continue;
		/* After a reset, whoever loaded the card is expected to do so again. */
		if (!channel->loaded)
			unfinished |= channel->active &
				      dsu_channel_clusters_in(channel, DSU_CLUSTER_EMPTY);
		if (unfinished & (channel->loaded ?: ~0ULL))
			return false;
		any |= followed_clusters(channel) != 0;
	}
	return any;
}

/* What this rank records for its whole host goes on while the others run. */
static bool serves_other_ranks(const struct dsu_recorder *recorder)
{
	bool shares = dsu_plan_has_lttng(&recorder->plan->lttng);

	dsu_for_each_channel(channel, recorder)
		shares |= !channel->simulator.pid;
	return shares && !recorder->command.interrupts &&
	       dsu_host_ranks_are_awaited(&recorder->host_ranks);
}

static bool is_over(const struct dsu_recorder *recorder)
{
	/* The host is recorded on when the cards have gone. */
	bool any_attached = !recorder->channel_count || dsu_plan_intercepts(recorder->plan) ||
			    (recorder->plan->command && dsu_plan_has_lttng(&recorder->plan->lttng));

	if (recorder->ftrace && dsu_ftrace_progress(recorder->ftrace).is_full)
		return true;
	/* All that was being recorded has failed. */
	if (recorder->ftrace_has_stopped && !recorder->channel_count && !recorder->lttng_ops &&
	    !recorder->interceptor_ops)
		return true;
	dsu_for_each_channel(channel, recorder) {
		if (channel->sink.full)
			return true;
		any_attached |= channel->attached || channel->awaited;
	}
	if ((dsu_command_is_over(&recorder->command) && !serves_other_ranks(recorder)) ||
	    !any_attached || dsu_watcher_failure(&recorder->watcher) == EPIPE ||
	    (recorder->interceptor_ops &&
	     recorder->interceptor_ops->is_full(&recorder->interceptor)))
		return true;
	return !recorder->plan->command && every_main_has_returned(recorder);
}

/* A card that stops sending, or that never does, is given up. */
static void drain(struct dsu_recorder *recorder, struct pollfd *watched)
{
	int64_t deadline = dsu_deadline(DSU_COMMAND_TIMEOUT_MS);

	dsu_for_each_channel(channel, recorder) {
		if (channel->awaited)
			detach_on_failure(recorder, channel,
					  dsu_recorder_look_for(recorder, channel));
		if (channel->awaited)
			dsu_recorder_fail(recorder, dsu_board_absence(channel->dev->link));
		channel->awaited = false;
		if (channel->attached)
			detach_on_failure(recorder, channel, dsu_channel_finish(channel));
	}
	dsu_for_each_channel(channel, recorder) {
		uint64_t allowance = 2ULL * DSU_RING_MAX;

		while (channel->attached && !channel->drained) {
			uint32_t tail = channel->tail;

			take_turn(recorder, watched, deadline);
			allowance -= MIN(allowance, channel->tail - tail);
			if (channel->tail != tail && allowance)
				deadline = dsu_deadline(DSU_COMMAND_TIMEOUT_MS);
			else if (channel->attached && !channel->drained && dsu_now_ns() >= deadline)
				detach_on_failure(recorder, channel,
						  dsu_link_error(channel->dev->link->path,
								 ETIMEDOUT));
		}
	}
	watch_events(recorder, true);
}

/* If the recording ends before the command, what a pattern names may just not have run yet. */
static void note_unmatched(struct dsu_recorder *recorder, struct dsu_error *err)
{
	if (err && recorder->is_early)
		dsu_say_unmatched_so_far(err);
	else
		note_mistake(recorder, err);
}

static void stop_lttng(struct dsu_recorder *recorder)
{
	struct dsu_error *err = recorder->lttng_ops->stop(&recorder->lttng);

	if (err && dsu_error_code(err) == DSU_ERROR_NOT_FOUND)
		note_unmatched(recorder, err);
	else
		dsu_recorder_fail(recorder, err);
}

static struct dsu_error *check_patterns(const struct dsu_recorder *recorder)
{
	dsu_strings host_events = { 0 };
	struct dsu_error *err;

	/* A rank that leaves the cards to another does not know their tracepoints. */
	if (recorder->firmware.patterns_checked || recorder->rank.leaves_cards)
		return NULL;
	err = !recorder->interceptor_ops || recorder->interceptor_ops->add_names(
						    &recorder->interceptor, &host_events) ?
		      dsu_firmware_check_patterns(&recorder->firmware, recorder->plan,
						  recorder->channels, recorder->channel_count,
						  &host_events) :
		      dsu_no_memory();
	free(host_events.items);
	return err;
}

static void finish(struct dsu_recorder *recorder)
{
	int live_failure = dsu_watcher_failure(&recorder->watcher);

	if (recorder->ftrace)
		dsu_ftrace_switch_off(recorder->ftrace);
	if (recorder->plan->triggers.count && !recorder->dumps)
		dsu_say("no event matched --trigger; it sees only tracepoints that are enabled");
	if (recorder->command.interrupts || !recorder->dumps)
		dump(recorder, "the recording ends", NULL);
	else
		recorder->lttng.skips_the_end = true;
	stop_ftrace(recorder);
	/* A session of the user's may be in snapshot mode also without a flight recorder. */
	if (recorder->lttng_ops && !recorder->plan->flight_size)
		dsu_recorder_fail(recorder, recorder->lttng_ops->snapshot(&recorder->lttng));
	dsu_for_each_channel(channel, recorder) {
		bool told = channel->sink.writer.errnum && !channel->attached;
		struct dsu_error *err = channel->sink.writer.path ? dsu_channel_end(channel) : NULL;

		if (told)
			dsu_error_free(err);
		else
			dsu_recorder_fail(recorder, err);
		if (channel->sink.full)
			dsu_say("card%u: --max-size is reached", channel->number);
		dsu_firmware_restore(channel);
		if (channel->dev->link->is_board)
			dsu_recorder_fail(recorder, dsu_board_conclude(channel->dev->link));
		dsu_channel_say_remarks(channel);
	}
	if (recorder->interceptor_ops)
		recorder->failed |= !recorder->interceptor_ops->finish(&recorder->interceptor,
								       recorder->is_early);
	if (recorder->lttng_ops)
		stop_lttng(recorder);
	note_unmatched(recorder, check_patterns(recorder));
	if (live_failure && live_failure != EPIPE)
		note_mistake(recorder, dsu_fail_errno(live_failure,
						      "--live: the recording is whole, but not all "
						      "was printed to standard output"));
}

static void seal(struct dsu_recorder *recorder)
{
	/* LTTng's files may change until its session is gone. */
	if (recorder->lttng_ops) {
		recorder->lttng_ops->close(&recorder->lttng);
		dsu_recorder_fail(recorder,
				  dsu_folder_end_files(&recorder->folder, DSU_LTTNG_PART));
	}
	if (recorder->ftrace) {
		dsu_ftrace_close(recorder->ftrace);
		recorder->ftrace = NULL;
		dsu_recorder_fail(recorder,
				  dsu_folder_end_files(&recorder->folder, DSU_FTRACE_FOLDER));
	}
	note_mistake(recorder, dsu_folder_seal(&recorder->folder));
	dsu_folder_release(&recorder->folder);
}

static int exit_status(const struct dsu_recorder *recorder)
{
	bool faulted = false, garbled = false;

	if (recorder->command.status)
		return recorder->command.status;
	dsu_for_each_channel(channel, recorder) {
		uint64_t ours = recorder->plan->command ? channel->loaded :
							  followed_clusters(channel);

		dsu_for_each_bit(i, ours & channel->exited) {
			if (channel->status[i].exit_status)
				return channel->status[i].exit_status & 0xff ?: EXIT_FAILURE;
		}
		faulted |= channel->faults != 0;
		garbled |= channel->garbage != 0;
	}
	if (recorder->failed || faulted)
		return EXIT_FAILURE;
	return garbled ? DSU_EXIT_DAMAGED : EXIT_SUCCESS;
}

static struct dsu_error *run(struct dsu_recorder *recorder)
{
	const struct dsu_record_plan *plan = recorder->plan;
	__autofree struct pollfd *watched = calloc(plan->cards.count + 2, sizeof(*watched));
	struct dsu_error *err = watched ? dsu_signals_catch(&recorder->signals, plan->command) :
					  dsu_no_memory();
	int64_t end;

	dsu_watcher_init(&recorder->watcher, plan);
	err = err ?: dsu_folder_claim(&recorder->folder, &recorder->rank);
	err = err ?: dsu_recorder_start(recorder);
	if (err) {
		dsu_recorder_undo(recorder);
		return err;
	}
	dsu_folder_commit(&recorder->folder);
	dsu_for_each_channel(channel, recorder) {
		if (channel->awaited)
			dsu_say("%s: waiting for its firmware", channel->dev->link->path);
	}
	/* Scripts wait for this line. */
	if (!plan->command)
		dsu_say("recording into %s; Ctrl-C ends it", plan->folder);
	/* A command has the terminal to itself, or the progress line would erase its prompts. */
	if (isatty(STDERR_FILENO) && !plan->live && !plan->command)
		recorder->progress_due = dsu_deadline(DSU_HEARTBEAT_MS / 2);
	end = plan->duration_ns ? recorder->started + plan->duration_ns : DSU_NEVER;
	while (!is_over(recorder) && dsu_now_ns() < end)
		take_turn(recorder, watched, end);
	if (plan->command && !is_over(recorder))
		dsu_say("--duration is reached");
	if (dsu_watcher_failure(&recorder->watcher) == EPIPE)
		dsu_say("--live: nobody reads the events any more, so the recording ends");
	recorder->is_early = recorder->command.pid || recorder->command.awaited;
	recorder->is_ending = true;
	dsu_host_ranks_leave(&recorder->host_ranks);
	if (recorder->interceptor_ops)
		recorder->interceptor_ops->detach(&recorder->interceptor, &recorder->command);
	drain(recorder, watched);
	finish(recorder);
	dsu_recorder_summarise(recorder);
	seal(recorder);
	dsu_live_view_finish(&recorder->view);
	dsu_recorder_suggest(recorder);
	dsu_command_wait(&recorder->command, &recorder->signals);
	return NULL;
}

struct dsu_error *dsu_record(const struct dsu_record_plan *plan, int *status, int *signal)
{
	struct dsu_recorder recorder = {
		.plan = &recorder.rank.plan,
		.progress_due = DSU_NEVER,
	};
	struct dsu_error *err = dsu_rank_find(&recorder.rank, plan) ?: run(&recorder);

	*status = err ? EXIT_FAILURE : exit_status(&recorder);
	*signal = dsu_command_was_interrupted(&recorder.command) ? SIGINT : 0;
	if (recorder.interceptor_ops)
		recorder.interceptor_ops->release(&recorder.interceptor);
	if (recorder.lttng_ops)
		recorder.lttng_ops->close(&recorder.lttng);
	dsu_for_each_channel(channel, &recorder)
		dsu_channel_close(channel);
	dsu_firmware_free(&recorder.firmware);
	dsu_host_ranks_leave(&recorder.host_ranks);
	/* The cards are free for others by now. */
	if (!err && !recorder.command.is_terminated)
		dsu_live_view_linger(&recorder.view, &recorder.signals);
	dsu_live_view_stop(&recorder.view);
	dsu_watcher_free(&recorder.watcher);
	dsu_command_free(&recorder.command);
	dsu_signals_close(&recorder.signals);
	free(recorder.channels);
	free(recorder.rank.folder);
	return err;
}
