// SPDX-License-Identifier: MIT
/* Times and rates. Only this file needs the compiler's library, for division and floats. */
#include "internal.h"

#define MILLION 1000000

struct epapi_rate {
	enum epapi_purpose purpose;
	int event;
	float *real_time, *thread_time, *rate;
	long long *total;
	/* A result too. */
	long long thread_cycles;
};

int epapi__rate(struct epapi_rate *call)
{
	struct epapi_core *core = epapi_own_core();
	bool per_cycle = call->purpose == EPAPI_IPC || call->purpose == EPAPI_EPC;
	long long count, cycles;
	struct epapi_set *set;

	if (!call->real_time || !call->thread_time || !call->total || !call->rate)
		return PAPI_EINVAL;
	if (!core->running || core->running->purpose != call->purpose) {
		int error = epapi_start_high_level(call->purpose,
						   (int[]){ call->event, PAPI_TOT_CYC },
						   call->event == PAPI_TOT_CYC ? 1 : 2);

		if (error || !core->running)
			return error;
		core->running->began = epapi_get_real_cyc();
		core->running->totals[0] = core->running->totals[1] = 0;
	}
	set = core->running;
	if (set->lost)
		return PAPI_ECLOST;
	count = epapi_value(set, set->events[0]);
	cycles = epapi_value(set, PAPI_TOT_CYC);
	epapi_clear(set);
	*call->total = set->totals[0] += count;
	call->thread_cycles = set->totals[1] += cycles;
	*call->real_time = (float)(epapi_get_real_cyc() - set->began) / (float)EPAPI_HZ;
	*call->thread_time = (float)call->thread_cycles / (float)EPAPI_HZ;
	*call->rate = cycles ? (float)count / (float)cycles *
				       (per_cycle ? 1 : (float)EPAPI_HZ / MILLION) :
			       0;
	return PAPI_OK;
}

int epapi_ipc(float *rtime, float *ptime, long long *ins, float *ipc)
{
	return epapi__rate(
		&(struct epapi_rate){ EPAPI_IPC, PAPI_TOT_INS, rtime, ptime, ipc, ins, 0 });
}

int epapi_flips(float *rtime, float *ptime, long long *flpins, float *mflips)
{
	return epapi__rate(
		&(struct epapi_rate){ EPAPI_FLIPS, PAPI_FP_INS, rtime, ptime, mflips, flpins, 0 });
}

int epapi_flops(float *rtime, float *ptime, long long *flpops, float *mflops)
{
	return epapi__rate(
		&(struct epapi_rate){ EPAPI_FLOPS, PAPI_FP_OPS, rtime, ptime, mflops, flpops, 0 });
}

/* It has too many arguments for a gate. */
int ePAPI_epc(int event, float *rtime, float *ptime, long long *ref, long long *core,
	      long long *evt, float *epc)
{
	struct epapi_rate call = { EPAPI_EPC, event ?: PAPI_TOT_INS, rtime, ptime, epc, evt, 0 };
	int error = ref && core ? ePAPI__rate(&call) : PAPI_EINVAL;

	/* The core's rate is taken to be constant, so its cycles are the reference too. */
	if (!error)
		*ref = *core = call.thread_cycles;
	return error;
}

long long ePAPI_get_real_usec(void)
{
	long long cycles = ePAPI_get_real_cyc(), hz = EPAPI_HZ;

	return cycles / hz * MILLION + cycles % hz * MILLION / hz;
}
