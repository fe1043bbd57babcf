// SPDX-License-Identifier: MIT
/* Binding the vocabulary's table, and the rows that catalogues add, to a timeline's classes. */
#include "model/vocabulary.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include "base/file.h"
#include "base/glob.h"
#include "model/terms.h"

#define BEGINS 1
#define ENDS 2
/* Among the fields for a slot, this says that the event may lack them all. */
#define NO_FIELD "-"
/* Names that differ in at most so many letters may be one, misspelt. So many are looked up. */
#define SLIPS_MAX 2
#define UNUSED_TRIED_MAX 64
#define SLOT_NAME(upper, lower) #lower,

static const char *const slot_names[DSU_SLOT_COUNT] = { DSU_SLOTS(SLOT_NAME) };

/* A part of a longer text. */
struct word {
	const char *start;
	int length;
};

static bool next_word(const char **text, const char *separators, struct word *word)
{
	word->start = *text + strspn(*text, separators);
	word->length = (int)strcspn(word->start, separators);
	*text = word->start + word->length;
	return word->length;
}

static bool word_is(struct word word, const char *text)
{
	return !strncmp(word.start, text, word.length) && !text[word.length];
}

static bool list_has(const char *list, const char *text)
{
	for (struct word word; list && next_word(&list, " ", &word);) {
		if (word_is(word, text))
			return true;
	}
	return false;
}

/* A catalogue may have 200,000 names, and most differ from a pattern in its first or last letter. */
static bool matches_any(const char *patterns, const char *name)
{
	size_t length = strlen(name);

	for (struct word word; length && next_word(&patterns, " ", &word);) {
		char pattern[128], last = word.start[word.length - 1];

		if (*word.start == '*' ? last != '*' && last != name[length - 1] :
					 strncmp(word.start, name, 2) != 0)
			continue;
		snprintf(pattern, sizeof(pattern), "%.*s", word.length, word.start);
		if (!fnmatch(pattern, name, FNM_EXTMATCH))
			return true;
	}
	return false;
}

bool dsu_vocabulary_warn(struct dsu_vocabulary *vocabulary, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return false;

	bool known = vocabulary->warnings.count == DSU_VOCABULARY_WARNINGS_MAX;

	dsu_vector_for_each(warning, &vocabulary->warnings)
		known |= !strcmp(*warning, text);
	if (!known && dsu_vector_push(&vocabulary->warnings, text))
		return true;
	free(text);
	return known;
}

enum dsu_role dsu_role_of(const struct dsu_vocabulary *vocabulary, const char *event)
{
	return (uintptr_t)dsu_table_get(&vocabulary->roles_by_name,
					dsu_key_of(event, strlen(event)));
}

int32_t dsu_find_span(const struct dsu_vocabulary *vocabulary, const char *name)
{
	struct dsu_key key = dsu_key_of(name, strlen(name));

	return (int32_t)(intptr_t)dsu_table_get(&vocabulary->span_numbers, key) - 1;
}

int32_t dsu_add_span(struct dsu_vocabulary *vocabulary, const char *name, unsigned int traits)
{
	int32_t span = dsu_find_span(vocabulary, name);
	char *copy;

	if (span >= 0)
		return span;
	for (const struct dsu_span_term *term = dsu_span_terms; term->names; term++)
		traits |= matches_any(term->names, name) ? term->traits : 0;
	span = (int32_t)vocabulary->span_names.count;
	vocabulary->span_traits.count = span;
	copy = strdup(name);
	if (!copy || !dsu_vector_push(&vocabulary->span_traits, traits) ||
	    !dsu_vector_push(&vocabulary->span_names, copy)) {
		free(copy);
		return -1;
	}
	return dsu_table_put(&vocabulary->span_numbers, dsu_key_of(name, strlen(name)),
			     (void *)vocabulary->span_names.count) ?
		       span :
		       -1;
}

/* If @name fits @pattern, then @middle is what the star stands for. */
static bool fits_edge(const char *pattern, const char *name, struct word *middle)
{
	const char *star = strchr(pattern, '*');
	int before, after;

	*middle = (struct word){ name, 0 };
	if (!star)
		return !strcmp(pattern, name);
	before = (int)(star - pattern);
	after = (int)strlen(star + 1);
	*middle = (struct word){ name + before, (int)strlen(name) - before - after };
	return middle->length > 0 && !strncmp(pattern, name, before) &&
	       !strcmp(star + 1, middle->start + middle->length);
}

/* This gives the row by which @name is an edge, and the span's name, which the caller frees. */
static const struct dsu_edge_term *find_edge(const char *name, bool *begins, char **span)
{
	for (const struct dsu_edge_term *term = dsu_edge_terms; term->begin; term++) {
		int stem = (int)strcspn(term->span, "*");
		struct word middle;

		*begins = fits_edge(term->begin, name, &middle);
		if ((!*begins && !fits_edge(term->end, name, &middle)) ||
		    (term->bare && strchr(name, ':')))
			continue;
		*span = dsu_format("%.*s%.*s", stem, term->span, middle.length, middle.start);
		return term;
	}
	return NULL;
}

int32_t dsu_span_of_edge(const struct dsu_vocabulary *vocabulary, const char *event)
{
	__autofree char *span = NULL;
	bool begins;

	return find_edge(event, &begins, &span) && span ? dsu_find_span(vocabulary, span) : -1;
}

static const char *declared_text(const struct dsu_table *declared, const char *event)
{
	return dsu_table_get(declared, dsu_key_of(event, strlen(event)));
}

/* This is as find_edge(), for the texts "begin NAME" and "end NAME". Each argument may be NULL. */
static const struct dsu_edge_term *declared_edge(const char *text, bool *begins, char **span)
{
	static const struct dsu_edge_term plain;
	struct word edge, name;

	if (!text || !next_word(&text, " ", &edge) || !next_word(&text, " ", &name) || *text ||
	    (!word_is(edge, "begin") && !word_is(edge, "end")))
		return NULL;
	if (span) {
		*begins = word_is(edge, "begin");
		*span = strndup(name.start, name.length);
	}
	return &plain;
}

/* An edge whose partner exists in no catalogue is an ordinary event. */
static bool bind_edges(struct dsu_vocabulary *vocabulary, const struct dsu_timeline *timeline,
		       const struct dsu_table *declared)
{
	__autofree uint8_t *edges = calloc(timeline->classes.count, 1);

	for (size_t i = 0; edges && i < timeline->classes.count; i++) {
		struct dsu_class_meaning *bound = &vocabulary->classes[i];
		const char *name = timeline->classes.items[i]->name;
		__autofree char *span = NULL;
		const struct dsu_edge_term *term =
			declared_edge(declared_text(declared, name), &bound->begins, &span) ?:
				find_edge(name, &bound->begins, &span);

		bound->span = span ? dsu_add_span(vocabulary, span, term->traits) : -1;
		if (term && bound->span < 0)
			return false;
		if (term)
			edges[bound->span] |= bound->begins ? BEGINS : ENDS;
	}
	for (size_t i = 0; edges && i < timeline->classes.count; i++) {
		struct dsu_class_meaning *bound = &vocabulary->classes[i];

		if (bound->span >= 0 && edges[bound->span] != (BEGINS | ENDS))
			bound->span = -1;
	}
	return edges;
}

static const char *find_field(const struct dsu_class *class, struct word name)
{
	for (size_t i = 0; i < class->field_count - class->emitter_fields; i++) {
		const char *field = class->timeline->field_names.items[class->first_field + i];

		if (word_is(name, field))
			return field;
	}
	return NULL;
}

/* This gives the fields that @text names for a slot, or else the slot's own name. */
static struct word fields_for(const char *text, const char *slot)
{
	int length = (int)strlen(slot);

	for (struct word word; next_word(&text, " ", &word);) {
		if (word.length > length && !strncmp(word.start, slot, length) &&
		    word.start[length] == '=')
			return (struct word){ word.start + length + 1, word.length - length - 1 };
	}
	return (struct word){ slot, length };
}

/* This gives false, and the fields that were looked for, if the class lacks one that is needed. */
static bool bind_slots(struct dsu_meaning *meaning, const struct dsu_class *class,
		       const struct dsu_event_term *term, struct word *lacking)
{
	const struct dsu_role_term *role = &dsu_role_terms[meaning->role];

	for (int slot = 0; slot < DSU_SLOT_COUNT; slot++) {
		struct word fields = fields_for(term->text, slot_names[slot]), field;
		bool required = list_has(role->required, slot_names[slot]) ||
				((term->by_fields || meaning->is_declared) &&
				 fields.start != slot_names[slot]);
		const char *rest = fields.start;

		if (!required && !list_has(role->optional, slot_names[slot]))
			continue;
		while (!meaning->fields[slot] && rest < fields.start + fields.length &&
		       next_word(&rest, "| ", &field)) {
			meaning->fields[slot] = find_field(class, field);
			required &= !word_is(field, NO_FIELD);
		}
		*lacking = fields;
		if (required && !meaning->fields[slot])
			return false;
	}
	return true;
}

/* This gives DSU_ROLE_NONE, and the word at fault, if @text cannot be understood. */
static enum dsu_role parse_role(const char *text, struct word *word)
{
	enum dsu_role role = DSU_ROLES - 1;

	next_word(&text, " ", word);
	while (role > DSU_ROLE_NOTE && !word_is(*word, dsu_role_terms[role].name))
		role--;
	while (role > DSU_ROLE_NOTE && next_word(&text, " ", word)) {
		char slot[32];

		snprintf(slot, sizeof(slot), "%.*s", (int)strcspn(word->start, "= "), word->start);
		if (!memchr(word->start, '=', word->length) ||
		    (!list_has(dsu_role_terms[role].required, slot) &&
		     !list_has(dsu_role_terms[role].optional, slot)))
			return DSU_ROLE_NONE;
	}
	return role > DSU_ROLE_NOTE ? role : DSU_ROLE_NONE;
}

/* This gives a field whose type does not suit its slot, or NULL. */
static const char *mistyped_field(const struct dsu_meaning *meaning, const struct dsu_class *class)
{
	const uint64_t texts = BIT_ULL(DSU_SLOT_NAME) | BIT_ULL(DSU_SLOT_FROM_NAME) |
			       BIT_ULL(DSU_SLOT_TO_NAME);
	const struct dsu_tracepoint *tp = meaning->is_declared ? class->tracepoint : NULL;

	for (int slot = 0; tp && slot < DSU_SLOT_COUNT; slot++) {
		for (unsigned int i = 0; meaning->fields[slot] && i < tp->field_count; i++) {
			enum dsu_format format = tp->fields[i].format;

			if (!strcmp(meaning->fields[slot], tp->fields[i].name) &&
			    (format == DSU_FORMAT_FLOAT || tp->fields[i].element_size ||
			     (format == DSU_FORMAT_STRING) != !!(texts & BIT_ULL(slot))))
				return tp->fields[i].name;
		}
	}
	return NULL;
}

static bool bind_term(struct dsu_vocabulary *vocabulary, const struct dsu_class *class,
		      const struct dsu_event_term *term)
{
	struct dsu_class_meaning *bound = &vocabulary->classes[class->index];
	struct word word;
	struct dsu_meaning meaning = { .role = parse_role(term->text, &word),
				       .detail = term->detail,
				       .is_declared = !term->names,
				       .label = term->label ?: "firmware" };

	if (!meaning.role)
		return dsu_vocabulary_warn(
			vocabulary,
			"%s: its declared meaning is ignored, since '%.*s' is no role or slot; "
			"see 'What events mean' in the manual",
			class->name, word.length, word.start);
	if (!bind_slots(&meaning, class, term, &word))
		return term->by_fields ||
		       dsu_vocabulary_warn(
			       vocabulary,
			       "%s has no field %.*s, so it is not read as a %s, and figures that "
			       "rest on it lack its part",
			       class->name, word.length, word.start,
			       dsu_role_terms[meaning.role].name);
	if (mistyped_field(&meaning, class))
		return dsu_vocabulary_warn(
			vocabulary,
			"%s: its declared meaning is ignored, since the field %s has the wrong type; a "
			"name is a string, and all else an integer",
			class->name, mistyped_field(&meaning, class));
	vocabulary->has_own_switches |= meaning.role == DSU_ROLE_SWITCH_IN &&
					strcmp(class->name, DSU_CARRIED_RUNS) != 0;
	bound->meaning = malloc(sizeof(meaning));
	if (!bound->meaning)
		return false;
	*bound->meaning = meaning;
	bound->role = meaning.role;
	if (!dsu_table_put(&vocabulary->roles_by_name, dsu_key_of(class->name, strlen(class->name)),
			   (void *)(uintptr_t)meaning.role))
		return false;
	if (bound->span < 0)
		return true;
	vocabulary->span_traits.items[bound->span] |= dsu_role_terms[meaning.role].traits;
	if (meaning.role == DSU_ROLE_QUEUE_PUSH && meaning.detail == DSU_PARTY_FIRMWARE)
		vocabulary->span_traits.items[bound->span] |= DSU_SPAN_TRANSFER;
	return true;
}

static bool bind_role(struct dsu_vocabulary *vocabulary, const struct dsu_class *class,
		      const struct dsu_table *declared)
{
	const char *text = declared_text(declared, class->name);

	if (class->note)
		vocabulary->classes[class->index].role = DSU_ROLE_NOTE;
	if (declared_edge(text, NULL, NULL))
		return true;
	if (text)
		return bind_term(vocabulary, class, &(struct dsu_event_term){ .text = text });
	for (const struct dsu_event_term *term = dsu_event_terms; term->names; term++) {
		if (matches_any(term->names, class->name))
			return bind_term(vocabulary, class, term);
	}
	return true;
}

/* Each span's name leads to the edges that are declared for it. False if memory is short. */
static bool gather_edges(struct dsu_table *edges, const struct dsu_catalog *catalog)
{
	bool stored = true, begins;

	dsu_vector_for_each(row, &catalog->meanings) {
		__autofree char *span = NULL;
		struct dsu_key key;

		if (!declared_edge(row->text, &begins, &span))
			continue;
		key = dsu_key_of(span ?: "", span ? strlen(span) : 0);
		stored &= span && dsu_table_put(edges, key,
						(void *)((uintptr_t)dsu_table_get(edges, key) |
							 (begins ? BEGINS : ENDS)));
	}
	return stored;
}

static bool lacks_partner(const struct dsu_table *edges, const char *text)
{
	__autofree char *span = NULL;
	bool begins;

	return declared_edge(text, &begins, &span) && span &&
	       (uintptr_t)dsu_table_get(edges, dsu_key_of(span, strlen(span))) != (BEGINS | ENDS);
}

static bool take_declared(struct dsu_vocabulary *vocabulary, struct dsu_table *declared,
			  const struct dsu_catalog *catalog)
{
	struct dsu_table edges = { 0 };
	bool stored = gather_edges(&edges, catalog);

	dsu_vector_for_each(row, &catalog->meanings) {
		const char *earlier = declared_text(declared, row->event);
		struct word word;
		enum dsu_role role = parse_role(row->text, &word);

		if (earlier && !strcmp(earlier, row->text))
			continue;
		vocabulary->has_own_switches |= role == DSU_ROLE_SWITCH ||
						role == DSU_ROLE_SWITCH_IN;
		if (earlier)
			stored &= dsu_vocabulary_warn(
				vocabulary,
				"%s is declared to mean both '%s' and '%s'; the latter holds",
				row->event, earlier, row->text);
		else if (lacks_partner(&edges, row->text))
			stored &= dsu_vocabulary_warn(
				vocabulary, "%s means '%s', but no event is that span's other edge",
				row->event, row->text);
		stored &= dsu_table_put(declared, dsu_key_of(row->event, strlen(row->event)),
					(void *)row->text);
	}
	dsu_table_free(&edges, false);
	return stored;
}

/* This gives a tracepoint without a declared meaning that @name may be a slip for, or NULL. */
static const char *intended_by(const char *name, const struct dsu_table *declared,
			       const struct dsu_catalog *catalog)
{
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (labs((long)strlen(name) - (long)strlen(tp->name)) <= SLIPS_MAX &&
		    !declared_text(declared, tp->name) &&
		    dsu_glob_distance(name, tp->name) <= SLIPS_MAX)
			return tp->name;
	}
	return NULL;
}

/*
 * The linker drops the tracepoints of unused functions and keeps their meanings, so only a likely
 * slip is reported. What a merge has kept of a catalogue has no tracepoints.
 */
static bool warn_of_unused(struct dsu_vocabulary *vocabulary, const struct dsu_table *declared,
			   const struct dsu_catalog *catalog)
{
	struct dsu_table used = { 0 };
	unsigned int unused = 0;
	bool stored = true;

	if (!catalog->meanings.count || !catalog->tracepoints.count)
		return true;
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (declared_text(declared, tp->name))
			stored &= dsu_table_put(&used, dsu_key_of(tp->name, strlen(tp->name)),
						(void *)tp->name);
	}
	dsu_vector_for_each(row, &catalog->meanings) {
		const char *intended = declared_text(&used, row->event) ||
						       ++unused > UNUSED_TRIED_MAX ?
					       NULL :
					       intended_by(row->event, declared, catalog);

		if (intended)
			stored &= dsu_vocabulary_warn(
				vocabulary,
				"%s has a declared meaning, but is no tracepoint of its image; %s is one",
				row->event, intended);
	}
	dsu_table_free(&used, false);
	return stored;
}

static bool gather_declared(struct dsu_vocabulary *vocabulary, struct dsu_table *declared,
			    const struct dsu_timeline *timeline)
{
	bool stored = true;

	dsu_vector_for_each(source, &timeline->sources) {
		const struct dsu_catalog *catalog;

		for (size_t i = 0;
		     !(*source)->parent && (catalog = dsu_source_catalog_at(*source, i)); i++)
			stored &= take_declared(vocabulary, declared, catalog) &&
				  warn_of_unused(vocabulary, declared, catalog);
	}
	return stored;
}

struct dsu_error *dsu_vocabulary_bind(struct dsu_vocabulary *vocabulary,
				      const struct dsu_timeline *timeline)
{
	struct dsu_table declared = { 0 };
	bool stored;

	*vocabulary = (struct dsu_vocabulary){
		.classes = calloc(timeline->classes.count, sizeof(*vocabulary->classes)),
	};
	if (!vocabulary->classes)
		return dsu_no_memory();
	vocabulary->class_count = timeline->classes.count;
	stored = gather_declared(vocabulary, &declared, timeline) &&
		 bind_edges(vocabulary, timeline, &declared);
	for (size_t i = 0; stored && i < timeline->classes.count; i++) {
		const struct dsu_class *class = timeline->classes.items[i];

		stored = bind_role(vocabulary, class, &declared);
		/* Every timeline has the notes about threads. A process that uses them declares one. */
		if (class != timeline->notes[class->note] || !vocabulary->classes[i].meaning ||
		    declared_text(&declared, class->name))
			vocabulary->roles |= BIT_ULL(vocabulary->classes[i].role);
	}
	dsu_table_free(&declared, false);
	return stored ? NULL : dsu_no_memory();
}

void dsu_vocabulary_free(struct dsu_vocabulary *vocabulary)
{
	for (size_t i = 0; i < vocabulary->class_count; i++)
		free(vocabulary->classes[i].meaning);
	dsu_vector_for_each(name, &vocabulary->span_names)
		free((char *)*name);
	dsu_vector_for_each(warning, &vocabulary->warnings)
		free(*warning);
	dsu_table_free(&vocabulary->span_numbers, false);
	dsu_table_free(&vocabulary->roles_by_name, false);
	free(vocabulary->span_names.items);
	free(vocabulary->span_traits.items);
	free(vocabulary->warnings.items);
	free(vocabulary->classes);
}
