// SPDX-License-Identifier: MIT
#include "base/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

/* A program that cannot get this much more is taken to have run out of memory. */
#define SPARE_MEMORY (16 * 1024 * 1024)
#define HANDLER_STACK_SIZE (128 * 1024)
/* Another thread may add files to a folder while it is being emptied. */
#define REMOVAL_ATTEMPTS 3

struct temporary {
	struct temporary *next;
	/* A forked child leaves its parent's alone. */
	pid_t owner;
	char path[];
};

static struct temporary *temporaries;
/* The handler takes it too, so it is held only while signals are blocked. */
static bool locked;

sigset_t dsu_hold_signals(void)
{
	sigset_t all, mask;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	return mask;
}

void dsu_restore_signals(const sigset_t *mask)
{
	pthread_sigmask(SIG_SETMASK, mask, NULL);
}

static sigset_t lock(void)
{
	sigset_t mask = dsu_hold_signals();

	while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
		sched_yield();
	return mask;
}

static void unlock(const sigset_t *mask)
{
	__atomic_clear(&locked, __ATOMIC_RELEASE);
	dsu_restore_signals(mask);
}

bool dsu_register_temporary(const char *path)
{
	size_t size = strlen(path) + 1;
	struct temporary *added = malloc(sizeof(*added) + size);
	sigset_t mask;

	if (!added)
		return false;
	added->owner = getpid();
	memcpy(added->path, path, size);
	mask = lock();
	added->next = temporaries;
	temporaries = added;
	unlock(&mask);
	return true;
}

void dsu_forget_temporary(const char *path)
{
	struct temporary **link = &temporaries, *found;
	sigset_t mask = lock();

	while ((found = *link) && strcmp(found->path, path) != 0)
		link = &found->next;
	if (found)
		*link = found->next;
	unlock(&mask);
	free(found);
}

/* It makes only system calls, so that a signal handler can use it. */
static void remove_at(int parent, const char *name)
{
	int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct dirent64 entries[2];

	if (folder < 0) {
		unlinkat(parent, name, 0);
		return;
	}
	for (int i = 0; i < REMOVAL_ATTEMPTS && unlinkat(parent, name, AT_REMOVEDIR); i++) {
		for (ssize_t size; (size = getdents64(folder, entries, sizeof(entries))) > 0;) {
			for (ssize_t at = 0; at < size;) {
				const struct dirent64 *entry = (void *)((char *)entries + at);

				if (!dsu_is_dot_entry(entry->d_name))
					remove_at(folder, entry->d_name);
				at += entry->d_reclen;
			}
		}
		lseek(folder, 0, SEEK_SET);
	}
	close(folder);
}

void dsu_remove_tree(const char *path)
{
	remove_at(AT_FDCWD, path);
	dsu_forget_temporary(path);
}

void dsu_abandon(const void *object)
{
	static const void *volatile abandoned;

	if (object && object != abandoned)
		abandoned = object;
}

bool dsu_memory_is_short(void)
{
	void *spare = mmap(NULL, SPARE_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	return spare == MAP_FAILED || munmap(spare, SPARE_MEMORY);
}

/* The want that explains a crash at which errno was @errnum, or NULL. */
static const char *shortage(int errnum)
{
	if (errnum == ENOSPC || errnum == EDQUOT)
		return ": No space left on device; make room, or write elsewhere\n";
	if (errnum == EFBIG)
		return ": File too large; raise the limit (ulimit -f), or write elsewhere\n";
	if (errnum == ENOMEM || dsu_memory_is_short())
		return ": out of memory; raise the limit (ulimit -v), or read less at once\n";
	return NULL;
}

static void on_ending(int number)
{
	bool is_crash = number == SIGABRT || number == SIGSEGV || number == SIGTRAP;
	const char *cause = is_crash ? shortage(errno) : NULL;
	sigset_t mask = lock();

	for (const struct temporary *each = temporaries; each; each = each->next) {
		if (each->owner == getpid())
			remove_at(AT_FDCWD, each->path);
	}
	if (cause) {
		dsu_write_all(STDERR_FILENO, program_invocation_short_name,
			      strlen(program_invocation_short_name));
		dsu_write_all(STDERR_FILENO, cause, strlen(cause));
		_exit(EXIT_FAILURE);
	}
	signal(number, SIG_DFL);
	raise(number);
	unlock(&mask);
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that this one runs. */
static void do_nothing(int number)
{
	(void)number;
}

static void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART };
	struct sigaction old;

	sigfillset(&action.sa_mask);
	if (!sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}

void dsu_clean_up_on_signals(void)
{
	static const int endings[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM, SIGPIPE,
				       SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2, SIGABRT,
				       SIGSEGV, SIGBUS,	 SIGFPE,  SIGTRAP };
	/* At a memory limit it may be the stack that cannot grow. */
	static char stack[HANDLER_STACK_SIZE];
	stack_t old;

	if (!sigaltstack(NULL, &old) && old.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		handle(endings[i], on_ending);
	handle(SIGXFSZ, do_nothing);
}
