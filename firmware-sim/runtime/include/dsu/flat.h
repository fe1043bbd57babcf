/* SPDX-License-Identifier: MIT */
/*
 * The flat card's I/O channels, and what the headers written by dsutrace taskgraph and dsutrace
 * bandwidth stand on. On a card of another shape each call gives -ENODEV.
 */
#ifndef DSU_FLAT_H
#define DSU_FLAT_H

#include <dsu/firmware.h>
#include <dsu/tables.h>
#include <dsutrace/tasks.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * As fw_dma_read() and fw_dma_write(), at the rate of the channel's slots. The thread sleeps
 * meanwhile. A channel carries one transfer at a time. -EINVAL if it has no slots.
 */
int fw_channel_read(unsigned channel, uint32_t address, void *buf, size_t len);
int fw_channel_write(unsigned channel, uint32_t address, const void *data, size_t len);

/* The rest is private. */

typedef void fw__task_function(uint32_t frame, uint32_t instance);

int fw__run_tasks(struct fw_task_table *table, fw__task_function *const *functions,
		  uint32_t frames);
int fw__program_slots(struct fw_slot_table *table);

/* clang-format off */
#define FW__NO_SITES { { 0, 0 }, { 0, 0 } }

#ifdef DSU_TRACE_DISABLE
#define FW__SITE(site, provider, event, fields) ((void)0)
#else
/* Put @site in the catalogue, and give it its tracepoint's id. */
#define FW__SITE(site, provider, event, fields)						\
	do {										\
		__asm__ __volatile__(							\
			DSU__DESCRIBE_ASM(provider, event, DSU__GROUP(provider, event, fields), fields, "") \
			".option push; .option norelax\n"				\
			"lui %[id], %%hi(" DSU__ID_SYMBOL(provider, event) ")\n"	\
			".option pop"							\
			: [id] "=r"((site).id)						\
			: DSU__EACH(DSU__TYPE_OPERAND, DSU__NOTHING, fields) "n"(0));	\
		__asm__ __volatile__(							\
			".Ldsu_site%=:\n" DSU__SITE_ENTRY(provider, event, "%0", "0", "1") \
			: : "i"(&(site).on));						\
	} while (0)
#endif

#define FW__SPAN_SITES(sites, provider, name, in_fields, out_fields)			\
	do {										\
		FW__SITE((sites).in, provider, name "__in", in_fields);			\
		FW__SITE((sites).out, provider, name "__out", out_fields);		\
	} while (0)

#define FW__TASK_SITES(sites, name)							\
	FW__SPAN_SITES(sites, "task", name,						\
		       (DSU_DEC_FIELD(uint32_t, frame), DSU_DEC_FIELD(uint32_t, instance)), ())
#define FW__INTERRUPT_SITES(sites)							\
	FW__SPAN_SITES(sites, "os", "irq",						\
		       (DSU_DEC_FIELD(uint32_t, irq)), (DSU_DEC_FIELD(uint32_t, irq)))
#define FW__CHANNEL_SITES(sites, name)							\
	FW__SPAN_SITES(sites, "io", name,						\
		       (DSU_HEX_FIELD(uint32_t, address), DSU_DEC_FIELD(uint32_t, size)), ())
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
