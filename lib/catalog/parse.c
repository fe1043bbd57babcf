// SPDX-License-Identifier: MIT
/* The catalogue's entries, as docs/capture-format.md describes them. */
#include "catalog/catalog.h"

#include <dsutrace/tracepoint/catalog.h>
#include "uapi/dsu_card.h"
#include "uapi/dsu_wire.h"

#define ENTRY_HEADER 4

/* Reading past the end gives zeroes and sets @overrun, so that one check serves a whole entry. */
struct entry {
	const uint8_t *at, *end;
	bool overrun;
};

static uint64_t take_number(struct entry *entry, size_t size)
{
	uint64_t value = 0;

	if (size > (size_t)(entry->end - entry->at)) {
		entry->overrun = true;
		return 0;
	}
	memcpy(&value, entry->at, size);
	entry->at += size;
	return value;
}

static const char *take_string(struct entry *entry)
{
	const uint8_t *nul = memchr(entry->at, 0, entry->end - entry->at);
	const char *text = (const char *)entry->at;

	if (!nul) {
		entry->overrun = true;
		return "";
	}
	entry->at = nul + 1;
	return text;
}

/* Names go into JSON and CTF metadata as they are, so only identifiers pass. */
static bool is_identifier_until(const char *name, char end)
{
	size_t length = strspn(name, DSU_IDENTIFIER);

	return length && length <= DSU_NAME_MAX && name[length] == end;
}

static const char *parse_field(struct entry *entry, struct dsu_tracepoint *tp, unsigned int index)
{
	struct dsu_field *field = &tp->fields[index];
	uint8_t type = take_number(entry, 1);
	unsigned int size = type & DSU__TYPE_SIZE_MASK, format = type >> DSU__TYPE_FORMAT_SHIFT;
	static const unsigned int sizes_allowed[8] = {
		[DSU__FORMAT_DEC] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8,
		[DSU__FORMAT_HEX] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8,
		[DSU__FORMAT_FLOAT] = 1 << 4 | 1 << 8,
		[DSU__FORMAT_STRING] = 1 << 0,
	};

	/* What follows an unknown type in the entry may have another form too. */
	tp->is_opaque = !(sizes_allowed[format] & 1 << size);
	if (tp->is_opaque)
		return NULL;
	*field = (struct dsu_field){
		.name = take_string(entry),
		.format = format,
		.size = size,
		.is_signed = type & DSU__TYPE_SIGNED,
	};
	if (!is_identifier_until(field->name, '\0'))
		return "a field's name is no ASCII identifier of at most 255 characters";
	for (unsigned int i = 0; i < index; i++) {
		if (!strcmp(tp->fields[i].name, field->name))
			return "two fields have one name";
	}
	tp->size = size && tp->size >= 0 ? tp->size + (int)size : -1;
	return NULL;
}

static const char *parse_tracepoint(struct entry *entry, struct dsu_tracepoint *tp, bool is_probe)
{
	const char *wrong = NULL;

	*tp = (struct dsu_tracepoint){ .id = take_number(entry, 4) / DSU__ID_SLOT };
	tp->is_probe = is_probe;
	tp->name = take_string(entry);
	tp->field_count = take_number(entry, 1);
	if (tp->id >= DSU_ID_CONTROL)
		return "a tracepoint's id is out of range";
	if (!is_identifier_until(tp->name, ':') ||
	    (!is_probe && !is_identifier_until(strchr(tp->name, ':') + 1, '\0')) ||
	    strlen(strchr(tp->name, ':') + 1) > DSU_NAME_MAX)
		return "a provider or event is no ASCII identifier of at most 255 characters";
	if (!strncmp(tp->name, "dsu:", 4))
		return "the provider 'dsu' is reserved";
	tp->is_opaque = tp->field_count > DSU_FIELDS_MAX;
	for (unsigned int i = 0; i < tp->field_count && !wrong && !tp->is_opaque; i++)
		wrong = parse_field(entry, tp, i);
	if (tp->is_opaque) {
		tp->field_count = 0;
		tp->size = -1;
	}
	return wrong;
}

static const char *parse_site(struct entry *entry, struct dsu_site *site)
{
	*site = (struct dsu_site){ .id = take_number(entry, 4) / DSU__ID_SLOT };
	site->address = take_number(entry, 8);
	site->line = take_number(entry, 4);
	site->off = take_number(entry, 1);
	site->on = take_number(entry, 1);
	site->file = take_string(entry);
	return site->off == site->on ? "a site cannot be switched" : NULL;
}

/* These four give false if memory is short. */
static bool parse_function(struct entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_function function = { .address = take_number(entry, 8) };

	function.size = take_number(entry, 8);
	function.name = take_string(entry);
	catalog->has_symbols = true;
	return !function.size || dsu_vector_push(&catalog->functions, function);
}

static bool parse_lines(struct entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_line line = { .file = take_string(entry) };

	while (entry->at < entry->end && !entry->overrun) {
		line.address = take_number(entry, 8);
		line.number = take_number(entry, 4);
		if (!dsu_vector_push(&catalog->lines, line))
			return false;
	}
	return true;
}

static bool parse_dependency(struct entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_dependency dependency = { .lag = take_number(entry, 4) };

	dependency.before = take_string(entry);
	dependency.after = take_string(entry);
	return dsu_vector_push(&catalog->dependencies, dependency);
}

static bool parse_meaning(struct entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_declared_meaning meaning = { .event = take_string(entry) };

	meaning.text = take_string(entry);
	return dsu_vector_push(&catalog->meanings, meaning);
}

static struct dsu_error *refuse(const char *where, const char *cause)
{
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s: its tracepoint catalogue is invalid (%s); rebuild the firmware", where,
			cause);
}

static struct dsu_error *parse_entry(struct dsu_catalog *catalog, unsigned int kind,
				     struct entry *entry, const char *where)
{
	const char *wrong = NULL;

	if (kind == DSU__ENTRY_TRACEPOINT || kind == DSU__ENTRY_PROBE) {
		struct dsu_tracepoint *tp = dsu_vector_extend(&catalog->tracepoints, 1);

		if (!tp)
			return dsu_no_memory();
		wrong = parse_tracepoint(entry, tp, kind == DSU__ENTRY_PROBE);
	} else if (kind == DSU__ENTRY_SITE) {
		struct dsu_site *site = dsu_vector_extend(&catalog->sites, 1);

		if (!site)
			return dsu_no_memory();
		wrong = parse_site(entry, site);
	} else if (kind == DSU__ENTRY_IMAGE) {
		catalog->identity = take_number(entry, 8);
		catalog->path = take_string(entry);
	} else if (kind == DSU__ENTRY_KIT) {
		catalog->kit.origin = take_number(entry, 8);
		catalog->kit.version = take_number(entry, 1);
		catalog->kit.cores = take_number(entry, 1);
	} else if ((kind == DSU__ENTRY_MARKER &&
		    !dsu_vector_push(&catalog->markers, take_number(entry, 8))) ||
		   (kind == DSU__ENTRY_FUNCTION && !parse_function(entry, catalog)) ||
		   (kind == DSU__ENTRY_LINES && !parse_lines(entry, catalog)) ||
		   (kind == DSU__ENTRY_MEANING && !parse_meaning(entry, catalog)) ||
		   (kind == DSU__ENTRY_DEPENDENCY && !parse_dependency(entry, catalog))) {
		return dsu_no_memory();
	}
	if (entry->overrun)
		wrong = "an entry is cut short";
	return wrong ? refuse(where, wrong) : NULL;
}

static struct dsu_error *parse_entries(struct dsu_catalog *catalog, const char *where)
{
	const uint8_t *at = catalog->entries.items, *end = at + catalog->entries.count;

	while (at < end) {
		struct entry entry = { at, end, false };
		size_t size = take_number(&entry, 2);
		unsigned int kind = take_number(&entry, 2);

		if (size < ENTRY_HEADER || size > (size_t)(end - at))
			return refuse(where, "an entry's size is wrong");
		at += size;
		entry.end = at;
		DSU_TRY(parse_entry(catalog, kind, &entry, where));
	}
	return NULL;
}

static int compare_sites(const void *left, const void *right)
{
	const struct dsu_site *a = left, *b = right;

	return DSU_COMPARE(a->id, b->id)	     ?:
		       strcmp(a->file, b->file)	     ?:
		       DSU_COMPARE(a->line, b->line) ?:
						       DSU_COMPARE(a->address, b->address);
}

static int compare_ids(const void *left, const void *right)
{
	const struct dsu_tracepoint *a = left, *b = right;

	return DSU_COMPARE(a->id, b->id);
}

/* Of functions or lines. */
static int compare_addresses(const void *left, const void *right)
{
	return DSU_COMPARE(dsu_load64(left), dsu_load64(right));
}

static int compare_names(const void *left, const void *right)
{
	const struct dsu_tracepoint *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static int compare_meanings(const void *left, const void *right)
{
	const struct dsu_declared_meaning *a = left, *b = right;

	return strcmp(a->event, b->event) ?: strcmp(a->text, b->text);
}

/* A meaning that a header declares is there once for each file that includes it. */
static void drop_repeated_meanings(struct dsu_catalog *catalog)
{
	size_t kept = 0;

	dsu_vector_sort(&catalog->meanings, compare_meanings);
	dsu_vector_for_each(meaning, &catalog->meanings) {
		if (!kept || compare_meanings(&catalog->meanings.items[kept - 1], meaning))
			catalog->meanings.items[kept++] = *meaning;
	}
	catalog->meanings.count = kept;
}

/* A declaration outlives its sites when the linker drops their functions; such are left out. */
static struct dsu_error *attach_sites(struct dsu_catalog *catalog, const char *where)
{
	size_t site = 0, kept = 0;

	dsu_vector_sort(&catalog->sites, compare_sites);
	dsu_vector_sort(&catalog->tracepoints, compare_ids);
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		size_t first;

		if (tp->id < catalog->id_count)
			return refuse(where, "two tracepoints have one id");
		catalog->id_count = tp->id + 1;
		first = site;
		while (site < catalog->sites.count && catalog->sites.items[site].id == tp->id)
			site++;
		if (site == first && !tp->is_probe)
			continue;
		tp->sites = site > first ? &catalog->sites.items[first] : NULL;
		tp->site_count = site - first;
		catalog->tracepoints.items[kept++] = *tp;
	}
	catalog->tracepoints.count = kept;
	return site < catalog->sites.count ? refuse(where, "a site has no declaration") : NULL;
}

static struct dsu_error *fill(struct dsu_catalog *catalog, const void *entries, size_t size,
			      const char *where)
{
	if (size > DSU_CATALOG_MAX)
		return refuse(where, "it is larger than 64 MiB");
	if (!dsu_bytes_append(&catalog->entries, entries, size))
		return dsu_no_memory();
	DSU_TRY(parse_entries(catalog, where));
	DSU_TRY(attach_sites(catalog, where));
	drop_repeated_meanings(catalog);

	dsu_vector_sort(&catalog->tracepoints, compare_names);
	dsu_vector_sort(&catalog->functions, compare_addresses);
	dsu_vector_sort(&catalog->lines, compare_addresses);
	catalog->by_id = calloc(catalog->id_count + 1, sizeof(void *));
	if (!catalog->by_id)
		return dsu_no_memory();
	dsu_vector_for_each(tp, &catalog->tracepoints)
		catalog->by_id[tp->id] = tp;
	return NULL;
}

struct dsu_error *dsu_catalog_parse(const void *entries, size_t size, const char *where,
				    struct dsu_catalog **out)
{
	struct dsu_catalog *catalog = calloc(1, sizeof(*catalog));
	struct dsu_error *err;

	if (!catalog)
		return dsu_no_memory();
	catalog->path = "";
	err = fill(catalog, entries, size, where);
	if (err)
		dsu_catalog_free(catalog);
	else
		*out = catalog;
	return err;
}

bool dsu_entry_begin(dsu_bytes *entries, uint16_t kind)
{
	return dsu_bytes_append(entries, (uint16_t[]){ 0, kind }, ENTRY_HEADER);
}

bool dsu_entry_add_text(dsu_bytes *entries, const char *text)
{
	return dsu_bytes_append(entries, text, strnlen(text, PATH_MAX)) &&
	       dsu_bytes_append(entries, "", 1);
}

bool dsu_entry_end(dsu_bytes *entries, size_t start)
{
	memcpy(entries->items + start, &(uint16_t){ entries->count - start }, sizeof(uint16_t));
	return true;
}

bool dsu_catalog_add_image(dsu_bytes *entries, const char *path, uint64_t identity)
{
	size_t start = entries->count;

	return dsu_entry_begin(entries, DSU__ENTRY_IMAGE) &&
	       dsu_bytes_append(entries, &identity, sizeof(identity)) &&
	       dsu_entry_add_text(entries, path) && dsu_entry_end(entries, start);
}

bool dsu_catalog_add_meaning(dsu_bytes *entries, const char *event, const char *text)
{
	size_t start = entries->count;

	return dsu_entry_begin(entries, DSU__ENTRY_MEANING) && dsu_entry_add_text(entries, event) &&
	       dsu_entry_add_text(entries, text) && dsu_entry_end(entries, start);
}
