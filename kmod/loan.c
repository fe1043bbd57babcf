// SPDX-License-Identifier: GPL-2.0-only
/* A /dev/dsuN for memory that another driver lends. User space does all the tracing. */
#include <linux/fs.h>
#include <linux/ioport.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "dsu.h"
#include "include/dsu_loan.h"

struct dsu_loan {
	struct device dev;
	struct cdev cdev;
	int number;
	struct dsu_loan_terms terms;
	bool is_ram;
	/* Unless it is NULL, this mapping holds the memory's type as cached. */
	void *cached_mapping;
	/* Stands in for each page after the reclaim, so that a recorder ends its capture in order. */
	struct page *blank;

	struct mutex lock; /* the rest, and the terms' use; taken under mmap_lock */
	struct list_head files;
	bool reclaimed;
};

struct dsu_loan_file {
	struct dsu_loan *loan;
	struct address_space *mapping;
	struct list_head link;
};

static struct dsu_loan *dsu_loan_of(struct file *filp)
{
	return ((struct dsu_loan_file *)filp->private_data)->loan;
}

static int dsu_loan_open(struct inode *inode, struct file *filp)
{
	struct dsu_loan *loan = container_of(inode->i_cdev, struct dsu_loan, cdev);
	struct dsu_loan_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	file->loan = loan;
	file->mapping = filp->f_mapping;
	filp->private_data = file;
	mutex_lock(&loan->lock);
	list_add(&file->link, &loan->files);
	mutex_unlock(&loan->lock);
	return nonseekable_open(inode, filp);
}

static int dsu_loan_release(struct inode *inode, struct file *filp)
{
	struct dsu_loan_file *file = filp->private_data;

	mutex_lock(&file->loan->lock);
	list_del(&file->link);
	mutex_unlock(&file->loan->lock);
	kfree(file);
	return 0;
}

static vm_fault_t dsu_loan_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct dsu_loan *loan = dsu_loan_of(vma->vm_file);
	vm_fault_t result;

	mutex_lock(&loan->lock);
	if (loan->reclaimed)
		result = vmf_insert_pfn_prot(vma, vmf->address, page_to_pfn(loan->blank),
					     vm_get_page_prot(vma->vm_flags));
	else
		result =
			vmf_insert_pfn(vma, vmf->address, PHYS_PFN(loan->terms.start) + vmf->pgoff);
	mutex_unlock(&loan->lock);
	return result;
}

static const struct vm_operations_struct dsu_loan_vm_ops = {
	.fault = dsu_loan_fault,
};

static int dsu_loan_mmap(struct file *filp, struct vm_area_struct *vma)
{
	const struct dsu_loan *loan = dsu_loan_of(filp);
	unsigned long pages = loan->terms.size >> PAGE_SHIFT;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff > pages ||
	    vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	/* The attributes are the area's, so that mprotect() keeps them. */
	if (!loan->terms.cached)
		vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	/* A board does not have the key with which the CPU may encrypt its RAM. */
	if (!loan->is_ram)
		vma->vm_page_prot = pgprot_decrypted(vma->vm_page_prot);
	vma->vm_ops = &dsu_loan_vm_ops;
	return 0;
}

static int dsu_loan_ring(struct dsu_loan *loan)
{
	int err = 0;

	if (mutex_lock_interruptible(&loan->lock))
		return -ERESTARTSYS;
	if (loan->reclaimed)
		err = -ENODEV;
	else if (loan->terms.ring)
		loan->terms.ring(loan->dev.parent);
	mutex_unlock(&loan->lock);
	return err;
}

static long dsu_loan_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct dsu_loan *loan = dsu_loan_of(filp);
	struct dsu_info_args info = {
		.flags = DSU_INFO_LENT,
		.number = loan->number,
		.card.memory_size = loan->terms.size,
	};

	if (cmd == DSU_IOC_DOORBELL)
		return filp->f_mode & FMODE_WRITE ? dsu_loan_ring(loan) : -EBADF;
	if ((cmd ^ DSU_IOC_INFO) & ~IOCSIZE_MASK)
		return -ENOTTY;
	if (READ_ONCE(loan->reclaimed))
		return -ENODEV;
	if (copy_to_user((void __user *)arg, &info, min_t(size_t, sizeof(info), _IOC_SIZE(cmd))))
		return -EFAULT;
	return 0;
}

static const struct file_operations dsu_loan_fops = {
	.owner = THIS_MODULE,
	.open = dsu_loan_open,
	.release = dsu_loan_release,
	.mmap = dsu_loan_mmap,
	.unlocked_ioctl = dsu_loan_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "lent\n");
}
static DEVICE_ATTR_RO(state);

static struct attribute *dsu_loan_attrs[] = { &dev_attr_state.attr, NULL };
ATTRIBUTE_GROUPS(dsu_loan);

/*
 * On x86 a page that is inserted gets the type that PAT has on record for it, whatever was asked
 * for. Outside RAM that is uncached, unless a mapping has reserved another.
 */
static int dsu_loan_reserve_type(struct dsu_loan *loan)
{
	const struct dsu_loan_terms *terms = &loan->terms;
	int kind = region_intersects(terms->start, terms->size, IORESOURCE_SYSTEM_RAM,
				     IORES_DESC_NONE);

	if (kind == REGION_MIXED)
		return -EINVAL;
	loan->is_ram = kind == REGION_INTERSECTS;
	if (!IS_ENABLED(CONFIG_X86_PAT) || loan->is_ram || !terms->cached)
		return 0;
	loan->cached_mapping = memremap(terms->start, terms->size, MEMREMAP_WB | MEMREMAP_DEC);
	return loan->cached_mapping ? 0 : -ENOMEM;
}

static void dsu_loan_release_type(struct dsu_loan *loan)
{
	if (loan->cached_mapping)
		memunmap(loan->cached_mapping);
	loan->cached_mapping = NULL;
}

static void dsu_loan_free(struct device *dev)
{
	struct dsu_loan *loan = container_of(dev, struct dsu_loan, dev);

	dsu_loan_release_type(loan);
	if (loan->blank)
		__free_page(loan->blank);
	kfree(loan);
}

struct dsu_loan *dsu_lend(struct device *lender, const struct dsu_loan_terms *terms)
{
	struct dsu_loan *loan;
	int err;

	if (!terms->size || !PAGE_ALIGNED(terms->start | terms->size))
		return ERR_PTR(-EINVAL);
	loan = kzalloc(sizeof(*loan), GFP_KERNEL);
	if (!loan)
		return ERR_PTR(-ENOMEM);
	loan->terms = *terms;
	mutex_init(&loan->lock);
	INIT_LIST_HEAD(&loan->files);
	device_initialize(&loan->dev);
	loan->dev.parent = lender;
	loan->dev.groups = dsu_loan_groups;
	loan->dev.release = dsu_loan_free;

	err = dsu_loan_reserve_type(loan);
	if (err)
		goto put;
	loan->blank = alloc_page(GFP_KERNEL | __GFP_ZERO);
	loan->number = loan->blank ? dsu_number_take() : -ENOMEM;
	err = loan->number;
	if (err < 0)
		goto put;
	err = dsu_node_publish(&loan->dev, &loan->cdev, &dsu_loan_fops, loan->number,
			       DSU_NODE_FULL);
	if (!err)
		return loan;

	dsu_number_free(loan->number);
put:
	put_device(&loan->dev);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(dsu_lend);

void dsu_reclaim(struct dsu_loan *loan)
{
	struct dsu_loan_file *file;

	cdev_device_del(&loan->cdev, &loan->dev);
	mutex_lock(&loan->lock);
	WRITE_ONCE(loan->reclaimed, true);
	/* A mapping holds its file, so none is missed. */
	list_for_each_entry(file, &loan->files, link)
		unmap_mapping_range(file->mapping, 0, 0, 1);
	mutex_unlock(&loan->lock);
	dsu_loan_release_type(loan);
	dsu_number_free(loan->number);
	put_device(&loan->dev);
}
EXPORT_SYMBOL_GPL(dsu_reclaim);
