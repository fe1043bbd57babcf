/* SPDX-License-Identifier: MIT */
#ifndef DSU_BASE_FILE_H
#define DSU_BASE_FILE_H

#include <sys/uio.h>
#include "base/error.h"
#include "base/temporary.h"

/* Write all of @parts, which is used up on the way. Gives 0 or an errno. */
int dsu_write_parts(int fd, struct iovec *parts, int count);
int dsu_write_all(int fd, const void *data, size_t size);

/* Gives the bytes read, fewer than @size only at the file's end, or -1. */
ssize_t dsu_read_at(int fd, void *buf, size_t size, uint64_t offset);

/* Open a regular file for reading. Anything else is refused without waiting for it. */
struct dsu_error *dsu_open_regular(const char *path, int *fd, uint64_t *size);

/* A recording has a file for each traced process. Children inherit the new limit. */
void dsu_allow_many_files(void);

/*
 * Mode, owner, links and extended attributes stay as they are, and after a failure the contents too.
 * Readers see the old contents or the new, unless the file has hard links: then it must keep its
 * size, and the bytes that differ are written in place.
 */
struct dsu_error *dsu_replace_file(const char *path, const void *data, size_t size);

static inline bool dsu_is_dot_entry(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

/* As dirname(), in a new string; NULL if memory is short. */
char *dsu_folder_of(const char *path);

/* This adds up the regular files that lie right in the folder. */
uint64_t dsu_folder_size(const char *path);

/* Refuse a @path that exists and is anything but an empty folder. */
struct dsu_error *dsu_require_unused_folder(const char *path);
/* Like mkdir -p. */
struct dsu_error *dsu_make_folder(const char *path);
struct dsu_error *dsu_make_folder_with_mode(const char *path, mode_t mode);

/* Our folder under $@variable, or else under @in_home; it is created. The caller frees *@path. */
struct dsu_error *dsu_user_folder(const char *variable, const char *in_home, char **path);
/* This gives $TMPDIR, or else /tmp. */
const char *dsu_scratch_folder(void);
/* This opens a new private file there, which has no name. It gives -1 and sets errno on failure. */
int dsu_open_nameless(void);
/* A new private folder for temporary files. The caller removes it, and frees the absolute *@path. */
struct dsu_error *dsu_make_scratch(char **path);
/* The same in @parent, with a name that begins with @prefix. Gives 0 or an errno. */
int dsu_make_temporary_folder(const char *parent, const char *prefix, char **path);
/* Copy at most @limit bytes of @from to the new file @to. */
struct dsu_error *dsu_copy_file(const char *from, const char *to, uint64_t limit);

/* Like cp -r, of folders and regular files. */
struct dsu_error *dsu_copy_tree(const char *from, const char *to);

/* @text as one word of a shell command, in a new string; NULL if memory is short. */
char *dsu_shell_word(const char *text);

/* The first line of @folder/@name, without its end, as a new string; NULL if there is none. */
char *dsu_read_line(const char *folder, const char *name);

/* Formats a path into a new string; NULL if memory is short. */
__printf(1, 2) char *dsu_format(const char *format, ...);

#endif
