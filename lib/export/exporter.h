/* SPDX-License-Identifier: MIT */
/* The sink that turns a model into tracks and slices, for the writer of any format. */
#ifndef DSU_EXPORT_EXPORTER_H
#define DSU_EXPORT_EXPORTER_H

#include "export/writer.h"

struct dsu_exporter;

/**
 * dsu_exporter_create() - Prepare the export of a model.
 * @model: a model that has not read yet, and outlives the exporter
 * @counters: the fields to draw as counters, each as "EVENT.FIELD"
 * @out: receives the exporter; the caller frees it, also after a failure
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_exporter_create(struct dsu_model *model, const dsu_strings *counters,
				      struct dsu_exporter **out);
/* This makes the model read its window, and finishes @writer. */
struct dsu_error *dsu_exporter_run(struct dsu_exporter *exporter, struct dsu_writer *writer);
void dsu_exporter_free(struct dsu_exporter *exporter);

#endif
