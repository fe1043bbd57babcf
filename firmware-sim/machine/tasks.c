// SPDX-License-Identifier: MIT
#include "machine/tasks.h"

#include "machine/alloc.h"
#include "machine/dsu.h"

/* Of one task in one frame. */
struct progress {
	uint16_t unmet; /* dependencies */
	uint16_t handed_out, ended; /* instances */
};

struct frame {
	unsigned int unfinished;
	struct progress tasks[FW_TASKS_MAX];
};

/* Frames count from the start of the graph here. */
struct run {
	uint32_t task, frame, instance;
};

struct sim_tasks {
	struct sim_cluster *cluster;
	/* In the cluster's memory, for the sites. All else is read from the checked copies. */
	const struct fw_task_table *live;
	struct fw_task_table table;
	struct fw_task tasks[FW_TASKS_MAX];
	struct fw_dependency dependencies[FW_DEPENDENCIES_MAX];

	/* The frames from @oldest up to @opened are under way. */
	uint32_t oldest, opened, frame_count;
	struct frame frames[FW_WINDOW_MAX];

	/* A bit for each core. One that is free sleeps or idles; then it is chosen, and then busy. */
	uint64_t idle, asleep, chosen, busy;
	struct run runs[SIM_MAX_CORES];
	bool changed;
};

struct sim_tasks *sim_tasks_create(struct sim_cluster *cluster)
{
	struct sim_tasks *self = sim_must(calloc(1, sizeof(*self)));

	self->cluster = cluster;
	return self;
}

void sim_tasks_reset(struct sim_tasks *self)
{
	*self = (struct sim_tasks){ .cluster = self->cluster };
}

static struct frame *frame_at(struct sim_tasks *self, uint32_t number)
{
	return &self->frames[number % FW_WINDOW_MAX];
}

static bool has_ended(struct sim_tasks *self, uint32_t frame, unsigned int task)
{
	return frame_at(self, frame)->tasks[task].ended == self->tasks[task].instances;
}

static void open_frame(struct sim_tasks *self)
{
	uint32_t number = self->opened++;
	struct frame *frame = frame_at(self, number);

	*frame = (struct frame){ .unfinished = self->table.tasks };
	for (unsigned int i = 0; i < self->table.dependencies; i++) {
		const struct fw_dependency *edge = &self->dependencies[i];

		if (edge->lag <= number - self->oldest &&
		    !has_ended(self, number - edge->lag, edge->before))
			frame->tasks[edge->after].unmet++;
	}
}

static void move_window(struct sim_tasks *self)
{
	while (self->oldest < self->opened && !frame_at(self, self->oldest)->unfinished)
		self->oldest++;
	while (self->opened < self->frame_count && self->opened - self->oldest < self->table.window)
		open_frame(self);
}

static bool is_over(const struct sim_tasks *self)
{
	return self->oldest == self->frame_count;
}

static bool copy_table(struct sim_tasks *self, uint32_t address)
{
	const struct fw_task_table *table =
		sim_cluster_words(self->cluster, address, sizeof(*table));
	size_t task_bytes, edge_bytes;

	if (!table || table->tasks - 1U >= FW_TASKS_MAX ||
	    table->dependencies > FW_DEPENDENCIES_MAX || table->window - 1 >= FW_WINDOW_MAX)
		return false;
	task_bytes = table->tasks * sizeof(struct fw_task);
	edge_bytes = table->dependencies * sizeof(struct fw_dependency);
	if (!sim_cluster_memory(self->cluster, address, sizeof(*table) + task_bytes + edge_bytes))
		return false;
	memcpy(self->tasks, table + 1, task_bytes);
	memcpy(self->dependencies, (const char *)(table + 1) + task_bytes, edge_bytes);
	for (unsigned int i = 0; i < table->tasks; i++) {
		if (!self->tasks[i].instances)
			return false;
	}
	for (unsigned int i = 0; i < table->dependencies; i++) {
		if (MAX(self->dependencies[i].before, self->dependencies[i].after) >= table->tasks)
			return false;
	}
	self->table = *table;
	self->live = table;
	return true;
}

enum sim_engine_result sim_tasks_start(struct sim_tasks *self, const struct sim_request *request)
{
	if (!is_over(self))
		return SIM_ENGINE_BUSY;
	if (!copy_table(self, request->data))
		return SIM_ENGINE_INVALID;
	self->oldest = self->opened = 0;
	self->frame_count = request->peer;
	move_window(self);
	self->changed = true;
	return SIM_ENGINE_DONE;
}

/* The highest priority, then the oldest frame, then the first in the table. False if none is ready. */
static bool most_urgent(struct sim_tasks *self, struct run *run)
{
	int best = -1;

	for (uint32_t frame = self->oldest; frame < self->opened; frame++) {
		for (unsigned int i = 0; i < self->table.tasks; i++) {
			const struct progress *progress = &frame_at(self, frame)->tasks[i];

			if (progress->unmet || progress->handed_out == self->tasks[i].instances ||
			    self->tasks[i].priority <= best)
				continue;
			best = self->tasks[i].priority;
			*run = (struct run){ i, frame, progress->handed_out };
		}
	}
	return best >= 0;
}

void sim_tasks_hand_out(struct sim_tasks *self)
{
	struct run run;

	if (!self->changed)
		return;
	self->changed = false;
	while ((self->idle || self->asleep) && most_urgent(self, &run)) {
		/* Those that sleep are left to it for as long as can be. */
		unsigned int core = __builtin_ctzll(self->idle ?: self->asleep);

		frame_at(self, run.frame)->tasks[run.task].handed_out++;
		self->runs[core] = run;
		self->cluster->signalled |= self->asleep & BIT_ULL(core);
		self->chosen |= BIT_ULL(core);
		self->idle &= ~BIT_ULL(core);
		self->asleep &= ~BIT_ULL(core);
	}
	if (is_over(self)) {
		self->cluster->signalled |= self->asleep;
		self->idle = self->asleep = 0;
	}
}

static const struct fw_span_sites *sites_of(const struct sim_tasks *self, const struct run *run)
{
	return &((const struct fw_task *)(self->live + 1))[run->task].sites;
}

static void begin_run(struct sim_tasks *self, struct sim_core *core, struct sim_run *answer)
{
	const struct run *run = &self->runs[core->number];
	const uint32_t fields[] = { self->table.next_frame + run->frame, run->instance };

	if (!sim_dsu_report(core, &sites_of(self, run)->in, fields, sizeof(fields)))
		return;
	self->chosen &= ~BIT_ULL(core->number);
	self->busy |= BIT_ULL(core->number);
	*answer = (struct sim_run){ .result = SIM_RUN_BEGUN,
				    .task = run->task,
				    .frame = fields[0],
				    .instance = fields[1] };
}

static void take(struct sim_tasks *self, struct sim_core *core, struct sim_run *question)
{
	uint64_t bit = BIT_ULL(core->number);

	if (self->chosen & bit) {
		begin_run(self, core, question);
		return;
	}
	self->changed |= !((self->idle | self->asleep) & bit);
	self->idle &= ~bit;
	self->asleep &= ~bit;
	question->result = is_over(self) ? SIM_RUN_NO_MORE : SIM_RUN_NOT_YET;
	if (!is_over(self))
		*(question->sleeps ? &self->asleep : &self->idle) |= bit;
}

static void end_run(struct sim_tasks *self, struct sim_core *core)
{
	const struct run *run = &self->runs[core->number];
	struct frame *frame = frame_at(self, run->frame);

	if (!sim_dsu_report(core, &sites_of(self, run)->out, "", 0))
		return;
	self->busy &= ~BIT_ULL(core->number);
	frame->tasks[run->task].ended++;
	if (!has_ended(self, run->frame, run->task))
		return;
	for (unsigned int i = 0; i < self->table.dependencies; i++) {
		const struct fw_dependency *edge = &self->dependencies[i];

		if (edge->before == run->task && edge->lag < self->opened - run->frame)
			frame_at(self, run->frame + edge->lag)->tasks[edge->after].unmet--;
	}
	frame->unfinished--;
	move_window(self);
	self->changed = true;
}

bool sim_tasks_register_write(struct sim_core *core, int32_t address, uint32_t value)
{
	struct sim_tasks *self = core->cluster->tasks;
	bool busy = self->busy & BIT_ULL(core->number);
	struct sim_run *question;

	if (!self->live)
		return false;
	switch (address) {
	case SIM_REG_TASK_TAKE:
		question = sim_cluster_words(core->cluster, value, sizeof(*question));
		if (!question || busy)
			return false;
		take(self, core, question);
		return true;
	case SIM_REG_TASK_DONE:
		if (busy)
			end_run(self, core);
		return busy;
	case SIM_REG_IRQ_CLAIM:
		sim_dsu_report(core, &self->live->interrupts.in, &value, sizeof(value));
		return true;
	case SIM_REG_IRQ_COMPLETE:
		sim_dsu_report(core, &self->live->interrupts.out, &value, sizeof(value));
		return true;
	default:
		return false;
	}
}
