// SPDX-License-Identifier: MIT
#include "sql/database.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "sql/engine.h"

/* The file is moved to its place only when it is whole, so it needs no journal. */
static const char opening[] =
	"PRAGMA main.page_size = 16384; PRAGMA main.journal_mode = OFF;"
	"PRAGMA main.synchronous = OFF; PRAGMA main.secure_delete = OFF; BEGIN;";

/* A thread's states follow one another, so those of a span are a range of ids. */
static const char closing[] =
	"CREATE INDEX main.state_by_begin ON state(thread_id, ts);"
	"CREATE INDEX main.state_by_end ON state(thread_id, end_ts);" DSU_SPAN_STATE_VIEW(
		"t.id BETWEEN "
		"(SELECT id FROM state WHERE thread_id = s.thread_id AND end_ts > s.ts "
		"ORDER BY end_ts LIMIT 1) AND "
		"(SELECT id FROM state WHERE thread_id = s.thread_id AND ts < s.end_ts "
		"ORDER BY ts DESC LIMIT 1)") "; COMMIT;";

static int copy_table(sqlite3 *db, enum dsu_table_id table)
{
	char *declaration = dsu_sql_declaration(table, "");
	const char *name = dsu_schemas[table].name;
	__autofree char *text =
		declaration ?
			dsu_format(
				"%s; INSERT INTO main.%s SELECT * FROM temp.%s; DROP TABLE temp.%s",
				declaration, name, name, name) :
			NULL;

	sqlite3_free(declaration);
	return text ? sqlite3_exec(db, text, NULL, NULL, NULL) : SQLITE_NOMEM;
}

struct dsu_error *dsu_write_database(struct dsu_sql_tables *tables, const char *path)
{
	/* A name that begins with "file:" or a colon would mean something else to SQLite. */
	__autofree char *plain = dsu_format("%s%s", *path == '/' ? "" : "./", path);
	struct dsu_error *err = NULL;
	sqlite3 *db = NULL;
	int code = !plain ? SQLITE_NOMEM :
			    sqlite3_open_v2(plain, &db,
					    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
						    SQLITE_OPEN_NOMUTEX,
					    "unix-none");

	code = code ?: sqlite3_exec(db, "PRAGMA temp_store = FILE", NULL, NULL, NULL);
	code = code ?: dsu_sql_add_tables(db, "temp", tables);
	code = code ?: sqlite3_exec(db, opening, NULL, NULL, NULL);
	for (int table = 0; !code && table < DSU_TABLE_COUNT; table++)
		code = copy_table(db, table);
	code = code ?: sqlite3_exec(db, closing, NULL, NULL, NULL);
	if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
		err = dsu_fail_errno(code == SQLITE_FULL      ? ENOSPC :
				     sqlite3_system_errno(db) ?:
								EIO,
				     "%s", path);
	else if (code)
		err = dsu_sql_failure(db, tables, code);
	sqlite3_close(db);
	return err;
}

static struct dsu_error *pass_on(const char *from, struct dsu_output *out)
{
	char part[64 * 1024];
	uint64_t size;
	int fd;

	DSU_TRY(dsu_open_regular(from, &fd, &size));
	for (uint64_t done = 0; done < size && !out->errnum; done += sizeof(part)) {
		size_t wanted = MIN(size - done, sizeof(part));

		if (dsu_read_at(fd, part, wanted, done) == (ssize_t)wanted)
			dsu_put_bytes(out, part, wanted);
		else
			out->errnum = EIO;
	}
	close(fd);
	return dsu_output_flush(out);
}

struct dsu_error *dsu_stream_database(struct dsu_sql_tables *tables, struct dsu_output *out)
{
	__autofree char *folder = NULL, *path = NULL;
	struct dsu_error *err;

	DSU_TRY(dsu_make_scratch(&folder));
	path = dsu_format("%s/tables.sqlite", folder);
	err = path ? dsu_write_database(tables, path) ?: pass_on(path, out) : dsu_no_memory();
	dsu_remove_tree(folder);
	return err;
}
