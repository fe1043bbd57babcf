// SPDX-License-Identifier: MIT
/* What the recorder answers to each request of a traced process. */
#include "record/interceptor.h"

#include <fcntl.h>
#include <unistd.h>
#include "base/descriptors.h"
#include "base/file.h"
#include "functions/object.h"

void dsu_interceptor_refuse(struct dsu_patcher *patcher, const char *object, const char *function,
			    const char *reason)
{
	struct dsu_interceptor *self = container_of(patcher, struct dsu_interceptor, patcher);

	if (!self->refused++)
		self->refusals = fdopen(
			dsu_folder_create_part(self->commons.folder, DSU_REFUSALS_PART), "w");
	if (self->refusals)
		fprintf(self->refusals, "%s: %s: %s\n", object, function, reason);
	if (self->refused <= DSU_REFUSALS_SAID || !self->refusals)
		dsu_say("%s: not patching %s: %s", object, function, reason);
}

void dsu_interceptor_beat(struct dsu_request_server *server)
{
	struct dsu_interceptor *self = container_of(server, struct dsu_interceptor, server);

	__atomic_fetch_add(&self->untraced.family->heartbeat, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&self->processes_lock);
	for (size_t i = self->processes.count; i--;) {
		struct dsu_process **process = &self->processes.items[i];

		if (dsu_process_is_over(*process)) {
			dsu_process_finish(*process);
			*process = self->processes.items[--self->processes.count];
		}
	}
	pthread_mutex_unlock(&self->processes_lock);
}

/* Gives 0 or an errno. After an exec, the process that comes again is done with its old rings. */
static int start_process(struct dsu_interceptor *self, pid_t pid, int *memory)
{
	struct dsu_process **place = NULL;
	int errnum = ENOMEM;

	pthread_mutex_lock(&self->processes_lock);
	dsu_vector_for_each(process, &self->processes)
		place = dsu_process_id(*process) == pid ? process : place;
	if (!place && dsu_vector_push(&self->processes, NULL))
		place = &self->processes.items[self->processes.count - 1];
	if (place)
		errnum = dsu_process_start(&self->commons, pid, !self->first_pid, *place, place,
					   memory);
	if (place && !*place)
		self->processes.count--;
	if (!errnum && !self->first_pid)
		self->first_pid = pid;
	pthread_mutex_unlock(&self->processes_lock);
	return errnum;
}

/* A child of such a program may come and go unseen, so the recording cannot be proved whole. */
static void look_for_go(struct dsu_interceptor *self, pid_t pid)
{
	__autofree char *path = dsu_format("/proc/%d/exe", pid);
	struct dsu_object program = { .fd = -1 };

	if (path)
		dsu_error_free(dsu_object_open(&program, path));
	if (dsu_object_starts_programs_in_go(&program))
		dsu_untraced_note(&self->untraced, pid, NULL,
				  "it is written in Go, which calls the system and starts programs "
				  "past the C library");
	dsu_object_close(&program);
}

static void attach(struct dsu_interceptor *self, const struct dsu_client *client)
{
	int fds[] = { -1, self->untraced.family_fd };
	struct dsu_reply reply = { .fds = fds, .fd_count = 1 };
	int errnum = start_process(self, client->pid, fds);
	__autofree char *reason = NULL;

	if (client->request.kind == DSU_REQUEST_JOIN) {
		look_for_go(self, client->pid);
		reply = (struct dsu_reply){ 0, self->inheritance.items, self->inheritance.count,
					    fds, ARRAY_SIZE(fds) };
	}
	if (errnum) {
		reason = dsu_format("the recorder has reached a limit of ulimit -a: %s",
				    strerror(errnum));
		dsu_untraced_note(&self->untraced, client->pid, NULL, reason ?: "");
		dsu_client_answer(client, (struct dsu_reply){ 0 });
	} else if (!dsu_client_answer(client, reply)) {
		/* One that has been killed meanwhile has missed nothing. */
		if (errno != EPIPE || dsu_client_gave_up(client))
			dsu_untraced_note(&self->untraced, client->pid, NULL,
					  "the recorder was stopped when it began");
	}
	if (fds[0] >= 0)
		close(fds[0]);
}

static void lend_libraries(const struct dsu_interceptor *self, const struct dsu_client *client)
{
	int fds[DSU_LIBRARIES_MAX];
	size_t count = 0;

	dsu_vector_for_each(path, &self->libraries) {
		fds[count] = DSU_RETRY_FOR_DESCRIPTOR(open(*path, O_PATH | O_CLOEXEC));
		count += fds[count] >= 0;
	}
	dsu_client_answer(client, (struct dsu_reply){
					  .fds = fds,
					  .fd_count = count == self->libraries.count ? count : 0 });
	while (count)
		close(fds[--count]);
}

bool dsu_interceptor_answer_quickly(struct dsu_request_server *server,
				    const struct dsu_client *client)
{
	struct dsu_interceptor *self = container_of(server, struct dsu_interceptor, server);

	switch (client->request.kind) {
	case DSU_REQUEST_ATTACH:
	case DSU_REQUEST_JOIN:
		attach(self, client);
		return true;
	case DSU_REQUEST_PING:
		dsu_client_answer(client, (struct dsu_reply){ 0 });
		return true;
	case DSU_REQUEST_LIBRARIES:
		lend_libraries(self, client);
		return true;
	default:
		return false;
	}
}

/* Gives where we find the file that @pid's loader calls @given, in a new string. */
static char *locate(pid_t pid, const char *given)
{
	char *path = !*given	   ? dsu_format("/proc/%d/exe", pid) :
		     *given == '/' ? dsu_format("/proc/%d/root%s", pid, given) :
				     dsu_format("/proc/%d/cwd/%s", pid, given);

	/* That view is closed to us if the process has made itself undumpable. */
	if (!path || *given != '/' || !access(path, R_OK))
		return path;
	free(path);
	return strdup(given);
}

static struct dsu_error *find_patches(struct dsu_interceptor *self, const struct dsu_client *client,
				      struct dsu_reply *reply)
{
	const char *given = client->text;
	__autofree char *path = locate(client->pid, given);
	__autofree char *program = *given ? NULL : dsu_program_of(client->pid);
	const struct dsu_patch_answer *answer;

	if (!path)
		return dsu_no_memory();
	/* The vDSO has a name, but no file. */
	if (*given && !strchr(given, '/') && access(path, F_OK))
		return NULL;
	DSU_TRY(dsu_patcher_answer(&self->patcher, path, basename(program ?: given), &answer));
	*reply = (struct dsu_reply){ .body = answer->bytes, .size = answer->size };
	return NULL;
}

void dsu_interceptor_answer_slowly(struct dsu_request_server *server,
				   const struct dsu_client *client)
{
	struct dsu_interceptor *self = container_of(server, struct dsu_interceptor, server);
	const char *text = client->text;
	struct dsu_reply reply = { 0 };
	struct dsu_error *err = NULL;

	if (client->request.kind == DSU_REQUEST_PROBES)
		reply.value = dsu_event_ids_add_module(&self->commons.event_ids, text,
						       client->request.size);
	else if (client->request.kind == DSU_REQUEST_PATCHES)
		err = find_patches(self, client, &reply);
	else if (client->request.kind == DSU_REQUEST_COMPLAIN)
		err = dsu_fail(DSU_ERROR_SYSTEM, "functions of %s are not patched: %s",
			       *text ? text : "the program", text + strlen(text) + 1);
	else if (client->request.kind == DSU_REQUEST_UNTRACED)
		dsu_untraced_note(&self->untraced, client->pid, NULL, text);
	/* A process that has been killed while it asked has missed nothing. */
	if (dsu_client_answer(client, reply) && err) {
		dsu_untraced_note(&self->untraced, client->pid, NULL, dsu_error_message(err));
		self->missed_functions = true;
	}
	dsu_error_free(err);
}
