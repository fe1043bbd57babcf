// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include "base/units.h"
#include "input/card.h"
#include "input/input.h"
#include "reader.h"

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object", 1 },
	{ 0 },
};

static void add_number(json_object *to, const char *key, uint64_t number)
{
	json_object_object_add(to, key, json_object_new_uint64(number));
}

static void add_bound(json_object *to, int64_t bound)
{
	json_object_object_add(to, "bound_ns",
			       bound == DSU_UNBOUNDED ? NULL : json_object_new_int64(bound));
}

static json_object *card_as_json(const struct dsu_card *card)
{
	const struct dsu_capture_header *header = &card->capture.header;
	json_object *object = json_object_new_object(), *images = json_object_new_array();

	json_object_object_add(object, "name", dsu_json_text(card->name));
	add_bound(object, card->clock.bound_ns);
	add_number(object, "contradictions", card->clock.contradictions);
	add_number(object, "hz", header->card.hz);
	json_object_object_add(object, "images", images);
	if (card->is_merged)
		return object;
	add_number(object, "samples", card->clock.samples);
	add_number(object, "segments", card->clock.segments.count);
	json_object_object_add(object, "drift_ppm",
			       isfinite(card->clock.drift_ppm) ?
				       json_object_new_double(card->clock.drift_ppm) :
				       NULL);
	json_object_object_add(object, "wander_limit_ppm",
			       json_object_new_double((double)header->wander_ppb / 1000));
	json_object_object_add(object, "lossy",
			       json_object_new_boolean(header->flags & DSU_CAPTURE_LOSSY));
	json_object_object_add(object, "simulated",
			       json_object_new_boolean(header->card.capabilities &
						       DSU_CAP_SIMULATED));
	dsu_vector_for_each(catalog, &card->capture.catalogs)
		json_object_array_add(images, dsu_json_text((*catalog)->path));
	return object;
}

static json_object *process_as_json(const struct dsu_card *process)
{
	json_object *object = json_object_new_object();

	json_object_object_add(object, "name", dsu_json_text(process->name));
	json_object_object_add(object, "program", dsu_json_text(process->program));
	add_number(object, "pid", process->capture.header.number);
	add_number(object, "host", process->base.host);
	add_bound(object, process->clock.bound_ns);
	return object;
}

static void print_json(const struct dsu_reader *reader, const uint64_t *by_domain)
{
	const struct dsu_timeline *timeline = reader->reading.timeline;
	const struct dsu_tally *tally = &reader->reading.tally;
	json_object *object = json_object_new_object(), *sync = json_object_new_object();
	json_object *cards = json_object_new_array(), *domains = json_object_new_object();
	json_object *processes = json_object_new_array();

	add_number(object, "events", tally->events);
	add_number(object, "lost", tally->lost);
	add_number(object, "damaged_bytes", timeline->damage.bytes);
	json_object_object_add(object, "complete",
			       json_object_new_boolean(!timeline->damage.places &&
						       !tally->untraced));
	json_object_object_add(object, "sync", sync);
	add_bound(sync, dsu_timeline_bound(timeline));
	json_object_object_add(sync, "common_clock",
			       json_object_new_boolean(!timeline->unsynchronised_inputs.count));
	json_object_object_add(sync, "assumed",
			       json_object_new_boolean(timeline->assumptions.count > 0));
	add_number(object, "uncounted_losses", tally->uncounted_losses);
	add_number(object, "skipped", tally->skipped);
	add_number(object, "uncounted_skips", tally->uncounted_skips);
	add_number(object, "untraced", tally->untraced);
	add_number(object, "notes", tally->notes);
	json_object_object_add(object, "first_ts", json_object_new_int64(tally->first_ts));
	add_number(object, "duration_ns", tally->last_ts - tally->first_ts);
	json_object_object_add(object, "domains", domains);
	for (int domain = 0; domain <= DSU_DOMAIN_FUNCTION; domain++) {
		if (by_domain[domain])
			add_number(domains, dsu_domain_name(domain), by_domain[domain]);
	}
	json_object_object_add(object, "cards", cards);
	json_object_object_add(object, "processes", processes);
	dsu_vector_for_each(card, &timeline->cards) {
		if (dsu_is_process(&(*card)->capture.header))
			json_object_array_add(processes, process_as_json(*card));
		else
			json_object_array_add(cards, card_as_json(*card));
	}
	dsu_print_json(object);
}

static const char *bound_text(int64_t bound, struct dsu_label *label)
{
	*label = dsu_duration_label(bound);
	return bound == DSU_UNBOUNDED ? "none: unsynchronised" : label->text;
}

static void print_card(const struct dsu_card *card)
{
	const struct dsu_capture_header *header = &card->capture.header;
	const struct dsu_clock *clock = &card->clock;
	struct dsu_label label;

	if (dsu_is_process(header)) {
		printf("\nprocess %s\n  clock bound   %s\n", dsu_printable(card->name),
		       bound_text(clock->bound_ns, &label));
		if (card->base.host)
			printf("  host          %u%s\n", card->base.host,
			       card->base.reference ? ", aligned with host 0 by MPI's messages" :
						      "");
		return;
	}
	printf("\n%s%s\n", dsu_printable(card->name),
	       header->card.capabilities & DSU_CAP_SIMULATED ? " (simulated)" : "");
	printf("  clusters      %u of %u cores, and %u for I/O of %u\n", header->card.clusters,
	       header->card.cores, header->card.io_clusters, header->card.io_cores);
	printf("  clock bound   %s\n", bound_text(clock->bound_ns, &label));
	if (card->is_merged)
		return;
	printf("  clock         %g MHz", (double)header->card.hz / 1e6);
	if (isfinite(clock->drift_ppm))
		printf(", drift %+.2f ppm", clock->drift_ppm);
	printf("\n  samples       %zu, in %zu segment%s; %zu contradict the wander limit of %g ppm/s\n",
	       clock->samples, clock->segments.count, clock->segments.count == 1 ? "" : "s",
	       clock->contradictions, (double)header->wander_ppb / 1000);
	printf("  when full     %s\n", header->flags & DSU_CAPTURE_LOSSY ?
					       "records are dropped and counted" :
					       "cores stall");
	dsu_vector_for_each(catalog, &card->capture.catalogs)
		printf("  image         %s (%016" PRIx64 ")\n", dsu_printable((*catalog)->path),
		       (*catalog)->identity);
}

static void print_text(const struct dsu_reader *reader, const uint64_t *by_domain)
{
	const struct dsu_timeline *timeline = reader->reading.timeline;
	const struct dsu_tally *tally = &reader->reading.tally;
	struct dsu_label label;

	printf("events          %" PRIu64 "\n", tally->events);
	for (int domain = 0; domain <= DSU_DOMAIN_FUNCTION; domain++) {
		if (by_domain[domain] && by_domain[domain] != tally->events)
			printf("  %-13s %" PRIu64 "\n", dsu_domain_name(domain), by_domain[domain]);
	}
	printf("lost            %s%" PRIu64 "\n", tally->uncounted_losses ? "more than " : "",
	       tally->lost);
	if (tally->untraced)
		printf("untraced        %" PRIu64 " process%s\n", tally->untraced,
		       tally->untraced == 1 ? "" : "es");
	if (tally->skipped)
		printf("left out        %" PRIu64 "%s\n", tally->skipped,
		       tally->uncounted_skips ? ", and an unknown number" : "");
	else if (tally->uncounted_skips)
		printf("left out        an unknown number\n");
	printf("duration        %s\n", dsu_duration_label(tally->last_ts - tally->first_ts).text);
	printf("damaged         %" PRIu64 " bytes\n", timeline->damage.bytes);
	printf("complete        %s\n", timeline->damage.places || tally->untraced ? "no" : "yes");
	printf("clock bound     %s%s\n", bound_text(dsu_timeline_bound(timeline), &label),
	       timeline->assumptions.count ? ", if the boot is the same, as is assumed" : "");
	dsu_vector_for_each(card, &timeline->cards)
		print_card(*card);
	dsu_vector_for_each(input, &timeline->inputs) {
		const struct dsu_time_base *base = (*input)->base;

		if (base)
			printf("\n%s trace (%s): %s\n", (*input)->ops->name,
			       dsu_domain_name(base->domain), dsu_printable(base->path));
	}
}

static struct dsu_error *describe(struct dsu_reader *reader)
{
	uint64_t by_domain[DSU_DOMAIN_FUNCTION + 1] = { 0 };
	const struct dsu_event *event;

	dsu_timeline_approach(reader->reading.timeline, reader->reading.selection.begin);
	while ((event = dsu_step_within(&reader->reading))) {
		if (dsu_tally_count(&reader->reading.tally, &reader->reading.selection, event))
			by_domain[event->source->domain] += !event->class->note;
	}
	DSU_TRY(dsu_timeline_failure(reader->reading.timeline));
	dsu_hide_progress();
	if (reader->json)
		print_json(reader, by_domain);
	else
		print_text(reader, by_domain);
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = dsu_reader_parse_json,
		.children = dsu_reader_children,
		.doc = "Count events, losses and damage, and show how well the clocks are known."
		       "\vExample:\n  dsutrace info --json recording",
	};
	static struct dsu_reader reader;

	dsu_parse_arguments(&argp, argc, argv, 0, &reader);
	return dsu_reader_conclude(&reader, dsu_reader_open(&reader) ?: describe(&reader));
}

const struct dsu_subcommand dsu_cmd_info = { "info", "Show counts, losses and the clock bound",
					     run };
