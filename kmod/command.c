// SPDX-License-Identifier: GPL-2.0-only
/* The mailbox, and the commands that user space may put into it. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dsu.h"
#include "events.h"

#define DSU_COMMAND_WORDS (sizeof(struct dsu_command) / sizeof(u32))

static int dsu_exchange(struct dsu_dev *dsu, struct dsu_command *command)
{
	struct dsu_bar_mailbox __iomem *mailbox = &dsu->bar->mailbox;
	int err;

	/* A reset, or a command that was given up, leaves any number there. */
	if (++dsu->request == readl(&mailbox->done))
		dsu->request++;
	__iowrite32_copy(&mailbox->command, command, DSU_COMMAND_WORDS);
	err = dsu_ask(dsu, &mailbox->request, &mailbox->done, dsu->request, DSU_COMMAND_TIMEOUT_MS);
	if (err == -ETIMEDOUT) {
		dev_err_ratelimited(&dsu->pdev->dev, "no answer to command %u\n", command->op);
		dsu_count(dsu, DSU_COUNT_TIMEOUTS, 1);
		dsu_fail(dsu);
	}
	if (err)
		return err;
	WRITE_ONCE(dsu->last_answer, jiffies);
	/* The results and the data are complete once done is. */
	dma_rmb();
	__ioread32_copy(command, &mailbox->command, DSU_COMMAND_WORDS);
	/* This word was read last, so it shows a link that went down meanwhile. */
	return command->reserved == U32_MAX ? dsu_check_link(dsu) : 0;
}

static int dsu_command_locked(struct dsu_dev *dsu, struct dsu_command *command, void *data)
{
	struct dsu_command reply = *command;
	int err;

	if (dsu_op_sends_data(command->op))
		memcpy(dsu->bounce, data, command->size);
	reply.data = dsu->bounce_address;
	err = dsu_exchange(dsu, &reply);
	if (err)
		return err;
	if (dsu_op_returns_data(command->op)) {
		if (reply.size > (reply.result == DSU_RESULT_OK ? command->size : DSU_DATA_MAX)) {
			dsu_count(dsu, DSU_COUNT_PROTOCOL_ERRORS, 1);
			return -EPROTO;
		}
		if (data && reply.result == DSU_RESULT_OK)
			memcpy(data, dsu->bounce, reply.size);
		command->size = reply.size;
	}
	command->address = reply.address;
	command->object = reply.object;
	command->result = reply.result;
	return 0;
}

/*
 * Fails only if the command did not run; its outcome is in @command->result. The caller holds
 * hw_lock. @data is kernel memory, or NULL to drop what comes back.
 */
int dsu_command_try(struct dsu_dev *dsu, struct dsu_command *command, void *data)
{
	int err;

	trace_dsu_pcie_command_ENTER(dsu->number, command->op, command->size);
	mutex_lock(&dsu->command_lock);
	err = dsu_state_error(dsu) ?: dsu_command_locked(dsu, command, data);
	mutex_unlock(&dsu->command_lock);
	dsu_count(dsu, DSU_COUNT_COMMANDS, 1);
	trace_dsu_pcie_command_EXIT(dsu->number, command->op,
				    err ?: -dsu_result_errno(command->result));
	return err;
}

int dsu_command(struct dsu_dev *dsu, struct dsu_command *command, void *data)
{
	return dsu_command_try(dsu, command, data) ?: -dsu_result_errno(command->result);
}

int dsu_simple_command(struct dsu_dev *dsu, enum dsu_op op)
{
	return dsu_command(dsu, &(struct dsu_command){ .op = op }, NULL);
}

static int dsu_check_user_command(const struct dsu_file *file, const struct dsu_command *command)
{
	u32 flags = command->op == DSU_OP_CATALOG_READ ? DSU_CATALOG_TAKE : 0;

	if (command->flags & ~flags || command->reserved || command->size > DSU_DATA_MAX)
		return -EINVAL;
	switch (command->op) {
	case DSU_OP_STATUS:
	case DSU_OP_CATALOG_READ:
		return 0;
	case DSU_OP_CATALOG_CREATE:
	case DSU_OP_CATALOG_WRITE:
	case DSU_OP_LOAD:
	case DSU_OP_START:
	case DSU_OP_STOP:
	case DSU_OP_WRITE:
	case DSU_OP_READ:
	case DSU_OP_SWITCH:
	case DSU_OP_PATTERNS_SET:
	case DSU_OP_PATTERNS_GET:
		return file->capture_only ? -EPERM : 0;
	default:
		/* The rest carry bus addresses, or claims that the driver keeps for its files. */
		return -EINVAL;
	}
}

static int dsu_run_for_file(struct dsu_file *file, struct dsu_command *command, void *data)
{
	struct dsu_dev *dsu = file->dsu;
	int err = dsu_hw_get(dsu);

	if (err)
		return err;
	if (command->op == DSU_OP_STATUS)
		WRITE_ONCE(file->changes_seen, dsu_read(dsu, state_changes));
	if (command->op == DSU_OP_PATTERNS_SET || command->flags & DSU_CATALOG_TAKE)
		err = dsu_ring_command(file, command, data);
	else
		err = dsu_command_try(dsu, command, data);
	dsu_hw_put(dsu);
	return err;
}

/* @command->data is a user pointer, and @buffer has room for its size. */
static int dsu_run_with_user_data(struct dsu_file *file, struct dsu_command *command, void *buffer)
{
	void __user *data = u64_to_user_ptr(command->data);
	int err;

	if (dsu_op_sends_data(command->op) && copy_from_user(buffer, data, command->size))
		return -EFAULT;
	err = dsu_run_for_file(file, command, buffer);
	if (err || !dsu_op_returns_data(command->op) || command->result != DSU_RESULT_OK)
		return err;
	return copy_to_user(data, buffer, command->size) ? -EFAULT : 0;
}

int dsu_user_command(struct dsu_file *file, struct dsu_command *command)
{
	int err = dsu_check_user_command(file, command);
	void *buffer;

	if (err)
		return err;
	buffer = kvmalloc(command->size, GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return -ENOMEM;
	err = dsu_run_with_user_data(file, command, buffer);
	kvfree(buffer);
	return err;
}

static int dsu_copy_in_parts(struct dsu_file *file, const struct dsu_dma_args *args, void *buffer)
{
	for (u64 done = 0; done < args->size; done += DSU_DATA_MAX) {
		u32 size = min_t(u64, args->size - done, DSU_DATA_MAX);
		struct dsu_command command = {
			.op = args->flags & DSU_DMA_TO_CARD ? DSU_OP_WRITE : DSU_OP_READ,
			.clusters = args->clusters,
			.address = args->address + done,
			.data = args->data + done,
			.size = size,
		};
		int err = dsu_run_with_user_data(file, &command, buffer);

		err = err ?: -dsu_result_errno(command.result);
		if (err || command.size != size)
			return err ?: -EPROTO;
		dsu_count(file->dsu, DSU_COUNT_DMA_BYTES, size);
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	return 0;
}

int dsu_user_dma(struct dsu_file *file, const struct dsu_dma_args *args)
{
	int card = file->dsu->number, err;
	void *buffer;

	if (args->flags & ~DSU_DMA_TO_CARD || args->reserved)
		return -EINVAL;
	buffer = kvmalloc(min_t(u64, args->size, DSU_DATA_MAX), GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return -ENOMEM;
	if (args->flags & DSU_DMA_TO_CARD) {
		trace_dsu_pcie_dma_write_ENTER(card, args);
		err = dsu_copy_in_parts(file, args, buffer);
		trace_dsu_pcie_dma_write_EXIT(card, args, err);
	} else {
		trace_dsu_pcie_dma_read_ENTER(card, args);
		err = dsu_copy_in_parts(file, args, buffer);
		trace_dsu_pcie_dma_read_EXIT(card, args, err);
	}
	kvfree(buffer);
	return err;
}
