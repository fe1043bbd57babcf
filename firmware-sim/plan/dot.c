// SPDX-License-Identifier: MIT
/*
 * cgraph gets the text a character at a time, and calls back as it builds the graph. It has then
 * read one token too far, so what it has built is the last such thing in the text so far.
 */
#include "plan/dot.h"

#include <ctype.h>
#include "machine/alloc.h"

/* A short file can keep cgraph busy for minutes, as with a long "{a b c} -> {d e f}". */
#define PLACES_MAX 16384
#define NODES_MAX 512
#define NESTING_MAX 16
#define ATTRIBUTE_NAMES_MAX 32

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
		at += length ?: 1U + (quoted && *at == '\\' && at[1]);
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

/* cgraph has no way to be told to stop within a statement. */
static void require_at_most(struct plan_dot *dot, size_t count, size_t most, const char *what)
{
	if (count <= most)
		return;
	dot->excess = plan_fail(dot->source, plan_line_at(dot->source, dot->fed),
				"there are over %zu %s; make the graph simpler", most, what);
	longjmp(dot->abandon, 1);
}

static void note_place(struct plan_dot *dot, void *object, const char *attribute, const char *word)
{
	/* One statement makes all its edges at once. */
	if (word != dot->last_word || dot->fed != dot->last_fed)
		dot->last_offset = last_mention(dot, word);
	dot->last_word = word;
	dot->last_fed = dot->fed;
	*(struct plan_dot_place *)sim_must(dsu_vector_extend(&dot->places, 1)) =
		(struct plan_dot_place){ identity(object), attribute, dot->last_offset };
	require_at_most(dot, dot->places.count, PLACES_MAX, "nodes, edges and attributes");
}

static void created(Agraph_t *graph, Agobj_t *object, void *dot)
{
	require_at_most(dot, agnnodes(agroot(graph)), NODES_MAX, "nodes");
	note_place(dot, object, NULL, agobjkind(object) == AGNODE ? agnameof(object) : "->");
}

static void nested(Agraph_t *graph, Agobj_t *object, void *dot)
{
	size_t depth = 0;

	(void)graph;
	for (Agraph_t *outer = (Agraph_t *)object; (outer = agparent(outer));)
		depth++;
	require_at_most(dot, depth, NESTING_MAX, "subgraphs within each other");
}

static void changed(Agraph_t *graph, Agobj_t *object, void *dot, Agsym_t *attribute)
{
	(void)graph;
	require_at_most(dot, attribute->id + 1, ATTRIBUTE_NAMES_MAX, "different attributes");
	note_place(dot, object, attribute->name, attribute->name);
}

/* The first moment at which the graph exists. */
static void *opened(Agraph_t *graph, Agdisc_t *discipline)
{
	static Agcbdisc_t callbacks = {
		.graph = { .ins = nested, .mod = changed },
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

	if (size < 1 || dot->fed == dot->source->size)
		return 0;
	*buffer = dot->source->text[dot->fed++];
	return 1;
}

/* The function that takes cgraph's messages gets no argument of ours. */
static const struct plan_dot *being_read;
static char complaint[256];
/* This is the place of the last character that was read before it. */
static size_t complaint_offset;

/* A message comes in pieces. */
static int complain(char *piece)
{
	size_t used = strlen(complaint);

	if (!used)
		complaint_offset = MAX(being_read->fed, 1) - 1;
	snprintf(complaint + used, sizeof(complaint) - used, "%s", piece);
	return 0;
}

/* The number in cgraph's message is dropped: some versions count on from the last file. */
static struct dsu_error *refuse_syntax(const struct plan_dot *dot)
{
	static const char marker[] = " in line ";
	char *place = strstr(complaint, marker), *rest = "";
	const char *cause = strchr(complaint, ':');

	complaint[strcspn(complaint, "\n")] = '\0';
	if (place && *place) {
		rest = place + strlen(marker);
		rest += strspn(rest, "0123456789");
		*place = '\0';
	}
	return plan_fail(
		dot->source, plan_line_at(dot->source, complaint_offset),
		"%s%s; write DOT, like: digraph { a [kind=regular]; b [kind=regular]; a -> b }",
		cause ? cause + strspn(cause, ": ") : complaint, rest);
}

struct dsu_error *plan_dot_read(struct plan_dot *dot, const struct plan_source *source)
{
	Agraph_t *second;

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
	being_read = dot;
	agseterrf(complain);
	if (setjmp(dot->abandon))
		return dot->excess;
	dot->graph = agread(dot, &dot->discipline);
	second = dot->graph && !complaint[0] ? agread(dot, &dot->discipline) : NULL;
	if (second) {
		unsigned int line = plan_dot_line(dot, second, NULL);

		agclose(second);
		return plan_fail(source, line, "a second graph begins; give each a file");
	}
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
