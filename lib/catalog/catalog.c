// SPDX-License-Identifier: MIT
/* Looking things up in a catalogue. */
#include "catalog/catalog.h"

#include "base/glob.h"

static const struct dsu_tracepoint *nth(const struct dsu_catalog *catalog, size_t index)
{
	static const struct dsu_tracepoint past_the_last;

	return index < catalog->tracepoints.count ? &catalog->tracepoints.items[index] :
						    &past_the_last;
}

size_t dsu_catalog_count(const struct dsu_catalog *catalog)
{
	return catalog->tracepoints.count;
}

const char *dsu_catalog_name(const struct dsu_catalog *catalog, size_t tracepoint)
{
	return nth(catalog, tracepoint)->name;
}

enum dsu_state dsu_catalog_state(const struct dsu_catalog *catalog, size_t tracepoint)
{
	const struct dsu_tracepoint *tp = nth(catalog, tracepoint);
	size_t enabled = 0;

	for (size_t i = 0; i < tp->site_count; i++)
		enabled += tp->sites[i].enabled;
	if (!enabled)
		return DSU_STATE_OFF;
	return enabled == tp->site_count ? DSU_STATE_ON : DSU_STATE_MIXED;
}

const char *dsu_catalog_site(const struct dsu_catalog *catalog, size_t tracepoint, size_t site,
			     unsigned int *line, uint64_t *address)
{
	const struct dsu_tracepoint *tp = nth(catalog, tracepoint);

	if (site >= tp->site_count)
		return NULL;
	*line = tp->sites[site].line;
	*address = tp->sites[site].address;
	return tp->sites[site].file;
}

const char *dsu_catalog_field(const struct dsu_catalog *catalog, size_t tracepoint, size_t field,
			      enum dsu_format *format, size_t *size, bool *is_signed)
{
	const struct dsu_tracepoint *tp = nth(catalog, tracepoint);

	if (field >= tp->field_count)
		return NULL;
	*format = tp->fields[field].format;
	*size = tp->fields[field].size;
	*is_signed = tp->fields[field].is_signed;
	return tp->fields[field].name;
}

const struct dsu_tracepoint *dsu_catalog_find_name(const struct dsu_catalog *catalog,
						   const char *name)
{
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (!strcmp(tp->name, name))
			return tp;
	}
	return NULL;
}

static int compare_with_label(const void *value, const void *label)
{
	return DSU_COMPARE(*(const uint64_t *)value, ((const struct dsu_enumerator *)label)->value);
}

const char *dsu_field_label(const struct dsu_field *field, uint64_t value)
{
	const struct dsu_enumerator *label = NULL;

	if (field->label_count)
		label = bsearch(&value, field->labels, field->label_count, sizeof(*label),
				compare_with_label);
	return label ? label->name : NULL;
}

bool dsu_catalog_names(const struct dsu_catalog *catalog, dsu_strings *names)
{
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (!dsu_vector_push(names, tp->name))
			return false;
	}
	return true;
}

struct dsu_error *dsu_catalog_require(const struct dsu_catalog *catalog, const char *glob,
				      const char *where)
{
	dsu_strings names = { 0 };
	struct dsu_error *err = dsu_catalog_names(catalog, &names) ?
					dsu_glob_require(glob, &names, "tracepoint", where) :
					dsu_no_memory();

	free(names.items);
	return err;
}

bool dsu_catalog_any_enabled(const struct dsu_catalog *catalog)
{
	dsu_vector_for_each(site, &catalog->sites) {
		if (site->enabled)
			return true;
	}
	return false;
}

size_t dsu_catalog_changes(const struct dsu_catalog *catalog, const dsu_strings *globs, bool on,
			   struct dsu_site_change *changes)
{
	size_t count = 0;

	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (!dsu_glob_match_any(globs, tp->name))
			continue;
		for (const struct dsu_site *at = tp->sites; at < tp->sites + tp->site_count; at++)
			changes[count++] = (struct dsu_site_change){ at->address, at->id, at->off,
								     at->on,	  on,	  0 };
	}
	return count;
}

void dsu_catalog_free(struct dsu_catalog *catalog)
{
	if (!catalog)
		return;
	free(catalog->entries.items);
	free(catalog->formats);
	free(catalog->labels.items);
	free(catalog->tracepoints.items);
	free(catalog->sites.items);
	free(catalog->dependencies.items);
	free(catalog->meanings.items);
	free(catalog->functions.items);
	free(catalog->lines.items);
	free(catalog->markers.items);
	free(catalog->by_id);
	free(catalog);
}
