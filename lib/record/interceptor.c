// SPDX-License-Identifier: MIT
#include "record/interceptor.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/units.h"
#include "plugin/modules.h"

#define FLUSH_POLL_US 1000

/* Takes @path over. A module that is named twice would wrap its own wrappers. */
static struct dsu_error *add_library(struct dsu_interceptor *self, char *path)
{
	bool known = false;

	dsu_vector_for_each(other, &self->libraries)
		known |= path && !strcmp(*other, path);
	if (path && !known && dsu_vector_push(&self->libraries, path))
		return NULL;
	free(path);
	return known ? NULL : dsu_no_memory();
}

static struct dsu_error *prepare(struct dsu_interceptor *self, const struct dsu_record_plan *plan)
{
	char *path;

	self->plan = plan;
	self->processes_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	self->patcher = (struct dsu_patcher){ .event_ids = &self->commons.event_ids,
					      .refuse = dsu_interceptor_refuse };
	self->commons = (struct dsu_process_commons){
		.flight_size = plan->flight_size,
		.settings = { .lossy = plan->lossy,
			      .has_functions = plan->functions.count,
			      .has_modules = plan->modules.count },
		.event_ids.lock = PTHREAD_MUTEX_INITIALIZER,
		.flight_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	TAILQ_INIT(&self->commons.held);
	dsu_process_commons_set_rings(&self->commons, plan->thread_ring_size);
	DSU_TRY(dsu_find_runtime(&path));
	DSU_TRY(add_library(self, path));
	dsu_vector_for_each(name, &plan->modules) {
		DSU_TRY(dsu_find_module(*name, &path));
		DSU_TRY(add_library(self, path));
	}
	if (self->libraries.count > DSU_LIBRARIES_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "-t: takes at most %d modules; join some",
				DSU_LIBRARIES_MAX - 1);
	DSU_TRY(dsu_program_prepare(*plan->command, &self->libraries));
	return dsu_patcher_add_patterns(&self->patcher, &plan->functions);
}

/* Adds @library to the list that ends @self->inheritance. */
static struct dsu_error *list_library(struct dsu_interceptor *self, const char *library)
{
	__autofree char *link = dsu_format("%s/%s", self->scratch, basename(library));

	/* The loader's list knows no quoting. */
	if (link && strpbrk(library, " :")) {
		if (symlink(library, link))
			return dsu_fail_errno(errno, "%s", link);
		library = link;
	}
	return link && dsu_bytes_append(&self->inheritance, library, strlen(library)) &&
			       dsu_vector_push(&self->inheritance, ':') ?
		       NULL :
		       dsu_no_memory();
}

static struct dsu_error *preload(struct dsu_interceptor *self)
{
	const char *others = getenv("LD_PRELOAD") ?: "", *cuda = getenv(DSU_ENV_CUDA) ?: "";
	__autofree char *list = NULL;
	struct stat loader = { 0 };

	stat(DSU_LOADER_PATH, &loader);
	if (!dsu_bytes_append(&self->inheritance,
			      &(struct dsu_inheritance){ loader.st_size, loader.st_mtime },
			      sizeof(struct dsu_inheritance)))
		return dsu_no_memory();
	dsu_vector_for_each(library, &self->libraries)
		DSU_TRY(list_library(self, *library));
	self->inheritance.items[self->inheritance.count - 1] = '\0';
	list = dsu_format("%s%s%s",
			  (char *)self->inheritance.items + sizeof(struct dsu_inheritance),
			  *others ? ":" : "", others);
	return list && dsu_bytes_append(&self->inheritance, cuda, strlen(cuda) + 1) &&
			       !setenv("LD_PRELOAD", list, true) ?
		       NULL :
		       dsu_no_memory();
}

static struct dsu_error *start(struct dsu_interceptor *self,
			       const struct dsu_capture_header *header, struct dsu_folder *folder,
			       struct dsu_watcher *watcher, uint64_t size_limit)
{
	self->commons.folder = folder;
	self->commons.watcher = watcher;
	self->commons.size_limit = size_limit;
	self->server = (struct dsu_request_server){
		.answer_quickly = dsu_interceptor_answer_quickly,
		.answer_slowly = dsu_interceptor_answer_slowly,
		.beat = dsu_interceptor_beat,
	};
	dsu_process_commons_set_clock(&self->commons, header);
	DSU_TRY(dsu_untraced_init(&self->untraced, &self->commons));
	DSU_TRY(dsu_make_scratch(&self->scratch));
	DSU_TRY(preload(self));
	return dsu_request_server_start(&self->server, self->scratch);
}

static bool is_attached(pid_t pid, void *context)
{
	struct dsu_interceptor *self = context;
	bool found = false;

	pthread_mutex_lock(&self->processes_lock);
	dsu_vector_for_each(process, &self->processes)
		found |= dsu_process_id(*process) == pid;
	pthread_mutex_unlock(&self->processes_lock);
	return found;
}

static void tend(struct dsu_interceptor *self, const struct dsu_descendants *descendants)
{
	if (!self->scratch)
		return;
	dsu_untraced_take_suspects(&self->untraced, false);
	dsu_untraced_search(&self->untraced, descendants, is_attached, self);
}

static void dump(struct dsu_interceptor *self, bool up_to_now)
{
	struct dsu_process_commons *commons = &self->commons;

	if (up_to_now)
		dsu_processes_dump(commons,
				   dsu_process_clock_sample(commons->settings.counts_cycles).time);
	__atomic_fetch_add(&commons->flushes_wanted, 1, __ATOMIC_SEQ_CST);
	for (bool done = false; !done; usleep(FLUSH_POLL_US)) {
		done = true;
		pthread_mutex_lock(&self->processes_lock);
		dsu_vector_for_each(process, &self->processes)
			done &= dsu_process_has_flushed(*process);
		pthread_mutex_unlock(&self->processes_lock);
	}
}

static bool is_full(const struct dsu_interceptor *self)
{
	return __atomic_load_n(&self->commons.is_full, __ATOMIC_RELAXED);
}

static void stop_serving(struct dsu_interceptor *self)
{
	if (self->untraced.family)
		__atomic_store_n(&self->untraced.family->closed, true, __ATOMIC_SEQ_CST);
	dsu_request_server_stop(&self->server);
	dsu_vector_for_each(process, &self->processes)
		dsu_process_ask_to_end(*process);
	while (self->processes.count)
		dsu_process_finish(self->processes.items[--self->processes.count]);
	if (self->scratch)
		dsu_remove_tree(self->scratch);
	free(self->scratch);
	self->scratch = NULL;
}

/* This keeps a recording readable that has ended before its command could join it. */
static void write_empty_capture(struct dsu_interceptor *self, pid_t pid)
{
	struct dsu_process_commons *commons = &self->commons;
	struct dsu_process_file *file =
		dsu_process_file_open(commons, pid, *self->plan->command, true);

	if (!file) {
		dsu_processes_fail(commons, dsu_no_memory());
		return;
	}
	dsu_process_file_put_sample(file,
				    dsu_process_clock_sample(commons->settings.counts_cycles));
	dsu_process_file_end(file);
}

static void detach(struct dsu_interceptor *self, const struct dsu_recorded_command *command)
{
	pid_t pid = command->original_pid;

	stop_serving(self);
	dsu_untraced_take_suspects(&self->untraced, true);
	if (self->first_pid == pid ||
	    dsu_table_get(&self->untraced.reported, (struct dsu_key){ 0, pid }))
		return;
	if (command->pid && dsu_may_be_loading_tracer(pid))
		write_empty_capture(self, pid);
	else
		dsu_untraced_note(&self->untraced, pid, *self->plan->command,
				  "it could not be loaded, or ignores LD_PRELOAD as a set-user-ID "
				  "program does");
}

static struct dsu_error *end_refusals(struct dsu_interceptor *self)
{
	FILE *refusals = self->refusals;

	self->refusals = NULL;
	if (refusals && fclose(refusals))
		return dsu_fail_errno(errno, "%s/" DSU_REFUSALS_PART, self->plan->folder);
	return refusals ? dsu_folder_end_files(self->commons.folder, DSU_REFUSALS_PART) : NULL;
}

static bool finish(struct dsu_interceptor *self, bool is_early)
{
	bool failed = self->missed_functions;

	dsu_processes_finish(&self->commons);
	dsu_processes_fail(&self->commons, end_refusals(self));
	if (is_full(self))
		dsu_say("processes: --max-size is reached");
	if (!self->first_pid) {
		dsu_say("%s: nothing was traced", *self->plan->command);
		return !self->untraced.count;
	}
	dsu_vector_for_each(pattern, &self->patcher.patterns) {
		struct dsu_error *err = dsu_patcher_judge(&self->patcher, pattern);

		if (err && is_early && !pattern->matched) {
			dsu_say_unmatched_so_far(err);
		} else {
			failed |= err != NULL;
			dsu_say_error(err);
		}
	}
	return !failed && !self->commons.failures;
}

static bool add_names(const struct dsu_interceptor *self, dsu_strings *names)
{
	const struct dsu_event_ids *ids = &self->commons.event_ids;

	dsu_vector_for_each(place, &ids->places) {
		if (!dsu_vector_push(names, (const char *)ids->descriptions.items + place->offset))
			return false;
	}
	return true;
}

static void summarise(const struct dsu_interceptor *self)
{
	const struct dsu_process_commons *commons = &self->commons;
	uint64_t traced = commons->captures -
			  MIN(commons->captures, self->untraced.count + !!commons->unfiled);
	char left_out[48] = "";

	if (self->refused > DSU_REFUSALS_SAID)
		dsu_say("%zu functions were not patched; %s/" DSU_REFUSALS_PART " says why",
			self->refused, self->plan->folder);
	if (commons->skipped)
		sprintf(left_out, ", %" PRIu64 " left out", commons->skipped);
	if (commons->failures)
		dsu_say("processes: not all events could be written; 'dsutrace info' counts those that were");
	else
		dsu_say("%" PRIu64 " process%s: %" PRIu64 " events, %" PRIu64 " lost%s, %s", traced,
			traced == 1 ? "" : "es", commons->events, commons->lost, left_out,
			dsu_size_label(commons->written).text);
	if (commons->stalls)
		dsu_say("threads waited for the recorder %" PRIu64
			" times (dsu:stall); raise --thread-buffer-size, or trace fewer functions",
			commons->stalls);
	dsu_untraced_summarise(&self->untraced);
}

static void release(struct dsu_interceptor *self)
{
	stop_serving(self);
	dsu_untraced_free(&self->untraced);
	dsu_vector_for_each(path, &self->libraries)
		free(*path);
	dsu_patcher_free(&self->patcher);
	dsu_event_ids_free(&self->commons.event_ids);
	free(self->libraries.items);
	free(self->inheritance.items);
	free(self->processes.items);
}

const struct dsu_interceptor_ops dsu_interceptor_ops = {
	.prepare = prepare,
	.start = start,
	.tend = tend,
	.dump = dump,
	.is_full = is_full,
	.detach = detach,
	.finish = finish,
	.add_names = add_names,
	.summarise = summarise,
	.release = release,
};
