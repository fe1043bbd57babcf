// SPDX-License-Identifier: MIT
#include "machine/reference.h"

#include <inttypes.h>
#include <math.h>

void sim_reference_restart(struct sim_reference *reference, uint16_t epoch, uint64_t cycles)
{
	reference->epoch = epoch;
	reference->origin_ns = dsu_now_ns();
	reference->origin_cycles = cycles;
	if (!reference->truth)
		return;
	fprintf(reference->truth,
		"{\"epoch\":%u,\"origin_ns\":%" PRId64 ",\"origin_cycles\":%" PRIu64 "}\n", epoch,
		reference->origin_ns, cycles);
	fflush(reference->truth);
}

/* @ns is the time since the origin, as the card's oscillator has it. */
static uint64_t cycles_after(const struct sim_reference *reference, double ns)
{
	const struct sim_settings *set = reference->settings;
	double cycles = ns * set->clock_hz;

	if (set->step_hz)
		cycles += (set->step_hz - set->clock_hz) *
			  MIN(MAX(ns - set->step_at, 0), set->step_for);
	return reference->origin_cycles + (uint64_t)(cycles / 1e9);
}

uint64_t sim_reference_at(const struct sim_reference *reference, int64_t host_ns)
{
	const struct sim_settings *set = reference->settings;
	double elapsed = (double)(host_ns - reference->origin_ns);
	double ns = elapsed * (1 + set->drift_ppm / 1e6);

	if (set->wander_ppm) {
		double omega = 2 * M_PI / set->wander_period;

		ns += set->wander_ppm / 1e15 * (1 - cos(omega * elapsed)) / (omega * omega);
	}
	return cycles_after(reference, ns);
}

bool sim_reference_step(const struct sim_reference *reference, unsigned int index, uint64_t *cycles,
			uint64_t *hz)
{
	const struct sim_settings *set = reference->settings;

	if (!set->step_hz || index > 1)
		return false;
	*cycles = cycles_after(reference, set->step_at + index * set->step_for);
	*hz = (uint64_t)(index ? set->clock_hz : set->step_hz);
	return true;
}
