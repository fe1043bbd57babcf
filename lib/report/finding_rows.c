// SPDX-License-Identifier: MIT
#include "report/finding_rows.h"

#include <inttypes.h>
#include "base/units.h"

void dsu_put_findings(struct dsu_output *out, const struct dsu_findings *findings)
{
	dsu_vector_for_each(finding, &findings->list) {
		dsu_put_format(out, "%-5s  %-14s  ", finding->is_fault ? "FAULT" : "note",
			       finding->kind);
		dsu_put_escaped(out, finding->text, DSU_ESCAPE_TEXT);
		dsu_put_char(out, '\n');
	}
	dsu_put_format(
		out,
		"%s: %" PRIu64 " events, %" PRIu64 " spans, %" PRIu64 " messages; clock bound %s\n",
		findings->faults ? "FAILED" : "ok", findings->events, findings->spans,
		findings->messages,
		findings->bound_ns == DSU_UNBOUNDED ? "unknown" :
						      dsu_duration_label(findings->bound_ns).text);
}

json_object *dsu_findings_json(const struct dsu_findings *findings)
{
	json_object *object = json_object_new_object(), *rows;

	dsu_json_set(object, "ok", json_object_new_boolean(!findings->faults));
	dsu_json_set(object, "events", json_object_new_uint64(findings->events));
	dsu_json_set(object, "spans", json_object_new_uint64(findings->spans));
	dsu_json_set(object, "messages", json_object_new_uint64(findings->messages));
	rows = dsu_json_set(object, "findings", json_object_new_array());
	dsu_vector_for_each(finding, &findings->list) {
		json_object *row = dsu_json_append(rows);

		dsu_json_set_text(row, "kind", finding->kind);
		dsu_json_set(row, "fault", json_object_new_boolean(finding->is_fault));
		dsu_json_set(row, "count", json_object_new_uint64(finding->count));
		dsu_json_set_text(row, "text", finding->text);
	}
	return object;
}
