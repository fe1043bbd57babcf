// SPDX-License-Identifier: MIT
#include "report/profile_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include "base/demangle.h"
#include "base/file.h"
#include "base/glob.h"
#include "catalog/symbols.h"
#include "report/places.h"

/* Rows with a name and a time, of which those with one identity become one. */
struct sums {
	json_object *rows;
	struct dsu_table by_identity;
	int64_t total;
};

static json_object *add_to(struct sums *sums, const char *name, const char *detail, int64_t ns)
{
	struct dsu_key key = dsu_key_of(name, strlen(name));
	json_object *row;

	key.high ^= dsu_key_of(detail, strlen(detail)).low;
	row = dsu_table_get(&sums->by_identity, key);
	if (!row) {
		row = dsu_json_append(sums->rows);
		dsu_json_set_text(row, "name", name);
		dsu_table_put(&sums->by_identity, key, row);
	}
	dsu_json_set_number(row, "ns", dsu_sum_ns(dsu_json_number_at(row, "ns"), ns));
	dsu_add_ns(&sums->total, ns);
	return row;
}

static json_object *add_hit(struct sums *sums, const char *name, const char *detail,
			    const struct dsu_profile *profile, const struct dsu_hit *hit)
{
	json_object *row = add_to(sums, name, detail, hit->ns);

	if (profile->reports_places)
		dsu_offer_place(row, &profile->model, &hit->example, hit->ns);
	return row;
}

static json_object *finish(struct sums *sums)
{
	dsu_json_for_each(row, sums->rows)
		dsu_json_set(row.at, "share",
			     dsu_json_share(dsu_json_number_at(row.at, "ns"), sums->total));
	dsu_sort_rows(sums->rows, "ns");
	dsu_table_free(&sums->by_identity, false);
	return sums->rows;
}

/* The caller frees it. */
static char *function_name(const struct dsu_hit *hit)
{
	const struct dsu_function *function;

	if (dsu_hit_is_unsampled(hit))
		return strdup("[not sampled]");
	if (!hit->catalog || !hit->catalog->has_symbols)
		return strdup("[no symbols recorded]");
	if (!hit->catalog->functions.count)
		return strdup("[stripped image]");
	function = dsu_function_at(hit->catalog, hit->pc);
	return function ? dsu_function_name(function->name) : strdup("[no symbol]");
}

static void add_place(struct sums *functions, struct sums *lines, const struct dsu_profile *profile,
		      const struct dsu_hit *hit)
{
	const struct dsu_line *line = hit->catalog ? dsu_line_at(hit->catalog, hit->pc) : NULL;
	const char *image = hit->catalog ? hit->catalog->path : "";
	__autofree char *function = function_name(hit);
	__autofree char *place = line ? dsu_format("%s:%u", line->file, line->number) :
					dsu_format("%#" PRIx64, hit->pc);

	if (!function || !place)
		return;
	dsu_json_set_text(add_hit(functions, function, image, profile, hit), "image", image);
	if (!dsu_hit_is_unsampled(hit))
		dsu_json_set_text(add_hit(lines, place, function, profile, hit), "function",
				  function);
}

static void set_places(json_object *object, const struct dsu_profile *profile, const char *within)
{
	struct sums owners = { .rows = json_object_new_array() },
		    functions = { .rows = json_object_new_array() },
		    lines = { .rows = json_object_new_array() };

	dsu_vector_for_each(hit, &profile->hits) {
		const char *owner = dsu_frame_owner((*hit)->frame);

		add_hit(&owners, owner, "", profile, *hit);
		if (profile->samples && dsu_glob_match(within, owner))
			add_place(&functions, &lines, profile, *hit);
	}
	dsu_json_set(object, "owners", finish(&owners));
	dsu_json_set(object, "functions", finish(&functions));
	dsu_json_set(object, "lines", finish(&lines));
}

static int64_t total_of(const struct dsu_usage *usage)
{
	int64_t total = 0;

	for (int state = 0; state < DSU_CORE_STATES; state++)
		dsu_add_ns(&total, usage->ns[state]);
	return total;
}

static void set_usage(json_object *object, const struct dsu_usage *usage)
{
	dsu_json_set_number(object, "sampled_ns", total_of(usage));
	for (int state = 0; state < DSU_CORE_STATES; state++)
		dsu_json_set(object, dsu_core_state_names[state],
			     dsu_json_share(usage->ns[state], total_of(usage)));
}

static void set_sources(json_object *object, const struct dsu_profile *profile)
{
	json_object *overall = dsu_json_set(object, "utilisation", json_object_new_object());
	json_object *rows = dsu_json_set(object, "sources", json_object_new_array());
	struct dsu_usage all = { 0 };

	dsu_vector_for_each(source, &profile->model.timeline->sources) {
		const struct dsu_usage *usage = &profile->cores[(*source)->index].usage;
		json_object *row = total_of(usage) ? dsu_json_append(rows) : NULL;

		if (!row)
			continue;
		dsu_json_set_text(row, "source", (*source)->name);
		set_usage(row, usage);
		dsu_usage_add(&all, usage);
	}
	set_usage(overall, &all);
}

static void set_periods(json_object *object, const struct dsu_profile *profile,
			unsigned int periods)
{
	json_object *rows = dsu_json_set(object, "over_time", json_object_new_array());
	int64_t length = profile->end - profile->begin;
	int64_t buckets = howmany(length, profile->bucket_ns), joined = howmany(buckets, periods);

	for (int64_t first = 0; first < buckets; first += joined) {
		json_object *row = dsu_json_append(rows);
		int64_t since = first * profile->bucket_ns;
		struct dsu_usage usage = { 0 };

		for (int64_t i = first; i < MIN(first + joined, buckets); i++)
			dsu_usage_add(&usage, &profile->over_time[i]);
		dsu_json_set_number(row, "rel_ns",
				    profile->begin + since - profile->model.timeline->first_ts);
		dsu_json_set_number(row, "ns", MIN(joined * profile->bucket_ns, length - since));
		set_usage(row, &usage);
	}
}

json_object *dsu_profile_object(const struct dsu_profile *profile, const char *within,
				unsigned int periods)
{
	json_object *object = json_object_new_object();

	dsu_json_set_number(object, "duration_ns", profile->end - profile->begin);
	dsu_json_set_number(object, "samples", (int64_t)profile->samples);
	dsu_json_set(object, "from_switches", json_object_new_boolean(profile->has_switches));
	set_sources(object, profile);
	set_periods(object, profile, periods);
	set_places(object, profile, within);
	return object;
}

/* The format has no quoting for what parts its frames and its lines. */
static void put_frame_name(FILE *stack, const char *name)
{
	for (; *name; name++)
		fputc(strchr(";\r\n", *name) ? '_' : *name, stack);
}

static void put_frames(FILE *stack, const struct dsu_frame *frame)
{
	if (!frame)
		return;
	put_frames(stack, frame->outer);
	put_frame_name(stack, frame->name);
	fputc(';', stack);
}

static void add_stack(struct sums *stacks, const struct dsu_hit *hit)
{
	__autofree char *function = function_name(hit), *text = NULL;
	size_t size;
	FILE *stack = function ? open_memstream(&text, &size) : NULL;

	if (!stack)
		return;
	put_frames(stack, hit->frame);
	put_frame_name(stack, function);
	if (!fclose(stack))
		add_to(stacks, text, "", hit->ns);
}

void dsu_put_folded(struct dsu_output *out, const struct dsu_profile *profile, const char *within)
{
	struct sums stacks = { .rows = json_object_new_array() };

	dsu_vector_for_each(hit, &profile->hits) {
		if (dsu_glob_match(within, dsu_frame_owner((*hit)->frame)))
			add_stack(&stacks, *hit);
	}
	dsu_sort_rows(finish(&stacks), "name");
	dsu_json_for_each(row, stacks.rows) {
		dsu_put_escaped(out, dsu_json_text_at(row.at, "name"), DSU_ESCAPE_TEXT);
		dsu_put_format(out, " %" PRId64 "\n", dsu_json_number_at(row.at, "ns"));
	}
	json_object_put(stacks.rows);
}

struct dsu_error *dsu_profile_require_owner(const struct dsu_profile *profile, const char *within)
{
	dsu_strings names = { 0 };
	struct dsu_error *err = NULL;

	dsu_vector_for_each(hit, &profile->hits) {
		if (!dsu_vector_push(&names, dsu_frame_owner((*hit)->frame)))
			err = err ?: dsu_no_memory();
	}
	err = err ?: dsu_glob_require(within, &names, "task or thread", "--within");
	free(names.items);
	return err;
}
