/* SPDX-License-Identifier: MIT */
/* The findings of a check, for people and as JSON. */
#ifndef DSU_REPORT_FINDING_ROWS_H
#define DSU_REPORT_FINDING_ROWS_H

#include <stdio.h>
#include "analysis/findings.h"
#include "report/json.h"

/* Writes a line for each finding, and then the verdict. */
void dsu_print_findings(FILE *file, const struct dsu_findings *findings);
json_object *dsu_findings_json(const struct dsu_findings *findings);

#endif
