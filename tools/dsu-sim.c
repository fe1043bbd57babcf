// SPDX-License-Identifier: MIT
/* dsu-sim: the simulated card. */
#include <ctype.h>
#include <locale.h>
#include <sysexits.h>
#include <unistd.h>
#include "base/arguments.h"
#include "base/file.h"
#include "base/text.h"
#include "base/topology.h"
#include "report/destination.h"
#include "machine/alloc.h"
#include "machine/boot.h"
#include "machine/server.h"

const char *argp_program_version = "dsu-sim " DSU_VERSION;

enum {
	KEY_LISTEN = 256,
	KEY_QEMU,
	KEY_QEMU_RAM,
	KEY_QEMU_VTD,
	KEY_GDB,
	KEY_CONTROL,
	KEY_TRUTH,
	KEY_SET,
	KEY_SETTINGS
};

static const struct argp_option own_options[] = {
	{ "listen", KEY_LISTEN, "SOCKET", 0, "Serve dsutrace and libdsutrace, until killed", 1 },
	{ "qemu", KEY_QEMU, "SOCKET", 0, "Be a PCI function, behind QEMU's ivshmem-doorbell", 1 },
	{ "qemu-ram", KEY_QEMU_RAM, "FILE", 0, "The guest's memory, for DMA", 1 },
	{ "qemu-vtd", KEY_QEMU_VTD, "ROOT,BUS:SLOT.FN", 0,
	  "Do DMA through VT-d's root table at this address, as this function; all in hex", 1 },
	{ "gdb", KEY_GDB, "PORT", 0, "Wait for gdb on 127.0.0.1; 0 takes any free port", 1 },
	{ "set", KEY_SET, "KEY=VALUE,...", 0, "Several of the settings below", 1 },
	{ "truth", KEY_TRUTH, "FILE", 0, "Write each clock epoch's origin here, for tests", 1 },
	{ "control", KEY_CONTROL, NULL, 0, "Take 'misbehave KIND' lines from standard input", 1 },
	{ .doc = "Settings:", .group = 2 },
};

struct arguments {
	struct sim_card *card;
	struct sim_server_options server;
	const char *gdb_port, *truth;
	char **images;
	int image_count;
};

static void fail_on(struct dsu_error *error, int status)
{
	if (!error)
		return;
	warnx("%s", dsu_error_message(error));
	dsu_error_free(error);
	exit(status);
}

static void set(struct argp_state *state, const char *key, const char *value)
{
	struct arguments *args = state->input;

	/* So that dsutrace record --sim can ask for it. */
	if (!strcmp(key, "gdb"))
		args->gdb_port = value;
	else
		fail_on(sim_settings_set(&args->card->settings, key, value), EX_USAGE);
}

static void set_several(struct argp_state *state, char *list)
{
	for (char *pair; (pair = strsep(&list, ","));) {
		const char *key = strsep(&pair, "=");

		if (*key)
			set(state, key, pair ?: "");
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case KEY_LISTEN:
		args->server.listen = arg;
		return 0;
	case KEY_QEMU:
		args->server.qemu = arg;
		return 0;
	case KEY_QEMU_RAM:
		args->server.guest.ram = arg;
		return 0;
	case KEY_QEMU_VTD:
		if (!sim_iommu_parse(&args->server.guest.iommu, arg))
			argp_error(state, "--qemu-vtd: '%s' is not like 0x1a2b000,08:00.0", arg);
		return 0;
	case KEY_GDB:
		args->gdb_port = arg;
		return 0;
	case KEY_CONTROL:
		args->server.control = true;
		return 0;
	case KEY_TRUTH:
		args->truth = arg;
		return 0;
	case KEY_SET:
		set_several(state, arg);
		return 0;
	case KEY_SETTINGS ... KEY_SETTINGS + 255:
		set(state, sim_settings_table[key - KEY_SETTINGS].key, arg);
		return 0;
	case ARGP_KEY_ARGS:
		args->images = state->argv + state->next;
		args->image_count = state->argc - state->next;
		return 0;
	case ARGP_KEY_END:
		if (!args->server.qemu != !args->server.guest.ram)
			argp_error(state, "--qemu and --qemu-ram go together");
		if (args->server.guest.iommu.root && !args->server.qemu)
			argp_error(state, "--qemu-vtd needs --qemu");
		if (!args->image_count && !args->server.listen && !args->server.qemu)
			argp_error(state, "name an image to run, or a socket to --listen on");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option *all_options(void)
{
	static const char *const kinds[] = { "N", "NUMBER", "SIZE", "TIME", "KIND", "SHAPE" };
	static DSU_VECTOR(struct argp_option) options;

	memcpy(sim_must(dsu_vector_extend(&options, ARRAY_SIZE(own_options))), own_options,
	       sizeof(own_options));
	for (int i = 0; sim_settings_table[i].key; i++) {
		const struct sim_setting *setting = &sim_settings_table[i];

		*(struct argp_option *)sim_must(dsu_vector_extend(&options, 1)) =
			(struct argp_option){
				.name = setting->key,
				.key = KEY_SETTINGS + i,
				.arg = kinds[setting->kind],
				.doc = dsu_format("%s (%s)", setting->doc, setting->initial),
			};
	}
	memset(sim_must(dsu_vector_extend(&options, 1)), 0, sizeof(*options.items));
	return options.items;
}

/* The images named here; a host that loads its own reports their faults itself. */
static uint64_t unreported;
static uint32_t last_own_generation;

static void report_faults(struct sim_card *card)
{
	dsu_for_each_bit(i, unreported & ~card->running) {
		struct dsu_error *fault = NULL;

		if (card->clusters[i].status.generation <= last_own_generation)
			fault = sim_cluster_fault_error(&card->clusters[i]);
		if (fault)
			warnx("%s", dsu_error_message(fault));
		dsu_error_free(fault);
	}
	unreported &= card->running;
}

static int run_alone(struct sim_card *card, struct sim_gdb_link *gdb)
{
	uint64_t booted = card->running;
	bool stuck = false;

	while (card->running && !stuck) {
		card->changed = false;
		stuck = sim_card_run(card) == DSU_NEVER;
		if (gdb)
			stuck = sim_gdb_link_attend(gdb, stuck);
		report_faults(card);
	}
	if (card->running)
		warnx("stuck: every core of cluster %s waits, and nothing can wake it",
		      dsu_clusters_label(&card->info, card->running).text);
	dsu_for_each_bit(i, booted)
		sim_cluster_halt(&card->clusters[i], DSU_CLUSTER_STOPPED);
	return sim_exit_status(card, booted);
}

static struct sim_gdb_link *wait_for_gdb(struct sim_card *card, const char *text)
{
	struct sim_gdb_link *link;
	char *end;
	unsigned long port = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || port > UINT16_MAX)
		errx(EX_USAGE, "gdb: '%s' is no port; give a number up to 65535, or 0 for any",
		     text);
	fail_on(sim_gdb_link_open(card, port, &link), EXIT_FAILURE);
	warnx("the cores wait for gdb: target remote 127.0.0.1:%u", sim_gdb_link_port(link));
	return link;
}

static FILE *create_truth(const struct arguments *args)
{
	FILE *file;

	fail_on(dsu_require_harmless_output(args->truth, &(dsu_strings){ 0 }), EXIT_FAILURE);
	for (int i = 0; i < args->image_count; i++) {
		__autofree char *path = sim_must(strdup(args->images[i]));
		const char *image = path;

		if (access(path, F_OK) && strchr(path, '@'))
			*strrchr(path, '@') = '\0';
		fail_on(dsu_require_harmless_output(args->truth, &(dsu_strings){ &image, 1, 1 }),
			EXIT_FAILURE);
	}
	file = fopen(args->truth, "we");
	if (!file)
		err(EXIT_FAILURE, "%s", args->truth);
	return file;
}

int main(int argc, char **argv)
{
	static struct sim_card card;
	static struct arguments args = { .card = &card, .server.on_change = report_faults };
	const struct argp argp = {
		.options = all_options(),
		.parser = parse,
		.args_doc = "[IMAGE[@CLUSTERS]]...",
		.doc = "Run firmware on a simulated many-core card."
		       "\vWithout a socket it runs flat out, and exits with the status of main.\n\n"
		       "Examples:\n"
		       "  dsu-sim io.elf@io0 compute.elf@0-15\n"
		       "  dsu-sim --listen /tmp/card --drift-ppm 50\n"
		       "  dsu-sim --shape flat --gdb 1234 app.elf",
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	dsu_escape_stderr();
	sim_settings_init(&card.settings);
	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	if (args.truth)
		card.reference.truth = create_truth(&args);
	card.paced = args.server.listen || args.server.qemu;
	sim_card_init(&card);
	for (int i = 0; i < args.image_count; i++)
		fail_on(sim_boot_load(&card, args.images[i], &unreported), EXIT_FAILURE);
	last_own_generation = card.last_generation;
	if (card.paced)
		sim_card_catch_up(&card);
	dsu_for_each_bit(i, unreported)
		sim_cluster_start(&card.clusters[i]);
	if (args.gdb_port)
		args.server.gdb = wait_for_gdb(&card, args.gdb_port);
	if (!card.paced)
		return run_alone(&card, args.server.gdb);
	if (args.server.listen && isatty(STDERR_FILENO))
		fprintf(stderr, "dsu-sim: give dsutrace -d %s; Ctrl-C ends the card\n",
			args.server.listen);
	fail_on(sim_serve(&card, &args.server), EXIT_FAILURE);
	return 0;
}
