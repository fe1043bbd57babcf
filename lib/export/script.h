/* SPDX-License-Identifier: MIT */
/*
 * A scene for the formats that want everything declared first, and then each edge in order of time.
 * A scene gives a slice only when it ends, so the script is a painter that sorts.
 */
#ifndef DSU_EXPORT_SCRIPT_H
#define DSU_EXPORT_SCRIPT_H

#include "base/sorter.h"
#include "export/scene.h"

/* A value of a counter is the one argument of its cue. */
enum dsu_cue_kind {
	DSU_CUE_BEGIN,
	DSU_CUE_END,
	DSU_CUE_INSTANT,
	DSU_CUE_VALUE,
	DSU_CUE_SEND,
	DSU_CUE_RECEIVE,
};

/* Its arguments follow it. Its time counts from the first event. */
struct dsu_cue {
	struct dsu_sorted sorted;
	enum dsu_cue_kind kind;
	/* Indices into the script's lists. A counter's cues lie on its parent, and name it as peer. */
	uint32_t track, peer, name;
	/* Of a message. */
	uint64_t number, bytes;
};

struct dsu_script_track {
	const struct dsu_track *track;
	/* Unlike the track's name it makes sense without its parent's. */
	char *title;
	uint32_t parent; /* its own index at the top */
	unsigned int depth;
	bool has_cues, has_messages;
};

struct dsu_script {
	struct dsu_painter painter;
	/* Cues come track by track, and only within each by time. */
	bool by_track;
	int64_t origin, length;
	/* Parents come before their children. */
	DSU_VECTOR(struct dsu_script_track) tracks;
	/* Of spans, instants and kinds of message. */
	dsu_strings names;

	struct dsu_table name_indices;
	struct dsu_sorter sorter;
	struct dsu_output failure;
	uint64_t cues, messages;
};

void dsu_script_init(struct dsu_script *script, const struct dsu_timeline *timeline, bool by_track);
/* Once the scene is drawn. It ends early if @take gives false. */
struct dsu_error *dsu_script_play(struct dsu_script *script,
				  bool (*take)(const struct dsu_sorted *cue, void *context),
				  void *context);
void dsu_script_free(struct dsu_script *script);

/* The argument after @value's, or the first if that is all zeroes. Compounds come as JSON text. */
bool dsu_cue_next_argument(const struct dsu_cue *cue, struct dsu_value *value);

struct dsu_error *dsu_write_paje(struct dsu_script *script, struct dsu_output *out);

/*
 * *@anchor is a new string: @path if that ends in .otf2, and else a file in that folder. It is an
 * error if any of the archive's names is taken.
 */
struct dsu_error *dsu_find_otf2_anchor(const char *path, char **anchor);
/* @script is by track. @path is an anchor, in a folder that exists. */
struct dsu_error *dsu_write_otf2(struct dsu_script *script, const char *path);

#endif
