// SPDX-License-Identifier: GPL-2.0-only
/*
 * A vendor's driver for the example board, whose RAM is BAR 2 of QEMU's ivshmem device. It lends
 * that RAM to dsutrace, and stays bound. Writing a count to its attribute "job" runs a job.
 */
#include <dsu_loan.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "../mailbox.h"

/* sparse cannot follow the code that the kernel generates for tracepoints. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#endif
#include "mydrv_events.h"

#define REGISTER_BAR 0
#define RAM_BAR 2
#define DOORBELL 12
#define POLL_US 200
#define JOB_TIMEOUT_US (10 * USEC_PER_SEC)

struct mydrv {
	void __iomem *registers;
	struct mailbox __iomem *mailbox;
	struct mutex lock; /* the mailbox */
};

static ssize_t job_store(struct device *dev, struct device_attribute *attr, const char *text,
			 size_t length)
{
	struct mydrv *board = dev_get_drvdata(dev);
	u32 count, seq, reply;
	int err;

	err = kstrtou32(text, 0, &count) ?: mutex_lock_interruptible(&board->lock);
	if (err)
		return err;
	seq = readl(&board->mailbox->request) + 1;
	trace_mydrv_submit(seq);
	writel(count, &board->mailbox->count);
	writel(seq, &board->mailbox->request);
	err = readl_poll_timeout(&board->mailbox->reply, reply, reply == seq, POLL_US,
				 JOB_TIMEOUT_US);
	if (!err)
		trace_mydrv_complete(seq);
	mutex_unlock(&board->lock);
	return err ?: length;
}
static DEVICE_ATTR_WO(job);

static struct attribute *mydrv_attrs[] = { &dev_attr_job.attr, NULL };
static const struct attribute_group mydrv_group = { .attrs = mydrv_attrs };

static void mydrv_ring(struct device *dev)
{
	struct mydrv *board = dev_get_drvdata(dev);

	writel(0, board->registers + DOORBELL);
}

static void mydrv_reclaim(void *loan)
{
	dsu_reclaim(loan);
}

static int mydrv_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct mydrv *board = devm_kzalloc(&pdev->dev, sizeof(*board), GFP_KERNEL);
	struct dsu_loan_terms terms = {
		.start = pci_resource_start(pdev, RAM_BAR),
		.size = pci_resource_len(pdev, RAM_BAR),
		.ring = mydrv_ring,
	};
	struct dsu_loan *loan;
	int err;

	if (!board)
		return -ENOMEM;
	err = pcim_enable_device(pdev) ?:
		      pcim_iomap_regions(pdev, BIT(REGISTER_BAR) | BIT(RAM_BAR), KBUILD_MODNAME);
	if (err)
		return err;
	board->registers = pcim_iomap_table(pdev)[REGISTER_BAR];
	board->mailbox = pcim_iomap_table(pdev)[RAM_BAR];
	if (readl(&board->mailbox->magic) != MAILBOX_MAGIC)
		return -ENODEV;
	mutex_init(&board->lock);
	pci_set_drvdata(pdev, board);
	err = devm_device_add_group(&pdev->dev, &mydrv_group);
	if (err)
		return err;

	loan = dsu_lend(&pdev->dev, &terms);
	if (IS_ERR(loan))
		return PTR_ERR(loan);
	return devm_add_action_or_reset(&pdev->dev, mydrv_reclaim, loan);
}

static const struct pci_device_id mydrv_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, 0x1110) },
	{},
};

static struct pci_driver mydrv_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mydrv_ids,
	.probe = mydrv_probe,
};
module_pci_driver(mydrv_driver);

MODULE_DESCRIPTION("Example of a driver that lends its board's memory to dsutrace");
MODULE_LICENSE("GPL");
