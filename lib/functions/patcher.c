// SPDX-License-Identifier: MIT
#include "functions/patcher.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include "base/file.h"
#include "base/glob.h"
#include "functions/x86_64.h"

/* The loader calls it for debuggers, whenever its list of objects changes. */
#define LOADER_HOOK "_dl_debug_state"
#define OUR_OBJECTS "libdsutrace-@(intercept.so|module-)*"
/* A wildcard reaches into these, and their debug files count, only if the pattern names them. */
#define RUNTIME_LIBRARIES "lib@(c|m|gcc_s|stdc++).so*"
#define LOADER "ld-*"
#define WHERE "-f (a stripped file without its debug file has only those that it exports"

static const struct {
	const char *pattern, *reason;
} untouchable[] = {
	{ "@(*(_)?(sig)setjmp|*(_)vfork|@(get|swap|set)context)", "it may return twice" },
	{ "@(dl@(open|mopen|sym|vsym|_iterate_phdr)|?(_)mcount|__fentry__|_Unwind_*|__morestack*)",
	  "it depends on its return address" },
	{ "@(Builtins_*|_ZN?(K)2v88internal*)", "V8 reads and changes its return address" },
	{ "@(_start|__restore_rt|__x86_*thunk*|__llvm_retpoline*)",
	  "it is entered without a call" },
};

struct dsu_error *dsu_patcher_add_patterns(struct dsu_patcher *patcher, const dsu_strings *texts)
{
	if (texts->count)
		DSU_TRY(dsu_thunks_require_decoder());
	dsu_vector_for_each(text, texts) {
		struct dsu_function_pattern pattern = { *text, .function = strdup(*text) };
		char *at = pattern.function ? strrchr(pattern.function, '@') : NULL;

		if (at) {
			*at = '\0';
			pattern.object = at + 1;
		}
		if (!pattern.function || !dsu_vector_push(&patcher->patterns, pattern)) {
			free(pattern.function);
			return dsu_no_memory();
		}
	}
	return NULL;
}

void dsu_patcher_free(struct dsu_patcher *patcher)
{
	dsu_vector_for_each(pattern, &patcher->patterns)
		free(pattern->function);
	free(patcher->patterns.items);
	free(patcher->names.items);
	dsu_table_free(&patcher->answers, true);
}

static bool is_runtime(const char *object)
{
	return !fnmatch(RUNTIME_LIBRARIES, object, FNM_EXTMATCH);
}

static bool reaches(const struct dsu_function_pattern *pattern, const char *object)
{
	if (pattern->object)
		return dsu_glob_match(pattern->object, object);
	return !strpbrk(pattern->function, "*?[") || !is_runtime(object);
}

/* People need not type spaces and ABI tags as the demangler prints them. */
static const char *skip_optional(const char *at)
{
	while (*at == ' ' || (!strncmp(at, "[abi:", 5) && strchr(at, ']')))
		at = *at == ' ' ? at + 1 : strchr(at, ']') + 1;
	return at;
}

static bool is_spelt_as(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		typed = skip_optional(typed);
		name = skip_optional(name);
		if (*typed != *name || !*typed)
			return *typed == *name;
	}
}

static bool matches(const struct dsu_function_pattern *pattern, const char *name)
{
	/* As it is, too: "operator[]" is no pattern. */
	return dsu_glob_match(pattern->function, name) || is_spelt_as(pattern->function, name);
}

/* One object's patches, in the making. */
struct job {
	struct dsu_patcher *patcher;
	const char *name;
	bool is_runtime;
	struct dsu_object object;
	struct dsu_thunks thunks;
	DSU_VECTOR(struct dsu_function_pattern *) patterns;
};

/* The aliases of a function are @first to @end. */
static const char *why_not(const struct job *job, const struct dsu_symbol *first,
			   const struct dsu_symbol *end)
{
	if (job->object.is_go)
		return "Go moves its stacks, and must know every return address";
	for (const struct dsu_symbol *alias = first; alias < end; alias++) {
		if (alias->is_indirect)
			return "it is an IFUNC, whose code is chosen at start-up; wrap it with a plugin";
		for (size_t i = 0; i < ARRAY_SIZE(untouchable); i++) {
			if (!fnmatch(untouchable[i].pattern, alias->name, FNM_EXTMATCH))
				return untouchable[i].reason;
		}
	}
	return dsu_object_is_called_at(&job->object, first->address) ?
		       NULL :
		       "it is entered without a call";
}

/* Gives the name by which @pattern matches @symbol, or NULL. */
static const char *matching_name(const struct job *job, const struct dsu_function_pattern *pattern,
				 const struct dsu_symbol *symbol)
{
	const char *label = dsu_symbol_label(symbol);

	if (symbol->is_from_debug_file && job->is_runtime && !pattern->object)
		return NULL;
	if (matches(pattern, label))
		return label;
	if (symbol->instance && matches(pattern, symbol->instance))
		return symbol->instance;
	return strcmp(pattern->function, symbol->name) ? NULL : symbol->instance ?: label;
}

/*
 * Gives the first alias that any pattern matches, or NULL. It is shown as *@label, which is its longer
 * name if a pattern matches only that.
 */
static const struct dsu_symbol *match(const struct job *job, const struct dsu_symbol *first,
				      const struct dsu_symbol *end, bool patched,
				      const char **label)
{
	const struct dsu_symbol *chosen = NULL;

	for (const struct dsu_symbol *alias = first; alias < end; alias++) {
		dsu_vector_for_each(pattern, &job->patterns) {
			const char *name = matching_name(job, *pattern, alias);

			if (!name)
				continue;
			if (!chosen || name == chosen->instance)
				*label = name;
			chosen = chosen ?: alias;
			(*pattern)->matched = true;
			(*pattern)->patched |= patched;
		}
	}
	return chosen;
}

static struct dsu_error *patch(struct job *job, const struct dsu_symbol *function, uint32_t id,
			       const char **fault)
{
	const struct dsu_symbol *next = function,
				*end = job->object.symbols.items + job->object.symbols.count;
	struct dsu_symbol sized = *function;

	while (next < end && next->address == function->address)
		next++;
	/* Assembly often gives none. */
	if (!sized.size)
		sized.size = MIN(next < end ? next->address : ~0ULL,
				 job->object.text_start + job->object.text_size) -
			     function->address;
	if (!job->thunks.object)
		DSU_TRY(dsu_thunks_init(&job->thunks, &job->object));
	*fault = dsu_thunks_add(&job->thunks, &sized, next < end ? next->address : ~0ULL, id);
	return job->thunks.out_of_memory ? dsu_no_memory() : NULL;
}

static struct dsu_error *consider(struct job *job, const struct dsu_symbol *first,
				  const struct dsu_symbol *end)
{
	const char *label = NULL;
	const struct dsu_symbol *function = match(job, first, end, false, &label);
	struct dsu_patcher *patcher = job->patcher;
	const char *fault = function ? why_not(job, first, end) : NULL;

	if (!function)
		return NULL;
	if (!fault)
		DSU_TRY(patch(job, function, dsu_event_ids_next(patcher->event_ids), &fault));
	if (fault) {
		patcher->refuse(patcher, job->name, label, fault);
		return NULL;
	}
	match(job, first, end, true, &label);
	if (!dsu_event_ids_add_function(patcher->event_ids, label))
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: is left alone, as a recording has room for %d functions; narrow -f",
			job->name, DSU_ID_CONTROL / 2);
	return NULL;
}

static struct dsu_error *keep_names(const struct job *job)
{
	bool wanted = false;

	dsu_vector_for_each(pattern, &job->patterns)
		wanted |= !(*pattern)->matched;
	dsu_vector_for_each(symbol, &job->object.symbols) {
		const char *label = dsu_symbol_label(symbol);

		if (wanted && !dsu_bytes_append(&job->patcher->names, label, strlen(label) + 1))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *patch_functions(struct job *job)
{
	const struct dsu_symbol *first = job->object.symbols.items;
	const char *fault;

	/* The loader's own functions run before there are threads' variables, and are left alone. */
	dsu_vector_for_each(symbol, &job->object.symbols) {
		if (strcmp(symbol->name, LOADER_HOOK) != 0)
			continue;
		DSU_TRY(patch(job, symbol, DSU_ID_LOADER, &fault));
		if (fault)
			job->patcher->refuse(job->patcher, job->name,
					     "whatever dlopen() loads, for want of " LOADER_HOOK,
					     fault);
		return NULL;
	}
	for (size_t i = 1; i <= job->object.symbols.count; i++) {
		const struct dsu_symbol *end = job->object.symbols.items + i;

		if (i < job->object.symbols.count && end->address == first->address)
			continue;
		DSU_TRY(consider(job, first, end));
		first = end;
	}
	return keep_names(job);
}

static struct dsu_error *add_debug_file(struct job *job, const char *path)
{
	const struct dsu_debug_file *debug = &job->object.debug;
	__autofree char *functions = NULL;
	bool wanted = !job->is_runtime;

	dsu_vector_for_each(pattern, &job->patterns)
		wanted |= (*pattern)->object != NULL;
	if (!wanted || dsu_glob_match(LOADER, job->name))
		return NULL;
	DSU_TRY(dsu_object_add_debug_file(&job->object, path));
	if (debug->elf || !debug->mismatch)
		return NULL;
	functions = dsu_format("the functions of %s", debug->mismatch);
	if (!functions)
		return dsu_no_memory();
	job->patcher->refuse(job->patcher, job->name, functions,
			     "that debug file is of another build; replace it");
	return NULL;
}

static struct dsu_error *do_job(struct job *job, const char *path)
{
	DSU_TRY(dsu_object_open(&job->object, path));
	if (!fnmatch(OUR_OBJECTS, job->name, FNM_EXTMATCH))
		return NULL;
	dsu_vector_for_each(pattern, &job->patcher->patterns) {
		if (reaches(pattern, job->name) && !dsu_vector_push(&job->patterns, pattern))
			return dsu_no_memory();
	}
	if (!job->patterns.count && !dsu_glob_match(LOADER, job->name))
		return NULL;
	DSU_TRY(add_debug_file(job, path));
	return dsu_object_read_symbols(&job->object) ?: patch_functions(job);
}

/* NULL if memory is short. */
static struct dsu_patch_answer *pack(const struct job *job)
{
	const struct dsu_thunks *thunks = &job->thunks;
	const struct dsu_object *object = &job->object;
	struct dsu_patch_set set = {
		.text_start = object->text_start & -(uint64_t)DSU_PAGE_SIZE,
		.text_end = roundup(object->text_start + object->text_size, DSU_PAGE_SIZE),
		.object_start = object->start,
		.object_end = object->end,
		.patches = thunks->patches.count,
		.fixups = thunks->fixups.count,
		.code_size = thunks->code.count,
	};
	size_t patches = set.patches * sizeof(struct dsu_patch),
	       fixups = set.fixups * sizeof(uint32_t);
	size_t size = set.patches ? sizeof(set) + patches + fixups + set.code_size : 0;
	struct dsu_patch_answer *answer = malloc(sizeof(*answer) + size);
	void *at;

	if (answer)
		answer->size = size;
	if (!answer || !size)
		return answer;
	at = mempcpy(answer->bytes, &set, sizeof(set));
	at = mempcpy(at, thunks->patches.items, patches);
	at = fixups ? mempcpy(at, thunks->fixups.items, fixups) : at;
	memcpy(at, thunks->code.items, set.code_size);
	return answer;
}

struct dsu_error *dsu_patcher_answer(struct dsu_patcher *patcher, const char *path,
				     const char *name, const struct dsu_patch_answer **answer)
{
	struct job job = { .patcher = patcher, .name = name, .is_runtime = is_runtime(name) };
	struct dsu_patch_answer *made;
	struct dsu_error *err;
	struct dsu_key key;
	struct stat st;

	if (stat(path, &st))
		return dsu_fail_errno(errno, "%s: is left alone", name);
	key = dsu_key_of((uint64_t[]){ st.st_dev, st.st_ino, st.st_size, st.st_mtim.tv_sec,
				       st.st_mtim.tv_nsec },
			 5 * sizeof(uint64_t));
	*answer = dsu_table_get(&patcher->answers, key);
	if (*answer)
		return NULL;
	err = do_job(&job, path);
	made = err ? NULL : pack(&job);
	if (made && dsu_table_put(&patcher->answers, key, made)) {
		*answer = made;
	} else {
		free(made);
		err = err ?: dsu_no_memory();
	}
	dsu_thunks_free(&job.thunks);
	dsu_object_close(&job.object);
	free(job.patterns.items);
	return err;
}

struct dsu_error *dsu_patcher_judge(const struct dsu_patcher *patcher,
				    const struct dsu_function_pattern *pattern)
{
	const char *all = (const char *)patcher->names.items;
	dsu_strings names = { 0 };
	struct dsu_error *err;

	if (pattern->patched)
		return NULL;
	if (pattern->matched)
		return dsu_fail(
			DSU_ERROR_INVALID,
			"-f: no function that matches '%s' can be patched safely; trace its callers",
			pattern->text);
	for (size_t at = 0; at < patcher->names.count; at += strlen(all + at) + 1)
		dsu_vector_push(&names, all + at);
	err = dsu_glob_require(pattern->text, &names, "function",
			       pattern->object ? WHERE ")" :
						 WHERE "; for the C library, add @libc.so.6)");
	free(names.items);
	if (err)
		return err;
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"-f: '%s' matches only in the runtime libraries; add @FILE", pattern->text);
}
