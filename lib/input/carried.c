// SPDX-License-Identifier: MIT
#include "input/carried.h"

#include <stdio.h>
#include <unistd.h>
#include "base/file.h"

#define NESTING_MAX 64

struct dsu_carried_file {
	struct dsu_carried_head head;
	/* The first is the folder's. Its sources have the second, which differs for a card. */
	const struct dsu_time_base *base;
	struct dsu_time_base *clock;
	/* This is its part of the timeline's carried events. */
	size_t first, end;
};

struct loader {
	struct dsu_timeline *timeline;
	struct dsu_carried_files *loaded;
	/* These lead from a folder or a domain, and a place, to a source; and from a layout to a class. */
	struct dsu_table sources, classes;
	/* These lead from a name to a class of the timeline, and from a folder to its time base. */
	struct dsu_table names, bases;
	/* These are the bytes that are left of the file at hand. */
	const char *path, *at, *end;
	bool is_damaged;
};

static uint64_t hash_text(const char *text)
{
	return dsu_key_of(text, strlen(text)).low;
}

struct dsu_label dsu_carried_place(const struct dsu_source *source)
{
	struct dsu_label label;

	if (source->kind == DSU_SOURCE_STREAM)
		snprintf(label.text, sizeof(label.text), "%s", basename(source->name));
	else
		snprintf(label.text, sizeof(label.text), "%d/%d", source->cluster, source->core);
	return label;
}

static void put(struct loader *loader, struct dsu_table *table, struct dsu_key key,
		const void *value)
{
	if (!dsu_table_get(table, key))
		loader->timeline->out_of_memory |= !dsu_table_put(table, key, (void *)value);
}

/* The traces of one domain share their sources, which have the clock of whichever came first. */
static void index_timeline(struct loader *loader)
{
	dsu_vector_for_each(each, &loader->timeline->sources) {
		const struct dsu_source *source = *each;
		uint64_t folder = hash_text(source->clock->path ?: "");
		uint64_t place = hash_text(dsu_carried_place(source).text);

		put(loader, &loader->sources, (struct dsu_key){ folder, 0 }, source);
		put(loader, &loader->sources, (struct dsu_key){ folder, place }, source);
		if (source->kind == DSU_SOURCE_HOST_CPU)
			put(loader, &loader->sources, (struct dsu_key){ source->domain, place },
			    source);
	}
	dsu_vector_for_each(class, &loader->timeline->classes)
		put(loader, &loader->names, (struct dsu_key){ 0, hash_text((*class)->name) },
		    *class);
	dsu_vector_for_each(base, &loader->timeline->bases)
		put(loader, &loader->bases, (struct dsu_key){ 0, hash_text((*base)->path ?: "") },
		    *base);
}

static void take(struct loader *loader, void *to, size_t size)
{
	loader->is_damaged |= size > (size_t)(loader->end - loader->at);
	if (loader->is_damaged) {
		memset(to, 0, size);
		return;
	}
	memcpy(to, loader->at, size);
	loader->at += size;
}

static const char *take_text(struct loader *loader)
{
	const char *text = loader->at, *nul = memchr(text, 0, loader->end - text);

	loader->is_damaged |= !nul;
	loader->at = nul ? nul + 1 : loader->end;
	return nul ? text : "";
}

/* This marks the last of each level, and says whether the spans make a tree. */
static bool link_values(struct dsu_value *values, size_t count, int depth)
{
	for (size_t i = 0; i < count; i += values[i].span) {
		if (!values[i].span || values[i].span > count - i || depth == NESTING_MAX ||
		    !link_values(values + i + 1, values[i].span - 1, depth + 1))
			return false;
		values[i].last = i + values[i].span == count;
		/* The file has an empty name for an array's element, which has none. */
		for (size_t j = i + 1; values[i].type == DSU_TYPE_ARRAY && j < i + values[i].span;
		     j += values[j].span)
			values[j].name = NULL;
	}
	return true;
}

static void take_values(struct loader *loader, struct dsu_value *values, size_t count)
{
	for (struct dsu_value *value = values; value < values + count; value++) {
		struct dsu_carried_value stored;

		take(loader, &stored, sizeof(stored));
		*value = (struct dsu_value){ .name = take_text(loader),
					     .type = stored.type,
					     .size = stored.size,
					     .hex = stored.is_hex,
					     .span = stored.span,
					     .bits = stored.bits };
		if (stored.has_string)
			value->string = take_text(loader);
		loader->is_damaged |= stored.type > DSU_TYPE_STRUCT ||
				      stored.size > sizeof(stored.bits) ||
				      (stored.type == DSU_TYPE_STRING && !stored.has_string);
	}
	loader->is_damaged |= !link_values(values, count, 0);
}

static const struct dsu_value *fields_of(const struct dsu_event *event)
{
	return ((const struct dsu_carried *)event->handle)->fields;
}

static const struct dsu_value *context_of(const struct dsu_event *event)
{
	return ((const struct dsu_carried *)event->handle)->context;
}

static const struct dsu_class *class_of(struct loader *loader, const char *name,
					const struct dsu_value *fields)
{
	static const struct dsu_class_ops ops = { .fields = fields_of, .context = context_of };
	struct dsu_timeline *timeline = loader->timeline;
	struct dsu_key key = { hash_text(name), 0 };
	struct dsu_class *class;

	dsu_for_each_value(field, fields)
		key.low = dsu_key_of((uint64_t[]){ key.low, hash_text(field->name) }, 16).low;
	class = dsu_table_get(&loader->classes, key);
	if (class)
		return class;
	class = dsu_timeline_add_class(timeline, name, NULL);
	if (!class)
		return NULL;
	class->ops = &ops;
	class->is_carried = class->has_remarks = true;
	dsu_for_each_value(field, fields)
		timeline->out_of_memory |= !dsu_vector_push(&timeline->field_names, field->name);
	class->field_count = timeline->field_names.count - class->first_field;
	put(loader, &loader->classes, key, class);
	return class;
}

static const struct dsu_source *source_at(const struct loader *loader, uint32_t domain,
					  const char *place)
{
	return dsu_table_get(&loader->sources, (struct dsu_key){ hash_text(loader->path), hash_text(place) }) ?:
		       dsu_table_get(&loader->sources,
				     (struct dsu_key){ domain, hash_text(place) });
}

/* A record of a source that the trace no longer has, or of an unknown kind, is passed over. */
static void take_record(struct loader *loader)
{
	struct dsu_timeline *timeline = loader->timeline;
	struct dsu_carried_record record;
	const struct dsu_source *source;
	struct dsu_carried *carried;
	struct dsu_value *values;
	const char *name;
	size_t count;

	take(loader, &record, sizeof(record));
	source = source_at(loader, record.domain, take_text(loader));
	name = take_text(loader);
	count = (size_t)record.field_count + record.context_count;
	loader->is_damaged |= count > (loader->end - loader->at) / sizeof(struct dsu_carried_value);
	if (loader->is_damaged)
		return;
	carried = dsu_timeline_own(timeline, malloc(sizeof(*carried) + count * sizeof(*values)));
	if (!carried)
		return;
	values = (struct dsu_value *)(carried + 1);
	take_values(loader, values, record.field_count);
	take_values(loader, values + record.field_count, record.context_count);
	if (loader->is_damaged || record.kind >= DSU_CARRIED_KINDS)
		return;
	*carried = (struct dsu_carried){
		.event = { .ts = record.time,
			   .source = source,
			   .handle = carried,
			   .thread = record.thread,
			   .generation = record.generation },
		.kind = record.kind,
		.order = record.order,
		.fields = record.field_count ? values : NULL,
		.context = record.context_count ? values + record.field_count : NULL,
	};
	if (record.kind == DSU_CARRIED_CLASS) {
		if (!dsu_table_get(&loader->names, (struct dsu_key){ 0, hash_text(name) }))
			class_of(loader, name, carried->fields);
	} else if (source) {
		if (record.kind != DSU_CARRIED_FIRST_THREAD)
			carried->event.class = class_of(loader, name, carried->fields);
		timeline->out_of_memory |= !dsu_vector_push(&timeline->carried, carried);
	}
}

static struct dsu_error *read_file(struct loader *loader, const char *path)
{
	uint64_t size;
	char *bytes;
	ssize_t got;
	int fd;

	DSU_TRY(dsu_open_regular(path, &fd, &size));
	bytes = dsu_timeline_own(loader->timeline, malloc(size + 1));
	got = bytes ? dsu_read_at(fd, bytes, size, 0) : 0;
	close(fd);
	if (!bytes)
		return dsu_no_memory();
	got -= sizeof(uint64_t);
	loader->at = bytes;
	loader->end = bytes + MAX(got, 0);
	loader->is_damaged = got < 0 || dsu_key_of(bytes, got).low != dsu_load64(loader->end);
	return NULL;
}

static bool take_file(struct loader *loader, const char *path, struct dsu_carried_head *head)
{
	struct dsu_timeline *timeline = loader->timeline;
	struct dsu_error *err = read_file(loader, path);

	if (err) {
		dsu_damage_report(&timeline->damage, 0, "left out: %s", dsu_error_message(err));
		dsu_error_free(err);
		return false;
	}
	take(loader, head, sizeof(*head));
	loader->is_damaged |= memcmp(head->magic, DSU_CARRIED_MAGIC, sizeof(head->magic)) != 0;
	while (!loader->is_damaged && loader->at < loader->end && !timeline->out_of_memory)
		take_record(loader);
	if (loader->is_damaged)
		dsu_damage_report(
			&timeline->damage, 0,
			"%s: is damaged, so names and open spans may be missing; merge the recording again",
			path);
	return !loader->is_damaged;
}

/* This gives the flags of the folder's window. */
static uint64_t load_folder(struct loader *loader, const char *folder)
{
	__autofree char *path = dsu_format("%s/" DSU_CARRIED_FILE, folder);
	struct dsu_timeline *timeline = loader->timeline;
	struct dsu_carried_file file = { .first = timeline->carried.count };
	const struct dsu_source *first;

	timeline->out_of_memory |= !path;
	if (!path || access(path, F_OK))
		return 0;
	if (!loader->names.count)
		index_timeline(loader);
	loader->path = folder;
	file.base = dsu_table_get(&loader->bases, (struct dsu_key){ 0, hash_text(folder) });
	if (!take_file(loader, path, &file.head) || !file.base) {
		timeline->carried.count = file.first;
		return 0;
	}
	first = dsu_table_get(&loader->sources, (struct dsu_key){ hash_text(folder), 0 });
	file.clock = first ? (struct dsu_time_base *)first->clock : NULL;
	file.end = timeline->carried.count;
	timeline->out_of_memory |= !dsu_vector_push(&loader->loaded->files, file);
	return file.head.flags;
}

void dsu_load_carried(struct dsu_opening *opening, struct dsu_carried_files *loaded)
{
	struct loader loader = { .timeline = opening->timeline, .loaded = loaded };

	loaded->common_flags = UINT64_MAX;
	dsu_vector_for_each(each, &opening->candidates) {
		if (!each->is_copy)
			loaded->common_flags &=
				each->origin.is_merged ? load_folder(&loader, each->path) : 0;
	}
	dsu_table_free(&loader.sources, false);
	dsu_table_free(&loader.classes, false);
	dsu_table_free(&loader.names, false);
	dsu_table_free(&loader.bases, false);
}

/* The timeline may have given the folder's clock the offset of another input of the same boot. */
static int64_t time_of(const struct dsu_carried_file *file, int64_t ns)
{
	ns = dsu_sum_ns(dsu_sum_ns(ns, -file->base->own_offset), file->base->offset);
	return MAX(MIN(ns, DSU_TS_MAX), DSU_TS_MIN);
}

static int compare_carried(const void *left, const void *right)
{
	const struct dsu_carried *a = *(const struct dsu_carried *const *)left;
	const struct dsu_carried *b = *(const struct dsu_carried *const *)right;

	return DSU_COMPARE(a->event.ts, b->event.ts) ?: DSU_COMPARE(a->order, b->order);
}

/* An edge holds only if all inputs were cut there. */
static void agree_on_window(struct dsu_timeline *timeline, const struct dsu_carried_files *loaded)
{
	const struct dsu_carried_file *first = loaded->files.items;
	struct dsu_merged_window window = {
		.has_begin = loaded->common_flags & DSU_CARRIED_HAS_BEGIN,
		.has_end = loaded->common_flags & DSU_CARRIED_HAS_END,
		.begin = time_of(first, first->head.begin),
		.end = time_of(first, first->head.end),
	};

	dsu_vector_for_each(file, &loaded->files) {
		window.has_begin &= !file->base->reference &&
				    window.begin == time_of(file, file->head.begin);
		window.has_end &= !file->base->reference &&
				  window.end == time_of(file, file->head.end);
	}
	timeline->window = window;
	/* A timeline without events begins at 0. */
	if (window.has_begin)
		timeline->first_ts = MIN(timeline->first_ts ?: INT64_MAX, window.begin);
}

static void set_first_thread(struct dsu_timeline *timeline, const struct dsu_event *event)
{
	struct dsu_source *source =
		(struct dsu_source *)timeline->sources.items[event->source->index];

	source->first_thread = event->thread;
	source->first_thread_until = event->ts;
}

void dsu_place_carried(struct dsu_timeline *timeline, const struct dsu_carried_files *loaded)
{
	struct dsu_carried **all = timeline->carried.items;
	size_t kept = 0;

	if (!loaded->files.count)
		return;
	agree_on_window(timeline, loaded);
	dsu_vector_for_each(file, &loaded->files) {
		/* Its events now have their times from another input, and these have no cycles. */
		if (file->base->reference)
			continue;
		for (size_t i = file->first; i < file->end; i++) {
			all[i]->event.ts = time_of(file, all[i]->event.ts);
			if (all[i]->kind != DSU_CARRIED_FIRST_THREAD)
				all[kept++] = all[i];
			else if (timeline->window.has_begin)
				set_first_thread(timeline, &all[i]->event);
		}
		if (file->clock && file->head.flags & DSU_CARRIED_HAS_LAST) {
			file->clock->has_last = true;
			file->clock->last_ns =
				dsu_sum_ns(time_of(file, file->head.last), -file->clock->offset);
		}
	}
	timeline->carried.count = kept;
	dsu_vector_sort(&timeline->carried, compare_carried);
}
