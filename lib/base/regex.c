// SPDX-License-Identifier: MIT
/*
 * For some short expressions glibc takes gigabytes or hours. They are found here first; what is
 * merely wrong is left for regcomp() to explain.
 */
#include "base/regex.h"

#include <ctype.h>

#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

struct cost {
	size_t size, anchors;
	bool may_be_empty;
};

struct scan {
	const char *at;
	int depth;
	const char *refusal;
};

static struct cost scan_alternatives(struct scan *scan);

/* From behind its '[' to behind its ']'. */
static const char *skip_set(const char *at)
{
	at += *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		const char *end = *at == '[' && at[1] && strchr(":.=", at[1]) ?
					  strstr(at + 2, (char[]){ at[1], ']', 0 }) :
					  NULL;

		at = end ? end + 1 : at;
	}
	return at + (*at == ']');
}

static struct cost scan_group(struct scan *scan)
{
	struct cost cost;

	if (++scan->depth > DSU_REGEX_DEPTH_MAX)
		scan->refusal = "nests more than " NUMBER(DSU_REGEX_DEPTH_MAX) " deep; flatten it";
	cost = scan_alternatives(scan);
	cost.size = MAX(cost.size, 1);
	scan->at += *scan->at == ')';
	scan->depth--;
	return cost;
}

static struct cost scan_atom(struct scan *scan)
{
	char first = *scan->at++;
	bool is_anchor = first == '^' || first == '$';

	if (first == '(')
		return scan_group(scan);
	if (first == '[')
		scan->at = skip_set(scan->at);
	if (first == '\\' && *scan->at) {
		if (*scan->at >= '1' && *scan->at <= '9')
			scan->refusal = "has a back-reference; write it without";
		is_anchor = strchr("bB<>`'", *scan->at++);
	}
	return (struct cost){ 1, is_anchor, is_anchor };
}

static size_t take_count(struct scan *scan, size_t otherwise)
{
	size_t count;

	if (!isdigit((unsigned char)*scan->at))
		return otherwise;
	count = strtoul(scan->at, (char **)&scan->at, 10);
	return MIN(count, DSU_REGEX_SIZE_MAX + 1);
}

/* False if no repetition follows. *@most is SIZE_MAX for one without end. */
static bool take_repetition(struct scan *scan, size_t *least, size_t *most)
{
	char sign = *scan->at;

	if (!sign || !strchr("*+?{", sign))
		return false;
	scan->at++;
	*least = sign == '+';
	*most = sign == '?' ? 1 : SIZE_MAX;
	if (sign != '{')
		return true;
	*most = *least = take_count(scan, 0);
	if (*scan->at == ',') {
		scan->at++;
		*most = take_count(scan, SIZE_MAX);
	}
	/* glibc would pass over a backslash in here. */
	if (*scan->at != '}')
		scan->refusal = "has a wrong count; write it like a{2,5}";
	scan->at += *scan->at == '}';
	return true;
}

static void check_cost(struct scan *scan, const struct cost *cost)
{
	if (cost->size > DSU_REGEX_SIZE_MAX)
		scan->refusal = "has more than " NUMBER(
			DSU_REGEX_SIZE_MAX) " parts with its "
					    "repetitions written out; shorten it";
	if (cost->anchors > DSU_REGEX_ANCHORS_MAX)
		scan->refusal = "has more than " NUMBER(DSU_REGEX_ANCHORS_MAX) " anchors in a row; "
									       "leave some out";
}

static struct cost scan_piece(struct scan *scan)
{
	struct cost cost = scan_atom(scan);
	size_t least, most;

	while (!scan->refusal && take_repetition(scan, &least, &most)) {
		size_t copies = most == SIZE_MAX ? least + 1 : MAX(MAX(least, most), 1);

		if (most > 1 && cost.may_be_empty)
			scan->refusal = "repeats what may be empty; write a* for (a*)*";
		cost.size = cost.size * copies + 1;
		cost.anchors *= copies;
		cost.may_be_empty |= !least;
		check_cost(scan, &cost);
	}
	return cost;
}

static struct cost scan_alternatives(struct scan *scan)
{
	struct cost all = { 0 };

	for (;;) {
		struct cost branch = { .may_be_empty = true };

		while (!scan->refusal && *scan->at && *scan->at != '|' &&
		       (*scan->at != ')' || !scan->depth)) {
			struct cost piece = scan_piece(scan);

			branch.size += piece.size;
			branch.anchors += piece.anchors;
			branch.may_be_empty &= piece.may_be_empty;
		}
		all.size += branch.size;
		all.anchors = MAX(all.anchors, branch.anchors);
		all.may_be_empty |= branch.may_be_empty;
		check_cost(scan, &all);
		if (scan->refusal || *scan->at != '|')
			return all;
		scan->at++;
		all.size++;
	}
}

struct dsu_error *dsu_regex_compile(regex_t *regex, const char *text, int flags, const char *where)
{
	struct scan scan = { .at = text };
	char why[128];
	int failure;

	scan_alternatives(&scan);
	if (scan.refusal)
		return dsu_fail(DSU_ERROR_USAGE, "%s: the regular expression '%s' %s", where, text,
				scan.refusal);
	failure = regcomp(regex, text, REG_EXTENDED | REG_NOSUB | flags);
	if (!failure)
		return NULL;
	regerror(failure, regex, why, sizeof(why));
	return dsu_fail(DSU_ERROR_USAGE, "%s: '%s': %s; write a POSIX extended regular expression",
			where, text, why);
}
