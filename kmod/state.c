// SPDX-License-Identifier: GPL-2.0-only
/* A card's states, and the ways from one to another. */
#include <linux/random.h>

#include "dsu.h"
#include "events.h"

#define DSU_HEARTBEAT msecs_to_jiffies(DSU_HEARTBEAT_MS)
/* An error can take the link down before the PCI core reports it, which it has this long to do. */
#define DSU_REPORT_LIMIT_MS 5000

static void dsu_set_state(struct dsu_dev *dsu, enum dsu_state state)
{
	WRITE_ONCE(dsu->state, state);
	trace_dsu_pcie_state(dsu->number, state);
	dsu_notify(dsu);
}

/*
 * What callers get from a card that cannot be used; else 0. User space never sees -ENOLINK: the
 * caller drops hw_lock and starts again.
 */
int dsu_state_error(const struct dsu_dev *dsu)
{
	switch (READ_ONCE(dsu->state)) {
	case DSU_FAILED:
		return -ETIMEDOUT;
	case DSU_GONE:
		return -ENODEV;
	case DSU_OFFLINE:
		return -ENOLINK;
	default:
		return 0;
	}
}

bool dsu_is_paused(const struct dsu_dev *dsu)
{
	enum dsu_state state = READ_ONCE(dsu->state);

	return state == DSU_PAUSED || state == DSU_OFFLINE;
}

static bool dsu_hw_lock_unless_paused(struct dsu_dev *dsu)
{
	down_read(&dsu->hw_lock);
	if (!dsu_is_paused(dsu))
		return true;
	up_read(&dsu->hw_lock);
	return false;
}

/* Take hw_lock once no suspend, reset or recovery is under way. The card may have failed or gone. */
void dsu_hw_lock(struct dsu_dev *dsu)
{
	while (!dsu_hw_lock_unless_paused(dsu))
		wait_event(dsu->vectors[DSU_VECTOR_NOTICE].wait, !dsu_is_paused(dsu));
}

int dsu_hw_lock_interruptible(struct dsu_dev *dsu)
{
	while (!dsu_hw_lock_unless_paused(dsu)) {
		if (wait_event_interruptible(dsu->vectors[DSU_VECTOR_NOTICE].wait,
					     !dsu_is_paused(dsu)))
			return -ERESTARTSYS;
	}
	return 0;
}

/* On success the card is running, and the caller may use it until dsu_hw_put(). */
int dsu_hw_get(struct dsu_dev *dsu)
{
	int err;

	do {
		err = dsu_hw_lock_interruptible(dsu);
		if (err)
			return err;
		err = dsu_state_error(dsu);
		if (err)
			dsu_hw_put(dsu);
	} while (err == -ENOLINK);
	return err;
}

void dsu_hw_put(struct dsu_dev *dsu)
{
	up_read(&dsu->hw_lock);
}

/* After this the host's pages may be freed, whatever the card goes on to do. */
static void dsu_fence(struct dsu_dev *dsu)
{
	dsu_write(dsu, mailbox.halted, 1);
	pci_clear_master(dsu->pdev);
	/* A completion does not pass the writes that the card has posted. */
	readl(&dsu->bar->mailbox.halted);
}

/* Several holders of hw_lock may find a fault at once, and the first of them decides. */
static bool dsu_leave_service(struct dsu_dev *dsu, enum dsu_state state)
{
	enum dsu_state old = READ_ONCE(dsu->state);

	if (old != DSU_RUNNING && old != DSU_PAUSED)
		return false;
	dsu_fence(dsu);
	if (cmpxchg(&dsu->state, old, state) != old)
		return false;
	dsu_set_state(dsu, state);
	return true;
}

/* The caller holds command_lock, or hw_lock exclusively. */
void dsu_fail(struct dsu_dev *dsu)
{
	dsu_leave_service(dsu, DSU_FAILED);
}

/* Gives dsu_state_error(), after looking whether the card still answers. The caller holds hw_lock. */
int dsu_check_link(struct dsu_dev *dsu)
{
	if ((pci_channel_offline(dsu->pdev) || readl(&dsu->bar->info.magic) == U32_MAX) &&
	    dsu_leave_service(dsu, DSU_OFFLINE))
		mod_delayed_work(system_long_wq, &dsu->give_up,
				 msecs_to_jiffies(DSU_REPORT_LIMIT_MS));
	return dsu_state_error(dsu);
}

/* A read that no card completes gives all ones, which a register can also hold. */
u32 dsu_readl(struct dsu_dev *dsu, const u32 __iomem *reg)
{
	u32 value = readl(reg);

	if (unlikely(value == U32_MAX))
		dsu_check_link(dsu);
	return value;
}

/* Hold callers back until dsu_resume(). If that does not come within the limit, the card is gone. */
void dsu_await_recovery(struct dsu_dev *dsu, unsigned int limit_ms)
{
	down_write(&dsu->hw_lock);
	dsu_leave_service(dsu, DSU_OFFLINE);
	if (dsu->state == DSU_OFFLINE)
		mod_delayed_work(system_long_wq, &dsu->give_up, msecs_to_jiffies(limit_ms));
	up_write(&dsu->hw_lock);
}

/* Have the card forget this host's ring and queues, before it gets to reach memory. */
static int dsu_greet(struct dsu_dev *dsu)
{
	/* A capture may span a reset, and must not see an epoch or a generation twice. */
	struct dsu_command hello = {
		.op = DSU_OP_HELLO,
		.object = ++dsu->epoch,
		.address = get_random_u32(),
	};
	int err;

	dsu_fence(dsu);
	dsu->session++;
	WRITE_ONCE(dsu->state, DSU_PAUSED);
	err = dsu_command(dsu, &hello, NULL);
	if (err) {
		dsu_fail(dsu);
		return err;
	}
	dsu_write(dsu, mailbox.halted, 0);
	pci_set_master(dsu->pdev);
	dsu_set_state(dsu, DSU_RUNNING);
	return 0;
}

static int dsu_revive_locked(struct dsu_dev *dsu)
{
	if (dsu->state != DSU_FAILED)
		return dsu_state_error(dsu);
	dsu_ring_settle(dsu, false);
	dsu_ring_detach(dsu, -ETIMEDOUT);
	return dsu_greet(dsu);
}

/* Try a card that has failed, or is new. */
int dsu_revive(struct dsu_dev *dsu)
{
	int err;

	if (down_write_killable(&dsu->hw_lock))
		return -EINTR;
	err = dsu_revive_locked(dsu);
	up_write(&dsu->hw_lock);
	return err;
}

void dsu_pause(struct dsu_dev *dsu)
{
	down_write(&dsu->hw_lock);
	if (dsu->state == DSU_RUNNING)
		dsu_simple_command(dsu, DSU_OP_SUSPEND);
	dsu_ring_settle(dsu, false);
	if (dsu->state == DSU_RUNNING)
		dsu_set_state(dsu, DSU_PAUSED);
	else if (dsu->state != DSU_OFFLINE)
		dsu_ring_detach(dsu, dsu_state_error(dsu));
	up_write(&dsu->hw_lock);
}

/* Let a suspended card go on in a new clock epoch. Gives true if it had lost its state instead. */
static bool dsu_continue(struct dsu_dev *dsu)
{
	if (dsu_simple_command(dsu, DSU_OP_RESUME))
		return dsu->state == DSU_PAUSED && !dsu_greet(dsu);
	dsu->epoch++;
	dsu_set_state(dsu, DSU_RUNNING);
	return false;
}

/*
 * Writes of the card's may have been lost with the link, so neither its head nor its queues can be
 * trusted, even if it has kept its state. A greeting ends both, and a suspend the clock's epoch.
 */
static bool dsu_reconnect(struct dsu_dev *dsu)
{
	if (dsu_greet(dsu))
		return false;
	dsu_simple_command(dsu, DSU_OP_SUSPEND);
	if (dsu->state != DSU_RUNNING)
		return false;
	WRITE_ONCE(dsu->state, DSU_PAUSED);
	dsu_continue(dsu);
	return dsu->state == DSU_RUNNING;
}

void dsu_resume(struct dsu_dev *dsu)
{
	bool was_reset = false;

	down_write(&dsu->hw_lock);
	if (dsu->state == DSU_OFFLINE)
		was_reset = dsu_reconnect(dsu);
	else if (dsu->state == DSU_PAUSED)
		was_reset = dsu_continue(dsu);
	else
		dsu_revive_locked(dsu);
	if (was_reset) {
		dsu_count(dsu, DSU_COUNT_RESETS, 1);
		dsu_ring_restart(dsu);
	}
	up_write(&dsu->hw_lock);
}

static void dsu_retire_locked(struct dsu_dev *dsu)
{
	dsu_ring_settle(dsu, true);
	/* Else a blocking FIFO would wait for us. */
	if (dsu->state == DSU_RUNNING)
		dsu_simple_command(dsu, DSU_OP_HELLO);
	dsu_fence(dsu);
	dsu_ring_detach(dsu, -ENODEV);
	dsu_set_state(dsu, DSU_GONE);
}

/* The firmware runs on. A reader can still drain its ring. */
void dsu_retire(struct dsu_dev *dsu)
{
	down_write(&dsu->hw_lock);
	if (dsu->state != DSU_GONE)
		dsu_retire_locked(dsu);
	up_write(&dsu->hw_lock);
	cancel_delayed_work_sync(&dsu->watchdog);
	cancel_delayed_work_sync(&dsu->give_up);
}

void dsu_give_up(struct work_struct *work)
{
	struct dsu_dev *dsu = container_of(to_delayed_work(work), struct dsu_dev, give_up);

	down_write(&dsu->hw_lock);
	/* The limit may have been extended while this waited for the lock. */
	if (dsu->state == DSU_OFFLINE && !delayed_work_pending(&dsu->give_up)) {
		pci_err(dsu->pdev, "the card is gone: its link is down, and was not recovered\n");
		dsu_retire_locked(dsu);
	}
	up_write(&dsu->hw_lock);
}

/* Gives a deadline to those who wait for the firmware, which may rightly take for ever. */
void dsu_watchdog(struct work_struct *work)
{
	struct dsu_dev *dsu = container_of(to_delayed_work(work), struct dsu_dev, watchdog);
	struct dsu_command status = { .op = DSU_OP_STATUS, .size = DSU_DATA_MAX };

	down_read(&dsu->hw_lock);
	if (READ_ONCE(dsu->state) == DSU_RUNNING &&
	    time_is_before_eq_jiffies(READ_ONCE(dsu->last_answer) + DSU_HEARTBEAT))
		dsu_command(dsu, &status, NULL);
	if (READ_ONCE(dsu->state) != DSU_GONE && atomic_read(&dsu->users))
		queue_delayed_work(system_long_wq, &dsu->watchdog, DSU_HEARTBEAT);
	up_read(&dsu->hw_lock);
}

int dsu_user_arrives(struct dsu_dev *dsu)
{
	int err = READ_ONCE(dsu->state) == DSU_FAILED ? dsu_revive(dsu) : 0;

	if (!err || err == -ENOLINK)
		err = dsu_hw_get(dsu);
	if (err)
		return err;
	atomic_inc(&dsu->users);
	queue_delayed_work(system_long_wq, &dsu->watchdog, DSU_HEARTBEAT);
	dsu_hw_put(dsu);
	return 0;
}

void dsu_user_leaves(struct dsu_dev *dsu)
{
	atomic_dec(&dsu->users);
}
