// SPDX-License-Identifier: MIT
/*
 * Exact percentiles, by nearest rank. The values are not sorted: each pass over them counts them into
 * buckets, and goes on with the one that holds the rank. So most of them can lie in a file.
 */
#include "sql/functions.h"

#include <math.h>
#include "base/file.h"
#include "base/spool.h"
#include "base/vector.h"

#define VALUES_IN_MEMORY (1 << 20)
#define BUCKET_BITS 8
#define SIGN BIT_ULL(63)

struct values {
	double percent;
	uint64_t count;
	/* So many came before the first real number. All later ones are kept as reals. */
	uint64_t integers;
	/* These are the latest. Those before them are in the spool. */
	DSU_VECTOR(uint64_t) bits;
	struct dsu_spool spool;
};

struct search {
	/* The value lies between these keys, and so many values there are below it. */
	uint64_t low, high, rank;
	unsigned int shift;
	struct bucket {
		uint64_t count, min, max;
	} buckets[1 << BUCKET_BITS];
};

static uint64_t bits_of(double real)
{
	return dsu_load64(&real);
}

/* Keys are in the order of the values. */
static uint64_t key_of(const struct values *values, uint64_t index, uint64_t bits)
{
	if (values->integers == values->count)
		return bits ^ SIGN;
	if (index < values->integers)
		bits = bits_of((double)(int64_t)bits);
	return bits & SIGN ? ~bits : bits | SIGN;
}

static void give(sqlite3_context *context, const struct values *values, uint64_t key)
{
	uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
	double real;

	memcpy(&real, &bits, sizeof(real));
	if (values->integers == values->count)
		sqlite3_result_int64(context, (int64_t)(key ^ SIGN));
	else
		sqlite3_result_double(context, real);
}

static void count_part(struct search *search, const struct values *values, uint64_t first,
		       const uint64_t *bits, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_of(values, first + i, bits[i]);
		struct bucket *bucket;

		if (key < search->low || key > search->high)
			continue;
		bucket = &search->buckets[(key - search->low) >> search->shift];
		bucket->min = bucket->count++ ? MIN(bucket->min, key) : key;
		bucket->max = MAX(bucket->max, key);
	}
}

/* This gives false if the spool cannot be read. */
static bool narrow(struct search *search, const struct values *values)
{
	uint64_t spooled = values->count - values->bits.count, part[4096];
	const struct bucket *bucket = search->buckets;

	search->shift = MAX(64 - BUCKET_BITS - __builtin_clzll(search->high - search->low), 0);
	memset(search->buckets, 0, sizeof(search->buckets));
	for (uint64_t done = 0; done < spooled; done += ARRAY_SIZE(part)) {
		if (dsu_read_at(values->spool.fd, part, sizeof(part), done * sizeof(*part)) !=
		    sizeof(part))
			return false;
		count_part(search, values, done, part, ARRAY_SIZE(part));
	}
	count_part(search, values, spooled, values->bits.items, values->bits.count);
	for (; search->rank >= bucket->count; bucket++)
		search->rank -= bucket->count;
	search->low = bucket->min;
	search->high = bucket->max;
	return true;
}

static void spill(sqlite3_context *context, struct values *values)
{
	struct dsu_error *err;

	dsu_spool_append(&values->spool, values->bits.items, values->bits.count * sizeof(uint64_t));
	values->bits.count = 0;
	err = dsu_spool_failure(&values->spool, "a percentile's values");
	if (err)
		sqlite3_result_error(context, dsu_error_message(err), -1);
	dsu_error_free(err);
}

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void take_value(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	struct values *values = sqlite3_aggregate_context(context, sizeof(*values));
	double percent = argc == 1 ? 50 :
			 is_number(sqlite3_value_numeric_type(argv[1])) ?
				     sqlite3_value_double(argv[1]) :
				     -1;
	int type = sqlite3_value_numeric_type(*argv);
	bool is_integer;

	if (!values)
		return sqlite3_result_error_nomem(context);
	if (percent < 0 || percent > 100 || (values->count && percent != values->percent))
		return sqlite3_result_error(
			context,
			"percentile() takes one number from 0 to 100, as in percentile(dur, 99)",
			-1);
	if (type == SQLITE_NULL)
		return;
	if (!is_number(type))
		return sqlite3_result_error(context,
					    "a percentile is of numbers, and this is a text", -1);
	if (!values->count)
		*values = (struct values){ .percent = percent, .spool.fd = -1 };
	is_integer = type == SQLITE_INTEGER && values->integers == values->count;
	if (!dsu_vector_push(&values->bits, is_integer ? (uint64_t)sqlite3_value_int64(*argv) :
							 bits_of(sqlite3_value_double(*argv))))
		return sqlite3_result_error_nomem(context);
	values->integers += is_integer;
	values->count++;
	if (values->bits.count == VALUES_IN_MEMORY)
		spill(context, values);
}

/* The percentage is taken to seven decimals, so that 99.9 of 1,000 values is the 999th. */
static uint64_t rank_of(const struct values *values)
{
	uint64_t billionths = llround(values->percent * 1e7), billion = 1000000000;

	return MAX(values->count / billion * billionths +
			   howmany(values->count % billion * billionths, billion),
		   1);
}

static void give_percentile(sqlite3_context *context)
{
	struct values *values = sqlite3_aggregate_context(context, 0);
	struct search search = { .high = UINT64_MAX };
	bool is_sound;

	if (!values || !values->count)
		return;
	search.rank = rank_of(values) - 1;
	for (is_sound = !values->spool.has_failed; is_sound && search.low != search.high;)
		is_sound = narrow(&search, values);
	if (is_sound)
		give(context, values, search.low);
	else
		sqlite3_result_error(context, "cannot read a percentile's values back", -1);
	free(values->bits.items);
	dsu_spool_close(&values->spool);
}

int dsu_sql_add_percentiles(sqlite3 *db)
{
	return sqlite3_create_function(db, "percentile", 2, DSU_SQL_PURE, NULL, NULL, take_value, give_percentile) ?:
		       sqlite3_create_function(db, "median", 1, DSU_SQL_PURE, NULL, NULL,
					       take_value, give_percentile);
}
