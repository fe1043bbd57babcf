// SPDX-License-Identifier: MIT
#include "record/command.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/child.h"
#include "base/file.h"

#define SCAN_PERIOD_MS 100
#define REMINDER_MS 300
#define KILL_GRACE_S 5
#define NAMES_SAID 5

static bool waits_for_descendants(const struct dsu_record_plan *plan)
{
	return dsu_plan_intercepts(plan) || plan->lttng.user.count || plan->lttng.session;
}

/* Whoever is at the other end of a pipe must notice when the command closes it. */
static void let_go_of_pipes(const struct dsu_record_plan *plan)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	bool reads_board = false;

	if (nothing < 0)
		return;
	dsu_vector_for_each(card, &plan->cards)
		reads_board |= !card->simulated && !strcmp(card->text, "-");
	if (!reads_board)
		dup2(nothing, STDIN_FILENO);
	if (!plan->live)
		dup2(nothing, STDOUT_FILENO);
	if (nothing > STDERR_FILENO)
		close(nothing);
}

struct dsu_error *dsu_command_start(struct dsu_recorded_command *self,
				    const struct dsu_record_plan *plan, struct dsu_signals *signals)
{
	self->plan = plan;
	if (waits_for_descendants(plan) || plan->kills_command)
		DSU_TRY(dsu_descendants_follow(&self->descendants));
	self->scan_due = self->descendants.is_following ? dsu_deadline(SCAN_PERIOD_MS) : DSU_NEVER;
	self->reminder_due = DSU_NEVER;
	dsu_signals_reset_witness(signals);
	DSU_TRY(dsu_child_start_with(plan->command, DSU_CHILD_COMMAND, &signals->inherited,
				     &self->pid));
	self->original_pid = self->pid;
	/* Not before now, since the command would inherit the limit. */
	dsu_allow_many_files();
	let_go_of_pipes(plan);
	return NULL;
}

/* After an interrupt only those are worth waiting for that have had it too, and heed it. */
static bool is_awaited(const struct dsu_recorded_command *self, pid_t pid,
		       struct dsu_process_status *status)
{
	if (!dsu_process_status(pid, status))
		return false;
	if (!self->interrupts)
		return true;
	return self->interrupt.went_to_group && status->group == getpgrp() &&
	       !(status->ignored_signals & BIT_ULL(self->interrupt.number - 1));
}

static void scan(struct dsu_recorded_command *self)
{
	struct dsu_process_status status;

	dsu_descendants_scan(&self->descendants, self->pid);
	self->scan_due = self->descendants.is_following ? dsu_deadline(SCAN_PERIOD_MS) : DSU_NEVER;
	self->awaited = 0;
	if (self->pid || !waits_for_descendants(self->plan))
		return;
	if (!self->interrupts) {
		self->awaited = self->descendants.pids.count;
		return;
	}
	dsu_vector_for_each(pid, &self->descendants.pids)
		self->awaited += is_awaited(self, *pid, &status);
}

/*
 * The user's shell sees only us. So when the command stops by itself while it has the terminal, as
 * at "suspend", we stop too, and pass on the terminal and the SIGCONT that come back to us.
 */
static void share_stop(const struct dsu_recorded_command *self, int signal)
{
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
	pid_t group = getpgid(self->pid);

	if (terminal < 0)
		return;
	if (tcgetpgrp(terminal) == group && getsid(0) != getpgrp() &&
	    (group != getpgrp() || signal == SIGTSTP)) {
		killpg(getpgrp(), SIGSTOP);
		if (tcgetpgrp(terminal) == getpgrp())
			tcsetpgrp(terminal, group);
		killpg(group, SIGCONT);
	}
	close(terminal);
}

static void note_end(struct dsu_recorded_command *self)
{
	siginfo_t stop = { 0 }, end = { 0 };

	if (self->pid && !waitid(P_PID, self->pid, &stop, WSTOPPED | WNOHANG) && stop.si_pid)
		share_stop(self, stop.si_status);
	if (self->pid && !waitid(P_PID, self->pid, &end, WEXITED | WNOHANG) && end.si_pid) {
		self->pid = 0;
		self->status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
		self->died_of_interrupt = end.si_code == CLD_KILLED && end.si_status == SIGINT;
		self->reminder_due = dsu_deadline(REMINDER_MS);
	}
	/* While the command runs, its orphans are reaped at the next scan. */
	if (!self->pid)
		scan(self);
}

static void pass_on(const struct dsu_recorded_command *self, struct dsu_signal signal)
{
	pid_t group = getpgid(self->pid);

	/* Untraced, a command that makes itself a group's leader would have been ours. */
	if (signal.went_to_group && group == self->pid)
		killpg(group, signal.number);
	else if (!signal.went_to_group && signal.sender != self->pid)
		kill(self->pid, signal.number);
}

void dsu_command_take_signal(struct dsu_recorded_command *self, struct dsu_signal signal)
{
	/* A terminal that goes away sends SIGHUP twice. */
	bool interrupts = signal.number == SIGINT || signal.number == SIGTERM ||
			  (signal.number == SIGHUP && !self->interrupts);

	self->is_terminated |= signal.number == SIGTERM || signal.number == SIGHUP;
	if (interrupts && !self->interrupts++) {
		self->interrupt = signal;
		self->reminder_due = dsu_deadline(REMINDER_MS);
	}
	if (self->pid && signal.number != SIGCHLD)
		pass_on(self, signal);
	if (self->plan && (interrupts || signal.number == SIGCHLD))
		note_end(self);
}

/* Writes a list such as "nginx (12), nginx (13) and 6 more". Gives how many processes it has. */
static size_t name_descendants(const struct dsu_recorded_command *self, bool only_awaited,
			       FILE *list)
{
	struct dsu_process_status status;
	size_t count = 0;

	dsu_vector_for_each(pid, &self->descendants.pids) {
		if (only_awaited ? !is_awaited(self, *pid, &status) :
				   !dsu_process_status(*pid, &status))
			continue;
		if (!status.has_ended && count++ < NAMES_SAID)
			fprintf(list, "%s%s (%d)", count > 1 ? ", " : "", status.name, *pid);
	}
	if (count > NAMES_SAID)
		fprintf(list, " and %zu more", count - NAMES_SAID);
	return count;
}

/* Says the descendants' names between @before and @after, if there are any. */
static bool say_descendants(const struct dsu_recorded_command *self, bool only_awaited,
			    const char *before, const char *after)
{
	__autofree char *names = NULL;
	size_t size, count;
	FILE *list = open_memstream(&names, &size);

	if (!list)
		return false;
	count = name_descendants(self, only_awaited, list);
	if (!fclose(list) && count)
		dsu_say("%s%s%s", before, names, after);
	return count;
}

static void remind(struct dsu_recorded_command *self)
{
	self->reminder_due = DSU_NEVER;
	if (self->pid)
		dsu_say("recording until %s ends; another Ctrl-C finishes the recording now",
			*self->plan->command);
	else if (self->awaited)
		say_descendants(self, true, "the command has ended; still recording ",
				"; Ctrl-C finishes the recording");
}

int64_t dsu_command_due(const struct dsu_recorded_command *self)
{
	return self->plan ? MIN(self->scan_due, self->reminder_due) : DSU_NEVER;
}

bool dsu_command_tend(struct dsu_recorded_command *self)
{
	if (dsu_now_ns() < dsu_command_due(self))
		return false;
	scan(self);
	if (dsu_now_ns() >= self->reminder_due && !dsu_command_is_over(self))
		remind(self);
	return true;
}

bool dsu_command_is_over(const struct dsu_recorded_command *self)
{
	if (!self->plan)
		return self->interrupts;
	return self->interrupts > 1 || (!self->pid && !self->awaited);
}

static bool any_runs(const struct dsu_recorded_command *self, bool with_descendants)
{
	return self->pid || (with_descendants && self->descendants.pids.count);
}

static void wait_until(struct dsu_recorded_command *self, struct dsu_signals *signals,
		       bool with_descendants, int64_t deadline)
{
	while (any_runs(self, with_descendants) && dsu_now_ns() < deadline) {
		poll(&(struct pollfd){ .fd = signals->fd, .events = POLLIN }, 1,
		     dsu_ms_left(deadline));
		for (struct dsu_signal signal; dsu_signals_next(signals, &signal);)
			dsu_command_take_signal(self, signal);
		scan(self);
	}
}

static void signal_all(const struct dsu_recorded_command *self, int number)
{
	if (self->pid)
		kill(self->pid, number);
	dsu_vector_for_each(pid, &self->descendants.pids) {
		if (*pid != self->pid)
			kill(*pid, number);
	}
}

static void end_all(struct dsu_recorded_command *self, struct dsu_signals *signals)
{
	bool was_running = self->pid;

	say_descendants(self, false, "--kill: sending SIGTERM to ", "");
	signal_all(self, SIGTERM);
	signal_all(self, SIGCONT);
	wait_until(self, signals, true, dsu_deadline(KILL_GRACE_S * 1000));
	say_descendants(self, false, "--kill: sending SIGKILL to ", ", which did not end");
	/* Some may fork meanwhile, and some may be another user's by now. */
	for (int tries = 0; tries < 10 && any_runs(self, true); tries++) {
		signal_all(self, SIGKILL);
		wait_until(self, signals, true, dsu_deadline(SCAN_PERIOD_MS));
	}
	/* To die of the SIGTERM that the user has asked for is no failure. */
	if (was_running && self->status == 128 + SIGTERM)
		self->status = 0;
}

void dsu_command_wait(struct dsu_recorded_command *self, struct dsu_signals *signals)
{
	if (!self->plan)
		return;
	note_end(self);
	scan(self);
	if (self->plan->kills_command)
		end_all(self, signals);
	else if (self->pid)
		dsu_say("the recording is finished; waiting for %s (%d), which goes on untraced",
			*self->plan->command, self->pid);
	else if (waits_for_descendants(self->plan))
		say_descendants(self, false,
				"the recording is finished; still running, untraced: ", "");
	wait_until(self, signals, false, DSU_NEVER);
}

bool dsu_command_was_interrupted(const struct dsu_recorded_command *self)
{
	return self->died_of_interrupt && self->interrupts;
}

void dsu_command_free(struct dsu_recorded_command *self)
{
	dsu_descendants_free(&self->descendants);
}
