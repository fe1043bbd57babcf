// SPDX-License-Identifier: GPL-2.0-only
/* The trace ring. It belongs to a file, and outlives the card's use of it. */
#include <linux/iopoll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "dsu.h"
#include "events.h"

/* How long a card that is being removed gets to hand over its last records. */
#define DSU_LAST_RECORDS_US (200 * USEC_PER_MSEC)

struct dsu_ring {
	struct dsu_ring_pages pages;
	u32 size, flags;
	/* Byte counts, which wrap. What lies between them has been checked and synced. */
	u32 head, tail;
	bool finishing, drained;
	/* What the reader gets once it has had all the data. */
	int error;
	/* To leave on the card again after a reset. */
	void *patterns;
	u32 patterns_size;
};

static struct dsu_ring *dsu_ring_of(struct dsu_file *file)
{
	/* Pairs with the release in dsu_ring_start(). */
	return smp_load_acquire(&file->ring);
}

static void dsu_ring_free(struct dsu_ring *ring)
{
	dsu_ring_pages_free(&ring->pages);
	kvfree(ring->patterns);
	kfree(ring);
}

static struct dsu_ring *dsu_ring_create(struct dsu_dev *dsu,
					const struct dsu_trace_start_args *args)
{
	struct dsu_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;
	ring->size = args->size;
	ring->flags = args->flags;
	if (!dsu_ring_pages_map(&dsu->pdev->dev, &ring->pages, args->size / PAGE_SIZE))
		return ring;
	dsu_ring_free(ring);
	return NULL;
}

/* Have the card write to @ring, from its head on. */
static int dsu_ring_offer(struct dsu_dev *dsu, struct dsu_ring *ring)
{
	const u32 batch = DSU_DATA_MAX / sizeof(u64), pages = ring->size / PAGE_SIZE;
	struct dsu_command start = {
		.op = DSU_OP_TRACE_START,
		.flags = ring->flags,
		.address = ring->head,
		.size = ring->size,
		.object = PAGE_SIZE,
	};
	int err = 0;

	for (u32 first = 0; !err && first < pages; first += batch) {
		struct dsu_command list = {
			.op = DSU_OP_TRACE_PAGES,
			.object = first,
			.size = min(pages - first, batch) * sizeof(u64),
		};

		err = dsu_command(dsu, &list, ring->pages.addresses + first);
	}
	dsu_write(dsu, trace.tail, ring->tail);
	return err ?: dsu_command(dsu, &start, NULL);
}

/*
 * The card has been stopped or fenced. The caller holds ring_lock, or hw_lock exclusively, as for
 * all that follows.
 */
void dsu_ring_detach(struct dsu_dev *dsu, int error)
{
	struct dsu_ring *ring = dsu->ring;

	if (!ring)
		return;
	dsu_ring_pages_unmap(&dsu->pdev->dev, &ring->pages);
	ring->error = ring->error ?: error;
	dsu->ring = NULL;
}

static void dsu_ring_stop(struct dsu_dev *dsu)
{
	/* A card that will not let go of the pages is fenced off. */
	if (dsu_simple_command(dsu, DSU_OP_TRACE_STOP) && !dsu_state_error(dsu)) {
		mutex_lock(&dsu->command_lock);
		dsu_fail(dsu);
		mutex_unlock(&dsu->command_lock);
	}
	dsu_ring_detach(dsu, 0);
}

static bool dsu_ring_is_live(const struct dsu_dev *dsu, const struct dsu_ring *ring)
{
	return ring && ring == dsu->ring && !dsu_is_paused(dsu);
}

static void dsu_ring_update(struct dsu_dev *dsu, struct dsu_ring *ring)
{
	u32 head, drained;

	if (!dsu_ring_is_live(dsu, ring) || ring->error)
		return;
	/* In this order: the head is final once drained is set. */
	drained = dsu_read(dsu, trace.drained);
	head = dsu_read(dsu, trace.head);
	if (dsu_is_paused(dsu))
		return;
	if (head - ring->head > ring->size - (ring->head - ring->tail) || head % 4) {
		dsu_count(dsu, DSU_COUNT_PROTOCOL_ERRORS, 1);
		ring->error = -EPROTO;
		return;
	}
	ring->drained = drained && ring->finishing;
	if (head == ring->head)
		return;
	/* The card wrote the blocks before the head. */
	dma_rmb();
	dsu_ring_pages_hand_over(&dsu->pdev->dev, &ring->pages, ring->head, head, true);
	dsu_count(dsu, DSU_COUNT_TRACE_BYTES, head - ring->head);
	ring->head = head;
	trace_dsu_pcie_ring(dsu->number, ring->head, ring->tail);
}

/* Take what the card has written, before it loses its registers. */
void dsu_ring_settle(struct dsu_dev *dsu, bool finish)
{
	u32 drained;

	if (dsu->ring && finish && !dsu_simple_command(dsu, DSU_OP_TRACE_FINISH))
		readl_poll_timeout(&dsu->bar->trace.drained, drained, drained, USEC_PER_MSEC,
				   DSU_LAST_RECORDS_US);
	dsu_ring_update(dsu, dsu->ring);
}

/* The card has been reset, and the capture goes on. */
void dsu_ring_restart(struct dsu_dev *dsu)
{
	struct dsu_command patterns = { .op = DSU_OP_PATTERNS_SET };
	struct dsu_ring *ring = dsu->ring;
	int err;

	if (!ring)
		return;
	patterns.size = ring->patterns_size;
	err = dsu_ring_offer(dsu, ring);
	if (!err && patterns.size)
		err = dsu_command(dsu, &patterns, ring->patterns);
	if (!err && ring->finishing)
		err = dsu_simple_command(dsu, DSU_OP_TRACE_FINISH);
	/* If the link is down again, the next recovery starts over. */
	if (err && err != -ENOLINK) {
		ring->error = -ESTALE;
		dsu_ring_stop(dsu);
	}
}

static int dsu_ring_attach(struct dsu_file *file, const struct dsu_trace_start_args *args)
{
	struct dsu_dev *dsu = file->dsu;
	struct dsu_ring *ring;
	int err;

	if (dsu->ring)
		return -EBUSY;
	ring = dsu_ring_create(dsu, args);
	if (!ring)
		return -ENOMEM;
	dsu->ring = ring;
	err = dsu_ring_offer(dsu, ring);
	if (err) {
		dsu_ring_stop(dsu);
		dsu_ring_free(ring);
		return err;
	}
	/* Pairs with dsu_ring_of(). */
	smp_store_release(&file->ring, ring);
	return 0;
}

static u32 dsu_capabilities_for(u32 flags)
{
	return (flags & DSU_TRACE_TEST_PATTERN ? DSU_CAP_TEST_PATTERN : 0) |
	       (flags & DSU_TRACE_GROUP_MASK ? DSU_CAP_COUNTERS : 0) |
	       (flags & DSU_TRACE_PERIOD_MASK ? DSU_CAP_SAMPLES : 0);
}

/* The caller holds the file's lock. */
int dsu_ring_start(struct dsu_file *file, const struct dsu_trace_start_args *args)
{
	struct dsu_dev *dsu = file->dsu;
	int err;

	if (args->flags & ~(DSU_TRACE_LOSSY | DSU_TRACE_TEST_PATTERN | DSU_TRACE_GROUP_MASK |
			    DSU_TRACE_PERIOD_MASK) ||
	    !is_power_of_2(args->size) || args->size < max_t(u32, DSU_RING_MIN, PAGE_SIZE) ||
	    args->size > DSU_RING_MAX)
		return -EINVAL;
	if (dsu_capabilities_for(args->flags) & ~dsu->info.capabilities)
		return -EOPNOTSUPP;
	if (file->capture_only &&
	    (args->flags != DSU_TRACE_LOSSY || args->size > DSU_RING_MAX_CAPTURE_ONLY))
		return -EPERM;
	err = dsu_hw_get(dsu);
	if (err)
		return err;
	mutex_lock(&dsu->ring_lock);
	err = dsu_ring_attach(file, args);
	mutex_unlock(&dsu->ring_lock);
	dsu_hw_put(dsu);
	return err;
}

static int dsu_ring_keep_patterns(struct dsu_ring *ring, const void *patterns, u32 size)
{
	void *copy = kvmalloc(size, GFP_KERNEL);

	if (!copy)
		return -ENOMEM;
	kvfree(ring->patterns);
	ring->patterns = memcpy(copy, patterns, size);
	ring->patterns_size = size;
	return 0;
}

/* For the commands that only the recorder may give. The caller holds hw_lock. */
int dsu_ring_command(struct dsu_file *file, struct dsu_command *command, void *data)
{
	struct dsu_ring *ring = dsu_ring_of(file);
	struct dsu_dev *dsu = file->dsu;
	int err;

	if (!ring)
		return -EPERM;
	mutex_lock(&dsu->ring_lock);
	err = ring == dsu->ring ? dsu_command_try(dsu, command, data) : ring->error;
	if (!err && command->op == DSU_OP_PATTERNS_SET && command->result == DSU_RESULT_OK)
		err = dsu_ring_keep_patterns(ring, data, command->size);
	mutex_unlock(&dsu->ring_lock);
	return err;
}

static int dsu_ring_advance(struct dsu_dev *dsu, struct dsu_ring *ring, u32 tail)
{
	if (tail - ring->tail > ring->head - ring->tail)
		return -EINVAL;
	if (tail != ring->tail && ring == dsu->ring) {
		dsu_ring_pages_hand_over(&dsu->pdev->dev, &ring->pages, ring->tail, tail, false);
		/* The reader is done with the bytes before the card may overwrite them. */
		mb();
		dsu_write(dsu, trace.tail, tail);
		dsu_ring_doorbell(dsu);
	}
	ring->tail = tail;
	return 0;
}

static int dsu_ring_sync_locked(struct dsu_file *file, struct dsu_ring *ring,
				struct dsu_trace_sync_args *args)
{
	struct dsu_dev *dsu = file->dsu;
	int err = dsu_ring_advance(dsu, ring, args->tail);

	if (err)
		return err;
	if (args->flags & DSU_SYNC_FINISH && ring == dsu->ring) {
		ring->finishing = true;
		err = dsu_simple_command(dsu, DSU_OP_TRACE_FINISH);
	}
	dsu_ring_update(dsu, ring);
	args->head = ring->head;
	args->state = ring->drained ? DSU_STATE_DRAINED : 0;
	if (ring == dsu->ring && dsu_read(dsu, state_changes) != READ_ONCE(file->changes_seen))
		args->state |= DSU_STATE_CHANGED;
	if (ring->head != ring->tail || ring->drained)
		return 0;
	return ring->error ?: err ?: dsu_state_error(dsu);
}

int dsu_ring_sync(struct dsu_file *file, struct dsu_trace_sync_args *args)
{
	struct dsu_ring *ring = dsu_ring_of(file);
	int err;

	if (!ring || args->flags & ~DSU_SYNC_FINISH)
		return -EINVAL;
	/* Also when the card has failed or gone: what it wrote can still be read. */
	err = dsu_hw_lock_interruptible(file->dsu);
	if (err)
		return err;
	mutex_lock(&file->dsu->ring_lock);
	err = dsu_ring_sync_locked(file, ring, args);
	mutex_unlock(&file->dsu->ring_lock);
	dsu_hw_put(file->dsu);
	return err;
}

/* Gives -EAGAIN if there is nothing yet. The caller holds the file's lock. */
ssize_t dsu_ring_read(struct dsu_file *file, char __user *buf, size_t count)
{
	struct dsu_ring *ring = dsu_ring_of(file);
	struct dsu_trace_sync_args sync = { .tail = ring ? READ_ONCE(ring->tail) : 0 };
	int err = dsu_ring_sync(file, &sync);
	u32 offset;

	if (err)
		return err;
	if (sync.head == sync.tail)
		return sync.state & DSU_STATE_DRAINED ? 0 : -EAGAIN;
	offset = sync.tail & (ring->size - 1);
	count = min_t(size_t, count, min(sync.head - sync.tail, ring->size - offset));
	if (copy_to_user(buf, ring->pages.memory + offset, count))
		return -EFAULT;
	/* If this fails the tail has not moved, and the bytes come again. */
	sync.tail += count;
	err = dsu_ring_sync(file, &sync);
	return READ_ONCE(ring->tail) == sync.tail ? count : err;
}

int dsu_ring_mmap(struct dsu_file *file, struct vm_area_struct *vma)
{
	struct dsu_ring *ring = dsu_ring_of(file);

	if (!ring)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE);
	return remap_vmalloc_range(vma, ring->pages.memory, vma->vm_pgoff);
}

/* The caller holds hw_lock. */
__poll_t dsu_ring_poll(struct dsu_file *file)
{
	struct dsu_ring *ring = dsu_ring_of(file);
	__poll_t mask = 0;

	if (!ring)
		return 0;
	mutex_lock(&file->dsu->ring_lock);
	dsu_ring_update(file->dsu, ring);
	if (ring->head != ring->tail || ring->drained)
		mask |= EPOLLIN | EPOLLRDNORM;
	if (ring->error)
		mask |= EPOLLHUP | EPOLLERR;
	mutex_unlock(&file->dsu->ring_lock);
	return mask;
}

/* No mapping is left, since each holds the file. The caller holds hw_lock. */
void dsu_ring_release(struct dsu_file *file)
{
	struct dsu_dev *dsu = file->dsu;

	if (!file->ring)
		return;
	mutex_lock(&dsu->ring_lock);
	if (dsu->ring == file->ring)
		dsu_ring_stop(dsu);
	mutex_unlock(&dsu->ring_lock);
	dsu_ring_free(file->ring);
}
