// SPDX-License-Identifier: MIT
/* The metadata of a card's CTF trace. */
#include "export/ctf_writer.h"

#include <inttypes.h>
#include <uuid/uuid.h>
#include "base/file.h"
#include "input/ctf/ctf.h"

static const char types_and_trace[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n\n"
	"trace {\n"
	"\tmajor = 1;\n"
	"\tminor = 8;\n"
	"\tbyte_order = le;\n"
	"\tpacket.header := struct {\n"
	"\t\tuint32_t magic;\n"
	"\t\tuint32_t stream_id;\n"
	"\t\tuint64_t stream_instance_id;\n"
	"\t};\n"
	"};\n\n";

static const char stream[] =
	"stream {\n"
	"\tid = 0;\n"
	"\tpacket.context := struct {\n"
	"\t\tuint64_clock_monotonic_t timestamp_begin;\n"
	"\t\tuint64_clock_monotonic_t timestamp_end;\n"
	"\t\tuint64_t content_size;\n"
	"\t\tuint64_t packet_size;\n"
	"\t\tuint64_t events_discarded;\n"
	"\t\tuint32_t cpu_id;\n"
	"\t\tinteger { size = 8; align = 8; signed = false; encoding = UTF8; } source[24];\n"
	"\t\tuint32_t generation;\n"
	"\t};\n"
	"\tevent.header := struct {\n"
	"\t\tuint32_t id;\n"
	"\t\tuint64_clock_monotonic_t timestamp;\n"
	"\t};\n"
	"\tevent.context := struct {\n"
	"\t\tuint8_t _core;\n"
	"\t\tuint32_t _thread;\n"
	"\t\tuint64_t _cycles;\n"
	"\t};\n"
	"};\n";

void dsu_ctf_put_preamble(struct dsu_output *out)
{
	dsu_put(out, types_and_trace);
}

/* Readers differ in the escapes that they know, but all know these two. */
void dsu_ctf_put_quoted(struct dsu_output *out, const char *text)
{
	dsu_put_char(out, '"');
	for (; *text; text++) {
		if (strchr("\"\\", *text))
			dsu_put_char(out, '\\');
		dsu_put_char(out, (unsigned char)*text < ' ' ? '_' : *text);
	}
	dsu_put_char(out, '"');
}

static void put_environment(struct dsu_output *out, const struct dsu_card *card)
{
	const struct dsu_capture_header *header = &card->capture.header;

	dsu_put(out, "env {\n\ttracer_name = \"" DSU_TRACER_NAME "\";\n\tdomain = \"card\";\n"
		     "\ttracer_major = 1;\n\ttracer_minor = 0;\n\tcard = \"");
	/* The name may have a folder's in it, and readers differ in the escapes that they know. */
	for (const char *at = card->name; *at; at++)
		dsu_put_char(out, *at < ' ' || *at > '~' || strchr("\"\\", *at) ? '_' : *at);
	dsu_put_format(
		out,
		"\";\n\tcard_id = %u;\n\tclusters = %u;\n\tcores = %u;\n\tio_clusters = %u;\n"
		"\tio_cores = %u;\n\thz = %llu;\n\tcontradictions = %zu;\n",
		header->id, header->card.clusters, header->card.cores, header->card.io_clusters,
		header->card.io_cores, header->card.hz, card->clock.contradictions);
	if (header->card.capabilities & DSU_CAP_SIMULATED)
		dsu_put(out, "\tsimulated = 1;\n");
	if (dsu_is_process(header)) {
		dsu_put_format(out, "\tpid = %u;\n\tprogram = ", header->number);
		dsu_ctf_put_quoted(out, card->program);
		dsu_put(out, ";\n");
	}
	if (header->pid_namespace)
		dsu_put_format(out,
			       "\tpid_namespace = %" PRIu64 ";\n\trecorder_pid_namespace = %" PRIu64
			       ";\n",
			       header->pid_namespace, header->recorder_pid_namespace);
	if (card->base.host)
		dsu_put_format(out, "\t" DSU_CTF_HOST " = %u;\n", card->base.host);
	if (card->clock.bound_ns != DSU_UNBOUNDED)
		dsu_put_format(out, "\tbound_ns = %" PRId64 ";\n", card->clock.bound_ns);
	dsu_put(out, "};\n\n");
}

void dsu_ctf_put_offset(struct dsu_output *out, int64_t offset_ns)
{
	int64_t seconds = offset_ns / NSEC_PER_SEC - (offset_ns % NSEC_PER_SEC < 0);

	dsu_put_format(out, "\toffset_s = %" PRId64 ";\n\toffset = %lld;\n};", seconds,
		       offset_ns - seconds * NSEC_PER_SEC);
}

void dsu_ctf_put_clock(struct dsu_output *out, const struct dsu_time_base *base)
{
	char uuid[UUID_STR_LEN];

	uuid_unparse_lower(base->identity, uuid);
	dsu_put_format(out, "\tuuid = \"%s\";\n\tfreq = 1000000000;\n\tabsolute = true;\n", uuid);
	dsu_ctf_put_offset(out, base->offset);
}

/* With LTTng's name, UUID and offset, so that viewers take the two clocks for one. */
void dsu_ctf_declare_clock(struct dsu_output *out, const struct dsu_time_base *base)
{
	dsu_put(out, "clock {\n\tname = \"monotonic\";\n\tdescription = \"Monotonic Clock\";\n");
	dsu_ctf_put_clock(out, base);
	dsu_put(out,
		"\n\ntypealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }\n"
		"\t:= uint64_clock_monotonic_t;\n\n");
}

void dsu_ctf_put_reference(struct dsu_output *out, const struct dsu_time_base *base)
{
	if (base->reference)
		dsu_put_format(out,
			       "\t" DSU_CTF_BOUND " = %" PRId64 ";\n\t" DSU_CTF_HOST " = %u;\n",
			       base->reference->fit->bound_ns, base->host);
}

static void put_integer_type(struct dsu_output *out, unsigned int size, bool is_signed, bool is_hex)
{
	dsu_put_format(out, "integer { size = %u; align = 8; signed = %s; base = %d; }",
		       size * CHAR_BIT, is_signed ? "true" : "false", is_hex ? 16 : 10);
}

void dsu_ctf_put_integer(struct dsu_output *out, unsigned int size, bool is_signed, bool is_hex)
{
	dsu_put(out, "\t\t");
	put_integer_type(out, size, is_signed, is_hex);
}

static void put_enumeration(struct dsu_output *out, const struct dsu_field *field)
{
	dsu_put(out, "\t\tenum : ");
	put_integer_type(out, field->size, field->is_signed, field->format == DSU_FORMAT_HEX);
	for (uint32_t i = 0; i < field->label_count; i++) {
		dsu_put(out, i ? ",\n\t\t\t" : " {\n\t\t\t");
		dsu_ctf_put_quoted(out, field->labels[i].name);
		dsu_put(out, " = ");
		if (field->is_signed)
			dsu_put_signed(out, (int64_t)field->labels[i].value);
		else
			dsu_put_unsigned(out, field->labels[i].value);
	}
	dsu_put(out, "\n\t\t}");
}

/* For an array this is the type of its elements. */
static void put_type(struct dsu_output *out, const struct dsu_field *field)
{
	unsigned int size = field->size ?: field->element_size;

	if (field->format == DSU_FORMAT_STRING)
		dsu_put(out, "\t\tstring");
	else if (field->format == DSU_FORMAT_FLOAT)
		dsu_put_format(out, "\t\tfloating_point { %s align = 8; }",
			       size == sizeof(float) ? "exp_dig = 8; mant_dig = 24;" :
						       "exp_dig = 11; mant_dig = 53;");
	else if (field->label_count && field->size)
		put_enumeration(out, field);
	else
		dsu_ctf_put_integer(out, size, field->is_signed, field->format == DSU_FORMAT_HEX);
}

/* Underscores are added for as long as one of the class's own fields has that name. */
static void put_helper_name(struct dsu_output *out, const struct dsu_class *class,
			    const char *array, const char *suffix)
{
	char name[1 + DSU_NAME_MAX + sizeof(DSU_CTF_LENGTH_SUFFIX) + DSU_FIELDS_MAX];
	char *end = stpcpy(stpcpy(stpcpy(name, "_"), array), suffix);

	while (dsu_class_has_field(class, name))
		end = stpcpy(end, "_");
	dsu_put_format(out, " _%s", name);
}

/* Readers drop one underscore from a name, and with it no name is a keyword. */
static void put_field(struct dsu_output *out, const struct dsu_class *class,
		      const struct dsu_field *field)
{
	if (field->element_size) {
		dsu_ctf_put_integer(out, sizeof(uint16_t), false, false);
		put_helper_name(out, class, field->name, DSU_CTF_LENGTH_SUFFIX);
		dsu_put(out, ";\n");
	}
	put_type(out, field);
	dsu_put_format(out, " _%s", field->name);
	if (field->element_size) {
		dsu_put(out, "[");
		put_helper_name(out, class, field->name, DSU_CTF_LENGTH_SUFFIX);
		dsu_put(out, " ];\n");
		dsu_ctf_put_integer(out, sizeof(uint8_t), false, false);
		put_helper_name(out, class, field->name, DSU_CTF_CUT_SUFFIX);
	}
	dsu_put(out, ";\n");
}

void dsu_ctf_begin_class(struct dsu_output *out, const char *name, uint32_t id)
{
	dsu_put(out, "\nevent {\n\tname = ");
	dsu_ctf_put_quoted(out, name);
	dsu_put_format(out, ";\n\tid = %u;\n\tstream_id = 0;\n\tfields := struct {\n", id);
}

/* A log is written as its text, so that any reader of CTF shows that. */
static void put_class(struct dsu_output *out, const struct dsu_class *class)
{
	const struct dsu_tracepoint *tp = class->tracepoint;

	dsu_ctf_begin_class(out, class->name, class->index);
	if (tp->log_format)
		put_field(out, class,
			  &(struct dsu_field){ .name = dsu_message_name,
					       .format = DSU_FORMAT_STRING });
	for (unsigned int i = 0; !tp->log_format && i < tp->field_count; i++)
		put_field(out, class, &tp->fields[i]);
	dsu_put(out, "\t};\n");
	if (class->is_counter)
		dsu_put(out, "\tmodel.emf.uri = \"" DSU_CTF_COUNTER_URI "\";\n");
	dsu_put(out, "};\n");
}

struct dsu_error *dsu_ctf_write_metadata(const struct dsu_ctf_writer *writer)
{
	__autofree char *path = dsu_format("%s/metadata", writer->folder);
	struct dsu_output out;

	DSU_TRY(path ? dsu_output_create(&out, path) : dsu_no_memory());
	dsu_ctf_put_preamble(&out);
	put_environment(&out, writer->card);
	dsu_ctf_declare_clock(&out, &writer->card->base);
	dsu_put(&out, stream);
	dsu_vector_for_each(class, &writer->timeline->classes) {
		if (writer->used_classes[(*class)->index])
			put_class(&out, *class);
	}
	return dsu_output_close(&out);
}
