/* SPDX-License-Identifier: MIT */
/* What can be set about the simulated card, by name. */
#ifndef DSU_SIM_SETTINGS_H
#define DSU_SIM_SETTINGS_H

#include "base/error.h"

/* Ways to break the card interface, for testing hosts. */
enum sim_misbehaviour {
	SIM_BEHAVES,
	SIM_BAD_MAGIC,
	SIM_BAD_VERSION,
	SIM_BAD_HEAD,
	SIM_BAD_LENGTH,
	SIM_GARBAGE,
	SIM_STORM,
	SIM_MUTE,
	SIM_NO_HANDSHAKE,
	SIM_FORGETFUL,
	SIM_UNPLUGGED, /* every register reads as all ones, and the card loses its power */
};

enum sim_shape {
	SIM_CLUSTERED,
	SIM_FLAT, /* one cluster, with a task scheduler, I/O channels and an arbiter */
};

/* Times are in nanoseconds, and sizes in bytes. */
struct sim_settings {
	double shape;
	double clusters, cores, io_clusters, io_cores;
	double memory, shared_memory, dma_bits;
	double fifo, link_rate, total_rate;
	double clock_hz, clock_start, drift_ppm, wander_ppm, wander_period;
	double step_hz, step_at, step_for, step_reported;
	double latency_out, latency_back;
	double misbehave;
	/* A bit for each row of the table that was set by name, which a shape leaves alone. */
	uint64_t given;
};

enum sim_setting_kind {
	SIM_SETTING_INTEGER,
	SIM_SETTING_REAL,
	SIM_SETTING_SIZE,
	SIM_SETTING_TIME,
	SIM_SETTING_MISBEHAVIOUR,
	SIM_SETTING_SHAPE,
};

struct sim_setting {
	const char *key;
	const char *initial;
	enum sim_setting_kind kind;
	size_t offset;
	double least, most;
	const char *doc;
};

/* Ends with a NULL key. */
extern const struct sim_setting sim_settings_table[];

void sim_settings_init(struct sim_settings *settings);
struct dsu_error *sim_settings_set(struct sim_settings *settings, const char *key,
				   const char *value);

#endif
