/* SPDX-License-Identifier: MIT */
/* The member "place" of a row, by which the viewer leads from a table to its chart. */
#ifndef DSU_REPORT_PLACES_H
#define DSU_REPORT_PLACES_H

#include "model/model.h"
#include "model/place.h"
#include "report/json.h"

/* This does nothing if @place is none. */
void dsu_set_place(json_object *row, const struct dsu_model *model, const struct dsu_place *place);
/* Of all places that a row is offered, it keeps the one with the greatest @weight. */
void dsu_offer_place(json_object *row, const struct dsu_model *model, const struct dsu_place *place,
		     int64_t weight);

#endif
