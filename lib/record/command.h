/* SPDX-License-Identifier: MIT */
/* The user's command under record. It lives as it would untraced, and only --kill ends it. */
#ifndef DSU_RECORD_COMMAND_H
#define DSU_RECORD_COMMAND_H

#include "record/descendants.h"
#include "record/plan.h"
#include "record/signals.h"

/* All zeroes is a recording that has no command. */
struct dsu_recorded_command {
	const struct dsu_record_plan *plan;
	/* @pid is 0 once the command has ended, and @status is then as a shell gives it. */
	pid_t pid, original_pid;
	int status;
	bool died_of_interrupt;
	struct dsu_descendants descendants;
	/* This is when the descendants are to be looked at again. */
	int64_t scan_due;
	/* This counts the signals that ask for an end, of which @interrupt is the first. */
	unsigned int interrupts;
	struct dsu_signal interrupt;
	/* One of them was not Ctrl-C. */
	bool is_terminated;
	/* The user is told once what the recording waits for, when that has taken a while. */
	int64_t reminder_due;
	/* So many descendants keep the recording open. */
	size_t awaited;
};

struct dsu_error *dsu_command_start(struct dsu_recorded_command *command,
				    const struct dsu_record_plan *plan,
				    struct dsu_signals *signals);
/* Notes the end of a child, or passes @signal on unless the command has had it already. */
void dsu_command_take_signal(struct dsu_recorded_command *command, struct dsu_signal signal);
/* Gives whether the descendants have been looked at anew. Call it by dsu_command_due(). */
bool dsu_command_tend(struct dsu_recorded_command *command);
int64_t dsu_command_due(const struct dsu_recorded_command *command);
/* Whether the recording has nothing more to wait for. */
bool dsu_command_is_over(const struct dsu_recorded_command *command);
/* After the recording, this waits for the command, which it first ends if the plan says so. */
void dsu_command_wait(struct dsu_recorded_command *command, struct dsu_signals *signals);
/* Whether it has died of a SIGINT that came to the recorder too. */
bool dsu_command_was_interrupted(const struct dsu_recorded_command *command);
void dsu_command_free(struct dsu_recorded_command *command);

#endif
