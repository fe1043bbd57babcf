// SPDX-License-Identifier: MIT
#include "input/origin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/text.h"
#include "input/carried.h"
#include "input/ctf/merged_catalogs.h"
#include "input/trace_files.h"

/*
 * Readers of CTF leave hidden files alone. Each line is a key, a number in hex, and perhaps a text.
 * Unknown keys are skipped.
 */
#define ORIGIN_FILE ".dsutrace-origin"
/* A file of CTF is known by its size and by so many pieces, spread from its start to its end. */
#define PIECES 16
#define PIECE_SIZE 4096

static size_t position_of(const dsu_numbers *set, uint64_t number)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (set->items[middle] < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool contains(const dsu_numbers *set, uint64_t number)
{
	size_t at = position_of(set, number);

	return at < set->count && set->items[at] == number;
}

bool dsu_numbers_add(dsu_numbers *set, uint64_t number)
{
	size_t at = position_of(set, number);

	if (contains(set, number))
		return true;
	if (!dsu_vector_extend(set, 1))
		return false;
	memmove(set->items + at + 1, set->items + at, (set->count - 1 - at) * sizeof(number));
	set->items[at] = number;
	return true;
}

static size_t count_common(const dsu_numbers *a, const dsu_numbers *b)
{
	size_t common = 0;

	dsu_vector_for_each(number, a)
		common += contains(b, *number);
	return common;
}

bool dsu_numbers_are_subset(const dsu_numbers *part, const dsu_numbers *whole)
{
	return count_common(part, whole) == part->count;
}

/* Whether @filter, which is one of @whole's, is sure to let all of @piece's events through. */
static bool passes(const struct dsu_origin *piece, const struct dsu_filter *filter,
		   const struct dsu_origin *whole)
{
	dsu_vector_for_each(own, &piece->filters) {
		if (own->hash == filter->hash ||
		    (filter->kind == DSU_FILTER_RANGE && own->kind == DSU_FILTER_RANGE &&
		     own->field == filter->field && filter->low <= own->low &&
		     own->high <= filter->high))
			return true;
	}
	if (filter->kind == DSU_FILTER_SOURCES)
		return !count_common(&piece->sources, &whole->dropped_sources);
	return filter->kind == DSU_FILTER_EVENTS &&
	       dsu_numbers_are_subset(&piece->events, &whole->events);
}

bool dsu_origin_covers(const struct dsu_origin *whole, const struct dsu_origin *piece)
{
	if (!whole->is_narrowed || !piece->is_narrowed)
		return !whole->is_narrowed;
	if (!piece->sources.count)
		return true;
	dsu_vector_for_each(filter, &whole->filters) {
		if (!passes(piece, filter, whole))
			return false;
	}
	return piece->first_ns <= piece->last_ns && whole->first_ns <= piece->first_ns &&
	       piece->last_ns <= whole->last_ns &&
	       dsu_numbers_are_subset(&piece->sources, &whole->sources);
}

bool dsu_origins_overlap(const struct dsu_origin *a, const struct dsu_origin *b)
{
	if (!a->is_narrowed || !b->is_narrowed)
		return (!a->is_narrowed || a->sources.count) &&
		       (!b->is_narrowed || b->sources.count);
	return a->first_ns <= b->last_ns && b->first_ns <= a->last_ns &&
	       count_common(&a->sources, &b->sources) && count_common(&a->events, &b->events);
}

/* The header has the boot's id and the moment of the start; a sample and a block tell twins apart. */
bool dsu_origin_of_capture(struct dsu_origin *origin, const char *path)
{
	struct {
		uint64_t header, sample, block;
	} sums = { 0 };
	struct dsu_chunk_walk walk;
	int fd = -1;

	*origin = (struct dsu_origin){ 0 };
	dsu_error_free(dsu_open_regular(path, &fd, &origin->bytes));
	if (fd < 0)
		return true;
	dsu_walk_init(&walk, fd, 0, origin->bytes);
	while (!(sums.header && sums.sample && sums.block) && dsu_walk_next(&walk)) {
		const struct dsu_chunk *chunk = &walk.head.chunk;

		if (chunk->kind == DSU_CHUNK_HEADER)
			sums.header = sums.header ?: chunk->sum;
		else if (chunk->kind == DSU_CHUNK_SAMPLE || chunk->kind == DSU_CHUNK_ARRIVAL)
			sums.sample = sums.sample ?: chunk->sum;
		else if (chunk->kind == DSU_CHUNK_BLOCK)
			sums.block = sums.block ?: chunk->sum;
	}
	close(fd);
	return !sums.header || dsu_numbers_add(&origin->parts, dsu_key_of(&sums, sizeof(sums)).low);
}

/* The name of the next stream in @folder, which may be NULL, and its size; NULL after the last. */
static const char *next_stream(DIR *folder, uint64_t *size)
{
	struct stat st;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (dsu_is_named_as_stream(entry->d_name) &&
		    !fstatat(dirfd(folder), entry->d_name, &st, 0) && S_ISREG(st.st_mode)) {
			*size = st.st_size;
			return entry->d_name;
		}
	}
	return NULL;
}

/* This closes @fd, which may be negative. */
static uint64_t hash_contents(int fd, const char *name, uint64_t size)
{
	uint64_t sums[PIECES + 2] = { dsu_key_of(name, strlen(name)).low, size };
	uint64_t last = size - MIN(size, PIECE_SIZE);
	char piece[PIECE_SIZE];

	for (uint64_t i = 0; fd >= 0 && i < (last ? PIECES : 1); i++) {
		ssize_t got = dsu_read_at(fd, piece, sizeof(piece), last * i / (PIECES - 1));

		sums[i + 2] = dsu_key_of(piece, MAX(got, 0)).low;
	}
	if (fd >= 0)
		close(fd);
	return dsu_key_of(sums, sizeof(sums)).low;
}

static uint64_t hash_file(DIR *folder, const char *name, uint64_t size)
{
	return hash_contents(openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC), name, size);
}

bool dsu_origin_of_file(struct dsu_origin *origin, const char *path)
{
	int fd = -1;

	*origin = (struct dsu_origin){ 0 };
	dsu_error_free(dsu_open_regular(path, &fd, &origin->bytes));
	return fd < 0 || dsu_numbers_add(&origin->parts, hash_contents(fd, "", origin->bytes));
}

static bool identify_folder(struct dsu_origin *origin, const char *path)
{
	DIR *folder = opendir(path);
	uint64_t identity = 0, size;
	struct stat metadata;

	for (const char *name; (name = next_stream(folder, &size));) {
		origin->bytes += size;
		if (size && !origin->is_merged)
			identity += hash_file(folder, name, size);
	}
	if (folder && identity && !fstatat(dirfd(folder), "metadata", &metadata, 0))
		identity += hash_file(folder, "metadata", metadata.st_size);
	if (folder)
		closedir(folder);
	return !identity || dsu_numbers_add(&origin->parts, identity);
}

static void check_stream(struct dsu_origin *origin, const char *folder, const char *name,
			 uint64_t written)
{
	__autofree char *path = dsu_format("%s/%s", folder, name);
	struct stat st;

	if (!path)
		return;
	if (stat(path, &st) || !S_ISREG(st.st_mode))
		dsu_damage_report(&origin->own_damage, 0,
				  "%s: is missing or is no file; merge the recording again", path);
	else if ((uint64_t)st.st_size != written)
		dsu_damage_report(&origin->own_damage, 0,
				  "%s: has %" PRIu64
				  " bytes, where 'dsutrace merge' wrote %" PRIu64,
				  path, (uint64_t)st.st_size, written);
}

static bool take_filter(struct dsu_origin *origin, uint64_t hash, const char *text)
{
	struct dsu_filter filter = { .hash = hash };
	char *rest;

	filter.kind = strtoull(text, &rest, 16);
	filter.field = strtoull(rest, &rest, 16);
	filter.low = (int64_t)strtoull(rest, &rest, 16);
	filter.high = (int64_t)strtoull(rest, &rest, 16);
	return dsu_vector_push(&origin->filters, filter);
}

static bool take_line(struct dsu_origin *origin, const char *folder, const char *key,
		      uint64_t number, const char *text)
{
	if (!strcmp(key, "part"))
		return dsu_numbers_add(&origin->parts, number);
	if (!strcmp(key, "source"))
		return dsu_numbers_add(&origin->sources, number);
	if (!strcmp(key, "event"))
		return dsu_numbers_add(&origin->events, number);
	if (!strcmp(key, "dropped"))
		return dsu_numbers_add(&origin->dropped_sources, number);
	if (!strcmp(key, "filter"))
		return take_filter(origin, number, text);
	if (!strcmp(key, "folders")) {
		origin->folders = number;
	} else if (!strcmp(key, "depth")) {
		origin->depth = number;
	} else if (!strcmp(key, "first")) {
		origin->is_narrowed = true;
		origin->first_ns = (int64_t)number;
	} else if (!strcmp(key, "last")) {
		origin->last_ns = (int64_t)number;
	} else if (!strcmp(key, "stream")) {
		check_stream(origin, folder, text, number);
	} else if (!strcmp(key, "damage")) {
		dsu_damage_report(&origin->inherited, number, "%s", text);
	} else if (!strcmp(key, "end")) {
		origin->is_merged = true;
	}
	return true;
}

static bool read_lines(struct dsu_origin *origin, const char *folder, FILE *file)
{
	__autofree char *line = NULL;
	bool stored = true;
	size_t room = 0;

	while (stored && getline(&line, &room, file) > 0) {
		char *rest = line, *key = strsep(&rest, " ");
		uint64_t number = rest ? strtoull(rest, &rest, 16) : 0;

		if (!rest)
			continue;
		rest[strcspn(rest, "\n")] = '\0';
		stored = take_line(origin, folder, key, number, rest + (*rest == ' '));
	}
	return stored;
}

bool dsu_origin_of_folder(struct dsu_origin *origin, const char *folder)
{
	__autofree char *path = dsu_format("%s/" ORIGIN_FILE, folder);
	bool stored = true;
	uint64_t size;
	FILE *file;
	int fd = -1;

	*origin = (struct dsu_origin){ 0 };
	if (!path)
		return false;
	dsu_error_free(dsu_open_regular(path, &fd, &size));
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (file) {
		stored = read_lines(origin, folder, file);
		fclose(file);
	} else if (fd >= 0) {
		close(fd);
	}
	if (!origin->is_merged && !access(path, F_OK)) {
		dsu_origin_free(origin);
		dsu_damage_report(&origin->own_damage, 0,
				  "%s: is cut short or cannot be read; merge the recording again",
				  path);
	}
	return stored && identify_folder(origin, folder);
}

void dsu_origin_free(struct dsu_origin *origin)
{
	free(origin->parts.items);
	free(origin->sources.items);
	free(origin->events.items);
	free(origin->dropped_sources.items);
	free(origin->filters.items);
	dsu_damage_free(&origin->inherited);
	dsu_damage_free(&origin->own_damage);
	*origin = (struct dsu_origin){ 0 };
}

static void put_line(FILE *file, const char *key, uint64_t number, const char *text)
{
	fprintf(file, "%s %" PRIx64 "%s%s\n", key, number, *text ? " " : "", text);
}

static void put_numbers(FILE *file, const char *key, const dsu_numbers *set)
{
	dsu_vector_for_each(number, set)
		put_line(file, key, *number, "");
}

static void put_streams(FILE *file, const char *path)
{
	static const char *const hidden[] = { DSU_CATALOGS_FILE, DSU_CARRIED_FILE };
	DIR *folder = opendir(path);
	struct stat st;
	uint64_t size;

	for (size_t i = 0; folder && i < ARRAY_SIZE(hidden); i++) {
		if (!fstatat(dirfd(folder), hidden[i], &st, 0))
			put_line(file, "stream", st.st_size, hidden[i]);
	}
	for (const char *name; (name = next_stream(folder, &size));) {
		if (!strchr(name, '\n'))
			put_line(file, "stream", size, name);
	}
	if (folder)
		closedir(folder);
}

struct dsu_error *dsu_origin_write(const struct dsu_origin *origin, const char *folder,
				   const struct dsu_damage *damage)
{
	__autofree char *path = dsu_format("%s/" ORIGIN_FILE, folder);
	__autofree char *warning =
		dsu_escape_controls(damage->warnings.count ? damage->warnings.items[0] : "");
	FILE *file = path && warning ? fopen(path, "we") : NULL;
	bool failed;

	if (!file)
		return dsu_fail_errno(errno, "%s", folder);
	put_numbers(file, "part", &origin->parts);
	put_line(file, "folders", origin->folders, "");
	put_line(file, "depth", origin->depth, "");
	if (origin->is_narrowed) {
		dsu_vector_for_each(filter, &origin->filters)
			fprintf(file, "filter %" PRIx64 " %x %" PRIx64 " %" PRIx64 " %" PRIx64 "\n",
				filter->hash, filter->kind, filter->field, (uint64_t)filter->low,
				(uint64_t)filter->high);
		put_numbers(file, "dropped", &origin->dropped_sources);
		put_line(file, "first", origin->first_ns, "");
		put_line(file, "last", origin->last_ns, "");
		put_numbers(file, "source", &origin->sources);
		put_numbers(file, "event", &origin->events);
	}
	put_streams(file, folder);
	if (damage->places)
		put_line(file, "damage", damage->bytes, warning);
	put_line(file, "end", 0, "");
	failed = ferror(file);
	return fclose(file) || failed ? dsu_fail_errno(errno, "%s", path) : NULL;
}
