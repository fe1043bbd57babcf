/* SPDX-License-Identifier: MIT */
/* Writing the file of input/carried.h. Each function that gives a bool gives false if memory is short. */
#ifndef DSU_EXPORT_CARRIED_WRITER_H
#define DSU_EXPORT_CARRIED_WRITER_H

#include "input/carried.h"

/* This replaces what @copy holds by @event with its values. Events of one time are replayed by @order. */
bool dsu_copy_event(dsu_bytes *copy, const struct dsu_event *event, uint64_t order);
void dsu_move_copy(dsu_bytes *copy, int64_t ts, uint64_t order);

/* What this gives has no values. */
static inline const struct dsu_event *dsu_copied_event(const dsu_bytes *copy)
{
	return (const struct dsu_event *)copy->items;
}

/* These append a record: of a copy, or of an event that has this name and these fields. */
bool dsu_carry_copy(dsu_bytes *records, const dsu_bytes *copy, enum dsu_carried_kind kind);
bool dsu_carry_values(dsu_bytes *records, const struct dsu_event *event, uint64_t order,
		      const char *name, const struct dsu_value *fields, enum dsu_carried_kind kind);

/* @records may be NULL. */
struct dsu_error *dsu_write_carried(const struct dsu_carried_head *head, const dsu_bytes *records,
				    const char *folder);

#endif
