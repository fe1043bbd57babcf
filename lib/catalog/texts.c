// SPDX-License-Identifier: MIT
/* Giving fields their labels, and logs their formats. */
#include "catalog/entry.h"

#include "base/label.h"

#define FORMAT_MAX 255
#define FORMAT_PIECES 10

struct dsu_enum_key dsu_take_enum_key(struct dsu_entry *entry)
{
	struct dsu_enum_key key = { .code = dsu_take_number(entry, 4) };

	key.name = dsu_take_string(entry);
	return key;
}

bool dsu_texts_add_label(struct dsu_texts *texts, struct dsu_entry *entry)
{
	struct dsu_label_entry item = { .key = dsu_take_enum_key(entry) };

	item.label.value = dsu_take_number(entry, 8);
	item.label.name = dsu_label_of(dsu_take_string(entry));
	return !dsu_is_identifier_until(item.label.name, '\0') ||
	       dsu_vector_push(&texts->labels, item);
}

bool dsu_texts_add_format(struct dsu_texts *texts, struct dsu_entry *entry)
{
	struct dsu_format_entry item = { .key = dsu_take_number(entry, 8) };

	item.piece = dsu_take_number(entry, 1);
	item.bytes = dsu_take_bytes(entry, DSU__FORMAT_PIECE);
	return !item.bytes || dsu_vector_push(&texts->formats, item);
}

static int compare_keys(const struct dsu_enum_key *a, const struct dsu_enum_key *b)
{
	return DSU_COMPARE(a->code, b->code) ?: strncmp(a->name, b->name, 2UL * DSU_NAME_MAX);
}

/* Of two labels with one value, the earlier entry's comes first. */
static int compare_labels(const void *left, const void *right)
{
	const struct dsu_label_entry *a = left, *b = right;

	return compare_keys(&a->key, &b->key)			   ?:
		       DSU_COMPARE(a->label.value, b->label.value) ?:
		       DSU_COMPARE(a->label.name, b->label.name);
}

/* Gives the place of the first label whose key is above @key, or equal to it unless @after. */
static size_t find_labels(const struct dsu_texts *texts, const struct dsu_enum_key *key, bool after)
{
	size_t low = 0, high = texts->labels.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_keys(&texts->labels.items[middle].key, key) < after)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool attach_labels(struct dsu_texts *texts, struct dsu_catalog *catalog)
{
	size_t kept = 0;

	dsu_vector_sort(&texts->labels, compare_labels);
	dsu_vector_for_each(item, &texts->labels) {
		if (kept && !compare_keys(&texts->labels.items[kept - 1].key, &item->key) &&
		    texts->labels.items[kept - 1].label.value == item->label.value)
			continue;
		texts->labels.items[kept++] = *item;
		if (!dsu_vector_push(&catalog->labels, item->label))
			return false;
	}
	texts->labels.count = kept;
	dsu_vector_for_each(use, &texts->enum_uses) {
		struct dsu_field *field =
			&catalog->tracepoints.items[use->tracepoint].fields[use->field];
		size_t first = find_labels(texts, &use->key, false);

		field->label_count = find_labels(texts, &use->key, true) - first;
		field->labels = field->label_count ? &catalog->labels.items[first] : NULL;
	}
	return true;
}

static int compare_formats(const void *left, const void *right)
{
	const struct dsu_format_entry *a = left, *b = right;

	return DSU_COMPARE(a->key, b->key) ?: DSU_COMPARE(a->piece, b->piece);
}

/* Gives false if a piece is missing, or if the format is too long. */
static bool join_format(const struct dsu_texts *texts, uint64_t key, char *text)
{
	const char *start = text;

	for (uint8_t i = 0; i < FORMAT_PIECES && texts->formats.count; i++) {
		const struct dsu_format_entry *piece = bsearch(
			&(struct dsu_format_entry){ .key = key, .piece = i }, texts->formats.items,
			texts->formats.count, sizeof(*piece), compare_formats);

		if (!piece)
			break;
		text = mempcpy(text, piece->bytes, DSU__FORMAT_PIECE);
		if (memchr(piece->bytes, 0, DSU__FORMAT_PIECE))
			return strlen(start) <= FORMAT_MAX;
	}
	return false;
}

bool dsu_texts_conflict(const struct dsu_texts *texts)
{
	for (size_t i = 1; i < texts->formats.count; i++) {
		const struct dsu_format_entry *piece = &texts->formats.items[i];

		if (!compare_formats(piece - 1, piece) &&
		    memcmp(piece[-1].bytes, piece->bytes, DSU__FORMAT_PIECE) != 0)
			return true;
	}
	return false;
}

static bool attach_formats(struct dsu_texts *texts, struct dsu_catalog *catalog)
{
	const size_t size = (size_t)FORMAT_PIECES * DSU__FORMAT_PIECE;
	char *text = catalog->formats = calloc(texts->format_uses.count + 1, size);

	if (!text)
		return false;
	dsu_vector_sort(&texts->formats, compare_formats);
	dsu_vector_for_each(use, &texts->format_uses) {
		if (!join_format(texts, use->key, text))
			continue;
		catalog->tracepoints.items[use->tracepoint].log_format = text;
		text += strlen(text) + 1;
	}
	return true;
}

bool dsu_texts_attach(struct dsu_texts *texts, struct dsu_catalog *catalog)
{
	return attach_labels(texts, catalog) && attach_formats(texts, catalog);
}

void dsu_texts_free(struct dsu_texts *texts)
{
	free(texts->labels.items);
	free(texts->formats.items);
	free(texts->enum_uses.items);
	free(texts->format_uses.items);
}
