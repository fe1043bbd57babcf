// SPDX-License-Identifier: MIT
/* Answering a reader's requests. */
#include "input/ftrace/tracecmd/decoder.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sysexits.h>
#include <unistd.h>
#include "base/file.h"

/* A garbled file can send the library into a loop. No sound request takes so many seconds. */
#define PATIENCE_S 60

void put_block(struct decoder *self, struct dsu_ftrace_block block, const void *payload,
	       size_t size)
{
	struct dsu_ftrace_block *added =
		(void *)dsu_vector_extend(&self->reply, sizeof(block) + size);

	must(added && size <= DSU_FTRACE_PAYLOAD_MAX);
	*added = block;
	added->magic = DSU_FTRACE_MAGIC;
	added->size = size;
	if (size)
		memcpy(added + 1, payload, size);
	added->checksum = dsu_ftrace_checksum(added);
}

static void send_reply(struct decoder *self, struct dsu_tracecmd_reply reply)
{
	struct iovec parts[] = { { &reply, sizeof(reply) },
				 { self->reply.items, self->reply.count } };

	reply.size = self->reply.count;
	must(!dsu_write_parts(STDIN_FILENO, parts, ARRAY_SIZE(parts)));
	self->reply.count = 0;
}

static void put_thread(struct decoder *self, uint32_t tid)
{
	struct dsu_ftrace_thread thread = { .tid = tid };

	if (tep_is_pid_registered(self->tep, (int)tid))
		memccpy(thread.name, tep_data_comm_from_pid(self->tep, (int)tid), 0,
			sizeof(thread.name));
	must(dsu_bytes_append(&self->reply, &thread, sizeof(thread)));
}

static void limit_processor_time(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = PATIENCE_S }, NULL);
}

int main(int argc, char **argv)
{
	static struct decoder self;
	static const char mismatch[] =
		"its decoder dsutrace-tracecmd is of another release; install dsutrace anew";
	struct dsu_tracecmd_request request;

	if (argc != 3) {
		fputs("dsutrace-tracecmd reads trace.dat for dsutrace, which starts it.\n", stderr);
		return EX_USAGE;
	}
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(SIGPROF, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	limit_processor_time();
	if (!strcmp(argv[1], DSU_TRACECMD_PROTOCOL))
		describe(&self, argv[2]);
	else
		put_block(&self, (struct dsu_ftrace_block){ .kind = DSU_TRACECMD_REFUSAL },
			  mismatch, sizeof(mismatch));
	send_reply(&self, (struct dsu_tracecmd_reply){ 0 });
	while (recv(STDIN_FILENO, &request, sizeof(request), MSG_WAITALL) == sizeof(request)) {
		struct dsu_tracecmd_reply reply = { .stream = request.stream };

		limit_processor_time();
		if (request.stream < self.streams.count)
			reply.has_passed_over =
				put_pages(&self, &self.streams.items[request.stream], request.time);
		else
			put_thread(&self, request.tid);
		send_reply(&self, reply);
	}
	_exit(EXIT_SUCCESS);
}
