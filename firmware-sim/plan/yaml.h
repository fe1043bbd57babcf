/* SPDX-License-Identifier: MIT */
/* A YAML file that is checked against the keys that it may have. Its values keep their lines. */
#ifndef DSU_PLAN_YAML_H
#define DSU_PLAN_YAML_H

#include <yaml.h>
#include "plan/source.h"

/* A mapping is described by an array of these, which ends with one that has no name. */
struct plan_yaml_key {
	const char *name;
	bool is_optional;
	/* If this is set, the value is a list of 1 to items_max such mappings. Else it is a text. */
	const struct plan_yaml_key *item_keys;
	size_t items_max;
};

struct plan_yaml {
	const struct plan_source *source;
	const struct plan_yaml_key *keys;
	yaml_document_t document;
	/* This is the mapping at the top. */
	const yaml_node_t *root;
};

struct plan_yaml_text {
	/* This is NULL for an optional key that is absent. */
	const char *text;
	unsigned int line;
};

/* The caller closes @yaml, also after a failure. */
struct dsu_error *plan_yaml_read(struct plan_yaml *yaml, const struct plan_source *source,
				 const struct plan_yaml_key *keys);
void plan_yaml_close(struct plan_yaml *yaml);

struct plan_yaml_text plan_yaml_text(struct plan_yaml *yaml, const yaml_node_t *mapping,
				     const char *key);
/* Gives the mapping at @index in the list of @key, or NULL past the last. */
const yaml_node_t *plan_yaml_item(struct plan_yaml *yaml, const yaml_node_t *mapping,
				  const char *key, size_t index);

#endif
