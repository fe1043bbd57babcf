// SPDX-License-Identifier: MIT
/* LTTng's consumer tells nobody when it cannot write. So the disk and the files are watched. */
#include "record/lttng.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/ctf_flight.h"
#include "capture/ctf_index.h"

#define BALLAST_MAX (8 << 20)
#define BALLAST_SLICES 4
#define CONSUMER_FAILS_US 50000
/* The ballast takes at most one part in so many of the free space. */
#define BALLAST_SHARE 8
/* Few file systems give away their very last blocks. */
#define FULL_BELOW (16 << 10)
#define METADATA_MAGIC 0x75d11d57

struct walk {
	const struct dsu_lttng *lttng;
	int64_t stopped_at;
	uint64_t size;
	struct dsu_error *err;
};

static void for_each_file(struct walk *walk, void (*visit)(struct walk *, const FTSENT *))
{
	FTS *tree =
		fts_open((char *[]){ walk->lttng->folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	for (const FTSENT *entry; tree && !walk->err && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F)
			visit(walk, entry);
	}
	if (tree)
		fts_close(tree);
}

static void add_size(struct walk *walk, const FTSENT *file)
{
	walk->size += file->fts_statp->st_size;
}

uint64_t dsu_lttng_trace_size(const struct dsu_lttng *lttng)
{
	struct walk walk = { .lttng = lttng };

	for_each_file(&walk, add_size);
	return walk.size;
}

uint64_t dsu_lttng_free_space(const struct dsu_lttng *lttng)
{
	__autofree char *path = strdup(lttng->folder);
	struct statvfs disk;

	if (!path || statvfs(dirname(path), &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
}

bool dsu_lttng_disk_is_full(const struct dsu_lttng *lttng)
{
	bool full = dsu_lttng_free_space(lttng) < FULL_BELOW;

	lttng->watch->disk_was_full |= full;
	return full;
}

/* The name of a snapshot ends with its number. */
static unsigned long snapshot_number(const char *name)
{
	return strtoul((strrchr(name, '-') ?: "-") + 1, NULL, 10);
}

void dsu_lttng_remove_last_snapshot(const struct dsu_lttng *lttng)
{
	__autofree char *last = NULL;
	DIR *folder = opendir(lttng->folder);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (dsu_is_dot_entry(entry->d_name) ||
		    (last && snapshot_number(entry->d_name) < snapshot_number(last)))
			continue;
		free(last);
		last = dsu_format("%s/%s", lttng->folder, entry->d_name);
	}
	if (folder)
		closedir(folder);
	if (last)
		dsu_remove_tree(last);
}

struct dsu_error *dsu_lttng_check_disk(const struct dsu_lttng *lttng)
{
	dsu_lttng_disk_is_full(lttng);
	if (!lttng->watch->disk_was_full)
		return NULL;
	return dsu_fail(
		DSU_ERROR_SYSTEM,
		"%s: %s; the disk is full, and LTTng's trace holds only what had room. Free "
		"some space, or name another disk with -o",
		lttng->folder, strerror(ENOSPC));
}

/* The recording goes on without it if this fails. */
void dsu_lttng_take_ballast(struct dsu_lttng *lttng)
{
	__autofree char *path = dsu_format("%s-XXXXXX", lttng->folder);
	off_t size = (off_t)MIN(dsu_lttng_free_space(lttng) / BALLAST_SHARE, BALLAST_MAX);

	lttng->metadata_room = size / BALLAST_SLICES;
	lttng->ballast = path ? mkostemp(path, O_CLOEXEC) : -1;
	if (lttng->ballast < 0)
		return;
	unlink(path);
	posix_fallocate(lttng->ballast, 0, size);
}

/* The guardian has the file open too, so closing it would free nothing. */
static bool shed_ballast(const struct dsu_lttng *lttng, off_t size)
{
	off_t left = lseek(lttng->ballast, 0, SEEK_END);

	return left > 0 && !ftruncate(lttng->ballast, MAX(left - size, 0));
}

void dsu_lttng_drop_ballast(struct dsu_lttng *lttng)
{
	if (lttng->ballast < 0)
		return;
	shed_ballast(lttng, BALLAST_MAX);
	close(lttng->ballast);
	lttng->ballast = -1;
}

static int open_if_metadata(const FTSENT *file)
{
	return strcmp(file->fts_name, "metadata") ?
		       -1 :
		       open(file->fts_path, O_RDWR | O_APPEND | O_CLOEXEC);
}

static void reserve(struct walk *walk, const FTSENT *file)
{
	off_t end = file->fts_statp->st_size, room = walk->lttng->metadata_room;
	int fd = open_if_metadata(file);

	if (fd < 0)
		return;
	/*
	 * The consumer may take what is shed, but it gives a stream up after a write that fails. So
	 * it gets time to fail, and there is more than one try.
	 */
	while (fallocate(fd, FALLOC_FL_KEEP_SIZE, end, room) &&
	       (errno == ENOSPC || errno == EDQUOT || walk->lttng->watch->disk_was_full)) {
		dsu_lttng_disk_is_full(walk->lttng);
		usleep(CONSUMER_FAILS_US);
		if (!shed_ballast(walk->lttng, room))
			break;
	}
	close(fd);
}

void dsu_lttng_keep_room(const struct dsu_lttng *lttng)
{
	if (!lttng->metadata_room)
		return;
	dsu_lttng_disk_is_full(lttng);
	for_each_file(&(struct walk){ .lttng = lttng }, reserve);
}

static void trim(struct walk *walk, const FTSENT *file)
{
	int fd = open_if_metadata(file);

	if (fd < 0)
		return;
	walk->size += !ftruncate(fd, file->fts_statp->st_size);
	close(fd);
}

void dsu_lttng_trim_metadata(const struct dsu_lttng *lttng)
{
	if (lttng->metadata_room)
		for_each_file(&(struct walk){ .lttng = lttng }, trim);
}

/* This is the header of each packet of CTF 1.8's metadata. */
struct metadata_head {
	uint32_t magic;
	uint8_t uuid[16];
	uint32_t checksum, content_bits, packet_bits;
	uint8_t schemes[3], major, minor;
} __attribute__((packed));

static void label(struct walk *walk, const FTSENT *file)
{
	struct {
		struct metadata_head head;
		char text[80];
	} packet;
	int fd = open_if_metadata(file), errnum = 0;
	size_t size;

	if (fd < 0)
		return;
	size = sizeof(packet.head) + sprintf(packet.text,
					     "\nenv {\n\t" DSU_CTF_FLIGHT
					     " = 1;\n\t" DSU_CTF_SKIPS_END " = %d;\n};\n",
					     walk->lttng->skips_the_end);
	if (read(fd, &packet.head, sizeof(packet.head)) == sizeof(packet.head) &&
	    packet.head.magic == METADATA_MAGIC && packet.head.major == 1) {
		packet.head.content_bits = packet.head.packet_bits = size * CHAR_BIT;
		errnum = dsu_write_all(fd, &packet, size);
	}
	if (errnum && !ftruncate(fd, file->fts_statp->st_size))
		dsu_lttng_disk_is_full(walk->lttng);
	if (errnum)
		walk->err = dsu_fail_errno(errnum, "%s", file->fts_path);
	close(fd);
}

struct dsu_error *dsu_lttng_label_snapshots(const struct dsu_lttng *lttng)
{
	struct walk walk = { .lttng = lttng };

	for_each_file(&walk, label);
	return walk.err;
}

/*
 * The stop ends a packet in each of the programs' streams, even an empty one. That proves nothing if
 * LTTng has another clock than ours, or for the kernel, whose CPUs may be offline.
 */
static bool reaches_the_stop(const struct walk *walk, const char *path,
			     const struct dsu_ctf_index *index)
{
	uint64_t last;

	if (strncmp(path + strlen(walk->lttng->folder), "/ust/", strlen("/ust/")) != 0)
		return true;
	if (!index->entries.count)
		return false;
	last = index->entries.items[index->entries.count - 1].facts[DSU_CTF_END];
	return last >= (uint64_t)walk->stopped_at || last < (uint64_t)walk->lttng->started_at;
}

static void check_file(struct walk *walk, const FTSENT *file)
{
	__autofree char *folder = strndup(file->fts_path, file->fts_pathlen - file->fts_namelen);
	uint64_t size = file->fts_statp->st_size;
	struct dsu_ctf_index index = { 0 };
	bool whole = size;

	if (!strcmp(file->fts_parent->fts_name, "index"))
		return;
	if (folder && strcmp(file->fts_name, "metadata") != 0) {
		dsu_ctf_read_index(folder, file->fts_name, &index);
		whole = index.exists && !index.damaged && index.size == size &&
			reaches_the_stop(walk, file->fts_path, &index);
		free(index.entries.items);
	}
	if (!whole)
		walk->err = dsu_fail(
			DSU_ERROR_SYSTEM,
			"%s: LTTng could not write all of it. Either a program was killed in the "
			"middle of an event, or a disk was full, or a quota was reached",
			file->fts_path);
}

struct dsu_error *dsu_lttng_check_streams(const struct dsu_lttng *lttng, int64_t stopped_at)
{
	struct walk walk = { .lttng = lttng, .stopped_at = stopped_at };

	dsu_lttng_disk_is_full(lttng);
	for_each_file(&walk, check_file);
	return walk.err;
}
