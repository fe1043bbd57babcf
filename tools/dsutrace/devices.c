// SPDX-License-Identifier: MIT
#include "base/file.h"
#include "card/discovery.h"
#include "command.h"

/* What dsu_pcie shows of a card in sysfs, where anyone may read it. */
static const char *const numbers[] = { "clusters", "cores", "io_clusters", "io_cores", "clock_hz" };

static const struct argp_option options[] = {
	{ "json", 'j', NULL, 0, "As an array", 1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	(void)arg;
	if (key != 'j')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static void add_text(json_object *to, const char *key, const char *text)
{
	json_object_object_add(to, key, text && *text ? dsu_json_text(text) : NULL);
}

static json_object *describe(const struct dsu_pci_function *card)
{
	__autofree char *folder = dsu_format(DSU_SYSFS_CLASS "/dsu%d", card->number);
	__autofree char *node = dsu_format("/dev/dsu%d", card->number);
	__autofree char *ids = dsu_format("%04x:%04x", card->vendor, card->device);
	__autofree char *state = dsu_read_line(folder, "state");
	json_object *object = json_object_new_object();

	add_text(object, "address", card->address);
	add_text(object, "ids", ids);
	add_text(object, "name", card->name);
	add_text(object, "link", card->link);
	add_text(object, "driver", card->driver);
	add_text(object, "node", state ? node : NULL);
	add_text(object, "state", state ?: "unbound");
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		__autofree char *text = dsu_read_line(folder, numbers[i]);

		json_object_object_add(object, numbers[i],
				       text ? json_object_new_uint64(strtoull(text, NULL, 10)) :
					      NULL);
	}
	return object;
}

static const char *text_of(json_object *card, const char *key, const char *otherwise)
{
	return json_object_get_string(json_object_object_get(card, key)) ?: otherwise;
}

static void print_text(json_object *card)
{
	printf("%s  %s  %s\n", text_of(card, "address", ""), text_of(card, "ids", ""),
	       text_of(card, "name", ""));
	printf("  link      %s\n", text_of(card, "link", "conventional PCI"));
	printf("  driver    %s\n", text_of(card, "driver", "none; 'dsutrace doctor' says why"));
	printf("  state     %s\n", text_of(card, "state", ""));
	if (!text_of(card, "node", NULL))
		return;
	printf("  node      %s\n", text_of(card, "node", ""));
	if (!text_of(card, "clusters", NULL))
		return;
	printf("  clusters  %s of %s cores, and %s for I/O of %s\n", text_of(card, "clusters", "?"),
	       text_of(card, "cores", "?"), text_of(card, "io_clusters", "?"),
	       text_of(card, "io_cores", "?"));
	printf("  clock     %g MHz\n",
	       json_object_get_double(json_object_object_get(card, "clock_hz")) / 1e6);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.doc = "List the cards on the PCI bus.\vExample:\n  dsutrace devices --json",
	};
	json_object *cards = json_object_new_array();
	dsu_pci_functions found = { 0 };
	struct dsu_error *err;
	bool json = false;

	dsu_parse_arguments(&argp, argc, argv, 0, &json);
	err = dsu_find_cards(&found);
	dsu_vector_for_each(card, &found)
		json_object_array_add(cards, describe(card));
	for (size_t i = 0; !json && i < found.count; i++)
		print_text(json_object_array_get_idx(cards, i));
	if (json)
		dsu_print_json(json_object_get(cards));
	else if (!found.count)
		puts("No card found. 'dsutrace doctor' checks the set-up; 'dsutrace record --sim' needs "
		     "no card.");
	json_object_put(cards);
	free(found.items);
	return dsu_conclude(err, EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_devices = { "devices", "List the cards", run };
