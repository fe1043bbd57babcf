/* SPDX-License-Identifier: GPL-2.0-only */
/* For other drivers: lend the memory of a board with the soft DSU, and it gets a /dev/dsuN. */
#ifndef DSU_LOAN_H
#define DSU_LOAN_H

#include <linux/types.h>

struct device;
struct dsu_loan;

/**
 * struct dsu_loan_terms - what is lent. Later releases may add fields, whose 0 changes nothing.
 * @start: physical address of a BAR, a carve-out or contiguous pages; aligned to a page
 * @size: whole pages, all of which the node's users can read and write
 * @cached: the CPU's caches are coherent with the board's accesses, and may be used. On x86 a
 *	mapping that the lender already has decides instead, since memory can have only one type
 * @ring: optional: interrupt the firmware, so that it calls dsu_soft_poll(); it may sleep
 */
struct dsu_loan_terms {
	phys_addr_t start;
	size_t size;
	bool cached;
	void (*ring)(struct device *lender);
};

/* Gives an ERR_PTR() on failure. @terms is copied. */
struct dsu_loan *dsu_lend(struct device *lender, const struct dsu_loan_terms *terms);

/* Once this returns, no process reaches the memory, and ring() is not called. It may sleep. */
void dsu_reclaim(struct dsu_loan *loan);

#endif
