/* SPDX-License-Identifier: MIT */
/*
 * The writer for the formats that want everything declared first, and then each edge in order of time.
 * It gathers records, and sorts them.
 */
#ifndef DSU_EXPORT_SORTED_H
#define DSU_EXPORT_SORTED_H

#include "base/sorter.h"
#include "base/sparse.h"
#include "export/writer.h"

/* A value of a counter is the one argument of its record. */
enum dsu_export_record_kind {
	DSU_RECORD_BEGIN,
	DSU_RECORD_END,
	DSU_RECORD_INSTANT,
	DSU_RECORD_VALUE,
	DSU_RECORD_SEND,
	DSU_RECORD_RECEIVE,
};

/* Its arguments follow it. Its time counts from the first event. */
struct dsu_export_record {
	struct dsu_sorted sorted;
	enum dsu_export_record_kind kind;
	/* These are indices into the export's lists. A counter's records lie on its parent, and name it as peer. */
	uint32_t track, peer, name;
	/* Of a message. */
	uint64_t number, bytes;
};

/* Its index is the track's id. */
struct dsu_sorted_track {
	/* Unlike the label, the path makes sense without the parent's. */
	char *path, *label;
	/* This stands between the parent's path and the label, unless the path is known by itself. */
	const char *separator;
	uint32_t parent; /* its own index at the top */
	unsigned int depth;
	bool is_counter, has_records, has_messages;
	/* A counter has had values of these types; and one that only an unsigned number can hold. */
	bool has_real, has_signed, has_huge;
};

struct dsu_sorted_export {
	struct dsu_writer writer;
	/* Records come track by track, and only within each by time. */
	bool by_track;
	int64_t origin, length;
	/* Parents come before their children. */
	DSU_VECTOR(struct dsu_sorted_track) tracks;
	/* Of spans, instants and kinds of message. */
	dsu_strings names;

	/* These lead from a text, and from a slice's number for it, to 1 more than its index. */
	struct dsu_table name_indices;
	struct dsu_sparse slice_names;
	struct dsu_sorter sorter;
	struct dsu_output failure;
	uint64_t records, messages;
};

void dsu_sorted_export_init(struct dsu_sorted_export *export, struct dsu_model *model,
			    bool by_track);
/* This is for when the export has run. It ends early if @take gives false. */
struct dsu_error *dsu_sorted_export_drain(struct dsu_sorted_export *export,
					  bool (*take)(const struct dsu_sorted *record,
						       void *context),
					  void *context);
void dsu_sorted_export_free(struct dsu_sorted_export *export);

/* The argument after @value's, or the first if that is all zeroes. Compounds come as JSON text. */
bool dsu_export_record_next_argument(const struct dsu_export_record *record,
				     struct dsu_value *value);

struct dsu_error *dsu_write_paje(struct dsu_sorted_export *export, struct dsu_output *out);

/*
 * *@anchor is a new string: @path if that ends in .otf2, and else a file in that folder. It is an
 * error if any of the archive's names is taken.
 */
struct dsu_error *dsu_find_otf2_anchor(const char *path, char **anchor);
/* @export is by track. @path is an anchor, in a folder that exists. */
struct dsu_error *dsu_write_otf2(struct dsu_sorted_export *export, const char *path);

#endif
