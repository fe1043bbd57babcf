/* SPDX-License-Identifier: MIT */
/* What a capture says of its clock, divided by epoch. */
#ifndef DSU_CLOCK_EVIDENCE_H
#define DSU_CLOCK_EVIDENCE_H

#include "capture/capture.h"

/* Within each list the order is that of the file. */
struct dsu_epoch_evidence {
	/* Without records, this is the moment of the epoch's first sample. */
	struct dsu_epoch_range range;
	bool has_records;
	const struct dsu_capture_sample **samples, **arrivals;
	const struct dsu_capture_rate **rates;
	size_t sample_count, arrival_count, rate_count;
};

/* It points into its capture. */
struct dsu_clock_evidence {
	/* These are the epochs that have records or samples, in their order. */
	DSU_VECTOR(struct dsu_epoch_evidence) epochs;
	const struct dsu_capture_sample **samples, **arrivals;
	const struct dsu_capture_rate **rates;
};

/* Gives false if memory is short. The caller frees @evidence in any case. */
bool dsu_clock_evidence_init(struct dsu_clock_evidence *evidence,
			     const struct dsu_capture *capture);
void dsu_clock_evidence_free(struct dsu_clock_evidence *evidence);

#endif
