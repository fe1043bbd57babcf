/* SPDX-License-Identifier: MIT */
/* One tracepoint, with all that LTTng-UST's own macros would have generated for it. */
#ifndef DSU_UST_EVENT_H
#define DSU_UST_EVENT_H

#include <dsutrace/tracepoint.h>
#include <lttng/tracepoint-types.h>
#include <lttng/ust-events.h>
#include <sys/queue.h>
#include "base/base.h"

/* A log has its format too. */
#define DSU_UST_FIELDS_MAX (DSU_MAX_FIELDS + 1)

/* In LTTng an array is three fields: its length, its elements, and whether it was cut. */
#define DSU_UST_ARRAY_PARTS 3

union dsu_ust_type {
	struct lttng_ust_type_common common;
	struct lttng_ust_type_integer integer;
	struct lttng_ust_type_float real;
	struct lttng_ust_type_string string;
};

struct dsu_ust_field {
	/* For an array, these three are its elements'. */
	uint8_t format, size, alignment;
	bool is_array, is_bounded;
	struct lttng_ust_event_field parts[DSU_UST_ARRAY_PARTS];
	union dsu_ust_type type, length_type, cut_type;
	struct lttng_ust_type_sequence sequence;
	struct lttng_ust_type_enum enumeration;
	struct lttng_ust_enum_desc labels;
};

struct dsu__ust_event {
	struct lttng_ust_tracepoint tracepoint;
	size_t field_count;

	/* A provider of its own, since nobody knows when a provider's last event has come. */
	struct lttng_ust_probe_desc provider;
	struct lttng_ust_event_desc description;
	struct lttng_ust_tracepoint_class class;
	struct lttng_ust_tracepoint *tracepoint_list[1];
	const struct lttng_ust_event_desc *description_list[1];
	const struct lttng_ust_event_field *part_list[DSU_UST_FIELDS_MAX * DSU_UST_ARRAY_PARTS];
	struct lttng_ust_registered_probe *registration;

	TAILQ_ENTRY(dsu__ust_event) node;
	unsigned int handles;
	char *signature;
	struct dsu_ust_field fields[];
};

/* liblttng-ust-tracepoint's ABI. Its header declares them only along with code that dlopens it. */
int lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *start, int count);
int lttng_ust_tracepoint_module_unregister(struct lttng_ust_tracepoint *const *start);
void lttng_ust_tp_rcu_read_lock(void);
void lttng_ust_tp_rcu_read_unlock(void);

/*
 * Gives NULL if memory is short. The event copies all that it needs, since the declaration may go with
 * a dlclose(), and is never freed.
 */
struct dsu__ust_event *dsu_ust_describe(const char *provider, const char *name,
					const struct dsu__ust_field *fields,
					const struct dsu__ust_label *const *labels);

/*
 * LTTng gives a tracepoint the probes of all events of its name, whatever their fields. It only keeps
 * their functions and never calls them, so this stands for one, and tells whose probe it is.
 */
static inline void (*dsu_ust_probe_of(const struct dsu__ust_event *event))(void)
{
	return (void (*)(void))(uintptr_t)event;
}

#endif
