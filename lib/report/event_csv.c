// SPDX-License-Identifier: MIT
#include "report/event_csv.h"

#include "report/table.h"

struct dsu_error *dsu_event_csv_init(struct dsu_event_csv *csv, const struct dsu_timeline *timeline,
				     struct dsu_output *out)
{
	*csv = (struct dsu_event_csv){ .out = out, .origin = timeline->first_ts };
	dsu_put(out, "ts,rel_ns,domain,source,thread,thread_name,cycles,name,"
		     "fields,labels,cut,context\n");
	return dsu_output_init(&csv->cell, -1, "memory");
}

void dsu_event_csv_free(struct dsu_event_csv *csv)
{
	dsu_error_free(dsu_output_close(&csv->cell));
}

/* This writes the members in csv->cell as an object, which no spreadsheet takes for a formula. */
static void put_object(struct dsu_event_csv *csv)
{
	dsu_put(csv->out, "\"{");
	for (const char *at = csv->cell.start; at < csv->cell.at; at++) {
		char *to = dsu_reserve(csv->out, 2);

		to[0] = to[1] = *at;
		csv->out->at += 1 + (*at == '"');
	}
	dsu_put(csv->out, "}\"");
	csv->out->errnum = csv->out->errnum ?: csv->cell.errnum;
	csv->cell.at = csv->cell.start;
}

static void put_remarks(struct dsu_event_csv *csv, const struct dsu_value *fields,
			enum dsu_remark kind)
{
	struct dsu_value remark;

	dsu_put_char(csv->out, ',');
	dsu_for_each_value(field, fields) {
		if (!dsu_field_remark(field, kind, &remark))
			continue;
		if (csv->cell.at != csv->cell.start)
			dsu_put_char(&csv->cell, ',');
		dsu_put_json_members(&csv->cell, &remark);
	}
	if (csv->cell.at != csv->cell.start)
		put_object(csv);
}

static void put_text(struct dsu_output *out, const char *text)
{
	if (text)
		dsu_put_csv_text(out, text);
	dsu_put_char(out, ',');
}

static void put_number(struct dsu_output *out, bool is_known, uint64_t number)
{
	if (is_known)
		dsu_put_unsigned(out, number);
	dsu_put_char(out, ',');
}

void dsu_event_csv_put(struct dsu_event_csv *csv, const struct dsu_event *event,
		       const char *thread_name)
{
	const struct dsu_value *fields = dsu_event_fields(event), *context;
	struct dsu_output *out = csv->out;

	dsu_put_signed(out, event->ts);
	dsu_put_char(out, ',');
	dsu_put_signed(out, (int64_t)((uint64_t)event->ts - csv->origin));
	dsu_put_char(out, ',');
	put_text(out, dsu_domain_name(event->source->domain));
	put_text(out, event->source->name);
	put_number(out, event->thread, event->thread);
	put_text(out, thread_name);
	put_number(out, dsu_source_is_on_card(event->source), event->cycles);
	put_text(out, event->class->name);
	dsu_put_json_members(&csv->cell, fields);
	put_object(csv);
	for (int kind = 0; kind < DSU_REMARKS; kind++)
		put_remarks(csv, event->class->has_remarks ? fields : NULL, kind);
	dsu_put_char(out, ',');
	context = dsu_event_context(event);
	if (context) {
		dsu_put_json_members(&csv->cell, context);
		put_object(csv);
	}
	dsu_put_char(out, '\n');
}
