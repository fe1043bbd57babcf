// SPDX-License-Identifier: MIT
/* The routes that say why a request or a firing took its time. */
#include "view/exchange.h"

#include "report/awaited.h"
#include "report/explanation.h"

static struct dsu_error *put_explanation(struct dsu_exchange *exchange, struct dsu_reading *reading,
					 struct dsu_request_choice choice)
{
	/* Frames count from 0. */
	int64_t number = -choice.frames;
	json_object *explanation;

	DSU_TRY(dsu_request_number(exchange, "request", !choice.frames, INT64_MAX - 1, &number));
	choice.number = number + choice.frames;
	choice.slowest = 10;
	DSU_TRY(dsu_explain(reading, &choice, &explanation));
	dsu_json_set(explanation, "frames", json_object_new_boolean(choice.frames));
	dsu_answer_json(exchange, explanation);
	return NULL;
}

static struct dsu_error *put_requests(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	return put_explanation(
		exchange, reading,
		(struct dsu_request_choice){ .span = dsu_request_text(exchange, "of") });
}

static struct dsu_error *put_frames(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	return put_explanation(exchange, reading, (struct dsu_request_choice){ .frames = true });
}

/* With "or_frames", a trace that has no requests is asked for its frames. */
static struct dsu_error *send_explanation(struct dsu_exchange *exchange)
{
	struct dsu_error *err;

	if (dsu_request_text(exchange, "frames"))
		return dsu_with_reading(exchange, put_frames);
	err = dsu_with_reading(exchange, put_requests);
	if (!err || dsu_error_code(err) != DSU_ERROR_NOT_FOUND ||
	    !dsu_request_text(exchange, "or_frames"))
		return err;
	dsu_error_free(err);
	return dsu_with_reading(exchange, put_frames);
}

static struct dsu_error *put_firing(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_firing_choice choice = { dsu_request_text(exchange, "task"), -1, -1, -1,
					    dsu_request_text(exchange, "source") };
	json_object *firing;

	DSU_TRY(dsu_request_number(exchange, "at", 0, DSU_VIEW_TIME_MAX, &choice.at));
	DSU_TRY(dsu_explain_firing(reading, &choice, &firing));
	dsu_answer_json(exchange, firing);
	return NULL;
}

static struct dsu_error *send_firing(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_firing);
}

const struct dsu_view_route dsu_explanation_routes[] = {
	{ "why", send_explanation },
	{ "firing", send_firing },
	{ 0 },
};
