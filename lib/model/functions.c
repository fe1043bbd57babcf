// SPDX-License-Identifier: MIT
#include "model/model.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <unistd.h>
#include "base/demangle.h"
#include "base/file.h"
#include "catalog/symbols.h"

#define BUILD_ID_MAX 64

struct file {
	char *path;
	bool was_read;
	/* This is NULL if the file is no ELF file here. */
	Elf *elf;
	dsu_functions functions;
};

struct mapping {
	uint64_t address, size;
	struct file *file;
	uint8_t build_id[BUILD_ID_MAX];
	size_t build_id_size;
};

struct process {
	/* This changes whenever an address may have come to stand for another function. */
	uint64_t layout;
	DSU_VECTOR(struct mapping) mappings;
};

/* This gives NULL if memory is short. */
static void *entry_for(struct dsu_model *model, struct dsu_table *table, struct dsu_key key,
		       size_t size)
{
	void *entry = dsu_table_get(table, key) ?: calloc(1, size);

	if (entry && dsu_table_put(table, key, entry))
		return entry;
	free(entry);
	model->timeline->out_of_memory = true;
	return NULL;
}

static struct process *process_of(struct dsu_model *model, const struct dsu_thread *thread)
{
	struct dsu_function_names *names = &model->functions;
	struct dsu_key key = { model->threads.sources[thread->source->index].scope,
			       (uint64_t)thread->pid_namespace << 32 | thread->pid };
	struct process *process = entry_for(model, &names->processes, key, sizeof(*process));

	if (process && !process->layout)
		process->layout = ++names->last_layout;
	return process;
}

static void map_file(struct dsu_model *model, struct process *process, uint64_t address,
		     uint64_t size, const char *path)
{
	struct file *file = entry_for(model, &model->functions.files,
				      dsu_key_of(path, strlen(path)), sizeof(*file));

	if (!file)
		return;
	file->path = file->path ?: strdup(path);
	for (size_t i = process->mappings.count; i--;) {
		struct mapping *old = &process->mappings.items[i];

		if (old->file == file && old->address == address)
			return;
		if (address - old->address < old->size || old->address - address < size) {
			*old = process->mappings.items[--process->mappings.count];
			process->layout = ++model->functions.last_layout;
		}
	}
	model->timeline->out_of_memory |=
		!file->path ||
		!dsu_vector_push(&process->mappings, (struct mapping){ .address = address,
								       .size = size,
								       .file = file });
}

void dsu_function_names_take(struct dsu_model *model, const struct dsu_event *event,
			     const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_thread_of(model, event);
	/* Without pids one process's files would name another's functions. */
	struct process *process = thread && thread->pid ? process_of(model, thread) : NULL;
	uint64_t address = dsu_slot_number(meaning, event, DSU_SLOT_ADDRESS);

	if (!process)
		return;
	if (meaning->role == DSU_ROLE_FILE_MAPPED) {
		uint64_t size = dsu_slot_number(meaning, event, DSU_SLOT_SIZE);

		map_file(model, process, address, size,
			 dsu_slot_text(meaning, event, DSU_SLOT_PATH));
		return;
	}
	dsu_vector_for_each(mapping, &process->mappings) {
		const struct dsu_value *bytes =
			mapping->address == address ? dsu_slot(meaning, event, DSU_SLOT_BUILD_ID) :
						      NULL;

		if (!bytes)
			continue;
		mapping->build_id_size = MIN(bytes->span - 1, BUILD_ID_MAX);
		for (size_t i = 0; i < mapping->build_id_size; i++)
			mapping->build_id[i] = dsu_value_unsigned(&bytes[i + 1]);
	}
}

static void read_file(struct dsu_model *model, struct file *file)
{
	uint64_t size;
	int fd;
	struct dsu_error *err = dsu_open_regular(file->path, &fd, &size);

	file->was_read = true;
	if (err) {
		dsu_error_free(err);
		return;
	}
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (file->elf) {
		model->timeline->out_of_memory |= !dsu_elf_functions(file->elf, &file->functions);
		/* This reads the notes, which libelf then keeps. */
		dwelf_elf_gnu_build_id(file->elf, &(const void *){ NULL });
		elf_cntl(file->elf, ELF_C_FDDONE);
	}
	close(fd);
}

/* A file without a build id may have been built anew since, so it names nothing. */
static const char *symbol_in(struct dsu_model *model, const struct mapping *mapping,
			     uint64_t address)
{
	struct file *file = mapping->file;
	const struct dsu_function *function;
	const void *build_id;
	GElf_Ehdr header;

	if (!file->was_read && mapping->build_id_size)
		read_file(model, file);
	if (!file->elf || !mapping->build_id_size || !gelf_getehdr(file->elf, &header) ||
	    dwelf_elf_gnu_build_id(file->elf, &build_id) != (ssize_t)mapping->build_id_size ||
	    memcmp(build_id, mapping->build_id, mapping->build_id_size) != 0)
		return NULL;
	function = dsu_function_at(&(struct dsu_catalog){ .functions = file->functions },
				   header.e_type == ET_DYN ? address - mapping->address : address);
	return function ? function->name : NULL;
}

/* The caller frees it. */
static char *name_at(struct dsu_model *model, const struct process *process, uint64_t address)
{
	dsu_vector_for_each(mapping, &process->mappings) {
		const char *symbol = address - mapping->address < mapping->size ?
					     symbol_in(model, mapping, address) :
					     NULL;

		if (symbol)
			return dsu_function_name(symbol);
	}
	return dsu_format("%#" PRIx64, address);
}

uint32_t dsu_function_span(struct dsu_model *model, const struct dsu_thread *thread,
			   const struct dsu_event *event, const struct dsu_class_meaning *edge)
{
	struct dsu_table *spans = &model->functions.spans;
	const struct process *process = process_of(model, thread);
	struct dsu_key key = { process ? process->layout : 0,
			       dsu_slot_number(edge->meaning, event, DSU_SLOT_ADDRESS) };
	int32_t span = (int32_t)(intptr_t)dsu_table_get(spans, key) - 1;
	__autofree char *function = NULL, *name = NULL;

	if (likely(span >= 0))
		return span;
	if (!process || spans->count == DSU_FUNCTION_SPANS_MAX)
		return edge->span;
	function = name_at(model, process, key.low);
	name = function ? dsu_format("%s:%s", dsu_span_name(model, edge->span), function) : NULL;
	if (name)
		span = dsu_add_span(model->vocabulary, name,
				    model->vocabulary->span_traits.items[edge->span]);
	if (span >= 0 && dsu_table_put(spans, key, (void *)(intptr_t)(span + 1)))
		return span;
	model->timeline->out_of_memory = true;
	return edge->span;
}

void dsu_function_names_free(struct dsu_function_names *names)
{
	for (size_t i = 0; i < names->processes.capacity; i++) {
		struct process *process = names->processes.slots[i].value;

		if (process)
			free(process->mappings.items);
	}
	for (size_t i = 0; i < names->files.capacity; i++) {
		struct file *file = names->files.slots[i].value;

		if (!file)
			continue;
		elf_end(file->elf);
		free(file->functions.items);
		free(file->path);
	}
	dsu_table_free(&names->processes, true);
	dsu_table_free(&names->files, true);
	dsu_table_free(&names->spans, false);
}
