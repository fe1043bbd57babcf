// SPDX-License-Identifier: MIT
#include "model/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include "base/file.h"
#include "base/vector.h"

/* With these, '.', '$' and the classes of characters mean what they do in POSIX. */
#define OPTIONS \
	(PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF)
#define FIRST_STACK_SIZE (32 << 10)

struct dsu_regex {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	pcre2_jit_stack *stack;
	/* This is the message for a limit, made beforehand so that giving it cannot fail. */
	char *complaint;
	bool has_failed;
};

/*
 * PCRE2 reads a few of POSIX's forms in another way, so those are respelt. Its own converter is no
 * help, as it drops the meaning of \b and \w.
 */
struct translation {
	const char *at;
	dsu_bytes out;
	/* These are offsets in the output: of each open group, and of what a repetition would repeat. */
	DSU_VECTOR(size_t) groups;
	size_t atom;
	bool is_repeated, out_of_memory;
};

static void put(struct translation *self, const char *text, size_t size)
{
	self->out_of_memory |= !dsu_bytes_append(&self->out, text, size);
}

static void copy(struct translation *self, size_t size)
{
	put(self, self->at, size);
	self->at += size;
}

static bool respell(struct translation *self, const char *posix, const char *perl)
{
	if (strncmp(self->at, posix, strlen(posix)) != 0)
		return false;
	put(self, perl, strlen(perl));
	self->at += strlen(posix);
	return true;
}

/* In POSIX's sets a backslash is itself, and [.x.] and [=x=] are x. */
static void translate_set(struct translation *self)
{
	copy(self, 1 + (self->at[1] == '^'));
	respell(self, "]", "\\]");
	while (*self->at && *self->at != ']') {
		const char *at = self->at;
		const char closing[] = { at[1], ']', 0 };
		const char *end = at[0] == '[' && at[1] && strchr(":.=", at[1]) ?
					  strstr(at + 2, closing) :
					  NULL;

		if (end == at + 3 && at[1] != ':') {
			put(self, "\\", !!ispunct((unsigned char)at[2]));
			put(self, at + 2, 1);
			self->at = end + 2;
		} else if (end) {
			copy(self, end + 2 - at);
		} else {
			put(self, "\\", !!strchr("\\[.=", *at));
			copy(self, 1);
		}
	}
	copy(self, *self->at == ']');
}

/* Gives the length of the repetition at @at, or 0. */
static size_t repetition_length(const char *at)
{
	size_t digits = *at == '{' ? strspn(at + 1, "0123456789,") : 0;

	return digits && at[1 + digits] == '}' ? digits + 2 : !!strchr("*+?", *at);
}

/* A repetition of a repetition, such as a+? or a*+, would be a lazy or a possessive one in PCRE2. */
static void translate_repetition(struct translation *self, size_t length)
{
	if (self->is_repeated && dsu_vector_extend(&self->out, 3)) {
		uint8_t *atom = self->out.items + self->atom;

		memmove(atom + 3, atom, self->out.count - 3 - self->atom);
		memcpy(atom, (char[]){ '(', '?', ':' }, 3);
		put(self, ")", 1);
	} else if (self->is_repeated) {
		self->out_of_memory = true;
	}
	copy(self, respell(self, "{,", "{0,") ? length - 2 : length);
	self->is_repeated = true;
}

static void translate_atom(struct translation *self)
{
	/* The other bytes of a character belong to the atom that its first began. */
	if ((*self->at & 0xc0) != 0x80)
		self->atom = self->out.count;
	self->is_repeated = false;
	if (*self->at == '[') {
		translate_set(self);
	} else if (*self->at == '(') {
		self->out_of_memory |= !dsu_vector_push(&self->groups, self->atom);
		copy(self, 1);
	} else if (*self->at == ')' && self->groups.count) {
		self->atom = self->groups.items[--self->groups.count];
		copy(self, 1);
	} else if (!respell(self, ")", "\\)") && !respell(self, "\\<", "\\b(?=\\w)") &&
		   !respell(self, "\\>", "\\b(?<=\\w)") && !respell(self, "\\`", "\\A") &&
		   !respell(self, "\\'", "\\z")) {
		copy(self, 1 + (self->at[0] == '\\' && self->at[1]));
	}
}

/* The caller frees the result, which is NULL if memory is short. */
static char *translate(const char *expression)
{
	struct translation self = { .at = expression };

	while (*self.at && !self.out_of_memory) {
		if (repetition_length(self.at))
			translate_repetition(&self, repetition_length(self.at));
		else
			translate_atom(&self);
	}
	put(&self, "", 1);
	free(self.groups.items);
	if (!self.out_of_memory)
		return (char *)self.out.items;
	free(self.out.items);
	return NULL;
}

static struct dsu_error *compile(struct dsu_regex *regex, const char *expression, bool ignores_case,
				 const char *where)
{
	__autofree char *translated = translate(expression);
	PCRE2_UCHAR why[256];
	PCRE2_SIZE offset;
	int code;

	if (!translated)
		return dsu_no_memory();
	regex->code = pcre2_compile((PCRE2_SPTR)translated, PCRE2_ZERO_TERMINATED,
				    OPTIONS | (ignores_case ? PCRE2_CASELESS : 0), &code, &offset,
				    NULL);
	if (!regex->code) {
		pcre2_get_error_message(code, why, sizeof(why));
		return dsu_fail(DSU_ERROR_USAGE,
				"%s: '%s': %s; write a POSIX extended regular expression", where,
				expression, (char *)why);
	}
	regex->match = pcre2_match_data_create(1, NULL);
	regex->limits = pcre2_match_context_create(NULL);
	regex->complaint = dsu_format(
		"%s: the regular expression '%s' needs more than %d steps or %d MiB for one text; "
		"let it match in fewer ways, as a+ does for (a+)+",
		where, expression, DSU_REGEX_STEPS_MAX, DSU_REGEX_MEMORY_MAX >> 20);
	if (!regex->match || !regex->limits || !regex->complaint)
		return dsu_no_memory();
	pcre2_set_match_limit(regex->limits, DSU_REGEX_STEPS_MAX);
	pcre2_set_heap_limit(regex->limits, DSU_REGEX_MEMORY_MAX >> 10);
	/* Where it cannot make machine code, PCRE2 interprets the expression. */
	pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
	regex->stack = pcre2_jit_stack_create(FIRST_STACK_SIZE, DSU_REGEX_MEMORY_MAX, NULL);
	pcre2_jit_stack_assign(regex->limits, NULL, regex->stack);
	return NULL;
}

struct dsu_error *dsu_regex_compile(const char *expression, bool ignores_case, const char *where,
				    struct dsu_regex **out)
{
	struct dsu_regex *regex = calloc(1, sizeof(*regex));
	struct dsu_error *err = regex ? compile(regex, expression, ignores_case, where) :
					dsu_no_memory();

	if (err)
		dsu_regex_free(regex);
	else
		*out = regex;
	return err;
}

void dsu_regex_free(struct dsu_regex *regex)
{
	if (!regex)
		return;
	pcre2_jit_stack_free(regex->stack);
	pcre2_match_context_free(regex->limits);
	pcre2_match_data_free(regex->match);
	pcre2_code_free(regex->code);
	free(regex->complaint);
	free(regex);
}

bool dsu_regex_matches(struct dsu_regex *regex, const char *text)
{
	int result;

	if (regex->has_failed)
		return false;
	result = pcre2_match(regex->code, (PCRE2_SPTR)text, strlen(text), 0, 0, regex->match,
			     regex->limits);
	regex->has_failed = result < 0 && result != PCRE2_ERROR_NOMATCH;
	return result >= 0;
}

const char *dsu_regex_failure(const struct dsu_regex *regex)
{
	return regex->has_failed ? regex->complaint : NULL;
}
