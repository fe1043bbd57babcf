// SPDX-License-Identifier: MIT
#include "store/summary.h"

#include <math.h>

struct dsu_item dsu_counter_item(int64_t begin, int64_t end, const struct dsu_value *value)
{
	struct dsu_item item = { .begin = begin, .end = end, .value.bits = value->bits };

	if (value->type == DSU_TYPE_FLOAT)
		item.value.type = value->size == sizeof(float) ? DSU_NUMBER_FLOAT :
								 DSU_NUMBER_DOUBLE;
	else
		item.value.type = value->type == DSU_TYPE_SIGNED ? DSU_NUMBER_SIGNED :
								   DSU_NUMBER_UNSIGNED;
	return item;
}

/* On 64-bit machines this type holds each of the others exactly. */
static long double widened(const struct dsu_number *number)
{
	if (number->type == DSU_NUMBER_UNSIGNED)
		return number->bits;
	return number->type == DSU_NUMBER_SIGNED ? (long double)number->integer : number->real;
}

static void widen_range(struct dsu_range *range, const struct dsu_number *number)
{
	if (!number->type)
		return;
	if (number->type >= DSU_NUMBER_DOUBLE && !isfinite(number->real)) {
		range->non_finite |= isnan(number->real) ? DSU_HAS_NAN :
				     number->real > 0	 ? DSU_HAS_INFINITY :
							   DSU_HAS_MINUS_INFINITY;
		return;
	}
	if (!range->least.type || widened(number) < widened(&range->least))
		range->least = *number;
	if (!range->greatest.type || widened(number) > widened(&range->greatest))
		range->greatest = *number;
}

static int compare_names(const void *a, const void *b)
{
	return DSU_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool dsu_name_set_has(const struct dsu_name_set *set, uint32_t name)
{
	return set && set->count &&
	       bsearch(&name, set->names, set->count, sizeof(name), compare_names);
}

void dsu_mix_init(struct dsu_mix *mix, enum dsu_lane_kind kind, const struct dsu_name_set *sought)
{
	/* The shares are many, and are not read before they are written. */
	mix->kind = kind;
	mix->sought = sought;
	mix->begin = INT64_MAX;
	mix->end = INT64_MIN;
	mix->count = mix->listed = 0;
	mix->range = (struct dsu_range){ 0 };
	mix->sums = (struct dsu_weights){ 0 };
}

int dsu_mix_busy(const struct dsu_mix *mix)
{
	double length = (double)mix->end - (double)mix->begin;

	if (mix->kind == DSU_LANE_INSTANTS || length <= 0)
		return 0;
	return (int)MIN(255 * (double)mix->sums.total / length, 255);
}

/* There are few, and often they are in order already. */
void dsu_mix_sort(struct dsu_mix *mix)
{
	for (size_t i = 1; i < mix->listed; i++) {
		struct dsu_share share = mix->shares[i];
		size_t place = i;

		for (; place && mix->shares[place - 1].weight < share.weight; place--)
			mix->shares[place] = mix->shares[place - 1];
		mix->shares[place] = share;
	}
}

void dsu_mix_trim(struct dsu_mix *mix, size_t most)
{
	size_t spared = 0, end = mix->listed;
	uint64_t heaviest = 0;

	dsu_mix_sort(mix);
	if (end <= most)
		return;
	for (size_t i = end; i-- > most;) {
		struct dsu_share share = mix->shares[i];

		if (spared < most && dsu_name_set_has(mix->sought, share.name)) {
			mix->shares[end - ++spared] = share;
		} else {
			heaviest = share.weight;
			mix->sums.forgotten |= dsu_name_bit(share.name);
		}
	}
	memmove(mix->shares + most, mix->shares + end - spared, spared * sizeof(*mix->shares));
	mix->listed = most + spared;
	mix->sums.slack += heaviest;
}

static inline void add_share(struct dsu_mix *mix, uint32_t name, uint64_t weight)
{
	for (size_t i = 0; i < mix->listed; i++) {
		if (mix->shares[i].name == name) {
			mix->shares[i].weight += weight;
			return;
		}
	}
	if (unlikely(mix->listed == DSU_MIX_NAMES))
		dsu_mix_trim(mix, DSU_MIX_NAMES / 4);
	mix->shares[mix->listed++] = (struct dsu_share){ name, weight };
}

static inline void extend(struct dsu_mix *mix, int64_t begin, int64_t end, uint64_t count)
{
	mix->begin = MIN(mix->begin, begin);
	mix->end = MAX(mix->end, end);
	mix->count += count;
}

static inline void add_sums(struct dsu_mix *mix, const struct dsu_weights *sums)
{
	mix->sums.total += sums->total;
	mix->sums.slack += sums->slack;
	mix->sums.forgotten |= sums->forgotten;
}

static inline uint64_t weight_of(enum dsu_lane_kind kind, const struct dsu_item *item)
{
	return kind == DSU_LANE_INSTANTS ? 1 : (uint64_t)item->end - item->begin;
}

void dsu_mix_add_item(struct dsu_mix *mix, const struct dsu_item *item)
{
	uint64_t weight = weight_of(mix->kind, item);

	if (!mix->count)
		mix->first = *item;
	extend(mix, item->begin, item->end, 1);
	if (mix->kind == DSU_LANE_COUNTER) {
		widen_range(&mix->range, &item->value);
		return;
	}
	mix->sums.total += weight;
	add_share(mix, item->name, weight);
}

void dsu_mix_add_items(struct dsu_mix *mix, const char *items, size_t count)
{
	enum dsu_lane_kind kind = mix->kind;
	int64_t begin = INT64_MAX, end = INT64_MIN;
	uint64_t total = 0;

	if (kind == DSU_LANE_COUNTER || count == 1) {
		for (size_t i = 0; i < count; i++) {
			struct dsu_item item = dsu_stored_item(kind, items, i);

			dsu_mix_add_item(mix, &item);
		}
		return;
	}
	/* Nearly every event comes through here, so the sums stay in registers. */
	for (size_t i = 0; i < count; i++) {
		struct dsu_item item = dsu_stored_item(DSU_LANE_SPANS, items, i);

		begin = MIN(begin, item.begin);
		end = MAX(end, item.end);
		total += weight_of(kind, &item);
		add_share(mix, item.name, weight_of(kind, &item));
	}
	extend(mix, begin, end, count);
	mix->sums.total += total;
}

void dsu_mix_add_summary(struct dsu_mix *mix, const struct dsu_summary *summary)
{
	if (summary->count == 1) {
		dsu_mix_add_item(mix, &summary->item);
		return;
	}
	extend(mix, summary->begin, summary->end, summary->count);
	if (mix->kind == DSU_LANE_COUNTER) {
		widen_range(&mix->range, &summary->range.least);
		widen_range(&mix->range, &summary->range.greatest);
		mix->range.non_finite |= summary->range.non_finite;
		return;
	}
	add_sums(mix, &summary->sums);
	for (size_t i = 0; i < summary->listed && i < DSU_SUMMARY_NAMES; i++)
		add_share(mix, summary->names[i], summary->weights[i]);
}

void dsu_mix_add_mix(struct dsu_mix *mix, const struct dsu_mix *more)
{
	extend(mix, more->begin, more->end, more->count);
	add_sums(mix, &more->sums);
	for (size_t i = 0; i < more->listed; i++)
		add_share(mix, more->shares[i].name, more->shares[i].weight);
}

struct dsu_summary dsu_mix_summary(struct dsu_mix *mix)
{
	struct dsu_summary summary;

	/* All of its bytes go to the file. */
	memset(&summary, 0, sizeof(summary));
	summary.begin = mix->begin;
	summary.end = mix->end;
	summary.count = mix->count;
	summary.coarseness = DSU_COARSENESS_MAX;
	if (mix->count == 1) {
		memcpy(&summary.item, &mix->first, dsu_item_size(mix->kind));
	} else if (mix->kind == DSU_LANE_COUNTER) {
		summary.range = mix->range;
	} else {
		dsu_mix_trim(mix, DSU_SUMMARY_NAMES);
		summary.sums = mix->sums;
		summary.listed = mix->listed;
		for (size_t i = 0; i < mix->listed; i++) {
			summary.names[i] = mix->shares[i].name;
			summary.weights[i] = mix->shares[i].weight;
		}
	}
	return summary;
}
