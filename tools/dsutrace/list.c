// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include "base/glob.h"
#include "base/table.h"
#include "base/topology.h"
#include "card/device.h"
#include "target.h"

struct arguments {
	struct dsu_target target;
	dsu_strings globs;
	/* NULL for text. */
	json_object *json;
};

/* An image, and for each of its tracepoints the places where a site is on, and where one is off. */
struct listing {
	const struct dsu_catalog *catalog;
	/* NULL for a file, which counts as one place. */
	const struct dsu_card_info *card;
	uint64_t clusters;
	struct places {
		uint64_t on, off;
	} * places;
};

struct location {
	const struct dsu_site *site;
	/* This is NULL unless the site is a log's. */
	const char *format;
};

/* This is what the tracepoints of one name have together. Each log and each type of a counter is one. */
struct entry {
	const char *name;
	struct places places;
	bool is_opaque, is_counter;
	DSU_VECTOR(const struct dsu_field *) fields;
	DSU_VECTOR(struct location) locations;
};

static const char *const format_names[] = { "dec", "hex", "float", "string" };

static const struct argp_option options[] = {
	{ "json", 'j', NULL, 0, "As an array", 2 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &args->target;
	else if (key == ARGP_KEY_ARG)
		dsu_target_add_globs(state, &args->globs, arg);
	else if (key == 'j')
		args->json = args->json ?: json_object_new_array();
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const char *state_name(struct places places)
{
	return !places.on ? "off" : places.off ? "mixed" : "on";
}

static void add_text(json_object *to, const char *key, const char *text)
{
	json_object_object_add(to, key, dsu_json_text(text));
}

static json_object *field_as_json(const struct dsu_field *field)
{
	json_object *item = json_object_new_object(), *labels;

	add_text(item, "name", field->name);
	json_object_object_add(item, "size",
			       json_object_new_int(field->size ?: field->element_size));
	add_text(item, "format", format_names[field->format]);
	json_object_object_add(item, "signed", json_object_new_boolean(field->is_signed));
	if (field->element_size)
		json_object_object_add(item, "array", json_object_new_boolean(true));
	if (!field->label_count)
		return item;
	labels = json_object_new_object();
	json_object_object_add(item, "labels", labels);
	for (const struct dsu_enumerator *label = field->labels;
	     label < field->labels + field->label_count; label++)
		json_object_object_add(labels, label->name,
				       field->is_signed ?
					       json_object_new_int64((int64_t)label->value) :
					       json_object_new_uint64(label->value));
	return item;
}

static json_object *as_json(const struct listing *listing, const struct entry *entry)
{
	json_object *object = json_object_new_object(), *item;
	json_object *locations = json_object_new_array(), *fields = json_object_new_array();
	int provider_length = (int)strcspn(entry->name, ":");

	add_text(object, "name", entry->name);
	json_object_object_add(object, "provider",
			       json_object_new_string_len(entry->name, provider_length));
	add_text(object, "event", entry->name + provider_length + 1);
	add_text(object, "state", state_name(entry->places));
	json_object_object_add(object, "enabled", json_object_new_boolean(entry->places.on != 0));
	if (entry->is_opaque)
		json_object_object_add(object, "opaque", json_object_new_boolean(true));
	if (entry->is_counter)
		json_object_object_add(object, "counter", json_object_new_boolean(true));
	if (listing->card) {
		add_text(object, "image", listing->catalog->path);
		add_text(object, "clusters",
			 dsu_clusters_label(listing->card, listing->clusters).text);
		add_text(object, "enabled_clusters",
			 dsu_clusters_label(listing->card, entry->places.on).text);
	}
	json_object_object_add(object, "locations", locations);
	json_object_object_add(object, "fields", fields);
	dsu_vector_for_each(at, &entry->locations) {
		item = json_object_new_object();
		add_text(item, "file", at->site->file);
		json_object_object_add(item, "line", json_object_new_int64(at->site->line));
		json_object_object_add(item, "address", json_object_new_uint64(at->site->address));
		if (at->format)
			add_text(item, "format", at->format);
		json_object_array_add(locations, item);
	}
	dsu_vector_for_each(field, &entry->fields)
		json_object_array_add(fields, field_as_json(*field));
	return object;
}

static void print_field(const struct dsu_field *field)
{
	unsigned int size = field->size ?: field->element_size;

	printf("    field %s: %s%s", field->name, field->element_size ? "array of " : "",
	       format_names[field->format]);
	if (size)
		printf(", %u byte%s%s", size, size == 1 ? "" : "s",
		       field->is_signed ? ", signed" : "");
	for (uint32_t i = 0; i < field->label_count; i++)
		printf(field->is_signed ? "%s %s=%" PRId64 : "%s %s=%" PRIu64, i ? "" : ";",
		       dsu_printable(field->labels[i].name), field->labels[i].value);
	putchar('\n');
}

static void print_text(const struct listing *listing, const struct entry *entry)
{
	printf("%-40s %s", entry->name, state_name(entry->places));
	if (listing->card && entry->places.on && entry->places.off)
		printf(" (on: %s)", dsu_clusters_label(listing->card, entry->places.on).text);
	putchar('\n');
	if (entry->is_opaque)
		puts("    its fields are not shown: a newer dsutrace is needed to read them");
	if (entry->is_counter)
		puts("    counter");
	dsu_vector_for_each(field, &entry->fields)
		print_field(*field);
	dsu_vector_for_each(at, &entry->locations) {
		printf("    at %s:%u (%#" PRIx64 ")", dsu_printable(at->site->file), at->site->line,
		       at->site->address);
		if (at->format)
			printf(": \"%s\"", dsu_printable(at->format));
		putchar('\n');
	}
}

/* This leaves out a field that is like one in @seen. It gives false if memory is short. */
static bool add_field(struct entry *entry, struct dsu_table *seen, const struct dsu_field *field)
{
	struct dsu_key key = dsu_key_of(field->name, strlen(field->name));

	key.low += (uint64_t)field->label_count << 32 | field->element_size << 24 |
		   field->format << 16 | field->size << 8 | field->is_signed;
	return dsu_table_get(seen, key) ||
	       (dsu_table_put(seen, key, entry) && dsu_vector_push(&entry->fields, field));
}

static int compare_locations(const void *left, const void *right)
{
	const struct dsu_site *a = ((const struct location *)left)->site;
	const struct dsu_site *b = ((const struct location *)right)->site;

	return strcmp(a->file, b->file)		     ?:
		       DSU_COMPARE(a->line, b->line) ?:
						       DSU_COMPARE(a->address, b->address);
}

/* This takes the tracepoints of one name from *@index on, and moves that behind them. */
static bool gather(struct entry *entry, const struct listing *listing, size_t *index)
{
	/* Readers show this in place of a log's arguments. */
	static const struct dsu_field message = { .name = "message", .format = DSU_FORMAT_STRING };
	const struct dsu_tracepoint *tp = &listing->catalog->tracepoints.items[*index];
	struct dsu_table seen = { 0 };
	bool stored = true;

	*entry = (struct entry){ .name = tp->name };
	for (; *index < listing->catalog->tracepoints.count && !strcmp(tp->name, entry->name);
	     ++*index, tp++) {
		entry->places.on |= listing->places[*index].on;
		entry->places.off |= listing->places[*index].off;
		entry->is_opaque |= tp->is_opaque;
		entry->is_counter |= tp->is_counter;
		for (unsigned int i = 0; i < (tp->log_format ? 1 : tp->field_count); i++)
			stored &=
				add_field(entry, &seen, tp->log_format ? &message : &tp->fields[i]);
		for (size_t i = 0; i < tp->site_count; i++)
			stored &=
				dsu_vector_push(&entry->locations,
						(struct location){ &tp->sites[i], tp->log_format });
	}
	dsu_table_free(&seen, false);
	dsu_vector_sort(&entry->locations, compare_locations);
	return stored;
}

static void note_states(struct listing *listing, unsigned int place)
{
	for (size_t i = 0; i < listing->catalog->tracepoints.count; i++) {
		enum dsu_state state = dsu_catalog_state(listing->catalog, i);

		listing->places[i].on |= (uint64_t)(state != DSU_STATE_OFF) << place;
		listing->places[i].off |= (uint64_t)(state != DSU_STATE_ON) << place;
	}
}

/* @link is NULL for a file. */
static struct dsu_error *list(const struct arguments *args, struct dsu_catalog *catalog,
			      struct dsu_link *link, uint64_t clusters)
{
	__autofree struct places *places = calloc(catalog->tracepoints.count + 1, sizeof(*places));
	struct listing listing = { catalog, link ? &link->card : NULL, clusters, places };
	bool stored = true;

	if (!places)
		return dsu_no_memory();
	dsu_for_each_bit(i, clusters) {
		DSU_TRY(link ? dsu_link_read_sites(link, i, catalog, &args->globs) : NULL);
		note_states(&listing, i);
	}
	if (link && !args->json)
		printf("# %s, on cluster %s\n", dsu_printable(catalog->path),
		       dsu_clusters_label(&link->card, clusters).text);
	for (size_t i = 0; stored && i < catalog->tracepoints.count;) {
		struct entry entry;
		bool is_shown;

		stored = gather(&entry, &listing, &i);
		is_shown = stored &&
			   (!args->globs.count || dsu_glob_match_any(&args->globs, entry.name));
		if (is_shown && args->json)
			json_object_array_add(args->json, as_json(&listing, &entry));
		else if (is_shown)
			print_text(&listing, &entry);
		free(entry.fields.items);
		free(entry.locations.items);
	}
	return stored ? NULL : dsu_no_memory();
}

static struct dsu_error *list_file(const struct arguments *args)
{
	struct dsu_image *image;
	struct dsu_error *err;

	DSU_TRY(dsu_image_open(args->target.image, &image));
	err = dsu_image_require_tracepoints(image);
	dsu_vector_for_each(glob, &args->globs)
		err = err ?: dsu_catalog_require(image->catalog, *glob, image->name);
	err = err ?: list(args, image->catalog, NULL, 1);
	dsu_image_close(image);
	return err;
}

static struct dsu_error *list_card(const struct arguments *args)
{
	struct dsu_loaded_images loaded;
	struct dsu_device *dev;
	struct dsu_error *err;

	DSU_TRY(dsu_target_open(&args->target, &dev));
	err = dsu_device_matching_images(dev, args->target.clusters, &args->globs, &loaded);
	for (size_t i = 0; !err && i < loaded.count; i++)
		err = list(args, loaded.items[i].catalog, dev->link, loaded.items[i].clusters);
	dsu_loaded_images_free(&loaded);
	dsu_device_close(dev);
	return err;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.args_doc = "[GLOB]...",
		.children = dsu_target_children,
		.doc = "List the tracepoints of an ELF file or of a running card."
		       "\vExample:\n  dsutrace list -i firmware.elf",
	};
	static struct arguments args;
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	err = args.target.image ? list_file(&args) : list_card(&args);
	if (!err && args.json)
		dsu_print_json(args.json);
	return dsu_conclude(err, EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_list = { "list", "List tracepoints and their state", run };
