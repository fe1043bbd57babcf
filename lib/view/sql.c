// SPDX-License-Identifier: MIT
/* The routes of the tab SQL. The engine of the command query sees to it that a statement only reads. */
#include "view/analyses.h"

#include <errno.h>
#include <malloc.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include "sql/engine.h"
#include "sql/words.h"

/* These are for each statement's rows, for all statements' together, and for one text or blob. */
#define ROWS_MAX 10000
#define ANSWER_BYTES_MAX (16 << 20)
#define VALUE_BYTES_MAX (16 << 20)

/* The column thread_id is not the id that the chart knows a thread by. */
#define THREADS "SELECT id, tid, source FROM thread"
#define THREADS_MAX 100000

#define SCHEMA                                                                                \
	"SELECT value AS \"table\", (SELECT json_group_array(name) FROM "                     \
	"pragma_table_info(value)) AS columns FROM json_each('[\"event\", \"span\", "         \
	"\"thread\", \"state\", \"span_state\", \"flow\", \"counter\", \"loss\", \"trace\", " \
	"\"warning\"]')"

struct session {
	struct dsu_sql sql;
	/* The tables keep this, to make themselves again if they turn out damaged. */
	struct dsu_query query;
	json_object *warnings;
	/* The first is the page's connection, and the second says that the statements are over. */
	struct pollfd watched[2];
};

static __thread struct session *own_session;

static bool page_waits(const struct dsu_timeline *timeline, int64_t ts)
{
	struct pollfd connection = own_session->watched[0];

	(void)timeline, (void)ts;
	return poll(&connection, 1, 0) <= 0;
}

/* Stop hangs up, as do a page that is closed and the server's own end. */
static void *watch(void *context)
{
	struct session *session = context;

	while (poll(session->watched, ARRAY_SIZE(session->watched), -1) < 0 && errno == EINTR)
		continue;
	dsu_sql_stop(&session->sql, true);
	return NULL;
}

static void note_warning(const char *text, void *context)
{
	json_object_array_add(((struct session *)context)->warnings, dsu_json_text(text));
}

static struct dsu_error *load(struct dsu_exchange *exchange, struct session *session)
{
	struct dsu_server *server = exchange->server;
	/* Two readings at once would each start a decoder of CTF. */
	bool takes_turns = exchange->index->header.has_ctf;
	struct dsu_error *err;

	session->query = *server->query;
	session->query.on_progress = page_waits;
	if (takes_turns)
		pthread_mutex_lock(&server->reading_lock);
	err = dsu_sql_load(&session->sql, &session->query, server->counters);
	if (takes_turns)
		pthread_mutex_unlock(&server->reading_lock);
	return err;
}

/* Each result is followed by a comma, so the array of them ends with a null. */
static struct dsu_error *put_results(struct dsu_sql *sql, const char *text, uint64_t rows_max,
				     struct dsu_output *out)
{
	struct dsu_results results = { .out = out,
				       .style = DSU_RESULTS_PAGE,
				       .rows_max = rows_max,
				       .bytes_max = out->at - out->start + ANSWER_BYTES_MAX };
	struct dsu_error *err;

	dsu_put_char(out, '[');
	err = dsu_sql_run(sql, text, &results);
	dsu_put(out, "null]");
	return err;
}

static struct dsu_error *put_answer(struct session *session, const char *text,
				    struct dsu_output *out)
{
	dsu_put(out, "{\"results\":");
	DSU_TRY(put_results(&session->sql, text, ROWS_MAX, out));
	session->sql.warn = NULL;
	dsu_put(out, ",\"threads\":");
	DSU_TRY(put_results(&session->sql, THREADS, THREADS_MAX, out));
	dsu_put(out, ",\"warnings\":");
	dsu_put(out, dsu_json_string(session->warnings));
	dsu_put_char(out, '}');
	return NULL;
}

static struct dsu_error *run_watched(struct session *session, const char *text,
				     struct dsu_output *out)
{
	int over = eventfd(0, EFD_CLOEXEC), errnum;
	struct dsu_error *err;
	pthread_t watcher;

	session->watched[1] = (struct pollfd){ .fd = over, .events = POLLIN };
	errnum = over < 0 ? errno : pthread_create(&watcher, NULL, watch, session);
	err = errnum ? dsu_fail_errno(errnum, "cannot start the query") :
		       put_answer(session, text, out);
	if (!errnum) {
		eventfd_write(over, 1);
		pthread_join(watcher, NULL);
	}
	if (over >= 0)
		close(over);
	return err;
}

/* A failure that has a place in the text is an answer, so that the page can point to it. */
static struct dsu_error *put_mistake(struct dsu_exchange *exchange, struct dsu_error *err,
				     size_t offset)
{
	json_object *answer = json_object_new_object();

	exchange->answer.at = exchange->answer.start;
	dsu_json_set_text(answer, "mistake", dsu_error_message(err));
	dsu_json_set_number(answer, "offset", (int64_t)offset);
	dsu_answer_json(exchange, answer);
	dsu_error_free(err);
	return NULL;
}

static struct dsu_error *answer(struct dsu_exchange *exchange, struct session *session,
				const char *text)
{
	struct dsu_sql *sql = &session->sql;
	struct dsu_error *err;

	if (!*dsu_sql_statement_start(text))
		return dsu_fail(DSU_ERROR_USAGE, "Write a query, or choose one of the Examples.");
	DSU_TRY(dsu_sql_open(sql));
	sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, VALUE_BYTES_MAX);
	sql->warn = note_warning;
	sql->context = session;
	err = dsu_sql_check(sql, text);
	err = err ?: load(exchange, session);
	err = err ?: run_watched(session, text, &exchange->answer);
	if (err && sql->was_refused) {
		dsu_error_free(err);
		err = dsu_fail(DSU_ERROR_USAGE,
			       "a query can only read the trace, with SELECT, WITH or VALUES");
	}
	if (err && sql->fault >= text && sql->fault <= text + strlen(text))
		return put_mistake(exchange, err, sql->fault - text);
	return err;
}

struct dsu_error *dsu_answer_sql(struct dsu_exchange *exchange)
{
	const union MHD_ConnectionInfo *connection =
		MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	__autofree struct session *session = calloc(1, sizeof(*session));
	struct dsu_error *err;

	if (!session)
		return dsu_no_memory();
	session->warnings = json_object_new_array();
	session->watched[0] = (struct pollfd){ .fd = connection->connect_fd, .events = POLLRDHUP };
	own_session = session;
	err = answer(exchange, session, dsu_request_text(exchange, "text") ?: "");
	own_session = NULL;
	if (session->sql.db)
		dsu_sql_close(&session->sql);
	json_object_put(session->warnings);
	/* The next query may be in another thread, whose heap is not this one's. */
	malloc_trim(0);
	return err;
}

/* This reads nothing of the trace. */
struct dsu_error *dsu_answer_schema(struct dsu_exchange *exchange)
{
	struct dsu_results results = { .out = &exchange->answer, .style = DSU_RESULTS_JSON };
	struct dsu_sql sql;
	struct dsu_error *err = dsu_sql_open(&sql);

	err = err ?: dsu_sql_run(&sql, SCHEMA, &results);
	dsu_sql_close(&sql);
	return err;
}
