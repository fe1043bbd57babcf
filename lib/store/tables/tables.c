// SPDX-License-Identifier: MIT
/* Finding the tables in the cache, or making them. An entry is what the builder writes, and its key. */
#include "store/tables/tables.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "store/tables/builder.h"
#include "store/tables/scan.h"

/* Inputs that will have settled so soon are waited for, since they may take long to read. */
#define SETTLING_MAX_NS (25 * NSEC_PER_MSEC)

static void mix_text(struct dsu_stamp *stamp, const char *text)
{
	dsu_stamp_mix(stamp, text ?: "", text ? strlen(text) + 1 : 0);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Warnings spell a path as the user has, and some sources are named after where it leads. */
static bool mix_tree(struct dsu_stamp *stamp, const char *path)
{
	__autofree char *real = realpath(path, NULL);
	FTS *tree = real ? fts_open((char *[]){ (char *)path, NULL }, FTS_LOGICAL, by_name) : NULL;
	bool is_whole = tree;

	mix_text(stamp, real);
	for (const FTSENT *entry; is_whole && (errno = 0, entry = fts_read(tree));) {
		mix_text(stamp, entry->fts_path);
		if (entry->fts_info == FTS_F)
			dsu_stamp_file(stamp, entry->fts_path);
		is_whole = entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR &&
			   entry->fts_info != FTS_NS;
	}
	is_whole = is_whole && !errno;
	if (tree)
		fts_close(tree);
	return is_whole;
}

/* This covers the program, the options and the inputs. It gives false if it cannot see them all. */
static bool take_stamp(const struct dsu_tables *tables, struct dsu_stamp *stamp)
{
	const struct dsu_query *query = tables->query;
	const dsu_strings *lists[] = { &query->selection.sources,    &query->selection.events,
				       &query->selection.conditions, &query->declared.flows,
				       &query->declared.spans,	     tables->counters };
	bool is_whole;

	*stamp = (struct dsu_stamp){ 0 };
	dsu_stamp_file(stamp, "/proc/self/exe");
	is_whole = stamp->bytes;
	*stamp = (struct dsu_stamp){ .key = stamp->key };
	mix_text(stamp, query->selection.begin);
	mix_text(stamp, query->selection.end);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		dsu_vector_for_each(text, lists[i])
			mix_text(stamp, *text);
		mix_text(stamp, NULL);
	}
	dsu_vector_for_each(path, &query->paths)
		is_whole = is_whole && mix_tree(stamp, *path);
	return is_whole;
}

static bool locate(const struct dsu_tables *tables, struct dsu_cache_entry *entry,
		   struct dsu_key *key)
{
	int64_t since = dsu_clock_ns(CLOCK_REALTIME);
	struct dsu_stamp stamp;
	bool is_whole = take_stamp(tables, &stamp);

	if (stamp.settled_ns > since && stamp.settled_ns - since < SETTLING_MAX_NS) {
		nanosleep(&(struct timespec){ .tv_nsec = (long)(stamp.settled_ns - since) }, NULL);
		since = dsu_clock_ns(CLOCK_REALTIME);
		is_whole = take_stamp(tables, &stamp);
	}
	*key = stamp.key;
	return is_whole && !dsu_is_following(tables->query->alignment) &&
	       dsu_cache_locate(entry, &stamp, since, DSU_CACHED_TABLES);
}

static bool is_same(struct dsu_key a, struct dsu_key b)
{
	return a.high == b.high && a.low == b.low;
}

static bool read_end(int fd, uint64_t end, struct dsu_tables_directory *directory)
{
	return end >= sizeof(*directory) &&
	       dsu_read_at(fd, directory, sizeof(*directory), end - sizeof(*directory)) ==
		       sizeof(*directory);
}

static void lay_out(struct dsu_tables *tables, const struct dsu_tables_directory *directory)
{
	const struct dsu_column_chunk *chunks = (const void *)tables->directory;
	const char *text;

	for (int i = 0; i < DSU_TABLE_COUNT; chunks += directory->chunks[i++]) {
		struct dsu_stored_table *table = &tables->all[i];

		*table = (struct dsu_stored_table){
			.schema = &dsu_schemas[i],
			.bytes_column = dsu_bytes_column(&dsu_schemas[i]),
			.chunks = chunks,
			.blocks = directory->chunks[i] / (dsu_schemas[i].count + 1),
		};
		for (size_t block = 0; block < table->blocks; block++)
			table->rows += dsu_chunk_of(table, block, 0)->rows;
	}
	text = (const char *)chunks;
	for (; tables->text_count < directory->texts; text += strlen(text) + 1)
		tables->texts[tables->text_count++] = text;
	tables->directory_sum = directory->sum;
}

/* This reads the directory that ends at @end. It gives false if that is not sound, or memory is short. */
static bool load(struct dsu_tables *tables, int fd, uint64_t end)
{
	struct dsu_tables_directory directory;
	uint64_t size = sizeof(directory);
	__autofree uint8_t *bytes = NULL;

	if (!read_end(fd, end, &directory))
		return false;
	size += MIN(directory.text_bytes, end);
	for (int i = 0; i < DSU_TABLE_COUNT; i++)
		size += MIN(directory.chunks[i], end) * sizeof(struct dsu_column_chunk);
	bytes = size <= end ? malloc(size) : NULL;
	if (!bytes || dsu_read_at(fd, bytes, size, end - size) != (ssize_t)size ||
	    !is_same(dsu_key_of(bytes, size - sizeof(directory.sum)), directory.sum))
		return false;
	tables->texts = calloc(directory.texts + 1, sizeof(*tables->texts));
	if (!tables->texts)
		return false;
	tables->fd = fd;
	tables->directory = bytes;
	bytes = NULL;
	lay_out(tables, &directory);
	return true;
}

static bool open_old(struct dsu_tables *tables, const char *path, struct dsu_key key)
{
	struct dsu_key stored;
	uint64_t size = 0;
	int fd = -1;

	dsu_error_free(dsu_open_regular(path, &fd, &size));
	if (fd >= 0 && size >= sizeof(stored) &&
	    dsu_read_at(fd, &stored, sizeof(stored), size - sizeof(stored)) == sizeof(stored) &&
	    is_same(stored, key) && load(tables, fd, size - sizeof(stored))) {
		/* This marks it as used. */
		futimens(fd, NULL);
		tables->cached_path = strdup(path);
		return true;
	}
	if (fd >= 0)
		close(fd);
	return false;
}

/*
 * Damage may have a passing cause, such as a recorder that still runs or a decoder that was killed.
 * LTTng's functions get their names from files that the stamp does not cover.
 */
static bool may_be_kept(const struct dsu_reading *reading)
{
	return !reading->timeline->damage.places &&
	       !(reading->vocabulary.roles & DSU_ROLE_BIT(FUNCTION));
}

/* @entry has no path if the tables are not to be kept. The caller closes @spool in any case. */
static struct dsu_error *build(const struct dsu_tables *tables, struct dsu_cache_entry *entry,
			       struct dsu_key key, struct dsu_spool *spool)
{
	struct dsu_reading reading;
	struct dsu_stamp stamp;
	struct dsu_error *err = dsu_reading_open(&reading, tables->query);
	bool keeps = !err && entry->path && may_be_kept(&reading);

	*spool = (struct dsu_spool){ .fd = keeps ? dsu_cache_create(entry) : -1 };
	spool->size_max = spool->fd >= 0 ? entry->size_max : 0;
	err = err ?: dsu_build_tables(&reading, tables->counters, spool);
	keeps = keeps && !err && may_be_kept(&reading);
	dsu_reading_close(&reading);
	if (err)
		return err;
	dsu_spool_append(spool, &key, sizeof(key));
	/* Inputs that have changed meanwhile have another key. */
	if (keeps && spool->place == DSU_SPOOL_GIVEN && take_stamp(tables, &stamp) &&
	    is_same(stamp.key, key))
		dsu_cache_publish(entry, spool->fd, spool->size);
	return dsu_spool_failure(spool, "the tables");
}

struct dsu_error *dsu_tables_open(struct dsu_tables *tables, const struct dsu_query *query,
				  const dsu_strings *counters)
{
	struct dsu_cache_entry entry = { 0 };
	struct dsu_error *err = NULL;
	struct dsu_spool spool;
	struct dsu_key key;

	*tables = (struct dsu_tables){ .query = query, .counters = counters };
	if (!locate(tables, &entry, &key) || !open_old(tables, entry.path, key)) {
		err = build(tables, &entry, key, &spool);
		if (!err && !load(tables, spool.fd, spool.size - sizeof(key)))
			err = dsu_no_memory();
		if (err)
			dsu_spool_close(&spool);
	}
	dsu_cache_entry_free(&entry);
	return err;
}

struct dsu_error *dsu_tables_repair(struct dsu_tables *tables)
{
	struct dsu_tables_directory directory;
	struct dsu_cache_entry entry = { 0 };
	struct dsu_error *err;
	struct dsu_spool spool;
	struct dsu_key key;

	if (tables->cached_path)
		unlink(tables->cached_path);
	locate(tables, &entry, &key);
	err = build(tables, &entry, key, &spool);
	dsu_cache_entry_free(&entry);
	if (!err && !(read_end(spool.fd, spool.size - sizeof(key), &directory) &&
		      is_same(directory.sum, tables->directory_sum)))
		err = dsu_fail(
			DSU_ERROR_FORMAT,
			"the stored tables are damaged, and the trace has changed since they "
			"were made; run the command again");
	if (err) {
		dsu_spool_close(&spool);
		return err;
	}
	close(tables->fd);
	tables->fd = spool.fd;
	return NULL;
}

struct dsu_error *dsu_tables_doubts(struct dsu_tables *tables,
				    void (*say)(const char *text, void *context), void *context,
				    bool *is_damaged)
{
	struct dsu_error *err;
	struct dsu_scan scan;

	*is_damaged = dsu_chunk_of(&tables->all[DSU_TABLE_TRACE], 0, DSU_TRACE_damaged)->max;
	dsu_scan_init(&scan, tables, DSU_TABLE_WARNING);
	for (dsu_scan_rewind(&scan); dsu_scan_next(&scan);) {
		int64_t text = dsu_scan_number(&scan, DSU_WARNING_text);

		if (text != DSU_NULL)
			say(tables->texts[text], context);
	}
	err = scan.failure;
	scan.failure = NULL;
	dsu_scan_free(&scan);
	return err;
}

void dsu_tables_close(struct dsu_tables *tables)
{
	for (size_t i = 0; i < DSU_LOADED_CHUNKS; i++)
		dsu_release_chunk(tables->loaded[i]);
	for (int table = 0; table < DSU_TABLE_COUNT; table++) {
		for (size_t i = 0; i < DSU_TABLE_COLUMNS_MAX; i++)
			free(tables->all[table].summaries[i].reach);
	}
	if (tables->directory)
		close(tables->fd);
	free(tables->directory);
	free(tables->texts);
	free(tables->ranks);
	free(tables->by_rank);
	free(tables->cached_path);
	*tables = (struct dsu_tables){ 0 };
}
