// SPDX-License-Identifier: MIT
#include "capture/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>
#include "base/file.h"
#include "capture/format.h"

#define MANIFEST_MAX (1024 * 1024 * 1024)
#define READ_SIZE (256 * 1024)

static const char *text_of(json_object *line, const char *key)
{
	json_object *value = json_object_object_get(line, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static uint64_t number_of(json_object *line, const char *key)
{
	return json_object_get_uint64(json_object_object_get(line, key));
}

struct dsu_part *dsu_manifest_find(const struct dsu_manifest *manifest, const char *name)
{
	size_t number =
		(size_t)dsu_table_get(&manifest->index_by_name, dsu_key_of(name, strlen(name)));

	return number ? &manifest->parts.items[number - 1] : NULL;
}

/* Gives NULL if memory is short. */
static struct dsu_part *find_or_add(struct dsu_manifest *manifest, const char *name)
{
	struct dsu_part *part = dsu_manifest_find(manifest, name);

	if (part)
		return part;
	part = dsu_vector_extend(&manifest->parts, 1);
	if (!part)
		return NULL;
	*part = (struct dsu_part){ .name = strdup(name) };
	if (!part->name || !dsu_table_put(&manifest->index_by_name, dsu_key_of(name, strlen(name)),
					  (void *)manifest->parts.count))
		return NULL;
	return part;
}

static bool take_part(struct dsu_manifest *manifest, json_object *line, const char *name)
{
	const char *ended = text_of(line, "end"), *sum = text_of(line, "xxh3");
	struct dsu_part *part = find_or_add(manifest, name);

	if (!part || !ended)
		return part;
	part->kind = sum				  ? DSU_PART_FILE :
		     json_object_object_get(line, "size") ? DSU_PART_CAPTURE :
							    DSU_PART_FOLDER;
	part->size = number_of(line, "size");
	part->events = number_of(line, "events");
	part->lost = number_of(line, "lost");
	part->sum = sum ? strtoull(sum, NULL, 16) : 0;
	return true;
}

static bool take_fault(struct dsu_manifest *manifest, const char *message)
{
	char **fault = dsu_vector_extend(&manifest->faults, 1);

	if (fault)
		*fault = strdup(message);
	return fault && *fault;
}

/* The line is followed by @rest bytes, and preceded by the @size bytes of @before. */
static struct dsu_error *take_line(struct dsu_manifest *manifest, const char *path,
				   json_object *line, const char *before, size_t size, size_t rest)
{
	const char *part = text_of(line, "end") ?: text_of(line, "begin");
	bool stored = true;

	if (number_of(line, "recording") > DSU_CAPTURE_VERSION)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: has format %" PRIu64
				", and this release reads up to %u; update dsutrace",
				path, number_of(line, "recording"), DSU_CAPTURE_VERSION);
	if (number_of(line, "recording")) {
		manifest->id = strtoull(text_of(line, "id") ?: "0", NULL, 16);
	} else if (number_of(line, "job")) {
		manifest->job_recordings = number_of(line, "job");
	} else if (text_of(line, "of")) {
		manifest->is_rank = true;
		manifest->rank = number_of(line, "rank");
		manifest->job_id = strtoull(text_of(line, "of"), NULL, 16);
	} else if (part) {
		stored = take_part(manifest, line, part);
	} else if (text_of(line, "fault")) {
		stored = take_fault(manifest, text_of(line, "fault"));
	} else if (text_of(line, "sealed") && !rest) {
		manifest->is_sealed = strtoull(text_of(line, "sealed"), NULL, 16) ==
				      XXH3_64bits(before, size);
	}
	return stored ? NULL : dsu_no_memory();
}

static struct dsu_error *take_lines(struct dsu_manifest *manifest, const char *path,
				    const char *text, size_t size)
{
	json_tokener *tokener = json_tokener_new();
	struct dsu_error *err = tokener ? NULL : dsu_no_memory();

	for (const char *at = text, *end; !err && (end = memchr(at, '\n', text + size - at));
	     at = end + 1) {
		json_object *line = json_tokener_parse_ex(tokener, at, (int)(end - at));

		err = take_line(manifest, path, line, text, at - text, text + size - end - 1);
		json_object_put(line);
		json_tokener_reset(tokener);
	}
	if (tokener)
		json_tokener_free(tokener);
	return err;
}

struct dsu_error *dsu_manifest_read(struct dsu_manifest *manifest, const char *path)
{
	__autofree char *text = NULL;
	struct dsu_error *err;
	uint64_t size;
	ssize_t got;
	int fd;

	*manifest = (struct dsu_manifest){ 0 };
	DSU_TRY(dsu_open_regular(path, &fd, &size));
	if (size > MANIFEST_MAX)
		err = dsu_fail(DSU_ERROR_TOO_LARGE,
			       "%s: a manifest has at most 1 GiB; move it away to read the rest",
			       path);
	else if (!(text = malloc(size + 1)))
		err = dsu_no_memory();
	else if ((got = dsu_read_at(fd, text, size, 0)) < 0)
		err = dsu_fail_errno(errno, "%s", path);
	else
		err = take_lines(manifest, path, text, got);
	close(fd);
	return err;
}

void dsu_manifest_free(struct dsu_manifest *manifest)
{
	dsu_vector_for_each(part, &manifest->parts)
		free(part->name);
	dsu_vector_for_each(fault, &manifest->faults)
		free(*fault);
	dsu_table_free(&manifest->index_by_name, false);
	free(manifest->parts.items);
	free(manifest->faults.items);
	*manifest = (struct dsu_manifest){ 0 };
}

static struct dsu_error *sum_up(struct dsu_part *part, const char *path, int fd,
				XXH3_state_t *state)
{
	__autofree void *bytes = malloc(READ_SIZE);
	ssize_t got;

	if (!bytes || !state)
		return dsu_no_memory();
	XXH3_64bits_reset(state);
	for (part->size = 0; (got = dsu_read_at(fd, bytes, READ_SIZE, part->size)) > 0;
	     part->size += got)
		XXH3_64bits_update(state, bytes, got);
	part->sum = XXH3_64bits_digest(state);
	return got ? dsu_fail_errno(errno, "%s", path) : NULL;
}

struct dsu_error *dsu_part_measure(struct dsu_part *part, const char *path)
{
	struct dsu_error *err;
	XXH3_state_t *state;
	int fd;

	DSU_TRY(dsu_open_regular(path, &fd, &part->size));
	state = XXH3_createState();
	err = sum_up(part, path, fd, state);
	XXH3_freeState(state);
	close(fd);
	return err;
}

static json_object *line_of(const char *key, json_object *value)
{
	json_object *line = json_object_new_object();

	if (line)
		json_object_object_add(line, key, value);
	return line;
}

static json_object *hex(uint64_t sum)
{
	char text[2 * sizeof(sum) + 1];

	sprintf(text, "%016" PRIx64, sum);
	return json_object_new_string(text);
}

/* Takes @line over. */
static void append(struct dsu_manifest_writer *writer, json_object *line)
{
	const char *text =
		line ? json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
	size_t start;

	pthread_mutex_lock(&writer->lock);
	start = writer->text.count;
	if (!text || !dsu_bytes_append(&writer->text, text, strlen(text)) ||
	    !dsu_vector_push(&writer->text, '\n'))
		writer->errnum = ENOMEM;
	if (!writer->errnum)
		writer->errnum = dsu_write_all(writer->fd, writer->text.items + start,
					       writer->text.count - start);
	pthread_mutex_unlock(&writer->lock);
	json_object_put(line);
}

static json_object *first_line(void)
{
	json_object *line = line_of("recording", json_object_new_int(DSU_CAPTURE_VERSION));
	struct timespec now;
	uint64_t id;

	/* Early in a boot there is no randomness yet, and a recording must not wait for it. */
	clock_gettime(CLOCK_REALTIME, &now);
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = XXH3_64bits_withSeed(&now, sizeof(now), getpid());
	if (line)
		json_object_object_add(line, "id", hex(id));
	return line;
}

int dsu_manifest_create(struct dsu_manifest_writer *writer, int folder)
{
	*writer = (struct dsu_manifest_writer){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.fd = openat(folder, DSU_MANIFEST_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			     DSU_RECORDING_FILE_MODE),
	};
	if (writer->fd < 0)
		return errno;
	append(writer, first_line());
	return writer->errnum;
}

void dsu_manifest_begin_part(struct dsu_manifest_writer *writer, const char *name)
{
	append(writer, line_of("begin", json_object_new_string(name)));
}

void dsu_manifest_end_part(struct dsu_manifest_writer *writer, const struct dsu_part *part)
{
	json_object *line = line_of("end", json_object_new_string(part->name));

	if (line && part->kind != DSU_PART_FOLDER)
		json_object_object_add(line, "size", json_object_new_uint64(part->size));
	if (line && part->kind == DSU_PART_FILE)
		json_object_object_add(line, "xxh3", hex(part->sum));
	if (line && part->kind == DSU_PART_CAPTURE) {
		json_object_object_add(line, "events", json_object_new_uint64(part->events));
		json_object_object_add(line, "lost", json_object_new_uint64(part->lost));
	}
	append(writer, line);
}

void dsu_manifest_add_fault(struct dsu_manifest_writer *writer, const char *message)
{
	append(writer, line_of("fault", json_object_new_string(message)));
}

void dsu_manifest_add_rank(struct dsu_manifest_writer *writer, uint64_t rank, uint64_t job_id)
{
	json_object *line = line_of("rank", json_object_new_uint64(rank));

	if (line)
		json_object_object_add(line, "of", hex(job_id));
	append(writer, line);
}

void dsu_manifest_add_job(struct dsu_manifest_writer *writer, uint64_t recordings)
{
	append(writer, line_of("job", json_object_new_uint64(recordings)));
}

int dsu_manifest_seal(struct dsu_manifest_writer *writer)
{
	append(writer, line_of("sealed", hex(XXH3_64bits(writer->text.items, writer->text.count))));
	return writer->errnum;
}

void dsu_manifest_close(struct dsu_manifest_writer *writer)
{
	if (writer->fd >= 0)
		close(writer->fd);
	free(writer->text.items);
	*writer = (struct dsu_manifest_writer){ .fd = -1 };
}
