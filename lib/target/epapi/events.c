// SPDX-License-Identifier: MIT
/* What the core can count, under which names, and in which counters. */
#include "internal.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NATIVE_NAME(name) #name "\0"
#define PRESET_NAME(name) "PAPI_" #name "\0"
#define INDEX_MASK (PAPI_NATIVE_MASK - 1)

/* Any event is a sum of native ones. */
struct formula {
	int event;
	uint32_t added, subtracted;
};

struct place {
	unsigned long selector;
	uint8_t native, counters;
};

/* clang-format off */
static const struct formula presets[] = {
	EPAPI_PRESET(TOT_CYC, EPAPI_EVENT(cycles), 0) EPAPI_FIXED_PRESETS EPAPI_PRESETS
};
static const struct place places[] = { EPAPI_PLACES { 0, 0, 0 } };
/* Each name ends in a NUL, and an empty one ends the list. */
static const char native_names[] = EPAPI_FIXED_EVENTS(NATIVE_NAME) EPAPI_EVENTS(NATIVE_NAME);
static const char preset_names[] = EPAPI__PRESETS(PRESET_NAME);
/* clang-format on */

static bool is_preset(int event)
{
	return (event & ~INDEX_MASK) == PAPI_PRESET_MASK &&
	       (event & INDEX_MASK) < EPAPI__PRESET_COUNT;
}

static bool is_native(int event)
{
	return (event & ~INDEX_MASK) == PAPI_NATIVE_MASK && (event & INDEX_MASK) < EPAPI_NATIVES;
}

/* Both are 0 if the core cannot count @event. */
static uint32_t terms_of(int event, bool subtracted)
{
	if (is_native(event))
		return subtracted ? 0 : 1U << (event & INDEX_MASK);
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		if (presets[i].event == event)
			return subtracted ? presets[i].subtracted : presets[i].added;
	}
	return 0;
}

long long epapi_value(const struct epapi_set *set, int event)
{
	uint32_t added = terms_of(event, false), subtracted = terms_of(event, true);
	uint64_t sum = 0;

	for (unsigned int i = 0; i < EPAPI_COUNTERS; i++) {
		sum += set->assignment.events[i] & added ? set->counts[i] : 0;
		sum -= set->assignment.events[i] & subtracted ? set->counts[i] : 0;
	}
	return (long long)sum;
}

/* Gives each selectable counter from @counter on one of the @wanted events, or none. */
static bool place_from(struct epapi_assignment *assignment, unsigned int counter, uint32_t wanted,
		       unsigned long group)
{
	if (counter == EPAPI_COUNTERS)
		return !wanted;
	for (const struct place *place = places; place->counters; place++) {
		uint32_t event = wanted & 1U << place->native;

		if (event && place->counters >> (counter - EPAPI_FIXED) & 1 &&
		    (!group || group == place->selector) &&
		    place_from(assignment, counter + 1, wanted & ~event,
			       EPAPI_GROUPED ? place->selector : 0)) {
			assignment->events[counter] = event;
			assignment->selectors[counter] = place->selector;
			return true;
		}
	}
	if (!place_from(assignment, counter + 1, wanted, group))
		return false;
	assignment->events[counter] = 0;
	/* Where all share one selector, the last that is written counts. */
	assignment->selectors[counter] = group;
	return true;
}

bool epapi_assign(struct epapi_set *set, int count)
{
	uint32_t wanted = 0;

	for (int i = 0; i < count; i++)
		wanted |= terms_of(set->events[i], false) | terms_of(set->events[i], true);
	if (!place_from(&set->assignment, EPAPI_FIXED, wanted >> EPAPI_FIXED << EPAPI_FIXED, 0))
		return false;
	for (unsigned int i = 0; i < EPAPI_FIXED; i++)
		set->assignment.events[i] = wanted & 1U << i;
	set->count = count;
	return true;
}

int ePAPI_query_event(int event)
{
	if (terms_of(event, false))
		return PAPI_OK;
	return is_preset(event) || (event & ~INDEX_MASK) == PAPI_NATIVE_MASK ? PAPI_ENOEVNT :
									       PAPI_ENOTPRESET;
}

static const char *next_name(const char *name)
{
	while (*name++)
		;
	return name;
}

static int upper(char letter)
{
	return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

static bool find_name(const char *list, int first_code, const char *name, int *event)
{
	for (int code = first_code; *list; list = next_name(list), code++) {
		for (size_t i = 0; upper(list[i]) == upper(name[i]); i++) {
			if (!name[i]) {
				*event = code;
				return true;
			}
		}
	}
	return false;
}

int ePAPI_event_name_to_code(const char *name, int *event)
{
	if (!name || !event)
		return PAPI_EINVAL;
	if (find_name(preset_names, PAPI_PRESET_MASK, name, event) ||
	    find_name(native_names, PAPI_NATIVE_MASK, name, event))
		return PAPI_OK;
	return PAPI_ENOEVNT;
}

int ePAPI_event_code_to_name(int event, char *name)
{
	const char *known = event < 0 ? preset_names : native_names;

	if (!name)
		return PAPI_EINVAL;
	if (!is_preset(event) && !is_native(event))
		return event < 0 ? PAPI_ENOTPRESET : PAPI_ENOEVNT;
	for (int i = 0; i < (event & INDEX_MASK); i++)
		known = next_name(known);
	while ((*name++ = *known++))
		;
	return PAPI_OK;
}

int ePAPI_query_named_event(const char *name)
{
	int event = 0;

	return ePAPI_event_name_to_code(name, &event) ?: ePAPI_query_event(event);
}

int ePAPI_enum_event(int *event, int modifier)
{
	if (!event || !(is_preset(*event) || is_native(*event)))
		return PAPI_EINVAL;
	if (modifier == PAPI_ENUM_FIRST) {
		*event &= ~INDEX_MASK;
		return PAPI_OK;
	}
	for (int next = *event + 1; is_preset(next) || is_native(next); next++) {
		if (modifier != PAPI_PRESET_ENUM_AVAIL || terms_of(next, false)) {
			*event = next;
			return PAPI_OK;
		}
	}
	return *event < 0 ? PAPI_EINVAL : PAPI_ENOEVNT;
}
