// SPDX-License-Identifier: MIT
/* A scene in Chrome's JSON trace format. Its times are doubles, so they count from the first event. */
#include "export/scene.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include "input/trace_files.h"

/* Our own rows get numbers above any process's or thread's. */
#define FIRST_ROW (1 << 23)
#define CPUS_PROCESS FIRST_ROW

enum {
	RUNNING,
	INTERRUPT,
	SOFTIRQ,
	ACTIVITIES
};

struct activity {
	bool announced, open;
	int64_t since;
	char name[64];
};

struct chrome {
	struct dsu_painter painter;
	int64_t origin;
	/* By source, then by activity. */
	struct activity (*activities)[ACTIVITIES];
	size_t source_count;
};

struct row {
	uint32_t pid, tid;
};

static struct chrome *chrome_of(struct dsu_painter *painter)
{
	return container_of(painter, struct chrome, painter);
}

/* The format has two levels: a track at the top is a process, and all under it are its threads. */
static struct row row_of(const struct dsu_track *track)
{
	const struct dsu_track *top = track;

	while (top->parent)
		top = top->parent;
	return (struct row){ top->tid ? top->pid + top->id_shift : FIRST_ROW + top->id,
			     track->tid ?: FIRST_ROW + track->id };
}

static void put_microseconds(struct dsu_output *out, uint64_t ns)
{
	dsu_put_unsigned(out, ns / 1000);
	dsu_put_bytes(out,
		      (char[]){ '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
				(char)('0' + ns % 10) },
		      4);
}

static void open_event(struct chrome *self, char phase, struct row row, const char *name,
		       int64_t ts)
{
	struct dsu_output *out = self->painter.out;

	dsu_put(out, ",\n{\"ph\":\"");
	dsu_put_char(out, phase);
	dsu_put(out, "\",\"pid\":");
	dsu_put_unsigned(out, row.pid);
	dsu_put(out, ",\"tid\":");
	dsu_put_unsigned(out, row.tid);
	dsu_put(out, ",\"name\":");
	dsu_put_quoted(out, name, DSU_ESCAPE_JSON);
	dsu_put(out, ",\"ts\":");
	put_microseconds(out, (uint64_t)MAX(ts, self->origin) - self->origin);
}

static void name_row(struct chrome *self, struct row row, const char *what, const char *name)
{
	open_event(self, 'M', row, what, self->origin);
	dsu_put(self->painter.out, ",\"args\":{\"name\":");
	dsu_put_quoted(self->painter.out, name, DSU_ESCAPE_JSON);
	dsu_put(self->painter.out, "}}");
}

static void put_track(struct dsu_painter *painter, const struct dsu_track *track)
{
	if (!track->parent && !track->tid)
		name_row(chrome_of(painter), row_of(track), "process_name", track->name);
	if (!track->is_counter && *track->name)
		name_row(chrome_of(painter), row_of(track), "thread_name", track->name);
}

/* Each list has a comma before it, which the first then loses. */
static void put_arguments(struct dsu_painter *painter, struct dsu_output *to,
			  const struct dsu_value *first)
{
	(void)painter;
	dsu_put_char(to, ',');
	dsu_put_json_members(to, first);
}

static void put_members(struct dsu_output *out, const struct dsu_stroke *stroke)
{
	if (stroke->size)
		dsu_put_bytes(out, (const char *)stroke->arguments + 1, stroke->size - 1);
}

static void put_flows(struct chrome *self, struct row row, const struct dsu_stroke *stroke)
{
	for (unsigned int i = 0; i < stroke->flows->count; i++) {
		const struct dsu_flow_mark *mark = &stroke->flows->items[i];

		open_event(self, mark->side == DSU_CAUSE ? 's' : 'f', row, "message", stroke->ts);
		dsu_put(self->painter.out, ",\"cat\":\"flow\",\"bp\":\"e\",\"id\":");
		dsu_put_unsigned(self->painter.out, mark->id);
		dsu_put_char(self->painter.out, '}');
	}
}

static void put_slice(struct dsu_painter *painter, const struct dsu_track *track,
		      struct dsu_slice_name name, const struct dsu_stroke *begin,
		      const struct dsu_stroke *end)
{
	/* An arrow holds on only to a slice. */
	bool is_slice = end || begin->flows->count;
	struct dsu_output *out = painter->out;
	struct row row = row_of(track);

	open_event(chrome_of(painter), is_slice ? 'X' : 'i', row, name.text, begin->ts);
	dsu_put(out, is_slice ? ",\"dur\":" : ",\"s\":\"t\"");
	if (is_slice)
		put_microseconds(out, end ? end->ts - begin->ts : 0);
	dsu_put(out, ",\"args\":{");
	put_members(out, begin);
	/* The two edges may have fields of one name. */
	if (end && end->size) {
		dsu_put(out, begin->size ? ",\"(end)\":{" : "\"(end)\":{");
		put_members(out, end);
		dsu_put_char(out, '}');
	}
	dsu_put(out, "}}");
	put_flows(chrome_of(painter), row, begin);
	if (end)
		put_flows(chrome_of(painter), row, end);
}

static void put_counter(struct dsu_painter *painter, const struct dsu_track *track, int64_t ts,
			const struct dsu_value *value)
{
	struct dsu_value series = *value;

	if (value->type == DSU_TYPE_FLOAT && !isfinite(value->real))
		return;
	series.name = "value";
	series.last = true;
	open_event(chrome_of(painter), 'C', row_of(track), track->name, ts);
	dsu_put(painter->out, ",\"id\":");
	dsu_put_quoted(painter->out, track->parent->name, DSU_ESCAPE_JSON);
	dsu_put(painter->out, ",\"args\":{");
	dsu_put_json_members(painter->out, &series);
	dsu_put(painter->out, "}}");
}

static struct row activity_row(size_t source, int kind)
{
	return (struct row){ CPUS_PROCESS, 2 * FIRST_ROW + source * ACTIVITIES + kind };
}

static void end_activity(struct chrome *self, size_t source, int kind, int64_t ts)
{
	struct activity *activity = &self->activities[source][kind];

	if (!activity->open)
		return;
	activity->open = false;
	open_event(self, 'X', activity_row(source, kind), activity->name, activity->since);
	dsu_put(self->painter.out, ",\"dur\":");
	put_microseconds(self->painter.out, ts - activity->since);
	dsu_put_char(self->painter.out, '}');
}

static void begin_activity(struct chrome *self, const struct dsu_event *event, int kind,
			   const char *name, const char *number_field)
{
	static const char *const kinds[ACTIVITIES] = { "", " interrupts", " softirqs" };
	struct activity *activity = &self->activities[event->source->index][kind];

	if (!activity->announced) {
		int length;
		const char *rank = dsu_rank_prefix(event->source->name, &length);

		snprintf(activity->name, sizeof(activity->name), "%.*scpu%d%s", length, rank,
			 event->source->core, kinds[kind]);
		name_row(self, activity_row(event->source->index, kind), "thread_name",
			 activity->name);
	}
	*activity = (struct activity){ .announced = true, .open = true, .since = event->ts };
	snprintf(activity->name, sizeof(activity->name), "%.40s %" PRIu64, name,
		 dsu_event_number(event, number_field));
}

static bool put_kernel(struct dsu_painter *painter, const struct dsu_event *event)
{
	struct chrome *self = chrome_of(painter);
	const char *name = event->class->name;

	if (!strcmp(name, "sched_switch")) {
		end_activity(self, event->source->index, RUNNING, event->ts);
		if (dsu_event_number(event, "next_tid"))
			begin_activity(self, event, RUNNING, dsu_event_text(event, "next_comm"),
				       "next_tid");
	} else if (!strcmp(name, "irq_handler_entry")) {
		begin_activity(self, event, INTERRUPT, dsu_event_text(event, "name"), "irq");
	} else if (!strcmp(name, "irq_softirq_entry")) {
		begin_activity(self, event, SOFTIRQ, "softirq", "vec");
	} else if (!strcmp(name, "irq_handler_exit")) {
		end_activity(self, event->source->index, INTERRUPT, event->ts);
	} else if (!strcmp(name, "irq_softirq_exit")) {
		end_activity(self, event->source->index, SOFTIRQ, event->ts);
	} else {
		return false;
	}
	return true;
}

static void finish(struct dsu_painter *painter, int64_t ts)
{
	struct chrome *self = chrome_of(painter);

	for (size_t i = 0; i < self->source_count * ACTIVITIES; i++)
		end_activity(self, i / ACTIVITIES, (int)(i % ACTIVITIES), ts);
	dsu_put(painter->out, "\n]}\n");
	free(self->activities);
	free(self);
}

struct dsu_painter *dsu_chrome_painter(struct dsu_output *out, const struct dsu_timeline *timeline)
{
	void *activities = calloc(timeline->sources.count + 1, sizeof(struct activity[ACTIVITIES]));
	struct chrome *self = activities ? malloc(sizeof(*self)) : NULL;

	if (!self) {
		free(activities);
		return NULL;
	}
	*self = (struct chrome){
		.painter = { out, put_track, put_arguments, put_slice, put_counter, put_kernel,
			     finish, NULL },
		.origin = timeline->first_ts,
		.activities = activities,
		.source_count = timeline->sources.count,
	};
	dsu_put_format(out,
		       "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"first_ts\":\"%" PRId64
		       "\"},\"traceEvents\":[\n"
		       "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"process_name\",\"ts\":0,"
		       "\"args\":{\"name\":\"CPUs\"}}",
		       self->origin, CPUS_PROCESS, CPUS_PROCESS);
	return &self->painter;
}
