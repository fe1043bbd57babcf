// SPDX-License-Identifier: MIT
/*
 * The reader may be any program, with any threads and handlers. So a decoder is a program of its own,
 * and nothing here relies on a signal or on being the only one that waits for children.
 */
#include "input/ctf/decoders.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/ctf.h"
#include "input/decoder_program.h"

void dsu_ctf_decoders_init(struct dsu_ctf_decoders *decoders, struct dsu_timeline *timeline)
{
	*decoders = (struct dsu_ctf_decoders){ .timeline = timeline,
					       .program = dsu_find_decoder_program(DSU_CTF_DECODER),
					       .folder = getcwd(NULL, 0) };
}

/* This takes @message over. */
static void fail(struct dsu_ctf_decoders *decoders, int errnum, char *message)
{
	struct dsu_timeline *timeline = decoders->timeline;

	if (dsu_timeline_has_failed(timeline)) {
		free(message);
		return;
	}
	timeline->damage.errnum = errnum ?: EIO;
	if (dsu_is_shortage(errnum))
		free(message);
	else
		timeline->input_failure = dsu_timeline_own(timeline, message);
}

static int start(const struct dsu_ctf_decoders *decoders, struct dsu_ctf_decoder *decoder)
{
	char protocol[16], reader[16];
	char *argv[] = { decoders->program, protocol, reader, decoders->folder ?: "", NULL };

	snprintf(protocol, sizeof(protocol), "%d", DSU_CTF_PROTOCOL);
	snprintf(reader, sizeof(reader), "%d", getpid());
	decoder->has_greeted = false;
	return dsu_start_decoder_program(argv, &decoder->socket, &decoder->pid);
}

struct dsu_ctf_decoder *dsu_ctf_decoder(struct dsu_ctf_decoders *decoders, size_t index)
{
	int errnum;

	if (dsu_timeline_has_failed(decoders->timeline))
		return NULL;
	errnum = decoders->items[index].pid ? 0 : start(decoders, &decoders->items[index]);
	if (!errnum)
		return &decoders->items[index];
	for (size_t i = 0; i < ARRAY_SIZE(decoders->items); i++) {
		if (decoders->items[i].pid)
			return &decoders->items[i];
	}
	fail(decoders, errnum,
	     dsu_format("%s: cannot run this decoder of CTF: %s; %s",
			decoders->program ?: DSU_CTF_DECODER, strerror(errnum),
			errnum == EAGAIN ? "raise the limit with 'ulimit -u'" :
					   "install all of dsutrace under one prefix"));
	return NULL;
}

void dsu_ctf_stop_decoder(struct dsu_ctf_decoder *decoder)
{
	if (!decoder->pid)
		return;
	dsu_stop_decoder_program(decoder->socket, &decoder->pid);
	for (; decoder->answered < decoder->asked; decoder->answered++) {
		struct dsu_ctf_pending *each =
			&decoder->pending[decoder->answered % DSU_CTF_PENDING_MAX];

		each->inbox->asked -= each->inbox->id == each->id;
	}
	decoder->view = NULL;
	decoder->endings++;
}

static bool receive(const struct dsu_ctf_decoder *decoder, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			recv(decoder->socket, (char *)data + done, size - done, MSG_WAITALL));

		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

/* A decoder that has gone is noticed when its answer is due. */
static void send_all(const struct dsu_ctf_decoder *decoder, const void *data, size_t size)
{
	for (ssize_t sent = 0; size && sent >= 0; size -= sent) {
		data = (const char *)data + sent;
		sent = TEMP_FAILURE_RETRY(send(decoder->socket, data, size, MSG_NOSIGNAL));
	}
}

static struct dsu_ctf_answer *read_answer(const struct dsu_ctf_decoder *decoder)
{
	struct dsu_ctf_answer *answer;
	struct dsu_ctf_reply reply;

	if (!receive(decoder, &reply, sizeof(reply)) || reply.status > DSU_CTF_KILLED ||
	    reply.size > UINT32_MAX)
		reply = (struct dsu_ctf_reply){ .status = DSU_CTF_KILLED };
	answer = malloc(sizeof(*answer) + reply.size + DSU_CTF_SLACK);
	if (!answer)
		return NULL;
	if (!receive(decoder, answer->data, reply.size))
		reply = (struct dsu_ctf_reply){ .status = DSU_CTF_KILLED };
	answer->next = NULL;
	answer->reply = reply;
	memset(answer->data + reply.size, 0, DSU_CTF_SLACK);
	return answer;
}

static bool is_limited(int resource)
{
	struct rlimit limit;

	return !getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

static void fail_for(struct dsu_ctf_decoders *decoders, const struct dsu_ctf_answer *answer)
{
	int errnum = (int)answer->reply.number;

	if (answer->reply.status == DSU_CTF_UNABLE)
		fail(decoders, errnum,
		     dsu_format("%s%s%s", *answer->data ? answer->data : "cannot write CTF",
				errnum ? ": " : "", errnum ? strerror(errnum) : ""));
	else
		fail(decoders, is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA) ? ENOMEM : 0,
		     dsu_format(
			     "%s: this decoder of CTF does not start; run it to see why, or raise "
			     "the limit with 'ulimit -n'",
			     decoders->program));
}

static void deliver(struct dsu_ctf_decoder *decoder, struct dsu_ctf_answer *answer)
{
	struct dsu_ctf_pending due = decoder->pending[decoder->answered++ % DSU_CTF_PENDING_MAX];
	struct dsu_ctf_inbox *inbox = due.inbox;

	if (inbox->id != due.id) {
		free(answer);
		return;
	}
	*(inbox->first ? &inbox->last->next : &inbox->first) = answer;
	inbox->last = answer;
	inbox->asked--;
	inbox->waiting++;
}

static void take_answer(struct dsu_ctf_decoders *decoders, struct dsu_ctf_decoder *decoder)
{
	struct dsu_ctf_answer *answer = read_answer(decoder);
	uint32_t status = answer ? answer->reply.status : DSU_CTF_UNABLE;

	if (!answer) {
		decoders->timeline->out_of_memory = true;
	} else if (status == DSU_CTF_DONE && !decoder->has_greeted) {
		decoder->has_greeted = true;
		free(answer);
	} else if (status == DSU_CTF_UNABLE || !decoder->has_greeted) {
		fail_for(decoders, answer);
		free(answer);
	} else {
		deliver(decoder, answer);
	}
	if (status >= DSU_CTF_CRASHED)
		dsu_ctf_stop_decoder(decoder);
}

/* This takes what any decoder has ready, so that none has to wait. False is a failure. */
static bool take_answers(struct dsu_ctf_decoders *decoders)
{
	struct pollfd sockets[ARRAY_SIZE(decoders->items)];
	size_t places[ARRAY_SIZE(decoders->items)], count = 0;

	/* There may be no more entries than the limit on open files. */
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		if (decoders->items[i].answered == decoders->items[i].asked)
			continue;
		sockets[count] = (struct pollfd){ decoders->items[i].socket, POLLIN, 0 };
		places[count++] = i;
	}
	if (poll(sockets, count, -1) < 0 && errno != EINTR)
		decoders->timeline->out_of_memory = true;
	for (size_t i = 0; i < count; i++) {
		if (sockets[i].revents)
			take_answer(decoders, &decoders->items[places[i]]);
	}
	return !dsu_timeline_has_failed(decoders->timeline);
}

static void expect(struct dsu_ctf_decoder *decoder, struct dsu_ctf_inbox *inbox)
{
	decoder->pending[decoder->asked++ % DSU_CTF_PENDING_MAX] =
		(struct dsu_ctf_pending){ inbox, inbox->id };
	inbox->asked++;
}

void dsu_ctf_ask(struct dsu_ctf_decoders *decoders, struct dsu_ctf_decoder *decoder,
		 struct dsu_ctf_inbox *inbox, struct dsu_ctf_request request, const void *data)
{
	/* Data may not fit in the socket, so it goes only to a decoder that is listening. */
	while (decoder->asked - decoder->answered >= (request.size ? 1 : DSU_CTF_PENDING_MAX)) {
		if (!take_answers(decoders))
			return;
	}
	if (!decoder->pid)
		return;
	request.id = inbox->id;
	send_all(decoder, &request, sizeof(request));
	send_all(decoder, data, request.size);
	expect(decoder, inbox);
}

void dsu_ctf_tell(struct dsu_ctf_decoder *decoder, struct dsu_ctf_inbox *inbox, const void *data,
		  size_t size)
{
	send_all(decoder, data, size);
	expect(decoder, inbox);
}

static struct dsu_ctf_answer *take_first(struct dsu_ctf_inbox *inbox)
{
	struct dsu_ctf_answer *answer = inbox->first;

	if (answer) {
		inbox->first = answer->next;
		inbox->waiting--;
	}
	return answer;
}

struct dsu_ctf_answer *dsu_ctf_await(struct dsu_ctf_decoders *decoders, struct dsu_ctf_inbox *inbox)
{
	while (!inbox->first && inbox->asked) {
		if (!take_answers(decoders))
			return NULL;
	}
	return take_first(inbox);
}

void dsu_ctf_reset_inbox(struct dsu_ctf_decoders *decoders, struct dsu_ctf_inbox *inbox)
{
	while (inbox->first)
		free(take_first(inbox));
	*inbox = (struct dsu_ctf_inbox){ .id = ++decoders->last_id };
}

char *dsu_ctf_cause(const struct dsu_ctf_answer *answer)
{
	if (answer->reply.status == DSU_CTF_KILLED)
		return strdup(" was killed");
	if (answer->reply.status != DSU_CTF_CRASHED)
		return dsu_format(": %s", answer->data);
	if (answer->reply.number == SIGVTALRM)
		return strdup(" does not come to an end");
	return dsu_format(" crashes with SIG%s", sigabbrev_np((int)answer->reply.number) ?: "?");
}

void dsu_ctf_stop_decoders(struct dsu_ctf_decoders *decoders)
{
	for (size_t i = 0; i < ARRAY_SIZE(decoders->items); i++)
		dsu_ctf_stop_decoder(&decoders->items[i]);
}

void dsu_ctf_decoders_free(struct dsu_ctf_decoders *decoders)
{
	dsu_ctf_stop_decoders(decoders);
	free(decoders->program);
	free(decoders->folder);
}

struct dsu_error *dsu_ctf_try_decoder(void)
{
	struct dsu_timeline *timeline = dsu_timeline_new();
	struct dsu_ctf_decoders decoders;
	struct dsu_ctf_decoder *decoder;
	struct dsu_error *err;

	if (!timeline)
		return dsu_no_memory();
	dsu_ctf_decoders_init(&decoders, timeline);
	decoder = dsu_ctf_decoder(&decoders, 0);
	if (decoder)
		take_answer(&decoders, decoder);
	dsu_ctf_decoders_free(&decoders);
	err = dsu_timeline_failure(timeline);
	dsu_timeline_close(timeline);
	return err;
}
