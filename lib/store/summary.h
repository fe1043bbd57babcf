/* SPDX-License-Identifier: MIT */
/* What a line of the chart is made of: items, and summaries that say nothing false about them. */
#ifndef DSU_STORE_SUMMARY_H
#define DSU_STORE_SUMMARY_H

#include "timeline/event.h"

#define DSU_ITEM_NAME_MAX ((1U << 23) - 1)
#define DSU_SUMMARY_NAMES 4
#define DSU_MIX_NAMES 64
#define DSU_COARSENESS_MAX 127
/* What is narrower is not told apart. */
#define DSU_GRAIN_PIXELS 3

enum dsu_lane_kind {
	DSU_LANE_SPANS,
	DSU_LANE_INSTANTS,
	/* The thread that has a CPU or a core. */
	DSU_LANE_RUNNING,
	DSU_LANE_STATE,
	DSU_LANE_STALLS,
	DSU_LANE_LOSSES,
	DSU_LANE_LAG,
	DSU_LANE_COUNTER,
	/* Of the row where they end. An item's name is the row where it begins. */
	DSU_LANE_ARROWS,
	DSU_LANE_KINDS,
};

enum dsu_number_type {
	DSU_NUMBER_NONE,
	DSU_NUMBER_UNSIGNED,
	DSU_NUMBER_SIGNED,
	DSU_NUMBER_DOUBLE,
	/* It is a double that has been a float. */
	DSU_NUMBER_FLOAT,
};

struct dsu_number {
	uint32_t type; /* enum dsu_number_type */
	union {
		uint64_t bits;
		int64_t integer;
		double real;
	};
} __attribute__((packed, aligned(4)));

struct dsu_item {
	/* These count from the first event. */
	int64_t begin, end;
	union {
		struct {
			uint32_t name : 23;
			/* It is an incomplete span, or an arrow that points back in time. */
			uint32_t flagged : 1;
		};
		/* Only a counter's items have this, and so the others are shorter on disk. */
		struct dsu_number value;
	};
} __attribute__((packed, aligned(4)));

static inline size_t dsu_item_size(enum dsu_lane_kind kind)
{
	return kind == DSU_LANE_COUNTER ? sizeof(struct dsu_item) :
					  offsetof(struct dsu_item, value) + sizeof(uint32_t);
}

/* This reads one of the items that lie in the file, each of dsu_item_size() bytes. */
static inline struct dsu_item dsu_stored_item(enum dsu_lane_kind kind, const char *items,
					      size_t index)
{
	struct dsu_item item = { 0 };

	if (kind == DSU_LANE_COUNTER)
		memcpy(&item, items + index * sizeof(item), sizeof(item));
	else
		memcpy(&item, items + index * dsu_item_size(kind), dsu_item_size(kind));
	return item;
}

/* A counter has @value from @begin until @end. */
struct dsu_item dsu_counter_item(int64_t begin, int64_t end, const struct dsu_value *value);

enum dsu_non_finite {
	DSU_HAS_NAN = 1 << 0,
	DSU_HAS_INFINITY = 1 << 1,
	DSU_HAS_MINUS_INFINITY = 1 << 2,
};

struct dsu_range {
	/* These are of the finite values. */
	struct dsu_number least, greatest;
	uint32_t non_finite; /* enum dsu_non_finite */
};

/*
 * An instant weighs 1, and any other item its length. Only the heaviest names are listed, and what
 * a name weighs where it is not listed is forgotten. So a listed weight is a lower bound, and no
 * name, listed or not, weighs more than its listed weight and the slack.
 */
struct dsu_weights {
	uint64_t total, slack;
	/* This has the dsu_name_bit() of each name of which something is forgotten. */
	uint64_t forgotten;
};

static inline uint64_t dsu_name_bit(uint32_t name)
{
	return BIT_ULL(name % 64);
}

struct dsu_summary {
	int64_t begin, end;
	/* It stands for this many items. */
	uint64_t count : 48;
	/* These bound dsu_mix_busy() of each summary in it whose children are items. */
	uint64_t least_busy : 8;
	uint64_t most_busy : 8;
	/* With more than one, this is where its children lie in the file. */
	uint64_t offset : 48;
	uint64_t children : 5;
	uint64_t children_are_items : 1;
	uint64_t listed : 3;
	/* This is dsu_coarseness(), in parts of its length and rounded up. */
	uint64_t coarseness : 7;
	union {
		/* This is the only one. */
		struct dsu_item item;
		struct dsu_range range;
		struct {
			struct dsu_weights sums;
			uint64_t weights[DSU_SUMMARY_NAMES];
			uint32_t names[DSU_SUMMARY_NAMES];
		};
	};
};

/* No item is longer than this, nor is a gap times DSU_GRAIN_PIXELS, up to its whole length. */
static inline double dsu_coarseness(const struct dsu_summary *summary)
{
	return ((double)summary->end - (double)summary->begin) * summary->coarseness /
	       DSU_COARSENESS_MAX;
}

/* The names are in ascending order. */
struct dsu_name_set {
	const uint32_t *names;
	size_t count;
};

bool dsu_name_set_has(const struct dsu_name_set *set, uint32_t name);

/* This is a summary in the making, which has room for more names. */
struct dsu_mix {
	enum dsu_lane_kind kind;
	/* These names stay listed although they are light. It may be NULL. */
	const struct dsu_name_set *sought;
	int64_t begin, end;
	uint64_t count;
	struct dsu_item first;
	struct dsu_range range;
	struct dsu_weights sums;
	size_t listed;
	struct dsu_share {
		uint32_t name;
		uint64_t weight;
	} shares[DSU_MIX_NAMES];
};

void dsu_mix_init(struct dsu_mix *mix, enum dsu_lane_kind kind, const struct dsu_name_set *sought);
void dsu_mix_add_item(struct dsu_mix *mix, const struct dsu_item *item);
/* These are as dsu_stored_item() reads them. */
void dsu_mix_add_items(struct dsu_mix *mix, const char *items, size_t count);
void dsu_mix_add_summary(struct dsu_mix *mix, const struct dsu_summary *summary);
/* @more has names, and more than one item. */
void dsu_mix_add_mix(struct dsu_mix *mix, const struct dsu_mix *more);
/* This gives how much of its time is covered, of 255. */
int dsu_mix_busy(const struct dsu_mix *mix);
/* This puts the heaviest name first. */
void dsu_mix_sort(struct dsu_mix *mix);
/* This keeps the @most heaviest names, in that order, and as many of the lightest that are sought. */
void dsu_mix_trim(struct dsu_mix *mix, size_t most);
/* The caller says where the children lie. @mix has no names that are sought. */
struct dsu_summary dsu_mix_summary(struct dsu_mix *mix);

#endif
