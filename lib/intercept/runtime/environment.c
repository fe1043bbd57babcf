// SPDX-License-Identifier: MIT
/* The environment for a program that is executed: the caller's, with what tracing needs. */
#include "runtime.h"

#define PRELOAD "LD_PRELOAD="
#define ASAN "ASAN_OPTIONS="
/* So many variables may be added, the final NULL among them. */
#define ADDED_MAX 5

size_t dsu_path_length(const char *list)
{
	size_t length = 0;

	while (list[length] && list[length] != ':' && list[length] != ' ')
		length++;
	return length;
}

const char *dsu_find_variable(char *const *environment, const char *prefix)
{
	const char *value = NULL;

	for (; environment && *environment; environment++)
		value = dsu_after(*environment, prefix) ?: value;
	return value;
}

static bool is_ours(const char *path, size_t length)
{
	const char *ours = dsu_inheritance->libraries;

	while (*ours) {
		size_t own_length = dsu_path_length(ours), same = 0;

		while (same < MIN(length, own_length) && ours[same] == path[same])
			same++;
		if (same == length && same == own_length)
			return true;
		ours += own_length + (ours[own_length] != '\0');
	}
	return dsu_after(path, DSU_DESCRIPTOR_PATH);
}

static const char *cuda_library(void)
{
	return dsu_inheritance->libraries + dsu_text_length(dsu_inheritance->libraries) + 1;
}

static size_t count_variables(char *const *environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

size_t dsu_environment_room(char *const *environment, const char *libraries)
{
	return (count_variables(environment) + ADDED_MAX) * sizeof(char *) + sizeof(PRELOAD ":") +
	       dsu_text_length(libraries ?: "") +
	       dsu_text_length(dsu_find_variable(environment, PRELOAD) ?: "") +
	       sizeof(ASAN DSU_ASAN_OPTION ":") +
	       dsu_text_length(dsu_find_variable(environment, ASAN) ?: "") +
	       sizeof(DSU_ENV_CUDA "=") + dsu_text_length(cuda_library());
}

/* Gives the place of the NUL. */
static char *put(char *to, const char *text)
{
	return dsu_copy_text(to, text, SIZE_MAX) - 1;
}

/* Ours come first, and the program's own follow as it wrote them. */
static char *put_preload(char *to, const char *libraries, const char *theirs)
{
	char *start = put(to, PRELOAD), *at = put(start, libraries);
	char separator = ':';

	while (*theirs) {
		size_t length = dsu_path_length(theirs);

		if (length && !is_ours(theirs, length)) {
			if (at != start)
				*at++ = separator;
			at = dsu_copy_text(at, theirs, length + 1) - 1;
			separator = theirs[length];
		}
		theirs += length + (theirs[length] != '\0');
	}
	return at;
}

char **dsu_rewrite_environment(void *room, char *const *environment, const char *libraries)
{
	const char *asan = dsu_find_variable(environment, ASAN) ?: "";
	bool lacks_asan = libraries && !dsu_after(asan, DSU_ASAN_OPTION);
	size_t count = count_variables(environment);
	char **copy = room, **next = copy;
	char *text = (char *)(copy + count + ADDED_MAX), *end;

	for (size_t i = 0; i < count; i++) {
		if (!dsu_after(environment[i], PRELOAD) &&
		    !(lacks_asan && dsu_after(environment[i], ASAN)))
			*next++ = environment[i];
	}
	end = put_preload(text, libraries ?: "", dsu_find_variable(environment, PRELOAD) ?: "");
	if (end != text + sizeof(PRELOAD) - 1)
		*next++ = text;
	if (lacks_asan) {
		*next++ = ++end;
		end = put(put(end, ASAN DSU_ASAN_OPTION ":"), asan);
	}
	if (libraries && *cuda_library() && !dsu_find_variable(environment, DSU_ENV_CUDA "=")) {
		*next++ = ++end;
		put(put(end, DSU_ENV_CUDA "="), cuda_library());
	}
	if (libraries && !dsu_find_variable(environment, DSU_ENV_RECORDER "="))
		*next++ = dsu_recorder_variable;
	*next = NULL;
	return copy;
}
