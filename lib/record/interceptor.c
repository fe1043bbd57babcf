// SPDX-License-Identifier: MIT
#include "record/interceptor.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include "base/file.h"
#include "base/socket.h"
#include "base/units.h"
#include "plugin/modules.h"

#define REFUSALS_SAID 10
#define REFUSALS_FILE "unpatched.txt"
#define REAP_PERIOD_MS 500
/* For a process that is stopped in the middle of a request. */
#define PATIENCE_S 10

static void refuse(struct dsu_patcher *patcher, const char *object, const char *function,
		   const char *reason)
{
	struct dsu_interceptor *self = container_of(patcher, struct dsu_interceptor, patcher);
	__autofree char *path = dsu_format("%s/" REFUSALS_FILE, self->plan->folder);

	if (!self->refused++ && path)
		self->refusals = fopen(path, "we");
	if (self->refusals)
		fprintf(self->refusals, "%s: %s: %s\n", object, function, reason);
	if (self->refused <= REFUSALS_SAID || !self->refusals)
		dsu_say("%s: not patching %s: %s", object, function, reason);
}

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

struct dsu_error *dsu_interceptor_prepare(struct dsu_interceptor *self,
					  const struct dsu_record_plan *plan)
{
	char *path;

	if (!dsu_plan_intercepts(plan))
		return NULL;
	self->plan = plan;
	self->patcher = (struct dsu_patcher){ .probes = &self->commons.probes, .refuse = refuse };
	self->commons = (struct dsu_process_commons){
		.folder = plan->folder,
		.size_limit = plan->size_limit,
		.settings = { .ring_size = plan->thread_ring_size,
			      .lossy = plan->lossy,
			      .has_functions = plan->functions.count },
		.probes.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	DSU_TRY(dsu_find_runtime(&path));
	DSU_TRY(add_library(self, path));
	dsu_vector_for_each(name, &plan->modules) {
		DSU_TRY(dsu_find_module(*name, &path));
		DSU_TRY(add_library(self, path));
	}
	DSU_TRY(dsu_program_prepare(*plan->command, &self->libraries));
	return dsu_patcher_add_patterns(&self->patcher, &plan->functions);
}

/* After an exec, the process that comes again is done with its old rings. */
static void reap(struct dsu_interceptor *self, pid_t again)
{
	for (size_t i = self->processes.count; i--;) {
		struct dsu_process **process = &self->processes.items[i];

		if (dsu_process_is_over(*process) || dsu_process_id(*process) == again) {
			dsu_process_finish(*process);
			*process = self->processes.items[--self->processes.count];
		}
	}
}

/* @fd is -1 for none. Whoever has gone needs no answer. */
static void send_answer(int socket, uint32_t value, const void *body, size_t size, int fd)
{
	struct dsu_answer answer = { value, size };
	union dsu_fd_message control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &answer, sizeof(answer) },
				  .msg_iovlen = 1,
				  .msg_control = fd < 0 ? NULL : &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (sendmsg(socket, &message, MSG_NOSIGNAL) > 0 && size)
		dsu_write_all(socket, body, size);
}

static struct dsu_error *attach(struct dsu_interceptor *self, int socket, pid_t pid)
{
	struct dsu_process *process;
	int memory;

	if (!self->commons.started)
		dsu_allow_many_files();
	reap(self, pid);
	DSU_TRY(dsu_process_start(&self->commons, pid, &process, &memory));
	if (!dsu_vector_push(&self->processes, process)) {
		dsu_process_finish(process);
		return dsu_no_memory();
	}
	send_answer(socket, 0, NULL, 0, memory);
	return NULL;
}

/* @given is as the loader has it. */
static struct dsu_error *send_patches(struct dsu_interceptor *self, int socket, pid_t pid,
				      const char *given)
{
	__autofree char *path = *given == '/' ? strdup(given) :
				*given	      ? dsu_format("/proc/%d/cwd/%s", pid, given) :
						dsu_format("/proc/%d/exe", pid);
	__autofree char *program = path && !*given ? realpath(path, NULL) : NULL;
	const struct dsu_patch_answer *answer;

	if (!path)
		return dsu_no_memory();
	/* The vDSO has a name, but no file. */
	if (*given && !strchr(given, '/') && access(path, F_OK))
		return NULL;
	DSU_TRY(dsu_patcher_answer(&self->patcher, path, basename(program ?: path), &answer));
	send_answer(socket, 0, answer->bytes, answer->size, -1);
	return NULL;
}

static struct dsu_error *answer_request(struct dsu_interceptor *self, int socket)
{
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	__autofree char *text = NULL;
	struct dsu_request request;
	struct ucred peer;
	uint32_t first;

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) ||
	    recv(socket, &request, sizeof(request), MSG_WAITALL) != sizeof(request))
		return NULL;
	if (request.size > DSU_REQUEST_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"process %d: a module's names take more than %d MiB; split it",
				peer.pid, DSU_REQUEST_MAX >> 20);
	text = calloc(request.size + 2, 1);
	if (!text)
		return dsu_no_memory();
	if (request.size && recv(socket, text, request.size, MSG_WAITALL) != request.size)
		return NULL;
	switch (request.kind) {
	case DSU_REQUEST_ATTACH:
		return attach(self, socket, peer.pid);
	case DSU_REQUEST_PROBES:
		first = dsu_probes_add_module(&self->commons.probes, text, request.size);
		send_answer(socket, first, NULL, 0, -1);
		return NULL;
	case DSU_REQUEST_PATCHES:
		return send_patches(self, socket, peer.pid, text);
	case DSU_REQUEST_COMPLAIN:
		return dsu_fail(DSU_ERROR_SYSTEM, "process %d: functions of %s are not patched: %s",
				peer.pid, *text ? text : "the program", text + strlen(text) + 1);
	default:
		return NULL;
	}
}

/* Until the listener is shut down. */
static void *serve(void *context)
{
	struct dsu_interceptor *self = context;
	struct pollfd watched = { .fd = self->listener, .events = POLLIN };

	while (!(watched.revents & POLLHUP)) {
		struct dsu_error *err;
		int socket;

		poll(&watched, 1, self->processes.count ? REAP_PERIOD_MS : -1);
		reap(self, 0);
		if (watched.revents != POLLIN)
			continue;
		socket = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
		if (socket < 0) {
			/* Descriptors come free as processes end. */
			usleep(1000);
			continue;
		}
		err = answer_request(self, socket);
		close(socket);
		if (err)
			__atomic_store_n(&self->commons.failed, true, __ATOMIC_RELAXED);
		dsu_say_error(err);
	}
	return NULL;
}

static struct dsu_error *preload(const struct dsu_interceptor *self, const char *library)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	__autofree char *link = dsu_format("%s/%s", self->scratch, basename(library));
	__autofree char *list = NULL;

	/* The loader's list knows no quoting. */
	if (link && strpbrk(library, " :")) {
		if (symlink(library, link))
			return dsu_fail_errno(errno, "%s", link);
		library = link;
	}
	list = dsu_format("%s%s%s", library, *others ? ":" : "", others);
	return link && list && !setenv("LD_PRELOAD", list, 1) ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_interceptor_start(struct dsu_interceptor *self,
					const struct dsu_capture_header *header)
{
	__autofree char *socket = NULL;
	int errnum;

	if (!self->plan)
		return NULL;
	dsu_process_commons_set_clock(&self->commons, header);
	DSU_TRY(dsu_make_scratch(&self->scratch));
	socket = dsu_format("%s/recorder", self->scratch);
	DSU_TRY(socket ? dsu_socket_listen(socket, &self->listener) : dsu_no_memory());
	self->listens = true;
	if (setenv(DSU_ENV_SOCKET, socket, 1))
		return dsu_no_memory();
	for (size_t i = self->libraries.count; i--;)
		DSU_TRY(preload(self, self->libraries.items[i]));
	errnum = pthread_create(&self->server, NULL, serve, self);
	self->serves = !errnum;
	return errnum ? dsu_fail_errno(errnum, "cannot start a thread") : NULL;
}

bool dsu_interceptor_is_full(const struct dsu_interceptor *self)
{
	return __atomic_load_n(&self->commons.is_full, __ATOMIC_RELAXED);
}

static void stop_serving(struct dsu_interceptor *self)
{
	if (self->serves) {
		shutdown(self->listener, SHUT_RDWR);
		pthread_join(self->server, NULL);
	}
	if (self->listens)
		close(self->listener);
	self->serves = self->listens = false;
	while (self->processes.count)
		dsu_process_finish(self->processes.items[--self->processes.count]);
}

bool dsu_interceptor_stop(struct dsu_interceptor *self)
{
	if (!self->plan)
		return true;
	stop_serving(self);
	if (dsu_interceptor_is_full(self))
		dsu_say("processes: --max-size is reached");
	if (!self->commons.started) {
		dsu_say("%s: nothing was traced; the loader ignores LD_PRELOAD for a set-user-ID program",
			*self->plan->command);
		return false;
	}
	dsu_vector_for_each(pattern, &self->patcher.patterns) {
		struct dsu_error *err = dsu_patcher_judge(&self->patcher, pattern);

		self->commons.failed |= err != NULL;
		dsu_say_error(err);
	}
	return !self->commons.failed;
}

void dsu_interceptor_summarise(const struct dsu_interceptor *self)
{
	const struct dsu_process_commons *commons = &self->commons;

	if (!self->plan)
		return;
	if (self->refused > REFUSALS_SAID && self->refusals)
		dsu_say("%zu functions were not patched; %s/" REFUSALS_FILE " says why",
			self->refused, self->plan->folder);
	dsu_say("%" PRIu64 " process%s: %" PRIu64 " events, %" PRIu64 " lost, %s",
		commons->captures, commons->captures == 1 ? "" : "es", commons->events,
		commons->lost, dsu_size_label(commons->written).text);
	if (commons->stalls)
		dsu_say("threads waited for the recorder %" PRIu64
			" times (dsu:stall); raise --thread-buffer-size, or trace fewer functions",
			commons->stalls);
}

void dsu_interceptor_free(struct dsu_interceptor *self)
{
	stop_serving(self);
	if (self->refusals)
		fclose(self->refusals);
	if (self->scratch)
		dsu_remove_tree(self->scratch);
	dsu_vector_for_each(path, &self->libraries)
		free(*path);
	dsu_patcher_free(&self->patcher);
	dsu_probes_free(&self->commons.probes);
	free(self->libraries.items);
	free(self->processes.items);
	free(self->scratch);
}
