/* SPDX-License-Identifier: MIT */
/* Where slow requests' time went, beside a typical one's, as JSON. */
#ifndef DSU_REPORT_EXPLANATION_H
#define DSU_REPORT_EXPLANATION_H

#include "analysis/requests.h"
#include "report/json.h"

/* Reads all of @reading to find the requests, and then its inputs again to follow them. */
struct dsu_error *dsu_explain(struct dsu_reading *reading, const struct dsu_request_choice *choice,
			      json_object **out);

#endif
