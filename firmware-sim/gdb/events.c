// SPDX-License-Identifier: MIT
/* The debug unit's history, in words. */
#include <inttypes.h>
#include "gdb/stub.h"
#include "gdb/threads.h"
#include "machine/alloc.h"

/* Cores take turns, so the history is not quite in the order of time. */
static int by_time(const void *left, const void *right)
{
	const struct sim_past_event *a = left, *b = right;

	return DSU_COMPARE(a->time, b->time) ?: DSU_COMPARE(a->serial, b->serial);
}

static void put_string(const uint8_t *text, size_t length, FILE *out)
{
	fputc('"', out);
	for (const uint8_t *at = text; at < text + length; at++)
		fprintf(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\x%02x" : "%c",
			*at);
	fputc('"', out);
}

static void put_number(const struct dsu_field *field, const uint8_t *bytes, FILE *out)
{
	unsigned int size = field->size ?: field->element_size, unused_bits = 64 - 8 * size;
	const char *label;
	union {
		uint64_t bits;
		float single;
		double twice;
	} value = { 0 };

	memcpy(&value, bytes, size);
	if (field->is_signed && field->format == DSU_FORMAT_DEC)
		value.bits = (int64_t)(value.bits << unused_bits) >> unused_bits;
	label = dsu_field_label(field, value.bits);
	if (label)
		fputs(label, out);
	else if (field->format == DSU_FORMAT_FLOAT)
		fprintf(out, "%g", size == sizeof(float) ? value.single : value.twice);
	else if (field->format == DSU_FORMAT_HEX)
		fprintf(out, "0x%" PRIx64, value.bits);
	else if (field->is_signed)
		fprintf(out, "%" PRId64, (int64_t)value.bits);
	else
		fprintf(out, "%" PRIu64, value.bits);
}

/* It ends after @size bytes, of which the history may have kept fewer than the array has. */
static void put_array(const struct dsu_field *field, const uint8_t *array, size_t size, FILE *out)
{
	fputc('[', out);
	for (size_t at = DSU__ARRAY_HEAD; at + field->element_size <= size;
	     at += field->element_size) {
		fputs(at > DSU__ARRAY_HEAD ? "," : "", out);
		put_number(field, array + at, out);
	}
	fputs(size >= DSU__ARRAY_HEAD && array[1] << 8 & DSU__ARRAY_CUT ? "]..." : "]", out);
}

static void put_fields(const struct dsu_tracepoint *point, const struct sim_past_event *event,
		       FILE *out)
{
	const uint8_t *at = event->payload, *end = at + event->size;

	if (point->log_format) {
		fputc(' ', out);
		put_string((const uint8_t *)point->log_format, strlen(point->log_format), out);
	}
	for (const struct dsu_field *field = point->fields;
	     field < point->fields + point->field_count; field++) {
		size_t left = end - at, size = dsu_field_extent(field, at, left);

		fprintf(out, " %s=", field->name);
		if (field->element_size)
			put_array(field, at, MIN(size, left), out);
		else if (!field->size)
			put_string(at, size - 1, out);
		if (size > left) {
			fputs("...", out);
			return;
		}
		if (field->size)
			put_number(field, at, out);
		at += size;
	}
}

static const struct dsu_tracepoint *tracepoint_of(const struct sim_gdb *gdb,
						  const struct sim_past_event *event)
{
	const struct sim_gdb_image *image = &gdb->images[event->core->cluster->number];

	if (!image->catalog || image->generation != event->generation)
		return NULL;
	return dsu_catalog_find(image->catalog, event->id);
}

void sim_gdb_put_events(const struct sim_gdb *gdb, size_t count, FILE *out)
{
	__autofree struct sim_past_event *events = sim_must(malloc(sizeof(gdb->debug.history)));
	size_t known = 0;

	for (size_t i = 0; i < MIN(gdb->debug.event_count, SIM_HISTORY_EVENTS); i++) {
		if (tracepoint_of(gdb, &gdb->debug.history[i]))
			events[known++] = gdb->debug.history[i];
	}
	qsort(events, known, sizeof(*events), by_time);
	for (const struct sim_past_event *event = events + known - MIN(count, known);
	     event < events + known; event++) {
		const struct dsu_tracepoint *point = tracepoint_of(gdb, event);

		fprintf(out, "%12" PRIu64 "  %-13s  %s",
			event->time - event->core->cluster->started,
			sim_gdb_core_label(event->core).text, point->name);
		put_fields(point, event, out);
		fputc('\n', out);
	}
}
