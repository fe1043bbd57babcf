// SPDX-License-Identifier: MIT
#include <dsutrace/tracepoint/pmu.h>
#include <math.h>
#include <signal.h>
#include "base/units.h"
#include "catalog/catalog.h"
#include "contents.h"
#include "intercept.h"
#include "record/plan.h"
#include "target.h"
#include "uapi/dsu_card.h"

#define WANDER_PPM_MAX 1e6
#define KEPT_SIZE_MAX BIT_ULL(60)
#define LTTNG_BUFFER_MIN (32 * 1024)
#define GROUP_NAME(number, name, ...) #name ", "
#define GROUP_NAMES DSU__PMU_GROUPS(GROUP_NAME)

enum {
	KEY_SIM = 256,
	KEY_ELF,
	KEY_DOORBELL,
	KEY_POST_MORTEM,
	KEY_BAUD,
	KEY_BLOCKING,
	KEY_LOSSY,
	KEY_COUNTERS,
	KEY_PROFILE,
	KEY_TEST_PATTERN,
	KEY_BUFFER_SIZE,
	KEY_DURATION,
	KEY_MAX_SIZE,
	KEY_LIVE,
	KEY_JSON,
	KEY_FLIGHT,
	KEY_TRIGGER,
	KEY_MAX_DUMPS,
	KEY_BOUND,
	KEY_WANDER,
	KEY_SYSCALL,
	KEY_KPROBE,
	KEY_LTTNG_BUFFER,
	KEY_KERNEL_TRACER,
	KEY_KERNEL_BUFFER,
	KEY_SESSION,
	KEY_KILL,
	KEY_OVERWRITE,
	KEY_VIEW,
	KEY_PORT,
	KEY_NO_BROWSER,
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The recording: a new or empty folder (dsutrace-DATE-TIME)", 1 },
	{ "overwrite", KEY_OVERWRITE, NULL, 0, "Replace a recording at -o, and nothing else", 1 },
	{ "duration", KEY_DURATION, "TIME", 0, "Finish the recording after this long, such as 2s",
	  1 },
	{ "max-size", KEY_MAX_SIZE, "SIZE", 0, "Finish it before its captures pass this size", 1 },
	{ "kill", KEY_KILL, NULL, 0, "End COMMAND and its children when the recording ends", 1 },
	{ "live", KEY_LIVE, NULL, 0, "Also print the events of cards, -t and -f as they come", 1 },
	{ "json", KEY_JSON, NULL, 0, "With --live, print them as JSON", 1 },
	{ "view", KEY_VIEW, NULL, 0, "Show the timeline in a browser as it grows, until Ctrl-C",
	  1 },
	{ "port", KEY_PORT, "PORT", 0, "With --view, listen on this port of 127.0.0.1", 1 },
	{ "no-browser", KEY_NO_BROWSER, NULL, 0, "With --view, only print the address", 1 },
	{ .doc = "Cards:", .group = 2 },
	{ "device", 'd', "DEVICE", 0, "A number, /dev path, PCI address or socket; may be repeated",
	  2 },
	{ "sim", KEY_SIM, "KEY=VALUE,...", OPTION_ARG_OPTIONAL, "Start a simulated card", 2 },
	{ "event", 'e', "GLOB", 0, "Enable these tracepoints, also in later images; or 'none'", 2 },
	{ "elf", KEY_ELF, "FILE", 0,
	  "Firmware that someone else loads; a board needs one for each image", 2 },
	{ "lossy", KEY_LOSSY, NULL, 0, "Drop and count events, rather than stall a core", 2 },
	{ "counters", KEY_COUNTERS, "GROUP", OPTION_ARG_OPTIONAL,
	  "Count cycles, instructions and one of " GROUP_NAMES "by default the first", 2 },
	{ "profile", KEY_PROFILE, "PERIOD", OPTION_ARG_OPTIONAL,
	  "Sample where each core is, for 'dsutrace profile' (50us)", 2 },
	{ "test-pattern", KEY_TEST_PATTERN, NULL, 0,
	  "Have the card fill the ring as fast as it can", 2 },
	{ "buffer-size", KEY_BUFFER_SIZE, "SIZE", 0, "The ring in host memory (16M)", 2 },
	{ "bound", KEY_BOUND, "TIME", 0, "Sample the clock often enough for this bound", 2 },
	{ "wander-limit", KEY_WANDER, "PPM", 0,
	  "How fast the clock's rate may change, a second (10)", 2 },
	{ .doc = "Boards, as -d PATH[@OFFSET+SIZE] for their memory, or as a serial line, a pipe, a "
		 "saved log or - for their frames:",
	  .group = 3 },
	{ "baud", KEY_BAUD, "RATE", 0, "Set the serial line to this rate, such as 115200", 3 },
	{ "blocking", KEY_BLOCKING, NULL, 0,
	  "Let its threads wait for the recorder, as long as the firmware allows", 3 },
	{ "doorbell", KEY_DOORBELL, "PATH[[@OFFSET]=VALUE]", 0,
	  "Interrupt it by a byte to this file, a word to this register, or this UIO device's "
	  "irqcontrol",
	  3 },
	{ "post-mortem", KEY_POST_MORTEM, NULL, 0,
	  "Read what its memory holds, and write nothing to it", 3 },
	{ .doc = "The host, through LTTng or ftrace:", .group = 4 },
	{ "kernel", 'k', "GLOB", 0, "Kernel tracepoints, such as 'sched_*'", 4 },
	{ "user", 'u', "GLOB", 0, "Programs' tracepoints, such as 'dsu_queue:*'", 4 },
	{ "syscall", KEY_SYSCALL, "GLOB", 0, "System calls", 4 },
	{ "kprobe", KEY_KPROBE, "SYMBOL[+OFFSET]", 0, "A place in the kernel", 4 },
	{ "kernel-tracer", KEY_KERNEL_TRACER, "NAME", 0,
	  "lttng, ftrace, or auto for LTTng if it sees all that is asked for (auto)", 4 },
	{ "kernel-buffer-size", KEY_KERNEL_BUFFER, "SIZE", 0,
	  "The kernel's buffer for each CPU, under either tracer (as the next)", 4 },
	{ "lttng-buffer-size", KEY_LTTNG_BUFFER, "SIZE", 0,
	  "LTTng's buffer for each CPU, and so its part of a dump (8M)", 4 },
	{ "session", KEY_SESSION, "NAME", 0, "Use a session that you have set up", 4 },
	{ .doc = "Flight recorder:", .group = 5 },
	{ "flight", KEY_FLIGHT, "SIZE", 0, "Keep the last SIZE; write it on SIGUSR1 or a fault",
	  5 },
	{ "trigger", KEY_TRIGGER, "GLOB", 0, "Write it also at this event of a card, -t or -f", 5 },
	{ "max-dumps", KEY_MAX_DUMPS, "N", 0, "At so many such events at most (1)", 5 },
	{ 0 },
};

static uint64_t size_of(struct argp_state *state, const char *option, const char *text,
			uint64_t least, uint64_t most)
{
	uint64_t size = 0;

	if (!dsu_parse_size(text, &size))
		argp_error(state, "%s: '%s' is no size such as 4M", option, text);
	if (size < least || size > most)
		argp_error(state, "%s: it is at %s %s", option, size < least ? "least" : "most",
			   dsu_size_label(size < least ? least : most).text);
	return size;
}

static uint64_t buffer_size_of(struct argp_state *state, const char *option, const char *text,
			       uint64_t least)
{
	return BIT_ULL(64 - __builtin_clzll(size_of(state, option, text, least, DSU_RING_MAX) - 1));
}

static int64_t time_of(struct argp_state *state, const char *option, const char *text)
{
	int64_t ns = 0;

	if (!dsu_parse_duration(text, &ns) || ns <= 0 || ns > INT64_MAX / 2)
		argp_error(state, "%s: '%s' is no time such as 2s or 500ns", option, text);
	return ns;
}

static unsigned int counter_group_of(struct argp_state *state, const char *text)
{
#define GROUP(number, name, ...) [number] = #name,
	static const char *const names[] = { DSU__PMU_GROUPS(GROUP) };

	for (unsigned int group = 1; group < ARRAY_SIZE(names); group++) {
		if (!text || !strcasecmp(text, names[group]))
			return group;
	}
	argp_error(state,
		   "--counters: '%s' is no group; name one of " GROUP_NAMES
		   "since the counters hold one at a time",
		   text);
	return 0;
}

static enum dsu_kernel_tracer tracer_of(struct argp_state *state, const char *text)
{
	static const char *const names[] = {
		[DSU_TRACER_AUTO] = "auto",
		[DSU_TRACER_LTTNG] = "lttng",
		[DSU_TRACER_FTRACE] = "ftrace",
	};

	for (enum dsu_kernel_tracer tracer = 0; tracer < ARRAY_SIZE(names); tracer++) {
		if (!strcasecmp(text, names[tracer]))
			return tracer;
	}
	argp_error(state, "--kernel-tracer: '%s' is no tracer; name auto, lttng or ftrace", text);
	return DSU_TRACER_AUTO;
}

static void add_card(struct argp_state *state, struct dsu_record_plan *plan, bool simulated,
		     const char *text)
{
	if (!dsu_vector_push(&plan->cards,
			     (struct dsu_card_choice){ .simulated = simulated, .text = text }))
		argp_failure(state, EXIT_FAILURE, ENOMEM, "cards");
}

static struct dsu_card_choice *last_card(struct argp_state *state, struct dsu_record_plan *plan)
{
	if (!plan->cards.count)
		argp_error(state, "name the board with -d before its options");
	return &plan->cards.items[plan->cards.count - 1];
}

static error_t parse_lttng(int key, char *arg, struct argp_state *state,
			   struct dsu_lttng_plan *plan)
{
	switch (key) {
	case 'k':
		dsu_add_globs(state, &plan->kernel, arg);
		return 0;
	case 'u':
		if (strpbrk(arg, "?["))
			argp_error(state, "-u '%s': for programs LTTng knows no wildcard but *",
				   arg);
		dsu_add_globs(state, &plan->user, arg);
		return 0;
	case KEY_SYSCALL:
		dsu_add_globs(state, &plan->syscalls, arg);
		return 0;
	case KEY_KPROBE:
		dsu_add_globs(state, &plan->kprobes, arg);
		return 0;
	case KEY_LTTNG_BUFFER:
		plan->buffer_size =
			buffer_size_of(state, "--lttng-buffer-size", arg, LTTNG_BUFFER_MIN);
		return 0;
	case KEY_KERNEL_BUFFER:
		plan->kernel_buffer_size =
			buffer_size_of(state, "--kernel-buffer-size", arg, LTTNG_BUFFER_MIN);
		return 0;
	case KEY_KERNEL_TRACER:
		plan->kernel_tracer = tracer_of(state, arg);
		return 0;
	case KEY_SESSION:
		plan->session = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void check_plan(struct argp_state *state, const struct dsu_record_plan *plan)
{
	const struct dsu_lttng_plan *lttng = &plan->lttng;

	if (plan->folder && !*plan->folder)
		argp_error(state, "-o: the name is empty; name the folder to record into");
	if (plan->kills_command && !plan->command)
		argp_error(state, "--kill ends a command; name it after --");
	if (plan->command && !*plan->command)
		argp_error(state, "name a command after --");
	if (plan->triggers.count && !plan->flight_size)
		argp_error(state, "--trigger needs --flight SIZE");
	if (plan->test_pattern && !plan->size_limit && !plan->duration_ns)
		argp_error(state,
			   "--test-pattern would fill the disk; add --max-size or --duration");
	if (plan->lossy && plan->blocking)
		argp_error(state, "--lossy and --blocking are opposites; name one");
	if (plan->live_json && !plan->live)
		argp_error(state, "--json is for --live");
	if ((plan->view_port || plan->no_browser) && !plan->view)
		argp_error(state, "--port and --no-browser are for --view");
	if (lttng->session && (dsu_plan_has_kernel(lttng) || lttng->user.count ||
			       lttng->buffer_size || lttng->kernel_buffer_size))
		argp_error(state,
			   "--session takes the session as it is; add events with lttng itself");
}

/* What a profile needs and no more, since tracepoints would show in it. */
static void imply_profile_events(struct argp_state *state, struct dsu_record_plan *plan)
{
	size_t chosen = plan->events.count;

	dsu_add_argument(state, &plan->events, DSU_SOFT_SAMPLE);
	dsu_add_argument(state, &plan->events, "os:thread_name");
	if (!plan->events_chosen)
		dsu_add_argument(state, &plan->events, "task:*");
	plan->implied_events = plan->events.count - chosen;
	plan->events_chosen = true;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct dsu_record_plan *plan = state->input;

	switch (key) {
	case 'o':
		plan->folder = arg;
		return 0;
	case 'd':
	case KEY_SIM:
		add_card(state, plan, key == KEY_SIM, arg);
		return 0;
	case 'e':
		plan->events_chosen = true;
		if (strcasecmp(arg, "none") != 0)
			dsu_add_globs(state, &plan->events, arg);
		return 0;
	case KEY_ELF:
		dsu_add_argument(state, &plan->described_images, arg);
		return 0;
	case KEY_DOORBELL:
		last_card(state, plan)->doorbell = arg;
		return 0;
	case KEY_BAUD:
		last_card(state, plan)->baud = dsu_baud_argument(state, arg);
		return 0;
	case KEY_BLOCKING:
		plan->blocking = true;
		return 0;
	case KEY_POST_MORTEM:
		last_card(state, plan)->post_mortem = true;
		return 0;
	case KEY_KILL:
		plan->kills_command = true;
		return 0;
	case KEY_OVERWRITE:
		plan->overwrite = true;
		return 0;
	case KEY_LOSSY:
		plan->lossy = true;
		return 0;
	case KEY_COUNTERS:
		plan->counter_group = counter_group_of(state, arg);
		return 0;
	case KEY_PROFILE:
		plan->sample_period_ns = arg ? time_of(state, "--profile", arg) :
					       DSU_DEFAULT_SAMPLE_PERIOD_NS;
		return 0;
	case KEY_TEST_PATTERN:
		plan->test_pattern = true;
		return 0;
	case KEY_BUFFER_SIZE:
		plan->ring_size = buffer_size_of(state, "--buffer-size", arg, DSU_RING_MIN);
		return 0;
	case KEY_DURATION:
		plan->duration_ns = time_of(state, "--duration", arg);
		return 0;
	case KEY_MAX_SIZE:
		plan->size_limit =
			size_of(state, "--max-size", arg, DSU_KEPT_SIZE_MIN, KEPT_SIZE_MAX);
		return 0;
	case KEY_LIVE:
		plan->live = true;
		return 0;
	case KEY_JSON:
		plan->live_json = true;
		return 0;
	case KEY_VIEW:
		plan->view = true;
		return 0;
	case KEY_PORT:
		plan->view_port =
			(uint16_t)dsu_number_argument(state, "--port", arg, 0, UINT16_MAX);
		return 0;
	case KEY_NO_BROWSER:
		plan->no_browser = true;
		return 0;
	case KEY_FLIGHT:
		plan->flight_size =
			size_of(state, "--flight", arg, 2 * DSU_KEPT_SIZE_MIN, KEPT_SIZE_MAX);
		return 0;
	case KEY_TRIGGER:
		dsu_add_globs(state, &plan->triggers, arg);
		return 0;
	case KEY_MAX_DUMPS:
		plan->triggered_dumps_max =
			(unsigned int)dsu_number_argument(state, "--max-dumps", arg, 1, 1e9);
		return 0;
	case KEY_BOUND:
		plan->wanted_bound_ns = time_of(state, "--bound", arg);
		return 0;
	case KEY_WANDER:
		plan->wander_ppb = llround(1000 * dsu_number_argument(state, "--wander-limit", arg,
								      0.001, WANDER_PPM_MAX));
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = plan;
		return 0;
	case ARGP_KEY_ARG:
		dsu_add_argument(state, &plan->images, arg);
		return 0;
	case ARGP_KEY_END:
		check_plan(state, plan);
		if (plan->sample_period_ns)
			imply_profile_events(state, plan);
		return 0;
	default:
		return parse_lttng(key, arg, state, &plan->lttng);
	}
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_intercept_options,
		.args_doc = "[IMAGE[@CLUSTERS]]... [-- COMMAND...]",
		.doc = "Record cards, and with them the host's kernel and programs."
		       "\vEach IMAGE is loaded and started. The recording ends when COMMAND does, "
		       "and with -t, -f or -u, its children; without one, when every main has returned "
		       "or at Ctrl-C. Signals reach COMMAND as they would untraced, and a second Ctrl-C "
		       "finishes the recording. The exit status is COMMAND's.\n\n"
		       "Examples:\n"
		       "  dsutrace record --sim -o run firmware.elf@0-15\n"
		       "  dsutrace record -e 'app:*' -k 'sched_*' -u '*' -o run -- ./host\n"
		       "  dsutrace record -t pthread -f 'solve_*' -o run -- ./solver\n"
		       "  mpirun -np 16 dsutrace record -t mpi -o run -- ./solver",
	};
	static struct dsu_record_plan plan = {
		.parts = &dsu_recorder_parts,
		.ring_size = DSU_DEFAULT_RING_SIZE,
		.wander_ppb = DSU_DEFAULT_WANDER_PPB,
		.triggered_dumps_max = 1,
	};
	struct dsu_error *err;
	int own = 0, status, fatal;
	sigset_t only;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	plan.command = own < argc ? argv + own + 1 : NULL;
	dsu_parse_arguments(&argp, own, argv, 0, &plan);
	err = dsu_record(&plan, &status, &fatal);
	/* A shell leaves its script or loop at Ctrl-C only if the program has died of that. */
	if (fatal) {
		signal(fatal, SIG_DFL);
		raise(fatal);
		sigemptyset(&only);
		sigaddset(&only, fatal);
		sigprocmask(SIG_UNBLOCK, &only, NULL);
	}
	return dsu_conclude(err, status);
}

const struct dsu_subcommand dsu_cmd_record = { "record", "Record cards, the kernel and programs",
					       run };
