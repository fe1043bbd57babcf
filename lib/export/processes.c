// SPDX-License-Identifier: MIT
#include "export/processes.h"

/* A thread whose process is unknown is taken for one of its own. */
static const struct dsu_thread *leader_of(struct dsu_model *model, const struct dsu_thread *thread)
{
	return !thread->pid || thread->pid == thread->id ? thread :
							   dsu_thread_leader(model, thread);
}

static struct dsu_process *add_process(struct dsu_processes *processes, struct dsu_process like)
{
	struct dsu_process *process = malloc(sizeof(*process));

	if (!process || !dsu_vector_push(&processes->all, process)) {
		free(process);
		return NULL;
	}
	*process = like;
	process->index = processes->all.count - 1;
	return dsu_table_put(&processes->by_pid, (struct dsu_key){ 0, like.pid }, process) ?
		       process :
		       NULL;
}

struct dsu_process *dsu_process_of(struct dsu_processes *processes, struct dsu_model *model,
				   const struct dsu_thread *thread)
{
	const struct dsu_thread *leader = leader_of(model, thread);
	uint32_t pid = dsu_id_on_host(thread->source, thread->pid ?: thread->id);
	struct dsu_key key = { 0, leader ? leader->index : 0 };
	struct dsu_process *process = leader ? dsu_table_get(&processes->by_leader, key) : NULL;

	if (process)
		return process;
	process = dsu_table_get(&processes->by_pid, (struct dsu_key){ 0, pid });
	if (!process || (leader && process->has_leader))
		process = add_process(processes,
				      (struct dsu_process){ .pid = pid,
							    .reuses_pid = process,
							    .first_thread = thread->index });
	if (!process || !leader)
		return process;
	process->has_leader = true;
	return dsu_table_put(&processes->by_leader, key, process) ? process : NULL;
}

bool dsu_process_take_name(struct dsu_process *process, struct dsu_model *model,
			   const struct dsu_thread *thread)
{
	const struct dsu_thread *leader = leader_of(model, thread);
	const char *name = thread->process ? thread->process->title : leader ? leader->name : "";
	char *copy;

	process->is_named_by_leader |= *name;
	if (!process->is_named_by_leader && thread->index == process->first_thread)
		name = thread->name;
	if (!*name || (process->name && !strcmp(process->name, name)))
		return false;
	copy = strdup(name);
	model->timeline->out_of_memory |= !copy;
	if (!copy)
		return false;
	free(process->name);
	process->name = copy;
	return true;
}

void dsu_processes_free(struct dsu_processes *processes)
{
	dsu_vector_for_each(process, &processes->all) {
		free((*process)->name);
		free(*process);
	}
	free(processes->all.items);
	dsu_table_free(&processes->by_pid, false);
	dsu_table_free(&processes->by_leader, false);
}
