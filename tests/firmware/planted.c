// SPDX-License-Identifier: MIT
/* The card's half of a generated program. Each cluster takes its part from the plan in shared memory. */
#include <dsu/firmware.h>
#include <stdlib.h>

#define PROVIDER fw
#include "planted.h"

#define CYCLES_PER_US 400
#define POLL_US 2000
#define DECOY_CORE 9

DSU_DECLARE_TRACEPOINT(fw, job__in, (DSU_DEC_FIELD(uint32_t, id)))
DSU_DECLARE_TRACEPOINT(fw, job__out, ())

static struct fw_mutex table_lock, decoy_lock;
static volatile bool chore_due, chore_begun, decoy_due;

/* Divisions take many cycles each, so the simulator keeps up with the real time. */
static void spend(enum word how, uint32_t us)
{
	uint64_t end = fw_cycles() + (uint64_t)us * CYCLES_PER_US;
	uint32_t value = us;

	if (how == is_sleeps)
		fw_sleep_us(us);
	while (how == is_computes && fw_cycles() < end)
		__asm__ volatile(".rept 64\n divu %0, %0, %1\n .endr" : "+r"(value) : "r"(3));
}

static void step(enum word site, struct job *job, uint32_t us)
{
	if (!job->planted || plan.site != site) {
		spend_in(span_of(site), plan.work, us / 2 + job->id * 7919 % us);
		return;
	}
	job->delayed = true;
	job->cluster = fw_cluster();
	job->core = fw_core();
	spend_delay();
}

static struct fw_queue *connect(const char *name)
{
	struct fw_queue *queue = fw_queue_connect(name);

	if (!queue)
		abort();
	return queue;
}

static void pop(struct fw_queue *queue, struct job *job)
{
	if (fw_queue_pop(queue, job, sizeof(*job)) != sizeof(*job))
		abort();
	job->origin = fw_cluster();
}

static void push(struct fw_queue *queue, const struct job *job)
{
	if (fw_queue_push(queue, job, sizeof(*job)))
		abort();
}

static void send(unsigned int cluster, const struct job *job)
{
	if (fw_send(cluster, job, sizeof(*job)))
		abort();
}

static void receive(struct job *job)
{
	if (fw_receive(NULL, job, sizeof(*job)) != sizeof(*job))
		abort();
}

static void work_on_share(void *argument)
{
	struct job *job = argument, usual = { .id = job->id + fw_core() };

	if (fw_core() < 6)
		step(is_server, fw_core() == plan.round % 6 ? job : &usual, plan.work_us);
}

static void work(struct job *job)
{
	dsu_tracepoint(fw, job__in, job->id);
	if (job->starts_decoy)
		decoy_due = true;
	if (job->planted && plan.site == is_chores) {
		chore_due = job->delayed = true;
		job->cluster = fw_cluster();
		job->core = plan.chores_core;
		while (!chore_begun)
			fw_sleep_us(POLL_US / 4);
	}
	if (plan.firmware_lock) {
		fw_mutex_lock(&table_lock);
		step(is_server_locked, job, 20);
		fw_mutex_unlock(&table_lock);
	}
	if (plan.style == is_parallel)
		fw_parallel(work_on_share, job);
	else
		step(is_server, job, plan.work_us);
	if (plan.style == is_relay) {
		send(FIRST_LATER_CLUSTER, job);
		receive(job);
	}
	dsu_tracepoint(fw, job__out);
}

/* It fetches the next job before it works on this one. */
static void serve_ahead(struct fw_queue *queue)
{
	struct job job, next;

	for (pop(queue, &job);; job = next) {
		if (job.more)
			pop(queue, &next);
		work(&job);
		push(queue, &job);
		if (!job.more)
			pop(queue, &next);
	}
}

static void serve_group(struct fw_queue *queue)
{
	struct job jobs[MAX_GROUP];
	unsigned int count = 0;

	do
		pop(queue, &jobs[count]);
	while (jobs[count++].more && count < plan.group);

	if (plan.style == is_batch) {
		for (unsigned int i = 0; i < count; i++)
			work(&jobs[i]);
		for (unsigned int i = 0; i < count; i++)
			push(queue, &jobs[i]);
		return;
	}
	while (count--) {
		work(&jobs[count]);
		if (plan.style == is_pipeline)
			send(FIRST_LATER_CLUSTER, &jobs[count]);
		else
			push(queue, &jobs[count]);
	}
}

static void serve(void *number)
{
	struct fw_queue *queue = connect(queue_name((uintptr_t)number % plan.queues));

	if (plan.style == is_ahead)
		serve_ahead(queue);
	for (;;)
		serve_group(queue);
}

static void serve_later(unsigned int stage)
{
	struct fw_queue *queues[MAX_QUEUES] = { 0 };
	struct job job;

	for (unsigned int i = 0; plan.style == is_pipeline && i < plan.queues; i++)
		queues[i] = connect(queue_name(i));
	for (;;) {
		receive(&job);

		struct job usual = { .id = job.id };

		step(is_later_cluster, stage == plan.round % plan.stages ? &job : &usual,
		     plan.work_us);
		if (stage + 1 < plan.stages)
			send(fw_cluster() + 1, &job);
		else if (plan.style == is_relay)
			send(job.origin, &job);
		else
			push(queues[job.queue], &job);
	}
}

static void serve_control(void)
{
	struct fw_queue *queue = connect("control");
	struct job job;

	for (;;) {
		pop(queue, &job);
		step(is_control, &job, plan.work_us);
		push(queue, &job);
	}
}

static void do_chores(void *unused)
{
	(void)unused;
	while (plan.firmware_lock) {
		fw_sleep_us(POLL_US);
		fw_mutex_lock(&table_lock);
		if (chore_due && !chore_begun) {
			chore_begun = true;
			spend_delay();
		} else {
			spend_in(span_of(is_chores), is_computes, 10);
		}
		fw_mutex_unlock(&table_lock);
	}
}

static void be_decoy(void *unused)
{
	(void)unused;
	if (plan.card_decoy == is_none)
		return;
	while (!decoy_due)
		fw_sleep_us(POLL_US);
	fw_mutex_lock(&decoy_lock);
	spend_decoy(plan.card_decoy);
	fw_mutex_unlock(&decoy_lock);
}

static void start(const char *name, void (*function)(void *), uintptr_t argument)
{
	if (!fw_thread_create(name, function, (void *)argument))
		abort();
}

static void run_core(void *first_server)
{
	if (!fw_core())
		serve(first_server);
	else if (plan.spread == is_cores && fw_core() < plan.servers)
		serve((void *)(uintptr_t)fw_core());
	else if (fw_core() == plan.chores_core)
		do_chores(NULL);
	else if (fw_core() == DECOY_CORE)
		be_decoy(NULL);
}

int main(void)
{
	static const char *const names[] = { "server0", "server1", "server2", "server3" };

	if (fw_dma_read(PLAN_ADDRESS, &plan, sizeof(plan)))
		return 1;
	if (fw_cluster() == CONTROL_CLUSTER)
		serve_control();
	if (fw_cluster() >= FIRST_LATER_CLUSTER)
		serve_later(fw_cluster() - FIRST_LATER_CLUSTER);

	void *first_server = (void *)(uintptr_t)(fw_cluster() - plan.first_cluster);

	for (unsigned int i = 1; plan.spread == is_threads && i < plan.servers; i++)
		start(names[i % 4], serve, i);
	if (!plan.chores_core)
		start("chores", do_chores, 0);
	if (plan.style == is_parallel) {
		start("background", be_decoy, 0);
		serve(first_server);
	}
	fw_parallel(run_core, first_server);
	return 0;
}
