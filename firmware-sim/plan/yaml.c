// SPDX-License-Identifier: MIT
#include "plan/yaml.h"

#define NESTING_MAX 16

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

/* Gives the first pair with that key, in any letter case, or NULL. */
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

static struct key_list names_of(const struct plan_yaml_key *keys)
{
	struct key_list list = { "" };

	for (const struct plan_yaml_key *key = keys; key->name; key++) {
		size_t used = strlen(list.text);

		snprintf(list.text + used, sizeof(list.text) - used, "%s%s", used ? ", " : "",
			 key->name);
	}
	return list;
}

static bool is_plain_text(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE && strlen(text_of(node)) == node->data.scalar.length;
}

static struct dsu_error *check_value(struct plan_yaml *yaml, const yaml_node_t *node,
				     const struct plan_yaml_key *key);

static struct dsu_error *check_mapping(struct plan_yaml *yaml, const yaml_node_t *node,
				       const struct plan_yaml_key *keys)
{
	const struct plan_yaml_key *key;

	if (node->type != YAML_MAPPING_NODE)
		return plan_fail(
			yaml->source, line_of(node),
			"write 'key: value' here, with a space after the colon; the keys are %s",
			names_of(keys).text);
	for_each_pair(pair, node) {
		const yaml_node_t *name = node_at(yaml, pair->key);

		for (key = keys; key->name; key++) {
			if (!strcasecmp(key->name, text_of(name)))
				break;
		}
		if (!key->name)
			return plan_fail(yaml->source, line_of(name),
					 "unknown key '%.80s'; the keys here are %s", text_of(name),
					 names_of(keys).text);
		if (find_pair(yaml, node, key->name) != pair)
			return plan_fail(
				yaml->source, line_of(name),
				"'%s' is given twice; remove one, or begin a list's next item with '-'",
				key->name);
		DSU_TRY(check_value(yaml, node_at(yaml, pair->value), key));
	}
	for (key = keys; key->name; key++) {
		if (!key->is_optional && !find_pair(yaml, node, key->name))
			return plan_fail(yaml->source, line_of(node),
					 "'%s' is missing here; add it", key->name);
	}
	return NULL;
}

static struct dsu_error *check_list(struct plan_yaml *yaml, const yaml_node_t *node,
				    const struct plan_yaml_key *key)
{
	const yaml_node_item_t *items = node->data.sequence.items.start;

	if (node->type != YAML_SEQUENCE_NODE || items == node->data.sequence.items.top)
		return plan_fail(yaml->source, line_of(node),
				 "'%s' takes a list; begin each item with '- '", key->name);
	for (size_t i = 0; items + i < node->data.sequence.items.top; i++) {
		if (i == key->items_max)
			return plan_fail(yaml->source, line_of(node_at(yaml, items[i])),
					 "there can be only %zu %s; remove some", i, key->name);
		DSU_TRY(check_mapping(yaml, node_at(yaml, items[i]), key->item_keys));
	}
	return NULL;
}

static struct dsu_error *check_value(struct plan_yaml *yaml, const yaml_node_t *node,
				     const struct plan_yaml_key *key)
{
	if (key->item_keys)
		return check_list(yaml, node, key);
	if (!is_plain_text(node))
		return plan_fail(yaml->source, line_of(node), "'%s' takes one value, as plain text",
				 key->name);
	return NULL;
}

static struct dsu_error *load_document(const struct plan_source *source, yaml_parser_t *parser,
				       yaml_document_t *document)
{
	const char *fence = strstr(source->text, "```");

	if (yaml_parser_load(parser, document))
		return NULL;
	if (parser->error == YAML_MEMORY_ERROR)
		return dsu_no_memory();
	if (parser->error == YAML_READER_ERROR)
		return plan_fail(source, plan_line_at(source, parser->problem_offset),
				 "%s; save the file as UTF-8 text", parser->problem);
	if (fence && (fence == source->text || fence[-1] == '\n'))
		return plan_fail(source, plan_line_at(source, fence - source->text),
				 "``` is Markdown, not YAML; remove the lines that have it");
	return plan_fail(source, parser->problem_mark.line + 1,
			 "%s; write YAML, indented evenly with spaces", parser->problem);
}

/* A further document is refused, as it would otherwise be ignored. */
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
					 NESTING_MAX, names_of(yaml->keys).text);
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
				 const struct plan_yaml_key *keys)
{
	*yaml = (struct plan_yaml){ .source = source, .keys = keys };
	DSU_TRY(parse_with(yaml, require_shallow));
	DSU_TRY(parse_with(yaml, load_only_document));
	yaml->root = yaml_document_get_root_node(&yaml->document);
	if (!yaml->root)
		return plan_fail(source, 1, "is empty; its keys are %s", names_of(keys).text);
	return check_mapping(yaml, yaml->root, keys);
}

void plan_yaml_close(struct plan_yaml *yaml)
{
	yaml_document_delete(&yaml->document);
}

static const yaml_node_t *value_of(struct plan_yaml *yaml, const yaml_node_t *mapping,
				   const char *key)
{
	const yaml_node_pair_t *pair = find_pair(yaml, mapping, key);

	return pair ? node_at(yaml, pair->value) : NULL;
}

struct plan_yaml_text plan_yaml_text(struct plan_yaml *yaml, const yaml_node_t *mapping,
				     const char *key)
{
	const yaml_node_t *node = value_of(yaml, mapping, key);

	return (struct plan_yaml_text){ node ? text_of(node) : NULL, line_of(node ?: mapping) };
}

const yaml_node_t *plan_yaml_item(struct plan_yaml *yaml, const yaml_node_t *mapping,
				  const char *key, size_t index)
{
	const yaml_node_t *list = value_of(yaml, mapping, key);

	if (!list ||
	    index >= (size_t)(list->data.sequence.items.top - list->data.sequence.items.start))
		return NULL;
	return node_at(yaml, list->data.sequence.items.start[index]);
}
