// SPDX-License-Identifier: MIT
#include "machine/settings.h"

#include <math.h>
#include "base/glob.h"
#include "base/units.h"
#include "registers.h"

#define SETTING(key, field, kind, initial, least, most, doc)                                   \
	{                                                                                      \
		key, initial, SIM_SETTING_##kind, offsetof(struct sim_settings, field), least, \
			most, doc                                                              \
	}

const struct sim_setting sim_settings_table[] = {
	SETTING("shape", shape, SHAPE, "clustered", 0, INFINITY,
		"clustered, or flat: 64 cores on 4M, with a task scheduler and I/O channels"),
	SETTING("clusters", clusters, INTEGER, "16", 1, 56, "Compute clusters"),
	SETTING("cores", cores, INTEGER, "17", 1, SIM_MAX_CORES, "Cores in a compute cluster"),
	SETTING("io-clusters", io_clusters, INTEGER, "4", 0, 8, "I/O clusters"),
	SETTING("io-cores", io_cores, INTEGER, "4", 1, SIM_MAX_CORES, "Cores in an I/O cluster"),
	SETTING("memory", memory, SIZE, "2M", 0x1p16, 0x1p28, "Memory of each cluster"),
	SETTING("shared-memory", shared_memory, SIZE, "256M", 0x1p12, 0x1p31,
		"Memory that the host and all clusters reach by DMA"),
	SETTING("dma-bits", dma_bits, INTEGER, "64", 0, 64,
		"Width of a PCI function's bus addresses; 0: 64, and not reported"),
	SETTING("fifo", fifo, SIZE, "16k", 64, 0x1p20, "Trace FIFO of each cluster"),
	SETTING("link-rate", link_rate, REAL, "200e6", 1e3, 1e15, "A cluster's trace link, bit/s"),
	SETTING("total-rate", total_rate, REAL, "1.6e9", 1e3, 1e15, "All trace links, bit/s"),
	SETTING("clock-hz", clock_hz, INTEGER, "400e6", 1e6, 4e9, "Nominal clock rate"),
	SETTING("clock-start", clock_start, INTEGER, "0", 0, 0x1p62, "The trace clock at power-on"),
	SETTING("drift-ppm", drift_ppm, REAL, "0", -5000, 5000, "Error of the clock's rate"),
	SETTING("wander-ppm", wander_ppm, REAL, "0", 0, 1000,
		"Fastest change of that error, per second"),
	SETTING("wander-period", wander_period, TIME, "2s", 1e6, 20e9, "Period of the wander"),
	SETTING("step-hz", step_hz, INTEGER, "0", 0, 4e9, "Run at this rate for a while; 0: never"),
	SETTING("step-at", step_at, TIME, "1s", 0, 1e15, "When, after power-on"),
	SETTING("step-for", step_for, TIME, "1s", 0, 1e15, "For how long"),
	SETTING("step-reported", step_reported, INTEGER, "1", 0, 1, "Whether the card says so"),
	SETTING("latency-out", latency_out, TIME, "0", 0, 1e6, "Delay of a handshake's ping"),
	SETTING("latency-back", latency_back, TIME, "0", 0, 1e6, "Delay of its answer"),
	SETTING("misbehave", misbehave, MISBEHAVIOUR, "no", 0, INFINITY,
		"bad-magic, bad-version, bad-head, bad-length, garbage, storm, mute, no-handshake, "
		"forgetful or unplugged"),
	{ 0 },
};

static const char *const misbehaviours[] = {
	[SIM_BEHAVES] = "no",
	[SIM_BAD_MAGIC] = "bad-magic",
	[SIM_BAD_VERSION] = "bad-version",
	[SIM_BAD_HEAD] = "bad-head",
	[SIM_BAD_LENGTH] = "bad-length",
	[SIM_GARBAGE] = "garbage",
	[SIM_STORM] = "storm",
	[SIM_MUTE] = "mute",
	[SIM_NO_HANDSHAKE] = "no-handshake",
	[SIM_FORGETFUL] = "forgetful",
	[SIM_UNPLUGGED] = "unplugged",
};

static const char *const shapes[] = { [SIM_CLUSTERED] = "clustered", [SIM_FLAT] = "flat" };

/* Where the flat shape's defaults differ. Its one cluster has all of the trace's bandwidth. */
static const struct {
	const char *key, *initial;
} flat_defaults[] = {
	{ "clusters", "1" }, { "cores", "64" }, { "io-clusters", "0" },
	{ "memory", "4M" },  { "fifo", "64k" }, { "link-rate", "1.6e9" },
};

static double find_word(const char *const *words, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(text, words[i]))
			return (double)i;
	}
	return NAN;
}

/* NAN if @text is no value of this kind. */
static double parse_value(enum sim_setting_kind kind, const char *text)
{
	uint64_t bytes;
	double number;
	int64_t ns;
	char *end;

	switch (kind) {
	case SIM_SETTING_SIZE:
		return dsu_parse_size(text, &bytes) && !(bytes % 64) ? (double)bytes : NAN;
	case SIM_SETTING_TIME:
		return dsu_parse_duration(text, &ns) ? (double)ns : NAN;
	case SIM_SETTING_MISBEHAVIOUR:
		return find_word(misbehaviours, ARRAY_SIZE(misbehaviours), text);
	case SIM_SETTING_SHAPE:
		return find_word(shapes, ARRAY_SIZE(shapes), text);
	default:
		number = strtod(text, &end);
		if (end == text || *end || (kind == SIM_SETTING_INTEGER && number != floor(number)))
			return NAN;
		return number;
	}
}

static struct dsu_error *refuse_value(const struct sim_setting *setting, const char *text)
{
	const char *key = setting->key;

	switch (setting->kind) {
	case SIM_SETTING_SIZE:
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: '%s' is no multiple of 64 bytes from %s to %s", key, text,
				dsu_size_label((uint64_t)setting->least).text,
				dsu_size_label((uint64_t)setting->most).text);
	case SIM_SETTING_TIME:
		return dsu_fail(DSU_ERROR_INVALID, "%s: '%s' is no time from %s to %s", key, text,
				dsu_duration_label((int64_t)setting->least).text,
				dsu_duration_label((int64_t)setting->most).text);
	case SIM_SETTING_MISBEHAVIOUR:
		return dsu_fail(DSU_ERROR_INVALID, "%s: '%s' is none of %s", key, text,
				setting->doc);
	case SIM_SETTING_SHAPE:
		return dsu_fail(DSU_ERROR_INVALID, "%s: '%s' is neither %s nor %s", key, text,
				shapes[SIM_CLUSTERED], shapes[SIM_FLAT]);
	default:
		return dsu_fail(DSU_ERROR_INVALID, "%s: '%s' is no %s from %g to %g", key, text,
				setting->kind == SIM_SETTING_INTEGER ? "whole number" : "number",
				setting->least, setting->most);
	}
}

static struct dsu_error *refuse_key(const char *key)
{
	const char *keys[ARRAY_SIZE(sim_settings_table)];
	dsu_strings names = { .items = keys };

	for (const struct sim_setting *setting = sim_settings_table; setting->key; setting++)
		keys[names.count++] = setting->key;
	return dsu_glob_require(key, &names, "setting", "the simulator") ?:
		       dsu_fail(DSU_ERROR_INVALID, "'%s': name one setting, without wildcards",
				key);
}

static void apply_defaults(struct sim_settings *settings)
{
	for (size_t row = 0; sim_settings_table[row].key; row++) {
		const struct sim_setting *setting = &sim_settings_table[row];
		const char *initial = setting->initial;

		for (size_t i = 0; settings->shape == SIM_FLAT && i < ARRAY_SIZE(flat_defaults);
		     i++) {
			if (!strcmp(flat_defaults[i].key, setting->key))
				initial = flat_defaults[i].initial;
		}
		if (!(settings->given & BIT_ULL(row)))
			*(double *)((char *)settings + setting->offset) =
				parse_value(setting->kind, initial);
	}
}

struct dsu_error *sim_settings_set(struct sim_settings *settings, const char *key,
				   const char *value)
{
	for (const struct sim_setting *setting = sim_settings_table; setting->key; setting++) {
		if (strcasecmp(key, setting->key) != 0)
			continue;

		double number = parse_value(setting->kind, value);

		if (!(number >= setting->least && number <= setting->most))
			return refuse_value(setting, value);
		*(double *)((char *)settings + setting->offset) = number;
		settings->given |= BIT_ULL(setting - sim_settings_table);
		apply_defaults(settings);
		return NULL;
	}
	return refuse_key(key);
}

void sim_settings_init(struct sim_settings *settings)
{
	*settings = (struct sim_settings){ 0 };
	apply_defaults(settings);
}
