// SPDX-License-Identifier: MIT
// C++'s names, and leaving functions by exceptions and by the end of their thread.
#include <pthread.h>
#include <stdexcept>
#include "traced.h"

namespace shop
{
struct guard {
	KEPT ~guard()
	{
		puts("cleaned");
	}
};

template <typename A, typename B> KEPT A fail(B depth)
{
	guard held;

	if (!depth)
		throw std::range_error("empty");
	return fail<A, B>(depth - 1) + 1;
}

KEPT int rethrow()
{
	try {
		return fail<int, long>(2);
	} catch (const std::logic_error &) {
		return -1;
	} catch (...) {
		throw;
	}
}

struct shelf {
	KEPT int operator[](int index) const
	{
		try {
			return rethrow();
		} catch (const std::range_error &error) {
			return printf("%s %d\n", error.what(), index);
		}
	}
};

KEPT void leave()
{
	guard held;

	pthread_exit(nullptr);
}

KEPT void *worker(void *unused)
{
	guard held;

	leave();
	return unused;
}
} // namespace shop

static void exceptions()
{
	for (int i = 0; i < 50; i++)
		shop::shelf()[i];
}

static void thread_exit()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, shop::worker, nullptr);
	pthread_join(thread, nullptr);
}

PLAY(SCENE(exceptions), SCENE(thread_exit))
