/* SPDX-License-Identifier: MIT */
/* What dsu_explain() has found, for people. */
#ifndef DSU_REPORT_EXPLANATION_TEXT_H
#define DSU_REPORT_EXPLANATION_TEXT_H

#include "analysis/requests.h"
#include "report/table.h"

void dsu_put_explanation(struct dsu_output *out, const json_object *answer,
			 const struct dsu_request_choice *choice, bool with_paths);

#endif
