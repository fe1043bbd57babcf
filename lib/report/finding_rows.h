/* SPDX-License-Identifier: MIT */
/* The findings of a check, for people and as JSON. */
#ifndef DSU_REPORT_FINDING_ROWS_H
#define DSU_REPORT_FINDING_ROWS_H

#include "analysis/findings.h"
#include "report/json.h"
#include "report/output.h"

/* Writes a line for each finding, and then the verdict. */
void dsu_put_findings(struct dsu_output *out, const struct dsu_findings *findings);
json_object *dsu_findings_json(const struct dsu_findings *findings);

#endif
