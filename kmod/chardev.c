// SPDX-License-Identifier: GPL-2.0-only
/* /dev/dsuN and /dev/dsuN-trace. */
#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dsu.h"

#define DSU_MAX_CARDS 128

static dev_t dsu_first_node;
static DEFINE_IDA(dsu_numbers);

static struct class dsu_class = {
	.name = "dsu",
};

static int dsu_open(struct inode *inode, struct file *filp)
{
	struct dsu_node *node = container_of(inode->i_cdev, struct dsu_node, cdev);
	struct dsu_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int err = file ? dsu_user_arrives(node->dsu) : -ENOMEM;

	if (err) {
		kfree(file);
		return err;
	}
	file->dsu = node->dsu;
	file->capture_only = node == &node->dsu->nodes[DSU_NODE_CAPTURE];
	mutex_init(&file->lock);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int dsu_release(struct inode *inode, struct file *filp)
{
	struct dsu_file *file = filp->private_data;

	dsu_hw_lock(file->dsu);
	dsu_ring_release(file);
	dsu_queue_release(file);
	dsu_hw_put(file->dsu);
	dsu_user_leaves(file->dsu);
	kfree(file);
	return 0;
}

static ssize_t dsu_fop_read(struct file *filp, char __user *buf, size_t count, loff_t *offset)
{
	struct dsu_file *file = filp->private_data;

	while (count) {
		int seen = atomic_read_acquire(&file->dsu->notices);
		ssize_t result;

		if (mutex_lock_interruptible(&file->lock))
			return -ERESTARTSYS;
		result = dsu_ring_read(file, buf, count);
		mutex_unlock(&file->lock);
		if (result == -ENOLINK)
			continue;
		if (result != -EAGAIN || filp->f_flags & O_NONBLOCK)
			return result;
		if (dsu_wait_notice(file->dsu, seen, MAX_SCHEDULE_TIMEOUT) < 0)
			return -ERESTARTSYS;
	}
	return 0;
}

static __poll_t dsu_poll(struct file *filp, poll_table *table)
{
	struct dsu_file *file = filp->private_data;
	struct dsu_dev *dsu = file->dsu;
	__poll_t mask, shown = 0;
	int err;

	poll_wait(filp, &dsu->vectors[DSU_VECTOR_NOTICE].wait, table);
	down_read(&dsu->hw_lock);
	mask = dsu_ring_poll(file);
	if (READ_ONCE(dsu->state) == DSU_RUNNING) {
		shown = dsu_queue_poll(file);
		if (dsu_read(dsu, state_changes) != READ_ONCE(file->changes_seen))
			shown |= EPOLLPRI;
	}
	/* Reading the registers may have found the link down. */
	err = dsu_state_error(dsu);
	if (err != -ENOLINK)
		mask |= err ? EPOLLHUP | EPOLLERR : shown;
	up_read(&dsu->hw_lock);
	return mask;
}

static int dsu_mmap(struct file *filp, struct vm_area_struct *vma)
{
	return dsu_ring_mmap(filp->private_data, vma);
}

static const struct file_operations dsu_fops = {
	.owner = THIS_MODULE,
	.open = dsu_open,
	.release = dsu_release,
	.read = dsu_fop_read,
	.poll = dsu_poll,
	.mmap = dsu_mmap,
	.unlocked_ioctl = dsu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

int dsu_number_take(void)
{
	return ida_alloc_max(&dsu_numbers, DSU_MAX_CARDS - 1, GFP_KERNEL);
}

void dsu_number_free(int number)
{
	ida_free(&dsu_numbers, number);
}

/* @dev has been initialised, and the caller puts it, also after a failure. */
int dsu_node_publish(struct device *dev, struct cdev *cdev, const struct file_operations *fops,
		     int number, enum dsu_node_kind kind)
{
	dev->class = &dsu_class;
	dev->devt = dsu_first_node + number * DSU_NODES + kind;
	cdev_init(cdev, fops);
	cdev->owner = THIS_MODULE;
	return dev_set_name(dev, "dsu%d%s", number, kind == DSU_NODE_FULL ? "" : "-trace") ?:
		       cdev_device_add(cdev, dev);
}

static void dsu_node_release(struct device *dev)
{
	dsu_put(container_of(dev, struct dsu_node, dev)->dsu);
}

static int dsu_node_add(struct dsu_dev *dsu, enum dsu_node_kind kind)
{
	struct dsu_node *node = &dsu->nodes[kind];
	int err;

	kref_get(&dsu->ref);
	node->dsu = dsu;
	device_initialize(&node->dev);
	node->dev.parent = &dsu->pdev->dev;
	node->dev.groups = kind == DSU_NODE_FULL ? dsu_groups : NULL;
	node->dev.release = dsu_node_release;
	dev_set_drvdata(&node->dev, dsu);
	err = dsu_node_publish(&node->dev, &node->cdev, &dsu_fops, dsu->number, kind);
	if (err)
		put_device(&node->dev);
	return err;
}

static void dsu_node_remove(struct dsu_node *node)
{
	cdev_device_del(&node->cdev, &node->dev);
	put_device(&node->dev);
}

int dsu_nodes_add(struct dsu_dev *dsu)
{
	int err;

	dsu->number = dsu_number_take();
	if (dsu->number < 0)
		return dsu->number;
	err = dsu_node_add(dsu, DSU_NODE_FULL);
	if (err)
		goto free_number;
	err = dsu_node_add(dsu, DSU_NODE_CAPTURE);
	if (!err)
		return 0;

	dsu_node_remove(&dsu->nodes[DSU_NODE_FULL]);
free_number:
	dsu_number_free(dsu->number);
	return err;
}

void dsu_nodes_remove(struct dsu_dev *dsu)
{
	dsu_node_remove(&dsu->nodes[DSU_NODE_CAPTURE]);
	dsu_node_remove(&dsu->nodes[DSU_NODE_FULL]);
	dsu_number_free(dsu->number);
}

int __init dsu_chardev_init(void)
{
	int err =
		alloc_chrdev_region(&dsu_first_node, 0, DSU_MAX_CARDS * DSU_NODES, dsu_class.name);

	if (err)
		return err;
	err = class_register(&dsu_class);
	if (err)
		unregister_chrdev_region(dsu_first_node, DSU_MAX_CARDS * DSU_NODES);
	return err;
}

void dsu_chardev_exit(void)
{
	class_unregister(&dsu_class);
	unregister_chrdev_region(dsu_first_node, DSU_MAX_CARDS * DSU_NODES);
	ida_destroy(&dsu_numbers);
}
