// SPDX-License-Identifier: MIT
/* The commands behind gdb's "monitor". */
#include "base/glob.h"
#include "base/topology.h"
#include "gdb/stub.h"
#include "gdb/threads.h"
#include "machine/alloc.h"

#define WORDS_MAX 64
#define EVENTS_SHOWN 20

struct call {
	struct sim_gdb *gdb;
	dsu_strings words; /* after the command's name */
	FILE *out;
};

/* Leaves *@number alone if there is no such word. */
static struct dsu_error *read_number(const struct call *call, size_t word, int64_t least,
				     int64_t most, int64_t *number)
{
	const char *text = word < call->words.count ? call->words.items[word] : NULL;
	char *end;

	if (!text)
		return NULL;
	*number = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
	if (*end || *number < least || *number > most)
		return dsu_fail(DSU_ERROR_INVALID, "'%.40s' is no number from %lld to %lld", text,
				(long long)least, (long long)most);
	return NULL;
}

static struct dsu_error *require_matches(const struct call *call, uint64_t clusters,
					 const char *where)
{
	struct dsu_error *err = NULL;
	dsu_strings names = { 0 };

	dsu_for_each_bit(i, clusters) {
		const struct dsu_catalog *catalog = call->gdb->images[i].catalog;

		if (catalog && !dsu_catalog_names(catalog, &names))
			sim_must(NULL);
	}
	dsu_vector_for_each(glob, &call->words)
		err = err ?: dsu_glob_require(*glob, &names, "tracepoint", where);
	free(names.items);
	return err;
}

static const char *state_of(const struct sim_cluster *cluster, const struct dsu_tracepoint *point)
{
	size_t on = 0;

	for (const struct dsu_site *site = point->sites; site < point->sites + point->site_count;
	     site++) {
		const uint8_t *byte = sim_cluster_memory(cluster, site->address, 1);

		on += byte && *byte == site->on;
	}
	if (!on)
		return "off";
	return on == point->site_count ? "on" : "mixed";
}

static struct dsu_error *list(const struct call *call)
{
	const struct sim_cluster *cluster = call->gdb->focus->cluster;
	const struct dsu_catalog *catalog = call->gdb->images[cluster->number].catalog;
	struct dsu_label name = dsu_cluster_label(&cluster->card->info, cluster->number);

	if (!catalog || !catalog->tracepoints.count)
		return dsu_fail(DSU_ERROR_NOT_FOUND, "%s: has no tracepoints", name.text);
	DSU_TRY(require_matches(call, BIT_ULL(cluster->number), name.text));
	dsu_vector_for_each(point, &catalog->tracepoints) {
		if (!call->words.count || dsu_glob_match_any(&call->words, point->name))
			fprintf(call->out, "%-5s  %s\n", state_of(cluster, point), point->name);
	}
	return NULL;
}

static struct dsu_error *switch_cluster(const struct call *call, unsigned int cluster, bool on)
{
	const struct sim_gdb_image *image = &call->gdb->images[cluster];
	struct sim_card *card = call->gdb->card;
	__autofree struct dsu_site_change *changes =
		sim_must(calloc(image->catalog->sites.count + 1, sizeof(*changes)));

	if (sim_sites_switch(card, BIT_ULL(cluster), image->generation, changes,
			     dsu_catalog_changes(image->catalog, &call->words, on, changes)))
		return NULL;
	return dsu_fail(DSU_ERROR_INVALID, "%s: a site has been overwritten; load the image again",
			dsu_cluster_label(&card->info, cluster).text);
}

static struct dsu_error *switch_card(const struct call *call, bool on)
{
	uint64_t clusters = sim_gdb_loaded_clusters(call->gdb->card);

	DSU_TRY(require_matches(call, clusters, "the card"));
	dsu_for_each_bit(i, clusters) {
		if (call->gdb->images[i].catalog)
			DSU_TRY(switch_cluster(call, i, on));
	}
	return NULL;
}

static struct dsu_error *enable(const struct call *call)
{
	return switch_card(call, true);
}

static struct dsu_error *disable(const struct call *call)
{
	return switch_card(call, false);
}

static struct dsu_error *events(const struct call *call)
{
	int64_t count = EVENTS_SHOWN;

	DSU_TRY(read_number(call, 0, 1, SIM_HISTORY_EVENTS, &count));
	if (!call->gdb->debug.event_count)
		fputs("No events yet; 'monitor enable GLOB' switches tracepoints on.\n", call->out);
	sim_gdb_put_events(call->gdb, count, call->out);
	return NULL;
}

static struct dsu_error *watch(const struct call *call)
{
	int64_t address = 0, value = 0, size = sizeof(uint32_t);
	struct sim_break point = { .kind = SIM_BREAK_VALUE };

	DSU_TRY(read_number(call, 0, 0, UINT32_MAX, &address));
	DSU_TRY(read_number(call, 2, 1, sizeof(point.value), &size));
	DSU_TRY(read_number(call, 1, -(int64_t)BIT_ULL(8 * size - 1), dsu_low_bits(8 * size),
			    &value));
	if (!sim_cluster_memory(call->gdb->focus->cluster, address, size))
		return dsu_fail(DSU_ERROR_INVALID, "%#llx is outside the memory",
				(long long)address);
	point.address = address;
	point.size = size;
	point.value = value & dsu_low_bits(8 * size);
	if (!sim_debug_insert(&call->gdb->debug, &point))
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"the card takes %d breakpoints and watchpoints; delete some",
				SIM_BREAKS_MAX);
	return NULL;
}

static struct dsu_error *unwatch(const struct call *call)
{
	struct sim_debug *debug = &call->gdb->debug;

	for (size_t i = debug->breaks.count; i--;) {
		if (debug->breaks.items[i].kind == SIM_BREAK_VALUE)
			sim_debug_remove(debug, &debug->breaks.items[i]);
	}
	return NULL;
}

static struct dsu_error *image(const struct call *call)
{
	struct sim_gdb *gdb = call->gdb;
	const struct dsu_catalog *catalog;
	uint64_t clusters;

	if (call->words.count) {
		DSU_TRY(dsu_parse_clusters(&gdb->card->info, call->words.items[0], &clusters));
		gdb->home = __builtin_ctzll(clusters);
		sim_gdb_follow_loads(gdb);
	}
	clusters = gdb->debug.clusters;
	catalog = clusters ? gdb->images[__builtin_ctzll(clusters)].catalog : NULL;
	if (catalog)
		fprintf(call->out, "Breakpoints and watchpoints are for %s, on clusters %s.\n",
			catalog->path ?: "the image",
			dsu_clusters_label(&gdb->card->info, clusters).text);
	else
		fputs("Breakpoints and watchpoints are for an image that is yet to be loaded.\n",
		      call->out);
	return NULL;
}

static struct dsu_error *help(const struct call *call);

static const struct command {
	const char *name, *usage, *doc;
	size_t least, most;
	struct dsu_error *(*run)(const struct call *call);
} commands[] = {
	{ "list", "[GLOB]...", "The tracepoints of the core in focus", 0, WORDS_MAX, list },
	{ "enable", "GLOB...", "Switch tracepoints on, on all cores", 1, WORDS_MAX, enable },
	{ "disable", "GLOB...", "Switch them off", 1, WORDS_MAX, disable },
	{ "events", "[COUNT]", "The last events, with their cycle counts", 0, 1, events },
	{ "watch", "ADDRESS VALUE [BYTES]", "Stop once a core stores VALUE there", 2, 3, watch },
	{ "unwatch", "", "Forget all of those", 0, 0, unwatch },
	{ "image", "[CLUSTER]", "Whose image breakpoints and watchpoints are for", 0, 1, image },
	{ "help", "", "This list", 0, WORDS_MAX, help },
};

static struct dsu_error *help(const struct call *call)
{
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++)
		fprintf(call->out, "monitor %s %-*s%s\n", command->name,
			29 - (int)strlen(command->name), command->usage, command->doc);
	fputs("\nExample: eval \"monitor watch %u 42\", &counter\n", call->out);
	return NULL;
}

struct dsu_error *sim_gdb_monitor(struct sim_gdb *gdb, char *line, FILE *out)
{
	/* Those who know the shell put quotes round a glob. */
	static const char gaps[] = " \t'\"";
	const char *words[WORDS_MAX + 1], *name = strtok_r(line, gaps, &line) ?: "help";
	struct call call = { gdb, { .items = words }, out };

	while (call.words.count < ARRAY_SIZE(words) &&
	       (words[call.words.count] = strtok_r(NULL, gaps, &line)))
		call.words.count++;
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++) {
		if (strcasecmp(name, command->name) != 0)
			continue;
		if (call.words.count < command->least || call.words.count > command->most)
			return dsu_fail(DSU_ERROR_USAGE, "usage: monitor %s %s", command->name,
					command->usage);
		return command->run(&call);
	}
	return dsu_fail(DSU_ERROR_USAGE, "there is no command '%.40s'; try 'monitor help'", name);
}
