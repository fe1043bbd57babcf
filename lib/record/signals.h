/* SPDX-License-Identifier: MIT */
/* The signals that the recorder takes, and whether its command has had them too. */
#ifndef DSU_RECORD_SIGNALS_H
#define DSU_RECORD_SIGNALS_H

#include "base/child.h"

struct dsu_signals {
	/* This becomes readable when a signal has come. */
	int fd;
	/* The command starts with the signals as the recorder found them. */
	struct dsu_signal_state inherited;
	/*
	 * Nothing in a signal says whether it went to the whole process group. So an idle member of
	 * the group, the witness, is asked whether it has had the signal too.
	 */
	pid_t witness;
	int witness_socket;
};

struct dsu_signal {
	int number;
	pid_t sender;
	bool went_to_group;
};

/* With @has_command, this also takes those that are only passed on, and starts the witness. */
struct dsu_error *dsu_signals_catch(struct dsu_signals *signals, bool has_command);
/* The signals so far came before the command, so none of them has reached it. */
void dsu_signals_reset_witness(struct dsu_signals *signals);
/* False if none is pending. */
bool dsu_signals_next(struct dsu_signals *signals, struct dsu_signal *signal);
void dsu_signals_close(struct dsu_signals *signals);

#endif
