// SPDX-License-Identifier: MIT
#include "jobs.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

void *job_echo(void *pointer)
{
	return pointer;
}

double job_scale(float factor, double value, long double extra)
{
	return factor * value + (double)extra;
}

struct box job_grow(struct point by, struct box box)
{
	box.sides[4] += by.x * by.y;
	return box;
}

int job_apply(int (*function)(int, const char *), const char *label)
{
	return function(-4, label);
}

int (*job_choose(unsigned char which))(int)
{
	return which ? abs : NULL;
}

long job_sum(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k)
{
	return a + b + c + d + e + f + g + h + i + j + 1000L * k;
}

double job_average(const char *kinds, ...)
{
	double sum = 0;
	va_list list;

	va_start(list, kinds);
	for (; *kinds; kinds++)
		sum = sum / 2 + (*kinds == 'i' ? va_arg(list, int) : va_arg(list, double));
	va_end(list);
	return sum;
}

event *job_next(const int sizes[], size_t count)
{
	return (event *)&sizes[count];
}

void job_open(void)
{
}

int job_submit(int size)
{
	errno = EAGAIN;
	return 2 * size;
}

int job_finish(int size)
{
	return size;
}

void job_close(void)
{
}
