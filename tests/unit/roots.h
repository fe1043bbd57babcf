/* SPDX-License-Identifier: MIT */
/* Listed events of threads that wait for each other, and the root of their slowest a:job. */
#ifndef ROOTS_H
#define ROOTS_H

#include "report/root_rows.h"
#include "rtos.h"

/* clang-format off */
#define AT(ts, thread) " " #ts " #" #thread " "
#define CALL(in, out, thread, name, fields, result) \
	AT(in, thread) name "__in " fields ";" AT(out, thread) name "__out result=" #result ";"
#define LOCK_IN(ts, thread, mutex) AT(ts, thread) "pthread:pthread_mutex_lock__in mutex=" #mutex ";"
#define LOCK_OUT(ts, thread) AT(ts, thread) "pthread:pthread_mutex_lock__out result=0;"
#define LOCK(ts, thread, mutex) LOCK_IN(ts, thread, mutex) LOCK_OUT(ts, thread)
#define UNLOCK(ts, thread, mutex) CALL(ts, ts, thread, "pthread:pthread_mutex_unlock", "mutex=" #mutex, 0)
#define TRY(ts, result) CALL(ts, ts, 1, "pthread:pthread_mutex_trylock", "mutex=10", result)
#define POST(ts, thread, sem) CALL(ts, ts, thread, "pthread:sem_post", "sem=" #sem, 0)
#define WAIT_IN(ts, thread, sem) AT(ts, thread) "pthread:sem_wait__in sem=" #sem ";"
#define WAIT_OUT(ts, thread, result) AT(ts, thread) "pthread:sem_wait__out result=" #result ";"
#define COND_IN(ts, thread) AT(ts, thread) "pthread:pthread_cond_wait__in cond=50 mutex=51;"
#define COND_OUT(ts, thread) AT(ts, thread) "pthread:pthread_cond_wait__out result=0;"
#define BROADCAST(ts, thread) CALL(ts, ts, thread, "pthread:pthread_cond_broadcast", "cond=50", 0)
#define IN(ts, thread, span) AT(ts, thread) "a:" #span "__in;"
#define OUT(ts, thread, span) AT(ts, thread) "a:" #span "__out;"
/* The first request is the typical one. Any call of theirs shows that pthreads are traced. */
#define BLIND "1 @pid7 #1 a:job__in; 2 #1 a:job__out;"
#define TRACED BLIND WAIT_IN(3, 9, 99) WAIT_OUT(3, 9, 0)
#define SWITCH(ts, cpu, from, state, to) \
	" " #ts " @kernel/cpu" #cpu " #" #from " sched_switch prev_tid=" #from " prev_state=" #state " next_tid=" #to ";"
#define WAKING(ts, cpu, by, thread) " " #ts " @kernel/cpu" #cpu " #" #by " sched_waking tid=" #thread ";"
#define USER(ts, thread, event) " " #ts " @user/cpu0 #" #thread " a:" #event ";"
/* clang-format on */

/* @expected is the root's kind, name and thread; @doubt is a part of its doubt, or NULL. */
static void assert_root(const char *text, const char *expected, const char *doubt)
{
	static struct dsu_request_history history;
	static struct dsu_requests requests;
	__autojson json_object *row = NULL;
	struct dsu_query query = { 0 };
	struct dsu_reading first, second;
	struct dsu_baseline baseline;
	dsu_path typical, path;
	struct dsu_root root;
	char found[256];

	open_listed(&first, text, &query);
	open_listed(&second, text, &query);
	must(dsu_requests_find(&requests, &first,
			       &(struct dsu_request_choice){ "a:job", .slowest = 1 }));
	must(dsu_history_read(&history, &second, &requests, 1));
	must(dsu_path_find(&typical, &history, &requests.typical));
	must(dsu_baseline_find(&baseline, &history, &typical));
	must(dsu_path_find(&path, &history, requests.chosen));
	must(dsu_root_find(&root, &history, requests.chosen, &path, &baseline));
	row = dsu_root_row(&root);
	free(typical.items);
	free(path.items);
	dsu_baseline_free(&baseline);
	dsu_history_free(&history);
	dsu_reading_close(&second);
	dsu_reading_close(&first);

	snprintf(found, sizeof(found), "%s %s #%" PRId64, dsu_json_text_at(row, "kind"),
		 dsu_json_text_at(row, "name"), dsu_json_number_at(row, "thread_id"));
	if (strcmp(found, expected) != 0 ||
	    (doubt ? !strstr(dsu_json_text_at(row, "doubt"), doubt) :
		     *dsu_json_text_at(row, "doubt")))
		fail_msg("not %s: %s", expected, dsu_json_string(row));
}

#endif
