// SPDX-License-Identifier: MIT
/*
 * cgraph gets the text a character at a time, and calls back as it builds the graph. It has then
 * read one token too far, so what it has built is the last such thing in the text so far.
 */
#include "plan/dot.h"

#include <ctype.h>
#include "machine/alloc.h"

/* A short file can make many edges, as "{a b c} -> {d e f}" does. */
#define PLACES_MAX 65536

static size_t comment_length(const char *at)
{
	const char *end;

	if (*at == '#' || !strncmp(at, "//", 2))
		return strcspn(at, "\n");
	if (strncmp(at, "/*", 2) != 0)
		return 0;
	end = strstr(at + 2, "*/");
	return end ? (size_t)(end + 2 - at) : strlen(at);
}

static void blank_comments(char *at)
{
	bool quoted = false;

	while (*at) {
		size_t length = quoted ? 0 : comment_length(at);

		memset(at, ' ', length);
		quoted ^= *at == '"';
		at += length ?: 1 + (quoted && *at == '\\' && at[1]);
	}
}

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static size_t last_mention(const struct plan_dot *dot, const char *word)
{
	size_t length = strlen(word);

	for (size_t end = dot->fed; end >= length && length; end--) {
		const char *at = dot->code + end - length;

		if (memcmp(at, word, length) != 0)
			continue;
		if (!is_in_word(*word) ||
		    ((at == dot->code || !is_in_word(at[-1])) && !is_in_word(at[length])))
			return end - length;
	}
	return dot->fed;
}

static const void *identity(void *object)
{
	return agobjkind(object) == AGINEDGE ? AGMKOUT((Agedge_t *)object) : object;
}

static void note_place(struct plan_dot *dot, void *object, const char *attribute, const char *word)
{
	if (dot->places.count < PLACES_MAX)
		*(struct plan_dot_place *)sim_must(dsu_vector_extend(&dot->places, 1)) =
			(struct plan_dot_place){ identity(object), attribute,
						 last_mention(dot, word) };
}

static void created(Agraph_t *graph, Agobj_t *object, void *dot)
{
	(void)graph;
	note_place(dot, object, NULL, agobjkind(object) == AGNODE ? agnameof(object) : "->");
}

static void changed(Agraph_t *graph, Agobj_t *object, void *dot, Agsym_t *attribute)
{
	(void)graph;
	note_place(dot, object, attribute->name, attribute->name);
}

/* The first moment at which the graph exists. */
static void *opened(Agraph_t *graph, Agdisc_t *discipline)
{
	static Agcbdisc_t callbacks = {
		.graph = { .mod = changed },
		.node = { .ins = created, .mod = changed },
		.edge = { .ins = created, .mod = changed },
	};
	struct plan_dot *dot = container_of(discipline, struct plan_dot, discipline);

	agpushdisc(graph, &callbacks, dot);
	note_place(dot, graph, NULL, "{");
	return AgIdDisc.open(graph, discipline);
}

static int feed(void *channel, char *buffer, int size)
{
	struct plan_dot *dot = channel;

	if (size < 1 || dot->fed == dot->source->size || dot->places.count == PLACES_MAX)
		return 0;
	*buffer = dot->source->text[dot->fed++];
	return 1;
}

static char complaint[256];

/* A message comes in pieces. */
static int complain(char *piece)
{
	size_t used = strlen(complaint);

	snprintf(complaint + used, sizeof(complaint) - used, "%s", piece);
	return 0;
}

static struct dsu_error *refuse_syntax(const struct plan_dot *dot)
{
	static const char marker[] = " in line ";
	char *place = strstr(complaint, marker), *rest = "";
	const char *cause = strchr(complaint, ':');
	unsigned int line = plan_line_at(dot->source, dot->fed);

	complaint[strcspn(complaint, "\n")] = '\0';
	if (place && *place) {
		line = strtoul(place + strlen(marker), &rest, 10);
		*place = '\0';
	}
	return plan_fail(
		dot->source, line,
		"%s%s; write DOT, like: digraph { a [kind=regular]; b [kind=regular]; a -> b }",
		cause ? cause + strspn(cause, ": ") : complaint, rest);
}

struct dsu_error *plan_dot_read(struct plan_dot *dot, const struct plan_source *source)
{
	Agraph_t *second = NULL;

	*dot = (struct plan_dot){
		.source = source,
		.code = sim_must(strdup(source->text)),
		.discipline = { .id = &dot->ids, .io = &dot->io },
		.ids = AgIdDisc,
		.io = AgIoDisc,
	};
	dot->ids.open = opened;
	dot->io.afread = feed;
	blank_comments(dot->code);
	complaint[0] = '\0';
	agseterrf(complain);
	agreadline(1);
	dot->graph = agread(dot, &dot->discipline);
	if (dot->graph && !complaint[0])
		second = agread(dot, &dot->discipline);
	if (second) {
		unsigned int line = plan_dot_line(dot, second, NULL);

		agclose(second);
		return plan_fail(source, line, "a second graph begins; give each a file");
	}
	if (dot->places.count == PLACES_MAX)
		return plan_fail(
			source, plan_line_at(source, dot->fed),
			"there are over %d nodes, edges and attributes; make the graph smaller",
			PLACES_MAX);
	if (complaint[0])
		return refuse_syntax(dot);
	if (!dot->graph)
		return plan_fail(source, 1, "has no graph; begin with 'digraph NAME {'");
	return NULL;
}

void plan_dot_close(struct plan_dot *dot)
{
	if (dot->graph)
		agclose(dot->graph);
	free(dot->places.items);
	free(dot->code);
}

unsigned int plan_dot_line(const struct plan_dot *dot, void *object, const char *attribute)
{
	const struct plan_dot_place *own = NULL, *inherited = NULL, *first = NULL;

	dsu_vector_for_each(place, &dot->places) {
		bool same = place->object == identity(object);

		if (same && !place->attribute)
			first = place;
		if (!attribute || !place->attribute || strcmp(place->attribute, attribute) != 0)
			continue;
		if (same)
			own = place;
		else if (!first && agobjkind((void *)place->object) == AGRAPH)
			inherited = place;
	}
	own = own ?: inherited ?: first;
	return own ? plan_line_at(dot->source, own->offset) : 1;
}
