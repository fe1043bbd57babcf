// SPDX-License-Identifier: MIT
#include "base/cache.h"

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
#include "base/vector.h"

#define TOTAL_DEFAULT (4ULL << 30)
#define ENTRIES_MAX 256
/* Less is decoded in no time. */
#define INPUT_MIN (128 * 1024)
/* With fewer descriptors, the reader needs them all for other things. */
#define DESCRIPTORS_MIN 32
/* A file system stamps a change with a time that may be so much too early. */
#define FINE_TICK_NS (20 * NSEC_PER_MSEC)
#define COARSE_TICK_NS (2 * NSEC_PER_SEC)

void dsu_stamp_mix(struct dsu_stamp *stamp, const void *data, size_t size)
{
	struct dsu_key both[] = { stamp->key, dsu_key_of(data, size) };

	stamp->key = dsu_key_of(both, sizeof(both));
}

/* The time of a file's last change of status cannot be set back, unlike that of its contents. */
void dsu_stamp_file(struct dsu_stamp *stamp, const char *path)
{
	struct stat st = { 0 };
	int64_t changed_ns;

	if (!path || stat(path, &st))
		return;
	changed_ns = (int64_t)((uint64_t)st.st_ctim.tv_sec * NSEC_PER_SEC + st.st_ctim.tv_nsec);
	dsu_stamp_mix(stamp,
		      (uint64_t[]){ st.st_dev, st.st_ino, st.st_size, st.st_mtim.tv_sec,
				    st.st_mtim.tv_nsec, changed_ns },
		      6 * sizeof(uint64_t));
	stamp->bytes += st.st_size;
	stamp->settled_ns =
		MAX(stamp->settled_ns,
		    dsu_sum_ns(changed_ns, st.st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS));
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

bool dsu_cache_locate(struct dsu_cache_entry *entry, const struct dsu_stamp *stamp,
		      int64_t since_ns, const char *ending)
{
	const char *wanted = secure_getenv("DSU_CACHE_SIZE");

	if (!wanted || !dsu_parse_size(wanted, &entry->total_max))
		entry->total_max = TOTAL_DEFAULT;
	if (!entry->total_max || stamp->bytes < INPUT_MIN || stamp->settled_ns > since_ns ||
	    limit_on(RLIMIT_NOFILE) < DESCRIPTORS_MIN)
		return false;
	entry->folder = find_folder();
	if (entry->folder)
		entry->path =
			dsu_format("%s/%016" PRIx64 "%s", entry->folder, stamp->key.low, ending);
	return entry->path;
}

/* It leaves half of the disk's room to others, and stays below the size at which a signal comes. */
int dsu_cache_create(struct dsu_cache_entry *entry)
{
	const char *ending = strrchr(entry->path, '.');
	struct statvfs disk;
	int fd;

	if (statvfs(entry->folder, &disk))
		return -1;
	entry->size_max = MIN(MIN(entry->total_max, limit_on(RLIMIT_FSIZE)),
			      (uint64_t)disk.f_bavail * disk.f_frsize / 2);
	fd = open(entry->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		return fd;
	entry->temporary = dsu_format("%s/XXXXXX%s", entry->folder, ending);
	fd = entry->temporary ? mkostemps(entry->temporary, (int)strlen(ending), O_CLOEXEC) : -1;
	if (fd >= 0) {
		dsu_register_temporary(entry->temporary);
	} else {
		free(entry->temporary);
		entry->temporary = NULL;
	}
	return fd;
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
static void make_room(const struct dsu_cache_entry *cache, uint64_t total)
{
	DIR *folder = opendir(cache->folder);
	DSU_VECTOR(struct entry) entries = { 0 };

	for (const struct dirent *each; folder && (each = readdir(folder));) {
		const char *ending = strrchr(each->d_name, '.');
		struct entry entry;
		struct stat st;

		if (!ending ||
		    (strcmp(ending, DSU_CACHED_EVENTS) != 0 &&
		     strcmp(ending, DSU_CACHED_TABLES) != 0) ||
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

void dsu_cache_publish(struct dsu_cache_entry *entry, int fd, uint64_t size)
{
	char link[32];

	unlink(entry->path);
	make_room(entry, size);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	/* If another command has been quicker, its entry is as good. */
	if (entry->temporary ? rename(entry->temporary, entry->path) :
			       linkat(AT_FDCWD, link, AT_FDCWD, entry->path, AT_SYMLINK_FOLLOW))
		dsu_cache_discard(entry);
}

void dsu_cache_discard(struct dsu_cache_entry *entry)
{
	if (entry->temporary)
		dsu_remove_tree(entry->temporary);
	free(entry->temporary);
	entry->temporary = NULL;
}

void dsu_cache_entry_free(struct dsu_cache_entry *entry)
{
	dsu_cache_discard(entry);
	free(entry->folder);
	free(entry->path);
	*entry = (struct dsu_cache_entry){ 0 };
}
