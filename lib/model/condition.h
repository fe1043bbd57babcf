/* SPDX-License-Identifier: MIT */
/* Conditions on an event's fields, such as: size >= 4096 && name ~ '^eth'. */
#ifndef DSU_MODEL_CONDITION_H
#define DSU_MODEL_CONDITION_H

#include "timeline/timeline.h"

#define DSU_CONDITION_LENGTH_MAX 4096
#define DSU_CONDITION_DEPTH_MAX 32

struct dsu_condition;

/* A field that is not among @fields is an error. */
struct dsu_error *dsu_condition_parse(const char *text, const dsu_strings *fields,
				      struct dsu_condition **out);
/* It is an error to compare a field that is only ever an enumeration with a label that it lacks. */
struct dsu_error *dsu_condition_require_labels(const struct dsu_condition *condition,
					       const struct dsu_timeline *timeline);
/*
 * A comparison with a field that the event lacks is false. If a regular expression reaches its
 * limit, the result means nothing, and *@failure is a message that lasts as long as @condition.
 */
bool dsu_condition_holds(const struct dsu_condition *condition, const struct dsu_event *event,
			 const char **failure);

/* The integers from low to high. INT64_MIN and INT64_MAX stand for no limit. */
struct dsu_field_range {
	const char *field;
	int64_t low, high;
};

/* Gives the values of one integer field for which @condition holds; else the field is NULL. */
struct dsu_field_range dsu_condition_range(const struct dsu_condition *condition);

void dsu_condition_free(struct dsu_condition *condition);

#endif
