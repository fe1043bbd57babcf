// SPDX-License-Identifier: MIT
#include "plugin/modules.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>
#include "base/child.h"
#include "base/file.h"
#include "base/glob.h"
#include "functions/object.h"

struct dsu_error *dsu_find_runtime(char **path)
{
	__autofree char *wanted = dsu_installed_path("lib/dsutrace/" DSU_RUNTIME_FILE);

	if (!wanted)
		return dsu_no_memory();
	*path = realpath(wanted, NULL);
	return *path ? NULL :
		       dsu_fail_errno(
			       errno,
			       "%s, which is in the package dsutrace-modules, for x86-64 only",
			       wanted);
}

static struct dsu_error *read_description(const char *path, char **description)
{
	struct dsu_object object;
	struct dsu_error *err = dsu_object_open(&object, path);
	const Elf_Data *text = err ? NULL : dsu_object_section(&object, ".dsu.module");

	if (text && text->d_buf)
		*description = strndup(text->d_buf, text->d_size);
	else if (!err)
		err = dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: is no module; build it from its template with 'dsutrace plugin'",
			path);
	dsu_object_close(&object);
	return err;
}

static struct dsu_found_module *find(const dsu_found_modules *modules, const char *name)
{
	dsu_vector_for_each(module, modules) {
		if (!strcmp(module->name, name))
			return module;
	}
	return NULL;
}

static int is_module(const struct dirent *entry)
{
	return dsu_glob_match(DSU_MODULE_PREFIX "?*.so", entry->d_name) ||
	       dsu_glob_match(DSU_MODULE_PREFIX "?*.absent", entry->d_name);
}

/* False if memory is short. */
static bool add_module(dsu_found_modules *modules, const char *folder, const char *file)
{
	const char *stem = file + strlen(DSU_MODULE_PREFIX), *dot = strrchr(file, '.');
	struct dsu_found_module module = { .name = strndup(stem, dot - stem),
					   .path = dsu_format("%s/%s", folder, file),
					   .is_absent = !strcmp(dot, ".absent") };
	bool known = module.name && find(modules, module.name);

	if (module.name && module.path && !known) {
		if (module.is_absent)
			module.description = dsu_read_line(folder, file);
		else
			dsu_error_free(read_description(module.path, &module.description));
		if (dsu_vector_push(modules, module))
			return true;
	}
	free(module.name);
	free(module.path);
	free(module.description);
	return known;
}

struct dsu_error *dsu_list_modules(dsu_found_modules *modules)
{
	__autofree char *own = dsu_installed_path("lib/dsutrace/modules");
	__autofree char *folders = dsu_format("%s:%s", getenv("DSU_MODULE_PATH") ?: "",
					      getenv("EZTRACE_LIBRARY_PATH") ?: "");
	bool stored = own && folders;
	char *rest = folders;

	*modules = (dsu_found_modules){ 0 };
	for (const char *folder = ""; stored && folder != own;) {
		struct dirent **entries = NULL;
		int count;

		folder = strsep(&rest, ":") ?: own;
		count = scandir(folder, &entries, is_module, alphasort);
		for (int i = 0; i < count; i++) {
			stored &= add_module(modules, folder, entries[i]->d_name);
			free(entries[i]);
		}
		free(entries);
	}
	return stored ? NULL : dsu_no_memory();
}

void dsu_free_modules(dsu_found_modules *modules)
{
	dsu_vector_for_each(module, modules) {
		free(module->name);
		free(module->path);
		free(module->description);
	}
	free(modules->items);
}

static struct dsu_error *take_file(const char *file, char **path)
{
	__autofree char *description = NULL;

	DSU_TRY(read_description(file, &description));
	*path = realpath(file, NULL);
	return *path ? NULL : dsu_fail_errno(errno, "%s", file);
}

static struct dsu_error *choose(const dsu_found_modules *modules, const char *name, char **path)
{
	const struct dsu_found_module *module = find(modules, name);
	dsu_strings names = { 0 };
	struct dsu_error *err;

	if (module && module->is_absent)
		return dsu_fail(DSU_ERROR_NOT_FOUND, "-t %s: this build has left it out: %s", name,
				module->description ?: "its library was absent");
	if (module)
		return take_file(module->path, path);
	dsu_vector_for_each(other, modules)
		dsu_vector_push(&names, other->name);
	err = dsu_glob_require(name, &names, "module",
			       "-t (your own are found through DSU_MODULE_PATH)");
	free(names.items);
	return err ?: dsu_fail(DSU_ERROR_USAGE, "-t: '%s' is a pattern; name each module", name);
}

struct dsu_error *dsu_find_module(const char *name, char **path)
{
	dsu_found_modules modules;
	struct dsu_error *err;

	if (strchr(name, '/'))
		return take_file(name, path);
	err = dsu_list_modules(&modules) ?: choose(&modules, name, path);
	dsu_free_modules(&modules);
	return err;
}
