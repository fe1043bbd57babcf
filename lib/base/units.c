// SPDX-License-Identifier: MIT
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

struct unit {
	const char *name;
	double factor;
};

static const struct unit size_units[] = {
	{ "B", 1 },	   { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 },
	{ "TiB", 0x1p40 }, { "", 1 },	      { "k", 0x1p10 },	 { "M", 0x1p20 },
	{ "G", 0x1p30 },   { "T", 0x1p40 },   { "kB", 0x1p10 },	 { "MB", 0x1p20 },
	{ "GB", 0x1p30 },  { "TB", 0x1p40 },  { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "ns", 1 },   { "us", 1e3 }, { "ms", 1e6 },   { "s", 1e9 },	{ "", 1e9 },
	{ "µs", 1e3 }, { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { NULL, 0 },
};

static bool parse(const char *text, const struct unit *units, int64_t *out)
{
	char *suffix;
	double number = strtod(text, &suffix);

	if (!isdigit((unsigned char)*text) && *text != '.')
		return false;
	if (suffix == text)
		return false;
	suffix += *suffix == ' ';
	for (; units->name; units++) {
		if (strcasecmp(suffix, units->name) != 0 || number * units->factor >= 0x1p62)
			continue;
		*out = (int64_t)(number * units->factor + 0.5);
		return true;
	}
	return false;
}

bool dsu_parse_size(const char *text, uint64_t *bytes)
{
	return parse(text, size_units, (int64_t *)bytes);
}

bool dsu_parse_duration(const char *text, int64_t *ns)
{
	return parse(text, time_units, ns);
}

/* The units that are printed come first in a table, in rising order. */
static struct dsu_label label(double value, const struct unit *unit)
{
	struct dsu_label out;

	while (unit[1].factor > unit->factor && fabs(value) >= unit[1].factor)
		unit++;
	snprintf(out.text, sizeof(out.text), "%.*g %s", value / unit->factor < 1e4 ? 4 : 12,
		 value / unit->factor, unit->name);
	return out;
}

struct dsu_label dsu_size_label(uint64_t bytes)
{
	return label((double)bytes, size_units);
}

struct dsu_label dsu_duration_label(int64_t ns)
{
	return label((double)ns, time_units);
}
