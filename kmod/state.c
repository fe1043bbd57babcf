// SPDX-License-Identifier: GPL-2.0-only
/* A card's states, and the ways from one to another. */
#include <linux/random.h>

#include "dsu.h"
#include "events.h"

#define DSU_HEARTBEAT msecs_to_jiffies(DSU_HEARTBEAT_MS)

static void dsu_set_state(struct dsu_dev *dsu, enum dsu_state state)
{
	WRITE_ONCE(dsu->state, state);
	trace_dsu_pcie_state(dsu->number, state);
	dsu_notify(dsu);
}

/* What callers get from a card that will not come back for them; else 0. */
int dsu_state_error(const struct dsu_dev *dsu)
{
	switch (READ_ONCE(dsu->state)) {
	case DSU_FAILED:
		return -ETIMEDOUT;
	case DSU_GONE:
		return -ENODEV;
	default:
		return 0;
	}
}

static bool dsu_is_paused(const struct dsu_dev *dsu)
{
	return READ_ONCE(dsu->state) == DSU_PAUSED;
}

static bool dsu_hw_lock_unless_paused(struct dsu_dev *dsu)
{
	down_read(&dsu->hw_lock);
	if (!dsu_is_paused(dsu))
		return true;
	up_read(&dsu->hw_lock);
	return false;
}

/* Take hw_lock once no suspend or reset is under way. The card may have failed or gone. */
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
	int err = dsu_hw_lock_interruptible(dsu);

	if (err)
		return err;
	err = dsu_state_error(dsu);
	if (err)
		dsu_hw_put(dsu);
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
	dsu_read(dsu, mailbox.halted);
}

/* The caller holds command_lock, or hw_lock exclusively. */
void dsu_fail(struct dsu_dev *dsu)
{
	dsu_fence(dsu);
	dsu_set_state(dsu, DSU_FAILED);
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
	else
		dsu_ring_detach(dsu, dsu_state_error(dsu));
	up_write(&dsu->hw_lock);
}

void dsu_resume(struct dsu_dev *dsu)
{
	down_write(&dsu->hw_lock);
	if (dsu->state != DSU_PAUSED) {
		dsu_revive_locked(dsu);
	} else if (!dsu_simple_command(dsu, DSU_OP_RESUME)) {
		dsu->epoch++;
		dsu_set_state(dsu, DSU_RUNNING);
	} else if (dsu->state == DSU_PAUSED && !dsu_greet(dsu)) {
		dsu_count(dsu, DSU_COUNT_RESETS, 1);
		dsu_ring_restart(dsu);
	}
	up_write(&dsu->hw_lock);
}

/* The firmware runs on. A reader can still drain its ring. */
void dsu_retire(struct dsu_dev *dsu)
{
	down_write(&dsu->hw_lock);
	if (dsu->state != DSU_GONE) {
		dsu_ring_settle(dsu, true);
		/* Else a blocking FIFO would wait for us. */
		if (dsu->state == DSU_RUNNING)
			dsu_simple_command(dsu, DSU_OP_HELLO);
		dsu_fence(dsu);
		dsu_ring_detach(dsu, -ENODEV);
		dsu_set_state(dsu, DSU_GONE);
	}
	up_write(&dsu->hw_lock);
	cancel_delayed_work_sync(&dsu->watchdog);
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

	err = err ?: dsu_hw_get(dsu);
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
