/* SPDX-License-Identifier: MIT */
/* The child processes that run Babeltrace for one timeline, as the reader sees them. */
#ifndef DSU_INPUT_CTF_DECODERS_H
#define DSU_INPUT_CTF_DECODERS_H

#include <sys/types.h>
#include "input/ctf/protocol.h"
#include "timeline/timeline.h"

#define DSU_CTF_DECODERS_MAX 4
/* One more is for streams that have crashed a decoder, so that the others need not begin anew. */
#define DSU_CTF_ISOLATED DSU_CTF_DECODERS_MAX
/* So many requests fit in a socket, so that asking never waits for a decoder that is answering. */
#define DSU_CTF_PENDING_MAX 64

struct dsu_ctf_answer {
	struct dsu_ctf_answer *next;
	struct dsu_ctf_reply reply;
	/* DSU_CTF_SLACK zeroes follow. */
	char data[];
};

/* Answers wait here in their order. It must last as long as the decoders are asked anything. */
struct dsu_ctf_inbox {
	struct dsu_ctf_answer *first, *last;
	/* Answers to requests with another id are dropped. */
	uint32_t id;
	unsigned int asked, waiting;
};

struct dsu_ctf_decoder {
	/* It is 0 unless the decoder runs. */
	pid_t pid;
	int socket;
	bool has_greeted;
	/* This counts how often it has ended, and forgotten its streams. */
	unsigned int endings;
	/* The asker notes here which view it has open. */
	const void *view;
	struct dsu_ctf_pending {
		struct dsu_ctf_inbox *inbox;
		uint32_t id;
	} pending[DSU_CTF_PENDING_MAX];
	size_t asked, answered;
};

struct dsu_ctf_decoders {
	/* What is no fault of a trace makes this fail. */
	struct dsu_timeline *timeline;
	char *program, *folder;
	uint32_t last_id;
	struct dsu_ctf_decoder items[DSU_CTF_DECODERS_MAX + 1];
};

void dsu_ctf_decoders_init(struct dsu_ctf_decoders *decoders, struct dsu_timeline *timeline);
/* This gives the one at @index, or any other if that cannot be started. NULL is a failure. */
struct dsu_ctf_decoder *dsu_ctf_decoder(struct dsu_ctf_decoders *decoders, size_t index);
/* The request gets the inbox's id. If the decoder has ended meanwhile, nothing is asked. */
void dsu_ctf_ask(struct dsu_ctf_decoders *decoders, struct dsu_ctf_decoder *decoder,
		 struct dsu_ctf_inbox *inbox, struct dsu_ctf_request request, const void *data);
/* This sends what a decoder waits for in the midst of a request, and expects another answer. */
void dsu_ctf_tell(struct dsu_ctf_decoder *decoder, struct dsu_ctf_inbox *inbox, const void *data,
		  size_t size);
/*
 * This gives the next answer, which the caller frees. It gives NULL after a failure, and if none is
 * due, as when the decoder has ended over another's request.
 */
struct dsu_ctf_answer *dsu_ctf_await(struct dsu_ctf_decoders *decoders,
				     struct dsu_ctf_inbox *inbox);
/* This drops what @inbox holds and awaits, and gives it a new id. */
void dsu_ctf_reset_inbox(struct dsu_ctf_decoders *decoders, struct dsu_ctf_inbox *inbox);
/* This says, after "Babeltrace", why @answer is not the one that was hoped for. The caller frees it. */
char *dsu_ctf_cause(const struct dsu_ctf_answer *answer);
void dsu_ctf_stop_decoder(struct dsu_ctf_decoder *decoder);
/* They start again when they are needed. */
void dsu_ctf_stop_decoders(struct dsu_ctf_decoders *decoders);
void dsu_ctf_decoders_free(struct dsu_ctf_decoders *decoders);

#endif
