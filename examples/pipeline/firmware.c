// SPDX-License-Identifier: MIT
/* The tasks of graph.dot. Each takes its number of instances from there. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include "channels.h"
#include "graph.h"
#include "outline.h"

DSU_DECLARE_TRACEPOINT(app, clip__in, (DSU_DEC_FIELD(int, frames)))
DSU_DECLARE_TRACEPOINT(app, clip__out, ())

/* An instance's share of the rows, less a margin at the picture's top and bottom. */
#define for_each_row(y, instance, instances, margin)               \
	for (int y = MAX((instance)*HEIGHT / (instances), margin); \
	     y < MIN((int)((instance) + 1) * HEIGHT / (instances), HEIGHT - (margin)); y++)

/* The scheduler has no more frames under way than the window. Margins stay black. */
static struct buffers {
	picture raw, blurred, slope;
	uint16_t counts[OUTLINE_HISTOGRAM_INSTANCES][SHADES];
	int level;
	bitmap outline;
} in_flight[OUTLINE_WINDOW];

static struct buffers *buffers_of(uint32_t frame)
{
	return &in_flight[frame % OUTLINE_WINDOW];
}

void task_fetch(uint32_t frame, uint32_t instance)
{
	(void)instance;
	if (fw_channel_read(CHANNEL_CAMERA, PICTURE_ADDRESS(frame), buffers_of(frame)->raw,
			    sizeof(picture)))
		abort();
}

/* Three pixels, @step apart, weighted 1, 2, 1. */
static inline int smooth(const uint8_t *middle, int step)
{
	return middle[-step] + 2 * *middle + middle[step];
}

void task_blur(uint32_t frame, uint32_t instance)
{
	struct buffers *b = buffers_of(frame);

	for_each_row(y, instance, OUTLINE_BLUR_INSTANCES, 1) {
		for (int x = 1; x < WIDTH - 1; x++)
			b->blurred[y][x] =
				(smooth(&b->raw[y - 1][x], 1) + 2 * smooth(&b->raw[y][x], 1) +
				 smooth(&b->raw[y + 1][x], 1)) /
				16;
	}
}

void task_gradient(uint32_t frame, uint32_t instance)
{
	struct buffers *b = buffers_of(frame);

	for_each_row(y, instance, OUTLINE_GRADIENT_INSTANCES, 2) {
		for (int x = 2; x < WIDTH - 2; x++) {
			const uint8_t *at = (const uint8_t *)b->blurred + y * WIDTH + x;
			int across = smooth(at + 1, WIDTH) - smooth(at - 1, WIDTH);
			int down = smooth(at + WIDTH, 1) - smooth(at - WIDTH, 1);

			b->slope[y][x] = (abs(across) + abs(down)) / 8;
		}
	}
}

void task_histogram(uint32_t frame, uint32_t instance)
{
	struct buffers *b = buffers_of(frame);
	uint16_t *counts = memset(b->counts[instance], 0, sizeof(b->counts[instance]));

	for_each_row(y, instance, OUTLINE_HISTOGRAM_INSTANCES, 0) {
		for (int x = 0; x < WIDTH; x++)
			counts[b->slope[y][x]]++;
	}
}

void task_level(uint32_t frame, uint32_t instance)
{
	struct buffers *b = buffers_of(frame);
	int level = SHADES, pixels = 0;

	(void)instance;
	while (pixels <= OUTLINE_PIXELS) {
		level--;
		for (int part = 0; part < OUTLINE_HISTOGRAM_INSTANCES; part++)
			pixels += b->counts[part][level];
	}
	b->level = level;
}

void task_mask(uint32_t frame, uint32_t instance)
{
	struct buffers *b = buffers_of(frame);

	for_each_row(y, instance, OUTLINE_MASK_INSTANCES, 0) {
		memset(b->outline[y], 0, sizeof(b->outline[y]));
		for (int x = 0; x < WIDTH; x++) {
			if (b->slope[y][x] > b->level)
				b->outline[y][x / 8] |= 0x80 >> x % 8;
		}
	}
}

void task_send(uint32_t frame, uint32_t instance)
{
	(void)instance;
	if (fw_channel_write(CHANNEL_DOWNLINK, BITMAP_ADDRESS(frame), buffers_of(frame)->outline,
			     sizeof(bitmap)))
		abort();
}

int main(void)
{
	int error = program_channels();

	dsu_tracepoint(app, clip__in, FRAMES);
	error = error ?: run_outline(FRAMES);
	dsu_tracepoint(app, clip__out);
	return -error;
}
