// SPDX-License-Identifier: MIT
/*
 * Lends the memory that its parameters name, or without a start a page of RAM. A process that writes
 * one of its addresses to the parameter "entry" then reads the page table's entry for it there.
 */
#include <dsu_loan.h>
#include <linux/mm.h>
#include <linux/module.h>

static unsigned long start, size = PAGE_SIZE, entry;
static bool cached;
module_param(start, ulong, 0);
module_param(size, ulong, 0);
module_param(cached, bool, 0);

static struct page *ram;
static struct dsu_loan *loan;

/* The caller has touched the page, and has no other thread that could unmap it. */
static int look_up(const char *text, const struct kernel_param *parameter)
{
	unsigned long address;
	int err = kstrtoul(text, 0, &address);
	pud_t *pud;

	if (err)
		return err;
	pud = pud_offset(p4d_offset(pgd_offset(current->mm, address), address), address);
	entry = pte_val(*pte_offset_kernel(pmd_offset(pud, address), address));
	return 0;
}

static const struct kernel_param_ops entry_ops = { .set = look_up, .get = param_get_ulong };
module_param_cb(entry, &entry_ops, &entry, 0600);

static int __init lender_init(void)
{
	struct dsu_loan_terms terms = { .size = size, .cached = cached };

	ram = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!ram)
		return -ENOMEM;
	terms.start = start ?: PFN_PHYS(page_to_pfn(ram));
	loan = dsu_lend(NULL, &terms);
	if (IS_ERR(loan))
		__free_page(ram);
	return PTR_ERR_OR_ZERO(loan);
}
module_init(lender_init);

static void __exit lender_exit(void)
{
	dsu_reclaim(loan);
	__free_page(ram);
}
module_exit(lender_exit);

MODULE_DESCRIPTION("A lender of memory for the tests of dsutrace");
MODULE_LICENSE("Dual MIT/GPL");
