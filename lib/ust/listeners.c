// SPDX-License-Identifier: MIT
/*
 * LTTng-UST has a thread for each session daemon. It expects that they start and that they get
 * descriptors and memory. If not, it holds the program up until its timeout, and may crash it at
 * the exit.
 */
#include "ust/process.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define LISTENERS 2
/* If one thread is missing, the other has this long to register. */
#define SHORT_WAIT_S 1

/* In a child, LTTng may still take its parent's threads for its own. */
static pthread_t listeners[LISTENERS];
static unsigned int started;
static bool is_child, lacks_a_thread;
static __thread bool is_starved;

void dsu_ust_forget_listeners(void)
{
	memset(listeners, 0, sizeof(listeners));
	is_child = true;
	lacks_a_thread = false;
}

static int lttng_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
				void *(*run)(void *), void *context)
{
	int errnum = pthread_create(thread, attributes, run, context);

	if (errnum) {
		*thread = 0;
		lacks_a_thread = true;
	} else {
		listeners[started++ % LISTENERS] = *thread;
	}
	return errnum;
}

bool dsu_ust_lacks_a_thread(void)
{
	return lacks_a_thread;
}

static int lttng_pthread_cancel(pthread_t thread)
{
	for (int i = 0; thread && i < LISTENERS; i++) {
		if (listeners[i] == thread) {
			listeners[i] = 0;
			return pthread_cancel(thread);
		}
	}
	/* The first threads may have started before this library was loaded. */
	return thread && !is_child ? pthread_cancel(thread) : 0;
}

/* The program waits here for its sessions, and a missing thread would never let it go. */
static int lttng_sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
	struct timespec soon;

	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_sec += SHORT_WAIT_S;
	return sem_timedwait(semaphore,
			     lacks_a_thread && soon.tv_sec < deadline->tv_sec ? &soon : deadline);
}

bool dsu_ust_is_starved(void)
{
	return is_starved;
}

static void starve(enum dsu_ust_cause cause)
{
	is_starved = true;
	dsu_ust_report_starvation(cause);
}

static void *lttng_mmap(void *address, size_t size, int protection, int flags, int fd, long offset)
{
	void *mapped = mmap(address, size, protection, flags, fd, offset);

	if (mapped == MAP_FAILED && errno == ENOMEM) {
		starve(DSU_UST_NO_MEMORY);
		errno = ENOMEM;
	}
	return mapped;
}

/* A starved thread and its daemon would wait for each other, so its connection seems to have ended. */
ssize_t dsu_ust_receive(int fd, struct msghdr *message, int flags)
{
	ssize_t size = is_starved ? 0 : recvmsg(fd, message, flags);

	if (size > 0 && message->msg_flags & MSG_CTRUNC)
		starve(DSU_UST_NO_DESCRIPTOR);
	return size;
}

/* LTTng would connect again without end. A failure makes it let the program go, and pause. */
static int lttng_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	if (!is_starved)
		return connect(fd, address, size);
	is_starved = false;
	errno = EMFILE;
	return -1;
}

struct dsu_ust_import dsu_ust_listener_imports[] = {
	{ .name = "pthread_create", .replacement = lttng_pthread_create },
	{ .name = "pthread_cancel", .replacement = lttng_pthread_cancel },
	{ .name = "sem_timedwait", .replacement = lttng_sem_timedwait },
	{ .name = "mmap", .replacement = lttng_mmap },
	{ .name = "connect", .replacement = lttng_connect },
	{ 0 },
};
