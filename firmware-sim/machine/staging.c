// SPDX-License-Identifier: MIT
#include "machine/staging.h"

#include "machine/alloc.h"
#include "uapi/dsu_wire.h"

void sim_staging_clear(struct sim_staging *stack)
{
	stack->depth = stack->excess = stack->used = 0;
}

void sim_staging_begin(struct sim_staging *stack, uint32_t id)
{
	if (stack->depth == SIM_STAGING_DEPTH) {
		stack->excess++;
		return;
	}
	stack->open[stack->depth].id = id;
	stack->open[stack->depth].start = stack->used;
	stack->open[stack->depth++].spoiled = false;
}

void sim_staging_add(struct sim_staging *stack, uint32_t value, unsigned int width)
{
	if (!stack->depth || stack->excess)
		return;
	if (stack->used + sizeof(value) > sizeof(stack->bytes)) {
		stack->open[stack->depth - 1].spoiled = true;
		return;
	}
	memcpy(stack->bytes + stack->used, &value, sizeof(value));
	stack->used += width;
}

bool sim_staging_end(struct sim_staging *stack, struct dsu_content *record)
{
	if (stack->excess) {
		stack->excess--;
		return false;
	}
	if (!stack->depth)
		return false;

	uint32_t start = stack->open[--stack->depth].start;

	record->id = stack->open[stack->depth].id;
	record->payload = stack->bytes + start;
	record->size = stack->used - start;
	stack->used = start;
	return !stack->open[stack->depth].spoiled && record->size <= DSU_RECORD_PAYLOAD_MAX;
}

static void swap(struct sim_staging **a, struct sim_staging **b)
{
	struct sim_staging *kept = *a;

	*a = *b;
	*b = kept;
}

/*
 * Slots past the count keep their stacks, for reuse. With no slot free the open records are given
 * up; each is counted as lost when its last word finds no beginning.
 */
static void park(struct sim_parking *parking, struct sim_staging **stack, uint64_t owner)
{
	if (parking->count < SIM_STAGING_PARKED) {
		typeof(&parking->slots[0]) slot = &parking->slots[parking->count++];

		slot->owner = owner;
		if (!slot->stack)
			slot->stack = sim_must(malloc(sizeof(*slot->stack)));
		swap(stack, &slot->stack);
	}
	sim_staging_clear(*stack);
}

void sim_staging_switch(struct sim_parking *parking, struct sim_staging **stack, uint64_t from,
			uint64_t to)
{
	if ((*stack)->depth)
		park(parking, stack, from);
	for (unsigned int i = 0; i < parking->count; i++) {
		if (parking->slots[i].owner != to)
			continue;
		swap(stack, &parking->slots[i].stack);
		parking->slots[i].owner = parking->slots[--parking->count].owner;
		swap(&parking->slots[i].stack, &parking->slots[parking->count].stack);
		return;
	}
}
