// SPDX-License-Identifier: MIT
#include "input/ctf/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include "base/file.h"
#include "base/units.h"
#include "input/ctf/stream.h"

#define ENDING ".events"
#define TOTAL_DEFAULT (4ULL << 30)
#define ENTRIES_MAX 256
/* Less is decoded in no time. */
#define INPUT_MIN (128 * 1024)
/* With fewer descriptors, the reader needs them all for other things. */
#define DESCRIPTORS_MIN 32
/* A file system stamps a change with a time that may be so much too early. */
#define FINE_TICK_NS (20 * NSEC_PER_MSEC)
#define COARSE_TICK_NS (2 * NSEC_PER_SEC)

struct footer {
	struct dsu_key key, sum;
	uint64_t directory_size;
};

struct stamp {
	struct dsu_key key;
	uint64_t bytes;
	/* From this time on, any further change to a file alters the key. */
	int64_t settled_ns;
};

static void mix(struct stamp *stamp, const void *data, size_t size)
{
	struct dsu_key both[] = { stamp->key, dsu_key_of(data, size) };

	stamp->key = dsu_key_of(both, sizeof(both));
}

/* The time of a file's last change of status cannot be set back, unlike that of its contents. */
static void mix_file(struct stamp *stamp, const char *path)
{
	struct stat st = { 0 };
	int64_t changed_ns;

	if (!path || stat(path, &st))
		return;
	changed_ns = (int64_t)((uint64_t)st.st_ctim.tv_sec * NSEC_PER_SEC + st.st_ctim.tv_nsec);
	mix(stamp,
	    (uint64_t[]){ st.st_dev, st.st_ino, st.st_size, st.st_mtim.tv_sec, st.st_mtim.tv_nsec,
			  changed_ns },
	    6 * sizeof(uint64_t));
	stamp->bytes += st.st_size;
	stamp->settled_ns =
		MAX(stamp->settled_ns,
		    dsu_sum_ns(changed_ns, st.st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS));
}

/* A view has the paths, and shows what the headers and the indexes have said. */
static struct stamp stamp_of(const struct dsu_ctf_reading *reading)
{
	struct stamp stamp = { .key.low = DSU_CTF_PROTOCOL };

	mix(&stamp, DSU_VERSION, sizeof(DSU_VERSION));
	mix_file(&stamp, reading->decoders.program);
	stamp = (struct stamp){ .key = stamp.key };
	dsu_vector_for_each(each, &reading->traces) {
		mix(&stamp, (*each)->view.bytes.items, (*each)->view.bytes.count);
		dsu_vector_for_each(folder, &(*each)->folders) {
			__autofree char *path = dsu_format("%s/metadata", *folder);

			mix_file(&stamp, path);
		}
		dsu_vector_for_each(file, &(*each)->files)
			mix_file(&stamp, (*file)->path);
	}
	return stamp;
}

static uint64_t limit_on(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? 0 : limit.rlim_cur;
}

/* Under sudo the variables may name another user's folder, which must not get root's files. */
static char *find_folder(void)
{
	const char *base = secure_getenv("XDG_CACHE_HOME");
	char *folder = NULL;
	struct stat st;

	base = base && *base ? base : secure_getenv("HOME");
	if (base && (geteuid() || stat(base, &st) || !st.st_uid))
		dsu_error_free(dsu_user_folder("XDG_CACHE_HOME", ".cache", &folder));
	if (folder && !stat(folder, &st) && st.st_uid == geteuid() && !(st.st_mode & 077))
		return folder;
	free(folder);
	return NULL;
}

static bool open_old(struct dsu_ctf_cache *cache)
{
	struct footer footer;
	struct dsu_key sum;
	uint64_t size;

	dsu_error_free(dsu_open_regular(cache->path, &cache->fd, &size));
	if (cache->fd < 0 || size < sizeof(footer))
		return false;
	size -= sizeof(footer);
	if (dsu_read_at(cache->fd, &footer, sizeof(footer), size) != sizeof(footer) ||
	    memcmp(&footer.key, &cache->key, sizeof(cache->key)) != 0 ||
	    footer.directory_size > size)
		return false;
	cache->directory = calloc(1, footer.directory_size + DSU_CTF_SLACK);
	if (!cache->directory)
		return false;
	dsu_read_at(cache->fd, cache->directory, footer.directory_size,
		    size - footer.directory_size);
	sum = dsu_key_of(cache->directory, footer.directory_size);
	cache->cursor = dsu_ctf_cursor_on(cache->directory, footer.directory_size);
	/* This marks it as used. */
	futimens(cache->fd, NULL);
	return !memcmp(&sum, &footer.sum, sizeof(sum));
}

/* It leaves half of the disk's room to others, and stays below the size at which a signal comes. */
static bool open_new(struct dsu_ctf_cache *cache)
{
	struct statvfs disk;

	if (statvfs(cache->folder, &disk))
		return false;
	cache->size_max = MIN(MIN(cache->total_max, limit_on(RLIMIT_FSIZE)),
			      (uint64_t)disk.f_bavail * disk.f_frsize / 2);
	cache->fd = open(cache->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (cache->fd >= 0)
		return true;
	cache->temporary = dsu_format("%s/XXXXXX" ENDING, cache->folder);
	cache->fd = cache->temporary ? mkostemps(cache->temporary, strlen(ENDING), O_CLOEXEC) : -1;
	if (cache->fd >= 0)
		dsu_register_temporary(cache->temporary);
	return cache->fd >= 0;
}

static void close_file(struct dsu_ctf_cache *cache)
{
	if (cache->fd >= 0 && cache->temporary)
		dsu_remove_tree(cache->temporary);
	if (cache->fd >= 0)
		close(cache->fd);
	cache->fd = -1;
	cache->state = DSU_CTF_NO_ENTRY;
}

void dsu_ctf_cache_open(struct dsu_ctf_reading *reading, int64_t since_ns)
{
	const char *wanted = secure_getenv("DSU_CACHE_SIZE");
	struct dsu_ctf_cache *cache = &reading->cache;
	struct stamp stamp = stamp_of(reading);

	if (!wanted || !dsu_parse_size(wanted, &cache->total_max))
		cache->total_max = TOTAL_DEFAULT;
	if (!cache->total_max || stamp.bytes < INPUT_MIN || stamp.settled_ns > since_ns ||
	    limit_on(RLIMIT_NOFILE) < DESCRIPTORS_MIN)
		return;
	cache->key = stamp.key;
	cache->folder = find_folder();
	if (cache->folder)
		cache->path = dsu_format("%s/%016" PRIx64 ENDING, cache->folder, stamp.key.low);
	if (!cache->path)
		return;
	if (open_old(cache)) {
		cache->state = DSU_CTF_OLD_ENTRY;
		return;
	}
	close_file(cache);
	if (open_new(cache))
		cache->state = DSU_CTF_NEW_ENTRY;
}

static void put_stream(struct dsu_ctf_buffer *out, const struct dsu_ctf_stream *stream)
{
	dsu_ctf_put(out, &stream->facts, sizeof(stream->facts));
	dsu_ctf_put_number(out, !!stream->classes);
	dsu_ctf_put_number(out, stream->number);
	dsu_ctf_put_number(out, stream->has_cpus_in_events);
	dsu_ctf_put_number(out, stream->cpus.count);
	dsu_vector_for_each(cpu, &stream->cpus)
		dsu_ctf_put_number(out, *cpu);
	dsu_ctf_put_number(out, stream->blocks.count);
	dsu_vector_for_each(block, &stream->blocks) {
		dsu_ctf_put_number(out, block->offset);
		dsu_ctf_put_number(out, block->sum);
		dsu_ctf_put_number(out, block->size);
		dsu_ctf_put_number(out, block->last_time);
		dsu_ctf_put_number(out, block->records);
		dsu_ctf_put_number(out, block->has_damage);
	}
}

static bool load_stream(struct dsu_ctf_cursor *in, struct dsu_ctf_stream *stream)
{
	const struct dsu_ctf_stream_facts *facts = dsu_ctf_take(in, sizeof(*facts));
	struct dsu_ctf_trace *trace = stream->trace;
	bool stored = true;

	if (!facts)
		return false;
	stream->facts = *facts;
	if (dsu_ctf_take_number(in))
		dsu_ctf_identify_stream(stream, facts);
	else if (facts->file < trace->files.count)
		dsu_ctf_list_packets(trace, trace->files.items[facts->file], stream,
				     &stream->packets);
	stream->number = (ssize_t)dsu_ctf_take_number(in);
	stream->has_cpus_in_events = dsu_ctf_take_number(in);
	for (uint64_t left = dsu_ctf_take_number(in); stored && left && !in->failed; left--)
		stored = dsu_numbers_add(&stream->cpus, dsu_ctf_take_number(in));
	for (uint64_t left = dsu_ctf_take_number(in); stored && left && !in->failed; left--) {
		struct dsu_ctf_block block = { .offset = dsu_ctf_take_number(in) };

		block.sum = dsu_ctf_take_number(in);
		block.size = dsu_ctf_take_number(in);
		block.last_time = dsu_ctf_take_number(in);
		block.records = dsu_ctf_take_number(in);
		block.has_damage = dsu_ctf_take_number(in);
		stored = dsu_vector_push(&stream->blocks, block);
	}
	stream->ended = true;
	return stored;
}

static void put_trace(struct dsu_ctf_buffer *out, const struct dsu_ctf_trace *trace)
{
	dsu_ctf_put_number(out, trace->descriptions.count);
	dsu_vector_for_each(record, &trace->descriptions)
		dsu_ctf_put(out, *record, sizeof(**record) + (*record)->size);
	dsu_ctf_put_number(out, trace->streams.count);
	dsu_vector_for_each(stream, &trace->streams)
		put_stream(out, *stream);
}

void dsu_ctf_cache_load(struct dsu_ctf_trace *trace)
{
	struct dsu_ctf_cursor *in = &trace->reading->cache.cursor;
	const struct dsu_ctf_record *record;

	for (uint64_t left = dsu_ctf_take_number(in); left && (record = dsu_ctf_take_record(in));
	     left--)
		dsu_ctf_take_description(trace, record);
	for (uint64_t left = dsu_ctf_take_number(in); left; left--) {
		struct dsu_ctf_stream *stream = dsu_ctf_new_stream(trace);

		if (!stream || !load_stream(in, stream)) {
			trace->timeline->out_of_memory = true;
			return;
		}
	}
}

bool dsu_ctf_cache_read(struct dsu_ctf_cache *cache, const struct dsu_ctf_block *block, void *data)
{
	if (dsu_read_at(cache->fd, data, block->size, block->offset) == (ssize_t)block->size &&
	    dsu_key_of(data, block->size).low == block->sum)
		return true;
	unlink(cache->path);
	return false;
}

static bool append(struct dsu_ctf_cache *cache, const void *data, size_t size)
{
	cache->size += size;
	return cache->size <= cache->size_max && !dsu_write_all(cache->fd, data, size);
}

void dsu_ctf_cache_write(struct dsu_ctf_cache *cache, struct dsu_ctf_block *block)
{
	if (cache->state != DSU_CTF_NEW_ENTRY)
		return;
	block->offset = cache->size;
	block->sum = dsu_key_of(block->data, block->size).low;
	if (!append(cache, block->data, block->size))
		close_file(cache);
}

struct entry {
	int64_t used_ns;
	uint64_t size;
	char name[32];
};

static int by_last_use(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct entry *)b)->used_ns, ((const struct entry *)a)->used_ns);
}

/* This removes the entries that were used longest ago, until the new one fits. */
static void make_room(const struct dsu_ctf_cache *cache)
{
	DIR *folder = opendir(cache->folder);
	DSU_VECTOR(struct entry) entries = { 0 };
	uint64_t total = cache->size;

	for (const struct dirent *each; folder && (each = readdir(folder));) {
		const char *ending = strrchr(each->d_name, '.');
		struct entry entry;
		struct stat st;

		if (!ending || strcmp(ending, ENDING) != 0 ||
		    strlen(each->d_name) >= sizeof(entry.name) ||
		    (cache->temporary && !strcmp(each->d_name, basename(cache->temporary))) ||
		    fstatat(dirfd(folder), each->d_name, &st, AT_SYMLINK_NOFOLLOW))
			continue;
		entry.used_ns = st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec;
		entry.size = st.st_size;
		memcpy(entry.name, each->d_name, strlen(each->d_name) + 1);
		if (!dsu_vector_push(&entries, entry))
			break;
	}
	dsu_vector_sort(&entries, by_last_use);
	for (size_t i = 0; i < entries.count; i++) {
		total += entries.items[i].size;
		if (total > cache->total_max || i + 1 >= ENTRIES_MAX)
			unlinkat(dirfd(folder), entries.items[i].name, 0);
	}
	free(entries.items);
	if (folder)
		closedir(folder);
}

void dsu_ctf_cache_commit(struct dsu_ctf_reading *reading)
{
	struct dsu_ctf_cache *cache = &reading->cache;
	struct dsu_ctf_buffer directory = { 0 };
	struct footer footer;
	char link[32];

	if (cache->state != DSU_CTF_NEW_ENTRY)
		return;
	dsu_vector_for_each(trace, &reading->traces) {
		if ((*trace)->view.bytes.count)
			put_trace(&directory, *trace);
	}
	footer = (struct footer){ stamp_of(reading).key,
				  dsu_key_of(directory.bytes.items, directory.bytes.count),
				  directory.bytes.count };
	/* A trace that has changed meanwhile has another key. */
	if (!directory.failed && !memcmp(&footer.key, &cache->key, sizeof(cache->key)) &&
	    append(cache, directory.bytes.items, directory.bytes.count) &&
	    append(cache, &footer, sizeof(footer))) {
		unlink(cache->path);
		make_room(cache);
		snprintf(link, sizeof(link), "/proc/self/fd/%d", cache->fd);
		if (cache->temporary ?
			    rename(cache->temporary, cache->path) :
			    linkat(AT_FDCWD, link, AT_FDCWD, cache->path, AT_SYMLINK_FOLLOW))
			cache->size = 0;
	}
	free(directory.bytes.items);
	close_file(cache);
}

void dsu_ctf_cache_abandon(struct dsu_ctf_cache *cache)
{
	if (cache->state == DSU_CTF_NEW_ENTRY)
		close_file(cache);
}

void dsu_ctf_cache_close(struct dsu_ctf_cache *cache)
{
	close_file(cache);
	free(cache->folder);
	free(cache->path);
	free(cache->temporary);
	free(cache->directory);
}
