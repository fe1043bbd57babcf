// SPDX-License-Identifier: MIT
#include "record/program.h"

#include <unistd.h>
#include "base/file.h"
#include "base/table.h"
#include "catalog/symbols.h"
#include "functions/object.h"
#include "intercept/protocol.h"
#include "record/say.h"

/* As execvp() finds it; NULL if it does not. */
static char *find_program(const char *name)
{
	__autofree char *folders = strdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = folders;

	if (strchr(name, '/'))
		return strdup(name);
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		char *path = dsu_format("%s/%s", *folder ? folder : ".", name);

		if (path && !access(path, X_OK))
			return path;
		free(path);
	}
	return NULL;
}

static struct dsu_error *check_program(const struct dsu_object *program, const char *path)
{
	if (program->is_foreign)
		return dsu_fail(DSU_ERROR_INVALID, "%s: -t and -f trace only x86-64 programs",
				path);
	if (program->uses_musl)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: uses musl, which cannot load the tracer; build it for glibc",
				path);
	/* The loader has no loader either, but can be run with a program as its argument. */
	if (program->is_static && strcmp(basename(path), basename(DSU_LOADER_PATH)) != 0)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"%s: is fully static, so nothing can be loaded into it; link it without "
			"-static (its own libraries may stay static)",
			path);
	return NULL;
}

static void say_what_is_missed(const dsu_functions *own, const char *name,
			       const struct dsu_object *module, const char *module_path)
{
	struct dsu_table wrapped = { 0 };

	dsu_vector_for_each(symbol, &module->symbols) {
		if (symbol->is_exported)
			dsu_table_put(&wrapped, dsu_key_of(symbol->name, strlen(symbol->name)),
				      symbol);
	}
	dsu_vector_for_each(function, own) {
		if (!dsu_table_get(&wrapped, dsu_key_of(function->name, strlen(function->name))))
			continue;
		dsu_say("%s has its own %s, whose calls %s cannot wrap; -f traces those", name,
			function->name, basename(module_path));
		break;
	}
	dsu_table_free(&wrapped, false);
}

/* Another tool that has asked for the call of CUDA's driver keeps it. */
static bool ask_for_injection(const struct dsu_object *module, const char *path)
{
	dsu_vector_for_each(symbol, &module->symbols) {
		if (!strcmp(symbol->name, "InitializeInjection") &&
		    !getenv("EZTRACE_CUDA_CUPTI_DISABLED"))
			return !setenv(DSU_ENV_CUDA, path, false);
	}
	return true;
}

static struct dsu_error *prepare_for(const char *library, const dsu_functions *own,
				     const char *name)
{
	struct dsu_object module;
	struct dsu_error *err = dsu_object_open(&module, library) ?:
								    dsu_object_read_symbols(&module);

	if (!err)
		say_what_is_missed(own, name, &module, library);
	if (!err && !ask_for_injection(&module, library))
		err = dsu_no_memory();
	dsu_object_close(&module);
	return err;
}

static struct dsu_error *appease_sanitizer(void)
{
	__autofree char *options = dsu_format(DSU_ASAN_OPTION ":%s", getenv("ASAN_OPTIONS") ?: "");

	return options && !setenv("ASAN_OPTIONS", options, true) ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_program_prepare(const char *name, const dsu_library_paths *libraries)
{
	__autofree char *path = find_program(name);
	struct dsu_object program = { .fd = -1 };
	dsu_functions own = { 0 };
	struct dsu_error *err;

	/* A script, or what cannot be read, is given its chance. */
	if (path)
		dsu_error_free(dsu_object_open(&program, path));
	err = check_program(&program, path);
	if (!err && !dsu_elf_functions(program.elf, &own))
		err = dsu_no_memory();
	dsu_vector_for_each(library, libraries)
		err = err ?: prepare_for(*library, &own, name);
	free(own.items);
	dsu_object_close(&program);
	return err ?: appease_sanitizer();
}
