// SPDX-License-Identifier: MIT
/* The C library's regexec() says what a POSIX expression means. */
#include <locale.h>
#include <regex.h>
#include "model/regex.h"
#include "unit.h"

static const char *const texts[] = {
	"",   "a",  "aa",    "aaa",  "ab",  "b", "A", "a b", "b a",  "a\nb", "a\n",  "a)",
	"\\", "d",  "]",     "a]",   "-",   ".", "[", "1",   "é",    "É",    "éé",   "x…",
	"^",  "a{", "ab ab", "a\\b", "a_1", "=", ":", "a|b", "abab", "\t",   "eth0", "first",
};

static void agrees(const char *expression, bool ignores_case)
{
	struct dsu_regex *ours;
	regex_t theirs;

	expect(expression,
	       !regcomp(&theirs, expression, REG_EXTENDED | (ignores_case ? REG_ICASE : 0)));
	expect(expression, !failed(dsu_regex_compile(expression, ignores_case, "test", &ours)));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (dsu_regex_matches(ours, texts[i]) != !regexec(&theirs, texts[i], 0, NULL, 0))
			fail_msg("'%s' differs on '%s'", expression, texts[i]);
	}
	assert_null(dsu_regex_failure(ours));
	dsu_regex_free(ours);
	regfree(&theirs);
}

static void expressions_mean_what_posix_says(void **state)
{
	static const char *const expressions[] = {
		"",
		"^eth",
		"…$",
		"^.$",
		"a.b",
		"^a$",
		"a|",
		"^(a|b)+$",
		"^fi(r|x)s+t{1,2}$",
		"a)",
		"a\\{",
		"a\\|b",
		"\\\\",
		"[\\d]",
		"[a\\]",
		"[]]",
		"[^]a]",
		"[]-^]",
		"[a-]",
		"[[]",
		"[.a.]",
		"[=a=]",
		"[a^]",
		"[[.-.]a]",
		"[[=a=]]",
		"[[.].]]",
		"^[[:alpha:]]+$",
		"[[:digit:][:space:]]",
		"[^[:alnum:]]",
		"é",
		"^a{,2}$",
		"^a{2,}$",
		"^a+?$",
		"^a*+a$",
		"^é+?$",
		"^(ab){1}{2}$",
		"^[ab]+?+$",
		"^(a(b)+)+?$",
		"\\<a",
		"a\\>",
		"\\bb",
		"a\\B",
		"\\`b",
		"a\\'",
		"^\\w+$",
		"\\W",
		"\\s",
		"^\\S+$",
		"^(a)\\1$",
		"^(a*)*$",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(expressions); i++) {
		agrees(expressions[i], false);
		agrees(expressions[i], true);
	}
}

static void wrong_and_huge_expressions_are_refused(void **state)
{
	static const char *const expressions[] = {
		"(",
		"[[:",
		"[a",
		"a\\",
		"*a",
		"[b-a]",
		"[[:vowel:]]",
		"a{2,1}",
		"a{99999999999999999999}",
		"((ab){999}){999}",
		"\xff",
	};
	struct dsu_regex *regex;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(expressions); i++)
		expect(expressions[i],
		       failed(dsu_regex_compile(expressions[i], false, "test", &regex)));
}

static void long_texts_and_stray_bytes_are_searched(void **state)
{
	static char text[65536];
	struct dsu_regex *regex;

	(void)state;
	assert_null(dsu_regex_compile("(a|b)+c", false, "test", &regex));
	memset(text, 'a', sizeof(text) - 2);
	text[sizeof(text) - 2] = 'c';
	assert_true(dsu_regex_matches(regex, text));
	assert_true(dsu_regex_matches(regex, "\xff"
					     "abc\xc3"));
	assert_null(dsu_regex_failure(regex));
	dsu_regex_free(regex);
}

static void reaching_the_limit_is_a_failure(void **state)
{
	struct dsu_regex *regex;

	(void)state;
	assert_null(dsu_regex_compile("^(a|aa)+$", false, "--where", &regex));
	assert_false(dsu_regex_matches(regex, "aaaab"));
	assert_null(dsu_regex_failure(regex));
	assert_false(
		dsu_regex_matches(regex, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"));
	assert_non_null(
		strstr(dsu_regex_failure(regex), "--where: the regular expression '^(a|aa)+$'"));
	dsu_regex_free(regex);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_mean_what_posix_says),
		cmocka_unit_test(wrong_and_huge_expressions_are_refused),
		cmocka_unit_test(long_texts_and_stray_bytes_are_searched),
		cmocka_unit_test(reaching_the_limit_is_a_failure),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
