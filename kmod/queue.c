// SPDX-License-Identifier: GPL-2.0-only
/* Message queues. The card holds the messages; the driver does the waiting. */
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "dsu.h"
#include "events.h"

struct dsu_queue {
	u32 index, generation;
	/* After a greeting the index may be another queue's. */
	u32 session;
};

static const struct dsu_queue *dsu_queue_of(struct dsu_file *file)
{
	/* Pairs with the release in dsu_queue_connect(). */
	return smp_load_acquire(&file->queue);
}

static bool dsu_queue_is(struct dsu_dev *dsu, const struct dsu_queue *queue,
			 enum dsu_queue_condition condition)
{
	return dsu_read(dsu, queues.ready[condition][queue->index / 32]) & BIT(queue->index % 32);
}

static int dsu_queue_join(struct dsu_dev *dsu, struct dsu_queue *queue, char *name)
{
	struct dsu_command command = { .op = DSU_OP_QUEUE_CONNECT, .size = strlen(name) };
	int err = dsu_hw_get(dsu);

	if (err)
		return err;
	err = dsu_command(dsu, &command, name);
	if (!err)
		*queue = (struct dsu_queue){ command.object, command.address, dsu->session };
	dsu_hw_put(dsu);
	if (err || queue->index < DSU_MAX_QUEUES)
		return err;
	dsu_count(dsu, DSU_COUNT_PROTOCOL_ERRORS, 1);
	return -EPROTO;
}

/* The caller holds the file's lock. */
int dsu_queue_connect(struct dsu_file *file, struct dsu_queue_connect_args *args)
{
	struct dsu_dev *dsu = file->dsu;
	struct dsu_queue *queue;
	int err;

	if (args->flags || !args->name[0] || !memchr(args->name, 0, sizeof(args->name)))
		return -EINVAL;
	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue)
		return -ENOMEM;
	trace_dsu_pcie_queue_connect_ENTER(dsu->number, args);
	err = dsu_queue_join(dsu, queue, args->name);
	trace_dsu_pcie_queue_connect_EXIT(dsu->number, queue->generation, err);
	if (err) {
		kfree(queue);
		return err;
	}
	args->generation = queue->generation;
	/* Pairs with dsu_queue_of(). */
	smp_store_release(&file->queue, queue);
	return 0;
}

/* The register spares the card a command from each sleeper at each notice. */
static int dsu_queue_try(struct dsu_dev *dsu, const struct dsu_queue *queue,
			 enum dsu_queue_condition needed, struct dsu_command *command, void *data)
{
	int err = dsu_hw_get(dsu);

	if (err)
		return err;
	if (queue->session != dsu->session)
		err = -ESTALE;
	else if (dsu_queue_is(dsu, queue, needed))
		err = dsu_command(dsu, command, data);
	else
		err = -EAGAIN;
	dsu_hw_put(dsu);
	return err;
}

static int dsu_queue_run(struct dsu_dev *dsu, const struct dsu_queue *queue,
			 enum dsu_queue_condition needed, struct dsu_queue_args *args, void *data)
{
	static const u32 ops[DSU_QUEUE_CONDITIONS] = {
		[DSU_QUEUE_READABLE] = DSU_OP_QUEUE_POP,
		[DSU_QUEUE_WRITABLE] = DSU_OP_QUEUE_PUSH,
		[DSU_QUEUE_SYNCED] = DSU_OP_QUEUE_SYNC,
	};
	unsigned long deadline = jiffies + msecs_to_jiffies(args->timeout_ms) + !!args->timeout_ms;
	struct dsu_command command;
	long left;
	int err;

	do {
		int seen = atomic_read_acquire(&dsu->notices);

		command = (struct dsu_command){ .op = ops[needed],
						.object = queue->index,
						.size = args->size };
		err = dsu_queue_try(dsu, queue, needed, &command, data);
		left = args->timeout_ms < 0 ? MAX_SCHEDULE_TIMEOUT : (long)(deadline - jiffies);
		if (err == -EAGAIN && left > 0 && dsu_wait_notice(dsu, seen, left) < 0)
			err = -ERESTARTSYS;
	} while (err == -EAGAIN && left > 0);

	if (args->timeout_ms > 0)
		args->timeout_ms = min_t(u64, args->timeout_ms,
					 jiffies64_to_msecs(max_t(long, deadline - jiffies, 0)));
	args->size = command.size;
	args->sequence = command.address;
	/* As poll() does: a handler ends the wait, and a stop or a suspend does not. */
	return err == -ERESTARTSYS ? -ERESTARTNOHAND : err;
}

static int dsu_queue_check(const struct dsu_queue *queue, const struct dsu_queue_args *args)
{
	if (args->flags)
		return -EINVAL;
	return queue ? 0 : -ENOTCONN;
}

int dsu_queue_push(struct dsu_file *file, struct dsu_queue_args *args)
{
	const struct dsu_queue *queue = dsu_queue_of(file);
	int err = dsu_queue_check(queue, args);
	struct dsu_dev *dsu = file->dsu;
	void *data;

	if (err || args->size > DSU_DATA_MAX)
		return err ?: -EMSGSIZE;
	data = vmemdup_user(u64_to_user_ptr(args->data), args->size);
	if (IS_ERR(data))
		return PTR_ERR(data);
	trace_dsu_pcie_queue_push_ENTER(dsu->number, queue->generation, args->size);
	err = dsu_queue_run(dsu, queue, DSU_QUEUE_WRITABLE, args, data);
	trace_dsu_pcie_queue_push_EXIT(dsu->number, queue->generation, DSU_TO_CARD, args, err);
	dsu_count(dsu, DSU_COUNT_PUSHES, !err);
	kvfree(data);
	return err;
}

int dsu_queue_pop(struct dsu_file *file, struct dsu_queue_args *args)
{
	const struct dsu_queue *queue = dsu_queue_of(file);
	int err = dsu_queue_check(queue, args);
	struct dsu_dev *dsu = file->dsu;
	void *data;

	if (err)
		return err;
	args->size = min_t(u32, args->size, DSU_DATA_MAX);
	data = kvmalloc(args->size, GFP_KERNEL_ACCOUNT);
	if (!data)
		return -ENOMEM;
	trace_dsu_pcie_queue_pop_ENTER(dsu->number, queue->generation, args->size);
	err = dsu_queue_run(dsu, queue, DSU_QUEUE_READABLE, args, data);
	dsu_count(dsu, DSU_COUNT_POPS, !err);
	if (!err && copy_to_user(u64_to_user_ptr(args->data), data, args->size))
		err = -EFAULT;
	trace_dsu_pcie_queue_pop_EXIT(dsu->number, queue->generation, DSU_TO_HOST, args, err);
	kvfree(data);
	return err;
}

int dsu_queue_sync(struct dsu_file *file, struct dsu_queue_args *args)
{
	const struct dsu_queue *queue = dsu_queue_of(file);
	int err = dsu_queue_check(queue, args);
	struct dsu_dev *dsu = file->dsu;

	if (err || args->size)
		return err ?: -EINVAL;
	trace_dsu_pcie_queue_sync_ENTER(dsu->number, queue->generation, 0);
	err = dsu_queue_run(dsu, queue, DSU_QUEUE_SYNCED, args, NULL);
	trace_dsu_pcie_queue_sync_EXIT(dsu->number, queue->generation, err);
	return err;
}

/* The card is running, and the caller holds hw_lock. */
__poll_t dsu_queue_poll(struct dsu_file *file)
{
	const struct dsu_queue *queue = dsu_queue_of(file);
	struct dsu_dev *dsu = file->dsu;
	__poll_t mask = 0;

	if (!queue)
		return 0;
	if (queue->session != dsu->session)
		return EPOLLHUP | EPOLLERR;
	if (dsu_queue_is(dsu, queue, DSU_QUEUE_READABLE))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (dsu_queue_is(dsu, queue, DSU_QUEUE_WRITABLE))
		mask |= EPOLLOUT | EPOLLWRNORM;
	return mask;
}

/* The caller holds hw_lock. */
void dsu_queue_release(struct dsu_file *file)
{
	struct dsu_command command = { .op = DSU_OP_QUEUE_DISCONNECT };

	if (file->queue && file->queue->session == file->dsu->session) {
		command.object = file->queue->index;
		dsu_command(file->dsu, &command, NULL);
	}
	kfree(file->queue);
}
