// SPDX-License-Identifier: MIT
#include "base/topology.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

bool dsu_card_info_valid(const struct dsu_card_info *card)
{
	return dsu_cluster_count(card) && dsu_cluster_count(card) <= DSU_MAX_CLUSTERS &&
	       card->cores <= DSU_MAX_CORES && card->io_cores <= DSU_MAX_CORES &&
	       DSU_HZ_MIN <= card->hz_min && card->hz_min <= card->hz && card->hz <= card->hz_max &&
	       card->hz_max <= DSU_HZ_MAX;
}

/* Take one cluster off *@text. A bare number is an I/O cluster if *@io is set already. */
static bool take_cluster(const struct dsu_card_info *card, const char **text, bool *io,
			 unsigned int *cluster)
{
	const char *at = *text + strspn(*text, " ");
	unsigned long number;
	char *end;

	if (!strncasecmp(at, "io", 2)) {
		*io = true;
		at += 2;
	} else if (!strncasecmp(at, "node", 4)) {
		*io = false;
		at += 4;
	}
	if (!isdigit((unsigned char)*at))
		return false;
	number = strtoul(at, &end, 10);
	if (number >= (*io ? card->io_clusters : dsu_cluster_count(card)))
		return false;
	*cluster = number + (*io ? card->clusters : 0);
	*text = end + strspn(end, " ");
	return true;
}

static bool parse_list(const struct dsu_card_info *card, const char *text, uint64_t *mask)
{
	do {
		unsigned int first, last;
		bool io = false;

		if (!take_cluster(card, &text, &io, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cluster(card, &text, &io, &last) || last < first)
				return false;
		}
		*mask |= dsu_low_bits(last + 1) & ~dsu_low_bits(first);
	} while (*text++ == ',');
	return !text[-1];
}

struct dsu_error *dsu_parse_clusters(const struct dsu_card_info *card, const char *text,
				     uint64_t *mask)
{
	uint64_t all = dsu_low_bits(dsu_cluster_count(card)), parsed = 0;

	if (!strcasecmp(text, "all"))
		parsed = all;
	else if (!parse_list(card, text, &parsed))
		return dsu_fail(DSU_ERROR_INVALID,
				"'%s' is no list of this card's clusters, which are %s", text,
				dsu_clusters_label(card, all).text);
	*mask = parsed;
	return NULL;
}

static const char *split_off_clusters(char *argument)
{
	char *at = strrchr(argument, '@');

	/* The '@' may be part of the path. */
	if (!at || strchr(at, '/') || !access(argument, F_OK))
		return "0";
	*at = '\0';
	return at + 1;
}

struct dsu_error *dsu_claim_clusters(const struct dsu_card_info *card, char *argument,
				     uint64_t *claimed, uint64_t *mask)
{
	DSU_TRY(dsu_parse_clusters(card, split_off_clusters(argument), mask));
	if (*claimed & *mask)
		return dsu_fail(DSU_ERROR_INVALID,
				"%s: cluster %s has another image already; place each, as in %s@1",
				argument, dsu_clusters_label(card, *claimed & *mask).text,
				argument);
	*claimed |= *mask;
	return NULL;
}

struct dsu_label dsu_cluster_label(const struct dsu_card_info *card, unsigned int cluster)
{
	bool io = cluster >= card->clusters;
	struct dsu_label label;

	sprintf(label.text, "%s%u", io ? "io" : "node", io ? cluster - card->clusters : cluster);
	return label;
}

static char *put_ranges(char *start, char *out, const char *prefix, uint64_t mask)
{
	while (mask) {
		unsigned int first = __builtin_ctzll(mask), last = first;

		while (last < 63 && mask & BIT_ULL(last + 1))
			last++;
		out += sprintf(out, "%s%s%u", out == start ? "" : ",", prefix, first);
		if (last > first)
			out += sprintf(out, "-%s%u", prefix, last);
		mask &= ~dsu_low_bits(last + 1);
	}
	return out;
}

struct dsu_clusters_label dsu_clusters_label(const struct dsu_card_info *card, uint64_t mask)
{
	struct dsu_clusters_label label = { "" };
	char *end = put_ranges(label.text, label.text, "", mask & dsu_low_bits(card->clusters));

	if (card->io_clusters)
		put_ranges(label.text, end, "io", mask >> card->clusters);
	return label;
}
