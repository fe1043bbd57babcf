// SPDX-License-Identifier: MIT
/* Just enough of CTF 1.8's metadata language to measure structures of integers. */
#include "input/ctf/layout.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#define BITS_MAX ((uint64_t)DSU_CTF_HEAD_MAX * CHAR_BIT)
#define NAME_SIZE 64
#define NAMED_TYPES_MAX 1024
#define DEPTH_MAX 8

static const char *const field_names[DSU_CTF_FIELDS] = {
	[DSU_CTF_PACKET_BITS] = "packet_size",
	[DSU_CTF_CONTENT_BITS] = "content_size",
	[DSU_CTF_BEGIN] = "timestamp_begin",
	[DSU_CTF_END] = "timestamp_end",
	[DSU_CTF_DISCARDED] = "events_discarded",
	[DSU_CTF_STREAM_CLASS] = "stream_id",
	[DSU_CTF_STREAM_INSTANCE] = "stream_instance_id",
	[DSU_CTF_SEQUENCE] = "packet_seq_num",
	[DSU_CTF_MAGIC_FIELD] = "magic",
	[DSU_CTF_EVENT_TIME] = "timestamp",
};

enum order {
	ORDER_OF_TRACE,
	ORDER_LITTLE,
	ORDER_BIG
};

/* Sizes and offsets are in bits. */
struct type {
	/* Its size varies, or its declaration is not understood. The size is then of what comes before. */
	bool opaque;
	uint64_t size, alignment;
	enum order order;
	struct member {
		uint64_t offset, size;
		enum order order;
		/* It follows something opaque, so its offset is not known. */
		bool is_adrift;
	} members[DSU_CTF_FIELDS];
};

static const struct type opaque = { .opaque = true, .alignment = 1 }, empty = { .alignment = 1 };

struct named_type {
	char name[NAME_SIZE];
	struct type type;
};

struct stream {
	uint64_t id;
	struct type context, event_header;
};

struct parser {
	/* A token is a word, a string or one other character. It is empty at the end. */
	const char *token;
	size_t length;
	int depth;
	DSU_VECTOR(struct named_type) types;
	DSU_VECTOR(struct stream) streams;
	struct type header;
	enum order order;
	bool out_of_memory;
};

static bool is_letter(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n");
		if (!strncmp(at, "//", 2))
			at = strchrnul(at, '\n');
		else if (!strncmp(at, "/*", 2))
			at = strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
		else
			return at;
	}
}

static void advance(struct parser *parser)
{
	const char *start = skip_blanks(parser->token + parser->length), *end = start;

	if (*end == '"') {
		for (end++; *end && *end != '"'; end++)
			end += *end == '\\' && end[1];
	}
	while (is_letter(*end))
		end++;
	parser->token = start;
	parser->length = end - start + (*end && !is_letter(*start));
}

static bool is_at(const struct parser *parser, const char *text)
{
	return parser->length == strlen(text) && !memcmp(parser->token, text, parser->length);
}

static bool take(struct parser *parser, const char *text)
{
	bool found = is_at(parser, text);

	if (found)
		advance(parser);
	return found;
}

static uint64_t number(const struct parser *parser)
{
	return isdigit((unsigned char)*parser->token) ? strtoull(parser->token, NULL, 0) :
							UINT64_MAX;
}

static bool in_block(const struct parser *parser)
{
	return parser->length && !is_at(parser, "}");
}

/* Stops after the semicolon, or before the brace that ends the enclosing block. */
static void skip_statement(struct parser *parser)
{
	for (long depth = 0; parser->length; advance(parser)) {
		depth += is_at(parser, "{") - is_at(parser, "}");
		if (depth < 0 || (!depth && take(parser, ";")))
			return;
	}
}

/* Appends the next words to @name, with a space before each. */
static void take_words(struct parser *parser, char name[NAME_SIZE])
{
	for (; is_letter(*parser->token); advance(parser))
		snprintf(name + strlen(name), NAME_SIZE - strlen(name), " %.*s",
			 (int)MIN(parser->length, NAME_SIZE), parser->token);
}

static struct type look_up(const struct parser *parser, const char *name)
{
	dsu_vector_for_each(known, &parser->types) {
		if (!strcmp(known->name, name))
			return known->type;
	}
	return opaque;
}

static void define(struct parser *parser, const struct named_type *named)
{
	if (parser->types.count < NAMED_TYPES_MAX)
		parser->out_of_memory |= !dsu_vector_push(&parser->types, *named);
}

static enum order parse_order(const struct parser *parser)
{
	if (is_at(parser, "be") || is_at(parser, "network"))
		return ORDER_BIG;
	return is_at(parser, "le") ? ORDER_LITTLE : ORDER_OF_TRACE;
}

static bool take_attribute(struct parser *parser, const char *name)
{
	return take(parser, name) && (take(parser, ":"), take(parser, "="));
}

static struct type parse_number(struct parser *parser)
{
	struct type type = { 0 };

	for (take(parser, "{"); in_block(parser); skip_statement(parser)) {
		if (take_attribute(parser, "size"))
			type.size = number(parser);
		else if (take_attribute(parser, "exp_dig") || take_attribute(parser, "mant_dig"))
			type.size += MIN(number(parser), BITS_MAX);
		else if (take_attribute(parser, "align"))
			type.alignment = number(parser);
		else if (take_attribute(parser, "byte_order"))
			type.order = parse_order(parser);
	}
	take(parser, "}");
	type.alignment = type.alignment ?: type.size % CHAR_BIT ? 1 : CHAR_BIT;
	return type.size <= 64 && type.alignment <= BITS_MAX ? type : opaque;
}

static struct type parse_struct(struct parser *parser);
static struct type parse_enum(struct parser *parser);

/* The words that follow the type go to @words; they end with the name of a member or an alias. */
static struct type parse_type(struct parser *parser, char words[NAME_SIZE], bool has_declarator)
{
	struct type type;
	char *last;

	*words = 0;
	if (is_at(parser, "integer") || is_at(parser, "floating_point") ||
	    is_at(parser, "struct") || is_at(parser, "enum")) {
		if (take(parser, "integer") || take(parser, "floating_point"))
			type = parse_number(parser);
		else
			type = is_at(parser, "enum") ? parse_enum(parser) : parse_struct(parser);
		take_words(parser, words);
		return type;
	}
	take_words(parser, words);
	last = has_declarator ? strrchr(words, ' ') : NULL;
	if (last)
		*last = 0;
	type = look_up(parser, words);
	if (last) {
		*last = ' ';
		memmove(words, last, strlen(last) + 1);
	}
	return type;
}

static void add_member(struct parser *parser, struct type *structure)
{
	char name[NAME_SIZE];
	struct type type = parse_type(parser, name, true);
	uint64_t offset = roundup(structure->size, type.alignment), count = 1;

	if (take(parser, "[")) {
		count = MIN(number(parser), BITS_MAX + 1);
		advance(parser);
		take(parser, "]");
		*name = 0;
	}
	structure->alignment = MAX(structure->alignment, type.alignment);
	structure->opaque |= type.opaque || !is_at(parser, ";") ||
			     offset + type.size * count > BITS_MAX ||
			     (count > 1 && type.size % type.alignment);
	if (!structure->opaque)
		structure->size = offset + type.size * count;
	for (size_t i = 0; *name && i < DSU_CTF_FIELDS; i++) {
		if (!strcmp(name + 1, field_names[i]))
			structure->members[i] =
				(struct member){ offset, type.size, type.order, structure->opaque };
	}
}

/* This takes the keyword of a @kind of type, and the name after it, if there is one. */
static bool take_tag(struct parser *parser, const char *kind, char name[NAME_SIZE])
{
	advance(parser);
	if (!is_letter(*parser->token))
		return false;
	snprintf(name, NAME_SIZE, "%s %.*s", kind, (int)MIN(parser->length, NAME_SIZE / 2),
		 parser->token);
	advance(parser);
	return true;
}

static struct type parse_enum(struct parser *parser)
{
	struct named_type named = { .name = "enum" };
	bool has_name = take_tag(parser, "enum", named.name);
	char words[NAME_SIZE];

	if (parser->depth == DEPTH_MAX)
		return opaque;
	parser->depth++;
	named.type = take(parser, ":") ? parse_type(parser, words, false) : look_up(parser, " int");
	parser->depth--;
	if (!take(parser, "{"))
		return look_up(parser, named.name);
	while (in_block(parser))
		advance(parser);
	take(parser, "}");
	if (has_name)
		define(parser, &named);
	return named.type;
}

static struct type parse_struct(struct parser *parser)
{
	struct named_type named = { .name = "struct", .type = empty };
	bool has_name = take_tag(parser, "struct", named.name);

	if (parser->depth == DEPTH_MAX)
		return opaque;
	if (!take(parser, "{"))
		return look_up(parser, named.name);
	for (parser->depth++; in_block(parser); skip_statement(parser))
		add_member(parser, &named.type);
	parser->depth--;
	take(parser, "}");
	if (take(parser, "align") && take(parser, "(")) {
		named.type.opaque |= number(parser) > BITS_MAX;
		named.type.alignment = MAX(named.type.alignment, MIN(number(parser), BITS_MAX));
		advance(parser);
		take(parser, ")");
	}
	if (has_name)
		define(parser, &named);
	return named.type;
}

static void parse_alias(struct parser *parser)
{
	struct named_type named;

	named.type = parse_type(parser, named.name, false);
	*named.name = 0;
	if (!take(parser, ":") || !take(parser, "="))
		return;
	take_words(parser, named.name);
	define(parser, &named);
}

static void parse_typedef(struct parser *parser)
{
	struct named_type named;

	named.type = parse_type(parser, named.name, true);
	if (is_at(parser, ";"))
		define(parser, &named);
}

static void parse_trace(struct parser *parser)
{
	char words[NAME_SIZE];

	for (; in_block(parser); skip_statement(parser)) {
		if (take_attribute(parser, "byte_order"))
			parser->order = parse_order(parser);
		else if (take_attribute(parser, "packet.header"))
			parser->header = parse_type(parser, words, false);
	}
}

static void parse_stream(struct parser *parser)
{
	struct stream stream = { .context = empty };
	char words[NAME_SIZE];

	for (; in_block(parser); skip_statement(parser)) {
		if (take_attribute(parser, "id"))
			stream.id = number(parser);
		else if (take_attribute(parser, "packet.context"))
			stream.context = parse_type(parser, words, false);
		else if (take_attribute(parser, "event.header"))
			stream.event_header = parse_type(parser, words, false);
	}
	parser->out_of_memory |= !dsu_vector_push(&parser->streams, stream);
}

static void parse_clock(struct parser *parser, struct dsu_ctf_layout *layout)
{
	bool has_frequency = false;

	for (; in_block(parser); skip_statement(parser)) {
		if (!take_attribute(parser, "freq"))
			continue;
		has_frequency = true;
		if (!number(parser))
			layout->frequency_of_zero = parser->token;
	}
	if (!has_frequency && parser->length)
		layout->clock_without_frequency = parser->token;
}

static void parse_environment(struct parser *parser, struct dsu_ctf_layout *layout)
{
	uint64_t major = 0, minor = 0;
	bool is_lttng = false;

	for (; in_block(parser); skip_statement(parser)) {
		if (take_attribute(parser, "tracer_name"))
			is_lttng = !strncmp(parser->token, "\"lttng", strlen("\"lttng"));
		else if (take_attribute(parser, "tracer_major"))
			major = number(parser);
		else if (take_attribute(parser, "tracer_minor"))
			minor = number(parser);
	}
	layout->has_exact_ends |= is_lttng && major == 2 && minor >= 11;
}

bool dsu_ctf_place_field(struct dsu_ctf_head *head, unsigned int field, uint64_t offset,
			 uint64_t bits, bool big_endian)
{
	bool is_counter = field == DSU_CTF_DISCARDED || field == DSU_CTF_SEQUENCE;
	uint64_t before = offset % CHAR_BIT, size = howmany(before + bits, CHAR_BIT);

	if (bits > 64 - before || (!is_counter && (before || bits % CHAR_BIT)))
		return false;
	head->fields[field] =
		(struct dsu_ctf_field){ offset / CHAR_BIT, size, big_endian, bits,
					big_endian ? size * CHAR_BIT - before - bits : before };
	return true;
}

/* The header gives the magic number and the stream's ids, and the context the rest. */
static bool add_head(const struct parser *parser, const struct stream *stream,
		     struct dsu_ctf_layout *layout)
{
	uint64_t start = roundup(parser->header.size, stream->context.alignment);
	struct dsu_ctf_head head = { .class = stream->id,
				     .size = howmany(start + stream->context.size, CHAR_BIT) };

	for (size_t i = 0; i < DSU_CTF_FIELDS; i++) {
		bool in_header = i == DSU_CTF_MAGIC_FIELD || i == DSU_CTF_STREAM_CLASS ||
				 i == DSU_CTF_STREAM_INSTANCE;
		struct member member = (in_header ? &parser->header : &stream->context)->members[i];

		member.offset += in_header ? 0 : start;
		if (!member.size ||
		    (!member.is_adrift &&
		     dsu_ctf_place_field(&head, i, member.offset, member.size,
					 (member.order ?: parser->order) == ORDER_BIG)))
			continue;
		/* The packets can be found without their times and counters. */
		if (in_header || i == DSU_CTF_PACKET_BITS || i == DSU_CTF_CONTENT_BITS)
			return false;
	}
	/* A member that is not understood may align the context to as much as 64 bits. */
	if (stream->context.opaque && parser->header.size % 64)
		return false;
	return !parser->header.opaque && head.size <= DSU_CTF_HEAD_MAX &&
	       head.fields[DSU_CTF_PACKET_BITS].size && dsu_vector_push(&layout->heads, head);
}

void dsu_ctf_find_layout(const char *metadata, struct dsu_ctf_layout *layout)
{
	struct parser parser = { .token = metadata, .header = empty };
	bool understood;

	*layout = (struct dsu_ctf_layout){ 0 };
	for (advance(&parser); parser.length; take(&parser, "}"), skip_statement(&parser)) {
		if (take(&parser, "typealias"))
			parse_alias(&parser);
		else if (take(&parser, "typedef"))
			parse_typedef(&parser);
		else if (is_at(&parser, "enum"))
			parse_enum(&parser);
		else if (is_at(&parser, "struct"))
			parse_struct(&parser);
		else if (take(&parser, "trace") && take(&parser, "{"))
			parse_trace(&parser);
		else if (take(&parser, "stream") && take(&parser, "{"))
			parse_stream(&parser);
		else if (take(&parser, "clock") && take(&parser, "{"))
			parse_clock(&parser, layout);
		else if (take(&parser, "env") && take(&parser, "{"))
			parse_environment(&parser, layout);
	}
	understood = !parser.out_of_memory;
	dsu_vector_for_each(stream, &parser.streams) {
		struct dsu_ctf_widths widths = { .class = stream->id };

		for (size_t i = 0; i < DSU_CTF_FIELDS; i++)
			widths.bits[i] = MIN(stream->context.members[i].size, 64);
		widths.bits[DSU_CTF_EVENT_TIME] =
			MIN(stream->event_header.members[DSU_CTF_EVENT_TIME].size, 64);
		understood = dsu_vector_push(&layout->widths, widths) && understood &&
			     add_head(&parser, stream, layout);
	}
	if (!understood)
		layout->heads.count = 0;
	free(parser.types.items);
	free(parser.streams.items);
}

void dsu_ctf_layout_free(struct dsu_ctf_layout *layout)
{
	free(layout->heads.items);
	free(layout->widths.items);
	*layout = (struct dsu_ctf_layout){ 0 };
}

unsigned int dsu_ctf_counter_bits(const struct dsu_ctf_layout *layout, uint64_t class,
				  unsigned int field)
{
	dsu_vector_for_each(widths, &layout->widths) {
		if (widths->class == class)
			return widths->bits[field];
	}
	return 0;
}

uint64_t dsu_ctf_unwrap(const struct dsu_ctf_layout *layout, uint64_t class, uint64_t time,
			uint64_t last)
{
	unsigned int bits = MAX(dsu_ctf_counter_bits(layout, class, DSU_CTF_BEGIN),
				dsu_ctf_counter_bits(layout, class, DSU_CTF_EVENT_TIME));

	return time < last && bits && bits < 64 ? last + ((time - last) & dsu_low_bits(bits)) :
						  time;
}

const char *dsu_ctf_find_uuid(const char *metadata)
{
	struct parser parser = { .token = metadata };

	for (advance(&parser); parser.length; take(&parser, "}"), skip_statement(&parser)) {
		if (!take(&parser, "trace") || !take(&parser, "{"))
			continue;
		for (; in_block(&parser); skip_statement(&parser)) {
			if (take_attribute(&parser, "uuid"))
				return parser.token;
		}
		break;
	}
	return NULL;
}
