/* SPDX-License-Identifier: MIT */
/* The answers of the tabs that analyse a selection. */
#ifndef DSU_VIEW_ANALYSES_H
#define DSU_VIEW_ANALYSES_H

#include "model/model.h"
#include "view/exchange.h"

/* Each subscribes its sink to a new model of the request's window, and has that read. */
struct dsu_error *dsu_answer_calls(struct dsu_exchange *exchange, struct dsu_model *model);
struct dsu_error *dsu_answer_flame(struct dsu_exchange *exchange, struct dsu_model *model);
struct dsu_error *dsu_answer_thread_spans(struct dsu_exchange *exchange, struct dsu_model *model);

/* This reads the model's window from the last checkpoint before it. Its sinks carry nothing into that. */
struct dsu_error *dsu_read_selection(const struct dsu_exchange *exchange, struct dsu_model *model);

struct dsu_error *dsu_answer_sql(struct dsu_exchange *exchange);
struct dsu_error *dsu_answer_schema(struct dsu_exchange *exchange);

#endif
