/* SPDX-License-Identifier: MIT */
/* A library for jobs.tpl to wrap. */
#include <stddef.h>

struct point {
	short x, y;
};

struct box {
	double sides[5];
};

typedef struct job event;

void *job_echo(void *pointer);
double job_scale(float factor, double value, long double extra);
struct box job_grow(struct point by, struct box box);
int job_apply(int (*function)(int, const char *), const char *label);
int (*job_choose(unsigned char which))(int);
long job_sum(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k);
double job_average(const char *kinds, ...);
event *job_next(const int sizes[], size_t count);
void job_open(void);
int job_submit(int size);
int job_finish(int size);
void job_close(void);
