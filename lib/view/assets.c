// SPDX-License-Identifier: MIT
/* The Makefile gives DSU_ASSETS: ASSET(STEM, EXTENSION) for each file of the page. */
#include "view/server.h"

#define ASSET(stem, extension)                                                              \
	__asm__(".pushsection .rodata\n"                                                    \
		"dsu_asset_" #stem ": .incbin \"lib/view/page/" #stem "." #extension "\"\n" \
		"dsu_asset_" #stem "_end: .popsection");                                    \
	extern const char dsu_asset_##stem[] __attribute__((visibility("hidden")));         \
	extern const char dsu_asset_##stem##_end[] __attribute__((visibility("hidden")));
DSU_ASSETS
#undef ASSET

#define ASSET(stem, extension) { #stem "." #extension, dsu_asset_##stem, dsu_asset_##stem##_end },
const struct dsu_asset dsu_assets[] = { DSU_ASSETS{ 0 } };
