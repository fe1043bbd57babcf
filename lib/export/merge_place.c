// SPDX-License-Identifier: MIT
#include "export/merge_place.h"

#include <errno.h>
#include "base/file.h"
#include "input/trace_files.h"

/* Gives what realpath() will give once the missing folders of @path have been made. */
static char *future_path(const char *path)
{
	__autofree char *parent = NULL, *real_parent = NULL;
	char *real = realpath(path, NULL), *joined;
	const char *name;

	if (real || errno != ENOENT || !strcmp(path, "."))
		return real;
	parent = dsu_folder_of(path);
	real_parent = parent ? future_path(parent) : NULL;
	if (!real_parent)
		return NULL;
	name = basename(path);
	if (!strcmp(name, ".."))
		return dsu_folder_of(real_parent);
	joined = strcmp(name, ".") != 0 ? dsu_format("%s/%s", real_parent, name) :
					  strdup(real_parent);
	real = joined ? realpath(joined, NULL) : NULL;
	if (!real)
		return joined;
	free(joined);
	return real;
}

static bool lies_within(const char *path, const char *real_folder)
{
	__autofree char *real = realpath(path, NULL);
	size_t length = strlen(real_folder);

	return real && !strncmp(real, real_folder, length) &&
	       (!real[length] || real[length] == '/');
}

struct dsu_error *dsu_require_own_place(const struct dsu_destination *destination,
					const dsu_strings *inputs)
{
	__autofree char *folder = future_path(destination->target);

	if (!folder)
		return dsu_fail_errno(errno, "%s", destination->name);
	for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
		*slash = '\0';
		if (!dsu_is_trace_folder(folder))
			continue;
		dsu_vector_for_each(input, inputs) {
			if (!lies_within(*input, folder))
				return dsu_fail(
					DSU_ERROR_INVALID,
					"%s: lies inside the trace %s, which would gain the "
					"events of %s; name a folder outside it",
					destination->name, folder, *input);
		}
		break;
	}
	return NULL;
}
