// SPDX-License-Identifier: MIT
/* host IMAGE: gives the card a clip, and checks each outline against a plain computation. */
#include <dsutrace/dsutrace.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include "outline.h"

typedef int plane[HEIGHT][WIDTH];

static void must(struct dsu_error *error)
{
	if (error)
		errx(1, "%s", dsu_error_message(error));
}

/* A ball that rolls over a noisy chessboard. */
static void film(picture shot, int frame)
{
	for (int y = 0; y < HEIGHT; y++) {
		for (int x = 0; x < WIDTH; x++) {
			int dx = x - 50 - 20 * frame, dy = y - HEIGHT / 2;
			int shade = dx * dx + dy * dy < 40 * 40 ? 220 :
								  30 + (x / 48 + y / 48) % 2 * 80;

			shot[y][x] = shade + random() % 32;
		}
	}
}

static int convolve(plane in, int y, int x, const int kernel[9])
{
	int sum = 0;

	for (int i = 0; i < 9; i++)
		sum += kernel[i] * in[y + i / 3 - 1][x + i % 3 - 1];
	return sum;
}

static void find_slope(picture shot, plane slope)
{
	static const int gauss[9] = { 1, 2, 1, 2, 4, 2, 1, 2, 1 };
	static const int across[9] = { -1, 0, 1, -2, 0, 2, -1, 0, 1 };
	static const int down[9] = { -1, -2, -1, 0, 0, 0, 1, 2, 1 };
	static plane raw, blurred;

	for (int i = 0; i < HEIGHT * WIDTH; i++)
		raw[i / WIDTH][i % WIDTH] = shot[i / WIDTH][i % WIDTH];
	for (int y = 1; y < HEIGHT - 1; y++) {
		for (int x = 1; x < WIDTH - 1; x++)
			blurred[y][x] = convolve(raw, y, x, gauss) / 16;
	}
	for (int y = 2; y < HEIGHT - 2; y++) {
		for (int x = 2; x < WIDTH - 2; x++)
			slope[y][x] = (abs(convolve(blurred, y, x, across)) +
				       abs(convolve(blurred, y, x, down))) /
				      8;
	}
}

static int descending(const void *a, const void *b)
{
	return *(const int *)b - *(const int *)a;
}

static int count_wrong_pixels(picture shot, bitmap outline)
{
	static int sorted[HEIGHT * WIDTH];
	static plane slope;
	int wrong = 0;

	find_slope(shot, slope);
	memcpy(sorted, slope, sizeof(sorted));
	qsort(sorted, HEIGHT * WIDTH, sizeof(*sorted), descending);
	for (int y = 0; y < HEIGHT; y++) {
		for (int x = 0; x < WIDTH; x++)
			wrong += (slope[y][x] > sorted[OUTLINE_PIXELS]) !=
				 (outline[y][x / 8] >> (7 - x % 8) & 1);
	}
	return wrong;
}

int main(int argc, char **argv)
{
	static picture clip[FRAMES];
	static bitmap outlines[FRAMES];
	struct dsu_device *dev;
	int status, wrong = 0;

	if (argc != 2)
		errx(EX_USAGE, "usage: host IMAGE");
	for (int frame = 0; frame < FRAMES; frame++)
		film(clip[frame], frame);
	must(dsu_device_open(NULL, &dev));
	must(dsu_dma_write(dev, NULL, PICTURE_ADDRESS(0), clip, sizeof(clip)));
	must(dsu_device_spawn(dev, argv[1], "0"));
	must(dsu_device_wait(dev, "0", -1, &status));
	must(dsu_dma_read(dev, NULL, BITMAP_ADDRESS(0), outlines, sizeof(outlines)));
	dsu_device_close(dev);
	if (status)
		errx(1, "the firmware failed with error %d; it needs --sim=shape=flat", status);
	for (int frame = 0; frame < FRAMES; frame++)
		wrong += count_wrong_pixels(clip[frame], outlines[frame]);
	printf("%d frames of %d x %d, %d pixels wrong\n", FRAMES, WIDTH, HEIGHT, wrong);
	return wrong != 0;
}
