/* SPDX-License-Identifier: MIT */
/* One tracepoint, with all that LTTng-UST's own macros would have generated for it. */
#ifndef DSU_UST_EVENT_H
#define DSU_UST_EVENT_H

#include <dsutrace/tracepoint.h>
#include <lttng/tracepoint-types.h>
#include <lttng/ust-events.h>
#include <sys/queue.h>
#include "base/base.h"

struct dsu_ust_field {
	uint8_t format, size, alignment;
	struct lttng_ust_event_field field;
	union {
		struct lttng_ust_type_common common;
		struct lttng_ust_type_integer integer;
		struct lttng_ust_type_float real;
		struct lttng_ust_type_string string;
	} type;
};

struct dsu__ust_event {
	struct lttng_ust_tracepoint tracepoint;
	size_t field_count;
	struct dsu_ust_field fields[DSU_MAX_FIELDS];

	/* A provider of its own, since nobody knows when a provider's last event has come. */
	struct lttng_ust_probe_desc provider;
	struct lttng_ust_event_desc description;
	struct lttng_ust_tracepoint_class class;
	struct lttng_ust_tracepoint *tracepoint_list[1];
	const struct lttng_ust_event_desc *description_list[1];
	const struct lttng_ust_event_field *field_list[DSU_MAX_FIELDS];
	struct lttng_ust_registered_probe *registration;

	TAILQ_ENTRY(dsu__ust_event) node;
	unsigned int handles;
	char *signature;
};

/* liblttng-ust-tracepoint's ABI. Its header declares them only along with code that dlopens it. */
int lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *start, int count);
int lttng_ust_tracepoint_module_unregister(struct lttng_ust_tracepoint *const *start);
void lttng_ust_tp_rcu_read_lock(void);
void lttng_ust_tp_rcu_read_unlock(void);

/* What LTTng keeps in a tracepoint's list of probes, once for each session that wants the event. */
void dsu_ust_probe(struct lttng_ust_event_common *target, const struct dsu__ust_event *event,
		   const union dsu__ust_value *values, void *caller);

#endif
