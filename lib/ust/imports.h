/* SPDX-License-Identifier: MIT */
/* Redirecting the calls that loaded objects make to other objects. */
#ifndef DSU_UST_IMPORTS_H
#define DSU_UST_IMPORTS_H

#include <link.h>
#include "base/base.h"

/* A table of these ends with a NULL name. */
struct dsu_ust_import {
	const char *name;
	void *replacement;
	/* This is where the dynamic linker finds the name; see dsu_ust_find_originals(). */
	void *original;
};

void dsu_ust_find_originals(struct dsu_ust_import *imports);
bool dsu_ust_object_holds(const struct dl_phdr_info *object, const void *address);
/* Returns false, and changes nothing, if the dynamic linker is still loading @object. */
bool dsu_ust_redirect(const struct dl_phdr_info *object, const struct dsu_ust_import *imports);

#endif
