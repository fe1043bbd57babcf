// SPDX-License-Identifier: MIT
/*
 * host IMAGE CARD,... KEY=VALUE...: the host's half of a generated program. It prints, as JSON, where and
 * when its delay was, and when each request began and ended by its own clock.
 */
#include <dsutrace/dsutrace.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include "../must.h"
#include "sync.h"

#define MAX_JOBS 200000
#define MAX_THREADS 64
#define MAX_SUBMITTERS 4
#define STEP_US 20

DSU_DECLARE_TRACEPOINT(app, request__in, (DSU_DEC_FIELD(uint32_t, round)))
DSU_DECLARE_TRACEPOINT(app, request__out, ())
DSU_DECLARE_TRACEPOINT(app, submit, (DSU_DEC_FIELD(uint32_t, id)))
DSU_DECLARE_TRACEPOINT(app, done, (DSU_DEC_FIELD(uint32_t, id)))

struct thread {
	char name[16];
	void (*run)(struct thread *thread);
	unsigned int card, number;
	pthread_t id;
};

static struct card {
	struct dsu_device *device;
	struct dsu_queue *queues[MAX_QUEUES];
	struct counter answers[MAX_SUBMITTERS];
	atomic_bool has_decoy;
} cards[2];

static struct {
	pthread_mutex_t mutex;
	struct counter filled;
	struct item {
		struct card *card;
		struct job job;
	} items[256];
	unsigned int head, tail;
} list = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static struct {
	_Atomic uint64_t begin, end;
	const char *thread;
	unsigned int cluster, core;
	bool seen;
} delay;

static struct {
	uint64_t begin, end;
} requests[MAX_JOBS];

static struct thread threads[MAX_THREADS];
static _Thread_local struct thread *self;
static unsigned int thread_count;
static atomic_uint next_id;
static atomic_bool helpers_late, helpers_stop;
static struct dsu_queue *control;
static struct lock lock, second_lock;
static struct counter holder_due, second_holder_due, held, second_held, decoy_due, finished;
static pthread_barrier_t barrier;

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ull + now.tv_nsec / 1000;
}

static void spend(enum word how, uint32_t us)
{
	uint64_t end = now_us() + us;

	for (uint64_t now; (now = now_us()) < end;)
		if (how == is_sleeps)
			usleep(end - now);
}

static uint32_t new_id(void)
{
	uint32_t id = next_id++;

	require(id < MAX_JOBS);
	return id;
}

static void delay_here(void)
{
	delay.thread = self->name;
	delay.seen = true;
	delay.begin = now_us();
	spend_delay();
	delay.end = now_us();
}

static void expect_delay_on_card(void)
{
	delay.begin = now_us();
	delay.end = delay.begin + plan.delay_us;
}

static void touch_table(void)
{
	spend(is_computes, 2);
}

static void step(enum word site, bool planted)
{
	if (plan.lock_at == site)
		with_lock(&lock, false, touch_table);
	if (planted && plan.site == site)
		delay_here();
	else
		spend_in(span_of(site), is_computes, STEP_US);
}

static void push(struct dsu_queue *queue, const struct job *job)
{
	if (job->planted && plan.site <= is_control)
		expect_delay_on_card();
	if (plan.request == is_push_to_pop)
		requests[job->id].begin = now_us();
	must(dsu_queue_push(queue, job, sizeof(*job), -1));
}

static struct job pop(struct dsu_queue *queue)
{
	int timeout = plan.timeout_ms ? (int)plan.timeout_ms : -1, code;
	struct job job;

	do
		code = code_of(dsu_queue_pop(queue, &job, sizeof(job), NULL, timeout));
	while (code == DSU_ERROR_TIMEOUT);
	require(!code);
	if (plan.request == is_push_to_pop)
		requests[job.id].end = now_us();
	if (job.delayed) {
		delay.seen = true;
		delay.cluster = job.cluster;
		delay.core = job.core;
		/* A simulator that is short of CPU time takes longer for its cycles. */
		delay.end = now_us();
	}
	return job;
}

static void mark_done(uint32_t id)
{
	dsu_tracepoint(app, done, id);
	if (plan.request == is_span)
		requests[id].end = now_us();
}

static void finish(struct card *card, const struct job *job)
{
	if (!plan.done_late)
		mark_done(job->id);
	if (plan.reapers)
		counter_raise(&card->answers[job->submitter]);
}

static void add_to_list(struct card *card, struct job job)
{
	pthread_mutex_lock(&list.mutex);
	list.items[list.tail++ % 256] = (struct item){ card, job };
	pthread_mutex_unlock(&list.mutex);
	counter_raise(&list.filled);
}

static void serve_list(struct thread *thread)
{
	(void)thread;
	for (;;) {
		counter_take(&list.filled);
		pthread_mutex_lock(&list.mutex);

		struct item item = list.items[list.head++ % 256];

		pthread_mutex_unlock(&list.mutex);
		if (item.job.stop)
			return;
		step(is_pool_worker, item.job.planted);
		finish(item.card, &item.job);
	}
}

static void reap(struct thread *thread)
{
	struct card *card = &cards[thread->card];

	for (;;) {
		struct job job = pop(card->queues[thread->number % plan.queues]);

		if (job.stop)
			return;
		step(is_before_signal, job.planted);
		if (plan.pool)
			add_to_list(card, job);
		else
			finish(card, &job);
		step(is_after_signal, job.planted);
	}
}

static void help(struct thread *thread)
{
	for (;;) {
		pthread_barrier_wait(&barrier);
		if (helpers_stop)
			return;
		step(is_helper, helpers_late && thread->number == plan.round % plan.helpers);
		pthread_barrier_wait(&barrier);
	}
}

static void hold_second(void)
{
	counter_raise(&second_held);
	delay_here();
}

static void hold(void)
{
	counter_raise(&held);
	begin_span(span_of(OUTER_SPAN));
	if (plan.site == is_second_holder) {
		with_lock(&second_lock, false, touch_table);
	} else if (plan.site == is_control) {
		push(control, &(struct job){ .id = new_id(), .planted = true });
		pop(control);
	} else {
		delay_here();
	}
	end_span(span_of(OUTER_SPAN));
}

static void be_second_holder(struct thread *thread)
{
	(void)thread;
	counter_take(&second_holder_due);
	with_lock(&second_lock, true, hold_second);
}

static void be_holder(struct thread *thread)
{
	(void)thread;
	counter_take(&holder_due);
	if (plan.site == is_second_holder) {
		counter_raise(&second_holder_due);
		counter_take(&second_held);
	}
	with_lock(&lock, true, hold);
}

/* Two of them contend for a mutex that no request needs. */
static void be_decoy(struct thread *thread)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static bool spent;

	(void)thread;
	counter_take(&decoy_due);
	pthread_mutex_lock(&mutex);
	if (!spent)
		spend_decoy(plan.host_decoy);
	spent = true;
	pthread_mutex_unlock(&mutex);
}

static bool has_holder(void)
{
	return plan.site == is_holder || plan.site == is_second_holder || plan.site == is_control;
}

static void start_trouble(void)
{
	counter_raise(&decoy_due);
	counter_raise(&decoy_due);
	cards[0].has_decoy = cards[1].has_decoy = true;
	if (has_holder()) {
		counter_raise(&holder_due);
		counter_take(&held);
	} else if (plan.site == is_peer) {
		with_lock(&lock, true, delay_here);
	}
}

static uint32_t submit_job(bool more, bool planted)
{
	struct card *card = &cards[self->card];
	struct job job = { .id = new_id(),
			   .submitter = self->number,
			   .queue = self->number % plan.queues,
			   .more = more,
			   .planted = planted && !has_holder(),
			   .starts_decoy = atomic_exchange(&card->has_decoy, false) };

	if (plan.request == is_span)
		requests[job.id].begin = now_us();
	dsu_tracepoint(app, submit, job.id);
	if (plan.helpers && self->card == plan.card && !self->number) {
		helpers_late = planted;
		pthread_barrier_wait(&barrier);
		spend(is_computes, STEP_US);
		pthread_barrier_wait(&barrier);
	}
	step(is_before_push, planted);
	push(card->queues[job.queue], &job);
	step(is_before_pop, planted);
	return job.id;
}

static void collect(void)
{
	struct card *card = &cards[self->card];

	if (plan.reapers) {
		counter_take(&card->answers[self->number]);
	} else {
		struct job job = pop(card->queues[self->number % plan.queues]);

		finish(card, &job);
	}
}

static void submit_burst(uint32_t round, bool planted)
{
	uint64_t begin = now_us();
	uint32_t ids[MAX_GROUP] = { 0 }, depth = plan.depth;

	dsu_tracepoint(app, request__in, round);
	for (uint32_t i = 0; i < depth; i++)
		ids[i] = submit_job(i + 1 < depth, planted && i == plan.place);
	for (uint32_t i = 0; i < depth; i++)
		collect();
	for (uint32_t i = 0; plan.done_late && i < depth; i++)
		mark_done(ids[i]);
	dsu_tracepoint(app, request__out);
	if (plan.request == is_of) {
		requests[ids[0]].begin = begin;
		requests[ids[0]].end = now_us();
	}
}

static void submit(struct thread *thread)
{
	bool chosen = thread->card == plan.card && !thread->number, last = false;
	uint32_t in_flight = 0;

	for (uint32_t round = 1; !last; round++) {
		bool planted = chosen && round == plan.round, idles = round == plan.idle_round;

		last = round >= plan.rounds && delay.end && now_us() > delay.end;
		if (planted)
			start_trouble();
		if (plan.pacing == is_burst) {
			submit_burst(round, planted);
		} else {
			submit_job(!last && !idles, planted);
			for (in_flight++; in_flight > (last || idles ? 0 : plan.depth - 1);
			     in_flight--)
				collect();
		}
		if (idles)
			spend_in(span_of(IDLE_SPAN), is_sleeps, plan.delay_us * 5 / 4);
		spend(is_sleeps, plan.think_us);
	}
	counter_raise(&finished);
}

/* It ends the threads that serve, once the submitters have ended. */
static void supervise(void)
{
	for (uint32_t i = 0; i < plan.cards * plan.submitters; i++)
		counter_take(&finished);
	for (uint32_t card = 0; card < plan.cards; card++)
		for (uint32_t i = 0; i < plan.reapers * plan.queues; i++)
			push(cards[card].queues[i % plan.queues],
			     &(struct job){
				     .id = new_id(), .queue = i % plan.queues, .stop = true });
	for (uint32_t i = 0; i < plan.pool; i++)
		add_to_list(NULL, (struct job){ .stop = true });
	helpers_stop = true;
	if (plan.helpers)
		pthread_barrier_wait(&barrier);
}

static void add_threads(const char *name, void (*run)(struct thread *), unsigned int card,
			unsigned int count)
{
	for (unsigned int number = 0; number < count; number++) {
		require(thread_count < MAX_THREADS);

		struct thread *thread = &threads[thread_count++];

		*thread = (struct thread){ .run = run, .card = card, .number = number };
		snprintf(thread->name, sizeof(thread->name), "%s-%c%c", name, 'a' + card,
			 '0' + number);
	}
}

static void *run_thread(void *thread)
{
	self = thread;
	pthread_setname_np(pthread_self(), self->name);
	self->run(self);
	return NULL;
}

static void run_threads(void)
{
	if (plan.team) {
#pragma omp parallel num_threads(thread_count + 1)
		{
			require(omp_get_num_threads() == (int)thread_count + 1);
			if (omp_get_thread_num())
				run_thread(&threads[omp_get_thread_num() - 1]);
			else
				supervise();
		}
		return;
	}
	for (unsigned int i = 0; i < thread_count; i++)
		require(!pthread_create(&threads[i].id, NULL, run_thread, &threads[i]));
	supervise();
	for (unsigned int i = 0; i < thread_count; i++)
		pthread_join(threads[i].id, NULL);
}

static void read_setting(char *setting)
{
#define AS_TEXT(word) #word,
#define AS_SETTING(key) { #key, &plan.key },
	static const char *const words[] = { PLAN_WORDS(AS_TEXT) };
	static const struct {
		const char *key;
		uint32_t *value;
	} settings[] = { PLAN_KEYS(AS_SETTING) };
	char *key = strsep(&setting, "="), *end;

	require(setting);

	uint32_t value = strtoul(setting, &end, 10);
	bool known = !*end;

	for (size_t i = 0; !known && i < sizeof(words) / sizeof(*words); i++) {
		known = !strcmp(setting, words[i]);
		value = i;
	}
	for (size_t i = 0; known && i < sizeof(settings) / sizeof(*settings); i++) {
		if (!strcmp(key, settings[i].key)) {
			*settings[i].value = value;
			return;
		}
	}
	errx(1, "%s=%s is no part of a plan", key, setting);
}

static void spawn(struct card *card, const char *image, unsigned int first, unsigned int count)
{
	char clusters[32];

	snprintf(clusters, sizeof(clusters), "%u-%u", first, first + count - 1);
	if (count)
		must(dsu_device_spawn(card->device, image, clusters));
}

static void set_up_card(unsigned int index, const char *number, const char *image)
{
	struct card *card = &cards[index];
	char variable[32];

	snprintf(variable, sizeof(variable), "DSU_DEVICE_%s", number);
	require(getenv(variable));
	must(dsu_device_open(getenv(variable), &card->device));
	must(dsu_dma_write(card->device, NULL, PLAN_ADDRESS, &plan, sizeof(plan)));
	spawn(card, image, FIRST_LATER_CLUSTER, plan.stages);
	spawn(card, image, plan.first_cluster, plan.spread == is_clusters ? plan.servers : 1);
	if (plan.site == is_control && index == plan.control_card) {
		spawn(card, image, CONTROL_CLUSTER, 1);
		must(dsu_queue_connect(card->device, "control", &control));
	}
	for (uint32_t i = 0; i < plan.queues; i++)
		must(dsu_queue_connect(card->device, queue_name(i), &card->queues[i]));
	for (uint32_t i = 0; i < plan.submitters; i++)
		counter_init(&card->answers[i], plan.signal);
	add_threads("reap", reap, index, plan.reapers * plan.queues);
	add_threads("submit", submit, index, plan.submitters);
}

static void print_truth(void)
{
#define AS_NAME(p, name) #name,
	static const char *const names[] = { SPAN_NAMES(AS_NAME, app) };
	const char *comma = "";

	require(delay.seen);
	printf("{\"span\": \"%s:%s\", \"thread\": \"%s\", \"cluster\": %u, \"core\": %u, ",
	       delay.thread ? "app" : "fw", names[culprit_span()], delay.thread ?: "",
	       delay.cluster, delay.core);
	printf("\"delay\": [%" PRIu64 ", %" PRIu64 "], \"requests\": [", (uint64_t)delay.begin,
	       (uint64_t)delay.end);
	for (uint32_t id = 0; id < next_id; id++) {
		if (!requests[id].begin)
			continue;
		printf("%s[%" PRIu64 ", %" PRIu64 "]", comma, requests[id].begin, requests[id].end);
		comma = ", ";
	}
	puts("]}");
}

int main(int argc, char **argv)
{
	struct counter *semaphores[] = { &holder_due,  &second_holder_due, &held,
					 &second_held, &decoy_due,	   &finished };

	require(argc > 3);
	for (int i = 3; i < argc; i++)
		read_setting(argv[i]);
	for (size_t i = 0; i < sizeof(semaphores) / sizeof(*semaphores); i++)
		counter_init(semaphores[i], is_semaphore);
	counter_init(&list.filled, plan.pool_signal);
	lock_init(&lock, plan.lock);
	lock_init(&second_lock, plan.second_lock);
	pthread_barrier_init(&barrier, NULL, plan.helpers + 1);

	add_threads("pool", serve_list, 0, plan.pool);
	add_threads("helper", help, 0, plan.helpers);
	add_threads("admin", be_holder, 0, has_holder());
	add_threads("cache", be_second_holder, 0, plan.site == is_second_holder);
	add_threads("report", be_decoy, 0, plan.host_decoy == is_none ? 0 : 2);
	for (uint32_t i = 0; i < plan.cards; i++)
		set_up_card(i, strsep(&argv[2], ","), argv[1]);
	run_threads();
	for (uint32_t i = 0; i < plan.cards; i++)
		must(dsu_device_stop(cards[i].device, "all"));
	print_truth();
	return 0;
}
