/* SPDX-License-Identifier: MIT */
/* The cores as gdb sees them: threads, with registers. */
#ifndef DSU_SIM_GDB_THREADS_H
#define DSU_SIM_GDB_THREADS_H

#include <stdio.h>
#include "base/units.h"
#include "machine/card.h"

/* x0 to x31 and pc, which gdb reads together. */
#define SIM_GDB_MAIN_REGISTERS 33

uint64_t sim_gdb_loaded_clusters(const struct sim_card *card);
uint32_t sim_gdb_thread_of(const struct sim_core *core);
/* NULL if there is no such thread. */
struct sim_core *sim_gdb_core_of(const struct sim_card *card, uint32_t thread);
struct sim_core *sim_gdb_first_core(const struct sim_card *card);
/* "node3/core5". */
struct dsu_label sim_gdb_core_label(const struct sim_core *core);

/* The XML documents. */
void sim_gdb_put_threads(const struct sim_card *card, FILE *out);
void sim_gdb_put_target(FILE *out);

/* False if there is no such register, or it cannot take @value. */
bool sim_gdb_read_register(struct sim_core *core, uint32_t number, uint32_t *value);
bool sim_gdb_write_register(struct sim_core *core, uint32_t number, uint32_t value);

#endif
