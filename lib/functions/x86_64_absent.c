// SPDX-License-Identifier: MIT
/* This is built in the place of x86_64.c where Capstone is not installed. */
#include "functions/x86_64.h"

struct dsu_error *dsu_thunks_require_decoder(void)
{
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"-f: this build has no Capstone, which decodes the functions to patch; install "
		"it, such as the package libcapstone-dev, and run make again");
}

struct dsu_error *dsu_thunks_init(struct dsu_thunks *thunks, const struct dsu_object *object)
{
	*thunks = (struct dsu_thunks){ .object = object };
	return dsu_thunks_require_decoder();
}

void dsu_thunks_free(struct dsu_thunks *thunks)
{
	(void)thunks;
}

const char *dsu_thunks_add(struct dsu_thunks *thunks, const struct dsu_symbol *function,
			   uint64_t next, uint32_t id)
{
	(void)thunks, (void)function, (void)next, (void)id;
	return "this build has no Capstone";
}
