// SPDX-License-Identifier: MIT
#include "plan/yaml.h"

#define NESTING_MAX 16

static const cyaml_config_t config = {
	.mem_fn = cyaml_mem,
	.log_level = CYAML_LOG_ERROR,
	.flags = CYAML_CFG_CASE_INSENSITIVE,
};

#define for_each_pair(pair, node)                                             \
	for (const yaml_node_pair_t *pair = (node)->data.mapping.pairs.start; \
	     pair < (node)->data.mapping.pairs.top; pair++)

static unsigned int line_of(const yaml_node_t *node)
{
	return node->start_mark.line + 1;
}

static const char *text_of(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static const yaml_node_t *node_at(struct plan_yaml *yaml, int index)
{
	return yaml_document_get_node(&yaml->document, index);
}

/* The first. */
static const yaml_node_pair_t *find_pair(struct plan_yaml *yaml, const yaml_node_t *mapping,
					 const char *key)
{
	for_each_pair(pair, mapping) {
		if (!strcasecmp(text_of(node_at(yaml, pair->key)), key))
			return pair;
	}
	return NULL;
}

struct key_list {
	char text[128];
};

static struct key_list keys_of(const cyaml_schema_value_t *schema)
{
	struct key_list list = { "" };

	for (const cyaml_schema_field_t *field = schema->mapping.fields; field->key; field++) {
		size_t used = strlen(list.text);

		snprintf(list.text + used, sizeof(list.text) - used, "%s%s", used ? ", " : "",
			 field->key);
	}
	return list;
}

static struct dsu_error *find_mismatch(struct plan_yaml *yaml, const yaml_node_t *node,
				       const cyaml_schema_value_t *schema, const char *key);

static struct dsu_error *find_in_mapping(struct plan_yaml *yaml, const yaml_node_t *node,
					 const cyaml_schema_value_t *schema)
{
	const cyaml_schema_field_t *field;

	if (node->type != YAML_MAPPING_NODE)
		return plan_fail(
			yaml->source, line_of(node),
			"write 'key: value' here, with a space after the colon; the keys are %s",
			keys_of(schema).text);
	for_each_pair(pair, node) {
		const yaml_node_t *key = node_at(yaml, pair->key);

		for (field = schema->mapping.fields; field->key; field++) {
			if (!strcasecmp(field->key, text_of(key)))
				break;
		}
		if (!field->key)
			return plan_fail(yaml->source, line_of(key),
					 "unknown key '%.80s'; the keys here are %s", text_of(key),
					 keys_of(schema).text);
		if (find_pair(yaml, node, field->key) != pair)
			return plan_fail(
				yaml->source, line_of(key),
				"'%s' is given twice; remove one, or begin a list's next item with '-'",
				field->key);
		DSU_TRY(find_mismatch(yaml, node_at(yaml, pair->value), &field->value, field->key));
	}
	for (field = schema->mapping.fields; field->key; field++) {
		if (!(field->value.flags & CYAML_FLAG_OPTIONAL) &&
		    !find_pair(yaml, node, field->key))
			return plan_fail(yaml->source, line_of(node),
					 "'%s' is missing here; add it", field->key);
	}
	return NULL;
}

static struct dsu_error *find_in_sequence(struct plan_yaml *yaml, const yaml_node_t *node,
					  const cyaml_schema_value_t *schema, const char *key)
{
	const yaml_node_item_t *items = node->data.sequence.items.start;

	if (node->type != YAML_SEQUENCE_NODE || items == node->data.sequence.items.top)
		return plan_fail(yaml->source, line_of(node),
				 "'%s' takes a list; begin each item with '- '", key);
	for (size_t i = 0; items + i < node->data.sequence.items.top; i++) {
		if (i == schema->sequence.max)
			return plan_fail(yaml->source, line_of(node_at(yaml, items[i])),
					 "there can be only %zu %s; remove some", i, key);
		DSU_TRY(find_mismatch(yaml, node_at(yaml, items[i]), schema->sequence.entry, key));
	}
	return NULL;
}

/* libcyaml says what it refuses only in a log, and there gives the line of what came before. */
static struct dsu_error *find_mismatch(struct plan_yaml *yaml, const yaml_node_t *node,
				       const cyaml_schema_value_t *schema, const char *key)
{
	if (schema->type == CYAML_MAPPING)
		return find_in_mapping(yaml, node, schema);
	if (schema->type == CYAML_SEQUENCE)
		return find_in_sequence(yaml, node, schema, key);
	if (node->type != YAML_SCALAR_NODE || strlen(text_of(node)) != node->data.scalar.length)
		return plan_fail(yaml->source, line_of(node), "'%s' takes one value, as plain text",
				 key);
	return NULL;
}

static struct dsu_error *load_document(const struct plan_source *source, yaml_parser_t *parser,
				       yaml_document_t *document)
{
	if (yaml_parser_load(parser, document))
		return NULL;
	if (parser->error == YAML_MEMORY_ERROR)
		return dsu_no_memory();
	if (parser->error == YAML_READER_ERROR)
		return plan_fail(source, plan_line_at(source, parser->problem_offset),
				 "%s; save the file as UTF-8 text", parser->problem);
	return plan_fail(source, parser->problem_mark.line + 1,
			 "%s; write YAML, indented evenly with spaces", parser->problem);
}

/* libcyaml would pass over any further ones. */
static struct dsu_error *load_only_document(struct plan_yaml *yaml, yaml_parser_t *parser)
{
	const yaml_node_t *root;
	yaml_document_t second;
	unsigned int line;

	DSU_TRY(load_document(yaml->source, parser, &yaml->document));
	do {
		DSU_TRY(load_document(yaml->source, parser, &second));
		root = yaml_document_get_root_node(&second);
		line = root && (root->type != YAML_SCALAR_NODE || *text_of(root)) ? line_of(root) :
										    0;
		yaml_document_delete(&second);
	} while (root && !line);
	return line ? plan_fail(yaml->source, line, "a second document begins; remove the '---'") :
		      NULL;
}

/* Loading takes time by the square of the depth. Any other mistake is left for that to find. */
static struct dsu_error *require_shallow(struct plan_yaml *yaml, yaml_parser_t *parser)
{
	yaml_event_t event;
	int depth = 0;

	while (yaml_parser_parse(parser, &event) && event.type != YAML_NO_EVENT) {
		unsigned int line = event.start_mark.line + 1;

		depth += event.type == YAML_SEQUENCE_START_EVENT ||
			 event.type == YAML_MAPPING_START_EVENT;
		depth -= event.type == YAML_SEQUENCE_END_EVENT ||
			 event.type == YAML_MAPPING_END_EVENT;
		yaml_event_delete(&event);
		if (depth > NESTING_MAX)
			return plan_fail(yaml->source, line,
					 "is nested over %d deep; the keys at the top are %s",
					 NESTING_MAX, keys_of(yaml->schema).text);
	}
	return NULL;
}

static struct dsu_error *parse_with(struct plan_yaml *yaml, typeof(require_shallow) pass)
{
	struct dsu_error *err;
	yaml_parser_t parser;

	if (!yaml_parser_initialize(&parser))
		return dsu_no_memory();
	yaml_parser_set_input_string(&parser, (const uint8_t *)yaml->source->text,
				     yaml->source->size);
	err = pass(yaml, &parser);
	yaml_parser_delete(&parser);
	return err;
}

struct dsu_error *plan_yaml_read(struct plan_yaml *yaml, const struct plan_source *source,
				 const cyaml_schema_value_t *schema)
{
	const uint8_t *text = (const uint8_t *)source->text;
	const yaml_node_t *root;
	cyaml_err_t result;

	*yaml = (struct plan_yaml){ .source = source, .schema = schema };
	DSU_TRY(parse_with(yaml, require_shallow));
	DSU_TRY(parse_with(yaml, load_only_document));
	root = yaml_document_get_root_node(&yaml->document);
	if (!root)
		return plan_fail(source, 1, "is empty; its keys are %s", keys_of(schema).text);
	DSU_TRY(find_mismatch(yaml, root, schema, NULL));
	result = cyaml_load_data(text, source->size, &config, schema, &yaml->data, NULL);
	return result ? plan_fail(source, line_of(root), "%s", cyaml_strerror(result)) : NULL;
}

void plan_yaml_close(struct plan_yaml *yaml)
{
	cyaml_free(&config, yaml->schema, yaml->data, 0);
	yaml_document_delete(&yaml->document);
}

unsigned int plan_yaml_line(struct plan_yaml *yaml, const char *key, size_t index,
			    const char *field)
{
	const yaml_node_t *node = yaml_document_get_root_node(&yaml->document);

	node = node_at(yaml, find_pair(yaml, node, key)->value);
	if (field) {
		node = node_at(yaml, node->data.sequence.items.start[index]);
		node = node_at(yaml, find_pair(yaml, node, field)->value);
	}
	return line_of(node);
}
