/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Locks nest in this order: a file's lock, hw_lock, ring_lock, command_lock or clock_lock. User
 * memory is touched, and data is waited for, under none but the file's.
 */
#ifndef DSU_H
#define DSU_H

#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/io.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/poll.h>
#include <linux/rwsem.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "uapi/dsu_host.h"
#include "uapi/dsu_ioctl.h"

enum dsu_state {
	DSU_RUNNING,
	DSU_PAUSED, /* for a suspend or a reset; callers wait */
	DSU_FAILED, /* it missed a deadline; the next open tries again */
	DSU_GONE,
	DSU_OFFLINE, /* its link is down; callers wait until it is recovered or gone */
};

enum dsu_counter {
	DSU_COUNT_COMMANDS,
	DSU_COUNT_INTERRUPTS,
	DSU_COUNT_THROTTLES,
	DSU_COUNT_TRACE_BYTES,
	DSU_COUNT_DMA_BYTES,
	DSU_COUNT_PUSHES,
	DSU_COUNT_POPS,
	DSU_COUNT_CLOCK_SAMPLES,
	DSU_COUNT_TIMEOUTS,
	DSU_COUNT_PROTOCOL_ERRORS,
	DSU_COUNT_RESETS,
	DSU_COUNTERS,
};

enum dsu_node_kind {
	DSU_NODE_FULL,
	DSU_NODE_CAPTURE,
	DSU_NODES
};

struct dsu_node {
	struct device dev;
	struct cdev cdev;
	struct dsu_dev *dsu;
};

struct dsu_vector {
	struct dsu_dev *dsu;
	int irq;
	wait_queue_head_t wait;
	/* Interrupts since the start of the window or the last doorbell, whichever is later. */
	atomic_t unasked;
	unsigned long window_end;
	/* Set while the throttle has disabled the interrupt, which unmask then enables once. */
	atomic_t masked;
	struct delayed_work unmask;
};

struct dsu_dev {
	/* Held by the PCI binding and by each node; an open file holds its node. */
	struct kref ref;
	struct dsu_node nodes[DSU_NODES];
	int number;
	struct dsu_card_info info;

	/* Shared while the card is used, exclusive while it changes state. */
	struct rw_semaphore hw_lock;
	enum dsu_state state;
	/* Counts greetings. Each ends all connections to queues. */
	u32 session;

	/* These end in remove. */
	struct pci_dev *pdev;
	struct dsu_bar __iomem *bar;
	void __iomem *doorbell;
	u32 doorbell_value;
	void *bounce;
	dma_addr_t bounce_address;
	struct pci_saved_state *configuration;

	struct mutex command_lock; /* the mailbox and the bounce buffer */
	u32 request;
	unsigned long last_answer;

	struct mutex clock_lock; /* the handshake registers */
	u16 epoch;

	struct mutex ring_lock; /* the ring that is attached, and every ring's indices */
	struct dsu_ring *ring;

	struct dsu_vector vectors[DSU_VECTORS];
	/* Counts reasons for sleepers to look at the card again. */
	atomic_t notices;
	atomic_t users;
	struct delayed_work watchdog;
	/* Runs when the card has been offline for too long. */
	struct delayed_work give_up;
	atomic64_t counters[DSU_COUNTERS];
};

struct dsu_file {
	struct dsu_dev *dsu;
	bool capture_only;
	/* The card's count of state changes at this file's last STATUS. */
	u32 changes_seen;

	struct mutex lock; /* for giving the file its one ring or queue, and among readers */
	struct dsu_ring *ring;
	struct dsu_queue *queue;
};

struct dsu_ring_pages {
	/* The reader sees this, and it outlives the card. */
	void *memory;
	/* Unless this is NULL, the card writes to these pages, which are copied to memory. */
	void **staging;
	u64 *addresses; /* of each page, on the bus */
	u32 mapped;
};

/* Any read may find the link down. Its value then means nothing, and the state is DSU_OFFLINE. */
#define dsu_read(dsu, reg) dsu_readl(dsu, &(dsu)->bar->reg)
#define dsu_write(dsu, reg, value) writel(value, &(dsu)->bar->reg)

static inline void dsu_count(struct dsu_dev *dsu, enum dsu_counter counter, u64 amount)
{
	atomic64_add(amount, &dsu->counters[counter]);
}

/* probe.c */
void dsu_put(struct dsu_dev *dsu);

/* state.c */
int dsu_state_error(const struct dsu_dev *dsu);
bool dsu_is_paused(const struct dsu_dev *dsu);
u32 dsu_readl(struct dsu_dev *dsu, const u32 __iomem *reg);
int dsu_check_link(struct dsu_dev *dsu);
void dsu_await_recovery(struct dsu_dev *dsu, unsigned int limit_ms);
void dsu_give_up(struct work_struct *work);
void dsu_hw_lock(struct dsu_dev *dsu);
int dsu_hw_lock_interruptible(struct dsu_dev *dsu);
int dsu_hw_get(struct dsu_dev *dsu);
void dsu_hw_put(struct dsu_dev *dsu);
void dsu_fail(struct dsu_dev *dsu);
int dsu_revive(struct dsu_dev *dsu);
void dsu_pause(struct dsu_dev *dsu);
void dsu_resume(struct dsu_dev *dsu);
void dsu_retire(struct dsu_dev *dsu);
void dsu_watchdog(struct work_struct *work);
int dsu_user_arrives(struct dsu_dev *dsu);
void dsu_user_leaves(struct dsu_dev *dsu);

/* recovery.c */
extern const struct pci_error_handlers dsu_error_handlers;
int dsu_recovery_init(struct dsu_dev *dsu);

/* irq.c */
int dsu_irq_init(struct dsu_dev *dsu);
void dsu_irq_exit(struct dsu_dev *dsu);
void dsu_ring_doorbell(struct dsu_dev *dsu);
void dsu_notify(struct dsu_dev *dsu);
int dsu_ask(struct dsu_dev *dsu, u32 __iomem *question, u32 __iomem *answer, u32 number,
	    unsigned int limit_ms);
long dsu_wait_notice(struct dsu_dev *dsu, int seen, long timeout);

/* command.c */
int dsu_command_try(struct dsu_dev *dsu, struct dsu_command *command, void *data);
int dsu_command(struct dsu_dev *dsu, struct dsu_command *command, void *data);
int dsu_simple_command(struct dsu_dev *dsu, enum dsu_op op);
int dsu_user_command(struct dsu_file *file, struct dsu_command *command);
int dsu_user_dma(struct dsu_file *file, const struct dsu_dma_args *args);

/* clock.c */
int dsu_clock_sample(struct dsu_dev *dsu, struct dsu_clock_sample *best);

/* ring.c */
int dsu_ring_start(struct dsu_file *file, const struct dsu_trace_start_args *args);
int dsu_ring_sync(struct dsu_file *file, struct dsu_trace_sync_args *args);
int dsu_ring_command(struct dsu_file *file, struct dsu_command *command, void *data);
ssize_t dsu_ring_read(struct dsu_file *file, char __user *buf, size_t count);
int dsu_ring_mmap(struct dsu_file *file, struct vm_area_struct *vma);
__poll_t dsu_ring_poll(struct dsu_file *file);
void dsu_ring_release(struct dsu_file *file);
void dsu_ring_settle(struct dsu_dev *dsu, bool finish);
void dsu_ring_restart(struct dsu_dev *dsu);
void dsu_ring_detach(struct dsu_dev *dsu, int error);

/* ring_pages.c */
int dsu_ring_pages_map(struct device *dev, struct dsu_ring_pages *pages, u32 count);
void dsu_ring_pages_hand_over(struct device *dev, struct dsu_ring_pages *pages, u32 from, u32 to,
			      bool to_cpu);
void dsu_ring_pages_unmap(struct device *dev, struct dsu_ring_pages *pages);
void dsu_ring_pages_free(struct dsu_ring_pages *pages);

/* queue.c */
int dsu_queue_connect(struct dsu_file *file, struct dsu_queue_connect_args *args);
int dsu_queue_push(struct dsu_file *file, struct dsu_queue_args *args);
int dsu_queue_pop(struct dsu_file *file, struct dsu_queue_args *args);
int dsu_queue_sync(struct dsu_file *file, struct dsu_queue_args *args);
__poll_t dsu_queue_poll(struct dsu_file *file);
void dsu_queue_release(struct dsu_file *file);

/* ioctl.c */
long dsu_ioctl(struct file *filp, unsigned int cmd, unsigned long arg);

/* chardev.c */
int dsu_chardev_init(void);
void dsu_chardev_exit(void);
int dsu_number_take(void);
void dsu_number_free(int number);
int dsu_node_publish(struct device *dev, struct cdev *cdev, const struct file_operations *fops,
		     int number, enum dsu_node_kind kind);
int dsu_nodes_add(struct dsu_dev *dsu);
void dsu_nodes_remove(struct dsu_dev *dsu);

/* sysfs.c */
extern const struct attribute_group *dsu_groups[];

#endif
