// SPDX-License-Identifier: MIT
/* Opening a CTF trace. */
#include "input/ctf/ctf.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "input/copies.h"
#include "input/trace_files.h"

static const bt_plugin *plugin;

static void find_plugin(void)
{
	bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
	if (bt_plugin_find("ctf", BT_TRUE, BT_TRUE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin))
		bt_current_thread_clear_error();
}

const bt_plugin *dsu_ctf_plugin(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_plugin);
	return plugin;
}

static const bt_component_class_source *source_class(void)
{
	return bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
}

struct dsu_error *dsu_ctf_error(const char *path, const char *what)
{
	const bt_error *error = bt_current_thread_take_error();
	const char *cause = "no cause given";
	struct dsu_error *err;

	if (error && bt_error_get_cause_count(error))
		cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
	err = dsu_fail(DSU_ERROR_FORMAT, "%s: %s (Babeltrace: %.*s)", path, what,
		       (int)MIN(strcspn(cause, "\n"), 160), cause);
	if (error)
		bt_error_release(error);
	return err;
}

/* What the folders of one trace have in common, as a new string, or NULL. */
static char *group_of(const char *folder)
{
	const bt_value *answer = NULL, *entry = NULL;
	bt_query_executor *executor = NULL;
	struct dsu_ctf_layout layout;
	bt_value *params;
	bool repaired;
	char *text = dsu_ctf_read_metadata(folder, &layout, &repaired);

	free(layout.heads.items);
	free(text);
	if (repaired)
		return NULL;
	params = bt_value_map_create();
	if (params && !bt_value_map_insert_string_entry(params, "type", "directory") &&
	    !bt_value_map_insert_string_entry(params, "input", folder))
		executor = bt_query_executor_create(
			bt_component_class_source_as_component_class_const(source_class()),
			"babeltrace.support-info", params);
	if (executor && !bt_query_executor_query(executor, &answer) && bt_value_is_map(answer))
		entry = bt_value_map_borrow_entry_value_const(answer, "group");
	text = entry && bt_value_is_string(entry) ? strdup(bt_value_string_get(entry)) : NULL;
	bt_current_thread_clear_error();
	bt_value_put_ref(answer);
	bt_query_executor_put_ref(executor);
	bt_value_put_ref(params);
	return text;
}

static int detect(const char *path, bool is_folder, bool is_named)
{
	(void)is_named;
	return is_folder && dsu_holds_ctf(path) ? DSU_DETECT_BY_NAME : DSU_DETECT_NO;
}

/* A folder joins the others of its trace. */
static struct dsu_error *open_folder(struct dsu_opening *opening, struct dsu_candidate *candidate,
				     struct dsu_input **out)
{
	struct dsu_timeline *timeline = opening->timeline;
	__autofree char *group = NULL;
	struct dsu_ctf_trace *trace;
	const char *folder;
	struct dsu_key key;

	if (dsu_is_old_merge(candidate, &opening->candidates, timeline))
		return NULL;
	dsu_report_merged_damage(opening, candidate);
	if (!dsu_ctf_plugin())
		return dsu_fail(DSU_ERROR_NOT_FOUND,
				"%s: Babeltrace's CTF plugin is missing; install libbabeltrace2-0",
				candidate->path);
	folder = dsu_timeline_own(timeline, strdup(candidate->path));
	if (!folder)
		return dsu_no_memory();
	group = group_of(folder);
	key = dsu_key_of(group ?: folder, strlen(group ?: folder));
	trace = dsu_table_get(&opening->notes, key);
	if (!trace) {
		trace = dsu_timeline_own(timeline, calloc(1, sizeof(*trace)));
		if (!trace || !dsu_table_put(&opening->notes, key, trace))
			return dsu_no_memory();
		*trace =
			(struct dsu_ctf_trace){ .input.ops = &dsu_ctf_input, .timeline = timeline };
		*out = &trace->input;
	}
	return dsu_vector_push(&trace->folders, folder) ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_ctf_open_named(const dsu_strings *folders, const char *name, bt_graph **graph,
				     const bt_component_source **source)
{
	bt_value *params = bt_value_map_create(), *inputs;
	bool ready = params && !bt_value_map_insert_empty_array_entry(params, "inputs", &inputs);
	const char *first = folders->items[0];

	dsu_vector_for_each(folder, folders)
		ready = ready && !bt_value_array_append_string_element(inputs, *folder);
	/* CTF 2 takes the second version of the message protocol, which came with Babeltrace 2.1. */
	*graph = ready ? bt_graph_create(
				 MIN(dsu_ctf_is_version_2(first), bt_get_maximal_mip_version())) :
			 NULL;
	ready = *graph && !bt_graph_add_source_component(*graph, source_class(), "source", params,
							 BT_LOGGING_LEVEL_NONE, source);
	bt_value_put_ref(params);
	return ready ? NULL : dsu_ctf_error(name, "this CTF trace is damaged");
}

struct dsu_error *dsu_ctf_open_source(const dsu_strings *folders, bt_graph **graph,
				      const bt_component_source **source)
{
	return dsu_ctf_open_named(folders, folders->items[0], graph, source);
}

static bt_graph_simple_sink_component_initialize_func_status hand_out(bt_message_iterator *iterator,
								      void *place)
{
	bt_message_iterator_get_ref(iterator);
	*(bt_message_iterator **)place = iterator;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

static bt_graph_simple_sink_component_consume_func_status consume_nothing(
	bt_message_iterator *iterator, void *place)
{
	(void)iterator;
	(void)place;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

static bool add_sink(bt_graph *graph, const bt_component_source *source, uint64_t port,
		     bt_message_iterator **place)
{
	const bt_component_sink *sink;
	char name[32];

	snprintf(name, sizeof(name), "sink%llu", (unsigned long long)port);
	return !bt_graph_add_simple_sink_component(graph, name, hand_out, consume_nothing, NULL,
						   place, &sink) &&
	       !bt_graph_connect_ports(
		       graph, bt_component_source_borrow_output_port_by_index_const(source, port),
		       bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

/*
 * The sinks only hand their iterators out. Without Babeltrace's muxer, damage ends one stream and
 * not all of them.
 */
bool dsu_ctf_make_iterators(bt_graph *graph, const bt_component_source *source,
			    bt_message_iterator **iterators, uint64_t count)
{
	bool ready = count <= bt_component_source_get_output_port_count(source);

	for (uint64_t i = 0; ready && i < count; i++)
		ready = add_sink(graph, source, i, &iterators[i]);
	return ready && (!count || !bt_graph_run_once(graph));
}

static struct dsu_error *add_feeds(struct dsu_ctf_trace *trace, const bt_component_source *source)
{
	uint64_t count = bt_component_source_get_output_port_count(source);
	bt_message_iterator **iterators =
		dsu_timeline_own(trace->timeline, calloc(count + 1, sizeof(void *)));
	bool ready;

	if (!iterators)
		return dsu_no_memory();
	ready = dsu_ctf_make_iterators(trace->graph, source, iterators, count);
	for (uint64_t i = 0; i < count; i++) {
		if (ready)
			dsu_ctf_add_feed(trace, iterators[i]);
		else
			bt_message_iterator_put_ref(iterators[i]);
	}
	trace->opened = ready;
	return ready ? NULL : dsu_ctf_error(trace->folders.items[0], "cannot read this CTF trace");
}

static struct dsu_error *open_trace(struct dsu_ctf_trace *trace)
{
	const char *first = trace->folders.items[0];
	const bt_component_source *source = NULL;
	struct dsu_error *err;

	if (dsu_ctf_is_version_2(first) && !(DSU_BABELTRACE_2_1 && bt_get_maximal_mip_version()))
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: is CTF 2, which Babeltrace 2.0 cannot read; build dsutrace with "
			"Babeltrace 2.1 or later, or record with "
			"'lttng create --trace-format=ctf-1.8'",
			first);
	DSU_TRY(dsu_ctf_survey(trace));
	err = dsu_ctf_open_sound(trace, &trace->folders, &trace->graph, &source);
	if (err) {
		struct dsu_error *beyond_help = dsu_ctf_drop_refused_files(trace);

		if (beyond_help)
			return dsu_first_error(err, beyond_help);
		dsu_error_free(err);
		BT_GRAPH_PUT_REF_AND_RESET(trace->graph);
		DSU_TRY(dsu_ctf_open_sound(trace, &trace->folders, &trace->graph, &source));
	}
	return add_feeds(trace, source);
}

uint64_t dsu_ctf_trace_size(const struct dsu_ctf_trace *trace)
{
	uint64_t size = 0;

	dsu_vector_for_each(path, &trace->folders) {
		DIR *folder = opendir(*path);
		struct stat st;

		for (const struct dirent *entry; folder && (entry = readdir(folder));) {
			if (!fstatat(dirfd(folder), entry->d_name, &st, 0) && S_ISREG(st.st_mode))
				size += st.st_size;
		}
		if (folder)
			closedir(folder);
	}
	return size;
}

static struct dsu_error *add_trace(struct dsu_input *input, struct dsu_timeline *timeline)
{
	struct dsu_error *err = open_trace(dsu_as_ctf_trace(input));

	(void)timeline;
	if (err)
		input->bytes = dsu_ctf_trace_size(dsu_as_ctf_trace(input));
	return err;
}

static void close_trace(struct dsu_input *input)
{
	struct dsu_ctf_trace *trace = container_of(input, struct dsu_ctf_trace, input);

	free(trace->fields.values.items);
	free(trace->context.values.items);
	bt_graph_put_ref(trace->graph);
	dsu_vector_for_each(view, &trace->views)
		dsu_ctf_view_close(view);
	dsu_vector_for_each(file, &trace->files)
		free((*file)->packets.items);
	dsu_table_free(&trace->classes, true);
	free(trace->layout.heads.items);
	free(trace->views.items);
	free(trace->files.items);
	free(trace->folders.items);
}

const struct dsu_input_ops dsu_ctf_input = {
	.name = "CTF",
	.detect = detect,
	.identify = dsu_origin_of_folder,
	.open = open_folder,
	.add_feeds = add_trace,
	.close = close_trace,
};
