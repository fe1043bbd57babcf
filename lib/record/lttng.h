/* SPDX-License-Identifier: MIT */
/* The LTTng session that runs beside a recording. */
#ifndef DSU_RECORD_LTTNG_H
#define DSU_RECORD_LTTNG_H

#include <limits.h>
#include <sys/types.h>
#include "record/folder.h"

#define DSU_LTTNG_CHANNEL "dsutrace"

/* The recorder and its guardian share this memory. */
struct dsu_lttng_watch {
	/* The guardian watches only a session that runs. */
	_Atomic bool running;
	/* The daemon has not answered since then; 0 if it has. */
	_Atomic int64_t asked_at;
	_Atomic int64_t longest_silence_ns;
	/* A request is still under way, so no other can be made. */
	_Atomic bool given_up;
	_Atomic bool disk_was_full, snapshot_failed;
};

struct dsu_lttng {
	const struct dsu_lttng_plan *plan;
	/* If the kernel is left to ftrace, @plan points to this, which has only the rest. */
	struct dsu_lttng_plan programs_only;
	const struct dsu_reader_ops *reader;
	const char *name; /* NULL until there is a session */
	char *folder;
	bool snapshots;
	/* The recorder sets this before the stop, if no snapshot was taken at the end. */
	bool skips_the_end;
	/* Of the user's own session. */
	bool was_running;
	char *own_path;

	/* What must not outlive the recorder, even if that is killed. */
	char session[64], trial_session[64];
	char *trial_folder;
	pid_t daemon, guardian;
	/* This stays set when that daemon has ended. */
	bool has_own_daemon;

	/* The descriptors below are open, or -1, only once this is mapped. */
	struct dsu_lttng_watch *watch;
	/* A file without a name holds room on the disk for the metadata. */
	int ballast;
	off_t metadata_room;
	/* Programs that the session has not reached say so on this socket, or in the mailbox. */
	int reports;
	struct dsu_ust_mailbox *mailbox;
	uint64_t secret;
	int64_t started_at, program_patience_ns;

	uint64_t discarded;
	/* More than the discarded events may be missing. */
	bool incomplete;
};

/* The recorder calls only these, so that it can be built without LTTng. */
struct dsu_lttng_ops {
	/*
	 * This may leave the kernel to ftrace, and says so; lttng->plan then has what is left. If that is
	 * nothing, there is no session and no subfolder. The caller closes @lttng, also after a failure.
	 * It may be closed as all zeroes.
	 */
	struct dsu_error *(*start)(struct dsu_lttng *lttng, const struct dsu_record_plan *plan,
				   struct dsu_folder *folder);
	struct dsu_error *(*snapshot)(const struct dsu_lttng *lttng);
	/*
	 * If this succeeds the trace is whole in the recording, and so it is after DSU_ERROR_NOT_FOUND,
	 * which says that a -u matched nothing.
	 */
	struct dsu_error *(*stop)(struct dsu_lttng *lttng);
	void (*close)(struct dsu_lttng *lttng);
};

extern const struct dsu_lttng_ops dsu_lttng_ops;

/* An error if @result, of a call to liblttng-ctl, is negative. */
struct dsu_error *dsu_lttng_check(int result, const char *doing);
/* These two say why LTTng cannot trace the kernel as asked. Only the second needs a daemon. */
struct dsu_error *dsu_lttng_require_modules(void);
struct dsu_error *dsu_lttng_require_kernel_events(const struct dsu_lttng_plan *plan);
/* Add the plan's channels, and then its events, to the new session. */
struct dsu_error *dsu_lttng_add_channels(const struct dsu_lttng *lttng);
struct dsu_error *dsu_lttng_add_events(const struct dsu_lttng *lttng);
/* A channel that records nothing, but whose metadata comes to name every program's tracepoints. */
struct dsu_error *dsu_lttng_add_trial_channel(const char *session);
uint64_t dsu_lttng_count_discarded(const char *session);
/* Gives 0, or a negative code of LTTng's. */
int dsu_lttng_disable_channels(const char *session);

/* It holds no pointer to data, because it may still run when the recorder has given up on it. */
struct dsu_lttng_request {
	int (*run)(struct dsu_lttng_request *request);
	char session[NAME_MAX + 1], folder[PATH_MAX];
	/* A snapshot takes this limit, or 0, and a stop gives the count. */
	uint64_t size_limit, discarded;
	int result;
};

/* Run @request, which calls liblttng-ctl, and give up if the daemon is silent and writes nothing. */
struct dsu_error *dsu_lttng_ask(const struct dsu_lttng *lttng, struct dsu_lttng_request *request,
				const char *doing);
/* Find out whether the daemon is alive and answers; for dsu_lttng_ask(). */
int dsu_lttng_ping(struct dsu_lttng_request *request);
/* Start a process that watches the daemon and the disk, and cleans up if the recorder is killed. */
struct dsu_error *dsu_lttng_post_guardian(struct dsu_lttng *lttng);
/* Gives whether the daemon that we started has no more work. */
bool dsu_lttng_remove_sessions(const struct dsu_lttng *lttng);

/* Set the environment of the programs to come: they wait longer for the daemon, and report to us. */
struct dsu_error *dsu_lttng_expect_programs(struct dsu_lttng *lttng, bool has_command);
/* Fails if a program ran, or may have run, before the session reached it. */
struct dsu_error *dsu_lttng_check_programs(const struct dsu_lttng *lttng);

/* Without its metadata no event can be read, so room for that is kept on the disk. */
void dsu_lttng_take_ballast(struct dsu_lttng *lttng);
void dsu_lttng_keep_room(const struct dsu_lttng *lttng);
void dsu_lttng_drop_ballast(struct dsu_lttng *lttng);
void dsu_lttng_trim_metadata(const struct dsu_lttng *lttng);
uint64_t dsu_lttng_free_space(const struct dsu_lttng *lttng);
uint64_t dsu_lttng_trace_size(const struct dsu_lttng *lttng);
/* A full disk is remembered. */
bool dsu_lttng_disk_is_full(const struct dsu_lttng *lttng);
void dsu_lttng_remove_last_snapshot(const struct dsu_lttng *lttng);
/* Note in the snapshots' metadata that their gaps are meant, and whether the end is left out. */
struct dsu_error *dsu_lttng_label_snapshots(const struct dsu_lttng *lttng);
/* Fails if the disk is full, or has been. */
struct dsu_error *dsu_lttng_check_disk(const struct dsu_lttng *lttng);
/* Fails unless the streams hold all that LTTng had when it was told to stop, at @stopped_at. */
struct dsu_error *dsu_lttng_check_streams(const struct dsu_lttng *lttng, int64_t stopped_at);

#endif
