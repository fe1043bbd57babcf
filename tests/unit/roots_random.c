// SPDX-License-Identifier: MIT
/* Whatever the threads seem to have done, a request's shares and its lag make up its whole time. */
#include "report/root_rows.h"
#include "rtos.h"

#define ROUNDS 300
#define EVENTS 400

/* Each takes one small number. No order is kept, so most traces are of programs that cannot be. */
static const char *const host_events[] = {
	"a:job__in n=%u",
	"a:job__out n=%u",
	"a:work__in n=%u",
	"a:work__out n=%u",
	"pthread:pthread_mutex_lock__in mutex=%u",
	"pthread:pthread_mutex_lock__out result=%u",
	"pthread:pthread_mutex_unlock__in mutex=%u",
	"pthread:pthread_mutex_unlock__out result=%u",
	"pthread:pthread_rwlock_rdlock__in lock=%u",
	"pthread:pthread_rwlock_rdlock__out result=%u",
	"pthread:pthread_cond_wait__in cond=2 mutex=%u",
	"pthread:pthread_cond_wait__out result=%u",
	"pthread:pthread_cond_broadcast__in cond=%u",
	"pthread:sem_post__in sem=%u",
	"pthread:sem_wait__in sem=%u",
	"pthread:sem_wait__out result=%u",
	"pthread:pthread_barrier_wait__in barrier=%u",
	"pthread:pthread_barrier_wait__out result=%u",
	"pthread:pthread_join__in tid=%u",
	"pthread:pthread_join__out result=%u",
	"openmp:GOMP_parallel__in region=%u",
	"openmp:GOMP_parallel__out n=%u",
	"openmp:region__in region=%u",
	"openmp:region__out n=%u",
	"dsu_queue:push_ENTER n=%u",
	"dsu_queue:push_EXIT card=0 direction=0 queue=1 result=0 sequence=%u",
	"dsu_queue:pop_ENTER n=%u",
	"dsu_queue:pop_EXIT card=0 direction=1 queue=1 result=0 sequence=%u",
};

static const char *const card_events[] = {
	"a:work__in n=%u",
	"a:work__out n=%u",
	"my_queue:pop_ENTER n=%u",
	"my_queue:pop_EXIT direction=0 size=8 result=0 queue=1 sequence=%u",
	"my_queue:push_ENTER n=%u",
	"my_queue:push_EXIT direction=1 size=8 result=0 queue=1 sequence=%u",
	"os:lock__in lock=%u",
	"os:lock__out lock=1 result=%u",
	"os:unlock lock=%u",
	"os:wake object=%u",
	"os:woken object=%u",
};

static char *random_trace(unsigned int seed)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int ts = 2;

	fputs("1 @pid7 #1 a:job__in n=0; 2 #1 a:job__out n=0", out);
	for (int i = 0; i < EVENTS; i++) {
		unsigned int place = rand_r(&seed) % 5, which = rand_r(&seed);

		ts += rand_r(&seed) % 20 ? rand_r(&seed) % 3 : 500;
		if (place < 3)
			fprintf(out, "; %d @pid7 #%u ", ts, place + 1);
		else
			fprintf(out, "; %d @node0/core%u #0 ", ts, place - 3);
		fprintf(out,
			place < 3 ? host_events[which % ARRAY_SIZE(host_events)] :
				    card_events[which % ARRAY_SIZE(card_events)],
			rand_r(&seed) % 2 ? 0 : rand_r(&seed) % 4);
	}
	fclose(out);
	return text;
}

/* This gives whether the root lies in another thread than the request's. */
static bool check_request(struct dsu_request_history *history, const struct dsu_request *request)
{
	__autojson json_object *row = NULL;
	struct dsu_baseline baseline;
	struct dsu_root root;
	dsu_path path;

	must(dsu_path_find(&path, history, request));
	must(dsu_baseline_find(&baseline, history, &path));
	assert_int_equal(baseline.net_ns + baseline.shares.lag_ns,
			 request->end.ts - request->begin.ts);
	must(dsu_root_find(&root, history, request, &path, &baseline));
	row = dsu_root_row(&root);
	assert_false(root.has_grown);
	assert_true(root.share.kind != DSU_STEP_UNKNOWN || *dsu_json_text_at(row, "doubt"));
	dsu_baseline_free(&baseline);
	free(path.items);
	return root.share.thread != dsu_history_thread(history, &request->end);
}

static void test_shares_add_up(void **state)
{
	static struct dsu_request_history history;
	static struct dsu_requests requests;
	unsigned int elsewhere = 0;

	(void)state;
	for (unsigned int seed = 1; seed <= ROUNDS; seed++) {
		__autofree char *text = random_trace(seed);
		struct dsu_query query = { 0 };
		struct dsu_reading first, second;

		open_listed(&first, text, &query);
		open_listed(&second, text, &query);
		must(dsu_requests_find(&requests, &first,
				       &(struct dsu_request_choice){ "a:job", .slowest = 5 }));
		must(dsu_history_read(&history, &second, &requests, requests.chosen_count));
		for (size_t i = 0; i < requests.chosen_count; i++)
			elsewhere += check_request(&history, &requests.chosen[i]);
		dsu_history_free(&history);
		dsu_reading_close(&second);
		dsu_reading_close(&first);
	}
	assert_true(elsewhere > ROUNDS / 10);
}

int main(void)
{
	static const struct CMUnitTest tests[] = { cmocka_unit_test(test_shares_add_up) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
