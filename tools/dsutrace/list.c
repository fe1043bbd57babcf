// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include "base/glob.h"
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
		dsu_add_globs(state, &args->globs, arg);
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

static json_object *as_json(const struct listing *listing, const struct dsu_tracepoint *tp,
			    struct places places)
{
	json_object *object = json_object_new_object(), *item;
	json_object *locations = json_object_new_array(), *fields = json_object_new_array();
	int provider_length = (int)strcspn(tp->name, ":");

	add_text(object, "name", tp->name);
	json_object_object_add(object, "provider",
			       json_object_new_string_len(tp->name, provider_length));
	add_text(object, "event", tp->name + provider_length + 1);
	add_text(object, "state", state_name(places));
	json_object_object_add(object, "enabled", json_object_new_boolean(places.on != 0));
	if (tp->is_opaque)
		json_object_object_add(object, "opaque", json_object_new_boolean(true));
	if (listing->card) {
		add_text(object, "image", listing->catalog->path);
		add_text(object, "clusters",
			 dsu_clusters_label(listing->card, listing->clusters).text);
		add_text(object, "enabled_clusters",
			 dsu_clusters_label(listing->card, places.on).text);
	}
	json_object_object_add(object, "locations", locations);
	json_object_object_add(object, "fields", fields);
	for (const struct dsu_site *site = tp->sites; site < tp->sites + tp->site_count; site++) {
		item = json_object_new_object();
		add_text(item, "file", site->file);
		json_object_object_add(item, "line", json_object_new_int64(site->line));
		json_object_object_add(item, "address", json_object_new_uint64(site->address));
		json_object_array_add(locations, item);
	}
	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		item = json_object_new_object();
		add_text(item, "name", field->name);
		json_object_object_add(item, "size", json_object_new_int(field->size));
		add_text(item, "format", format_names[field->format]);
		json_object_object_add(item, "signed", json_object_new_boolean(field->is_signed));
		json_object_array_add(fields, item);
	}
	return object;
}

static void print_text(const struct listing *listing, const struct dsu_tracepoint *tp,
		       struct places places)
{
	printf("%-40s %s", tp->name, state_name(places));
	if (listing->card && places.on && places.off)
		printf(" (on: %s)", dsu_clusters_label(listing->card, places.on).text);
	putchar('\n');
	if (tp->is_opaque)
		puts("    its fields are not shown: a newer dsutrace is needed to read them");
	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		printf("    field %s: %s", field->name, format_names[field->format]);
		if (field->size)
			printf(", %u byte%s%s", field->size, field->size == 1 ? "" : "s",
			       field->is_signed ? ", signed" : "");
		putchar('\n');
	}
	for (const struct dsu_site *site = tp->sites; site < tp->sites + tp->site_count; site++)
		printf("    at %s:%u (%#" PRIx64 ")\n", dsu_printable(site->file), site->line,
		       site->address);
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

	if (!places)
		return dsu_no_memory();
	dsu_for_each_bit(i, clusters) {
		DSU_TRY(link ? dsu_link_read_sites(link, i, catalog, &args->globs) : NULL);
		note_states(&listing, i);
	}
	if (link && !args->json)
		printf("# %s, on cluster %s\n", dsu_printable(catalog->path),
		       dsu_clusters_label(&link->card, clusters).text);
	for (size_t i = 0; i < catalog->tracepoints.count; i++) {
		const struct dsu_tracepoint *tp = &catalog->tracepoints.items[i];

		if (args->globs.count && !dsu_glob_match_any(&args->globs, tp->name))
			continue;
		if (args->json)
			json_object_array_add(args->json, as_json(&listing, tp, places[i]));
		else
			print_text(&listing, tp, places[i]);
	}
	return NULL;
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
