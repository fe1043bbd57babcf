// SPDX-License-Identifier: MIT
/* What modules call. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>
#include "runtime.h"

#define NAME_SIZE 1024
#define UNKNOWN_ID UINT32_MAX

static char *describe(char *at, const struct dsu_probe *probe)
{
	at = dsu_copy_text(at, probe->name, NAME_SIZE);
	*at++ = (char)probe->field_count;
	for (const struct dsu_probe_field *field = probe->fields;
	     field < probe->fields + probe->field_count; field++) {
		*at++ = (char)field->type;
		at = dsu_copy_text(at, field->name, NAME_SIZE);
	}
	return at;
}

/* Two threads may both do this: the recorder gives them the same ids. */
static void register_probes(const struct dsu_module *module)
{
	size_t count = module->end - module->probes, size = 0;
	struct dsu_question question = { .kind = DSU_REQUEST_PROBES };
	char *text, *end;

	if (!count || module->end[-1]->id || !dsu_attach())
		return;
	for (size_t i = 0; i < count; i++)
		size += (module->probes[i]->field_count + 1) * (NAME_SIZE + 1);
	text = end = dsu_allocate(size);
	for (size_t i = 0; text && i < count; i++)
		end = describe(end, module->probes[i]);
	if (text) {
		question.data = text;
		question.size = end - text;
		dsu_ask(&question);
		dsu_syscall(SYS_munmap, text, size);
	}
	for (size_t i = 0; i < count; i++)
		module->probes[i]->id = question.answer.value ? question.answer.value + i :
								UNKNOWN_ID;
}

/* Other libraries' constructors may call a module before its own has run. */
static __attribute__((noinline)) bool find_id(const struct dsu_probe *probe)
{
	if (!probe->id)
		register_probes(probe->module);
	if (probe->id && probe->id != UNKNOWN_ID)
		return true;
	dsu_count_unplaced(1);
	return false;
}

static inline bool has_id(const struct dsu_probe *probe)
{
	return likely((int32_t)probe->id > 0) || find_id(probe);
}

void dsu_probe_emit(const struct dsu_probe *probe, const void *payload, uint32_t size)
{
	if (has_id(probe))
		dsu_emit(probe->id, payload, size);
}

void dsu_probe_emit_on(const struct dsu_probe *probe, const void *payload, uint32_t size,
		       struct dsu_probe_track *track, uint64_t ticks)
{
	if (has_id(probe))
		dsu_emit_on((struct dsu_cursor **)&track->ring, track->number, ticks, probe->id,
			    payload, size);
}

void dsu_probe_lose(unsigned int events)
{
	dsu_count_unplaced(events);
}

void dsu_probe_hold(int change)
{
	struct dsu_shared *shared = (struct dsu_shared *)dsu_attach();

	if (shared)
		__atomic_fetch_add(&shared->held, change, __ATOMIC_RELAXED);
}

uint64_t dsu_probe_ticks(void)
{
	return dsu_read_ticks();
}

/* The kernel reads the set before it finds that the operation is none. */
int dsu_probe_is_readable(const void *address)
{
	uintptr_t page = (uintptr_t)address & -(uintptr_t)DSU_PAGE_SIZE;

	/* Then only the stack matters, from which a wrapper passes on variable arguments. */
	if (dsu_has_stopped)
		return (uintptr_t)address - dsu_stack_pointer() < 2 * DSU_PAGE_SIZE;
	return page && dsu_syscall(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) != -EFAULT;
}

/* Ends the string from @start to @end with the mark, in the room that it has. Gives the new end. */
static uint8_t *mark_as_cut(uint8_t *start, uint8_t *end)
{
	uint8_t *at = MIN(end, start + DSU_PROBE_STRING_SIZE - sizeof(DSU_PROBE_CUT_MARK));

	/* A UTF-8 character's first byte has as many leading ones as the character has bytes. */
	for (int kept = 1; kept <= 3 && kept <= at - start && at[-kept] >= 0x80; kept++) {
		if (at[-kept] < 0xc0)
			continue;
		if (at[-kept] & 0x80 >> kept)
			at -= kept;
		break;
	}
	__builtin_memcpy(at, DSU_PROBE_CUT_MARK, sizeof(DSU_PROBE_CUT_MARK));
	return at + sizeof(DSU_PROBE_CUT_MARK);
}

uint8_t *dsu_probe_put_string(uint8_t *at, const char *text)
{
	uint8_t *start = at;

	if (!dsu_probe_is_readable(text))
		text = text ? "(unreadable)" : "(null)";
	while (*text) {
		if (at == start + DSU_PROBE_STRING_SIZE - 1)
			return mark_as_cut(start, at);
		*at++ = *text++;
		if (!((uintptr_t)text % DSU_PAGE_SIZE) && !dsu_probe_is_readable(text))
			return mark_as_cut(start, at);
	}
	*at = '\0';
	return at + 1;
}

/* A library that was opened with RTLD_LOCAL calls the wrapper, yet RTLD_NEXT does not reach it. */
static void *search_local_objects(const char *name, const struct dsu_module *wrapper)
{
	const struct link_map *map = _r_debug.r_map;
	struct link_map *module = NULL;
	void *found = NULL;
	Dl_info info;

	dladdr1(wrapper, &info, (void **)&module, RTLD_DL_LINKMAP);
	while (map && map != module)
		map = map->l_next;
	while (map && !found && (map = map->l_next)) {
		/* It stays open if it has the function, whose address is kept. */
		void *handle = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);

		found = handle ? dlsym(handle, name) : NULL;
		if (handle && !found)
			dlclose(handle);
	}
	dlerror(); /* NOLINT(bugprone-unused-return-value): it clears the error. */
	return found;
}

/*
 * All at once, and early: dlsym() is no call for a signal handler, and it may call free() for an
 * earlier error.
 */
static void resolve(const struct dsu_module *module)
{
	bool missed = false;

	if (__atomic_exchange_n(module->resolved, 1, __ATOMIC_RELAXED))
		return;
	for (struct dsu_real *const *real = module->reals; real < module->reals_end; real++) {
		(*real)->address = module->find_next((*real)->symbol);
		missed |= !(*real)->address;
	}
	if (missed)
		dlerror(); /* NOLINT(bugprone-unused-return-value): it clears the error. */
}

void dsu_module_start(const struct dsu_module *module)
{
	int errnum = errno;

	resolve(module);
	register_probes(module);
	errno = errnum;
}

void *dsu_module_find(const struct dsu_module *module, struct dsu_real *real)
{
	int errnum = errno;
	void *found;

	resolve(module);
	found = real->address				?:
			module->find_next(real->symbol) ?:
							  search_local_objects(real->symbol, module);
	if (!found) {
		dprintf(STDERR_FILENO, "dsutrace: %s was called, but no library has it\n",
			real->symbol);
		_exit(127);
	}
	real->address = found;
	errno = errnum;
	return found;
}
