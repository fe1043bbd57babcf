// SPDX-License-Identifier: MIT
/* The recorder's loop, and its end. */
#include "record/recorder.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include "card/board.h"
#include "uapi/dsu_host.h"

#define COMMAND_GRACE_MS 3000
#define LOOK_PERIOD_MS 10

/* They stay blocked: a closed pipe or a file size limit is then an error like any other. */
static struct dsu_error *catch_signals(struct dsu_recorder *recorder)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD, SIGPIPE, SIGXFSZ };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	recorder->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return recorder->signals < 0 ? dsu_fail_errno(errno, "signalfd") : NULL;
}

static void note_failure(struct dsu_recorder *recorder, struct dsu_error *err)
{
	recorder->failed |= err != NULL;
	dsu_say_error(err);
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
	note_failure(recorder, err);
}

/* @trigger, which may be NULL, gives the moment on its card; else it is now. */
static void dump(struct dsu_recorder *recorder, const char *why, const struct dsu_trigger *trigger)
{
	if (!recorder->plan->flight_size)
		return;
	dsu_for_each_channel(channel, recorder) {
		if (!channel->sink.writer.path)
			continue;
		if (channel->attached)
			dsu_channel_sample(channel, false);
		if (trigger && trigger->channel == channel)
			dsu_sink_dump(&channel->sink, trigger->epoch, trigger->time);
		else
			dsu_sink_dump(&channel->sink, channel->latest.epoch, channel->latest.time);
		/* A failure stays with the writer, and is reported with the next block. */
		dsu_error_free(dsu_writer_flush(&channel->sink.writer));
	}
	note_failure(recorder, dsu_lttng_snapshot(&recorder->lttng));
	dsu_say("dump %u written: %s", ++recorder->dumps, why);
}

static void watch_events(struct dsu_recorder *recorder, bool now)
{
	struct dsu_trigger *trigger = &recorder->watcher.trigger;
	unsigned int faults = 0;

	note_failure(recorder, dsu_watcher_look(&recorder->watcher, recorder->channels,
						recorder->channel_count, now));
	if (trigger->channel && recorder->triggered_dumps < recorder->plan->triggered_dumps_max) {
		recorder->triggered_dumps++;
		dump(recorder, trigger->name, trigger);
	}
	trigger->channel = NULL;
	dsu_for_each_channel(channel, recorder)
		faults += channel->faults;
	if (faults > recorder->faults_dumped)
		dump(recorder, "firmware fault", NULL);
	recorder->faults_dumped = faults;
}

static void take_signals(struct dsu_recorder *recorder)
{
	struct signalfd_siginfo info;

	while (read(recorder->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			dump(recorder, "SIGUSR1", NULL);
		else if (info.ssi_signo == SIGCHLD && recorder->command)
			dsu_child_ended(&recorder->command, 0, &recorder->command_status);
		recorder->interrupted |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM ||
					 info.ssi_signo == SIGHUP;
	}
}

/* Sleep until something is to be done, but no longer than @due, and do it. */
static void take_turn(struct dsu_recorder *recorder, struct pollfd *watched, int64_t due)
{
	size_t count = 0;

	watched[count++] = (struct pollfd){ .fd = recorder->signals, .events = POLLIN };
	if (recorder->plan->size_limit && dsu_plan_intercepts(recorder->plan))
		due = MIN(due, dsu_deadline(LOOK_PERIOD_MS));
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

static bool is_over(const struct dsu_recorder *recorder)
{
	bool any_attached = !recorder->channel_count;

	dsu_for_each_channel(channel, recorder) {
		if (channel->sink.full)
			return true;
		any_attached |= channel->attached || channel->awaited;
	}
	if (recorder->interrupted || recorder->watcher.unheard || !any_attached ||
	    dsu_interceptor_is_full(&recorder->interceptor))
		return true;
	return recorder->plan->command ? !recorder->command : every_main_has_returned(recorder);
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
			note_failure(recorder, dsu_board_absence(channel->dev->link));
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

static void finish(struct dsu_recorder *recorder)
{
	if (recorder->interrupted || !recorder->dumps)
		dump(recorder, "the recording ends", NULL);
	/* A session of the user's may be in snapshot mode also without a flight recorder. */
	if (!recorder->plan->flight_size)
		note_failure(recorder, dsu_lttng_snapshot(&recorder->lttng));
	dsu_for_each_channel(channel, recorder) {
		bool told = channel->sink.writer.errnum && !channel->attached;
		struct dsu_error *err = channel->sink.writer.path ? dsu_channel_end(channel) : NULL;

		if (told)
			dsu_error_free(err);
		else
			note_failure(recorder, err);
		if (channel->sink.full)
			dsu_say("card%u: --max-size is reached", channel->number);
		dsu_firmware_restore(channel);
	}
	note_failure(recorder, dsu_lttng_stop(&recorder->lttng));
	dsu_child_stop(&recorder->command, COMMAND_GRACE_MS);
	recorder->failed |= !dsu_interceptor_stop(&recorder->interceptor);
	if (recorder->channel_count && !recorder->firmware.patterns_checked)
		note_failure(recorder,
			     dsu_firmware_check_patterns(&recorder->firmware, recorder->channels,
							 recorder->channel_count));
}

static int exit_status(const struct dsu_recorder *recorder)
{
	bool faulted = false, garbled = false;

	/* Ctrl-C reaches the command too, and is no failure of it. */
	if (recorder->command_status && !recorder->interrupted)
		return recorder->command_status;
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
	struct dsu_error *err = watched ? catch_signals(recorder) : dsu_no_memory();
	int64_t end;

	err = err ?: dsu_recorder_start(recorder);
	if (err) {
		dsu_recorder_undo(recorder);
		return err;
	}
	dsu_for_each_channel(channel, recorder) {
		if (channel->awaited)
			dsu_say("%s: waiting for its firmware", channel->dev->link->path);
	}
	/* Scripts wait for this line. */
	if (!plan->command)
		dsu_say("recording into %s; Ctrl-C ends it", plan->folder);
	if (isatty(STDERR_FILENO) && !plan->live)
		recorder->progress_due = dsu_deadline(DSU_HEARTBEAT_MS / 2);
	end = plan->duration_ns ? recorder->started + plan->duration_ns : DSU_NEVER;
	while (!is_over(recorder) && dsu_now_ns() < end)
		take_turn(recorder, watched, end);
	drain(recorder, watched);
	finish(recorder);
	dsu_recorder_summarise(recorder);
	return NULL;
}

struct dsu_error *dsu_record(const struct dsu_record_plan *plan, int *status)
{
	struct dsu_recorder recorder = {
		.plan = &recorder.rank.plan,
		.watcher.due = DSU_NEVER,
		.progress_due = DSU_NEVER,
	};
	struct dsu_error *err = dsu_rank_find(&recorder.rank, plan) ?: run(&recorder);

	*status = err ? EXIT_FAILURE : exit_status(&recorder);
	dsu_interceptor_free(&recorder.interceptor);
	dsu_lttng_close(&recorder.lttng);
	dsu_for_each_channel(channel, &recorder)
		dsu_channel_close(channel);
	dsu_firmware_free(&recorder.firmware);
	free(recorder.channels);
	free(recorder.rank.folder);
	return err;
}
