// SPDX-License-Identifier: MIT
/*
 * LTTng-UST aborts if it loses a descriptor, and writes into whatever takes its number. So its
 * descriptors get high numbers, look closed to the program, and make way for a dup2().
 */
#include "ust/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lttng/urcu/urcu-ust.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACKER_LIBRARY "liblttng-ust-common.so.1"
#define MOVES_MAX 4096
#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELEASE)

/* liblttng-ust-common's set of LTTng's descriptors, for which no header is installed. */
void lttng_ust_delete_fd_from_tracker(int fd);
void lttng_ust_lock_fd_tracker(void);
void lttng_ust_unlock_fd_tracker(void);
int lttng_ust_safe_close_fd(int fd, int (*close_unless_tracked)(int fd));

/* What LTTng knows as @known is now @actual; 0 marks a free entry. The tracker's lock guards changes. */
static struct move {
	int known, actual;
} moves[MOVES_MAX];
static int move_count;
/* No descriptor of LTTng's lies above this. A new one has the lowest free number for a moment. */
static int highest = FD_SETSIZE - 1;
static pid_t owner;
static int (*add_to_tracker)(int fd);

/*
 * The first call comes from a constructor, as a rule LTTng's own before it starts its threads. In one
 * of those, dlsym() could deadlock.
 */
static void find_tracker(void)
{
	if (add_to_tracker)
		return;
	add_to_tracker = dlsym(dlopen(TRACKER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD),
			       "lttng_ust_add_fd_to_tracker");
	dsu_ust_guard_lttng();
}

void dsu_ust_own_descriptors(void)
{
	find_tracker();
	owner = getpid();
}

static struct move *find_move(int known)
{
	for (int i = 0; i < LOAD(move_count); i++) {
		if (LOAD(moves[i].known) == known)
			return &moves[i];
	}
	return NULL;
}

static int actual(int known)
{
	struct move *move = known ? find_move(known) : NULL;

	return move ? LOAD(move->actual) : known;
}

static int track(int fd)
{
	find_tracker();
	fd = add_to_tracker(fd);
	STORE(highest, MAX(highest, fd));
	return fd;
}

/* A module that records close() is not to see this one. */
static int close_directly(int fd)
{
	return (int)syscall(SYS_close, fd);
}

/* Gives a copy of @fd, from @from up, under a number that means nothing else to LTTng; or -1. */
static int copy_from(int fd, int from)
{
	int copy;

	while ((copy = fcntl(fd, F_DUPFD_CLOEXEC, from)) >= 0 && find_move(copy)) {
		close_directly(copy);
		from = copy + 1;
	}
	return copy;
}

/* The numbers that select() can take are left to the program, if the limit allows. */
static int copy_aside(int fd)
{
	struct rlimit limit = { 0 };
	int copy;

	getrlimit(RLIMIT_NOFILE, &limit);
	copy = copy_from(fd, MAX((int)MIN(limit.rlim_cur / 2, FD_SETSIZE), STDERR_FILENO + 1));
	return copy < 0 ? copy_from(fd, STDERR_FILENO + 1) : copy;
}

/* LTTng hands over each new descriptor, and goes on with the number that it gets back. */
static int lttng_add(int fd)
{
	int copy = copy_aside(fd);

	if (copy < 0)
		return track(fd);
	close_directly(fd);
	return track(copy);
}

/* This is exported because LTTng opens its first descriptors before any constructor of ours runs. */
int lttng_ust_add_fd_to_tracker(int fd) __attribute__((alias("lttng_add")));

static int leave_open(int fd)
{
	(void)fd;
	return 0;
}

static bool may_be_lttngs(int fd)
{
	return fd > STDERR_FILENO && fd <= LOAD(highest) && getpid() == owner;
}

static bool is_lttngs(int fd)
{
	return may_be_lttngs(fd) && lttng_ust_safe_close_fd(fd, leave_open);
}

static int refuse(int errnum)
{
	errno = errnum;
	return -1;
}

/* Only the tracker's lock keeps LTTng from taking a free number. */
static int close_if_free(int fd)
{
	return fcntl(fd, F_GETFD) < 0 ? close(fd) : 0;
}

/* Closing may take long, so an open descriptor is closed outside the lock. */
static int program_close(int fd)
{
	return may_be_lttngs(fd) && lttng_ust_safe_close_fd(fd, close_if_free) ? -1 : close(fd);
}

/* Closes the part of the range in which LTTng may have descriptors, and gives where the rest begins. */
static unsigned int close_around(unsigned int first, unsigned int last)
{
	int errnum = errno;

	if (getpid() != owner)
		return first;
	for (; first <= MIN(last, (unsigned int)LOAD(highest)); first++) {
		if (fcntl((int)first, F_GETFD) >= 0)
			lttng_ust_safe_close_fd((int)first, close_directly);
	}
	errno = errnum;
	return first;
}

/* A preloaded liblttng-ust-fd may have this call too, and refuses the usual last of ~0U. */
static int program_close_range(unsigned int first, unsigned int last, int flags)
{
	if (first > last || flags & ~CLOSE_RANGE_UNSHARE)
		return (int)syscall(SYS_close_range, first, last, flags);
	/* An empty range, so that the thread gets its own table before anything is closed. */
	if (flags && syscall(SYS_close_range, UINT_MAX, UINT_MAX, flags))
		return -1;
	first = close_around(first, last);
	return first > last ? 0 : (int)syscall(SYS_close_range, first, last, 0);
}

static void program_closefrom(int first)
{
	closefrom((int)close_around(MAX(first, 0), INT_MAX));
}

static struct move *move_of(int fd)
{
	struct move *move;

	for (int i = 0; i < move_count; i++) {
		if (moves[i].known && moves[i].actual == fd)
			return &moves[i];
	}
	move = find_move(0);
	if (!move && move_count < MOVES_MAX) {
		move = &moves[move_count];
		STORE(move_count, move_count + 1);
	}
	return move;
}

/* Gives false, with errno set, if @fd is LTTng's and there is no other number for it. */
static bool vacate(int fd)
{
	struct move *move;
	int copy;

	if (!is_lttngs(fd))
		return true;
	lttng_ust_lock_fd_tracker();
	move = move_of(fd);
	copy = move ? copy_aside(fd) : -1;
	if (copy >= 0) {
		STORE(move->actual, track(copy));
		STORE(move->known, move->known ?: fd);
		lttng_ust_delete_fd_from_tracker(fd);
	}
	lttng_ust_unlock_fd_tracker();
	if (copy < 0)
		return !refuse(EMFILE);
	/* A thread that is writing an event may have read the old number. */
	if (!lttng_ust_urcu_read_ongoing())
		lttng_ust_urcu_synchronize_rcu();
	return true;
}

/* @flags is NULL for dup2(). */
static int duplicate(int fd, int to, const int *flags)
{
	bool guarded = may_be_lttngs(to);
	int result;

	if (is_lttngs(fd))
		return refuse(EBADF);
	if (!vacate(to))
		return -1;
	if (guarded)
		lttng_ust_lock_fd_tracker();
	result = flags ? dup3(fd, to, *flags) : dup2(fd, to);
	if (guarded)
		lttng_ust_unlock_fd_tracker();
	return result;
}

static int program_dup2(int fd, int to)
{
	return duplicate(fd, to, NULL);
}

static int program_dup3(int fd, int to, int flags)
{
	return duplicate(fd, to, &flags);
}

/* The C library's syscall() too passes six arguments on, however many there are. */
__attribute__((no_sanitize("address"))) static long program_syscall(long number, long a, long b,
								    long c, long d, long e, long f)
{
	if (number == SYS_close && is_lttngs((int)a))
		return refuse(EBADF);
	if (number == SYS_close_range && !(int)c && (unsigned int)a <= (unsigned int)b) {
		a = close_around(a, b);
		if (a > (unsigned int)b)
			return 0;
	}
	return syscall(number, a, b, c, d, e, f);
}

struct dsu_ust_import dsu_ust_program_imports[] = {
	{ .name = "close", .replacement = program_close },
	{ .name = "close_range", .replacement = program_close_range },
	{ .name = "closefrom", .replacement = program_closefrom },
	{ .name = "dup2", .replacement = program_dup2 },
	{ .name = "dup3", .replacement = program_dup3 },
	{ .name = "syscall", .replacement = program_syscall },
	{ 0 },
};

/*
 * LTTng then takes the number that it knows out of the tracker, but only after a success. So a
 * descriptor that was closed behind our back counts as closed here, and LTTng connects anew.
 */
static int lttng_close(int fd)
{
	struct move *move;

	lttng_ust_lock_fd_tracker();
	move = fd ? find_move(fd) : NULL;
	close_directly(move ? move->actual : fd);
	if (move) {
		lttng_ust_delete_fd_from_tracker(move->actual);
		track(fd);
		STORE(move->known, 0);
	}
	lttng_ust_unlock_fd_tracker();
	return 0;
}

static ssize_t lttng_write(int fd, const void *data, size_t size)
{
	return write(actual(fd), data, size);
}

/* LTTng leaves the numbers of a buffer that it cannot map in the tracker, and aborts if they recur. */
static void untrack_closed(void)
{
	for (int fd = STDERR_FILENO + 1; fd <= LOAD(highest); fd++) {
		if (!lttng_ust_safe_close_fd(fd, leave_open))
			continue;
		lttng_ust_lock_fd_tracker();
		if (fcntl(fd, F_GETFD) < 0)
			lttng_ust_delete_fd_from_tracker(fd);
		lttng_ust_unlock_fd_tracker();
	}
}

/* A starved thread comes here to report its failure to the daemon. */
static ssize_t lttng_sendmsg(int fd, const struct msghdr *message, int flags)
{
	if (dsu_ust_is_starved())
		untrack_closed();
	return sendmsg(actual(fd), message, flags);
}

static ssize_t lttng_recvmsg(int fd, struct msghdr *message, int flags)
{
	return dsu_ust_receive(actual(fd), message, flags);
}

static int lttng_shutdown(int fd, int how)
{
	return shutdown(actual(fd), how);
}

/* LTTng does nothing else with a descriptor that it has set up. */
struct dsu_ust_import dsu_ust_lttng_imports[] = {
	{ .name = "lttng_ust_add_fd_to_tracker", .replacement = lttng_add },
	{ .name = "close", .replacement = lttng_close },
	{ .name = "write", .replacement = lttng_write },
	{ .name = "sendmsg", .replacement = lttng_sendmsg },
	{ .name = "recvmsg", .replacement = lttng_recvmsg },
	{ .name = "shutdown", .replacement = lttng_shutdown },
	{ 0 },
};
