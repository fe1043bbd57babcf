// SPDX-License-Identifier: MIT
/* Telling a decoder which packets Babeltrace is to see. */
#include "input/ctf/ctf.h"

#include <limits.h>
#include "base/file.h"

static void put_metadata(struct dsu_ctf_buffer *view, const struct dsu_ctf_trace *trace,
			 const dsu_strings *folders, bool as_they_are)
{
	const char *folder = dsu_ctf_fullest_folder(folders);
	__autofree char *path = dsu_format("%s/metadata", folder);
	__autofree char *text = trace->repaired ? dsu_ctf_metadata(folder) : NULL;

	view->failed |= !path || (trace->repaired && !text);
	dsu_ctf_put_number(view, trace->is_version_2);
	dsu_ctf_put_number(view, as_they_are ? folders->count : 0);
	for (size_t i = 0; as_they_are && i < folders->count; i++)
		dsu_ctf_put_text(view, folders->items[i]);
	dsu_ctf_put_text(view, path ?: "");
	dsu_ctf_put_text(view, text ?: "");
}

static void put_patch(struct dsu_ctf_buffer *view, struct dsu_ctf_field field, uint64_t value)
{
	dsu_ctf_put_number(view, field.offset);
	dsu_ctf_put_number(view, field.size);
	dsu_ctf_put_number(view, field.big_endian && field.size ?
					 __builtin_bswap64(value) >> (64 - field.size * CHAR_BIT) :
					 value);
}

/* A packet that was cut is alone in its extent, and is made to end with its file. */
static void put_extent(struct dsu_ctf_buffer *view, const char *path,
		       const struct dsu_ctf_packet *first, uint64_t size)
{
	dsu_ctf_put_text(view, path);
	dsu_ctf_put_number(view, first->offset);
	dsu_ctf_put_number(view, size);
	dsu_ctf_put_number(view, first->cut ? 2 : 0);
	if (!first->cut)
		return;
	put_patch(view, first->head->fields[DSU_CTF_PACKET_BITS], size * CHAR_BIT);
	put_patch(view, first->head->fields[DSU_CTF_CONTENT_BITS],
		  MIN(size * CHAR_BIT, first->facts[DSU_CTF_CONTENT_BITS]));
}

/* A @path stands in for that of the packets' file. */
static void put_file(struct dsu_ctf_buffer *view, struct dsu_ctf_packet *const *packets,
		     size_t count, const char *path)
{
	if (!count)
		return;
	dsu_ctf_put_number(view, packets[0]->file->index);
	for (size_t i = 0; i < count;) {
		const struct dsu_ctf_packet *first = packets[i++];
		uint64_t size = first->size;

		while (i < count && packets[i]->file == first->file && !packets[i]->cut &&
		       packets[i]->offset == first->offset + size)
			size += packets[i++]->size;
		put_extent(view, path ?: first->file->path, first, size);
	}
	dsu_ctf_put_text(view, "");
}

void dsu_ctf_view_trace(struct dsu_ctf_buffer *view, const struct dsu_ctf_trace *trace,
			const dsu_strings *folders)
{
	bool as_they_are = !trace->damaged && !trace->repaired;
	dsu_ctf_packets sound = { 0 };

	put_metadata(view, trace, folders, as_they_are);
	dsu_vector_for_each(each, &trace->files) {
		struct dsu_ctf_file *file = *each;
		__autofree char *path = as_they_are ?
						dsu_format("%s/%s", folders->items[file->folder],
							   basename(file->path)) :
						NULL;

		view->failed |= as_they_are && !path;
		sound.count = 0;
		dsu_vector_for_each(packet, &file->packets) {
			if (as_they_are || !packet->left_out)
				view->failed |= !dsu_vector_push(&sound, packet);
		}
		put_file(view, sound.items, sound.count, path);
	}
	free(sound.items);
}

void dsu_ctf_view_packets(struct dsu_ctf_buffer *view, const struct dsu_ctf_trace *trace,
			  struct dsu_ctf_packet *const *packets, size_t count)
{
	put_metadata(view, trace, &trace->folders, false);
	put_file(view, packets, count, NULL);
}
