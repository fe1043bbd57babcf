/* SPDX-License-Identifier: GPL-2.0-only */
/* Today's kernel interfaces on older kernels. Kbuild probes the headers for DSU_HAVE_*. */
#ifndef DSU_COMPAT_H
#define DSU_COMPAT_H

#include <linux/aer.h>
#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/pm.h>

#ifndef DSU_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef pm_sleep_ptr
#define pm_sleep_ptr(ops) (IS_ENABLED(CONFIG_PM_SLEEP) ? (ops) : NULL)
#endif

#ifndef DEFINE_SIMPLE_DEV_PM_OPS
#define DEFINE_SIMPLE_DEV_PM_OPS SIMPLE_DEV_PM_OPS
#endif

/* Newer kernels do this for every device. It fails harmlessly where the firmware handles errors. */
static inline void dsu_enable_error_reporting(struct pci_dev *pdev)
{
#ifdef DSU_HAVE_ENABLE_ERROR_REPORTING
	pci_enable_pcie_error_reporting(pdev);
#endif
}

#endif
