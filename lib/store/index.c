// SPDX-License-Identifier: MIT
#include "store/index.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "input/follow.h"
#include "store/indexer.h"

/* This changes with anything that the indexer writes, the model's checkpoints included. */
#define INDEX_FORMAT "dsutrace " DSU_VERSION " index 24"
#define INDEXES_KEPT 8
#define SUM_STEP (64 * 1024)

_Static_assert(sizeof(struct dsu_index_header) <= DSU_GROUP_SIZE,
	       "the header takes one group's place");

static struct dsu_key mix(struct dsu_key key, const char *text)
{
	const struct dsu_key pair[] = { key, dsu_key_of(text ?: "", text ? strlen(text) : 0) };

	return dsu_key_of(pair, sizeof(pair));
}

/* Of what is asked for. */
static struct dsu_key key_of_question(const struct dsu_query *query, const dsu_strings *counters)
{
	const dsu_strings *lists[] = { &query->selection.sources,    &query->selection.events,
				       &query->selection.conditions, &query->declared.flows,
				       &query->declared.spans,	     counters };
	struct dsu_key key =
		mix(mix((struct dsu_key){ 0 }, query->selection.begin), query->selection.end);

	dsu_vector_for_each(path, &query->paths) {
		__autofree char *real = realpath(*path, NULL);

		key = mix(key, real);
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		key = mix(key, NULL);
		dsu_vector_for_each(text, lists[i])
			key = mix(key, *text);
	}
	return key;
}

/* Of the inputs as they are now, in whichever order their files come. It also adds up their sizes. */
static struct dsu_key stamp_of(const struct dsu_query *query, struct dsu_key question,
			       uint64_t *size)
{
	struct dsu_key stamp = mix(question, INDEX_FORMAT);

	dsu_vector_for_each(path, &query->paths) {
		FTS *tree = fts_open((char *[]){ (char *)*path, NULL }, FTS_LOGICAL, NULL);

		for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
			const struct stat *st = entry->fts_statp;

			if (entry->fts_info != FTS_F)
				continue;

			const int64_t facts[] = { (int64_t)st->st_ino, st->st_size,
						  st->st_ctim.tv_sec, st->st_ctim.tv_nsec };

			stamp.low += mix(dsu_key_of(facts, sizeof(facts)), entry->fts_name).low;
			*size += st->st_size;
		}
		if (tree)
			fts_close(tree);
	}
	return stamp;
}

uint64_t dsu_input_size(const struct dsu_query *query)
{
	uint64_t size = 0;

	stamp_of(query, (struct dsu_key){ 0 }, &size);
	return size;
}

static bool same_key(struct dsu_key a, struct dsu_key b)
{
	return a.high == b.high && a.low == b.low;
}

/* This gives false if the parts cannot be read. */
static bool sum_parts(int fd, const struct dsu_index_header *header, struct dsu_key *sum)
{
	const uint64_t *starts = header->starts;
	struct {
		struct dsu_key sum;
		char bytes[SUM_STEP];
	} step = { .sum = dsu_key_of(starts, sizeof(header->starts)) };

	for (uint64_t at = starts[0]; at < starts[DSU_INDEX_PARTS]; at += SUM_STEP) {
		size_t size = MIN(starts[DSU_INDEX_PARTS] - at, SUM_STEP);

		if (dsu_read_at(fd, step.bytes, size, at) != (ssize_t)size)
			return false;
		step.sum = dsu_key_of(&step, sizeof(step.sum) + size);
	}
	*sum = step.sum;
	return true;
}

/* False unless the file is a whole index with this stamp. */
static bool load(struct dsu_index *index, struct dsu_key stamp)
{
	struct dsu_index_header *header = &index->header;
	struct dsu_key sum;

	index->parts_fd = index->fd;
	return dsu_read_at(index->fd, header, sizeof(*header), 0) == sizeof(*header) &&
	       same_key(header->stamp, stamp) && sum_parts(index->fd, header, &sum) &&
	       same_key(sum, header->parts_sum);
}

/* Gives 0 or an errno. */
static int write_header(int fd, struct dsu_index_header *header)
{
	if (!sum_parts(fd, header, &header->parts_sum) || lseek(fd, 0, SEEK_SET))
		return EIO;
	return dsu_write_all(fd, header, sizeof(*header));
}

static struct dsu_error *build(struct dsu_lane_file *file, struct dsu_key stamp,
			       const struct dsu_index_job *job)
{
	struct dsu_index_header header = { .stamp = stamp };
	struct dsu_reading reading;
	struct dsu_error *err = dsu_reading_open(&reading, job->query);

	err = err ?: dsu_index_reading(&reading, job, file, &header);
	if (!err && !file->errnum)
		file->errnum = write_header(file->fd, &header);
	dsu_reading_close(&reading);
	return err;
}

static int compare_use(const void *a, const void *b)
{
	struct stat left = { 0 }, right = { 0 };

	stat(*(char *const *)a, &left);
	stat(*(char *const *)b, &right);
	return DSU_COMPARE(right.st_mtim.tv_sec, left.st_mtim.tv_sec) ?:
		       DSU_COMPARE(right.st_mtim.tv_nsec, left.st_mtim.tv_nsec);
}

static int is_index(const struct dirent *entry)
{
	return !fnmatch("*.index", entry->d_name, 0);
}

/* Leave room for one more. */
static void remove_least_used(const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_index, NULL);
	DSU_VECTOR(char *) paths = { 0 };

	for (int i = 0; i < count; i++) {
		char *path = dsu_format("%s/%s", folder, entries[i]->d_name);

		if (path && !dsu_vector_push(&paths, path))
			free(path);
		free(entries[i]);
	}
	dsu_vector_sort(&paths, compare_use);
	for (size_t i = 0; i < paths.count; i++) {
		if (i + 1 >= INDEXES_KEPT)
			unlink(paths.items[i]);
		free(paths.items[i]);
	}
	free(paths.items);
	free(entries);
}

static struct dsu_error *cannot_write(int errnum, const char *path)
{
	return dsu_fail_errno(
		errnum,
		"%s: cannot write the index (set XDG_CACHE_HOME to a folder with more room)", path);
}

struct dsu_error *dsu_index_open(struct dsu_index *index, const struct dsu_index_job *job)
{
	struct dsu_key question = key_of_question(job->query, job->counters),
		       stamp = stamp_of(job->query, question, &(uint64_t){ 0 });
	__autofree char *folder = NULL, *path = NULL;
	struct dsu_lane_file file = { .groups = 1 };

	*index = DSU_NO_INDEX;
	DSU_TRY(dsu_user_folder("XDG_CACHE_HOME", ".cache", &folder));
	path = dsu_format("%s/%016" PRIx64 ".index", folder, question.low);
	if (!path)
		return dsu_no_memory();
	index->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (index->fd >= 0 && load(index, stamp)) {
		futimens(index->fd, NULL);
		return NULL;
	}
	dsu_index_close(index);
	/* Another viewer may have the old one open. The header is written last, so a torso is never used. */
	unlink(path);
	remove_least_used(folder);
	if (!dsu_register_temporary(path))
		return dsu_no_memory();
	file.fd = index->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file.errnum = file.fd < 0 ? errno : 0;

	struct dsu_error *err = file.errnum ? NULL : build(&file, stamp, job);

	if (!err && (file.errnum || !load(index, stamp)))
		err = cannot_write(file.errnum ?: EFBIG, path);
	if (err)
		unlink(path);
	dsu_forget_temporary(path);
	return err;
}

static struct dsu_error *follow_into(struct dsu_lane_file *file, const struct dsu_index_job *job)
{
	const struct dsu_query *query = job->query;
	struct dsu_timeline *timeline;
	struct dsu_reading reading;
	struct dsu_error *err;

	DSU_TRY(dsu_timeline_follow(query->paths.items[0], query->alignment->following, &timeline));
	err = dsu_reading_adopt(&reading, query, timeline);
	err = err ?: dsu_index_reading(&reading, job, file, NULL);
	dsu_reading_close(&reading);
	return err;
}

struct dsu_error *dsu_index_follow(const struct dsu_index_job *job)
{
	__autofree char *folder = NULL, *path = NULL;
	struct dsu_lane_file file = { .groups = 1 };
	struct dsu_error *err = NULL;

	DSU_TRY(dsu_user_folder("XDG_CACHE_HOME", ".cache", &folder));
	path = dsu_format("%s/XXXXXX.index", folder);
	if (!path)
		return dsu_no_memory();
	file.fd = mkostemps(path, strlen(".index"), O_CLOEXEC);
	file.errnum = file.fd < 0 ? errno : 0;
	if (file.fd >= 0) {
		unlink(path);
		err = follow_into(&file, job);
		close(file.fd);
	}
	return err || !file.errnum ? err : cannot_write(file.errnum, folder);
}

void dsu_index_close(struct dsu_index *index)
{
	if (index->fd >= 0)
		close(index->fd);
	if (index->parts_fd >= 0 && index->parts_fd != index->fd)
		close(index->parts_fd);
	if (index->tails_fd >= 0)
		close(index->tails_fd);
	*index = DSU_NO_INDEX;
}

void dsu_index_put_lane(struct dsu_output *out, const struct dsu_index *index, uint64_t lane,
			const struct dsu_viewport *viewport)
{
	struct dsu_lane_root root;

	lane -= index->first_lane;
	if (lane >= dsu_index_lanes(index))
		dsu_put(out, "[]");
	else if (dsu_read_at(index->parts_fd, &root, sizeof(root),
			     index->header.starts[DSU_INDEX_ROOTS] + lane * sizeof(root)) ==
		 sizeof(root))
		dsu_lane_put(out, index->fd, index->tails_fd, &root, viewport);
	else
		out->errnum = EIO;
}

char *dsu_index_text(const struct dsu_index *index, enum dsu_index_part part)
{
	size_t size = dsu_index_size(index, part);
	char *text = calloc(size + 1, 1);

	if (text &&
	    dsu_read_at(index->parts_fd, text, size, index->header.starts[part]) == (ssize_t)size)
		return text;
	free(text);
	return NULL;
}
