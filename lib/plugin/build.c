// SPDX-License-Identifier: MIT
#include "plugin/build.h"

#include <errno.h>
#include <libgen.h>
#include "base/file.h"
#include "plugin/generate.h"
#include "plugin/modules.h"
#include "base/child.h"

/*
 * A template's flags may have variables and commands in them, as in a Makefile, so the shell reads
 * them. What a module calls is bound at once: the loader's lazy way may call what it wraps.
 */
#define COMMAND_START                                                                       \
	"exec ${CC:-cc} -O2 -g -fPIC -shared -fvisibility=hidden -D_GNU_SOURCE -Wl,-z,now " \
	"-Werror=implicit-function-declaration -Werror=implicit-int -U_FORTIFY_SOURCE"

static struct dsu_error *write_source(const struct dsu_template *template, const char *path)
{
	FILE *file = fopen(path, "we");

	if (file)
		dsu_generate_module(template, file);
	return !file || fclose(file) ? dsu_fail_errno(errno, "%s", path) : NULL;
}

static void put_flags(FILE *out, const dsu_strings *flags)
{
	dsu_vector_for_each(line, flags)
		fprintf(out, " %s", *line);
}

/* NULL if memory is short. */
static char *command_of(const struct dsu_template *template)
{
	char *command = NULL;
	size_t size;
	FILE *out = open_memstream(&command, &size);

	if (!out)
		return NULL;
	fprintf(out, COMMAND_START " '-DDSU_MODULE=\"%s\"'", template->name);
	put_flags(out, &template->cflags);
	fputs(" \"$@\"", out);
	put_flags(out, &template->ldflags);
	fclose(out);
	return command;
}

static struct dsu_error *run(const struct dsu_template *template, const dsu_strings *argv)
{
	int status;
	pid_t pid;

	DSU_TRY(dsu_child_start((char *const *)argv->items, DSU_CHILD_COMMAND, &pid));
	dsu_child_ended(&pid, -1, &status);
	if (status == 127)
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: there is no C compiler; install gcc, or set CC",
				template->path);
	if (status)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: does not compile; mend the line named above (a type needs its "
				"header between BEGIN_INCLUDE and END_INCLUDE)",
				template->path);
	return NULL;
}

static struct dsu_error *compile(const struct dsu_template *template, const char *source,
				 const dsu_strings *more, const char *output)
{
	__autofree char *headers = dsu_installed_path("include"), *beside = strdup(template->path);
	__autofree char *command = command_of(template), *runtime = NULL;
	dsu_strings argv = { 0 };
	struct dsu_error *err;
	bool stored = true;

	if (!headers || !beside || !command)
		return dsu_no_memory();
	DSU_TRY(dsu_find_runtime(&runtime));

	const char *fixed[] = { "/bin/sh",	 "-c", command, "sh",	"-I",	headers, "-iquote",
				dirname(beside), "-o", output,	source, runtime };

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		stored &= dsu_vector_push(&argv, fixed[i]);
	dsu_vector_for_each(argument, more)
		stored &= dsu_vector_push(&argv, *argument);
	err = stored && dsu_vector_push(&argv, NULL) ? run(template, &argv) : dsu_no_memory();
	free(argv.items);
	return err;
}

struct dsu_error *dsu_build_module(const struct dsu_template *template, const char *folder,
				   const dsu_strings *arguments, char **path)
{
	__autofree char *scratch = NULL, *source = NULL;
	struct dsu_error *err;

	DSU_TRY(dsu_make_folder(folder));
	DSU_TRY(dsu_make_scratch(&scratch));
	source = dsu_format("%s/%s.c", scratch, template->name);
	*path = dsu_format("%s/" DSU_MODULE_PREFIX "%s.so", folder, template->name);
	err = source && *path ? write_source(template, source) : dsu_no_memory();
	err = err ?: compile(template, source, arguments, *path);
	dsu_remove_tree(scratch);
	return err;
}
