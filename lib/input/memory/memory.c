// SPDX-License-Identifier: MIT
#include "input/memory/memory.h"

#include "base/file.h"
#include "input/card.h"
#include "input/input.h"

struct listed_event {
	struct dsu_event event;
	dsu_values fields, context;
};

struct memory_input {
	struct dsu_input input;
	struct dsu_feed feed;
	/* Names and strings point into it. */
	char *text;
	struct dsu_time_base bases[DSU_DOMAIN_USER + 1];
	DSU_VECTOR(struct listed_event) events;
	size_t next;
};

static const struct dsu_value *fields_of(const struct dsu_event *event)
{
	return ((const struct listed_event *)event->handle)->fields.items;
}

static const struct dsu_value *context_of(const struct dsu_event *event)
{
	return ((const struct listed_event *)event->handle)->context.items;
}

static void advance(struct dsu_feed *feed, int64_t not_before)
{
	struct memory_input *self = container_of(feed, struct memory_input, feed);

	(void)not_before;
	feed->event.ts = DSU_END_OF_TIME;
	if (self->next == self->events.count)
		return;
	feed->event = self->events.items[self->next].event;
	feed->event.handle = &self->events.items[self->next++];
}

static void close_feed(struct dsu_feed *feed)
{
	(void)feed;
}

/* With the pid 0 this adds the card. */
static bool add_unit(struct dsu_timeline *timeline, const char *name, uint32_t pid)
{
	struct dsu_capture_header header = { .flags = pid ? DSU_CAPTURE_PROCESS : 0,
					     .number = pid,
					     .card = { .clusters = 2, .cores = 2 } };
	struct dsu_card *card = dsu_card_new(timeline, &header);

	if (card)
		card->program = name;
	return card && dsu_timeline_add_card(timeline, card, name);
}

static bool add_cpu(struct memory_input *self, struct dsu_timeline *timeline, const char *name)
{
	const char *number = strstr(name, "/cpu");
	struct dsu_source *source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	enum dsu_domain domain = DSU_DOMAIN_USER;

	if (!source || !number)
		return false;
	while (domain && strncmp(name, dsu_domain_name(domain), number - name) != 0)
		domain--;
	self->bases[domain].domain = domain;
	*source = (struct dsu_source){ .name = name,
				       .domain = domain,
				       .kind = DSU_SOURCE_HOST_CPU,
				       .cluster = DSU_NOWHERE,
				       .core = (int)strtol(number + strlen("/cpu"), NULL, 10),
				       .clock = &self->bases[domain],
				       .was_running = true };
	return dsu_timeline_add_source(timeline, source);
}

/* This adds a source of the host when it is first named. It gives NULL if there can be none. */
static const struct dsu_source *find_source(struct memory_input *self,
					    struct dsu_timeline *timeline, const char *name)
{
	dsu_vector_for_each(source, &timeline->sources) {
		size_t card = (*source)->parent ? strlen("card0/") : 0;

		if (!strcmp((*source)->name + card, name))
			return *source;
	}
	if (strncmp(name, "pid", 3) ? add_cpu(self, timeline, name) :
				      add_unit(timeline, name, strtoul(name + 3, NULL, 10)))
		return timeline->sources.items[timeline->sources.count - 1];
	return NULL;
}

static const struct dsu_class *find_class(struct dsu_timeline *timeline, const char *name,
					  const struct listed_event *listed)
{
	static const struct dsu_class_ops ops = { .fields = fields_of, .context = context_of };
	struct dsu_class *class;

	dsu_vector_for_each(known, &timeline->classes) {
		if ((*known)->ops == &ops && !strcmp((*known)->name, name))
			return *known;
	}
	class = dsu_timeline_add_class(timeline, name, NULL);
	if (!class)
		return NULL;
	class->ops = &ops;
	dsu_vector_for_each(value, &listed->fields)
		timeline->out_of_memory |= !dsu_vector_push(&timeline->field_names, value->name);
	dsu_vector_for_each(value, &listed->context)
		timeline->out_of_memory |= !dsu_vector_push(&timeline->field_names, value->name);
	class->field_count = timeline->field_names.count - class->first_field;
	return class;
}

static bool add_value(dsu_values *values, char *text)
{
	struct dsu_value value = { .name = strsep(&text, "="), .last = true, .span = 1 };
	char *end;

	value.integer = strtoll(text, &end, 0);
	value.type = *end ? DSU_TYPE_STRING : DSU_TYPE_SIGNED;
	value.string = *end ? text : NULL;
	if (values->count)
		values->items[values->count - 1].last = false;
	return dsu_vector_push(values, value);
}

static struct dsu_error *add_event(struct memory_input *self, struct dsu_timeline *timeline,
				   char *text, const struct dsu_source **source)
{
	struct listed_event *listed = dsu_vector_extend(&self->events, 1);
	const char *name = "";
	bool stored = true;

	if (!listed)
		return dsu_no_memory();
	*listed = (struct listed_event){ .event.ts = strtoll(text, &text, 10) };
	for (char *word; stored && (word = strtok_r(text, " ", &text));) {
		if (*word == '@')
			*source = find_source(self, timeline, word + 1);
		else if (*word == '#')
			listed->event.thread = strtoul(word + 1, NULL, 0);
		else if (!strchr(word, '='))
			name = word;
		else if (*word == '.')
			stored = add_value(&listed->context, word + 1);
		else
			stored = add_value(&listed->fields, word);
	}
	listed->event.source = *source;
	listed->event.class = stored ? find_class(timeline, name, listed) : NULL;
	if (!listed->event.class)
		return dsu_no_memory();
	if (!*name || !*source ||
	    (self->events.count > 1 && listed->event.ts < listed[-1].event.ts))
		return dsu_fail(DSU_ERROR_FORMAT,
				"event %zu lacks a name or a source, or is out of order",
				self->events.count);
	return NULL;
}

static struct dsu_error *add_feeds(struct dsu_input *input, struct dsu_timeline *timeline)
{
	struct memory_input *self = container_of(input, struct memory_input, input);
	const struct dsu_source *source;

	if (!add_unit(timeline, "card0", 0))
		return dsu_no_memory();
	source = timeline->sources.items[0];
	for (char *rest = self->text, *text; (text = strtok_r(rest, ";", &rest));)
		DSU_TRY(add_event(self, timeline, text, &source));
	self->feed = (struct dsu_feed){ .advance = advance, .close = close_feed };
	return dsu_timeline_add_direct_feed(timeline, &self->feed) ? NULL : dsu_no_memory();
}

static void close_input(struct dsu_input *input)
{
	struct memory_input *self = container_of(input, struct memory_input, input);

	dsu_vector_for_each(listed, &self->events) {
		free(listed->fields.items);
		free(listed->context.items);
	}
	free(self->events.items);
	free(self->text);
	free(self);
}

struct dsu_error *dsu_memory_open(const char *text, struct dsu_timeline **out)
{
	static const struct dsu_input_ops ops = { .name = "memory",
						  .add_feeds = add_feeds,
						  .close = close_input };
	struct dsu_timeline *timeline = dsu_timeline_new();
	struct memory_input *self = timeline ? malloc(sizeof(*self)) : NULL;
	struct dsu_error *err;

	if (self)
		*self = (struct memory_input){ .input.ops = &ops, .text = strdup(text) };
	if (self && dsu_adopt_input(timeline, &self->input) && self->text)
		err = ops.add_feeds(&self->input, timeline) ?: dsu_timeline_start(timeline);
	else
		err = dsu_no_memory();
	if (err)
		dsu_timeline_close(timeline);
	else
		*out = timeline;
	return err;
}
