// SPDX-License-Identifier: MIT
/* What a trace.dat says of its kernel, its clock, its events and its CPUs. */
#include "input/ftrace/tracecmd/decoder.h"

#include <errno.h>
#include <inttypes.h>
#include "base/file.h"

#define CPUS_MAX 65536
/* tracecmd_init_data() gives this for a latency tracer's file, which holds only text. */
#define LATENCY_TEXT 1

/* This is gathered from all buffers that have events. */
struct survey {
	struct dsu_ftrace_session session;
	const char *clock, *other_clock;
};

static void put_text(struct decoder *self, uint16_t kind, const char *text)
{
	must(text);
	put_block(self, (struct dsu_ftrace_block){ .kind = kind }, text, strlen(text) + 1);
}

/* The statistics have a paragraph for each CPU, and a line before those of each further buffer. */
static uint64_t count_dropped(const char *statistics, const char *buffer, uint32_t cpu)
{
	__autofree char *copy = strdup(statistics ?: "");
	bool in_buffer = !*buffer, at_cpu = false;
	uint64_t dropped = 0;

	for (char *rest = copy, *value; (value = strsep(&rest, "\n"));) {
		const char *key = strsep(&value, ":");

		if (!value)
			continue;
		if (!strcmp(key, "Buffer"))
			in_buffer = !strcmp(value + strspn(value, " "), buffer);
		else if (!strcmp(key, "CPU"))
			at_cpu = strtoul(value, NULL, 10) == cpu;
		else if (in_buffer && at_cpu &&
			 (!strcmp(key, "dropped events") || !strcmp(key, "commit overrun")))
			dropped += strtoull(value, NULL, 10);
	}
	return dropped;
}

/* The library adds an offset to each time if trace-cmd was given --date or --ts-offset. */
static void add_stream(struct decoder *self, struct survey *survey, struct stream stream,
		       struct tep_record *first)
{
	const char *clock = tracecmd_get_trace_clock(stream.buffer) ?: "local";
	struct dsu_ftrace_page page;
	const uint8_t *bytes;

	must(stream.page_size && stream.page_size <= DSU_FTRACE_PAYLOAD_MAX &&
	     stream.cpu < CPUS_MAX);
	stream.offset = first->offset & ~(stream.page_size - 1);
	stream.pages = tracecmd_get_cpu_file_size(stream.buffer, stream.index) / stream.page_size;
	if (open_page(self, &stream, first, &page, &bytes) &&
	    dsu_ftrace_page_next(&page, self->abi) && !survey->clock)
		survey->session.realtime_offset_ns = (int64_t)(first->ts - page.time);
	if (survey->clock && strcmp(survey->clock, clock) != 0)
		survey->other_clock = clock;
	survey->clock = survey->clock ?: clock;
	must(dsu_vector_push(&self->streams, stream));
	put_block(self, (struct dsu_ftrace_block){ .kind = DSU_TRACECMD_STREAM }, &stream.cpu,
		  sizeof(stream.cpu));
}

static void add_buffer(struct decoder *self, struct survey *survey, struct tracecmd_input *buffer,
		       const char *name, const char *statistics)
{
	must(buffer && name);
	for (int index = 0; index < MIN(tep_get_cpus(self->tep), CPUS_MAX); index++) {
		struct tep_record *first = tracecmd_read_cpu_first(buffer, index);

		if (first)
			add_stream(self, survey,
				   (struct stream){
					   .buffer = buffer,
					   .index = index,
					   .cpu = first->cpu,
					   .page_size = tracecmd_page_size(buffer),
					   .dropped = count_dropped(statistics, name, first->cpu) },
				   first);
		tracecmd_free_record(first);
	}
}

/* The text is the system, the host's name, the release and the machine. */
static void take_uname(struct dsu_ftrace_session *session, const char *text)
{
	if (sscanf(text ?: "", "%*s %71s %71s %71s", session->hostname, session->release,
		   session->machine) != 3)
		*session->hostname = *session->release = *session->machine = 0;
}

/* The library has moved an array's brackets from the name to the type. */
static void put_field(FILE *out, const struct tep_format_field *field)
{
	const char *type = field->type ?: "", *brackets = strchrnul(type, '[');

	fprintf(out, "\tfield:%.*s %s%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
		(int)(brackets - type), type, field->name,
		field->flags & TEP_FIELD_IS_DYNAMIC ? "" : brackets, field->offset, field->size,
		!!(field->flags & TEP_FIELD_IS_SIGNED));
}

/* The library keeps no format's text, so this writes it anew. */
static void put_event(struct decoder *self, const struct tep_event *event)
{
	__autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	must(out);
	fprintf(out, "%s%c%s%c\nID: %d\n", event->system, 0, event->name, 0, event->id);
	for (const struct tep_format_field *each = event->format.fields; each; each = each->next)
		put_field(out, each);
	must(!fclose(out));
	put_block(self, (struct dsu_ftrace_block){ .kind = DSU_FTRACE_EVENT }, text, size + 1);
}

/* The library can only print its constant strings, each after its address. */
static void put_constants(struct decoder *self)
{
	__autofree char *printed = NULL, *text = NULL;
	FILE *real_stdout = stdout, *out;
	size_t size;

	stdout = open_memstream(&printed, &size);
	must(stdout);
	tep_print_printk(self->tep);
	must(!fclose(stdout));
	stdout = real_stdout;
	out = open_memstream(&text, &size);
	must(out);
	for (char *rest = printed, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strsep(&line, " ");

		if (line)
			fprintf(out, "0x%s : \"%s\"\n", address, line);
	}
	must(!fclose(out));
	put_text(self, DSU_FTRACE_STRINGS, text);
}

static void refuse(struct decoder *self, const char *reason)
{
	self->reply.count = 0;
	put_text(self, DSU_TRACECMD_REFUSAL, reason);
}

void describe(struct decoder *self, const char *path)
{
	struct tracecmd_input *file = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);
	struct survey survey = { .session.version = DSU_FTRACE_VERSION };
	int result = file ? tracecmd_init_data(file) : -1;

	if (result == LATENCY_TEXT)
		return refuse(self, "holds a latency tracer's text and no events; record with "
				    "'trace-cmd record -C mono -e EVENT'");
	if (result < 0)
		return;
	self->tep = tracecmd_get_tep(file);
	self->abi = (struct dsu_ftrace_abi){ tep_is_file_bigendian(self->tep),
					     tep_get_header_page_size(self->tep) };
	must(self->abi.long_size == 4 || self->abi.long_size == 8);
	add_buffer(self, &survey, file, "", tracecmd_get_cpustats(file));
	for (int i = 0; i < tracecmd_buffer_instances(file); i++)
		add_buffer(self, &survey, tracecmd_buffer_instance_handle(file, i),
			   tracecmd_buffer_instance_name(file, i), tracecmd_get_cpustats(file));
	if (survey.other_clock)
		return refuse(self, dsu_format("its buffers have different clocks, '%s' and '%s'; "
					       "record with '-C mono' after each '-B NAME'",
					       survey.clock, survey.other_clock));
	put_text(self, DSU_TRACECMD_CLOCK, survey.clock ?: "mono");
	survey.session.is_big_endian = self->abi.is_big_endian;
	survey.session.long_size = self->abi.long_size;
	take_uname(&survey.session, tracecmd_get_uname(file));
	put_block(self, (struct dsu_ftrace_block){ .kind = DSU_FTRACE_SESSION }, &survey.session,
		  sizeof(survey.session));
	for (int i = 0; i < tep_get_events_count(self->tep); i++)
		put_event(self, tep_get_event(self->tep, i));
	put_constants(self);
}
