// SPDX-License-Identifier: MIT
/* Dividing the slots, and writing their table. */
#include "plan/bandwidth.h"

#include <math.h>

#define SLOTS_PER_LINE 32

static uint64_t slots_for(const struct plan_bandwidth *plan, double need)
{
	/* A need that is a whole number of slots must not get one more for a rounding error. */
	double slots = ceil(need / plan_rate_of(plan, 1) - 1e-9);

	return (uint64_t)MAX(slots, 1);
}

void plan_bandwidth_divide(struct plan_bandwidth *plan)
{
	uint64_t used = plan->cores.slots = slots_for(plan, plan->cores.need);

	for (unsigned int i = 0; i < plan->channel_count; i++)
		used += plan->channels[i].slots = slots_for(plan, plan->channels[i].need);
	if (used > FW_SLOTS)
		plan->excess = used - FW_SLOTS;
	else
		plan->cores.slots += FW_SLOTS - used;
}

/*
 * Each slot goes to whoever's next is due soonest, of those that are not ahead. So nobody is ever
 * a whole slot from their share, and short transfers get it too.
 */
static unsigned int next_owner(const uint64_t *shares, uint64_t *given, unsigned int count,
			       uint64_t slot)
{
	unsigned int best = count;

	for (unsigned int i = 0; i < count; i++) {
		if (given[i] * FW_SLOTS >= (slot + 1) * shares[i])
			continue;
		if (best == count || (given[i] + 1) * shares[best] < (given[best] + 1) * shares[i])
			best = i;
	}
	given[best]++;
	return best;
}

static void put_owners(const struct plan_bandwidth *plan, FILE *out)
{
	uint64_t shares[FW_CHANNELS + 1] = { plan->cores.slots }, given[FW_CHANNELS + 2] = { 0 };

	for (unsigned int i = 0; i < plan->channel_count; i++)
		shares[i + 1] = plan->channels[i].slots;
	for (unsigned int slot = 0; slot < FW_SLOTS; slot++)
		fprintf(out, "%s%u,", slot % SLOTS_PER_LINE ? " " : "\n\t\t\t",
			next_owner(shares, given, plan->channel_count + 1, slot));
}

struct dsu_error *plan_bandwidth_write(const struct plan_bandwidth *plan, const char *path)
{
	FILE *out;

	DSU_TRY(plan_header_begin(path, "bandwidth", "DSU_BANDWIDTH_PLAN_H", &out));
	fputs("enum {\n", out);
	for (unsigned int i = 0; i < plan->channel_count; i++)
		fprintf(out, "\tCHANNEL_%s = %u,\n", plan_upper_case(&plan->channels[i].name).text,
			i);
	fputs("};\n\n/* Give the channels their slots, while none is in use. 0 or negative. */\n"
	      "static inline int program_channels(void)\n{\n"
	      "\tstatic struct fw_slot_table fw__table = {\n\t\t{",
	      out);
	put_owners(plan, out);
	fputs("\n\t\t},\n\t\t{ FW__NO_SITES },\n\t};\n\n", out);
	for (unsigned int i = 0; i < plan->channel_count; i++)
		fprintf(out, "\tFW__CHANNEL_SITES(fw__table.sites[%u], \"%s\");\n", i,
			plan->channels[i].name.text);
	fputs("\treturn fw__program_slots(&fw__table);\n}\n", out);
	return plan_header_end(path, out);
}
