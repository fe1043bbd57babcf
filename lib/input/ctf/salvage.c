// SPDX-License-Identifier: MIT
/*
 * Showing Babeltrace only the sound packets of a trace, in a way that leaves nothing behind.
 *
 * The copies have no names. Babeltrace lists a folder once, and later opens its files by their
 * paths. So it gets /proc/self/fd/N, which at first is a folder of links that are named as the
 * descriptors to which they point. That folder is removed at once, and N becomes /proc/self/fd.
 */
#include "input/ctf/ctf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

#define OWN_DESCRIPTORS "/proc/self/fd"
#define FD_PATH_SIZE 32

const char *dsu_ctf_fullest_folder(const dsu_strings *folders)
{
	const char *fullest = folders->items[0];
	off_t size = 0;

	dsu_vector_for_each(folder, folders) {
		__autofree char *path = dsu_format("%s/metadata", *folder);
		struct stat st;

		if (path && !stat(path, &st) && st.st_size >= size) {
			size = st.st_size;
			fullest = *folder;
		}
	}
	return fullest;
}

static bool hold(struct dsu_ctf_view *view, int fd)
{
	if (fd >= 0 && !dsu_vector_push(&view->descriptors, fd)) {
		close(fd);
		return false;
	}
	return fd >= 0;
}

void dsu_ctf_view_close(struct dsu_ctf_view *view)
{
	dsu_vector_for_each(fd, &view->descriptors)
		close(*fd);
	free(view->descriptors.items);
	*view = (struct dsu_ctf_view){ 0 };
}

static struct dsu_error *add_metadata(struct dsu_ctf_view *view, const struct dsu_ctf_trace *trace,
				      const char *folder)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	__autofree char *text = trace->repaired ? dsu_ctf_metadata(folder) : NULL;
	int fd = text ? memfd_create("metadata", MFD_CLOEXEC) :
			open(path ?: "", O_RDONLY | O_CLOEXEC);
	int errnum = !hold(view, fd) ? errno : text ? dsu_write_all(fd, text, strlen(text)) : 0;

	return errnum ? dsu_fail_errno(errnum, "%s/metadata", folder) : NULL;
}

static bool store(int fd, off_t packet, struct dsu_ctf_field field, uint64_t value)
{
	uint64_t ordered = field.big_endian && field.size ?
				   __builtin_bswap64(value) >> (64 - field.size * CHAR_BIT) :
				   value;

	return pwrite(fd, &ordered, field.size, packet + field.offset) == field.size;
}

/* A packet that was cut is made to end with its file. */
static bool copy_packet(int to, int from, const struct dsu_ctf_packet *packet)
{
	off_t start = lseek(to, 0, SEEK_CUR), offset = (off_t)packet->offset;
	uint64_t end = packet->offset + packet->size, bits = packet->size * CHAR_BIT;

	while ((uint64_t)offset < end) {
		errno = ENODATA;
		if (sendfile(to, from, &offset, end - offset) <= 0)
			return false;
	}
	return !packet->cut || (store(to, start, packet->head->fields[DSU_CTF_PACKET_BITS], bits) &&
				store(to, start, packet->head->fields[DSU_CTF_CONTENT_BITS],
				      MIN(bits, packet->facts[DSU_CTF_CONTENT_BITS])));
}

static struct dsu_error *add_copy(struct dsu_ctf_view *view, const struct dsu_ctf_file *file,
				  int from, const struct dsu_ctf_packet *start)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	int to = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	bool copied = hold(view, to);

	dsu_vector_for_each(packet, &file->packets) {
		if (copied && packet >= start && !packet->left_out)
			copied = copy_packet(to, from, packet);
	}
	return copied ?
		       NULL :
		       dsu_fail_errno(errno, "%s: cannot copy its sound packets to %s (set TMPDIR)",
				      file->path, folder);
}

/* Adds the packets of @file from @start on. If those are all of it, it is not copied. */
static struct dsu_error *add_file(struct dsu_ctf_view *view, const struct dsu_ctf_file *file,
				  const struct dsu_ctf_packet *start)
{
	bool whole = !file->flawed && start == file->packets.items;
	int fd = open(file->path, O_RDONLY | O_CLOEXEC);
	struct dsu_error *err;

	dsu_vector_for_each(packet, &file->packets)
		whole &= !packet->left_out;
	if (fd < 0 || whole)
		return hold(view, fd) ? NULL : dsu_fail_errno(errno, "%s", file->path);
	err = add_copy(view, file, fd, start);
	close(fd);
	return err;
}

static char *path_of(int fd, char path[FD_PATH_SIZE])
{
	snprintf(path, FD_PATH_SIZE, OWN_DESCRIPTORS "/%d", fd);
	return path;
}

/* The view's first descriptor is the metadata's. */
static struct dsu_error *open_through(struct dsu_ctf_view *view, const char *scratch,
				      const char *name, bt_graph **graph,
				      const bt_component_source **source)
{
	int folder = open(scratch, O_PATH | O_CLOEXEC),
	    own = open(OWN_DESCRIPTORS, O_PATH | O_CLOEXEC);
	char path[FD_PATH_SIZE];
	bool ready = own >= 0;
	struct dsu_error *err;

	for (size_t i = 0; ready && i < view->descriptors.count; i++) {
		path_of(view->descriptors.items[i], path);
		ready = !symlinkat(path, folder, i ? basename(path) : "metadata");
	}
	ready = hold(view, folder) && ready;
	err = ready ? dsu_ctf_open_named(&(dsu_strings){ (const char *[]){ path_of(folder, path) },
							 1, 1 },
					 name, graph, source) :
		      dsu_fail_errno(errno, "%s: cannot link its streams in %s", name, scratch);
	if (ready)
		dup3(own, folder, O_CLOEXEC);
	if (own >= 0)
		close(own);
	return err;
}

/* Signals wait while the folder exists. */
static struct dsu_error *open_view(struct dsu_ctf_view *view, const char *name, bt_graph **graph,
				   const bt_component_source **source)
{
	__autofree char *scratch = NULL;
	struct dsu_error *err;
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	err = dsu_make_scratch(&scratch) ?: open_through(view, scratch, name, graph, source);
	if (scratch)
		dsu_remove_tree(scratch);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

static void note_identity(struct dsu_ctf_file *file, const struct dsu_ctf_view *view)
{
	struct stat st;

	if (!fstat(view->descriptors.items[view->descriptors.count - 1], &st))
		file->shown_as = (struct dsu_key){ st.st_dev, st.st_ino };
}

static void leave_out(struct dsu_ctf_trace *trace, struct dsu_ctf_file *file, struct dsu_error *err)
{
	uint64_t size = 0;

	dsu_vector_for_each(packet, &file->packets)
		size += packet->size;
	dsu_damage_report(&trace->timeline->damage, size, "left out: %s", dsu_error_message(err));
	dsu_error_free(err);
	file->unreadable = trace->damaged = true;
}

struct dsu_error *dsu_ctf_open_sound(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				     bt_graph **graph, const bt_component_source **source)
{
	struct dsu_ctf_view *view;

	if (!trace->damaged && !trace->repaired)
		return dsu_ctf_open_source(folders, graph, source);
	*graph = NULL;
	view = dsu_vector_extend(&trace->views, 1);
	if (!view)
		return dsu_no_memory();
	*view = (struct dsu_ctf_view){ 0 };
	DSU_TRY(add_metadata(view, trace, dsu_ctf_fullest_folder(folders)));
	dsu_vector_for_each(file, &trace->files) {
		if (!(*file)->packets.count || (*file)->unreadable)
			continue;
		DSU_TRY(add_file(view, *file, (*file)->packets.items));
		note_identity(*file, view);
	}
	return open_view(view, folders->items[0], graph, source);
}

/* With a NULL @file, the metadata is tried alone. */
static struct dsu_error *try_alone(const struct dsu_ctf_trace *trace,
				   const struct dsu_ctf_file *file)
{
	const char *folder = dsu_ctf_fullest_folder(&trace->folders);
	const bt_component_source *source;
	struct dsu_ctf_view view = { 0 };
	bt_graph *graph = NULL;
	struct dsu_error *err = add_metadata(&view, trace, folder);

	if (!err && file)
		err = add_file(&view, file, file->packets.items);
	err = err ?: open_view(&view, file ? file->path : folder, &graph, &source);
	bt_graph_put_ref(graph);
	dsu_ctf_view_close(&view);
	return err;
}

struct dsu_error *dsu_ctf_drop_refused_files(struct dsu_ctf_trace *trace)
{
	DSU_TRY(try_alone(trace, NULL));
	dsu_vector_for_each(file, &trace->files) {
		struct dsu_error *err = (*file)->packets.count && !(*file)->unreadable ?
						try_alone(trace, *file) :
						NULL;

		if (err)
			leave_out(trace, *file, err);
	}
	return NULL;
}

struct dsu_error *dsu_ctf_open_rest(struct dsu_ctf_feed *feed, const bt_component_source **source)
{
	const char *folder = dsu_ctf_fullest_folder(&feed->trace->folders);
	struct dsu_error *err = add_metadata(&feed->view, feed->trace, folder);
	struct dsu_table added = { 0 };

	for (size_t i = feed->packets_begun; !err && i < feed->packets.count; i++) {
		const struct dsu_ctf_packet *packet = feed->packets.items[i];
		struct dsu_key key = { (uintptr_t)packet->file, 0 };

		if (!dsu_table_get(&added, key))
			err = dsu_table_put(&added, key, feed) ?
				      add_file(&feed->view, packet->file, packet) :
				      dsu_no_memory();
	}
	dsu_table_free(&added, false);
	return err ?: open_view(&feed->view, folder, &feed->graph, source);
}
