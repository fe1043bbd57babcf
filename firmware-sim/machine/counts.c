// SPDX-License-Identifier: MIT
#include "machine/counts.h"

struct dsu_content sim_counts_take(struct sim_counts *counts, const struct sim_core *core,
				   unsigned int group, bool interrupted,
				   struct sim_counts_record *record)
{
	uint64_t fresh[DSU__PMU_COUNTERS], any = 0;
	unsigned int width = sizeof(uint16_t);

	for (unsigned int i = 0; i < DSU__PMU_COUNTERS; i++) {
		uint64_t count = MAX(sim_pmu_count(core, group, i), counts->told[i]);

		fresh[i] = count - counts->told[i];
		counts->told[i] = count;
		any |= fresh[i];
	}
	while (any > dsu_low_bits(8 * width))
		width *= 2;
	record->head = (struct dsu_wire_counts){
		.group = group,
		.context = counts->mixed ? DSU_COUNTED_MIXED :
			   interrupted	 ? DSU_COUNTED_INTERRUPT :
					   DSU_COUNTED_THREAD,
	};
	counts->mixed = false;
	for (unsigned int i = 0; i < DSU__PMU_COUNTERS; i++)
		memcpy(record->counts + i * width, &fresh[i], width);
	return (struct dsu_content){ DSU_ID_COUNTS,
				     any ? sizeof(record->head) + DSU__PMU_COUNTERS * width : 0,
				     record };
}
