// SPDX-License-Identifier: MIT
#include "report/places.h"

void dsu_set_place(json_object *row, const struct dsu_model *model, const struct dsu_place *place)
{
	json_object *object;

	if (!place->source)
		return;
	object = dsu_json_set(row, "place", json_object_new_object());
	dsu_json_set_number(object, "begin", place->begin - model->timeline->first_ts);
	dsu_json_set_number(object, "end", place->end - model->timeline->first_ts);
	dsu_json_set_text(object, "source", place->source->name);
	dsu_json_set_number(object, "thread", place->thread);
}

void dsu_offer_place(json_object *row, const struct dsu_model *model, const struct dsu_place *place,
		     int64_t weight)
{
	const json_object *kept = json_object_object_get(row, "place");

	if (!place->source || (kept && dsu_json_number_at(kept, "weight") >= weight))
		return;
	dsu_set_place(row, model, place);
	dsu_json_set_number(json_object_object_get(row, "place"), "weight", weight);
}
