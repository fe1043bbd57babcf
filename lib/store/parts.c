// SPDX-License-Identifier: MIT
/* The parts of an index: of the whole trace at the end, and of what has been read so far in a snapshot. */
#include "store/drawing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static void put_overview(struct dsu_output *out, const struct indexer *indexer)
{
	for (size_t i = 0; i < OVERVIEW_BUCKETS; i++) {
		dsu_put(out, i ? "," : ",\"overview\":[");
		dsu_put_unsigned(out, indexer->overview[i]);
	}
	dsu_put(out, "],\"bucket_ns\":");
	dsu_put_unsigned(out, BIT_ULL(indexer->overview_shift));
}

/* A failure stays in @out. */
static uint64_t position(struct dsu_output *out)
{
	dsu_error_free(dsu_output_flush(out));
	return lseek(out->fd, 0, SEEK_CUR);
}

static void put_statistics(struct dsu_output *out, struct dsu_stats *stats)
{
	json_object *statistics = dsu_view_statistics(stats);

	dsu_put(out, dsu_json_string(statistics));
	json_object_put(statistics);
}

struct dsu_error *dsu_write_index_parts(struct indexer *indexer, int64_t now,
					struct dsu_lane_file *tails, struct dsu_output *out,
					struct dsu_index_header *header)
{
	const struct dsu_timeline *timeline = indexer->stats.model.timeline;
	struct dsu_rows *rows = &indexer->rows;
	uint64_t *starts = header->starts;

	header->origin = timeline->first_ts;
	header->classes = timeline->classes.count;
	header->has_ctf = timeline->direct_feeds.feeds.count != 0;
	header->is_damaged = timeline->damage.places != 0;
	starts[DSU_INDEX_ROOTS] = position(out);
	DSU_TRY(tails ? dsu_rows_snapshot(rows, now, tails, out) : dsu_rows_write(rows, out));
	starts[DSU_INDEX_DESCRIPTION] =
		starts[DSU_INDEX_ROOTS] + rows->lanes * sizeof(struct dsu_lane_root);
	put_overview(out, indexer);
	dsu_put_handlers(out, indexer);
	dsu_put_description(out, &indexer->stats, now);
	dsu_put(out, tails ? ",\"growing\":true,\"edition\":" : ",\"growing\":false,\"edition\":");
	dsu_put_unsigned(out, rows->first_lane);
	dsu_put_char(out, '}');
	starts[DSU_INDEX_STATISTICS] = position(out);
	if (!tails)
		put_statistics(out, &indexer->stats);
	starts[DSU_INDEX_DOUBTS] = position(out);
	dsu_put_doubts(out, indexer->stats.model.reading);
	starts[DSU_INDEX_CHECKPOINTS] = position(out);
	dsu_put_bytes(out, indexer->checkpoints.entries.items ?: (void *)"",
		      indexer->checkpoints.entries.count * sizeof(struct dsu_checkpoint_entry));
	starts[DSU_INDEX_PARTS] = position(out);
	return NULL;
}

/* What only a snapshot needs lies in memory, so the index does not grow by it. */
static struct dsu_error *take_snapshot(struct indexer *indexer, int64_t now,
				       struct dsu_index *index)
{
	struct dsu_lane_file tails = { .groups = DSU_FIRST_TAIL_GROUP };
	struct dsu_output out;
	struct dsu_error *err;

	*index = (struct dsu_index){ .fd = fcntl(indexer->rows.file->fd, F_DUPFD_CLOEXEC, 0),
				     .parts_fd = memfd_create("dsu-parts", MFD_CLOEXEC),
				     .tails_fd = memfd_create("dsu-tails", MFD_CLOEXEC),
				     .is_partial = true,
				     .end = MAX(now - indexer->origin, 0),
				     .first_lane = indexer->rows.first_lane };
	if (index->fd < 0 || index->parts_fd < 0 || index->tails_fd < 0)
		return dsu_fail_errno(errno, "cannot make a file in memory");
	tails.fd = index->tails_fd;
	DSU_TRY(dsu_output_init(&out, index->parts_fd, "a part of the index"));
	indexer->rows.is_drafting = true;
	dsu_draw_open(indexer, now);
	err = dsu_write_index_parts(indexer, now, &tails, &out, &index->header);
	indexer->rows.is_drafting = false;
	if (!err && (tails.errnum || out.errnum))
		err = dsu_fail_errno(tails.errnum ?: out.errnum, "cannot keep a part of the index");
	free(out.start);
	return err;
}

/* Where a CTF trace ends is known only once it has been read. */
static double share_read(const struct dsu_model *model, int64_t now)
{
	const struct dsu_timeline *timeline = model->timeline;
	int64_t last = MIN(dsu_timeline_last_card_ts(timeline), model->window_end);

	return now < last ?
		       (double)(now - timeline->first_ts) / (double)(last - timeline->first_ts) :
		       -1;
}

bool dsu_indexer_progress(struct dsu_progress *progress, int64_t now, bool is_idle)
{
	struct indexer *indexer = container_of(progress, struct indexer, progress);
	struct dsu_index_watcher *watcher = indexer->job->watcher;
	const struct dsu_model *model = &indexer->stats.model;
	struct dsu_index snapshot;

	now = is_idle ? now : model->last_ts;
	if (indexer->rows.file->errnum || indexer->failure)
		return false;
	switch (watcher ? watcher->ask(watcher, now, is_idle) : DSU_INDEX_GO_ON) {
	case DSU_INDEX_GO_ON:
		return true;
	case DSU_INDEX_STOP:
		indexer->failure = dsu_fail(DSU_ERROR_STOPPED, "the indexing was stopped");
		return false;
	default:
		/* The first report comes before the first event. */
		if (!is_idle && now == indexer->origin)
			return true;
		indexer->failure = take_snapshot(indexer, now, &snapshot);
		if (!indexer->failure && !indexer->rows.file->errnum) {
			snapshot.share = share_read(model, now);
			indexer->failure = watcher->take(watcher, &snapshot);
		} else {
			dsu_index_close(&snapshot);
		}
		return !indexer->failure;
	}
}
