// SPDX-License-Identifier: MIT
/*
 * Applying the patches that the recorder works out. An object is patched before any of its code
 * has been given to a second thread: at start-up, or from the loader's hook for debuggers, which
 * is called with the loader's lock held.
 */
#include <link.h>
#include "runtime.h"

#define OBJECTS_MAX 8192
#define REACH ((uintptr_t)INT32_MAX)
#define SEARCH_STEP (1UL << 20)
/* The heap grows upwards from a program's end. */
#define HEAP_ROOM (1UL << 30)

static struct object {
	const struct link_map *map;
	uint8_t *code;
	size_t code_size;
	bool present;
} objects[OBJECTS_MAX];
static size_t object_count;

static uint8_t *map_within(uintptr_t hint, size_t size, uintptr_t lowest, uintptr_t highest)
{
	uintptr_t at = dsu_syscall(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if ((long)at < 0)
		return NULL;
	if (at >= lowest && at + size <= highest)
		return (uint8_t *)at;
	dsu_syscall(SYS_munmap, at, size);
	return NULL;
}

/* Where 32 bits reach all of @start to @end. */
static uint8_t *map_near(uintptr_t start, uintptr_t end, size_t size)
{
	uintptr_t lowest = end > REACH + SEARCH_STEP ? end - REACH : SEARCH_STEP;
	uintptr_t highest = start + REACH;
	uint8_t *code = NULL;

	for (uintptr_t at = start; !code && at >= lowest + size; at -= SEARCH_STEP)
		code = map_within(at - size, size, lowest, highest);
	for (uintptr_t at = end + HEAP_ROOM; !code && at + size <= highest; at += SEARCH_STEP)
		code = map_within(at, size, lowest, highest);
	return code;
}

static void install_code(uint8_t *code, uintptr_t base, const struct dsu_patch_set *set)
{
	const uint32_t *fixups = (const void *)((const struct dsu_patch *)(set + 1) + set->patches);
	const uint8_t *original = (const uint8_t *)(fixups + set->fixups);

	for (uint32_t i = 0; i < set->code_size; i++)
		code[i] = original[i];
	*(const void **)code = dsu_call_gate;
	for (uint32_t i = 0; i < set->fixups; i++) {
		uint32_t distance;

		__builtin_memcpy(&distance, code + fixups[i], sizeof(distance));
		distance += base - (uintptr_t)code;
		__builtin_memcpy(code + fixups[i], &distance, sizeof(distance));
	}
}

static bool is_as_in_the_file(const uint8_t *function, const struct dsu_patch *patch)
{
	for (int i = 0; i < DSU_JUMP_SIZE; i++) {
		if (function[i] != patch->original[i])
			return false;
	}
	return true;
}

/* Gives what went wrong, or NULL. */
static const char *apply(struct object *object, const struct dsu_patch_set *set)
{
	const struct dsu_patch *patches = (const void *)(set + 1);
	uintptr_t base = object->map->l_addr, text = base + set->text_start;
	size_t text_size = set->text_end - set->text_start;
	const char *fault = NULL;

	object->code_size = roundup(set->code_size, DSU_PAGE_SIZE);
	object->code =
		map_near(base + set->object_start, base + set->object_end, object->code_size);
	if (!object->code)
		return "there is no free memory within 2 GiB of it";
	install_code(object->code, base, set);
	if (dsu_syscall(SYS_mprotect, object->code, object->code_size, PROT_READ | PROT_EXEC) ||
	    dsu_syscall(SYS_mprotect, text, text_size, PROT_READ | PROT_WRITE | PROT_EXEC))
		return "the system does not let its code be changed";
	for (const struct dsu_patch *patch = patches; patch < patches + set->patches; patch++) {
		uint8_t *function = (uint8_t *)(base + patch->address);

		if (is_as_in_the_file(function, patch))
			dsu_write_jump(function, object->code + patch->thunk);
		else
			fault = "some differ in memory from the file, as under a debugger";
	}
	dsu_syscall(SYS_mprotect, text, text_size, PROT_READ | PROT_EXEC);
	return fault;
}

static void patch_object(struct object *object)
{
	static char text[2 * PATH_MAX];
	char *end = dsu_copy_text(
		text, *object->map->l_name ? object->map->l_name : dsu_loaded_program, PATH_MAX);
	struct dsu_question question = { .kind = DSU_REQUEST_PATCHES,
					 .data = text,
					 .size = end - text };
	const char *fault;
	long error;

	/* What has come through a descriptor is one of our own libraries. */
	if (dsu_recording_is_over() || dsu_has_stopped || dsu_after(text, DSU_DESCRIPTOR_PATH))
		return;
	error = dsu_ask(&question);
	if (error)
		dsu_report_untraced(
			"it could not ask the recorder, so -f misses one of its libraries");
	if (!question.body)
		return;
	fault = apply(object, question.body);
	dsu_syscall(SYS_munmap, question.body, question.answer.size);
	if (fault &&
	    dsu_ask(&(struct dsu_question){ .kind = DSU_REQUEST_COMPLAIN,
					    .data = text,
					    .size = dsu_copy_text(end, fault, PATH_MAX) - text }))
		dsu_report_untraced(fault);
}

static void note_object(const struct link_map *map)
{
	for (size_t i = 0; i < object_count; i++) {
		if (objects[i].map == map) {
			objects[i].present = true;
			return;
		}
	}
	if (object_count == OBJECTS_MAX) {
		dsu_report_untraced("it has more than 8,192 libraries, and -f misses the rest");
		return;
	}
	objects[object_count] = (struct object){ .map = map, .present = true };
	patch_object(&objects[object_count++]);
}

void dsu_patch_objects(void)
{
	size_t kept = 0;

	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		note_object(map);
	for (struct object *object = objects; object < objects + object_count; object++) {
		if (object->present) {
			object->present = false;
			objects[kept++] = *object;
		} else if (object->code && !dsu_has_stopped) {
			dsu_syscall(SYS_munmap, object->code, object->code_size);
		}
	}
	object_count = kept;
}
