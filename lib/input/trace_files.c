// SPDX-License-Identifier: MIT
#include "input/trace_files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "capture/ftrace_format.h"
#include "capture/manifest.h"
#include "capture/parts.h"

#define HEAD_SIZE 8
#define TRACE_DAT_HEAD "\027\010Dtraci"

/* Packets of metadata in either byte order, the text of CTF 1.8, and CTF 2's JSON. */
static const char *const metadata_heads[] = { "\x57\x1d\xd1\x75", "\x75\xd1\x1d\x57", "/* CTF 1",
					      "\x1e{", NULL };
/* A capture, a CTF stream in either byte order, LTTng's index, and ftrace's two forms. */
static const char *const data_heads[] = {
	"DSUK", "\xc1\x1f\xfc\xc1", "\xc1\xfc\x1f\xc1", "\xc1\xf1\xdc\xc1", "DSUF", TRACE_DAT_HEAD,
	NULL
};

/* Gives false unless it is a regular file that can be read. */
static bool read_head(const char *path, char head[HEAD_SIZE + 1])
{
	uint64_t size;
	int fd = -1;

	memset(head, 0, HEAD_SIZE + 1);
	if (path)
		dsu_error_free(dsu_open_regular(path, &fd, &size));
	if (fd < 0)
		return false;
	dsu_read_at(fd, head, HEAD_SIZE, 0);
	close(fd);
	return true;
}

static bool begins_with_any(const char *head, const char *const *beginnings)
{
	while (*beginnings && strncmp(head, *beginnings, strlen(*beginnings)) != 0)
		beginnings++;
	return *beginnings;
}

/* Metadata that a full disk has left empty counts; other people's files of that name do not. */
static bool has_ctf_metadata(const char *folder, const char *relative)
{
	__autofree char *path = dsu_format("%s/%s", folder, relative);
	char head[HEAD_SIZE + 1];

	return read_head(path, head) && (!*head || begins_with_any(head, metadata_heads));
}

static bool ends_with(const char *path, const char *ending)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, ending);
}

bool dsu_is_named_as_capture(const char *path)
{
	return ends_with(path, ".dsu");
}

bool dsu_looks_like_trace_dat(const char *path)
{
	char head[HEAD_SIZE + 1];

	return read_head(path, head) && !strcmp(head, TRACE_DAT_HEAD);
}

bool dsu_is_placed_as_trace_file(const char *path)
{
	static const char *const names[] = { DSU_MANIFEST_NAME, "unpatched.txt", "metadata" };
	__autofree char *folder = dsu_folder_of(path);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(basename(path), names[i]))
			return true;
	}
	/* Babeltrace takes every file beside the metadata for a stream. */
	return !folder || dsu_is_named_as_capture(path) || ends_with(path, ".ftrace") ||
	       has_ctf_metadata(folder, "metadata") ||
	       (ends_with(path, ".idx") && has_ctf_metadata(folder, "../metadata"));
}

bool dsu_is_trace_file(const char *path)
{
	char head[HEAD_SIZE + 1];

	return dsu_is_placed_as_trace_file(path) ||
	       (read_head(path, head) &&
		(begins_with_any(head, metadata_heads) || begins_with_any(head, data_heads)));
}

static bool has_entry(const char *folder, const char *relative)
{
	__autofree char *path = dsu_format("%s/%s", folder, relative);

	return path && !access(path, F_OK);
}

/* Whether a recorder or a merge would have given the entry at @path its name. */
static bool is_named_as_part(const char *path)
{
	static const struct {
		const char *pattern, *holds;
	} folders[] = {
		{ "@(card+([0-9])|kernel|user)", "metadata" },
		{ DSU_FTRACE_FOLDER, DSU_FTRACE_METADATA },
		{ "*-+([0-9])", "card" },
		{ "ust", "uid" },
		{ "ust", "pid" },
	};
	const char *name = basename(path);

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (!fnmatch(folders[i].pattern, name, FNM_EXTMATCH) &&
		    has_entry(path, folders[i].holds))
			return true;
	}
	return !fnmatch("@(card|*-)+([0-9]).dsu", name, FNM_EXTMATCH);
}

/*
 * A job is known by a rank's manifest. LTTng's sessions, and what release 0.1.0 wrote, have no
 * mark, so any other file tells them from a working folder into which a part was copied.
 */
static bool holds_parts(const char *path, bool may_be_job)
{
	bool has_part = false, has_other_file = false, has_rank = false;
	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && !has_rank && (entry = readdir(folder));) {
		__autofree char *below = dsu_format("%s/%s", path, entry->d_name);

		if (!below || entry->d_name[0] == '.')
			continue;
		if (may_be_job && dsu_rank_number(entry->d_name) >= 0) {
			has_rank = has_entry(below, DSU_MANIFEST_NAME);
			has_part = has_part || holds_parts(below, false);
		} else if (is_named_as_part(below)) {
			has_part = true;
		} else if (entry->d_type == DT_REG) {
			has_other_file = has_other_file || !dsu_is_placed_as_trace_file(below);
		}
	}
	if (folder)
		closedir(folder);
	return has_rank || (has_part && !has_other_file);
}

bool dsu_is_trace_folder(const char *folder)
{
	return has_entry(folder, DSU_MANIFEST_NAME) || has_entry(folder, DSU_MERGED_MARK) ||
	       has_entry(folder, DSU_FTRACE_METADATA) || has_ctf_metadata(folder, "metadata") ||
	       holds_parts(folder, true);
}

bool dsu_holds_ctf(const char *folder)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	struct stat st;

	return path && !stat(path, &st) && S_ISREG(st.st_mode);
}

const char *dsu_rank_prefix(const char *path, int *length)
{
	const char *found = "";

	*length = 0;
	for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
		const char *digits = path + strlen("rank");

		if (!strncmp(path, "rank", strlen("rank")) && digits < slash &&
		    digits + strspn(digits, "0123456789") == slash) {
			found = path;
			*length = (int)(slash + 1 - path);
		}
	}
	return found;
}
