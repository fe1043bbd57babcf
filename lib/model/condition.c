// SPDX-License-Identifier: MIT
#include "model/condition.h"

#include <ctype.h>
#include <math.h>
#include "base/glob.h"
#include "base/label.h"
#include "model/regex.h"

enum kind {
	ANY,
	ALL,
	NOT,
	COMPARE,
	MATCH
};
/* The outcomes of a comparison that make it true. */
enum {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
	UNORDERED = 8
};

struct dsu_condition {
	enum kind kind;
	struct dsu_condition *left, *right;
	char *field, *text;
	unsigned int accepted;
	long double number; /* NAN if the text is none */
	struct dsu_regex *regex;
};

struct parser {
	const char *text, *at;
	const dsu_strings *fields;
	int depth;
};

static bool take(struct parser *parser, const char *token)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	if (strncmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	return true;
}

static struct dsu_error *expected(const struct parser *parser, const char *what)
{
	return dsu_fail(DSU_ERROR_USAGE,
			"--where '%s': expected %s at character %td; write it like "
			"\"size >= 4096 && name ~ '^eth'\"",
			parser->text, what, parser->at - parser->text + 1);
}

static bool take_operator(struct parser *parser, struct dsu_condition *node)
{
	static const struct {
		const char *token;
		enum kind kind;
		unsigned int accepted;
	} operators[] = {
		{ "==", COMPARE, EQUAL },	 { "!=", COMPARE, LESS | GREATER | UNORDERED },
		{ "<=", COMPARE, LESS | EQUAL }, { ">=", COMPARE, GREATER | EQUAL },
		{ "=~", MATCH, EQUAL },		 { "!~", MATCH, UNORDERED },
		{ "=", COMPARE, EQUAL },	 { "~", MATCH, EQUAL },
		{ "<", COMPARE, LESS },		 { ">", COMPARE, GREATER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (take(parser, operators[i].token)) {
			node->kind = operators[i].kind;
			node->accepted = operators[i].accepted;
			return true;
		}
	}
	return false;
}

/* Without quotes a value ends at a space, at && or ||, or at a parenthesis that it did not open. */
static size_t bare_length(const char *text)
{
	size_t length = 0;

	for (int open = 0; text[length] && !isspace((unsigned char)text[length]); length++) {
		open += (text[length] == '(') - (text[length] == ')');
		if (open < 0 || !strncmp(text + length, "&&", 2) ||
		    !strncmp(text + length, "||", 2))
			break;
	}
	return length;
}

static struct dsu_error *take_value(struct parser *parser, struct dsu_condition *node)
{
	bool quoted = take(parser, "'") || take(parser, "\"");
	const char *end = quoted ? strchr(parser->at, parser->at[-1]) :
				   parser->at + bare_length(parser->at);
	char *rest;

	if (!end || (!quoted && end == parser->at))
		return expected(parser, quoted ? "a closing quote" : "a value");
	node->text = strndup(parser->at, end - parser->at);
	if (!node->text)
		return dsu_no_memory();
	parser->at = end + quoted;
	node->number = strtold(node->text, &rest);
	if (rest == node->text || *rest)
		node->number = NAN;
	return NULL;
}

static struct dsu_error *parse_comparison(struct parser *parser, struct dsu_condition *node)
{
	size_t length = 0;

	while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
		length++;
	if (!length)
		return expected(parser, "a field's name");
	node->field = strndup(parser->at, length);
	if (!node->field)
		return dsu_no_memory();
	parser->at += length;
	if (!take_operator(parser, node))
		return expected(parser, "one of == != < <= > >= ~ !~");
	DSU_TRY(take_value(parser, node));
	DSU_TRY(dsu_glob_require(node->field, parser->fields, "field", "--where"));
	return node->kind == MATCH ? dsu_regex_compile(node->text, false, "--where", &node->regex) :
				     NULL;
}

static struct dsu_error *parse_chain(struct parser *parser, enum kind kind,
				     struct dsu_condition **out);

/* What has been built is in *@out also after a failure. */
static struct dsu_error *parse_term(struct parser *parser, struct dsu_condition **out)
{
	if (++parser->depth > DSU_CONDITION_DEPTH_MAX + 1)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "--where: a condition nests at most %d deep",
				DSU_CONDITION_DEPTH_MAX);
	if (take(parser, "(")) {
		DSU_TRY(parse_chain(parser, ANY, out));
		if (!take(parser, ")"))
			return expected(parser, "')'");
	} else {
		*out = calloc(1, sizeof(**out));
		if (!*out)
			return dsu_no_memory();
		(*out)->kind = NOT;
		DSU_TRY(take(parser, "!") ? parse_term(parser, &(*out)->left) :
					    parse_comparison(parser, *out));
	}
	parser->depth--;
	return NULL;
}

static struct dsu_error *parse_chain(struct parser *parser, enum kind kind,
				     struct dsu_condition **out)
{
	for (;;) {
		struct dsu_condition *joint;

		DSU_TRY(kind == ANY ? parse_chain(parser, ALL, out) : parse_term(parser, out));
		if (!take(parser, kind == ANY ? "||" : "&&"))
			return NULL;
		joint = calloc(1, sizeof(*joint));
		if (!joint)
			return dsu_no_memory();
		*joint = (struct dsu_condition){ .kind = kind, .left = *out };
		*out = joint;
		out = &joint->right;
	}
}

struct dsu_error *dsu_condition_parse(const char *text, const dsu_strings *fields,
				      struct dsu_condition **out)
{
	struct parser parser = { text, text, fields, 0 };
	struct dsu_condition *root = NULL;
	struct dsu_error *err;

	if (strlen(text) > DSU_CONDITION_LENGTH_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "--where: a condition has at most %d bytes",
				DSU_CONDITION_LENGTH_MAX);
	err = parse_chain(&parser, ANY, &root);
	if (!err && *parser.at)
		err = expected(&parser, "&& or ||");
	if (err)
		dsu_condition_free(root);
	else
		*out = root;
	return err;
}

/* This gives false only if the class has the field as an enumeration, or lacks it. */
static bool may_be_text(const struct dsu_class *class, const char *field)
{
	uint64_t bits;

	for (size_t i = 0; i < class->field_count; i++) {
		if (strcmp(class->timeline->field_names.items[class->first_field + i], field) != 0)
			continue;
		if (!class->tracepoint)
			return !dsu_class_enumerator(class, field, NULL, &bits);
		return i >= class->tracepoint->field_count ||
		       strcmp(class->tracepoint->fields[i].name, field) != 0 ||
		       class->tracepoint->fields[i].format == DSU_FORMAT_STRING;
	}
	return false;
}

struct dsu_error *dsu_condition_require_labels(const struct dsu_condition *node,
					       const struct dsu_timeline *timeline)
{
	bool is_enumeration = false;
	uint64_t bits;

	if (node->left)
		DSU_TRY(dsu_condition_require_labels(node->left, timeline));
	if (node->right)
		DSU_TRY(dsu_condition_require_labels(node->right, timeline));
	if (node->kind != COMPARE || isfinite(node->number))
		return NULL;
	dsu_vector_for_each(class, &timeline->classes) {
		if (dsu_class_enumerator(*class, node->field, node->text, &bits) ||
		    dsu_class_enumerator(*class, node->field, dsu_label_of(node->text), &bits) ||
		    may_be_text(*class, node->field))
			return NULL;
		is_enumeration |= dsu_class_enumerator(*class, node->field, NULL, &bits);
	}
	if (!is_enumeration)
		return NULL;
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"--where: the field %s has no label '%s'; of two with one value a trace keeps "
		"only the first, so give that or the number",
		node->field, node->text);
}

static unsigned int order_of(long double a, long double b)
{
	if (isunordered(a, b))
		return UNORDERED;
	return a < b ? LESS : a > b ? GREATER : EQUAL;
}

static unsigned int match(const struct dsu_condition *node, const struct dsu_value *value,
			  const char **failure)
{
	if (value->string && dsu_regex_matches(node->regex, value->string))
		return EQUAL;
	*failure = *failure ?: dsu_regex_failure(node->regex);
	return UNORDERED;
}

static unsigned int compare(const struct dsu_condition *node, const struct dsu_value *value)
{
	if (value->string && value->type == DSU_TYPE_STRING)
		return order_of((long double)strcmp(value->string, node->text), 0);
	/* At the field's own precision, so that 0.1 equals what was recorded as 0.1. */
	if (value->type == DSU_TYPE_FLOAT)
		return order_of(value->real, value->size == sizeof(float) ? (float)node->number :
									    (double)node->number);
	if (value->type == DSU_TYPE_SIGNED && !(value->hex && node->number >= 0))
		return order_of(value->integer, node->number);
	if (dsu_value_is_integer(value))
		return order_of(dsu_value_shown_bits(value), node->number);
	return UNORDERED;
}

/* Labels are in the order of their values, and not of the alphabet. */
static unsigned int compare_with_label(const struct dsu_condition *node,
				       const struct dsu_class *class, const struct dsu_value *value)
{
	uint64_t bits;

	if (value->string && !strcmp(value->string, node->text))
		return EQUAL;
	if (!dsu_class_enumerator(class, node->field, node->text, &bits) &&
	    !dsu_class_enumerator(class, node->field, dsu_label_of(node->text), &bits))
		return compare(node, value);
	return value->type == DSU_TYPE_SIGNED ? order_of(value->integer, (int64_t)bits) :
						order_of(value->bits, bits);
}

/* An array meets != and !~ if all its elements do, and the other operators if any does. */
static bool meets(const struct dsu_condition *node, const struct dsu_class *class,
		  const struct dsu_value *value, const char **failure)
{
	bool wants_all = node->accepted & UNORDERED;

	if (value->type == DSU_TYPE_ARRAY) {
		dsu_for_each_value(element, dsu_value_first(value)) {
			if (meets(node, class, element, failure) != wants_all)
				return !wants_all;
		}
		return wants_all;
	}
	if (node->kind == MATCH)
		return match(node, value, failure) & node->accepted;
	/* A label may be INF, which is a number too. */
	if (!isfinite(node->number) && dsu_value_is_integer(value))
		return compare_with_label(node, class, value) & node->accepted;
	return compare(node, value) & node->accepted;
}

bool dsu_condition_holds(const struct dsu_condition *node, const struct dsu_event *event,
			 const char **failure)
{
	const struct dsu_value *value;

	switch (node->kind) {
	case ANY:
		return dsu_condition_holds(node->left, event, failure) ||
		       dsu_condition_holds(node->right, event, failure);
	case ALL:
		return dsu_condition_holds(node->left, event, failure) &&
		       dsu_condition_holds(node->right, event, failure);
	case NOT:
		return !dsu_condition_holds(node->left, event, failure);
	default:
		value = dsu_event_field(event, node->field);
		return value && meets(node, event->class, value, failure);
	}
}

struct dsu_field_range dsu_condition_range(const struct dsu_condition *node)
{
	struct dsu_field_range left, right, none = { 0 };
	int64_t limit;

	if (node->kind == ALL) {
		left = dsu_condition_range(node->left);
		right = dsu_condition_range(node->right);
		if (!left.field || !right.field || strcmp(left.field, right.field) != 0)
			return none;
		return (struct dsu_field_range){ left.field, MAX(left.low, right.low),
						 MIN(left.high, right.high) };
	}
	/* A negative number would change how a hexadecimal field is read. */
	if (node->kind != COMPARE || node->accepted & UNORDERED ||
	    !(node->number >= 0 && node->number < INT64_MAX - 1))
		return none;
	limit = (int64_t)node->number;
	if (limit != node->number)
		return none;
	return (struct dsu_field_range){
		node->field,
		node->accepted & LESS ? INT64_MIN : limit + !(node->accepted & EQUAL),
		node->accepted & GREATER ? INT64_MAX : limit - !(node->accepted & EQUAL),
	};
}

void dsu_condition_free(struct dsu_condition *node)
{
	if (!node)
		return;
	dsu_condition_free(node->left);
	dsu_condition_free(node->right);
	dsu_regex_free(node->regex);
	free(node->field);
	free(node->text);
	free(node);
}
