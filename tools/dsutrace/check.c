// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>
#include "analysis/check.h"
#include "base/file.h"
#include "base/units.h"
#include "reader.h"

/* Sources with losses beyond these are summed up in one line. */
#define LOSING_SOURCES_MAX 10

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object", 1 },
	{ 0 },
};

struct report {
	const struct dsu_reader *reader;
	const struct dsu_check *check;
	/* NULL for text. */
	json_object *findings;
	unsigned int faults;
};

enum gravity {
	NOTE,
	FAULT
};

__printf(5, 6) static void find(struct report *report, enum gravity gravity, const char *kind,
				uint64_t count, const char *format, ...)
{
	json_object *finding;
	va_list args;
	char *text;

	report->faults += gravity == FAULT;
	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		exit(dsu_conclude(dsu_no_memory(), 0));
	va_end(args);
	if (report->findings) {
		finding = json_object_new_object();
		json_object_object_add(finding, "kind", json_object_new_string(kind));
		json_object_object_add(finding, "fault", json_object_new_boolean(gravity == FAULT));
		json_object_object_add(finding, "count", json_object_new_uint64(count));
		json_object_object_add(finding, "text", dsu_json_text(text));
		json_object_array_add(report->findings, finding);
	} else {
		printf("%-5s  %-14s  %s\n", gravity == FAULT ? "FAULT" : "note", kind,
		       dsu_printable(text));
	}
	free(text);
}

static double seconds_in(const struct report *report, int64_t ts)
{
	return (double)(ts - report->reader->reading.timeline->first_ts) / NSEC_PER_SEC;
}

static void report_inputs(struct report *report)
{
	const struct dsu_timeline *timeline = report->reader->reading.timeline;
	const char *warning;

	for (size_t i = 0; (warning = dsu_timeline_warning(timeline, i)); i++)
		find(report, FAULT, i < timeline->strangers.count ? "unsynchronised" : "damage", 1,
		     "%s", warning);
	if (timeline->lacks_manifest)
		find(report, NOTE, "unproved", 1,
		     "a folder of captures has no manifest, so it is unknown whether any are missing");
	dsu_vector_for_each(card, &timeline->cards) {
		const struct dsu_clock *clock = &(*card)->clock;

		if (clock->bound_ns == DSU_UNBOUNDED)
			find(report, FAULT, "unsynchronised", 1,
			     "%s has no usable clock samples, for all or part of the capture",
			     (*card)->name);
		else if (clock->contradictions)
			find(report, FAULT, "clock", clock->contradictions,
			     "%s: %zu samples contradict the wander limit; the bound is widened to %s",
			     (*card)->name, clock->contradictions,
			     dsu_duration_label(clock->bound_ns).text);
	}
}

static void report_losses(struct report *report)
{
	const struct dsu_tally *tally = &report->check->tally;
	uint64_t unlisted = tally->lost;
	unsigned int listed = 0;

	dsu_vector_for_each(source, &report->reader->reading.timeline->sources) {
		uint64_t lost = report->check->lost[(*source)->index];

		if (!lost || listed++ >= LOSING_SOURCES_MAX)
			continue;
		find(report, FAULT, "loss", lost, "%s lost %" PRIu64 " events", (*source)->name,
		     lost);
		unlisted -= lost;
	}
	if (unlisted)
		find(report, FAULT, "loss", unlisted, "%u more sources lost %" PRIu64 " events",
		     listed - LOSING_SOURCES_MAX, unlisted);
	if (tally->uncounted_losses)
		find(report, FAULT, "loss", tally->uncounted_losses,
		     "in %" PRIu64 " places an unknown number of events was lost",
		     tally->uncounted_losses);
	if (tally->untraced)
		find(report, FAULT, "untraced", tally->untraced,
		     "%" PRIu64 " process%s not traced%s %s", tally->untraced,
		     tally->untraced == 1 ? " was" : "es were",
		     tally->untraced == 1 ? ":" : " (see dsu:untraced); the first is",
		     report->check->first_untraced ?: "");
	if (tally->skipped)
		find(report, NOTE, "skipped", tally->skipped,
		     "%" PRIu64
		     " events came before the recorder, or were left out by a flight recorder or a size limit",
		     tally->skipped);
	if (tally->uncounted_skips)
		find(report, NOTE, "skipped", tally->uncounted_skips,
		     "in %" PRIu64
		     " places a flight recorder left out an unknown number of LTTng's events",
		     tally->uncounted_skips);
	if (tally->pattern_bytes)
		find(report, NOTE, "test-pattern", tally->pattern_bytes, "%s of it are right",
		     dsu_size_label(tally->pattern_bytes).text);
	if (tally->faults)
		find(report, NOTE, "firmware", tally->faults,
		     "the firmware crashed on %" PRIu64 " clusters; see the event dsu:fault",
		     tally->faults);
}

static void report_flow(struct report *report, const struct dsu_flow_rule *rule,
			const struct dsu_flow_verdict *verdict)
{
	const struct dsu_flow_end *cause = &verdict->worst[DSU_CAUSE],
				  *effect = &verdict->worst[DSU_EFFECT];
	uint64_t unmatched = verdict->unmatched[DSU_CAUSE] + verdict->unmatched[DSU_EFFECT];

	if (verdict->reversed)
		find(report, FAULT, "causality", verdict->reversed,
		     "%s: %" PRIu64 " of %" PRIu64
		     " effects precede their causes beyond the bound; at "
		     "worst %s on %s, at %.9f s, is %s before its cause on %s",
		     rule->name, verdict->reversed, verdict->matched, effect->class->name,
		     effect->source->name, seconds_in(report, effect->ts),
		     dsu_duration_label(cause->ts - effect->ts).text, cause->source->name);
	else if (verdict->matched > verdict->unchecked)
		find(report, NOTE, "matched", verdict->matched - verdict->unchecked,
		     "%s: %" PRIu64 " in order; the quickest took %s", rule->name,
		     verdict->matched - verdict->unchecked,
		     dsu_duration_label(verdict->shortest_ns).text);
	if (verdict->unchecked)
		find(report, NOTE, "unchecked", verdict->unchecked,
		     "%s: %" PRIu64 " lack a clock bound, or the ENTER of their push", rule->name,
		     verdict->unchecked);
	/* With no match at all, one side of our queues was simply not traced. */
	if (unmatched && (verdict->matched || rule->kind >= DSU_FLOW_DECLARED))
		find(report, NOTE, "unmatched", unmatched,
		     "%s: %" PRIu64 " causes have no effect, and %" PRIu64 " effects no cause",
		     rule->name, verdict->unmatched[DSU_CAUSE], verdict->unmatched[DSU_EFFECT]);
}

static void report_span(struct report *report, const char *name,
			const struct dsu_span_verdict *verdict)
{
	uint64_t unbalanced = verdict->outcomes[DSU_SPAN_UNBALANCED];
	uint64_t cut = verdict->outcomes[DSU_SPAN_CUT],
		 disturbed = verdict->outcomes[DSU_SPAN_DISTURBED];

	if (unbalanced)
		find(report, FAULT, "unbalanced", unbalanced,
		     "%s: %" PRIu64 " spans lack an edge; one on %s, at %.9f s, has no %s", name,
		     unbalanced, verdict->example_source->name,
		     seconds_in(report, verdict->example_ts),
		     verdict->example_has_begin ? "end" : "begin");
	if (cut || disturbed)
		find(report, NOTE, "incomplete", cut + disturbed,
		     "%s: %" PRIu64
		     " spans lack an edge that may lie outside the capture, and %" PRIu64
		     " met a loss or a switch",
		     name, cut, disturbed);
}

static void report_dependencies(struct report *report)
{
	char *const *names = report->check->spans.names.items;
	uint64_t kept = 0;

	dsu_vector_for_each(edge, &report->check->firings.edges) {
		if (edge->broken)
			find(report, FAULT, "dependency", edge->broken,
			     "%s did not wait for %" PRIu64
			     " firings of %s; first at %.9f s, where "
			     "its frame %u began on %s before that one's frame %u had ended on %s",
			     names[edge->after], edge->broken, names[edge->before],
			     seconds_in(report, edge->early.begin), edge->early.frame,
			     edge->early.source->name, edge->late.frame, edge->late.source->name);
		else if (edge->unchecked)
			find(report, NOTE, "unchecked", edge->unchecked,
			     "%s: for %" PRIu64 " firings the trace has none of %s on that cluster",
			     names[edge->after], edge->unchecked, names[edge->before]);
		kept += edge->broken ? 0 : edge->checked;
	}
	if (kept)
		find(report, NOTE, "kept", kept,
		     "%" PRIu64 " times a task has waited for one that it depends on", kept);
}

/* Gives whether all is well. */
static bool print_report(const struct dsu_reader *reader, const struct dsu_check *check)
{
	struct report report = { reader, check, reader->json ? json_object_new_array() : NULL, 0 };
	int64_t bound = dsu_timeline_bound(reader->reading.timeline);
	uint64_t spans = 0, messages = 0;
	json_object *object;

	report_inputs(&report);
	report_losses(&report);
	report_dependencies(&report);
	for (size_t i = 0; i < check->flows.rules.count; i++) {
		report_flow(&report, &check->flows.rules.items[i], &check->flow_verdicts[i]);
		*(check->flows.rules.items[i].kind == DSU_FLOW_SPAN ? &spans : &messages) +=
			check->flow_verdicts[i].matched;
	}
	for (size_t i = 0; i < check->spans.names.count; i++) {
		report_span(&report, check->spans.names.items[i], &check->span_verdicts[i]);
		spans += check->span_verdicts[i].outcomes[DSU_SPAN_COMPLETE];
	}
	if (!reader->json) {
		printf("%s: %" PRIu64 " events, %" PRIu64 " spans, %" PRIu64
		       " messages; clock bound %s\n",
		       report.faults ? "FAILED" : "ok", check->tally.events, spans, messages,
		       bound == DSU_UNBOUNDED ? "unknown" : dsu_duration_label(bound).text);
		return !report.faults;
	}
	object = json_object_new_object();
	json_object_object_add(object, "ok", json_object_new_boolean(!report.faults));
	json_object_object_add(object, "events", json_object_new_uint64(check->tally.events));
	json_object_object_add(object, "spans", json_object_new_uint64(spans));
	json_object_object_add(object, "messages", json_object_new_uint64(messages));
	json_object_object_add(object, "findings", report.findings);
	dsu_print_json(object);
	return !report.faults;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = dsu_reader_parse_json,
		.children = dsu_reader_children,
		.doc = "Look for effects before their causes, losses, damage, missing parts, "
		       "untraced processes, unsynchronised sources, unbalanced spans and tasks that ran "
		       "too early.\vThe exit status is 1 if there is a fault.\n\n"
		       "Example:\n  dsutrace check recording",
	};
	static struct dsu_reader reader;
	struct dsu_check check = { 0 };
	struct dsu_error *err;
	bool passed;

	dsu_parse_arguments(&argp, argc, argv, 0, &reader);
	err = dsu_reader_open(&reader);
	err = err   ?:
		      dsu_check_run(&check, reader.reading.timeline, &reader.reading.selection,
				    &reader.query.declared);
	dsu_hide_progress();
	passed = !err && print_report(&reader, &check);
	dsu_check_free(&check);
	dsu_reading_close(&reader.reading);
	return dsu_conclude(err, passed ? EXIT_SUCCESS : EXIT_FAILURE);
}

const struct dsu_subcommand dsu_cmd_check = { "check", "Find out whether a trace can be trusted",
					      run };
