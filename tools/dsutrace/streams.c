// SPDX-License-Identifier: MIT
#include "streams.h"

#include <unistd.h>
#include "report/destination.h"
#include "record/say.h"

void dsu_require_harmless_streams(const dsu_strings *inputs)
{
	__autofree char *path = NULL;

	/* A message would do the very damage that it warns of. */
	if (dsu_is_harmful_descriptor(STDERR_FILENO, inputs))
		exit(EXIT_FAILURE);
	if (!dsu_is_harmful_descriptor(STDOUT_FILENO, inputs))
		return;
	path = realpath("/proc/self/fd/1", NULL);
	dsu_say("%s: is an input or part of a trace, or would be taken for one; send standard "
		"output to another file",
		path ?: "standard output");
	exit(EXIT_FAILURE);
}
