// SPDX-License-Identifier: MIT
#include <errno.h>
#include "jobs.h"
#include "traced.h"

static int measure(int number, const char *label)
{
	return number + (label ? (int)strlen(label) : 0);
}

static void types(void)
{
	static const int sizes[3];

	printf("%p\n", job_echo((void *)0xfedcba9876543210));
	printf("%g\n", job_scale(0.5f, 3.0, 0.25L));
	printf("%g\n", job_grow((struct point){ 2, 3 }, (struct box){ { [4] = 1 } }).sides[4]);
	printf("%d\n", job_apply(measure, "a \"label\""));
	printf("%d\n", job_apply(measure, NULL));
	printf("%d\n", job_choose(200)(-9));
	printf("%ld\n", job_sum(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
	printf("%a\n", job_average("ididididididididididid", 1, 2., 3, 4., 5, 6., 7, 8., 9, 10., 11,
				   12., 13, 14., 15, 16., 17, 18., 19, 20., 21, 22.));
	printf("%td\n", (const int *)job_next(sizes, 2) - sizes);
}

static void statements(void)
{
	job_open();
	job_submit(5);
	assert(job_submit(7) == 14 && errno == EAGAIN);
	job_finish(5);
	job_close();
}

PLAY(SCENE(types), SCENE(statements))
