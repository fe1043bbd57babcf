// SPDX-License-Identifier: MIT
#include "record/descendants.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/descriptors.h"

/* These are the numbers of the fields in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_GROUP = 5,
	FIELD_THREADS = 20,
	FIELD_IGNORED = 33,
	FIELD_ARGUMENTS = 48,
	FIELD_ARGUMENTS_END = 49,
};

#define STRANGER ((void *)1)
#define DESCENDANT ((void *)2)
#define ANCESTORS_MAX 4096

bool dsu_process_status(pid_t pid, struct dsu_process_status *status)
{
	uint64_t fields[FIELD_ARGUMENTS_END + 1] = { 0 };
	char text[2048], *name, *at;
	ssize_t size;
	int fd;

	sprintf(text, "/proc/%d/stat", pid);
	fd = DSU_RETRY_FOR_DESCRIPTOR(open(text, O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[MAX(size, 0)] = '\0';
	/* The name may hold anything, and is the only field that can have a parenthesis. */
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at || strlen(at) < strlen(") S "))
		return false;
	snprintf(status->name, sizeof(status->name), "%.*s", (int)(at - name - 1), name + 1);
	status->has_ended = at[2] == 'Z';
	at += strlen(") S");
	for (size_t i = FIELD_STATE + 1; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	/* A process whose first thread has ended looks like a zombie. */
	status->has_ended &= fields[FIELD_THREADS] <= 1;
	status->parent = (pid_t)fields[FIELD_PARENT];
	status->group = (pid_t)fields[FIELD_GROUP];
	status->ignored_signals = fields[FIELD_IGNORED];
	status->arguments = (char *)fields[FIELD_ARGUMENTS];
	status->arguments_end = (char *)fields[FIELD_ARGUMENTS_END];
	return true;
}

void dsu_process_rename(const char *name)
{
	struct dsu_process_status self;

	prctl(PR_SET_NAME, name);
	if (dsu_process_status(getpid(), &self) && self.arguments &&
	    self.arguments_end - self.arguments > (ptrdiff_t)strlen(name) &&
	    !strcmp(self.name, name))
		strncpy(self.arguments, name, self.arguments_end - self.arguments);
}

/* Gives NULL if the process has gone. @found holds the verdicts of this scan so far. */
static void *classify(const struct dsu_descendants *self, const struct dsu_table *found, pid_t pid)
{
	pid_t ancestor = pid;

	for (int steps = 0; steps < ANCESTORS_MAX; steps++) {
		struct dsu_key key = { 0, ancestor };
		void *verdict = dsu_table_get(&self->known, key) ?: dsu_table_get(found, key);
		struct dsu_process_status status;

		if (verdict)
			return verdict;
		if (!dsu_process_status(ancestor, &status)) {
			if (ancestor == pid)
				return NULL;
			/* An ancestor has just ended, and its children have a new parent. */
			if (kill(ancestor, 0) && errno == ESRCH)
				ancestor = pid;
			else
				break;
		} else if (status.parent == getpid() || !status.parent) {
			return status.parent ? DESCENDANT : STRANGER;
		} else {
			ancestor = status.parent;
		}
	}
	return STRANGER;
}

static void list(struct dsu_descendants *self)
{
	int fd = DSU_RETRY_FOR_DESCRIPTOR(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	DIR *proc = fd < 0 ? NULL : fdopendir(fd);
	struct dsu_table found = { 0 };

	if (!proc) {
		if (fd >= 0)
			close(fd);
		return;
	}
	self->pids.count = 0;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		void *verdict = !pid		   ? NULL :
				self->is_following ? classify(self, &found, pid) :
						     STRANGER;

		if (verdict)
			dsu_table_put(&found, (struct dsu_key){ 0, pid }, verdict);
		if (verdict == DESCENDANT)
			dsu_vector_push(&self->pids, pid);
	}
	closedir(proc);
	dsu_table_free(&self->known, false);
	self->known = found;
}

struct dsu_error *dsu_descendants_follow(struct dsu_descendants *self)
{
	char own_id[16] = "";

	/* The ids in a /proc of another namespace are not the ones that we can wait for or signal. */
	if (readlink("/proc/self", own_id, sizeof(own_id) - 1) < 0 ||
	    strtol(own_id, NULL, 10) != getpid())
		return dsu_fail(
			DSU_ERROR_SYSTEM,
			"/proc: does not show this namespace's processes, so the command's "
			"children cannot be followed; mount it, as with unshare --mount-proc");
	list(self);
	self->is_following = !prctl(PR_SET_CHILD_SUBREAPER, 1);
	return self->is_following ? NULL : dsu_fail_errno(errno, "cannot adopt orphans");
}

/*
 * While any descendant lives, one of them is our child, and stays in /proc until we reap it. So a
 * listing that finds nothing to reap cannot have been outrun by processes that fork and exit.
 */
void dsu_descendants_scan(struct dsu_descendants *self, pid_t command)
{
	for (int rounds = 0, reaped = 1; self->is_following && reaped && rounds < 2; rounds++) {
		list(self);
		reaped = 0;
		dsu_vector_for_each(pid, &self->pids)
			reaped += *pid != command && waitpid(*pid, NULL, WNOHANG) > 0;
	}
}

void dsu_descendants_free(struct dsu_descendants *self)
{
	dsu_table_free(&self->known, false);
	free(self->pids.items);
	*self = (struct dsu_descendants){ 0 };
}
