/* SPDX-License-Identifier: MIT */
/* What tells the viewer's inputs from all others, wherever they lie and whatever is selected of them. */
#ifndef DSU_VIEW_IDENTITY_H
#define DSU_VIEW_IDENTITY_H

#include "base/vector.h"

struct dsu_identity {
	/* It is in hex, and no secret. A recording keeps it from the moment that it has a manifest. */
	char name[33];
	/* A recording among the inputs was not sealed. */
	bool is_unfinished;
};

struct dsu_identity dsu_identify(const dsu_strings *paths);

#endif
