// SPDX-License-Identifier: MIT
/* Babeltrace refuses a whole trace for one bad stream, so it is shown a folder without those. */
#include "timeline/ctf.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

/* The index that LTTng writes beside each stream; big-endian. */
struct index_header {
	uint32_t magic, major, minor, entry_size;
};

struct index_entry {
	uint64_t offset, bits;
};

/* Where the last packet that lies wholly in @size bytes ends, by the index; else 0. */
static uint64_t whole_packets(const char *folder, const char *name, uint64_t size)
{
	__autofree char *path = dsu_format("%s/index/%s.idx", folder, name);
	FILE *index = path ? fopen(path, "re") : NULL;
	struct index_header header;
	struct index_entry entry;
	uint64_t end = 0;

	if (!index)
		return 0;
	if (fread(&header, sizeof(header), 1, index) &&
	    be32toh(header.entry_size) >= sizeof(entry)) {
		while (fread(&entry, sizeof(entry), 1, index) && be64toh(entry.offset) == end &&
		       dsu_fits(end, be64toh(entry.bits) / 8, size) &&
		       !fseek(index, (long)(be32toh(header.entry_size) - sizeof(entry)), SEEK_CUR))
			end += be64toh(entry.bits) / 8;
	}
	fclose(index);
	return end;
}

/* Where the last packet begins, by the magic number that most tracers put there; else 0. */
static uint64_t last_packet(const char *path)
{
	FILE *stream = fopen(path, "re");
	uint64_t start = 0, offset = 0;
	uint32_t word = 0;

	if (!stream)
		return 0;
	for (int byte; (byte = getc_unlocked(stream)) != EOF;) {
		word = word << CHAR_BIT | byte;
		offset++;
		if (word == DSU_CTF_MAGIC || word == __builtin_bswap32(DSU_CTF_MAGIC))
			start = offset - sizeof(word);
	}
	fclose(stream);
	return start;
}

static bool opens(const char *folder)
{
	const bt_component_source *source;
	bt_graph *graph;
	struct dsu_error *err =
		dsu_ctf_open_source(&(dsu_strings){ &folder, 1, 1 }, &graph, &source);

	bt_graph_put_ref(graph);
	dsu_error_free(err);
	return !err;
}

/* Each is tried alone in @trial, and moved to @kept if it opens. */
static void salvage_stream(struct dsu_ctf_trace *trace, const char *folder, const char *name,
			   const char *trial, const char *kept)
{
	__autofree char *path = dsu_format("%s/%s", folder, name);
	__autofree char *original = path ? realpath(path, NULL) : NULL;
	__autofree char *tried = dsu_format("%s/%s", trial, name);
	__autofree char *final = dsu_format("%s/%s", kept, name);
	struct stat st;
	uint64_t sound;

	if (!original || !tried || !final || stat(original, &st) || !S_ISREG(st.st_mode))
		return;
	if (!symlink(original, tried) && opens(trial) && !rename(tried, final))
		return;
	unlink(tried);
	sound = whole_packets(folder, name, st.st_size) ?: last_packet(original);
	if (sound)
		dsu_error_free(dsu_copy_file(original, tried, sound));
	if (!sound || !opens(trial) || rename(tried, final))
		sound = 0;
	unlink(tried);
	dsu_damage_report(&trace->timeline->damage, st.st_size - sound,
			  "%s: %" PRIu64 " bytes at offset %" PRIu64
			  " are cut short or damaged; the rest is read",
			  path, st.st_size - sound, sound);
}

static const char *new_folder(struct dsu_ctf_trace *trace, const char *folder, const char *use)
{
	char *path = dsu_timeline_own(trace->timeline, dsu_format("%s/%s%zu", trace->scratch, use,
								  trace->salvaged.count));
	__autofree char *metadata = dsu_format("%s/metadata", folder);
	__autofree char *original = metadata ? realpath(metadata, NULL) : NULL;
	__autofree char *link = path ? dsu_format("%s/metadata", path) : NULL;

	return original && link && !mkdir(path, 0700) && !symlink(original, link) ? path : NULL;
}

static struct dsu_error *salvage_folder(struct dsu_ctf_trace *trace, const char *folder)
{
	const char *trial = new_folder(trace, folder, "trial");
	const char *kept = new_folder(trace, folder, "kept");
	struct dirent **streams;
	int count;

	if (!trial || !kept || !opens(trial))
		return dsu_fail(DSU_ERROR_FORMAT, "%s: its metadata is damaged", folder);
	count = scandir(folder, &streams, dsu_ctf_is_stream, versionsort);
	if (count < 0)
		return dsu_fail_errno(errno, "%s", folder);
	for (int i = 0; i < count; i++) {
		salvage_stream(trace, folder, streams[i]->d_name, trial, kept);
		free(streams[i]);
	}
	free(streams);
	return dsu_vector_push(&trace->salvaged, kept) ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_ctf_salvage(struct dsu_ctf_trace *trace)
{
	trace->damaged = true;
	DSU_TRY(dsu_make_scratch(&trace->scratch));
	dsu_vector_for_each(folder, &trace->folders)
		DSU_TRY(salvage_folder(trace, *folder));
	return NULL;
}
