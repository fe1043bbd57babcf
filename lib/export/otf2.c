// SPDX-License-Identifier: MIT
/*
 * An OTF2 archive. A track is a location, and those at the top are their groups too.
 * The records come track by track, so only one writer has a buffer at a time.
 */
#include "export/sorted.h"

#include <errno.h>
#include <otf2/otf2.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include "base/file.h"

#define SUFFIX ".otf2"
#define CHUNK_SIZE (1024 * 1024)
/* A record must fit into a chunk. */
#define TEXT_MAX (64 * 1024)
/* A string that has dropped out of this cache is defined once more. */
#define STRINGS_KEPT 4096
/* The only ones. */
#define MACHINE 0
#define COMMUNICATOR 0

struct place {
	uint64_t events;
	/* Among those that have messages. */
	uint32_t rank;
	/* A counter has this type once it has a value; until then it is OTF2_TYPE_NONE. */
	OTF2_Type type;
	/* Readers want each kind of definition numbered without gaps. */
	uint32_t group, metric;
};

struct otf2 {
	struct dsu_sorted_export *export;
	OTF2_Archive *archive;
	OTF2_GlobalDefWriter *definitions;
	OTF2_EvtWriter *writer;
	uint32_t track; /* the writer's */
	OTF2_AttributeList *attributes;
	/* By track. */
	struct place *places;
	struct known_string {
		struct dsu_key key;
		OTF2_StringRef ref;
	} * strings;
	uint32_t string_count, metric_count;
	struct dsu_table attribute_refs, mpi_calls;
	struct dsu_output text;
	/* The library's first complaint, which stands for the results of all its calls. */
	OTF2_ErrorCode failure;
	/* After a failed write the library goes on with freed memory, so a complaint jumps here. */
	jmp_buf *way_out;
	/* The tracks that have messages. */
	uint64_t *members;
	uint32_t member_count;
};

static OTF2_ErrorCode note_failure(void *context, const char *file, uint64_t line,
				   const char *function, OTF2_ErrorCode code, const char *format,
				   va_list arguments)
{
	struct otf2 *self = context;

	(void)file, (void)line, (void)function, (void)format, (void)arguments;
	if (code <= OTF2_SUCCESS)
		return code;
	self->failure = code;
	longjmp(*self->way_out, 1);
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
				   void *caller, bool final)
{
	(void)context, (void)type, (void)location, (void)caller, (void) final;
	return OTF2_FLUSH;
}

/* A writer that is refused a second chunk flushes its first. Left alone it would gather 128 MiB. */
static void *give_one_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
			    void **chunk, uint64_t size)
{
	(void)context, (void)type, (void)location;
	return *chunk ? NULL : (*chunk = malloc(size));
}

static void take_chunk_back(void *context, OTF2_FileType type, OTF2_LocationRef location,
			    void **chunk, bool final)
{
	(void)context, (void)type, (void)location, (void) final;
	free(*chunk);
	*chunk = NULL;
}

/* A text that is too long is cut between two UTF-8 characters, and ends in an ellipsis. */
static char *shortened(const char *text)
{
	int length = (int)strnlen(text, TEXT_MAX);

	while (length > TEXT_MAX - 3 && (text[length] & 0xc0) == 0x80)
		length--;
	return dsu_format("%.*s%s", length, text, text[length] ? "\u2026" : "");
}

static OTF2_StringRef string_of(struct otf2 *self, const char *text)
{
	struct dsu_key key = dsu_key_of(text, strlen(text));
	struct known_string *known = &self->strings[key.low % STRINGS_KEPT];
	__autofree char *start = NULL;

	if (!memcmp(&known->key, &key, sizeof(key)))
		return known->ref;
	*known = (struct known_string){ key, self->string_count++ };
	start = shortened(text);
	self->text.at = self->text.start;
	dsu_put_escaped(&self->text, start ?: "", DSU_ESCAPE_NOTHING);
	dsu_put_char(&self->text, '\0');
	OTF2_GlobalDefWriter_WriteString(self->definitions, known->ref, self->text.start);
	return known->ref;
}

static OTF2_Type type_of(const struct dsu_value *value)
{
	switch (value->type) {
	case DSU_TYPE_STRING:
		return OTF2_TYPE_STRING;
	case DSU_TYPE_FLOAT:
		return OTF2_TYPE_DOUBLE;
	case DSU_TYPE_SIGNED:
		return OTF2_TYPE_INT64;
	default:
		return OTF2_TYPE_UINT64;
	}
}

static OTF2_AttributeRef attribute_of(struct otf2 *self, const struct dsu_value *value)
{
	struct dsu_key key = dsu_key_of(value->name, strlen(value->name));
	uintptr_t number;

	key.low += type_of(value);
	number = (uintptr_t)dsu_table_get(&self->attribute_refs, key);
	if (number)
		return number - 1;
	number = self->attribute_refs.count;
	if (!dsu_table_put(&self->attribute_refs, key, (void *)(number + 1)))
		self->failure = OTF2_ERROR_ENOMEM;
	OTF2_GlobalDefWriter_WriteAttribute(self->definitions, number, string_of(self, value->name),
					    string_of(self, ""), type_of(value));
	return number;
}

/* Writing an event empties the list. */
static OTF2_AttributeList *attributes_of(struct otf2 *self, const struct dsu_export_record *record)
{
	for (struct dsu_value value = { 0 }; dsu_export_record_next_argument(record, &value);) {
		OTF2_AttributeRef attribute = attribute_of(self, &value);
		OTF2_AttributeValue content = { .uint64 = value.bits };

		if (value.string)
			content.stringRef = string_of(self, value.string);
		if (!OTF2_AttributeList_TestAttributeByID(self->attributes, attribute))
			OTF2_AttributeList_AddAttribute(self->attributes, attribute,
							type_of(&value), content);
	}
	return self->attributes;
}

static void define_metric(struct otf2 *self, struct place *counter, const char *name,
			  OTF2_Type type)
{
	counter->type = type;
	counter->metric = self->metric_count++;
	OTF2_GlobalDefWriter_WriteMetricMember(self->definitions, counter->metric,
					       string_of(self, name), string_of(self, ""),
					       OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_NEXT,
					       type, OTF2_BASE_DECIMAL, 0, string_of(self, ""));
	OTF2_GlobalDefWriter_WriteMetricClass(self->definitions, counter->metric, 1,
					      &counter->metric, OTF2_METRIC_ASYNCHRONOUS,
					      OTF2_RECORDER_KIND_CPU);
}

/* A metric has one type, and a counter's values may have several. */
static OTF2_Type metric_type(const struct dsu_sorted_track *track)
{
	if (track->has_real || (track->has_signed && track->has_huge))
		return OTF2_TYPE_DOUBLE;
	return track->has_signed ? OTF2_TYPE_INT64 : OTF2_TYPE_UINT64;
}

static void put_counter(struct otf2 *self, const struct dsu_export_record *record)
{
	const struct dsu_sorted_track *track = &self->export->tracks.items[record->peer];
	struct place *counter = &self->places[record->peer];
	struct dsu_value value = { 0 };
	OTF2_MetricValue number;

	dsu_export_record_next_argument(record, &value);
	if (counter->type == OTF2_TYPE_NONE)
		define_metric(self, counter, track->path, metric_type(track));
	number.unsigned_int = value.bits;
	if (counter->type == OTF2_TYPE_DOUBLE && value.type != DSU_TYPE_FLOAT)
		number.floating_point = value.type == DSU_TYPE_SIGNED ? (double)value.integer :
									(double)value.bits;
	OTF2_EvtWriter_Metric(self->writer, NULL, record->sorted.ts, counter->metric, 1,
			      &counter->type, &number);
}

static void close_writer(struct otf2 *self)
{
	if (!self->writer)
		return;
	OTF2_EvtWriter_GetNumberOfEvents(self->writer, &self->places[self->track].events);
	OTF2_Archive_CloseEvtWriter(self->archive, self->writer);
	self->writer = NULL;
}

static bool open_writer(struct otf2 *self, uint32_t track)
{
	close_writer(self);
	self->track = track;
	self->writer = OTF2_Archive_GetEvtWriter(self->archive, track);
	/* It stays empty, but readers look for it. */
	OTF2_Archive_CloseDefWriter(self->archive, OTF2_Archive_GetDefWriter(self->archive, track));
	return self->writer && !self->failure;
}

/* Run @step, which calls the library, unless that has failed. Gives whether all is well. */
static bool attempt(struct otf2 *self, void (*step)(struct otf2 *self, const void *argument),
		    const void *argument)
{
	jmp_buf way_out;

	if (self->failure)
		return false;
	self->way_out = &way_out;
	if (!setjmp(way_out))
		step(self, argument);
	self->way_out = NULL;
	return !self->failure;
}

static void put_record(struct otf2 *self, const void *next)
{
	const struct dsu_sorted *sorted = next;
	const struct dsu_export_record *record =
		container_of(sorted, struct dsu_export_record, sorted);

	if ((!self->writer || record->track != self->track) && !open_writer(self, record->track))
		return;
	switch (record->kind) {
	case DSU_RECORD_BEGIN:
	case DSU_RECORD_INSTANT:
		OTF2_EvtWriter_Enter(self->writer, attributes_of(self, record), sorted->ts,
				     record->name);
		if (record->kind == DSU_RECORD_INSTANT)
			OTF2_EvtWriter_Leave(self->writer, NULL, sorted->ts, record->name);
		break;
	case DSU_RECORD_END:
		OTF2_EvtWriter_Leave(self->writer, attributes_of(self, record), sorted->ts,
				     record->name);
		break;
	case DSU_RECORD_VALUE:
		put_counter(self, record);
		break;
	default:
		/* Readers pair the ends by their tags, in order. Ours may overtake each other. */
		(record->kind == DSU_RECORD_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
			self->writer, NULL, sorted->ts, self->places[record->peer].rank,
			COMMUNICATOR, record->number & INT32_MAX, record->bytes);
	}
}

static bool take_record(const struct dsu_sorted *sorted, void *self)
{
	return attempt(self, put_record, sorted);
}

/* This puts the names of MPI's calls into @calls, and gives false if memory is short. */
static bool find_mpi_calls(const struct dsu_model *model, struct dsu_table *calls)
{
	for (size_t i = 0; i < model->timeline->classes.count; i++) {
		const struct dsu_class_meaning *bound = &model->vocabulary->classes[i];
		const char *name = bound->span < 0 ? NULL : dsu_span_name(model, bound->span);

		if (name && bound->role == DSU_ROLE_MPI_CALL &&
		    !dsu_table_put(calls, dsu_key_of(name, strlen(name)), (void *)name))
			return false;
	}
	return true;
}

static void define_regions(struct otf2 *self)
{
	for (uint32_t i = 0; i < self->export->names.count; i++) {
		const char *text = self->export->names.items[i];
		bool is_mpi = dsu_table_get(&self->mpi_calls, dsu_key_of(text, strlen(text)));
		OTF2_StringRef name = string_of(self, text), nothing = string_of(self, "");

		OTF2_GlobalDefWriter_WriteRegion(self->definitions, i, name, name, nothing,
						 OTF2_REGION_ROLE_FUNCTION,
						 is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
						 OTF2_REGION_FLAG_NONE, nothing, 0, 0);
	}
}

static void define_group(struct otf2 *self, uint32_t group, const char *name)
{
	OTF2_GlobalDefWriter_WriteLocationGroup(self->definitions, group, string_of(self, name),
						OTF2_LOCATION_GROUP_TYPE_PROCESS, MACHINE,
						OTF2_UNDEFINED_LOCATION_GROUP);
}

static void define_location(struct otf2 *self, uint32_t track, const char *name)
{
	OTF2_GlobalDefWriter_WriteLocation(self->definitions, track, string_of(self, name),
					   OTF2_LOCATION_TYPE_CPU_THREAD,
					   self->places[track].events, self->places[track].group);
}

static void define_locations(struct otf2 *self)
{
	uint32_t groups = 0;

	OTF2_GlobalDefWriter_WriteSystemTreeNode(self->definitions, MACHINE,
						 string_of(self, "recording"),
						 string_of(self, "machine"),
						 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	for (uint32_t i = 0; i < self->export->tracks.count; i++) {
		const struct dsu_sorted_track *entry = &self->export->tracks.items[i];

		self->places[i].group = entry->depth ? self->places[entry->parent].group : groups++;
		if (!entry->depth)
			define_group(self, self->places[i].group, entry->path);
		if (entry->has_records)
			define_location(self, i, entry->path);
	}
	/* Readers refuse an archive without a location. */
	if (groups || !open_writer(self, 0))
		return;
	close_writer(self);
	define_group(self, 0, "no events");
	define_location(self, 0, "no events");
}

static int by_path(const void *a, const void *b, void *tracks)
{
	const struct dsu_sorted_track *entries = tracks;

	return strverscmp(entries[*(const uint64_t *)a].path, entries[*(const uint64_t *)b].path);
}

/* Fills @members with the tracks that have messages, in the order of MPI's ranks. */
static uint32_t assign_ranks(struct otf2 *self, uint64_t *members)
{
	uint32_t count = 0;

	for (size_t i = 0; i < self->export->tracks.count; i++) {
		if (self->export->tracks.items[i].has_messages)
			members[count++] = i;
	}
	qsort_r(members, count, sizeof(*members), by_path, self->export->tracks.items);
	for (uint32_t rank = 0; rank < count; rank++)
		self->places[members[rank]].rank = rank;
	return count;
}

/* OTF2 knows messages only between the ranks of a communicator. */
static void define_communicator(struct otf2 *self, uint64_t *members, uint32_t count)
{
	OTF2_StringRef name = string_of(self, "messages");

	OTF2_GlobalDefWriter_WriteGroup(self->definitions, 0, name, OTF2_GROUP_TYPE_COMM_LOCATIONS,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, count, members);
	for (uint32_t rank = 0; rank < count; rank++)
		members[rank] = rank;
	OTF2_GlobalDefWriter_WriteGroup(self->definitions, 1, name, OTF2_GROUP_TYPE_COMM_GROUP,
					OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, count, members);
	OTF2_GlobalDefWriter_WriteComm(self->definitions, COMMUNICATOR, name, 1,
				       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

static void begin_archive(struct otf2 *self, const void *stem)
{
	static const OTF2_FlushCallbacks flushing = { always_flush, NULL };
	static const OTF2_MemoryCallbacks memory = { give_one_chunk, take_chunk_back };
	char folder[PATH_MAX];
	const char *name = basename(stem);

	snprintf(folder, sizeof(folder), "%.*s", (int)(name - (const char *)stem),
		 (const char *)stem);
	self->archive = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, CHUNK_SIZE, CHUNK_SIZE,
					  OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	if (!self->archive) {
		self->failure = OTF2_ERROR_ENOMEM;
		return;
	}
	OTF2_Archive_SetFlushCallbacks(self->archive, &flushing, NULL);
	OTF2_Archive_SetMemoryCallbacks(self->archive, &memory, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(self->archive);
	OTF2_Archive_SetCreator(self->archive, "dsutrace " DSU_VERSION);
	OTF2_Archive_OpenEvtFiles(self->archive);
	OTF2_Archive_OpenDefFiles(self->archive);
	self->definitions = OTF2_Archive_GetGlobalDefWriter(self->archive);
	OTF2_GlobalDefWriter_WriteClockProperties(self->definitions, NSEC_PER_SEC, 0,
						  self->export->length, self->export->origin);
	define_regions(self);
	self->member_count = assign_ranks(self, self->members);
}

static void end_archive(struct otf2 *self, const void *unused)
{
	(void)unused;
	close_writer(self);
	define_locations(self);
	if (self->member_count)
		define_communicator(self, self->members, self->member_count);
	OTF2_Archive_CloseEvtFiles(self->archive);
	OTF2_Archive_CloseDefFiles(self->archive);
	OTF2_Archive_Close(self->archive);
	self->archive = NULL;
}

/* The archive is STEM.otf2, STEM.def and the folder STEM. */
static char *stem_of(const char *path)
{
	size_t length = strlen(path) - MIN(strlen(path), strlen(SUFFIX));

	if (!strcmp(path + length, SUFFIX) && length && path[length - 1] != '/')
		return dsu_format("%s%.*s", strchr(path, '/') ? "" : "./", (int)length, path);
	return dsu_format("%s/traces", path);
}

struct dsu_error *dsu_find_otf2_anchor(const char *path, char **anchor)
{
	static const char *const endings[] = { "", SUFFIX, ".def" };
	__autofree char *stem = stem_of(path);
	struct stat st;

	if (!strcmp(path, "-"))
		return dsu_fail(
			DSU_ERROR_USAGE,
			"-o -: an OTF2 archive is several files; give a name such as out.otf2");
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		__autofree char *part = stem ? dsu_format("%s%s", stem, endings[i]) : NULL;

		if (!part)
			return dsu_no_memory();
		if (!lstat(part, &st))
			return dsu_fail(
				DSU_ERROR_INVALID,
				"%s: exists, and the archive needs that name; remove it, or "
				"give -o another name",
				part);
		if (errno != ENOENT)
			return dsu_fail_errno(errno, "%s", part);
	}
	*anchor = dsu_format("%s" SUFFIX, stem);
	return *anchor ? NULL : dsu_no_memory();
}

static struct dsu_error *write_archive(struct otf2 *self, const char *stem, const char *path)
{
	struct dsu_error *err = NULL;

	OTF2_Error_RegisterCallback(note_failure, self);
	if (attempt(self, begin_archive, stem))
		err = dsu_sorted_export_drain(self->export, take_record, self);
	attempt(self, end_archive, NULL);
	OTF2_Error_RegisterCallback(NULL, NULL);
	dsu_abandon(self->archive);
	if (err || !self->failure)
		return err;
	return dsu_fail(DSU_ERROR_SYSTEM, "%s: cannot write the archive: %s", path,
			OTF2_Error_GetDescription(self->failure));
}

struct dsu_error *dsu_write_otf2(struct dsu_sorted_export *export, const char *path)
{
	__autofree char *stem = stem_of(path);
	struct otf2 self = {
		.export = export,
		.attributes = OTF2_AttributeList_New(),
		.places = calloc(export->tracks.count + 1, sizeof(*self.places)),
		.strings = calloc(STRINGS_KEPT, sizeof(*self.strings)),
		.members = calloc(export->tracks.count + 1, sizeof(*self.members)),
	};
	struct dsu_error *err =
		stem && self.attributes && self.places && self.strings && self.members &&
				find_mpi_calls(export->writer.model, &self.mpi_calls) ?
			dsu_output_init(&self.text, -1, "memory") :
			dsu_no_memory();

	err = err ?: write_archive(&self, stem, path);
	if (self.attributes)
		OTF2_AttributeList_Delete(self.attributes);
	dsu_table_free(&self.attribute_refs, false);
	dsu_table_free(&self.mpi_calls, false);
	free(self.places);
	free(self.strings);
	free(self.members);
	return dsu_first_error(err, dsu_output_close(&self.text));
}
