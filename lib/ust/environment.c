// SPDX-License-Identifier: MIT
/*
 * LTTng keeps pointers to its variables, and reads them again in each child. By then a daemon such as
 * nginx or redis has written its title over them.
 */
#include "ust/process.h"

#include <sys/auxv.h>

static struct variable {
	const char *name;
	char *place, *copy;
	size_t size;
} variables[] = {
	{ .name = "HOME" },
	{ .name = "LTTNG_HOME" },
	{ .name = "LTTNG_UST_REGISTER_TIMEOUT" },
	{ .name = "LTTNG_UST_CLOCK_PLUGIN" },
	{ .name = "LTTNG_UST_GETCPU_PLUGIN" },
};

/* The kernel puts the first environment above these bytes. A string of the heap may be freed. */
static bool is_on_the_first_stack(const char *text)
{
	return (uintptr_t)text > getauxval(AT_RANDOM);
}

void dsu_ust_save_environment(void)
{
	for (struct variable *v = variables; v < variables + ARRAY_SIZE(variables); v++) {
		v->place = getenv(v->name);
		v->copy = is_on_the_first_stack(v->place) ? strdup(v->place) : NULL;
		v->size = v->copy ? strlen(v->copy) + 1 : 0;
	}
}

void dsu_ust_swap_environment(void)
{
	for (struct variable *v = variables; v < variables + ARRAY_SIZE(variables); v++) {
		for (size_t i = 0; i < v->size; i++) {
			char other = v->place[i];

			v->place[i] = v->copy[i];
			v->copy[i] = other;
		}
	}
}
