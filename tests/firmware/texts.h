/* SPDX-License-Identifier: MIT */
/* Texts that end before, at and after the limit, in characters of each width and in none. */
#ifndef TESTS_TEXTS_H
#define TESTS_TEXTS_H

/* Each is some letters and then one or ten characters; tests/test_strings.py makes the same. */
static inline void each_text(void (*take)(const char *text, int number))
{
	static const char *const endings[] = { "x", "\xc3\xa9", "\xe2\x82\xac", "\xf0\x9f\x98\x80",
					       "\x80" };
	static char text[300];
	int number = 0;

	for (int kind = 0; kind < 5; kind++) {
		for (int letters = 240; letters < 258; letters++) {
			for (int count = 1; count <= 10; count += 9) {
				volatile char *at = text;

				while (at < text + letters)
					*at++ = 'a';
				for (int i = 0; i < count; i++) {
					for (const char *byte = endings[kind]; *byte; byte++)
						*at++ = *byte;
				}
				*at = '\0';
				take(text, number++);
			}
		}
	}
}

#endif
