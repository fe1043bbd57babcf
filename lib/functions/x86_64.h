/* SPDX-License-Identifier: MIT */
/* The thunks of patched functions. lib/intercept/runtime/x86_64.S has what they call. */
#ifndef DSU_FUNCTIONS_X86_64_H
#define DSU_FUNCTIONS_X86_64_H

#include "functions/object.h"
#include "intercept/protocol.h"

#define DSU_HOST_MACHINE EM_X86_64
#define DSU_DWARF_STACK_POINTER 7

/* As struct dsu_patch_set has them. */
struct dsu_thunks {
	const struct dsu_object *object;
	size_t decoder;
	struct cs_insn *instruction;
	/* A bit for each byte of the text that a 32-bit jump or call may lead to. */
	uint8_t *far_targets;
	DSU_VECTOR(struct dsu_patch) patches;
	DSU_VECTOR(uint32_t) fixups;
	dsu_bytes code;
	bool out_of_memory;
};

/* Fails in a build without Capstone. */
struct dsu_error *dsu_thunks_require_decoder(void);

/* The caller frees @thunks, also after a failure. */
struct dsu_error *dsu_thunks_init(struct dsu_thunks *thunks, const struct dsu_object *object);
void dsu_thunks_free(struct dsu_thunks *thunks);

/*
 * Gives the reason why @function cannot be patched, or NULL once its thunk has been added.
 * Nothing at or after @next, which is the next function's address, is overwritten.
 */
const char *dsu_thunks_add(struct dsu_thunks *thunks, const struct dsu_symbol *function,
			   uint64_t next, uint32_t id);

#endif
