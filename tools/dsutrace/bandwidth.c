// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include "plan/bandwidth.h"
#include "planner.h"

#define CORES_TITLE "(cores)"

static const struct argp_option options[] = {
	{ "output", 'o', "HEADER", 0, "The header to write, with the slot table", 1 },
	{ "json", DSU_PLANNER_KEY_JSON, NULL, 0, "As one object", 1 },
	{ 0 },
};

static void print_row(const struct plan_bandwidth *plan, int width, const char *name,
		      const struct plan_share *share)
{
	printf("%-*s  %11.2f  %12.2f  %5" PRIu64 "  %5.1f%%\n", width, name, share->need / 1e6,
	       plan_rate_of(plan, share->slots) / 1e6, share->slots,
	       100.0 * (double)share->slots / FW_SLOTS);
}

static void print_table(const struct plan_bandwidth *plan)
{
	int width = strlen(CORES_TITLE);

	for (unsigned int i = 0; i < plan->channel_count; i++)
		width = MAX(width, (int)strlen(plan->channels[i].name.text));
	printf("%-*s  need (MB/s)  given (MB/s)  slots   share\n", width, "channel");
	for (unsigned int i = 0; i < plan->channel_count; i++)
		print_row(plan, width, plan->channels[i].name.text, &plan->channels[i]);
	print_row(plan, width, CORES_TITLE, &plan->cores);
	if (!plan->excess)
		printf("ok: %.2f of %.2f MB/s are left for the cores\n",
		       plan_rate_of(plan, plan->cores.slots) / 1e6,
		       plan_rate_of(plan, FW_SLOTS) / 1e6);
}

static void describe(json_object *object, const struct plan_bandwidth *plan,
		     const struct plan_share *share)
{
	dsu_json_set_number(object, "need", llround(share->need));
	dsu_json_set_number(object, "given", llround(plan_rate_of(plan, share->slots)));
	dsu_json_set_number(object, "slots", (int64_t)share->slots);
}

static void print_json(const struct plan_bandwidth *plan)
{
	json_object *object = json_object_new_object(), *channels;

	dsu_json_set(object, "ok", json_object_new_boolean(!plan->excess));
	dsu_json_set_number(object, "total", llround(plan_rate_of(plan, FW_SLOTS)));
	dsu_json_set_number(object, "over", llround(plan_rate_of(plan, plan->excess)));
	describe(dsu_json_set(object, "cores", json_object_new_object()), plan, &plan->cores);
	channels = dsu_json_set(object, "channels", json_object_new_array());
	for (unsigned int i = 0; i < plan->channel_count; i++) {
		json_object *channel = dsu_json_append(channels);

		dsu_json_set_text(channel, "name", plan->channels[i].name.text);
		describe(channel, plan, &plan->channels[i]);
	}
	dsu_print_json(object);
}

static struct dsu_error *make_plan(const struct dsu_planner_arguments *args)
{
	static struct plan_bandwidth plan;

	DSU_TRY(plan_bandwidth_read(&plan, args->input));
	plan_bandwidth_divide(&plan);
	if (args->header && !plan.excess) {
		struct dsu_destination header;
		struct dsu_error *err = dsu_planner_open_header(args, &header);

		DSU_TRY(dsu_destination_close(&header,
					      err ?: plan_bandwidth_write(&plan, header.path)));
	}
	if (args->json)
		print_json(&plan);
	else
		print_table(&plan);
	fflush(stdout);
	if (!plan.excess)
		return NULL;
	return dsu_fail(DSU_ERROR_TOO_LARGE,
			"%s: the plan is over by %.2f MB/s: it takes %" PRIu64
			" slots, and the memory has %d; lower a need",
			args->input, plan_rate_of(&plan, plan.excess) / 1e6, FW_SLOTS + plan.excess,
			FW_SLOTS);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = dsu_planner_parse,
		.args_doc = "PLAN.yaml",
		.doc = "Share the memory's bandwidth between the I/O channels and the cores."
		       "\vA plan:\n"
		       "  cores: 4 GB/s\n"
		       "  channels:\n"
		       "    - {name: camera, need: 200 MB/s}\n"
		       "    - {name: downlink, need: 800 Mbit/s}\n\n"
		       "Example:\n  dsutrace bandwidth -o channels.h plan.yaml",
	};
	struct dsu_planner_arguments args = { 0 };

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_conclude(make_plan(&args), EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_bandwidth = { "bandwidth",
						  "Plan the I/O channels' bandwidth, from YAML",
						  run };
