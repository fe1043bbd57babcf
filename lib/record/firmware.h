/* SPDX-License-Identifier: MIT */
/* The images that the recorder loads, and the tracepoints that it switches. */
#ifndef DSU_RECORD_FIRMWARE_H
#define DSU_RECORD_FIRMWARE_H

#include "record/channel.h"

struct dsu_firmware {
	DSU_VECTOR(struct dsu_placed_image {
		struct dsu_image *image;
		/* For each channel; NULL for an image that is only described. */
		uint64_t *clusters;
	})
	images;
	/* The patterns have been held against all that can come. */
	bool patterns_checked;
};

/* Read and check the plan's images. The caller frees @firmware, also after a failure. */
struct dsu_error *dsu_firmware_prepare(struct dsu_firmware *firmware,
				       const struct dsu_record_plan *plan,
				       struct dsu_channel *channels, size_t count);
void dsu_firmware_free(struct dsu_firmware *firmware);

/* An error if a pattern matches nothing in the images, on the cards or in what was recorded. */
struct dsu_error *dsu_firmware_check_patterns(const struct dsu_firmware *firmware,
					      const struct dsu_record_plan *plan,
					      const struct dsu_channel *channels, size_t count,
					      const dsu_strings *host_events);

/* Switch, load and start on the channel that has this @index. */
struct dsu_error *dsu_firmware_launch(const struct dsu_firmware *firmware,
				      struct dsu_channel *channel, size_t index);
/* Switch off again what was switched on in images that were there before. */
void dsu_firmware_restore(struct dsu_channel *channel);

/* Note the images that are there already, to check patterns against and to restore. */
struct dsu_error *dsu_firmware_borrow(struct dsu_channel *channel);

#endif
