# SPDX-License-Identifier: MIT
# All of the language.
BEGIN_MODULE
NAME jobs
DESC "A queue of jobs, # and all"
LANGUAGE C
ID 42
TYPE LIBRARY

BEGIN_INCLUDE
#include <math.h>
#include "jobs.h"
END_INCLUDE

BEGIN_CFLAGS
-DPOWER=$(echo 2)
END_CFLAGS

BEGIN_LDFLAGS
-lm
END_LDFLAGS

DEFINE_SAMPLING_FUNCTION(sample, 3600000000)
int sample(struct ezt_sampling_callback_instance *instance)
{
	SAMPLING_RECORD(36.5, "temperature");
	return 0;
}
END_DEFINE

void* job_echo(void* pointer)
extern double job_scale(float factor, double value, /* rarely */
			long double extra) __attribute__((const));
struct box
job_grow(struct point by, struct box box);
int job_apply(int (*function)(int, const char *), const char *label)
int (*job_choose(unsigned char))(int)
long job_sum(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k)
double job_average(const char *kinds, ...)
event *job_next(const int sizes[], size_t count)

void job_open()
BEGIN
	CALL_FUNC
	PUSH_STATE("open")
END

int job_submit(int size)
BEGIN
	ADD_VAR("queued bytes", size)
	RECORD_STATE("submitting")
	SET_VAR("square", (errno = 0, pow(result, POWER)))
END

int job_finish(int size)
BEGIN
	EVENT("finishing")	# the call comes last
	SUB_VAR("queued bytes", size)
END

void job_close(void)
BEGIN
	POP_STATE()
	RECORD_STATE("job_close")
END
END_MODULE
