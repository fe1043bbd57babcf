// SPDX-License-Identifier: MIT
#include "report/explanation_text.h"

#include <inttypes.h>
#include "base/units.h"
#include "report/root_rows.h"

#define NUMBERS_LISTED 8

struct page {
	struct dsu_output *out;
	const json_object *answer;
	const char *noun;
	bool is_by_number, with_paths;
};

static const struct dsu_column part_columns[] = {
	{ "ns", "this", DSU_COLUMN_TIME, false },
	{ "typical_ns", "typical", DSU_COLUMN_TIME, false },
	{ "label", "part", DSU_COLUMN_TEXT, false },
	{ "name", "in", DSU_COLUMN_TEXT, true },
	{ "thread_name", "thread", DSU_COLUMN_TEXT, true },
	{ "source", "longest on", DSU_COLUMN_TEXT, false },
	{ "holder", "holder", DSU_COLUMN_TEXT, true },
	{ "behind", "behind", DSU_COLUMN_TEXT, true },
	{ 0 },
};

static const struct dsu_column step_columns[] = {
	{ "rel_ns", "at (ns)", DSU_COLUMN_COUNT, false },
	{ "ns", "for", DSU_COLUMN_TIME, false },
	{ "label", "step", DSU_COLUMN_TEXT, false },
	{ "name", "in", DSU_COLUMN_TEXT, true },
	{ "thread_name", "thread", DSU_COLUMN_TEXT, true },
	{ "source", "on", DSU_COLUMN_TEXT, false },
	{ "holder", "holder", DSU_COLUMN_TEXT, true },
	{ "behind", "behind", DSU_COLUMN_TEXT, true },
	{ 0 },
};

static struct dsu_label duration_at(const json_object *object, const char *key)
{
	return dsu_duration_label(dsu_json_number_at(object, key));
}

/* This gives whether @object has such a text. */
static bool put_if_any(struct dsu_output *out, const char *before, const json_object *object,
		       const char *key)
{
	const char *text = dsu_json_text_at(object, key);

	if (*text) {
		dsu_put(out, before);
		dsu_put_escaped(out, text, DSU_ESCAPE_TEXT);
	}
	return *text;
}

static void put_inversions(struct dsu_output *out, const json_object *parts)
{
	dsu_json_for_each(part, parts) {
		if (strcmp(dsu_json_text_at(part.at, "kind"), "inversion") != 0 ||
		    !dsu_json_number_at(part.at, "ns"))
			continue;
		dsu_put(out, "priority inversion: ");
		dsu_put_escaped(out,
				*dsu_json_text_at(part.at, "thread_name") ?
					dsu_json_text_at(part.at, "thread_name") :
					"the thread",
				DSU_ESCAPE_TEXT);
		put_if_any(out, " waited for ", part.at, "name");
		put_if_any(out, "; its holder ", part.at, "holder");
		dsu_put_format(out, " was kept from running for %s",
			       duration_at(part.at, "ns").text);
		put_if_any(out, " by ", part.at, "behind");
		dsu_put_char(out, '\n');
	}
}

static void put_line(struct dsu_output *out, const char *title, const json_object *object,
		     const char *key)
{
	if (put_if_any(out, title, object, key))
		dsu_put_char(out, '\n');
}

static void put_part(struct dsu_output *out, const char *title, const json_object *part)
{
	if (!part)
		return;
	dsu_put_format(out, "%s: %s, typically %s, in ", title, duration_at(part, "ns").text,
		       duration_at(part, "typical_ns").text);
	put_if_any(out, "\"", part, "label");
	dsu_put_char(out, '"');
	put_if_any(out, ", ", part, "name");
	put_if_any(out, ", thread ", part, "thread_name");
	put_if_any(out, ", on ", part, "source");
	put_if_any(out, ", behind ", part, "behind");
	dsu_put_char(out, '\n');
}

static void put_request(const struct page *page, const json_object *request)
{
	const json_object *grown = json_object_object_get(request, "cause");
	const json_object *largest = json_object_object_get(request, "largest");
	const json_object *path = json_object_object_get(request, "path");
	struct dsu_output *out = page->out;

	dsu_put_format(out, "%s %" PRId64 ", at %.9f s, took %s", page->noun,
		       dsu_json_number_at(request, "number"),
		       (double)dsu_json_number_at(request, "rel_ns") / NSEC_PER_SEC,
		       duration_at(request, "duration_ns").text);
	if (dsu_json_number_at(request, "sim_lag_ns"))
		dsu_put_format(out, ", of which %s was the simulator's lag",
			       duration_at(request, "sim_lag_ns").text);
	dsu_put_char(out, '\n');
	put_part(out,
		 grown == largest ? "takes the most time, and has grown most" :
				    "takes the most time",
		 largest);
	put_part(out, "has grown most", grown == largest ? NULL : grown);
	put_inversions(out, json_object_object_get(request, "parts"));
	dsu_put_table(out, part_columns, json_object_object_get(request, "parts"));
	if (!page->with_paths)
		return;
	dsu_put_char(out, '\n');
	if (path)
		dsu_put_table(out, step_columns, path);
	else
		dsu_put(out, "its path is too long to list; take fewer requests with --request, or "
			     "shorter ones with --of\n");
}

static bool flag_at(const json_object *object, const char *key)
{
	return json_object_get_boolean(json_object_object_get(object, key));
}

static void put_numbers(const struct page *page, const char *before, const char *what,
			const json_object *numbers)
{
	size_t count = json_object_array_length(numbers);

	if (!count)
		return;
	dsu_put_format(page->out, "%s%zu %s%s: %s", before, count, what, count == 1 ? "" : "s",
		       page->noun);
	for (size_t i = 0; i < MIN(count, NUMBERS_LISTED); i++)
		dsu_put_format(page->out, "%s%" PRId64,
			       i	  ? ", " :
			       count == 1 ? " " :
					    "s ",
			       json_object_get_int64(json_object_array_get_idx(numbers, i)));
	dsu_put(page->out, count > NUMBERS_LISTED ? ", ...\n" : "\n");
}

static const json_object *find_number(const json_object *requests, int64_t number)
{
	dsu_json_for_each(request, requests) {
		if (dsu_json_number_at(request.at, "number") == number)
			return request.at;
	}
	return NULL;
}

/* The one that was asked for by its number is shown, even if it is only a victim. */
static const json_object *shown_for(const struct page *page, const json_object *finding)
{
	const json_object *requests = json_object_object_get(page->answer, "requests");
	int64_t number = dsu_json_number_at(finding, "example");

	if (page->is_by_number)
		return json_object_array_get_idx(requests, 0);
	return find_number(requests, number) ?:
		       find_number(json_object_object_get(page->answer, "examples"), number);
}

static void put_finding(const struct page *page, const json_object *finding)
{
	const json_object *request = shown_for(page, finding);
	const json_object *root = json_object_object_get(request, "root");
	struct dsu_output *out = page->out;

	dsu_put(out, "\nroot: ");
	dsu_put_escaped(out, dsu_json_text_at(root, "summary"), DSU_ESCAPE_TEXT);
	put_if_any(out, ", within ", root, "within");
	dsu_put_format(out, ": %s, typically %s\n", duration_at(root, "ns").text,
		       duration_at(root, "typical_ns").text);
	put_line(out, "doubt: ", root, "doubt");
	if (flag_at(root, "has_grown")) {
		put_numbers(page, "",
			    flag_at(finding, "culprit_is_sure") ? "culprit" : "likely culprit",
			    json_object_object_get(finding, "culprit_numbers"));
		put_numbers(page, flag_at(page->answer, "counts_all_victims") ? "" : "at least ",
			    "victim", json_object_object_get(finding, "victim_numbers"));
	} else {
		dsu_put_format(
			out, "this %s is about typical, so its root is what takes the most time\n",
			page->noun);
	}
	put_request(page, request);
}

/* The clock's error moves time only where a path goes from one clock to another. */
static bool changes_clock(const json_object *answer)
{
	dsu_json_for_each(request, json_object_object_get(answer, "requests")) {
		if (flag_at(request.at, "changes_clock"))
			return true;
	}
	return false;
}

static const json_object *first_request(const json_object *answer)
{
	return json_object_array_get_idx(json_object_object_get(answer, "requests"), 0);
}

static int64_t net_time(const json_object *request)
{
	return dsu_json_number_at(request, "duration_ns") -
	       dsu_json_number_at(request, "sim_lag_ns");
}

static void put_heading(const struct page *page)
{
	const json_object *answer = page->answer;
	const json_object *typical = json_object_object_get(answer, "typical");
	const json_object *first = first_request(answer);

	dsu_put_format(page->out, "%" PRId64 " %ss; the root of %s",
		       dsu_json_number_at(answer, "count"), page->noun,
		       page->is_by_number ? "this one" : "the slowest");
	put_line(page->out, ": ", json_object_object_get(first, "root"), "summary");
	dsu_put_format(page->out, "a typical one, number %" PRId64 ", took %s; clock bound %s\n",
		       dsu_json_number_at(typical, "number"),
		       duration_at(typical, "duration_ns").text,
		       json_object_object_get(answer, "bound_ns") ?
			       duration_at(answer, "bound_ns").text :
			       "unknown");
	if (!page->is_by_number && !dsu_is_slow(net_time(first), net_time(typical)))
		dsu_put_format(page->out, "none stands out: no %s takes twice as long as that\n",
			       page->noun);
	put_line(page->out, "doubt: ", answer, "doubt");
}

void dsu_put_explanation(struct dsu_output *out, const json_object *answer,
			 const struct dsu_request_choice *choice, bool with_paths)
{
	const struct page page = { out, answer, choice->frames ? "frame" : "request",
				   choice->number, with_paths };

	put_heading(&page);
	dsu_json_for_each(finding, json_object_object_get(answer, "findings"))
		put_finding(&page, finding.at);
	if (choice->frames || !changes_clock(answer))
		return;
	if (!json_object_object_get(answer, "bound_ns") ||
	    dsu_json_number_at(answer, "bound_ns") > net_time(first_request(answer)) / 10)
		dsu_put(out,
			"\nthe clock's bound is wide for these requests, so time may have gone to the "
			"wrong side of the bus; record on a quieter host, or with --bound\n");
	if (!choice->span && !flag_at(answer, "knows_scheduling"))
		dsu_put(out, "\n\"bus\" includes the host's share; to split it, record with "
			     "-k '" DSU_SCHEDULER_EVENTS "'\n");
}
