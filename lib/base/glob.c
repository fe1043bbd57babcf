// SPDX-License-Identifier: MIT
#include "base/glob.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define SUGGESTIONS 3
/* Only so many characters of a glob are compared when looking for near names. */
#define COMPARED_MAX 127

bool dsu_glob_match(const char *glob, const char *name)
{
	return !fnmatch(glob, name, 0);
}

bool dsu_glob_match_any(const dsu_strings *globs, const char *name)
{
	dsu_vector_for_each(glob, globs) {
		if (dsu_glob_match(*glob, name))
			return true;
	}
	return false;
}

unsigned int dsu_glob_distance(const char *glob, const char *name)
{
	size_t length = strnlen(glob, COMPARED_MAX);
	unsigned int row[COMPARED_MAX + 1] = { 0 };

	for (size_t i = 1; i <= length; i++)
		row[i] = row[i - 1] + (glob[i - 1] != '*');
	for (; *name; name++) {
		unsigned int diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			unsigned char wanted = glob[i - 1];
			bool same = wanted == '?' ||
				    tolower(wanted) == tolower((unsigned char)*name);
			unsigned int above = row[i], skipping = MIN(above, row[i - 1]);

			row[i] = wanted == '*' ? skipping : MIN(skipping + 1, diagonal + !same);
			diagonal = above;
		}
	}
	return row[length];
}

/* Users often leave the provider out. */
static unsigned int remoteness(const char *glob, const char *name)
{
	const char *event = strchr(name, ':');
	unsigned int whole = dsu_glob_distance(glob, name);

	if (!event || strchr(glob, ':'))
		return whole;

	unsigned int partial = dsu_glob_distance(glob, event + 1);

	return MIN(whole, partial);
}

/* The nearest of @names that is not among the first @count of @taken. */
static const char *nearest(const char *glob, const dsu_strings *names, const char **taken,
			   size_t count)
{
	unsigned int least = UINT_MAX;
	const char *best = NULL;

	dsu_vector_for_each(name, names) {
		unsigned int score = remoteness(glob, *name);
		bool fresh = true;

		for (size_t i = 0; i < count; i++)
			fresh &= strcmp(taken[i], *name) != 0;
		if (fresh && score < least) {
			least = score;
			best = *name;
		}
	}
	return best;
}

struct dsu_error *dsu_glob_require(const char *glob, const dsu_strings *names, const char *what,
				   const char *where)
{
	const char *near[SUGGESTIONS];
	char list[SUGGESTIONS * 128] = "";
	size_t used = 0;

	dsu_vector_for_each(name, names) {
		if (dsu_glob_match(glob, *name))
			return NULL;
	}
	for (size_t i = 0; i < SUGGESTIONS; i++) {
		near[i] = nearest(glob, names, near, i);
		if (!near[i])
			break;
		used += sprintf(list + used, "%s%.120s", i ? ", " : "", near[i]);
	}
	return dsu_fail(DSU_ERROR_NOT_FOUND, "%s: no %s matches '%s'; %s%s", where, what, glob,
			used ? "nearest: " : "there are none", list);
}
