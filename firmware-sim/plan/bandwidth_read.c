// SPDX-License-Identifier: MIT
/* What a plan's YAML means. */
#include "plan/bandwidth.h"

#include <ctype.h>
#include "plan/yaml.h"

#define DEFAULT_CLOCK_HZ 400e6

static const struct plan_yaml_key channel_keys[] = { { .name = "name" },
						     { .name = "need" },
						     { 0 } };

static const struct plan_yaml_key plan_keys[] = {
	{ .name = "clock", .is_optional = true },
	{ .name = "cores", .is_optional = true },
	{ .name = "channels", .item_keys = channel_keys, .items_max = FW_CHANNELS },
	{ 0 },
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

/* It leaves *@out as it is if the key is absent. */
static struct dsu_error *read_quantity(struct plan_yaml *yaml, const yaml_node_t *mapping,
				       const char *key, const struct quantity *quantity,
				       double *out)
{
	struct plan_yaml_text value = plan_yaml_text(yaml, mapping, key);
	char *unit;

	if (!value.text)
		return NULL;
	*out = strtod(value.text, &unit);
	if (quantity == &rate && strstr(unit, "b/"))
		return plan_fail(yaml->source, value.line,
				 "'%.80s' may be bits or bytes; write bit/s, or B/s with a capital",
				 value.text);
	while (isspace((unsigned char)*unit))
		unit++;
	*out *= factor_of(quantity, unit);
	if (!(*out >= quantity->least && *out <= quantity->most))
		return plan_fail(yaml->source, value.line, "cannot use '%.80s'; %s", value.text,
				 quantity->advice);
	return NULL;
}

static struct plan_yaml_text channel_name(struct plan_yaml *yaml, size_t index)
{
	return plan_yaml_text(yaml, plan_yaml_item(yaml, yaml->root, "channels", index), "name");
}

static struct dsu_error *add_channel(struct plan_bandwidth *plan, struct plan_yaml *yaml,
				     const yaml_node_t *item)
{
	unsigned int index = plan->channel_count++;
	struct plan_yaml_text name = channel_name(yaml, index);
	struct plan_share *channel = &plan->channels[index];

	DSU_TRY(plan_take_name(&plan->source, name.line, "channel", name.text, &channel->name));
	for (unsigned int i = 0; i < index; i++) {
		if (!strcasecmp(plan->channels[i].name.text, name.text))
			return plan_fail(&plan->source, name.line,
					 "line %u has a channel '%s' already; rename one",
					 channel_name(yaml, i).line, plan->channels[i].name.text);
	}
	return read_quantity(yaml, item, "need", &rate, &channel->need);
}

static struct dsu_error *read_needs(struct plan_bandwidth *plan, struct plan_yaml *yaml)
{
	const yaml_node_t *item;

	plan->clock_hz = DEFAULT_CLOCK_HZ;
	DSU_TRY(read_quantity(yaml, yaml->root, "clock", &frequency, &plan->clock_hz));
	DSU_TRY(read_quantity(yaml, yaml->root, "cores", &rate, &plan->cores.need));
	for (size_t i = 0; (item = plan_yaml_item(yaml, yaml->root, "channels", i)); i++)
		DSU_TRY(add_channel(plan, yaml, item));
	return NULL;
}

struct dsu_error *plan_bandwidth_read(struct plan_bandwidth *plan, const char *path)
{
	struct plan_yaml yaml;
	struct dsu_error *err;

	DSU_TRY(plan_source_read(&plan->source, path));
	err = plan_yaml_read(&yaml, &plan->source, plan_keys) ?: read_needs(plan, &yaml);
	plan_yaml_close(&yaml);
	return err;
}
