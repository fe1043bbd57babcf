/* SPDX-License-Identifier: MIT */
/* The live view lists and switches tracepoints as the commands do, with the rights that it has inherited. */
#ifndef DSU_TOOLS_VIEW_CARDS_H
#define DSU_TOOLS_VIEW_CARDS_H

#include "view/server.h"

struct dsu_view_cards {
	struct dsu_switchboard board;
	/* Each is "NAME=DEVICE". */
	const dsu_strings *cards;
	/* The cards may be another recorder's by now. */
	_Atomic bool is_over;
	pthread_mutex_t lock;
};

void dsu_view_cards_init(struct dsu_view_cards *self, const dsu_strings *cards);

#endif
