// SPDX-License-Identifier: GPL-2.0-only
/* Taking ioctls apart. The structs grow at the end, so the size in the number is the caller's. */
#include <linux/uaccess.h>

#include "dsu.h"

union dsu_args {
	struct dsu_info_args info;
	struct dsu_command command;
	struct dsu_clock_sample sample;
	struct dsu_trace_start_args start;
	struct dsu_trace_sync_args sync;
	struct dsu_dma_args dma;
	struct dsu_queue_connect_args connect;
	struct dsu_queue_args queue;
};

static const struct dsu_request {
	unsigned int cmd;
	bool for_capture;
} dsu_requests[] = {
	{ DSU_IOC_INFO, true },		  { DSU_IOC_COMMAND, true },
	{ DSU_IOC_CLOCK, true },	  { DSU_IOC_TRACE_START, true },
	{ DSU_IOC_TRACE_SYNC, true },	  { DSU_IOC_DMA, false },
	{ DSU_IOC_QUEUE_CONNECT, false }, { DSU_IOC_QUEUE_PUSH, false },
	{ DSU_IOC_QUEUE_POP, false },	  { DSU_IOC_QUEUE_SYNC, false },
};

static const struct dsu_request *dsu_find_request(unsigned int cmd)
{
	for (size_t i = 0; i < ARRAY_SIZE(dsu_requests); i++) {
		if (!((cmd ^ dsu_requests[i].cmd) & ~IOCSIZE_MASK))
			return &dsu_requests[i];
	}
	return NULL;
}

/* A file carries one trace or one queue, for all its life. */
static int dsu_claim(struct dsu_file *file, unsigned int cmd, union dsu_args *args)
{
	int err;

	if (mutex_lock_interruptible(&file->lock))
		return -ERESTARTSYS;
	if (file->ring || file->queue)
		err = -EBUSY;
	else if (cmd == DSU_IOC_TRACE_START)
		err = dsu_ring_start(file, &args->start);
	else
		err = dsu_queue_connect(file, &args->connect);
	mutex_unlock(&file->lock);
	return err;
}

static int dsu_dispatch(struct dsu_file *file, unsigned int cmd, union dsu_args *args)
{
	switch (cmd) {
	case DSU_IOC_INFO:
		args->info = (struct dsu_info_args){
			.flags = file->capture_only ? DSU_INFO_CAPTURE_ONLY : 0,
			.number = file->dsu->number,
			.card = file->dsu->info,
		};
		return 0;
	case DSU_IOC_COMMAND:
		return dsu_user_command(file, &args->command);
	case DSU_IOC_CLOCK:
		return dsu_clock_sample(file->dsu, &args->sample);
	case DSU_IOC_TRACE_SYNC:
		return dsu_ring_sync(file, &args->sync);
	case DSU_IOC_DMA:
		return dsu_user_dma(file, &args->dma);
	case DSU_IOC_QUEUE_PUSH:
		return dsu_queue_push(file, &args->queue);
	case DSU_IOC_QUEUE_POP:
		return dsu_queue_pop(file, &args->queue);
	case DSU_IOC_QUEUE_SYNC:
		return dsu_queue_sync(file, &args->queue);
	default:
		return dsu_claim(file, cmd, args);
	}
}

long dsu_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	const struct dsu_request *request = dsu_find_request(cmd);
	struct dsu_file *file = filp->private_data;
	void __user *user = (void __user *)arg;
	union dsu_args args;
	size_t size;
	int err;

	if (!request)
		return -ENOTTY;
	/* Leave to read a node is no leave to drive the card. */
	if (!(filp->f_mode & FMODE_WRITE) && request->cmd != DSU_IOC_INFO)
		return -EBADF;
	if (file->capture_only && !request->for_capture)
		return -EPERM;
	size = min_t(size_t, _IOC_SIZE(request->cmd), sizeof(args));
	err = copy_struct_from_user(&args, size, user, _IOC_SIZE(cmd));
	if (err)
		return err;
	/* A request that has lost the link is made again, and then waits for what becomes of the card. */
	do {
		err = dsu_dispatch(file, request->cmd, &args);
	} while (err == -ENOLINK);
	/* Also after a failure: a wait leaves what remains of its time, and a pop the size needed. */
	if (_IOC_DIR(cmd) & _IOC_READ &&
	    copy_to_user(user, &args, min_t(size_t, size, _IOC_SIZE(cmd))))
		return -EFAULT;
	return err;
}
