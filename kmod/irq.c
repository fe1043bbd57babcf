// SPDX-License-Identifier: GPL-2.0-only
/* The doorbell, the interrupts, and sleeping until one comes. */
#include <linux/interrupt.h>
#include <linux/moduleparam.h>

#include "dsu.h"
#include "events.h"

#define DSU_IRQ_WINDOW msecs_to_jiffies(10)

/* A vector that fires more often in one window, unasked, is masked for the length of another. */
static unsigned int irq_budget = 64;
module_param(irq_budget, uint, 0644);
MODULE_PARM_DESC(irq_budget,
		 "Unasked interrupts in 10 ms, beyond which a vector is masked for 10 ms");

void dsu_notify(struct dsu_dev *dsu)
{
	/* Pairs with the acquire of those who look at the card before they sleep. */
	atomic_inc_return_release(&dsu->notices);
	wake_up_all(&dsu->vectors[DSU_VECTOR_NOTICE].wait);
}

/* Until there has been a notice since the count was @seen. Gives what wait_event does. */
long dsu_wait_notice(struct dsu_dev *dsu, int seen, long timeout)
{
	return wait_event_interruptible_timeout(dsu->vectors[DSU_VECTOR_NOTICE].wait,
						atomic_read(&dsu->notices) != seen, timeout);
}

static void dsu_wake(struct dsu_vector *vector)
{
	if (vector == &vector->dsu->vectors[DSU_VECTOR_NOTICE])
		dsu_notify(vector->dsu);
	else
		wake_up_all(&vector->wait);
}

static irqreturn_t dsu_interrupt(int irq, void *data)
{
	struct dsu_vector *vector = data;
	struct dsu_dev *dsu = vector->dsu;

	trace_dsu_pcie_irq(dsu->number, vector - dsu->vectors);
	dsu_count(dsu, DSU_COUNT_INTERRUPTS, 1);
	if (time_is_before_jiffies(vector->window_end)) {
		vector->window_end = jiffies + DSU_IRQ_WINDOW;
		atomic_set(&vector->unasked, 0);
	}
	/* As a thread, which it is on PREEMPT_RT, this can run once more after it has masked. */
	if (atomic_inc_return(&vector->unasked) > READ_ONCE(irq_budget) &&
	    !atomic_xchg(&vector->masked, 1)) {
		dsu_count(dsu, DSU_COUNT_THROTTLES, 1);
		disable_irq_nosync(irq);
		schedule_delayed_work(&vector->unmask, DSU_IRQ_WINDOW);
	}
	dsu_wake(vector);
	return IRQ_HANDLED;
}

static void dsu_unmask(struct work_struct *work)
{
	struct dsu_vector *vector = container_of(to_delayed_work(work), struct dsu_vector, unmask);

	atomic_set(&vector->unasked, 0);
	atomic_set(&vector->masked, 0);
	enable_irq(vector->irq);
	dsu_wake(vector);
}

void dsu_ring_doorbell(struct dsu_dev *dsu)
{
	for (int i = 0; i < DSU_VECTORS; i++)
		atomic_set(&dsu->vectors[i].unasked, 0);
	writel(dsu->doorbell_value, dsu->doorbell);
}

/* Write @number to @question, and sleep until the card has copied it to @answer. */
int dsu_ask(struct dsu_dev *dsu, u32 __iomem *question, u32 __iomem *answer, u32 number,
	    unsigned int limit_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(limit_ms);

	writel(number, question);
	dsu_ring_doorbell(dsu);
	/* In short naps: no interrupt comes while the vector is masked or bus mastering is off. */
	while (!wait_event_timeout(dsu->vectors[DSU_VECTOR_COMMAND].wait, readl(answer) == number,
				   DSU_IRQ_WINDOW)) {
		int err = dsu_check_link(dsu);

		if (err || time_is_before_jiffies(deadline))
			return err ?: -ETIMEDOUT;
	}
	return 0;
}

static void dsu_free_vectors(struct dsu_dev *dsu, int count)
{
	while (count--) {
		struct dsu_vector *vector = &dsu->vectors[count];

		disable_irq(vector->irq);
		cancel_delayed_work_sync(&vector->unmask);
		free_irq(vector->irq, vector);
	}
	pci_free_irq_vectors(dsu->pdev);
}

int dsu_irq_init(struct dsu_dev *dsu)
{
	int err = pci_alloc_irq_vectors(dsu->pdev, DSU_VECTORS, DSU_VECTORS, PCI_IRQ_MSIX);

	if (err < 0)
		return dev_err_probe(&dsu->pdev->dev, err, "cannot get %d MSI-X vectors\n",
				     DSU_VECTORS);
	for (int i = 0; i < DSU_VECTORS; i++) {
		struct dsu_vector *vector = &dsu->vectors[i];

		vector->dsu = dsu;
		vector->irq = pci_irq_vector(dsu->pdev, i);
		vector->window_end = jiffies;
		init_waitqueue_head(&vector->wait);
		INIT_DELAYED_WORK(&vector->unmask, dsu_unmask);
		err = request_irq(vector->irq, dsu_interrupt, 0, KBUILD_MODNAME, vector);
		if (err) {
			dsu_free_vectors(dsu, i);
			return err;
		}
	}
	return 0;
}

void dsu_irq_exit(struct dsu_dev *dsu)
{
	dsu_free_vectors(dsu, DSU_VECTORS);
}
