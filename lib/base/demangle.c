// SPDX-License-Identifier: MIT
/* libiberty demangles. What it prints is then shortened, which never makes a text longer. */
#include "base/demangle.h"

#include <ctype.h>
#include "base/base.h"

/* It would otherwise declare basename() in its own way. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum language {
	PLAIN,
	CXX,
	RUST
};

static char *demangle(const char *symbol, int options, enum language *language)
{
	/* Rust's older symbols are also valid in C++, so Rust comes first. */
	char *name = *symbol == '_' ? rust_demangle(symbol, 0) : NULL;

	*language = RUST;
	if (name)
		return name;
	name = strncmp(symbol, "_Z", 2) ? NULL : cplus_demangle_v3(symbol, options);
	*language = name ? CXX : PLAIN;
	return name ?: strdup(symbol);
}

/* Gives the length of @prefix if @text begins with it, and else 0. */
static size_t begins(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? 0 : length;
}

/* Gives the length of the word at @at, with the sign of an operator that looks like a bracket. */
static size_t word_length(const char *at)
{
	static const char *const signs[] = {
		"<=>", "<<=", ">>=", "<<", ">>", "<", ">", "->", "()"
	};
	size_t length = 0;

	while (isalnum((unsigned char)at[length]) || at[length] == '_')
		length++;
	if (length != begins(at, "operator"))
		return length;
	for (size_t i = 0; length && i < ARRAY_SIZE(signs); i++) {
		if (begins(at + length, signs[i]))
			return length + strlen(signs[i]);
	}
	return length;
}

/* Gives what follows the bracket that closes the one at @at. */
static const char *skip_brackets(const char *at)
{
	int angles = 0, others = 0;

	do {
		size_t length = word_length(at) ?: begins(at, "->");

		if (!length) {
			others += !!strchr("([{", *at) - !!strchr(")]}", *at);
			/* Within other brackets, these may be the signs of an expression. */
			angles += others ? 0 : (*at == '<') - (*at == '>');
		}
		at += length ?: 1;
	} while (*at && (angles > 0 || others > 0));
	return at;
}

/* Gives the length of a scope that the compiler or the standard library has added, or 0. */
static size_t unwritten_scope(const char *at)
{
	return begins(at, "(anonymous namespace)::") ?:
		       begins(at, "__cxx11::")	     ?:
						       begins(at, "__1::");
}

static const char *skip_qualifiers(const char *at)
{
	for (size_t length; (length = begins(at, " const")	      ?:
					      begins(at, " volatile") ?:
					      begins(at, " &&")	      ?:
									begins(at, " &"));)
		at += length;
	return at;
}

static void shorten_cxx(char *name)
{
	const char *at = name;
	char *to = name;

	while (*at) {
		if (unwritten_scope(at)) {
			at += unwritten_scope(at);
		} else if (*at == '(') {
			at = skip_qualifiers(skip_brackets(at));
		} else if (*at == '<' || begins(at, "[abi:")) {
			at = skip_brackets(at);
		} else if (begins(at, " <")) {
			at++;
		} else {
			size_t length = word_length(at) ?: 1;

			to = (char *)memmove(to, at, length) + length;
			at += length;
		}
	}
	*to = '\0';
}

/* Gives the first @word from @at to @end that is outside all brackets, or NULL. */
static const char *find_outside_brackets(const char *at, const char *end, const char *word)
{
	while (at < end && !begins(at, word))
		at = strchr("<([{", *at) ? skip_brackets(at) : at + 1;
	return at < end ? at : NULL;
}

/* Copies the text from @at to @end without generic arguments, and gives the end of the copy. */
static char *copy_rust_path(char *to, const char *at, const char *end)
{
	while (at < end) {
		if (*at == '<' || begins(at, "::<")) {
			at = skip_brackets(strchr(at, '<'));
		} else if (begins(at, "{{") || begins(at, "{closure#")) {
			/* One mangling has {{closure}}, and the other {closure#0}. */
			const char *word = at + 1 + (at[1] == '{');
			size_t length = strcspn(word, "#}");

			at = skip_brackets(at);
			if (at > end || word + length >= at)
				break;
			*to++ = '{';
			to = (char *)memmove(to, word, length) + length;
			*to++ = '}';
		} else {
			*to++ = *at++;
		}
	}
	return to;
}

/* A method goes by its type: <T>::f, <T as Trait>::f and module::<impl Trait for T>::f are all T::f. */
static void shorten_rust(char *name)
{
	const char *end = strchr(name, '\0'), *rest = name;
	const char *block = *name == '<' ? name : find_outside_brackets(name, end, "<impl ");
	char *to = name;

	if (block && block[1]) {
		const char *type = block + (begins(block, "<impl ") ?: 1), *word;

		rest = skip_brackets(block);
		word = find_outside_brackets(type, rest - 1, " for ");
		type = word ? word + strlen(" for ") : type;
		to = copy_rust_path(to, type,
				    find_outside_brackets(type, rest - 1, " as ") ?: rest - 1);
	}
	*copy_rust_path(to, rest, end) = '\0';
}

/* A part that the compiler has split off a function is no copy of it, and keeps its name. */
static void shorten_plain(char *name)
{
	static const char *const copies[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm.",
					      ".__uniq." };
	char *suffix = strchr(name, '.');

	if (!suffix || suffix == name || strstr(suffix, ".part.") || strstr(suffix, ".cold"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		if (begins(suffix, copies[i]))
			*suffix = '\0';
	}
}

char *dsu_demangle(const char *symbol)
{
	enum language language;

	return demangle(symbol, DMGL_PARAMS, &language);
}

char *dsu_function_and_instance_name(const char *symbol, char **instance)
{
	enum language language;
	char *name;

	*instance = demangle(symbol, DMGL_NO_OPTS, &language);
	name = *instance ? strdup(*instance) : NULL;
	if (!name)
		return NULL;
	if (language == RUST)
		shorten_rust(name);
	else if (language == CXX)
		shorten_cxx(name);
	else
		shorten_plain(name);
	return name;
}

char *dsu_function_name(const char *symbol)
{
	__autofree char *instance = NULL;

	return dsu_function_and_instance_name(symbol, &instance);
}
