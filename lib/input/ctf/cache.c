// SPDX-License-Identifier: MIT
#include "input/ctf/cache.h"

#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/stream.h"

struct footer {
	struct dsu_key key, sum;
	uint64_t directory_size;
};

/* A view has the paths, and shows what the headers and the indexes have said. */
static struct dsu_stamp stamp_of(const struct dsu_ctf_reading *reading)
{
	struct dsu_stamp stamp = { .key.low = DSU_CTF_PROTOCOL };

	dsu_stamp_mix(&stamp, DSU_VERSION, sizeof(DSU_VERSION));
	dsu_stamp_file(&stamp, reading->decoders.program);
	stamp = (struct dsu_stamp){ .key = stamp.key };
	dsu_vector_for_each(each, &reading->traces) {
		dsu_stamp_mix(&stamp, (*each)->view.bytes.items, (*each)->view.bytes.count);
		dsu_vector_for_each(folder, &(*each)->folders) {
			__autofree char *path = dsu_format("%s/metadata", *folder);

			dsu_stamp_file(&stamp, path);
		}
		dsu_vector_for_each(file, &(*each)->files)
			dsu_stamp_file(&stamp, (*file)->path);
	}
	return stamp;
}

static bool open_old(struct dsu_ctf_cache *cache)
{
	struct footer footer;
	struct dsu_key sum;
	uint64_t size;

	dsu_error_free(dsu_open_regular(cache->entry.path, &cache->fd, &size));
	if (cache->fd < 0 || size < sizeof(footer))
		return false;
	size -= sizeof(footer);
	if (dsu_read_at(cache->fd, &footer, sizeof(footer), size) != sizeof(footer) ||
	    memcmp(&footer.key, &cache->key, sizeof(cache->key)) != 0 ||
	    footer.directory_size > size)
		return false;
	cache->directory = calloc(1, footer.directory_size + DSU_CTF_SLACK);
	if (!cache->directory)
		return false;
	dsu_read_at(cache->fd, cache->directory, footer.directory_size,
		    size - footer.directory_size);
	sum = dsu_key_of(cache->directory, footer.directory_size);
	cache->cursor = dsu_ctf_cursor_on(cache->directory, footer.directory_size);
	/* This marks it as used. */
	futimens(cache->fd, NULL);
	return !memcmp(&sum, &footer.sum, sizeof(sum));
}

static void close_file(struct dsu_ctf_cache *cache)
{
	dsu_cache_discard(&cache->entry);
	if (cache->fd >= 0)
		close(cache->fd);
	cache->fd = -1;
	cache->state = DSU_CTF_NO_ENTRY;
}

void dsu_ctf_cache_open(struct dsu_ctf_reading *reading, int64_t since_ns)
{
	struct dsu_ctf_cache *cache = &reading->cache;
	struct dsu_stamp stamp = stamp_of(reading);

	if (!dsu_cache_locate(&cache->entry, &stamp, since_ns, DSU_CACHED_EVENTS))
		return;
	cache->key = stamp.key;
	if (open_old(cache)) {
		cache->state = DSU_CTF_OLD_ENTRY;
		return;
	}
	close_file(cache);
	cache->fd = dsu_cache_create(&cache->entry);
	if (cache->fd >= 0)
		cache->state = DSU_CTF_NEW_ENTRY;
}

static void put_stream(struct dsu_ctf_buffer *out, const struct dsu_ctf_stream *stream)
{
	dsu_ctf_put(out, &stream->facts, sizeof(stream->facts));
	dsu_ctf_put_number(out, !!stream->classes);
	dsu_ctf_put_number(out, stream->number);
	dsu_ctf_put_number(out, stream->has_cpus_in_events);
	dsu_ctf_put_number(out, stream->cpus.count);
	dsu_vector_for_each(cpu, &stream->cpus)
		dsu_ctf_put_number(out, *cpu);
	dsu_ctf_put_number(out, stream->blocks.count);
	dsu_vector_for_each(block, &stream->blocks) {
		dsu_ctf_put_number(out, block->offset);
		dsu_ctf_put_number(out, block->sum);
		dsu_ctf_put_number(out, block->size);
		dsu_ctf_put_number(out, block->last_time);
		dsu_ctf_put_number(out, block->records);
		dsu_ctf_put_number(out, block->has_damage);
	}
}

static bool load_stream(struct dsu_ctf_cursor *in, struct dsu_ctf_stream *stream)
{
	const struct dsu_ctf_stream_facts *facts = dsu_ctf_take(in, sizeof(*facts));
	struct dsu_ctf_trace *trace = stream->trace;
	bool stored = true;

	if (!facts)
		return false;
	stream->facts = *facts;
	if (dsu_ctf_take_number(in))
		dsu_ctf_identify_stream(stream, facts);
	else if (facts->file < trace->files.count)
		dsu_ctf_list_packets(trace, trace->files.items[facts->file], stream,
				     &stream->packets);
	stream->number = (ssize_t)dsu_ctf_take_number(in);
	stream->has_cpus_in_events = dsu_ctf_take_number(in);
	for (uint64_t left = dsu_ctf_take_number(in); stored && left && !in->failed; left--)
		stored = dsu_numbers_add(&stream->cpus, dsu_ctf_take_number(in));
	for (uint64_t left = dsu_ctf_take_number(in); stored && left && !in->failed; left--) {
		struct dsu_ctf_block block = { .offset = dsu_ctf_take_number(in) };

		block.sum = dsu_ctf_take_number(in);
		block.size = dsu_ctf_take_number(in);
		block.last_time = dsu_ctf_take_number(in);
		block.records = dsu_ctf_take_number(in);
		block.has_damage = dsu_ctf_take_number(in);
		stored = dsu_vector_push(&stream->blocks, block);
	}
	stream->ended = true;
	return stored;
}

static void put_trace(struct dsu_ctf_buffer *out, const struct dsu_ctf_trace *trace)
{
	dsu_ctf_put_number(out, trace->descriptions.count);
	dsu_vector_for_each(record, &trace->descriptions)
		dsu_ctf_put(out, *record, sizeof(**record) + (*record)->size);
	dsu_ctf_put_number(out, trace->streams.count);
	dsu_vector_for_each(stream, &trace->streams)
		put_stream(out, *stream);
}

void dsu_ctf_cache_load(struct dsu_ctf_trace *trace)
{
	struct dsu_ctf_cursor *in = &trace->reading->cache.cursor;
	const struct dsu_ctf_record *record;

	for (uint64_t left = dsu_ctf_take_number(in); left && (record = dsu_ctf_take_record(in));
	     left--)
		dsu_ctf_take_description(trace, record);
	for (uint64_t left = dsu_ctf_take_number(in); left; left--) {
		struct dsu_ctf_stream *stream = dsu_ctf_new_stream(trace);

		if (!stream || !load_stream(in, stream)) {
			trace->timeline->out_of_memory = true;
			return;
		}
	}
}

bool dsu_ctf_cache_read(struct dsu_ctf_cache *cache, const struct dsu_ctf_block *block, void *data)
{
	if (dsu_read_at(cache->fd, data, block->size, block->offset) == (ssize_t)block->size &&
	    dsu_key_of(data, block->size).low == block->sum)
		return true;
	unlink(cache->entry.path);
	return false;
}

static bool append(struct dsu_ctf_cache *cache, const void *data, size_t size)
{
	cache->size += size;
	return cache->size <= cache->entry.size_max && !dsu_write_all(cache->fd, data, size);
}

void dsu_ctf_cache_write(struct dsu_ctf_cache *cache, struct dsu_ctf_block *block)
{
	if (cache->state != DSU_CTF_NEW_ENTRY)
		return;
	block->offset = cache->size;
	block->sum = dsu_key_of(block->data, block->size).low;
	if (!append(cache, block->data, block->size))
		close_file(cache);
}

void dsu_ctf_cache_commit(struct dsu_ctf_reading *reading)
{
	struct dsu_ctf_cache *cache = &reading->cache;
	struct dsu_ctf_buffer directory = { 0 };
	struct footer footer;

	if (cache->state != DSU_CTF_NEW_ENTRY)
		return;
	dsu_vector_for_each(trace, &reading->traces) {
		if ((*trace)->view.bytes.count)
			put_trace(&directory, *trace);
	}
	footer = (struct footer){ stamp_of(reading).key,
				  dsu_key_of(directory.bytes.items, directory.bytes.count),
				  directory.bytes.count };
	/* A trace that has changed meanwhile has another key. */
	if (!directory.failed && !memcmp(&footer.key, &cache->key, sizeof(cache->key)) &&
	    append(cache, directory.bytes.items, directory.bytes.count) &&
	    append(cache, &footer, sizeof(footer)))
		dsu_cache_publish(&cache->entry, cache->fd, cache->size);
	free(directory.bytes.items);
	close_file(cache);
}

void dsu_ctf_cache_abandon(struct dsu_ctf_cache *cache)
{
	if (cache->state == DSU_CTF_NEW_ENTRY)
		close_file(cache);
}

void dsu_ctf_cache_close(struct dsu_ctf_cache *cache)
{
	close_file(cache);
	dsu_cache_entry_free(&cache->entry);
	free(cache->directory);
}
