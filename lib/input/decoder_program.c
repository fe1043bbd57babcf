// SPDX-License-Identifier: MIT
#include "input/decoder_program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/file.h"

#define SOCKET_SIZE (1 << 20)

/* This takes the last part off @path. */
static void ascend(char *path)
{
	*(strrchr(path, '/') ?: path) = 0;
}

/* This code is a part of a program in PREFIX/bin, or of a library in PREFIX/lib or a folder in there. */
char *dsu_find_decoder_program(const char *relative)
{
	struct link_map *object = NULL;
	__autofree char *prefix = NULL;
	bool is_library;
	char *path;
	Dl_info info;

	dladdr1(ascend, &info, (void **)&object, RTLD_DL_LINKMAP);
	is_library = object && *object->l_name;
	prefix = realpath(is_library ? object->l_name : "/proc/self/exe", NULL);
	if (!prefix)
		return NULL;
	ascend(prefix);
	ascend(prefix);
	path = dsu_format("%s/%s", prefix, relative);
	if (!path || !is_library || !access(path, F_OK) ||
	    strncmp(basename(prefix), "lib", strlen("lib")) != 0)
		return path;
	free(path);
	ascend(prefix);
	return dsu_format("%s/%s", prefix, relative);
}

/*
 * After unshare(CLONE_NEWTIME), Linux 6.1 refuses a child that shares its parent's memory. This
 * child does what spawn() asks for, and calls nothing that another thread could have locked.
 */
static int spawn_as_copy(char *const *argv, int socket, pid_t *pid)
{
	sigset_t none;

	*pid = _Fork();
	if (*pid)
		return *pid < 0 ? errno : 0;
	setpgid(0, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(socket, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	execv(argv[0], argv);
	_exit(EXIT_FAILURE);
}

/* The decoder has a process group of its own, since the terminal's signals are the reader's business. */
static int spawn(char *const *argv, int socket, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int errnum;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawn_file_actions_init(&actions);
	errnum = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	errnum = errnum ?: posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
	for (int fd = STDOUT_FILENO; !errnum && fd <= STDERR_FILENO; fd++)
		errnum = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
	errnum = errnum ?: posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return errnum == EINVAL ? spawn_as_copy(argv, socket, pid) : errnum;
}

int dsu_start_decoder_program(char *const *argv, int *socket, pid_t *pid)
{
	int ends[2], errnum;

	if (!argv[0])
		return ENOENT;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_SIZE }, sizeof(int));
	errnum = spawn(argv, ends[1], pid);
	close(ends[1]);
	*socket = ends[0];
	if (errnum) {
		close(ends[0]);
		*pid = 0;
	}
	return errnum;
}

void dsu_stop_decoder_program(int socket, pid_t *pid)
{
	if (!*pid)
		return;
	close(socket);
	/* Only the id of a child that nobody has waited for is sure to be still its own. */
	if (!waitpid(*pid, NULL, WNOHANG)) {
		kill(*pid, SIGTERM);
		kill(*pid, SIGCONT);
		TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
	}
	*pid = 0;
}
