// SPDX-License-Identifier: MIT
#include "record/ftrace_instance.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/file.h"
#include "record/descendants.h"

/* A name has the recorder's process id, and a random number, since ids repeat across containers. */
#define NAME_FORMAT "dsutrace_%d_%08x"
#define HEX "[0-9a-f]"
#define NAME_PATTERN "dsutrace_+([0-9])_" HEX HEX HEX HEX HEX HEX HEX HEX "?(" THREADS_SUFFIX ")"
#define THREADS_SUFFIX "_threads"
#define GUARDIAN_NAME "dsu-ftrace"
#define RETRY_US 20000
#define RECORDER_PATIENCE_MS 1000
#define GUARDIAN_PATIENCE_MS 60000

static struct dsu_error *explain(const char *path, int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return dsu_fail(DSU_ERROR_PERMISSION,
				"ftrace: %s: %s; tracing the kernel takes root, so use sudo%s",
				path, strerror(errnum),
				geteuid() ? "" :
					    ". A container or a locked-down kernel refuses root");
	if (errnum == EROFS)
		return dsu_fail(DSU_ERROR_PERMISSION, "ftrace: %s: %s; mount tracefs for writing",
				path, strerror(errnum));
	return dsu_fail_errno(errnum, "ftrace: %s", path);
}

struct dsu_error *dsu_ftrace_failure(struct tracefs_instance *instance, const char *file,
				     int errnum)
{
	__autofree char *path = tracefs_instance_get_file(instance, file);

	return explain(path ?: file, errnum);
}

struct dsu_error *dsu_ftrace_set(struct tracefs_instance *instance, const char *file,
				 const char *value)
{
	if (tracefs_instance_file_write(instance, file, value) < 0)
		return dsu_ftrace_failure(instance, file, errno);
	return NULL;
}

int dsu_ftrace_make_room(int fd)
{
	struct rlimit limit;
	int moved;

	if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd < limit.rlim_cur / 2)
		return fd;
	dsu_allow_many_files();
	moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
	setrlimit(RLIMIT_NOFILE, &limit);
	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

struct dsu_error *dsu_ftrace_open_cpu_file(struct tracefs_instance *instance, unsigned int cpu,
					   const char *file, int *fd)
{
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%u/%s", cpu, file);
	*fd = dsu_ftrace_make_room(
		tracefs_instance_file_open(instance, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	return *fd < 0 ? dsu_ftrace_failure(instance, path, errno) : NULL;
}

/*
 * Before it makes anything, a recorder locks the byte of the folder "instances" that has its random
 * number. The kernel drops the lock when the recorder and its guardian have died. So any recorder
 * can tell what is abandoned, even from another container.
 */
static struct flock byte_of(const char *name, short type)
{
	const char *number = strchr(strchr(name, '_') + 1, '_') + 1;

	return (struct flock){ .l_type = type,
			       .l_start = (off_t)strtoul(number, NULL, 16),
			       .l_len = 1 };
}

/* With no @owner, this asks whether @name is a dead recorder's. */
static bool is_doomed(const char *name, const char *owner, int lock)
{
	struct flock byte;

	if (owner)
		return !strncmp(name, owner, strlen(owner));
	if (fnmatch(NAME_PATTERN, name, FNM_EXTMATCH))
		return false;
	byte = byte_of(name, F_WRLCK);
	return !fcntl(lock, F_OFD_GETLK, &byte) && byte.l_type == F_UNLCK;
}

static bool remove_instance(const char *name)
{
	struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);

	/* This frees the kprobes, and ends the cost, even if someone keeps the instance busy. */
	if (instance && tracefs_instance_destroy(instance))
		tracefs_instance_file_write(instance, "events/enable", "0");
	tracefs_instance_free(instance);
	return !tracefs_instance_exists(name);
}

/* Removes all that is @owner's, or else all that is abandoned. Gives false if something stays. */
static bool sweep(const char *owner, int lock)
{
	char **names = tracefs_instances(NULL);
	struct tracefs_dynevent **kprobes;
	bool is_clean = true;

	for (char **name = names; name && *name; name++) {
		if (is_doomed(*name, owner, lock))
			is_clean &= remove_instance(*name);
	}
	tracefs_list_free(names);
	kprobes = tracefs_dynevent_get_all(TRACEFS_DYNEVENT_KPROBE, NULL);
	for (struct tracefs_dynevent **kprobe = kprobes; kprobe && *kprobe; kprobe++) {
		__autofree char *group = NULL;

		tracefs_dynevent_info(*kprobe, &group, NULL, NULL, NULL, NULL);
		if (group && is_doomed(group, owner, lock))
			is_clean &= !tracefs_dynevent_destroy(*kprobe, false);
	}
	tracefs_dynevent_list_free(kprobes);
	return is_clean;
}

/* An instance is busy until the last of its files is closed, which a dying process does late. */
static bool sweep_patiently(const char *owner, int patience_ms)
{
	for (int tries = patience_ms * 1000 / RETRY_US; tries; tries--) {
		if (sweep(owner, -1))
			return true;
		usleep(RETRY_US);
	}
	return false;
}

/* The socket closes when the recorder dies, however that happens. */
static __attribute__((noreturn)) void be_guardian(const struct dsu_ftrace_instances *self,
						  int socket)
{
	int kept[] = { fcntl(socket, F_DUPFD, STDERR_FILENO + 1),
		       fcntl(self->lock, F_DUPFD, STDERR_FILENO + 1) };
	sigset_t all;
	char byte = 0;

	setsid();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dsu_process_rename(GUARDIAN_NAME);
	dup2(kept[0], STDIN_FILENO);
	dup2(kept[1], STDOUT_FILENO);
	closefrom(STDERR_FILENO);
	if (write(STDIN_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) <= 0)
		sweep_patiently(self->name, GUARDIAN_PATIENCE_MS);
	_exit(0);
}

/* This returns only when the guardian has left our process group. */
static struct dsu_error *post_guardian(struct dsu_ftrace_instances *self)
{
	int ends[2], errnum;
	char byte;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return dsu_fail_errno(errno, "socketpair");
	pid = fork();
	errnum = errno;
	if (!pid)
		be_guardian(self, ends[1]);
	close(ends[1]);
	if (pid < 0 || read(ends[0], &byte, 1) != 1) {
		close(ends[0]);
		return dsu_fail_errno(pid < 0 ? errnum : ECHILD, "cannot fork");
	}
	self->guardian = pid;
	self->socket = ends[0];
	return NULL;
}

static struct dsu_error *claim_name(struct dsu_ftrace_instances *self)
{
	struct dsu_error *err;
	struct flock byte;
	uint32_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return dsu_fail_errno(errno, "getrandom");
	sprintf(self->name, NAME_FORMAT, getpid(), number % INT32_MAX);
	self->lock = tracefs_instance_file_open(NULL, "instances", O_RDONLY | O_CLOEXEC);
	if (self->lock < 0)
		return dsu_ftrace_failure(NULL, "instances", errno);
	byte = byte_of(self->name, F_RDLCK);
	err = fcntl(self->lock, F_OFD_SETLK, &byte) ? dsu_ftrace_failure(NULL, "instances", errno) :
						      post_guardian(self);
	if (err)
		close(self->lock);
	return err;
}

static struct dsu_error *make_instance(const char *name, struct tracefs_instance **instance)
{
	*instance = tracefs_instance_create(name);
	if (!*instance)
		return dsu_ftrace_failure(NULL, "instances", errno);
	DSU_TRY(dsu_ftrace_set(*instance, "tracing_on", "0"));
	DSU_TRY(dsu_ftrace_set(*instance, "trace_clock", "mono"));
	/* An instance inherits the top level's options. Only with this one do pages mark their gaps. */
	DSU_TRY(dsu_ftrace_set(*instance, "options/overwrite", "1"));
	/* These would add events that nobody has asked for. A kernel may lack them. */
	tracefs_instance_file_write(*instance, "options/stacktrace", "0");
	tracefs_instance_file_write(*instance, "options/userstacktrace", "0");
	return NULL;
}

struct dsu_error *dsu_ftrace_make_instances(struct dsu_ftrace_instances *self)
{
	char second_name[sizeof(self->name) + sizeof(THREADS_SUFFIX)];

	/* This mounts it, if it may. */
	if (!tracefs_tracing_dir())
		return dsu_fail(DSU_ERROR_SYSTEM, "ftrace: tracefs is not mounted, %s",
				geteuid() ? "and tracing the kernel takes root; use sudo" :
					    "and cannot be; the kernel needs CONFIG_FTRACE, and a "
					    "container needs the host's /sys/kernel/tracing");
	DSU_TRY(claim_name(self));
	/* Our own lock does not show through our own descriptor, but nothing of ours is there yet. */
	sweep(NULL, self->lock);
	sprintf(second_name, "%s" THREADS_SUFFIX, self->name);
	DSU_TRY(make_instance(self->name, &self->events));
	return make_instance(second_name, &self->threads);
}

struct dsu_error *dsu_ftrace_remove_instances(struct dsu_ftrace_instances *self)
{
	struct dsu_error *err = NULL;

	if (!self->guardian)
		return NULL;
	tracefs_instance_free(self->events);
	tracefs_instance_free(self->threads);
	if (!sweep_patiently(self->name, RECORDER_PATIENCE_MS))
		err = dsu_fail(
			DSU_ERROR_BUSY,
			"ftrace: another program uses the instance or the kprobes %s; they go "
			"when it lets go within a minute, and else at the next recording",
			self->name);
	else if (send(self->socket, "", 1, MSG_NOSIGNAL) == 1)
		waitpid(self->guardian, NULL, 0);
	close(self->socket);
	close(self->lock);
	*self = (struct dsu_ftrace_instances){ 0 };
	return err;
}
