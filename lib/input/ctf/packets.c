// SPDX-License-Identifier: MIT
/*
 * Finding a trace's sound packets. Babeltrace refuses a whole trace for one bad header, aborts on
 * some, and does not notice what is missing.
 */
#include "input/ctf/ctf.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

#define SCAN_SIZE 65536
/* LTTng pads its packets to whole pages. */
#define LTTNG_PAGE 4096
#define DURATION_MAX BIT_ULL(60)
/* Old tracers let an event's time lie a little after its packet's end. This is in cycles. */
#define LATE_EVENT_SLACK 1000000
/* They take a packet's end only after the next has begun, and may be preempted in between. */
#define OVERLAP_SLACK 1000000000

struct survey {
	struct dsu_ctf_trace *trace;
	struct dsu_ctf_file *file;
	struct dsu_ctf_index index;
	size_t next_entry;
	uint64_t size;
	int fd;
};

static uint64_t load(const uint8_t *bytes, struct dsu_ctf_field field)
{
	uint64_t value = 0;

	for (int i = 0; i < field.size; i++)
		value = value << CHAR_BIT |
			bytes[field.offset + (field.big_endian ? i : field.size - 1 - i)];
	return field.bits ? value >> field.shift & dsu_low_bits(field.bits) : 0;
}

/* A time of fewer than 64 bits is only a part of the clock's value, and is left unknown. */
static bool load_facts(const uint8_t *bytes, struct dsu_ctf_packet *packet)
{
	for (size_t i = 0; i < DSU_CTF_FACTS; i++) {
		struct dsu_ctf_field field = packet->head->fields[i];
		bool partial = (i == DSU_CTF_BEGIN || i == DSU_CTF_END) &&
			       field.size < sizeof(uint64_t);

		packet->facts[i] = field.size && !partial ? load(bytes, field) : DSU_CTF_UNKNOWN;
		if (field.size && !partial && packet->facts[i] == DSU_CTF_UNKNOWN)
			return false;
	}
	if (packet->facts[DSU_CTF_CONTENT_BITS] == DSU_CTF_UNKNOWN)
		packet->facts[DSU_CTF_CONTENT_BITS] = packet->facts[DSU_CTF_PACKET_BITS];
	return true;
}

/* lttng-crash leaves the end of a last packet at 0. */
static bool has_times(const uint64_t *facts)
{
	return facts[DSU_CTF_BEGIN] != DSU_CTF_UNKNOWN && facts[DSU_CTF_END] != DSU_CTF_UNKNOWN &&
	       facts[DSU_CTF_END];
}

static bool is_plausible(const struct dsu_ctf_packet *packet)
{
	const uint64_t *facts = packet->facts;

	return facts[DSU_CTF_PACKET_BITS] % CHAR_BIT == 0 &&
	       facts[DSU_CTF_CONTENT_BITS] <= facts[DSU_CTF_PACKET_BITS] &&
	       howmany(facts[DSU_CTF_CONTENT_BITS], CHAR_BIT) >= packet->head->size &&
	       (!has_times(facts) || facts[DSU_CTF_END] - facts[DSU_CTF_BEGIN] < DURATION_MAX);
}

/* Whether a packet begins at @offset. It may reach beyond the file. */
static bool read_head(const struct survey *survey, uint64_t offset, struct dsu_ctf_packet *packet)
{
	uint8_t bytes[DSU_CTF_HEAD_MAX] = { 0 };
	ssize_t size = dsu_read_at(survey->fd, bytes, sizeof(bytes), offset);

	dsu_vector_for_each(head, &survey->trace->layout.heads) {
		struct dsu_ctf_field magic = head->fields[DSU_CTF_MAGIC_FIELD];
		struct dsu_ctf_field class = head->fields[DSU_CTF_STREAM_CLASS];

		if (size < head->size || (class.size && load(bytes, class) != head->class) ||
		    (magic.size && load(bytes, magic) != DSU_CTF_MAGIC))
			continue;
		*packet = (struct dsu_ctf_packet){ .file = survey->file,
						   .head = head,
						   .offset = offset };
		return load_facts(bytes, packet) && is_plausible(packet);
	}
	return false;
}

/* Where the next packet begins, by the magic number that most tracers put there. */
static uint64_t search_from(const struct survey *survey, uint64_t offset)
{
	struct dsu_ctf_field magic = survey->trace->layout.heads.items->fields[DSU_CTF_MAGIC_FIELD];
	uint32_t word = magic.big_endian ? __builtin_bswap32(DSU_CTF_MAGIC) : DSU_CTF_MAGIC;
	struct dsu_ctf_packet packet;
	char bytes[SCAN_SIZE];

	while (magic.size && offset < survey->size) {
		ssize_t size = dsu_read_at(survey->fd, bytes, sizeof(bytes), offset);

		if (size < (ssize_t)sizeof(word))
			break;
		for (char *at = bytes; (at = memmem(at, bytes + size - at, &word, sizeof(word)));
		     at++) {
			if (read_head(survey, offset + (at - bytes), &packet))
				return MIN(packet.offset, survey->size);
		}
		offset += size - sizeof(word) + 1;
	}
	return survey->size;
}

static const struct dsu_ctf_entry *entry_at(struct survey *survey, uint64_t offset)
{
	for (; survey->next_entry < survey->index.entries.count; survey->next_entry++) {
		const struct dsu_ctf_entry *entry =
			&survey->index.entries.items[survey->next_entry];

		if (entry->offset >= offset)
			return entry->offset == offset ? entry : NULL;
	}
	return NULL;
}

static bool agrees(const struct dsu_ctf_packet *packet, const struct dsu_ctf_entry *entry)
{
	for (size_t i = 0; i < DSU_CTF_FACTS; i++) {
		if (packet->facts[i] != entry->facts[i] && packet->facts[i] != DSU_CTF_UNKNOWN &&
		    entry->facts[i] != DSU_CTF_UNKNOWN)
			return false;
	}
	return true;
}

/* With no index, a size that is too large shows only by the packets that it would swallow. */
static bool swallows_another(const struct survey *survey, const struct dsu_ctf_packet *packet)
{
	uint64_t content = packet->facts[DSU_CTF_CONTENT_BITS] / CHAR_BIT;
	uint64_t size = packet->facts[DSU_CTF_PACKET_BITS] / CHAR_BIT;
	struct dsu_ctf_packet next;

	if (!dsu_fits(packet->offset, size, survey->size))
		return search_from(survey, packet->offset + 1) < survey->size;
	return roundup(content, LTTNG_PAGE) < size &&
	       read_head(survey, packet->offset + roundup(content, LTTNG_PAGE), &next);
}

/* A number of fewer than 64 bits may wrap. */
static bool counts_down(const struct dsu_ctf_packet *a, const struct dsu_ctf_packet *b)
{
	return a->head == b->head && a->head->fields[DSU_CTF_SEQUENCE].bits == 64 &&
	       a->facts[DSU_CTF_SEQUENCE] > b->facts[DSU_CTF_SEQUENCE];
}

static bool precedes(const struct survey *survey, const struct dsu_ctf_packet *a,
		     const struct dsu_ctf_packet *b)
{
	uint64_t slack = survey->trace->layout.has_exact_ends ? 0 : OVERLAP_SLACK;

	if (!a || counts_down(a, b))
		return !a;
	if (!has_times(a->facts) || !has_times(b->facts) ||
	    a->facts[DSU_CTF_END] <= b->facts[DSU_CTF_BEGIN])
		return true;
	return a->facts[DSU_CTF_BEGIN] <= b->facts[DSU_CTF_BEGIN] &&
	       a->facts[DSU_CTF_END] - b->facts[DSU_CTF_BEGIN] <= slack;
}

/*
 * With no index, a garbled time or number shows by the packets around it. Of two that are out of order
 * the first is blamed if it lies beyond a second that fits, and else the second.
 */
static bool is_out_of_order(const struct survey *survey, const struct dsu_ctf_packet *packet)
{
	size_t count = survey->file->packets.count;
	const struct dsu_ctf_packet *last = count ? &survey->file->packets.items[count - 1] : NULL;
	struct dsu_ctf_packet next;

	if (!precedes(survey, last, packet))
		return true;
	return read_head(survey, packet->offset + packet->facts[DSU_CTF_PACKET_BITS] / CHAR_BIT,
			 &next) &&
	       !precedes(survey, packet, &next) && precedes(survey, last, &next) &&
	       ((counts_down(packet, &next) && (!last || counts_down(&next, last))) ||
		packet->facts[DSU_CTF_END] > next.facts[DSU_CTF_END]);
}

static void report(const struct survey *survey, uint64_t start, uint64_t end, const char *what)
{
	survey->trace->damaged = true;
	dsu_damage_report(&survey->trace->timeline->damage, end - start,
			  "%s: %" PRIu64 " bytes at offset %" PRIu64 " are %s; the rest is read",
			  survey->file->path, end - start, start, what);
}

static void keep(const struct survey *survey, struct dsu_ctf_packet *packet, uint64_t size)
{
	packet->size = MIN(size, survey->size - packet->offset);
	packet->cut = packet->size < size;
	survey->trace->packet_bytes += packet->size;
	survey->trace->timeline->out_of_memory |= !dsu_vector_push(&survey->file->packets, *packet);
}

/* Gives where the last packet ends, which may be beyond the file. */
static uint64_t walk_packets(struct survey *survey)
{
	uint64_t offset = 0, next;

	for (; offset < survey->size; offset = next) {
		const struct dsu_ctf_entry *entry = entry_at(survey, offset);
		struct dsu_ctf_packet packet;

		if (read_head(survey, offset, &packet) &&
		    (entry ? agrees(&packet, entry) :
			     !swallows_another(survey, &packet) &&
				     !is_out_of_order(survey, &packet))) {
			next = offset + packet.facts[DSU_CTF_PACKET_BITS] / CHAR_BIT;
			keep(survey, &packet, next - offset);
			continue;
		}
		/* If it is the entry that is garbled, its size leads nowhere. */
		next = entry ? offset + entry->facts[DSU_CTF_PACKET_BITS] / CHAR_BIT : 0;
		if (!entry || !entry_at(survey, next))
			next = search_from(survey, offset + 1);
		next = MIN(next, survey->size);
		report(survey, offset, next, "damaged");
	}
	return offset;
}

/* If the headers cannot be read, the index still says which packets are whole. */
static uint64_t trust_index(const struct survey *survey)
{
	struct dsu_ctf_packet whole = { .file = survey->file };
	uint64_t size = survey->size;

	memset(whole.facts, 0xff, sizeof(whole.facts));
	dsu_vector_for_each(entry, &survey->index.entries) {
		if (survey->index.size > survey->size && entry->offset <= survey->size)
			size = entry->offset;
	}
	if (size)
		keep(survey, &whole, size);
	return size;
}

static void survey_stream(struct survey *survey, const char *folder, const char *name)
{
	uint64_t end, present;

	end = survey->trace->layout.heads.count ? walk_packets(survey) : trust_index(survey);
	present = MIN(end, survey->size);
	end = MAX(end, survey->index.size);
	if (end > present) {
		report(survey, present, end, "missing");
	} else if (survey->index.damaged) {
		survey->trace->damaged = true;
		dsu_damage_report(&survey->trace->timeline->damage, 1,
				  "%s/index/%s.idx: is damaged, so its stream may lack packets",
				  folder, name);
	}
}

/* What cannot be opened counts as empty, and so as missing if there is an index. */
static void add_file(struct dsu_ctf_trace *trace, size_t number, const char *name)
{
	const char *folder = trace->folders.items[number];
	struct dsu_timeline *timeline = trace->timeline;
	struct dsu_ctf_file *file = dsu_timeline_own(timeline, calloc(1, sizeof(*file)));
	char *path = dsu_timeline_own(timeline, dsu_format("%s/%s", folder, name));
	struct survey survey = { .trace = trace, .file = file, .fd = -1 };
	struct dsu_error *err = NULL;
	struct stat st;

	if (!file || !path || !dsu_vector_push(&trace->files, file)) {
		timeline->out_of_memory = true;
		return;
	}
	*file = (struct dsu_ctf_file){ .path = path,
				       .index = trace->files.count - 1,
				       .folder = number };
	/* The index comes first, because a tracer that is still at work writes it last. */
	dsu_ctf_read_index(folder, name, &survey.index);
	if (!stat(path, &st) && S_ISREG(st.st_mode))
		err = dsu_open_regular(path, &survey.fd, &survey.size);
	if (err) {
		trace->damaged = true;
		dsu_damage_report_error(&timeline->damage, MAX(st.st_size, 1), "left out: ", err);
	} else {
		survey_stream(&survey, folder, name);
	}
	if (!err && survey.fd >= 0)
		close(survey.fd);
	dsu_error_free(err);
	free(survey.index.entries.items);
}

int dsu_ctf_is_stream(const struct dirent *entry)
{
	return entry->d_type != DT_DIR && entry->d_name[0] != '.' &&
	       strcmp(entry->d_name, "metadata") != 0;
}

static void add_if_missing(struct dsu_ctf_trace *trace, size_t number, char *index_name)
{
	char *ending = strrchr(index_name, '.');
	__autofree char *path = NULL;
	struct stat st;

	if (!ending || strcmp(ending, ".idx") != 0)
		return;
	*ending = 0;
	path = dsu_format("%s/%s", trace->folders.items[number], index_name);
	if (path && lstat(path, &st))
		add_file(trace, number, index_name);
}

static struct dsu_error *survey_folder(struct dsu_ctf_trace *trace, size_t number)
{
	const char *folder = trace->folders.items[number];
	__autofree char *indexes = dsu_format("%s/index", folder);
	struct dirent **entries;
	int count = scandir(folder, &entries, dsu_ctf_is_stream, versionsort);

	if (count < 0)
		return dsu_fail_errno(errno, "%s", folder);
	for (int i = 0; i < count; i++) {
		add_file(trace, number, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	count = indexes ? scandir(indexes, &entries, dsu_ctf_is_stream, versionsort) : -1;
	for (int i = 0; i < count; i++) {
		add_if_missing(trace, number, entries[i]->d_name);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return NULL;
}

struct dsu_error *dsu_ctf_survey(struct dsu_ctf_trace *trace)
{
	DSU_TRY(dsu_ctf_read_layout(dsu_ctf_fullest_folder(&trace->folders), &trace->layout,
				    &trace->repaired));
	for (size_t i = 0; i < trace->folders.count; i++)
		DSU_TRY(survey_folder(trace, i));
	trace->flawed = trace->damaged;
	return dsu_timeline_failure(trace->timeline);
}

/* Babeltrace joins the files whose first packets have a time and name the same stream. */
static bool of_one_stream(const struct dsu_ctf_file *a, const struct dsu_ctf_file *b)
{
	const struct dsu_ctf_packet *x = a->packets.items, *y = b->packets.items;

	if (!x || !y || x == y)
		return a == b;
	return x->head == y->head && x->facts[DSU_CTF_BEGIN] != DSU_CTF_UNKNOWN &&
	       x->facts[DSU_CTF_STREAM_INSTANCE] != DSU_CTF_UNKNOWN &&
	       x->facts[DSU_CTF_STREAM_INSTANCE] == y->facts[DSU_CTF_STREAM_INSTANCE];
}

static int by_time(const void *left, const void *right)
{
	const struct dsu_ctf_packet *a = *(void *const *)left, *b = *(void *const *)right;

	return DSU_COMPARE(a->facts[DSU_CTF_BEGIN], b->facts[DSU_CTF_BEGIN]) ?:
		       DSU_COMPARE(a->facts[DSU_CTF_END], b->facts[DSU_CTF_END]);
}

/* Snapshots overlap, and Babeltrace reads a packet that they share once. */
static void join_files(dsu_ctf_packets *packets)
{
	size_t count = 0;

	dsu_vector_sort(packets, by_time);
	dsu_vector_for_each(packet, packets) {
		struct dsu_ctf_packet **last = count ? &packets->items[count - 1] : NULL;

		(*packet)->left_out = last && (*last)->file != (*packet)->file &&
				      !by_time(last, packet) && (*last)->size == (*packet)->size;
		if (!(*packet)->left_out)
			packets->items[count++] = *packet;
	}
	packets->count = count;
}

void dsu_ctf_list_packets(struct dsu_ctf_trace *trace, const struct dsu_ctf_file *first,
			  struct dsu_ctf_stream *stream, dsu_ctf_packets *packets)
{
	size_t files = 0;

	dsu_vector_for_each(file, &trace->files) {
		if (!of_one_stream(first, *file))
			continue;
		(*file)->stream = stream;
		files++;
		dsu_vector_for_each(packet, &(*file)->packets)
			trace->timeline->out_of_memory |= !dsu_vector_push(packets, packet);
	}
	if (files > 1)
		join_files(packets);
}

uint64_t dsu_ctf_latest_time(const dsu_ctf_packets *packets, size_t index, uint64_t begin,
			     bool is_exact)
{
	const uint64_t *facts = index < packets->count ? packets->items[index]->facts : NULL;
	uint64_t next =
		index + 1 < packets->count ? packets->items[index + 1]->facts[DSU_CTF_BEGIN] : 0;

	/* Of packets that begin together, Babeltrace may be reading the other. */
	if (!facts || !has_times(facts) || facts[DSU_CTF_BEGIN] != begin || next == begin)
		return UINT64_MAX;
	if (is_exact)
		return facts[DSU_CTF_END];
	next = MAX(next, facts[DSU_CTF_END]);
	return next + MIN(LATE_EVENT_SLACK, UINT64_MAX - next);
}

uint64_t dsu_ctf_count_wrapped(const struct dsu_ctf_packet *before,
			       const struct dsu_ctf_packet *packet, enum dsu_ctf_fact counter)
{
	unsigned int bits = packet->head ? packet->head->fields[counter].bits : 0;

	if (!bits || bits == 64 || packet->facts[counter] >= before->facts[counter])
		return 0;
	return (packet->facts[counter] - before->facts[counter] - (counter == DSU_CTF_SEQUENCE)) &
	       dsu_low_bits(bits);
}

bool dsu_ctf_has_discarded(const struct dsu_ctf_packet *packet)
{
	return packet->facts[DSU_CTF_DISCARDED] &&
	       packet->facts[DSU_CTF_DISCARDED] != DSU_CTF_UNKNOWN;
}

uint64_t dsu_ctf_trim_end(const dsu_ctf_packets *packets, uint64_t end)
{
	size_t low = 0, high = packets->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (packets->items[middle]->facts[DSU_CTF_END] < end)
			low = middle + 1;
		else
			high = middle;
	}
	if (low + 1 >= packets->count || packets->items[low]->facts[DSU_CTF_END] != end)
		return end;
	return MIN(end, packets->items[low + 1]->facts[DSU_CTF_BEGIN]);
}
