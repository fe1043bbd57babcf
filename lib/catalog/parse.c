// SPDX-License-Identifier: MIT
/* The catalogue's entries, as docs/capture-format.md describes them. */
#include "catalog/entry.h"

#include "uapi/dsu_card.h"
#include "uapi/dsu_wire.h"

#define ENTRY_HEADER 4

/* @labels gets a name if the field is an enumeration. */
static const char *parse_field(struct dsu_entry *entry, struct dsu_tracepoint *tp,
			       unsigned int index, struct dsu_enum_key *labels)
{
	struct dsu_field *field = &tp->fields[index];
	uint8_t prefix = dsu_take_number(entry, 1), type = prefix;
	unsigned int size, format;
	static const unsigned int sizes_allowed[8] = {
		[DSU__FORMAT_DEC] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8,
		[DSU__FORMAT_HEX] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8,
		[DSU__FORMAT_FLOAT] = 1 << 4 | 1 << 8,
		[DSU__FORMAT_STRING] = 1 << 0,
	};

	if (prefix == DSU__PREFIX_ENUM)
		*labels = dsu_take_enum_key(entry);
	if (prefix == DSU__PREFIX_ENUM || prefix == DSU__PREFIX_ARRAY)
		type = dsu_take_number(entry, 1);
	size = type & DSU__TYPE_SIZE_MASK;
	format = type >> DSU__TYPE_FORMAT_SHIFT;
	/* What follows an unknown type in the entry may have another form too. */
	tp->is_opaque = !(sizes_allowed[format] & 1 << size) ||
			(prefix == DSU__PREFIX_ARRAY && !size) ||
			(prefix == DSU__PREFIX_ENUM && format > DSU__FORMAT_HEX);
	if (tp->is_opaque)
		return NULL;
	*field = (struct dsu_field){
		.name = dsu_take_string(entry),
		.format = format,
		.size = prefix == DSU__PREFIX_ARRAY ? 0 : size,
		.element_size = prefix == DSU__PREFIX_ARRAY ? size : 0,
		.is_signed = type & DSU__TYPE_SIGNED,
	};
	if (!dsu_is_identifier_until(field->name, '\0'))
		return "a field's name is no ASCII identifier of at most 255 characters";
	for (unsigned int i = 0; i < index; i++) {
		if (!strcmp(tp->fields[i].name, field->name))
			return "two fields have one name";
	}
	tp->size = field->size && tp->size >= 0 ? tp->size + (int)size : -1;
	return NULL;
}

static const char *parse_tracepoint(struct dsu_entry *entry, struct dsu_tracepoint *tp,
				    bool is_probe, struct dsu_enum_key *labels)
{
	const char *wrong = NULL;

	*tp = (struct dsu_tracepoint){ .id = dsu_take_number(entry, 4) / DSU__ID_SLOT };
	tp->is_probe = is_probe;
	tp->name = dsu_take_string(entry);
	tp->field_count = dsu_take_number(entry, 1);
	if (tp->id >= DSU_ID_CONTROL)
		return "a tracepoint's id is out of range";
	if (!dsu_is_identifier_until(tp->name, ':') ||
	    (!is_probe && !dsu_is_identifier_until(strchr(tp->name, ':') + 1, '\0')) ||
	    strlen(strchr(tp->name, ':') + 1) > DSU_NAME_MAX)
		return "a provider or event is no ASCII identifier of at most 255 characters";
	if (!strncmp(tp->name, "dsu:", 4))
		return "the provider 'dsu' is reserved";
	tp->is_opaque = tp->field_count > DSU_FIELDS_MAX;
	for (unsigned int i = 0; i < tp->field_count && !wrong && !tp->is_opaque; i++)
		wrong = parse_field(entry, tp, i, &labels[i]);
	if (tp->is_opaque) {
		tp->field_count = 0;
		tp->size = -1;
	}
	return wrong;
}

static const char *parse_site(struct dsu_entry *entry, struct dsu_site *site)
{
	*site = (struct dsu_site){ .id = dsu_take_number(entry, 4) / DSU__ID_SLOT };
	site->address = dsu_take_number(entry, 8);
	site->line = dsu_take_number(entry, 4);
	site->off = dsu_take_number(entry, 1);
	site->on = dsu_take_number(entry, 1);
	site->file = dsu_take_string(entry);
	return site->off == site->on ? "a site cannot be switched" : NULL;
}

/* These four give false if memory is short. */
static bool parse_function(struct dsu_entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_function function = { .address = dsu_take_number(entry, 8) };

	function.size = dsu_take_number(entry, 8);
	function.name = dsu_take_string(entry);
	catalog->has_symbols = true;
	return !function.size || dsu_vector_push(&catalog->functions, function);
}

static bool parse_lines(struct dsu_entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_line line = { .file = dsu_take_string(entry) };

	while (entry->at < entry->end && !entry->overrun) {
		line.address = dsu_take_number(entry, 8);
		line.number = dsu_take_number(entry, 4);
		if (!dsu_vector_push(&catalog->lines, line))
			return false;
	}
	return true;
}

static bool parse_dependency(struct dsu_entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_dependency dependency = { .lag = dsu_take_number(entry, 4) };

	dependency.before = dsu_take_string(entry);
	dependency.after = dsu_take_string(entry);
	return dsu_vector_push(&catalog->dependencies, dependency);
}

static bool parse_meaning(struct dsu_entry *entry, struct dsu_catalog *catalog)
{
	struct dsu_declared_meaning meaning = { .event = dsu_take_string(entry) };

	meaning.text = dsu_take_string(entry);
	return dsu_vector_push(&catalog->meanings, meaning);
}

/* It reads the latest tracepoint's trailer, and notes what the tracepoint needs of other entries. */
static bool note_uses(struct dsu_entry *entry, const struct dsu_catalog *catalog,
		      const struct dsu_enum_key *labels, struct dsu_texts *texts)
{
	size_t place = catalog->tracepoints.count - 1;
	struct dsu_tracepoint *tp = &catalog->tracepoints.items[place];
	uint8_t trailer = 0;
	struct dsu_format_use format = { .tracepoint = place };

	for (unsigned int i = 0; i < tp->field_count; i++) {
		struct dsu_enum_use use = { place, i, labels[i] };

		if (use.key.name && !dsu_vector_push(&texts->enum_uses, use))
			return false;
	}
	if (!tp->is_opaque && entry->at < entry->end)
		trailer = dsu_take_number(entry, 1);
	tp->is_counter = trailer == DSU__TRAILER_COUNTER && tp->field_count == 1 && tp->size > 0;
	if (trailer != DSU__TRAILER_LOG)
		return true;
	format.key = dsu_take_number(entry, sizeof(format.key));
	return dsu_vector_push(&texts->format_uses, format);
}

static struct dsu_error *refuse(const char *where, const char *cause)
{
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s: its tracepoint catalogue is invalid (%s); rebuild the firmware", where,
			cause);
}

static struct dsu_error *parse_entry(struct dsu_catalog *catalog, struct dsu_texts *texts,
				     unsigned int kind, struct dsu_entry *entry, const char *where)
{
	const char *wrong = NULL;

	if (kind == DSU__ENTRY_TRACEPOINT || kind == DSU__ENTRY_PROBE) {
		struct dsu_tracepoint *tp = dsu_vector_extend(&catalog->tracepoints, 1);
		struct dsu_enum_key labels[DSU_FIELDS_MAX] = { 0 };

		if (!tp)
			return dsu_no_memory();
		wrong = parse_tracepoint(entry, tp, kind == DSU__ENTRY_PROBE, labels);
		if (!wrong && !note_uses(entry, catalog, labels, texts))
			return dsu_no_memory();
	} else if (kind == DSU__ENTRY_SITE) {
		struct dsu_site *site = dsu_vector_extend(&catalog->sites, 1);

		if (!site)
			return dsu_no_memory();
		wrong = parse_site(entry, site);
	} else if (kind == DSU__ENTRY_IMAGE) {
		catalog->identity = dsu_take_number(entry, 8);
		catalog->path = dsu_take_string(entry);
	} else if (kind == DSU__ENTRY_KIT) {
		catalog->kit.origin = dsu_take_number(entry, 8);
		catalog->kit.version = dsu_take_number(entry, 1);
		catalog->kit.cores = dsu_take_number(entry, 1);
	} else if ((kind == DSU__ENTRY_MARKER &&
		    !dsu_vector_push(&catalog->markers, dsu_take_number(entry, 8))) ||
		   (kind == DSU__ENTRY_FUNCTION && !parse_function(entry, catalog)) ||
		   (kind == DSU__ENTRY_LINES && !parse_lines(entry, catalog)) ||
		   (kind == DSU__ENTRY_LABEL && !dsu_texts_add_label(texts, entry)) ||
		   (kind == DSU__ENTRY_FORMAT && !dsu_texts_add_format(texts, entry)) ||
		   (kind == DSU__ENTRY_MEANING && !parse_meaning(entry, catalog)) ||
		   (kind == DSU__ENTRY_DEPENDENCY && !parse_dependency(entry, catalog))) {
		return dsu_no_memory();
	}
	if (entry->overrun)
		wrong = "an entry is cut short";
	return wrong ? refuse(where, wrong) : NULL;
}

static struct dsu_error *parse_entries(struct dsu_catalog *catalog, struct dsu_texts *texts,
				       const char *where)
{
	const uint8_t *at = catalog->entries.items, *end = at + catalog->entries.count;

	while (at < end) {
		struct dsu_entry entry = { at, end, false };
		size_t size = dsu_take_number(&entry, 2);
		unsigned int kind = dsu_take_number(&entry, 2);

		if (size < ENTRY_HEADER || size > (size_t)(end - at))
			return refuse(where, "an entry's size is wrong");
		at += size;
		entry.end = at;
		DSU_TRY(parse_entry(catalog, texts, kind, &entry, where));
	}
	if (!dsu_texts_attach(texts, catalog))
		return dsu_no_memory();
	if (dsu_texts_conflict(texts))
		return refuse(where,
			      "two logs cannot be told apart, as when one file is compiled twice "
			      "with nearly equal formats; make them differ more");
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

/* Those of one name come in the order of the source. */
static int compare_names(const void *left, const void *right)
{
	const struct dsu_tracepoint *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	if (order || !a->sites || !b->sites)
		return order ?: DSU_COMPARE(!a->sites, !b->sites) ?: DSU_COMPARE(a->id, b->id);
	return strcmp(a->sites->file, b->sites->file)		   ?:
		       DSU_COMPARE(a->sites->line, b->sites->line) ?:
								     DSU_COMPARE(a->id, b->id);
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
	struct dsu_texts texts = { 0 };
	struct dsu_error *err;

	if (size > DSU_CATALOG_MAX)
		return refuse(where, "it is larger than 64 MiB");
	if (!dsu_bytes_append(&catalog->entries, entries, size))
		return dsu_no_memory();
	err = parse_entries(catalog, &texts, where);
	dsu_texts_free(&texts);
	if (err)
		return err;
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
