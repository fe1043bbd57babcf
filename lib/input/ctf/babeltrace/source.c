// SPDX-License-Identifier: MIT
/*
 * Showing Babeltrace a view of a trace, in a way that leaves nothing behind.
 *
 * The copies have no names. Babeltrace lists a folder once, and later opens its files by their
 * paths. So it gets /proc/self/fd/N, which at first is a folder of links that are named as the
 * descriptors to which they point. That folder is removed at once, and N becomes /proc/self/fd.
 */
#include "input/ctf/babeltrace/decoder.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"

#define OWN_DESCRIPTORS "/proc/self/fd"
#define FD_PATH_SIZE 32
#define CAUSE_MAX 240
/* Babeltrace holds a folder, a stream's file and its index at once. */
#define SPARE_DESCRIPTORS 4

/* A search loads every plugin, which takes longer than reading a small trace. This gives NULL if one is needed. */
static const bt_plugin *load_usual_plugin(const char *name)
{
	__autofree char *folder = NULL, *path = NULL;
	const bt_plugin *plugin = NULL;
	const bt_plugin_set *set;
	Dl_info library;

	if (!getenv("BABELTRACE_PLUGIN_PATH") && dladdr(bt_plugin_find, &library))
		folder = dsu_folder_of(library.dli_fname);
	if (folder)
		path = dsu_format("%s/babeltrace2/plugins/babeltrace-plugin-%s.so", folder, name);
	if (path && !bt_plugin_find_all_from_file(path, BT_FALSE, &set)) {
		plugin = bt_plugin_set_borrow_plugin_by_index_const(set, 0);
		bt_plugin_get_ref(plugin);
		bt_plugin_set_put_ref(set);
	}
	bt_current_thread_clear_error();
	return plugin;
}

const bt_plugin *find_plugin(const char *name)
{
	static const bt_plugin *ctf;
	bool is_ctf = !strcmp(name, "ctf");
	const bt_plugin *plugin;

	if (ctf && is_ctf)
		return ctf;
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	/* The parser of metadata has a level of its own. */
	setenv("BABELTRACE_PLUGIN_CTF_METADATA_LOG_LEVEL", "E", true);
	/* Babeltrace would load all of Python only to look for plugins in that language. */
	setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", true);
	plugin = load_usual_plugin(name);
	if (!plugin &&
	    bt_plugin_find(name, BT_TRUE, BT_TRUE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin)) {
		require_memory();
		give_up(0, "Babeltrace's plugin '%s' is missing; install libbabeltrace2-0", name);
	}
	if (is_ctf)
		ctf = plugin;
	return plugin;
}

/* Babeltrace says what is wrong with metadata only in its log, which goes to standard error. */
static void clear_log(void)
{
	static bool is_ours;
	int log = is_ours ? -1 : memfd_create("log", 0);

	if (log > STDERR_FILENO) {
		dup2(log, STDERR_FILENO);
		close(log);
	}
	is_ours = true;
	if (!ftruncate(STDERR_FILENO, 0))
		lseek(STDERR_FILENO, 0, SEEK_SET);
}

/* Its first line is "DATE TIME PID TID E TAG FUNCTION@FILE:LINE [COMPONENT] MESSAGE". */
static const char *first_logged(void)
{
	static char log[1024];
	ssize_t size = dsu_read_at(STDERR_FILENO, log, sizeof(log) - 1, 0);
	const char *at;

	log[MAX(size, 0)] = 0;
	at = strchr(log, '@');
	at = at ? strchr(at, ' ') : NULL;
	/* Not every line names the component, and a message may begin with "[LINE:COLUMN". */
	if (at && at[1] == '[' && !isdigit((unsigned char)at[2]))
		at = strchr(at + 1, ' ');
	return at ? at + 1 : NULL;
}

const char *take_cause(void)
{
	static char text[CAUSE_MAX];
	const bt_error *error = bt_current_thread_take_error();
	const char *cause = first_logged();

	require_memory();
	if (!cause && error && bt_error_get_cause_count(error))
		cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
	cause = cause ?: "no cause given";
	snprintf(text, sizeof(text), "%.*s", (int)strcspn(cause, "\n"), cause);
	if (error)
		bt_error_release(error);
	return text;
}

static int hold(struct source *source, int fd, const char *path)
{
	if (fd < 0)
		give_up(errno, "%s", path);
	must(dsu_vector_push(&source->descriptors, fd));
	return fd;
}

static void note_file(struct source *source, const struct stat *st, uint64_t number)
{
	must(dsu_table_put(&source->files, (struct dsu_key){ st->st_dev, st->st_ino },
			   (void *)(uintptr_t)(number + 1)));
}

/* A file that has shrunk since the reader saw it gives a short copy, which Babeltrace refuses. */
static bool copy_extent(int to, const char *path, struct dsu_ctf_cursor *view)
{
	off_t start = lseek(to, 0, SEEK_CUR), offset = (off_t)dsu_ctf_take_number(view);
	uint64_t end = offset + dsu_ctf_take_number(view);
	int from = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t sent = 1;

	if (from < 0)
		give_up(errno, "%s", path);
	while (sent > 0 && (uint64_t)offset < end)
		sent = sendfile(to, from, &offset, end - offset);
	close(from);
	for (uint64_t patches = dsu_ctf_take_number(view); patches && sent >= 0; patches--) {
		off_t place = start + (off_t)dsu_ctf_take_number(view);
		uint64_t size = dsu_ctf_take_number(view), value = dsu_ctf_take_number(view);

		sent = pwrite(to, &value, MIN(size, sizeof(value)), place);
	}
	return sent >= 0;
}

/* If the extents at @view are all of one file, this takes them and gives its path. */
static const char *take_whole_file(struct dsu_ctf_cursor *view)
{
	struct dsu_ctf_cursor ahead = *view;
	const char *path = dsu_ctf_take_text(&ahead);
	struct stat st;

	if (dsu_ctf_take_number(&ahead) || stat(path, &st) ||
	    dsu_ctf_take_number(&ahead) != (uint64_t)st.st_size || dsu_ctf_take_number(&ahead) ||
	    *dsu_ctf_take_text(&ahead))
		return NULL;
	*view = ahead;
	return path;
}

static int show_file(struct source *source, struct dsu_ctf_cursor *view)
{
	const char *path = take_whole_file(view), *folder = getenv("TMPDIR");
	int copy;

	if (path)
		return hold(source, open(path, O_RDONLY | O_CLOEXEC), path);
	folder = folder && *folder ? folder : "/tmp";
	copy = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	while (*(path = dsu_ctf_take_text(view))) {
		if (copy < 0 || !copy_extent(copy, path, view))
			give_up(errno, "%s: cannot copy its sound packets to %s (set TMPDIR)", path,
				folder);
	}
	return hold(source, copy, folder);
}

static void show_metadata(struct source *source, const char *path, const char *text)
{
	int fd = hold(source,
		      *text ? memfd_create("metadata", MFD_CLOEXEC) :
			      open(path, O_RDONLY | O_CLOEXEC),
		      path);
	int errnum = *text ? dsu_write_all(fd, text, strlen(text)) : 0;

	if (errnum)
		give_up(errnum, "%s", path);
}

static void add_component(struct source *source, const bt_value *params)
{
	require_descriptors(SPARE_DESCRIPTORS);
	clear_log();
	if (bt_graph_add_source_component(
		    source->graph,
		    bt_plugin_borrow_source_component_class_by_name_const(find_plugin("ctf"), "fs"),
		    "source", params, BT_LOGGING_LEVEL_ERROR, &source->component))
		source->component = NULL;
}

static char *path_of(int fd, char path[FD_PATH_SIZE])
{
	snprintf(path, FD_PATH_SIZE, OWN_DESCRIPTORS "/%d", fd);
	return path;
}

/* This is the folder of links, while there is one. */
static char *scratch;

void remove_links(void)
{
	if (scratch)
		dsu_remove_tree(scratch);
}

/* The first descriptor is the metadata's. */
static void add_component_on_links(struct source *source, bt_value *params, bt_value *inputs)
{
	size_t count = source->descriptors.count;
	struct dsu_error *err = dsu_make_scratch(&scratch);
	char path[FD_PATH_SIZE];
	int folder, own;

	if (err)
		give_up(0, "%s", dsu_error_message(err));
	folder = hold(source, open(scratch, O_PATH | O_CLOEXEC), scratch);
	for (size_t i = 0; i < count; i++) {
		path_of(source->descriptors.items[i], path);
		if (symlinkat(path, folder, i ? basename(path) : "metadata"))
			give_up(errno, "%s: cannot make links there (set TMPDIR)", scratch);
	}
	must(!bt_value_array_append_string_element(inputs, path_of(folder, path)));
	add_component(source, params);
	own = open(OWN_DESCRIPTORS, O_PATH | O_CLOEXEC);
	if (own < 0 || dup3(own, folder, O_CLOEXEC) < 0)
		give_up(errno, OWN_DESCRIPTORS);
	close(own);
	remove_links();
	free(scratch);
	scratch = NULL;
}

/* The names hold ids or descriptors, which rise with the files of a view. */
static int by_name(const void *a, const void *b)
{
	return strverscmp(bt_port_get_name(*(const bt_port *const *)a),
			  bt_port_get_name(*(const bt_port *const *)b));
}

static void note_original(struct source *source, struct dsu_ctf_cursor *view, uint64_t number)
{
	const char *path;
	struct stat st;

	while (*(path = dsu_ctf_take_text(view))) {
		if (!stat(path, &st))
			note_file(source, &st, number);
		for (int i = 0; i < 3; i++)
			dsu_ctf_take_number(view);
	}
}

struct source *open_source(struct dsu_ctf_cursor view)
{
	struct source *source = calloc(1, sizeof(*source));
	bt_value *params = bt_value_map_create(), *inputs;
	uint64_t is_version_2 = dsu_ctf_take_number(&view), folders = dsu_ctf_take_number(&view);
	const char *metadata, *text;
	struct stat st;

	must(source && params && !bt_value_map_insert_empty_array_entry(params, "inputs", &inputs));
	for (uint64_t i = 0; i < folders; i++)
		must(!bt_value_array_append_string_element(inputs, dsu_ctf_take_text(&view)));
	metadata = dsu_ctf_take_text(&view);
	text = dsu_ctf_take_text(&view);
	if (!folders)
		show_metadata(source, metadata, text);
	while (view.at < view.end) {
		uint64_t number = dsu_ctf_take_number(&view);

		if (folders)
			note_original(source, &view, number);
		else if (!fstat(show_file(source, &view), &st))
			note_file(source, &st, number);
	}
	source->users = 1;
	source->is_version_2 = is_version_2;
	/* CTF 2 takes the second version of the message protocol, which came with Babeltrace 2.1. */
	source->graph = bt_graph_create(MIN(is_version_2, bt_get_maximal_mip_version()));
	must(source->graph);
	if (folders)
		add_component(source, params);
	else
		add_component_on_links(source, params, inputs);
	bt_value_put_ref(params);
	if (!source->component) {
		const bt_error *error = bt_current_thread_take_error();

		require_memory();
		put_source(source);
		if (error)
			bt_current_thread_move_error(error);
		return NULL;
	}
	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source->component); i++)
		must(dsu_vector_push(&source->ports,
				     bt_component_source_borrow_output_port_by_index_const(
					     source->component, i)));
	if (!folders)
		dsu_vector_sort(&source->ports, by_name);
	return source;
}

void put_source(struct source *source)
{
	if (!source || --source->users)
		return;
	bt_graph_put_ref(source->graph);
	dsu_vector_for_each(fd, &source->descriptors)
		close(*fd);
	dsu_table_free(&source->files, false);
	dsu_table_free(&source->described, true);
	free(source->descriptors.items);
	free(source->ports.items);
	free(source);
}

static bt_component_class_initialize_method_status add_ports(
	bt_self_component_sink *sink, bt_self_component_sink_configuration *configuration,
	const bt_value *params, void *data)
{
	struct source *source = data;
	char name[32];

	(void)configuration;
	(void)params;
	source->sink = sink;
	for (size_t i = 0; i < source->ports.count; i++) {
		snprintf(name, sizeof(name), "%zu", i);
		must(!bt_self_component_sink_add_input_port(sink, name, NULL, NULL));
	}
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_sink_consume_method_status consume_nothing(bt_self_component_sink *sink)
{
	(void)sink;
	return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_OK;
}

/* The sink only makes iterators. Without Babeltrace's muxer, damage ends one stream and not all. */
static void add_sink(struct source *source)
{
	bt_component_class_sink *class = bt_component_class_sink_create("streams", consume_nothing);
	const bt_component_sink *sink;

	must(class && !bt_component_class_sink_set_initialize_method(class, add_ports) &&
	     !bt_graph_add_sink_component_with_initialize_method_data(
		     source->graph, class, "sink", NULL, source, BT_LOGGING_LEVEL_NONE, &sink));
	for (size_t i = 0; i < source->ports.count; i++)
		must(!bt_graph_connect_ports(
			source->graph, source->ports.items[i],
			bt_component_sink_borrow_input_port_by_index_const(sink, i), NULL));
	must(!bt_graph_run_once(source->graph));
	bt_component_class_sink_put_ref(class);
}

bt_message_iterator *create_iterator(struct source *source, size_t port)
{
	bt_message_iterator *iterator;

	if (port >= source->ports.count)
		return NULL;
	if (!source->sink)
		add_sink(source);
	require_descriptors(2);
	if (!bt_message_iterator_create_from_sink_component(
		    source->sink,
		    bt_self_component_sink_borrow_input_port_by_index(source->sink, port),
		    &iterator))
		return iterator;
	take_cause();
	return NULL;
}
