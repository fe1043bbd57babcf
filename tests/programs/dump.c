// SPDX-License-Identifier: MIT
/*
 * dump PATH FIELD [FROM_NS]: prints each event as a line of JSON, with one field also looked up by its
 * name, and then the damage. The texts must need no escaping.
 */
#include <dsutrace/timeline.h>
#include <inttypes.h>
#include <stdio.h>
#include "must.h"

static void print_value(const struct dsu_value *value);

static void print_list(const struct dsu_value *first, const char *brackets)
{
	putchar(brackets[0]);
	for (const struct dsu_value *value = first; value; value = dsu_value_next(value)) {
		printf("%s", value == first ? "" : ",");
		if (dsu_value_name(value))
			printf("\"%s\":", dsu_value_name(value));
		print_value(value);
	}
	putchar(brackets[1]);
}

static void print_value(const struct dsu_value *value)
{
	switch (value ? dsu_value_type(value) : DSU_TYPE_NONE) {
	case DSU_TYPE_SIGNED:
		printf("%" PRId64, dsu_value_signed(value));
		break;
	case DSU_TYPE_BOOL:
	case DSU_TYPE_UNSIGNED:
		printf("%" PRIu64, dsu_value_unsigned(value));
		break;
	case DSU_TYPE_FLOAT:
		printf("%.17e", dsu_value_float(value));
		break;
	case DSU_TYPE_STRING:
		require(!dsu_value_signed(value) && !dsu_value_first(value));
		printf("\"%s\"", dsu_value_string(value));
		break;
	case DSU_TYPE_ARRAY:
		print_list(dsu_value_first(value), "[]");
		break;
	case DSU_TYPE_STRUCT:
		print_list(dsu_value_first(value), "{}");
		break;
	default:
		require(!dsu_value_string(value) && !dsu_value_unsigned(value));
		printf("null");
	}
}

static void print_event(const struct dsu_event *event, const char *field)
{
	printf("{\"ts\":%" PRId64
	       ",\"name\":\"%s\",\"source\":\"%s\",\"on_card\":%d,\"thread\":%" PRIu32
	       ",\"cycles\":%" PRIu64 ",\"fields\":",
	       dsu_event_time(event), dsu_event_name(event), dsu_event_source(event),
	       dsu_event_domain(event) == DSU_DOMAIN_CARD, dsu_event_thread(event),
	       dsu_event_cycles(event));
	print_list(dsu_event_fields(event), "{}");
	printf(",\"context\":");
	print_list(dsu_event_context(event), "{}");
	printf(",\"found\":");
	print_value(dsu_event_field(event, field));
	puts("}");
}

int main(int argc, char **argv)
{
	struct dsu_timeline *timeline;
	const struct dsu_event *event;

	require(argc >= 3);
	must(dsu_timeline_open((const char *const *)argv + 1, 1, &timeline));
	if (argc > 3)
		dsu_timeline_seek(timeline, strtoll(argv[3], NULL, 10));
	for (must(dsu_timeline_next(timeline, &event)); event;
	     must(dsu_timeline_next(timeline, &event)))
		print_event(event, argv[2]);
	printf("%" PRIu64 "\n", dsu_timeline_damaged_bytes(timeline));
	dsu_timeline_close(timeline);
	return 0;
}
