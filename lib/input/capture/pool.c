// SPDX-License-Identifier: MIT
#include "input/capture/pool.h"

#include <sys/resource.h>
#include <unistd.h>
#include "base/file.h"

/* The rest of the limit is left to the program and to other inputs. */
#define SHARE_OF_DESCRIPTORS 8

static void release_pool(void *object)
{
	struct dsu_capture_pool *pool = object;

	dsu_shared_catalogs_free(&pool->catalogs);
	dsu_table_free(&pool->classes_by_catalog, false);
	dsu_table_free(&pool->process_classes, false);
	free(pool->working_folder);
}

struct dsu_capture_pool *dsu_capture_pool_of(struct dsu_opening *opening)
{
	const struct dsu_key key = { 0, (uintptr_t)&dsu_capture_input };
	struct dsu_capture_pool *pool = dsu_table_get(&opening->notes, key);
	struct rlimit limit = { 0 };

	if (pool)
		return pool;
	pool = dsu_timeline_own(opening->timeline, calloc(1, sizeof(*pool)));
	if (!pool || !dsu_timeline_on_close(opening->timeline, release_pool, pool) ||
	    !dsu_table_put(&opening->notes, key, pool))
		return NULL;
	getrlimit(RLIMIT_NOFILE, &limit);
	pool->open_max = MIN(MAX(limit.rlim_cur / SHARE_OF_DESCRIPTORS, 1), DSU_OPEN_CAPTURES_MAX);
	pool->working_folder = getcwd(NULL, 0);
	return pool;
}

static void vacate(struct dsu_capture **place)
{
	if (!*place)
		return;
	close((*place)->fd);
	(*place)->fd = -1;
	*place = NULL;
}

static struct dsu_capture **make_room(struct dsu_capture_pool *pool)
{
	struct dsu_capture **place = &pool->open[pool->next++ % pool->open_max];

	vacate(place);
	return place;
}

/* The program itself may hold most descriptors. This gives whether it is worth trying again. */
static bool make_do_with_fewer(struct dsu_capture_pool *pool, struct dsu_error *err)
{
	if (!err || dsu_error_errno(err) != EMFILE || pool->open_max == 1)
		return false;
	dsu_error_free(err);
	for (size_t i = 0; i < pool->open_max; i++)
		vacate(&pool->open[i]);
	pool->open_max = 1;
	return true;
}

struct dsu_error *dsu_pool_open(struct dsu_capture_input *input, const char *path,
				struct dsu_damage *damage)
{
	struct dsu_capture *capture = &input->card.capture;
	struct dsu_capture **place = make_room(input->pool);
	struct dsu_error *err =
		dsu_capture_open_sharing(capture, path, &input->pool->catalogs, damage);
	struct stat st;

	if (make_do_with_fewer(input->pool, err)) {
		dsu_capture_close(capture);
		return dsu_pool_open(input, path, damage);
	}
	DSU_TRY(err);
	if (fstat(capture->fd, &st))
		return dsu_fail_errno(errno, "%s", path);
	input->device = st.st_dev;
	input->inode = st.st_ino;
	*place = capture;
	return NULL;
}

struct dsu_error *dsu_pool_reopen(struct dsu_capture_input *input)
{
	struct dsu_capture *capture = &input->card.capture;
	const char *folder = *capture->path == '/' ? NULL : input->pool->working_folder;
	__autofree char *path = NULL;
	struct dsu_capture **place;
	struct dsu_error *err;
	struct stat st;
	uint64_t size;

	if (capture->fd >= 0)
		return NULL;
	path = dsu_format("%s%s%s", folder ?: "", folder ? "/" : "", capture->path);
	place = make_room(input->pool);
	err = path ? dsu_open_regular(path, &capture->fd, &size) : dsu_no_memory();
	if (make_do_with_fewer(input->pool, err))
		return dsu_pool_reopen(input);
	DSU_TRY(err);
	*place = capture;
	if (!fstat(capture->fd, &st) && st.st_dev == input->device && st.st_ino == input->inode)
		return NULL;
	vacate(place);
	return dsu_fail(DSU_ERROR_FORMAT, "%s: another file has taken its place", capture->path);
}

void dsu_pool_forget(struct dsu_capture_input *input)
{
	for (size_t i = 0; input->card.capture.fd >= 0 && i < input->pool->open_max; i++) {
		if (input->pool->open[i] == &input->card.capture)
			input->pool->open[i] = NULL;
	}
}

static struct dsu_key mix(struct dsu_key key, const char *text, uint64_t number)
{
	const struct dsu_key parts[] = { key, dsu_key_of(text, strlen(text)), { 0, number } };

	return dsu_key_of(parts, sizeof(parts));
}

static struct dsu_key contents_of(const struct dsu_tracepoint *tp)
{
	struct dsu_key key = mix((struct dsu_key){ tp->id, tp->is_opaque }, tp->name, tp->size);

	key = mix(key, tp->log_format ?: "", 2 * !!tp->log_format + tp->is_counter);
	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		key = mix(key, field->name,
			  field->element_size << 24 | field->format << 16 | field->size << 8 |
				  field->is_signed);
		for (uint32_t i = 0; i < field->label_count; i++)
			key = mix(key, field->labels[i].name, field->labels[i].value);
	}
	for (size_t i = 0; i < tp->site_count; i++)
		key = mix(key, tp->sites[i].file ?: "", tp->sites[i].line);
	return key;
}

/* A process's catalogue names its program and only what it has called, so few are quite equal. */
static const struct dsu_class *process_class(struct dsu_capture_pool *pool,
					     struct dsu_timeline *timeline,
					     const struct dsu_tracepoint *tp)
{
	struct dsu_key key = contents_of(tp);
	struct dsu_class *class = dsu_table_get(&pool->process_classes, key);

	if (class)
		return class;
	class = dsu_timeline_add_class(timeline, tp->name, tp);
	timeline->out_of_memory |= class && !dsu_table_put(&pool->process_classes, key, class);
	return class;
}

static const struct dsu_class **classes_of(struct dsu_capture_input *input,
					   struct dsu_timeline *timeline,
					   const struct dsu_catalog *catalog)
{
	struct dsu_key key = { 0, (uintptr_t)catalog };
	const struct dsu_class **by_id = dsu_table_get(&input->pool->classes_by_catalog, key);

	if (by_id)
		return by_id;
	by_id = dsu_timeline_own(timeline, calloc(catalog->id_count + 1, sizeof(void *)));
	if (!by_id)
		return NULL;
	dsu_vector_for_each(tp, &catalog->tracepoints)
		by_id[tp->id] = dsu_is_process(&input->card.capture.header) ?
					process_class(input->pool, timeline, tp) :
					dsu_timeline_add_class(timeline, tp->name, tp);
	timeline->out_of_memory |= !dsu_table_put(&input->pool->classes_by_catalog, key, by_id);
	return by_id;
}

bool dsu_pool_add_classes(struct dsu_capture_input *input, struct dsu_timeline *timeline)
{
	const struct dsu_capture *capture = &input->card.capture;
	size_t count = capture->catalogs.count;

	input->classes = dsu_timeline_own(timeline, calloc(count + 1, sizeof(*input->classes)));
	for (size_t i = 0; input->classes && i < count; i++)
		input->classes[i] = classes_of(input, timeline, capture->catalogs.items[i]);
	return !timeline->out_of_memory;
}
