/* SPDX-License-Identifier: MIT */
/* Matching causes with their effects: messages in queues, between clusters, and the user's own. */
#ifndef DSU_MODEL_FLOWS_H
#define DSU_MODEL_FLOWS_H

#include <sys/queue.h>
#include "model/spans.h"

/* With more than this many waiting for their other end, the oldest counts as unmatched. */
#define DSU_FLOWS_PENDING_MAX (256 * 1024)
/* The rules that one event can take part in. */
#define DSU_FLOW_ROLES_MAX 8

/* As typed: "EVENT.FIELD=EVENT.FIELD", perhaps followed by " as NAME". */
struct dsu_flow_args {
	dsu_strings flows, spans;
	/* A queue's messages are flows also where only one of its sides is traced. */
	bool takes_lone_ends;
};

enum dsu_flow_side {
	DSU_CAUSE,
	DSU_EFFECT
};

struct dsu_flow_rule {
	const char *name;
	enum {
		DSU_FLOW_QUEUE,
		DSU_FLOW_CLUSTER,
		/* From here on a flow leads from one event to another, whatever their spans. */
		DSU_FLOW_DECLARED,
		DSU_FLOW_MPI,
		DSU_FLOW_SPAN
	} kind;
	/* By side, these say which events are its ends: the user's by name, and ours by meaning. */
	const char *events[2], *fields[2];
	enum dsu_role roles[2];
	enum dsu_party parties[2];
	/* A declared span has this number among the spans. */
	uint32_t span;
	/* These are of a queue. */
	enum dsu_direction direction;
	bool in_driver;
	char *storage;
};

struct dsu_flow_end {
	/* DSU_UNBOUNDED is also the bound of a push whose ENTER is missing. */
	int64_t ts, bound;
	/* When the push ended, or the pop began; ts where there is no such span. */
	int64_t other_edge;
	const struct dsu_source *source;
	const struct dsu_class *class;
	uint64_t bytes; /* 0 if its event does not say, or its rule is the user's */
	struct dsu_thread *thread;
	/* The selection wants the event or the span that it ends, and has it in its window. */
	bool marked;
	/* The selection wants it, whatever its time. */
	bool wanted;
};

struct dsu_flow {
	uint64_t id;
	uint32_t rule;
	struct dsu_flow_end ends[2]; /* by side; the source is NULL for one that is missing */
	struct dsu_key key;
	TAILQ_ENTRY(dsu_flow) age;
	/* Those with the same key wait in a ring; the table has the latest. */
	struct dsu_flow *next_alike;
};

/* An event's part in a flow. */
struct dsu_flow_marks {
	unsigned int count;
	struct dsu_flow_mark {
		uint64_t id;
		uint16_t rule;
		uint8_t side; /* enum dsu_flow_side */
		/* It belongs at the beginning of the span that the event ends. */
		bool at_begin;
	} items[DSU_FLOW_ROLES_MAX];
};

struct dsu_flows {
	DSU_VECTOR(struct dsu_flow_rule) rules;
	struct dsu_flow_roles {
		uint8_t count;
		struct {
			uint16_t rule;
			uint8_t side; /* enum dsu_flow_side */
		} items[DSU_FLOW_ROLES_MAX];
	} * roles; /* by class */
	struct dsu_table waiting;
	TAILQ_HEAD(, dsu_flow) by_age;
	size_t pending;
	uint64_t last_id;
};

/* The caller frees @flows, also after a failure. */
struct dsu_error *dsu_flows_init(struct dsu_flows *flows, const struct dsu_timeline *timeline,
				 struct dsu_vocabulary *vocabulary,
				 const struct dsu_flow_args *args);
void dsu_flows_free(struct dsu_flows *flows);

static inline bool dsu_flows_care(const struct dsu_flows *flows, const struct dsu_event *event)
{
	return flows->roles[event->class->index].count;
}

/* This sets the model's marks. @closed is the span that @event ends, or NULL. */
void dsu_flows_feed(struct dsu_model *model, const struct dsu_event *event,
		    const struct dsu_span *closed);
/* A card's id, which each host has for itself, made one that the whole timeline can go by. */
static inline uint32_t dsu_card_id_on(uint32_t host, uint32_t id)
{
	return id + (host << 22);
}

/* The card that an event of a queue is on, or names. */
uint32_t dsu_event_card_id(const struct dsu_event *event, const struct dsu_meaning *meaning);
/* Of one of our own rules: the card's id and the queue's generation, or the receiving cluster. */
struct dsu_key dsu_flow_channel(const struct dsu_flow *flow);
/* Give up on all that still wait. */
void dsu_flows_finish(struct dsu_model *model);

/* The driver's messages count only where the program's are not traced. */
static inline bool dsu_rule_is_outermost(const struct dsu_flows *flows,
					 const struct dsu_flow_rule *rule)
{
	/* The program's rules come first. */
	return !rule->in_driver || flows->rules.items->in_driver;
}

/* Cut "EVENT.FIELD" in two, in place. An error unless the timeline has both. */
struct dsu_error *dsu_parse_event_field(const struct dsu_timeline *timeline, char *text,
					const char *option, const char **event, const char **field);

#endif
