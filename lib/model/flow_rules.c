// SPDX-License-Identifier: MIT
/* Which events are causes and effects of each other. */
#include "model/flows.h"

#include "model/selection.h"
#include "base/glob.h"

#define QUEUE(from, to)                                                       \
	DSU_FLOW_QUEUE, .roles = { DSU_ROLE_QUEUE_PUSH, DSU_ROLE_QUEUE_POP }, \
			.parties = { from, to }

/* clang-format off */
static const struct dsu_flow_rule own_rules[] = {
	{ "program to card", QUEUE(DSU_PARTY_PROGRAM, DSU_PARTY_FIRMWARE) },
	{ "card to program", QUEUE(DSU_PARTY_FIRMWARE, DSU_PARTY_PROGRAM), .direction = DSU_TO_HOST },
	{ "driver to card", QUEUE(DSU_PARTY_DRIVER, DSU_PARTY_FIRMWARE), .in_driver = true },
	{ "card to driver", QUEUE(DSU_PARTY_FIRMWARE, DSU_PARTY_DRIVER), .direction = DSU_TO_HOST,
	  .in_driver = true },
	{ "cluster to cluster", DSU_FLOW_CLUSTER, .roles = { DSU_ROLE_CLUSTER_SEND, DSU_ROLE_CLUSTER_RECEIVE } },
	{ "rank to rank", DSU_FLOW_MPI, .roles = { DSU_ROLE_MPI_SEND, DSU_ROLE_MPI_RECEIVE } },
};
/* clang-format on */

static char *trimmed(char *text)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && strchr(" \t\r\n", text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static struct dsu_error *require_field(const struct dsu_timeline *timeline, const char *event,
				       const char *field)
{
	struct dsu_error *err = NULL;

	dsu_vector_for_each(class, &timeline->classes) {
		dsu_strings names = { timeline->field_names.items + (*class)->first_field,
				      (*class)->field_count, 0 };

		if (!dsu_glob_match(event, (*class)->name))
			continue;
		dsu_error_free(err);
		err = dsu_glob_require(field, &names, "field", (*class)->name);
		if (!err)
			break;
	}
	return err;
}

struct dsu_error *dsu_parse_event_field(const struct dsu_timeline *timeline, char *text,
					const char *option, const char **event, const char **field)
{
	char *dot = strrchr(text, '.');

	if (!dot || strpbrk(dot, "*?["))
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: '%s' is not EVENT.FIELD, such as app:job__in.seq", option,
				text);
	*dot = '\0';
	*event = trimmed(text);
	*field = trimmed(dot + 1);
	DSU_TRY(dsu_require_event(timeline, *event, option));
	return require_field(timeline, *event, *field);
}

static struct dsu_error *declare(struct dsu_flows *flows, const struct dsu_timeline *timeline,
				 const char *text, bool is_span)
{
	const char *option = is_span ? "--span" : "--flow";
	struct dsu_flow_rule *rule = dsu_vector_extend(&flows->rules, 1);
	char *effect, *name;

	if (!rule)
		return dsu_no_memory();
	*rule = (struct dsu_flow_rule){ .name = text,
					.kind = is_span ? DSU_FLOW_SPAN : DSU_FLOW_DECLARED,
					.storage = strdup(text) };
	if (!rule->storage)
		return dsu_no_memory();
	name = strstr(rule->storage, " as ");
	if (name) {
		*name = '\0';
		rule->name = trimmed(name + strlen(" as "));
	}
	effect = strchr(rule->storage, '=');
	if (!effect)
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: '%s' is not EVENT.FIELD=EVENT.FIELD, such as "
				"'mydrv_submit.seq=app:job__in.seq'",
				option, text);
	*effect++ = '\0';
	DSU_TRY(dsu_parse_event_field(timeline, rule->storage, option, &rule->events[DSU_CAUSE],
				      &rule->fields[DSU_CAUSE]));
	return dsu_parse_event_field(timeline, effect, option, &rule->events[DSU_EFFECT],
				     &rule->fields[DSU_EFFECT]);
}

static bool is_end_of(const struct dsu_flow_rule *rule, enum dsu_flow_side side,
		      const struct dsu_vocabulary *vocabulary, const struct dsu_class *class)
{
	const struct dsu_class_meaning *bound = &vocabulary->classes[class->index];

	if (rule->events[side])
		return dsu_glob_match(rule->events[side], class->name);
	return bound->role == rule->roles[side] && bound->meaning->detail == rule->parties[side];
}

static bool has_end(const struct dsu_flow_rule *rule, enum dsu_flow_side side,
		    const struct dsu_timeline *timeline, const struct dsu_vocabulary *vocabulary)
{
	dsu_vector_for_each(class, &timeline->classes) {
		if (is_end_of(rule, side, vocabulary, *class))
			return true;
	}
	return false;
}

/* Where the card's side is alone, its messages go by the program's rule, and not also the driver's. */
static bool applies(const struct dsu_flow_rule *rule, const struct dsu_timeline *timeline,
		    const struct dsu_vocabulary *vocabulary, bool takes_lone_ends)
{
	enum dsu_flow_side host = rule->direction == DSU_TO_HOST ? DSU_EFFECT : DSU_CAUSE;
	bool has_host = has_end(rule, host, timeline, vocabulary);
	bool has_card = has_end(rule, !host, timeline, vocabulary);
	struct dsu_flow_rule drivers = *rule;

	if (!takes_lone_ends || rule->kind != DSU_FLOW_QUEUE)
		return has_host && has_card;
	drivers.parties[host] = DSU_PARTY_DRIVER;
	return has_host ||
	       (has_card && !rule->in_driver && !has_end(&drivers, host, timeline, vocabulary));
}

static struct dsu_error *assign_roles(struct dsu_flows *flows,
				      const struct dsu_vocabulary *vocabulary,
				      const struct dsu_class *class)
{
	struct dsu_flow_roles *roles = &flows->roles[class->index];

	for (uint32_t rule = 0; rule < flows->rules.count; rule++) {
		/* Effects first, so that an event that is both does not match itself. */
		for (int side = DSU_EFFECT; side >= DSU_CAUSE; side--) {
			if (!is_end_of(&flows->rules.items[rule], side, vocabulary, class))
				continue;
			if (roles->count == DSU_FLOW_ROLES_MAX)
				return dsu_fail(
					DSU_ERROR_TOO_LARGE,
					"%s: an event takes part in at most %d flows and spans",
					class->name, DSU_FLOW_ROLES_MAX);
			roles->items[roles->count].rule = rule;
			roles->items[roles->count++].side = side;
		}
	}
	return NULL;
}

struct dsu_error *dsu_flows_init(struct dsu_flows *flows, const struct dsu_timeline *timeline,
				 struct dsu_vocabulary *vocabulary,
				 const struct dsu_flow_args *args)
{
	*flows = (struct dsu_flows){ .roles = calloc(timeline->classes.count,
						     sizeof(*flows->roles)) };
	TAILQ_INIT(&flows->by_age);
	if (!flows->roles)
		return dsu_no_memory();
	for (size_t i = 0; i < ARRAY_SIZE(own_rules); i++) {
		if (applies(&own_rules[i], timeline, vocabulary, args->takes_lone_ends) &&
		    !dsu_vector_push(&flows->rules, own_rules[i]))
			return dsu_no_memory();
	}
	dsu_vector_for_each(text, &args->flows)
		DSU_TRY(declare(flows, timeline, *text, false));
	dsu_vector_for_each(text, &args->spans)
		DSU_TRY(declare(flows, timeline, *text, true));
	if (flows->rules.count > UINT16_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "give at most %d of --flow and --span",
				UINT16_MAX - (int)ARRAY_SIZE(own_rules));
	dsu_vector_for_each(rule, &flows->rules) {
		int32_t span =
			rule->kind == DSU_FLOW_SPAN ? dsu_add_span(vocabulary, rule->name, 0) : 0;

		if (span < 0)
			return dsu_no_memory();
		rule->span = span;
	}
	dsu_vector_for_each(class, &timeline->classes)
		DSU_TRY(assign_roles(flows, vocabulary, *class));
	return NULL;
}
