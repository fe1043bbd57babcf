/* SPDX-License-Identifier: MIT */
/* What nearly every file uses. */
#ifndef DSU_BASE_H
#define DSU_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the card and the capture format are little-endian, and are used in place");

#define DSU_VERSION "0.1.0"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT_ULL(n) (1ULL << (n))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __printf(string, first) __attribute__((format(printf, string, first)))

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

#define dsu_for_each_bit(bit, mask)                                   \
	for (uint64_t bit##_left = (mask), bit = 0;                   \
	     bit##_left && (bit = __builtin_ctzll(bit##_left), true); \
	     bit##_left &= bit##_left - 1)

static inline void dsu_free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

/* For a local pointer that is freed when it goes out of scope. */
#define __autofree __attribute__((cleanup(dsu_free_pointee)))

/* The lowest @count bits. */
static inline uint64_t dsu_low_bits(unsigned int count)
{
	return count >= 64 ? ~0ULL : BIT_ULL(count) - 1;
}

/* Whether @size bytes at @offset lie within @total, without overflow. */
static inline bool dsu_fits(uint64_t offset, uint64_t size, uint64_t total)
{
	return offset <= total && size <= total - offset;
}

/* For sums of durations, of which a file can claim any number: they stop at the largest. */
static inline int64_t dsu_sum_ns(int64_t a, int64_t b)
{
	int64_t sum;

	if (unlikely(__builtin_add_overflow(a, b, &sum)))
		return b < 0 ? -INT64_MAX : INT64_MAX;
	return sum;
}

static inline void dsu_add_ns(int64_t *sum, int64_t ns)
{
	*sum = dsu_sum_ns(*sum, ns);
}

static inline uint32_t dsu_load32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint64_t dsu_load64(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline int64_t dsu_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline int64_t dsu_now_ns(void)
{
	return dsu_clock_ns(CLOCK_MONOTONIC);
}

#define DSU_NEVER INT64_MAX

static inline int64_t dsu_deadline(int timeout_ms)
{
	return timeout_ms < 0 ? DSU_NEVER : dsu_now_ns() + timeout_ms * NSEC_PER_MSEC;
}

/* What is left until @deadline, as poll() wants it. */
static inline int dsu_ms_left(int64_t deadline)
{
	if (deadline == DSU_NEVER)
		return -1;

	int64_t left = (deadline - dsu_now_ns() + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC;

	return (int)MIN(MAX(left, 0), INT32_MAX);
}

#endif
