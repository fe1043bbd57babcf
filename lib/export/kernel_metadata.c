// SPDX-License-Identifier: MIT
/* The metadata of a kernel trace in LTTng's form. */
#include "export/kernel_writer.h"

#include "base/file.h"
#include "export/ctf_writer.h"
#include "input/ctf/ctf.h"

static const char stream[] = "stream {\n"
			     "\tid = 0;\n"
			     "\tpacket.context := struct {\n"
			     "\t\tuint64_clock_monotonic_t timestamp_begin;\n"
			     "\t\tuint64_clock_monotonic_t timestamp_end;\n"
			     "\t\tuint64_t content_size;\n"
			     "\t\tuint64_t packet_size;\n"
			     "\t\tuint64_t packet_seq_num;\n"
			     "\t\tuint64_t events_discarded;\n"
			     "\t\tuint32_t cpu_id;\n"
			     "\t};\n"
			     "\tevent.header := struct {\n"
			     "\t\tuint32_t id;\n"
			     "\t\tuint64_clock_monotonic_t timestamp;\n"
			     "\t};\n"
			     "\tevent.context := struct {\n";

static void put_setting(struct dsu_output *out, const char *name, const char *text)
{
	if (!*text)
		return;
	dsu_put_format(out, "\t%s = ", name);
	dsu_ctf_put_quoted(out, text);
	dsu_put(out, ";\n");
}

/* Trace Compass chooses its analyses, and the names that they look for, by the tracer's release. */
static void put_environment(struct dsu_output *out, const struct dsu_ftrace *trace)
{
	dsu_put(out,
		"env {\n\tdomain = \"kernel\";\n\tsysname = \"Linux\";\n"
		"\ttracer_name = \"lttng-modules\";\n\ttracer_major = 2;\n\ttracer_minor = 13;\n"
		"\ttracer_patchlevel = 0;\n");
	put_setting(out, DSU_CTF_RECORDED_WITH, "ftrace");
	put_setting(out, "hostname", trace->session.hostname);
	put_setting(out, "kernel_release", trace->session.release);
	put_setting(out, "kernel_version", trace->session.kernel_version);
	put_setting(out, DSU_CTF_FTRACE_CLOCK, trace->base.ftrace_clock);
	dsu_ctf_put_reference(out, &trace->base);
	dsu_put(out, "};\n\n");
}

/* Readers drop one underscore from a name, and with it no name is a keyword. */
static void put_member(struct dsu_output *out, const struct dsu_value *value)
{
	if (value->type == DSU_TYPE_STRING)
		dsu_put(out, "\t\tstring");
	else
		dsu_ctf_put_integer(out, value->size, value->type == DSU_TYPE_SIGNED, value->hex);
	dsu_put_format(out, " _%s", value->name);
}

static void put_field(struct dsu_output *out, const struct dsu_ftrace_field *field)
{
	if (dsu_kernel_is_sequence(field))
		dsu_put_format(out, "\t\tuint32_t __%s_length;\n", field->value.name);
	put_member(out, &field->value);
	if (dsu_kernel_is_sequence(field))
		dsu_put_format(out, "[__%s_length]", field->value.name);
	else if (field->kind == DSU_FTRACE_ARRAY)
		dsu_put_format(out, "[%u]", field->size / field->value.size);
	dsu_put(out, ";\n");
}

/* An event that never occurs is declared too: it says that a span can have an end. */
static void put_classes(struct dsu_output *out, const struct dsu_kernel_writer *writer)
{
	dsu_vector_for_each(class, &writer->trace->classes) {
		if (!*class)
			continue;
		dsu_ctf_begin_class(out, (*class)->as_lttng.name, (*class)->id);
		dsu_vector_for_each(field, &(*class)->as_lttng.fields)
			put_field(out, field);
		dsu_put(out, "\t};\n};\n");
	}
	dsu_ctf_begin_class(out, dsu_notes[DSU_NOTE_SKIPPED].name, DSU_KERNEL_SKIPPED_ID);
	dsu_put(out, "\t\tuint64_t _count;\n\t};\n};\n");
}

struct dsu_error *dsu_kernel_write_metadata(const struct dsu_kernel_writer *writer)
{
	__autofree char *path = dsu_format("%s/metadata", writer->folder);
	struct dsu_output out;

	DSU_TRY(path ? dsu_output_create(&out, path) : dsu_no_memory());
	dsu_ctf_put_preamble(&out);
	put_environment(&out, writer->trace);
	dsu_ctf_declare_clock(&out, &writer->trace->base);
	dsu_put(&out, stream);
	for (size_t i = !writer->trace->is_recording; i < DSU_FTRACE_CONTEXTS; i++) {
		put_member(&out, &dsu_ftrace_contexts[i]);
		dsu_put(&out, ";\n");
	}
	dsu_put(&out, "\t};\n};\n");
	put_classes(&out, writer);
	return dsu_output_close(&out);
}
