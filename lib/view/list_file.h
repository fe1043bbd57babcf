/* SPDX-License-Identifier: MIT */
/* A JSON array in a private file of the user's state folder, which several viewers may change at once. */
#ifndef DSU_VIEW_LIST_FILE_H
#define DSU_VIEW_LIST_FILE_H

#include "base/error.h"
#include "report/json.h"

struct dsu_list_file {
	char *path;
	json_object *entries;
	/* If the file is damaged, the entries are the whole ones in it, and writing keeps a copy here. */
	char *damaged_copy;
	int lock;
};

/*
 * This reads NAME.json; a missing or empty file is an empty list. With @will_write, other writers wait
 * until it is closed. The caller closes @list, also after a failure.
 */
struct dsu_error *dsu_list_file_open(struct dsu_list_file *list, const char *name, bool will_write);
/* After a failure or a crash the file is as it was. */
struct dsu_error *dsu_list_file_write(struct dsu_list_file *list);
void dsu_list_file_close(struct dsu_list_file *list);

bool dsu_list_file_exists(const char *name);

#endif
