// SPDX-License-Identifier: MIT
/* What a plan's YAML means. */
#include "plan/bandwidth.h"

#include <ctype.h>
#include "plan/yaml.h"

#define DEFAULT_CLOCK_HZ 400e6

struct channel_text {
	char *name, *need;
};

struct plan_text {
	char *clock, *cores;
	struct channel_text *channels;
	unsigned int channels_count;
};

#define TEXT_FIELD(type, member, flags)                                                \
	CYAML_FIELD_STRING_PTR(#member, CYAML_FLAG_POINTER | (flags), type, member, 0, \
			       CYAML_UNLIMITED)

static const cyaml_schema_field_t channel_fields[] = {
	TEXT_FIELD(struct channel_text, name, 0),
	TEXT_FIELD(struct channel_text, need, 0),
	CYAML_FIELD_END,
};

static const cyaml_schema_value_t channel_schema = {
	CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct channel_text, channel_fields),
};

static const cyaml_schema_field_t plan_fields[] = {
	TEXT_FIELD(struct plan_text, clock, CYAML_FLAG_OPTIONAL),
	TEXT_FIELD(struct plan_text, cores, CYAML_FLAG_OPTIONAL),
	CYAML_FIELD_SEQUENCE("channels", CYAML_FLAG_POINTER, struct plan_text, channels,
			     &channel_schema, 1, FW_CHANNELS),
	CYAML_FIELD_END,
};

static const cyaml_schema_value_t plan_schema = {
	CYAML_VALUE_MAPPING(CYAML_FLAG_POINTER, struct plan_text, plan_fields),
};

struct factor {
	const char *name;
	double value;
};

struct quantity {
	struct factor units[4];
	double least, most;
	const char *advice;
};

static const struct factor prefixes[] = {
	{ "", 1 },	  { "k", 1e3 },	    { "M", 1e6 },     { "G", 1e9 },
	{ "Ki", 0x1p10 }, { "Mi", 0x1p20 }, { "Gi", 0x1p30 },
};

static const struct quantity rate = {
	{ { "B/s", 1 }, { "byte/s", 1 }, { "bit/s", 0.125 }, { "bits/s", 0.125 } },
	1,
	1e12,
	"write it like 200 MB/s or 1.6 Gbit/s, from 1 B/s to 1000 GB/s",
};

static const struct quantity frequency = {
	{ { "Hz", 1 } },
	1e6,
	4e9,
	"write it like 400 MHz, from 1 MHz to 4 GHz",
};

/* 0 if @text is no unit of @quantity. */
static double factor_of(const struct quantity *quantity, const char *text)
{
	for (const struct factor *prefix = prefixes; prefix < prefixes + ARRAY_SIZE(prefixes);
	     prefix++) {
		size_t length = strlen(prefix->name);

		for (size_t i = 0; i < ARRAY_SIZE(quantity->units) && quantity->units[i].name;
		     i++) {
			if (!strncasecmp(text, prefix->name, length) &&
			    !strcasecmp(text + length, quantity->units[i].name))
				return prefix->value * quantity->units[i].value;
		}
	}
	return 0;
}

static struct dsu_error *read_quantity(const struct plan_source *source, unsigned int line,
				       const struct quantity *quantity, const char *text,
				       double *out)
{
	char *unit;

	*out = strtod(text, &unit);
	if (quantity == &rate && strstr(unit, "b/"))
		return plan_fail(source, line,
				 "'%.80s' may be bits or bytes; write bit/s, or B/s with a capital",
				 text);
	while (isspace((unsigned char)*unit))
		unit++;
	*out *= factor_of(quantity, unit);
	if (!(*out >= quantity->least && *out <= quantity->most))
		return plan_fail(source, line, "cannot use '%.80s'; %s", text, quantity->advice);
	return NULL;
}

static struct dsu_error *add_channel(struct plan_bandwidth *plan, struct plan_yaml *yaml,
				     const struct channel_text *text)
{
	unsigned int index = plan->channel_count++;
	unsigned int line = plan_yaml_line(yaml, "channels", index, "name");
	struct plan_share *channel = &plan->channels[index];

	DSU_TRY(plan_take_name(&plan->source, line, "channel", text->name, &channel->name));
	for (unsigned int i = 0; i < index; i++) {
		if (!strcasecmp(plan->channels[i].name.text, text->name))
			return plan_fail(&plan->source, line,
					 "line %u has a channel '%s' already; rename one",
					 plan_yaml_line(yaml, "channels", i, "name"),
					 plan->channels[i].name.text);
	}
	return read_quantity(&plan->source, plan_yaml_line(yaml, "channels", index, "need"), &rate,
			     text->need, &channel->need);
}

static struct dsu_error *read_needs(struct plan_bandwidth *plan, struct plan_yaml *yaml)
{
	const struct plan_text *text = yaml->data;

	plan->clock_hz = DEFAULT_CLOCK_HZ;
	if (text->clock)
		DSU_TRY(read_quantity(&plan->source, plan_yaml_line(yaml, "clock", 0, NULL),
				      &frequency, text->clock, &plan->clock_hz));
	if (text->cores)
		DSU_TRY(read_quantity(&plan->source, plan_yaml_line(yaml, "cores", 0, NULL), &rate,
				      text->cores, &plan->cores.need));
	for (unsigned int i = 0; i < text->channels_count; i++)
		DSU_TRY(add_channel(plan, yaml, &text->channels[i]));
	return NULL;
}

struct dsu_error *plan_bandwidth_read(struct plan_bandwidth *plan, const char *path)
{
	struct plan_yaml yaml;
	struct dsu_error *err;

	DSU_TRY(plan_source_read(&plan->source, path));
	err = plan_yaml_read(&yaml, &plan->source, &plan_schema) ?: read_needs(plan, &yaml);
	plan_yaml_close(&yaml);
	return err;
}
