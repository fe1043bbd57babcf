/* SPDX-License-Identifier: MIT */
/* What the host and the firmware agree on. */
#ifndef OUTLINE_H
#define OUTLINE_H

#include <stdint.h>

#define WIDTH 256
#define HEIGHT 192
#define FRAMES 8
#define SHADES 256
/* The outline has at most so many pixels: those where the blurred picture is steepest. */
#define OUTLINE_PIXELS (WIDTH * HEIGHT / 16)

typedef uint8_t picture[HEIGHT][WIDTH];
typedef uint8_t bitmap[HEIGHT][WIDTH / 8];

/* In the card's shared memory, which stands in for the camera and the downlink. */
#define PICTURE_ADDRESS(frame) ((frame) * sizeof(picture))
#define BITMAP_ADDRESS(frame) (PICTURE_ADDRESS(FRAMES) + (frame) * sizeof(bitmap))

#endif
