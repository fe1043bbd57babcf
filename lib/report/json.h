/* SPDX-License-Identifier: MIT */
/* Short words for json-c. */
#ifndef DSU_REPORT_JSON_H
#define DSU_REPORT_JSON_H

#include <json-c/json.h>
#include "base/base.h"

/* It is valid UTF-8 whatever @text is, and null for NULL. */
json_object *dsu_json_text(const char *text);
/* It is written with so many @digits after the point. */
json_object *dsu_json_decimal(double number, int digits);
/* From 0 to 1. */
json_object *dsu_json_share(int64_t part, int64_t whole);
/* On one line. It lasts as long as @value. */
const char *dsu_json_string(json_object *value);

/* @key must last. Gives @value, which @object takes over. */
static inline json_object *dsu_json_set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

static inline void dsu_json_set_number(json_object *object, const char *key, int64_t number)
{
	dsu_json_set(object, key, json_object_new_int64(number));
}

/* The value is null unless @is_known. */
static inline void dsu_json_set_if(json_object *object, const char *key, bool is_known,
				   int64_t number)
{
	dsu_json_set(object, key, is_known ? json_object_new_int64(number) : NULL);
}

static inline void dsu_json_set_text(json_object *object, const char *key, const char *text)
{
	dsu_json_set(object, key, dsu_json_text(text));
}

/* Gives a new object at the end of @array. */
static inline json_object *dsu_json_append(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static inline int64_t dsu_json_number_at(const json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

/* "" if there is none. */
static inline const char *dsu_json_text_at(const json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

/* Of an array without nulls. */
#define dsu_json_for_each(item, array) \
	for (struct {                  \
		     json_object *at;  \
		     size_t index;     \
	     } item = { 0 };           \
	     (item.at = json_object_array_get_idx(array, item.index)); item.index++)

#endif
