/* SPDX-License-Identifier: MIT */
/* Programs that know nothing of dsutrace. Each plays the scene that its first argument names. */
#ifndef TRACED_H
#define TRACED_H

#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

struct scene {
	const char *name;
	void (*play)(void);
};

/* clang-format off */
#define SCENE(name) { #name, name }
/* clang-format on */

static char **arguments;

static inline long argument(int index)
{
	return strtol(arguments[index], NULL, 10);
}

#define PLAY(...)                                                               \
	int main(int argc, char **argv)                                         \
	{                                                                       \
		static const struct scene scenes[] = { __VA_ARGS__ };           \
                                                                                \
		arguments = argv;                                               \
		for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) { \
			if (argc > 1 && !strcmp(argv[1], scenes[i].name)) {     \
				scenes[i].play();                               \
				return 0;                                       \
			}                                                       \
		}                                                               \
		return 64;                                                      \
	}

#endif
