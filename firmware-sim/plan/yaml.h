/* SPDX-License-Identifier: MIT */
/* A YAML file as libcyaml loads it, and the lines of its parts, which only libyaml keeps. */
#ifndef DSU_PLAN_YAML_H
#define DSU_PLAN_YAML_H

#include <cyaml/cyaml.h>
#include <yaml.h>
#include "plan/source.h"

struct plan_yaml {
	/* As the schema describes it, which may have mappings, sequences and strings. */
	void *data;
	const struct plan_source *source;
	const cyaml_schema_value_t *schema;
	yaml_document_t document;
};

/* The caller closes @yaml, also after a failure. */
struct dsu_error *plan_yaml_read(struct plan_yaml *yaml, const struct plan_source *source,
				 const cyaml_schema_value_t *schema);
void plan_yaml_close(struct plan_yaml *yaml);

/* Of the value of @key at the top; then, unless @field is NULL, of that field of its item @index. */
unsigned int plan_yaml_line(struct plan_yaml *yaml, const char *key, size_t index,
			    const char *field);

#endif
