/* SPDX-License-Identifier: MIT */
/* The straight pieces that a map from one clock to another is made of. */
#ifndef DSU_CLOCK_PIECE_H
#define DSU_CLOCK_PIECE_H

#include "base/vector.h"

/* About 18 years. Whatever a file claims, a mapped time lies from -2 to 3 times this. */
#define DSU_TIME_MAX 0x1p59

struct dsu_clock_piece {
	uint64_t cycles;
	int64_t ns;
	double slope; /* ns per cycle */
};

/* The first piece also covers all before it. */
typedef DSU_VECTOR(struct dsu_clock_piece) dsu_clock_pieces;

static inline int64_t dsu_clamp_time(double ns)
{
	return (int64_t)MAX(MIN(ns, DSU_TIME_MAX), -DSU_TIME_MAX);
}

static inline int64_t dsu_piece_map(const struct dsu_clock_piece *piece, uint64_t cycles)
{
	return piece->ns + dsu_clamp_time((double)(int64_t)(cycles - piece->cycles) * piece->slope);
}

/* The index of the last item whose @member is at most @wanted, or 0. */
#define dsu_clock_search_by(vector, member, wanted)                     \
	({                                                              \
		size_t low = 0, high = (vector)->count;                 \
                                                                        \
		while (high - low > 1) {                                \
			size_t middle = low + (high - low) / 2;         \
                                                                        \
			if ((vector)->items[middle].member <= (wanted)) \
				low = middle;                           \
			else                                            \
				high = middle;                          \
		}                                                       \
		low;                                                    \
	})
#define dsu_clock_search(vector, wanted) dsu_clock_search_by(vector, cycles, wanted)

#endif
