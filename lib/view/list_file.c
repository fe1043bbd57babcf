// SPDX-License-Identifier: MIT
#include "view/list_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "base/table.h"
#include "report/destination.h"

#define FILE_SIZE_MAX (4 * 1024 * 1024)

/* This gives the value at the start of @text, or NULL, and moves *@rest behind it. */
static json_object *parse_value(json_tokener *tokener, const char *text, const char *end,
				const char **rest)
{
	json_object *value;

	json_tokener_reset(tokener);
	value = json_tokener_parse_ex(tokener, text, (int)(end - text));
	*rest = text + (value ? json_tokener_get_parse_end(tokener) : 1);
	return value;
}

static json_object *rescue_entries(json_tokener *tokener, const char *text, const char *end)
{
	json_object *entries = json_object_new_array();

	while (entries && (text = memchr(text, '{', end - text))) {
		json_object *entry = parse_value(tokener, text, end, &text);

		if (entry)
			json_object_array_add(entries, entry);
	}
	return entries;
}

static struct dsu_error *parse(struct dsu_list_file *list, const char *text, size_t size)
{
	json_tokener *tokener = json_tokener_new();
	const char *rest;

	if (!tokener)
		return dsu_no_memory();
	list->entries = parse_value(tokener, text, text + size, &rest);
	if (!json_object_is_type(list->entries, json_type_array) || rest != text + size) {
		json_object_put(list->entries);
		list->damaged_copy = dsu_format("%s.damaged-%08x", list->path,
						(unsigned int)dsu_key_of(text, size).low);
		list->entries = list->damaged_copy ? rescue_entries(tokener, text, text + size) :
						     NULL;
	}
	json_tokener_free(tokener);
	return list->entries ? NULL : dsu_no_memory();
}

static struct dsu_error *load(struct dsu_list_file *list)
{
	__autofree char *text = NULL;
	struct dsu_error *err = NULL;
	uint64_t size;
	int fd;

	if (access(list->path, F_OK) && errno == ENOENT)
		return parse(list, "[]", 2);
	DSU_TRY(dsu_open_regular(list->path, &fd, &size));
	if (size > FILE_SIZE_MAX)
		err = dsu_fail(DSU_ERROR_FORMAT, "%s: is too large for a list; move it away",
			       list->path);
	else if (!(text = malloc(size + 1)))
		err = dsu_no_memory();
	else if (dsu_read_at(fd, text, size, 0) != (ssize_t)size)
		err = dsu_fail_errno(errno, "%s", list->path);
	else
		err = size ? parse(list, text, size) : parse(list, "[]", 2);
	close(fd);
	return err;
}

static struct dsu_error *path_of(const char *name, const char *ending, char **path)
{
	__autofree char *folder = NULL;

	DSU_TRY(dsu_user_folder("XDG_STATE_HOME", ".local/state", &folder));
	*path = dsu_format("%s/%s%s", folder, name, ending);
	return *path ? NULL : dsu_no_memory();
}

bool dsu_list_file_exists(const char *name)
{
	__autofree char *path = NULL;

	dsu_error_free(path_of(name, ".json", &path));
	return path && !access(path, F_OK);
}

struct dsu_error *dsu_list_file_open(struct dsu_list_file *list, const char *name, bool will_write)
{
	__autofree char *lock = NULL;

	*list = (struct dsu_list_file){ .lock = -1 };
	DSU_TRY(path_of(name, ".json", &list->path));
	if (will_write) {
		DSU_TRY(path_of("", ".lock", &lock));
		/* Each opening has a lock of its own, so this holds between threads too. */
		list->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
		if (list->lock < 0 || TEMP_FAILURE_RETRY(flock(list->lock, LOCK_EX)))
			return dsu_fail_errno(errno, "%s", lock);
	}
	return load(list);
}

struct dsu_error *dsu_list_file_write(struct dsu_list_file *list)
{
	const char *text = dsu_json_string(list->entries);

	if (!text)
		return dsu_no_memory();
	if (list->damaged_copy) {
		unlink(list->damaged_copy);
		DSU_TRY(dsu_copy_file(list->path, list->damaged_copy, FILE_SIZE_MAX));
		chmod(list->damaged_copy, 0600);
	}
	return dsu_save_private_file(list->path, text);
}

void dsu_list_file_close(struct dsu_list_file *list)
{
	if (list->lock >= 0)
		close(list->lock);
	json_object_put(list->entries);
	free(list->damaged_copy);
	free(list->path);
}
