// SPDX-License-Identifier: MIT
/* Serving a reader's requests, and telling it when Babeltrace crashes. */
#include "input/ctf/babeltrace/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sysexits.h>
#include <unistd.h>
#include "base/file.h"

#define READER STDIN_FILENO
#define HANDLER_STACK_SIZE (128 * 1024)
/* Babeltrace trusts the length of a sequence, so one request may take only so much more memory. */
#define GROWTH_MAX (2ULL << 30)
/* It loops for ever on some inputs, so it may take only so much processor time for one request. */
#define PATIENCE_S 60
/* To open a trace it reads every packet's header, which takes longer in a large one. */
#define OPENING_PATIENCE_S 600

static pid_t reader;
static struct dsu_ctf_buffer block;
/* So much of the block consists of whole records. */
static volatile size_t whole;
/* The limit on memory is the user's, and not one of ours. */
static volatile bool is_users_limit;

static _Noreturn void leave(void)
{
	dsu_hold_signals();
	remove_links();
	_exit(EXIT_SUCCESS);
}

void send_reply(enum dsu_ctf_status status, uint32_t number, const void *data, size_t size)
{
	struct dsu_ctf_reply reply = { status, number, size };
	struct iovec parts[] = { { &reply, sizeof(reply) }, { (void *)data, size } };

	/* The reader may kill this program as soon as it has the reply. */
	remove_links();
	if (dsu_write_parts(READER, parts, size ? 2 : 1))
		leave();
}

void receive(void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(READER, (char *)data + done, size - done);

		if (got <= 0)
			leave();
		done += got;
	}
}

void give_up(int errnum, const char *format, ...)
{
	static char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	send_reply(DSU_CTF_UNABLE, errnum, text, strlen(text));
	leave();
}

static _Noreturn void crash(int number)
{
	send_reply(DSU_CTF_CRASHED, number, block.bytes.items, whole);
	leave();
}

void give_up_for_memory(void)
{
	if (!is_users_limit)
		crash(SIGABRT);
	send_reply(DSU_CTF_UNABLE, ENOMEM, NULL, 0);
	leave();
}

void require_memory(void)
{
	if (dsu_memory_is_short())
		give_up_for_memory();
}

void require_descriptors(size_t count)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	/* The highest numbers are the last to be used. */
	for (int fd = (int)MIN(limit.rlim_cur, INT_MAX) - 1; count && fd >= 0; fd--)
		count -= fcntl(fd, F_GETFD) < 0;
	if (count)
		give_up(EMFILE, "%s", "");
}

static void on_crash(int number)
{
	int errnum = errno;

	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG) {
		send_reply(DSU_CTF_UNABLE, errnum, NULL, 0);
		leave();
	}
	if (errnum == ENOMEM)
		give_up_for_memory();
	require_memory();
	crash(number);
}

/* The signal also comes when only the thread ends that has started this program. */
static void on_parents_end(int number)
{
	(void)number;
	if (getppid() != reader)
		leave();
}

static void on_stop(int number)
{
	(void)number;
	leave();
}

static void handle_signals(void)
{
	static const int crashes[] = {
		SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM
	};
	static char stack[HANDLER_STACK_SIZE];
	struct sigaction action = { .sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESTART };

	/* One ending must not interrupt another. */
	sigfillset(&action.sa_mask);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &action, NULL);
	action.sa_handler = on_parents_end;
	sigaction(SIGHUP, &action, NULL);
	action.sa_handler = on_stop;
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	on_parents_end(SIGHUP);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* A sanitizer maps terabytes, so it has to keep the limit itself. */
const char *__asan_default_options(void);
const char *__tsan_default_options(void) __attribute__((alias("__asan_default_options")));

const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=256:soft_rss_limit_mb=2048";
}

static void limit_memory(void)
{
}
#else
static void limit_memory(void)
{
	static struct rlimit data, space;
	struct rusage usage;
	rlim_t ours;

	if (!data.rlim_max && (getrlimit(RLIMIT_DATA, &data) || getrlimit(RLIMIT_AS, &space)))
		return;
	getrusage(RUSAGE_SELF, &usage);
	ours = 2 * 1024ULL * usage.ru_maxrss + GROWTH_MAX;
	is_users_limit = MIN(data.rlim_cur, space.rlim_cur) < ours;
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MIN(ours, data.rlim_cur), data.rlim_max });
}
#endif

/* With 0 there is no limit. */
static void limit_time(time_t seconds)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

static void send_cause(void)
{
	const char *cause = take_cause();

	send_reply(DSU_CTF_FAILED, 0, cause, strlen(cause));
}

static struct dsu_table streams;
static struct source *current;

static void open_view(struct dsu_ctf_cursor view)
{
	put_source(current);
	limit_time(OPENING_PATIENCE_S);
	current = open_source(view);
	if (current)
		send_reply(DSU_CTF_DONE, current->ports.count, NULL, 0);
	else
		send_cause();
}

static void send_block(const struct dsu_ctf_request *request)
{
	struct dsu_key key = { .low = request->id };
	struct stream *stream = dsu_table_get(&streams, key);
	enum dsu_ctf_status status = stream ? DSU_CTF_MORE : DSU_CTF_DONE;

	block.bytes.count = 0;
	while (status == DSU_CTF_MORE && whole < request->block_size) {
		const bt_message *message = pull_message(stream);

		if (message)
			encode_message(&block, stream, message);
		else
			status = stream->after_batch;
		must(!block.failed);
		whole = block.bytes.count;
		bt_message_put_ref(message);
	}
	/* This comes first, so that a crash in it is blamed on the right stream. */
	if (stream && status != DSU_CTF_MORE) {
		dsu_table_remove(&streams, key);
		release_stream(stream);
		put_source(stream->source);
		free(stream);
	}
	limit_time(0);
	send_reply(status, 0, block.bytes.items, whole);
	whole = 0;
}

static void start_stream(const struct dsu_ctf_request *request)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	must(stream && dsu_table_put(&streams, (struct dsu_key){ .low = request->id }, stream));
	stream->source = current;
	current->users++;
	stream->iterator = create_iterator(current, request->stream);
	stream->after_batch = stream->iterator ? DSU_CTF_MORE : DSU_CTF_FAILED;
	send_block(request);
}

static void serve(const struct dsu_ctf_request *request, const char *data)
{
	limit_memory();
	limit_time(PATIENCE_S);
	errno = 0;
	if (request->kind == DSU_CTF_OPEN) {
		open_view(dsu_ctf_cursor_on(data, request->size));
	} else if (request->kind == DSU_CTF_CONTINUE) {
		send_block(request);
	} else if (!current) {
		send_reply(DSU_CTF_FAILED, 0, NULL, 0);
	} else if (request->kind == DSU_CTF_START) {
		start_stream(request);
	} else {
		limit_time(0);
		if (rewrite(current, data))
			send_reply(DSU_CTF_DONE, 0, NULL, 0);
		else
			send_cause();
		leave();
	}
}

/* The arguments are the version of the protocol, the reader's pid, and the folder that it is in. */
int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("dsutrace-ctf decodes CTF for dsutrace, which starts it.\n", stderr);
		return EX_USAGE;
	}
	reader = (pid_t)strtol(argv[2], NULL, 10);
	limit_memory();
	handle_signals();
	dsu_allow_many_files();
	if (strtol(argv[1], NULL, 10) != DSU_CTF_PROTOCOL)
		give_up(0, "%s: is of another release than its reader; install dsutrace anew",
			argv[0]);
	/* The reader may have moved on since it was given its paths. */
	if (*argv[3] && chdir(argv[3]))
		errno = 0;
	require_descriptors(4);
	find_plugin("ctf");
	send_reply(DSU_CTF_DONE, 0, NULL, 0);
	for (;;) {
		struct dsu_ctf_request request;
		__autofree char *data = NULL;

		receive(&request, sizeof(request));
		data = calloc(1, request.size + DSU_CTF_SLACK);
		must(data);
		receive(data, request.size);
		serve(&request, data);
	}
}
