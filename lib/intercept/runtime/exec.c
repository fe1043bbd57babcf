// SPDX-License-Identifier: MIT
/*
 * Following a process into the programs that it executes, whatever environment it gives them.
 * This may run in the child of a vfork(), on a small stack, so it keeps nothing and takes no lock.
 */
#include <fcntl.h>
#include <unistd.h>
#include "runtime.h"

/* A larger environment is mapped. */
#define STACK_ROOM_MAX 8192
#define DESCRIPTOR_PATH_SIZE (sizeof(DSU_DESCRIPTOR_PATH) + 11)

struct exec {
	/* This is AT_FDCWD, with no flags, for execve(). */
	int folder, flags;
	const char *path;
	char *const *argv, *const *environment;
	/* The new program will know itself by this name. */
	const char *name;
	int library_fds[DSU_LIBRARIES_MAX];
	size_t library_fd_count;
};

/* After a vfork() this stays behind in the parent, whose thread frees it the next time. */
static __thread struct {
	void *start;
	size_t size;
} last_room;

static long call_kernel(const struct exec *exec, char *const *environment)
{
	if (exec->folder == AT_FDCWD && !exec->flags)
		return dsu_syscall(SYS_execve, exec->path, exec->argv, environment);
	return dsu_syscall(SYS_execveat, exec->folder, exec->path, exec->argv, environment,
			   exec->flags);
}

static long exec_with(const struct exec *exec, const char *libraries)
{
	size_t size = dsu_environment_room(exec->environment, libraries);
	void *room;

	if (size <= STACK_ROOM_MAX) {
		room = __builtin_alloca(size);
	} else {
		if (last_room.start)
			dsu_syscall(SYS_munmap, last_room.start, last_room.size);
		room = last_room.start = dsu_allocate(size);
		last_room.size = size;
	}
	if (!room)
		return -ENOMEM;
	return call_kernel(exec, dsu_rewrite_environment(room, exec->environment, libraries));
}

/* access() goes by the real user and without capabilities, as the new program will. */
static bool can_read_all(const char *list)
{
	while (*list) {
		size_t length = dsu_path_length(list);
		char path[512];

		dsu_copy_text(path, list, MIN(length + 1, sizeof(path)));
		if (dsu_syscall(SYS_access, path, R_OK))
			return false;
		list += length + (list[length] != '\0');
	}
	return true;
}

static void keep_descriptors(const int *fds, size_t count, void *context)
{
	struct exec *exec = context;

	for (size_t i = 0; i < count; i++) {
		exec->library_fds[i] = fds[i];
		dsu_syscall(SYS_fcntl, fds[i], F_SETFD, 0);
	}
	exec->library_fd_count = count;
}

static void close_descriptors(struct exec *exec)
{
	while (exec->library_fd_count)
		dsu_syscall(SYS_close, exec->library_fds[--exec->library_fd_count]);
}

/* Gives @list, which then names the libraries by their descriptors, or NULL. */
static const char *borrow_libraries(struct exec *exec, char *list)
{
	char *at = list;

	*list = '\0';
	if (dsu_ask(&(struct dsu_question){ .kind = DSU_REQUEST_LIBRARIES,
					    .take_descriptors = keep_descriptors,
					    .context = exec }))
		return NULL;
	for (size_t i = 0; i < exec->library_fd_count; i++) {
		at = dsu_copy_text(at, i ? ":" DSU_DESCRIPTOR_PATH : DSU_DESCRIPTOR_PATH, SIZE_MAX);
		at = dsu_put_number(at - 1, exec->library_fds[i], 10, 1);
	}
	if (can_read_all(list))
		return list;
	close_descriptors(exec);
	return NULL;
}

static bool names_another_recorder(char *const *environment)
{
	const char *value = dsu_find_variable(environment, DSU_ENV_RECORDER "=");

	return value && !dsu_after(value - sizeof(DSU_ENV_RECORDER), dsu_recorder_variable);
}

static long exec_traced(struct exec *exec)
{
	struct dsu_prognosis prognosis = dsu_examine_program(exec->name);
	const char *libraries = prognosis.must_not_preload ? NULL : dsu_inheritance->libraries;
	long error = dsu_ask(&(struct dsu_question){ .kind = DSU_REQUEST_PING });
	const char *doubt = prognosis.doubt;
	uint64_t suspicion;

	if (error) {
		libraries = NULL;
		doubt = doubt ?: dsu_explain_failure(error);
	} else if (libraries && !can_read_all(libraries)) {
		libraries = doubt || !prognosis.has_our_loader ?
				    NULL :
				    borrow_libraries(exec, __builtin_alloca(DSU_LIBRARIES_MAX *
									    DESCRIPTOR_PATH_SIZE));
		if (!libraries)
			doubt = doubt ?: "it cannot read dsutrace's libraries, as in a container";
	}
	suspicion = doubt && !dsu_recording_is_over() ? dsu_suspect(exec->name, doubt) : 0;
	error = exec_with(exec, libraries);
	if (suspicion)
		dsu_withdraw_suspicion(suspicion);
	close_descriptors(exec);
	return error;
}

/* Another recorder's environment stays as it is. */
static long exec_untraced(const struct exec *exec, bool is_anothers)
{
	uint64_t suspicion = dsu_suspect(exec->name, is_anothers ? "another recorder traces it" :
								   dsu_explain_failure(-EACCES));
	long error = is_anothers ? call_kernel(exec, exec->environment) : exec_with(exec, NULL);

	dsu_withdraw_suspicion(suspicion);
	return error;
}

int dsu_execute(int folder, const char *path, char *const argv[], char *const environment[],
		int flags)
{
	struct exec exec;
	char name[256];
	long error;

	exec.folder = folder;
	exec.flags = flags;
	exec.path = exec.name = path;
	exec.argv = argv;
	exec.environment = environment;
	exec.library_fd_count = 0;
	if (folder != AT_FDCWD && *path != '/') {
		char *at = dsu_put_number(dsu_copy_text(name, "/dev/fd/", SIZE_MAX) - 1,
					  (unsigned int)folder, 10, 1);

		*at = *path ? '/' : '\0';
		dsu_copy_text(at + 1, path, name + sizeof(name) - at - 1);
		exec.name = name;
	}
	/* A search of PATH tries many files that are not there. */
	error = exec.name == path && !dsu_may_not_ask ? dsu_syscall(SYS_access, path, F_OK) : 0;
	if (!dsu_family || !dsu_inheritance || error == -ENOENT || error == -EFAULT)
		error = call_kernel(&exec, environment);
	else if (dsu_has_stopped || dsu_recording_is_over())
		error = names_another_recorder(environment) ? call_kernel(&exec, environment) :
							      exec_with(&exec, NULL);
	else if (dsu_may_not_ask || names_another_recorder(environment))
		error = exec_untraced(&exec, names_another_recorder(environment));
	else
		error = exec_traced(&exec);
	errno = (int)-error;
	return -1;
}

void dsu_drop_library_descriptors(char **environment)
{
	char *list = (char *)dsu_find_variable(environment, "LD_PRELOAD=");
	const char *rest = list;

	for (const char *digits; rest && (digits = dsu_after(rest, DSU_DESCRIPTOR_PATH));) {
		dsu_syscall(SYS_close, dsu_take_number(&digits, 10));
		rest = digits + (*digits == ':');
	}
	if (rest != list)
		dsu_copy_text(list, rest, SIZE_MAX);
}
