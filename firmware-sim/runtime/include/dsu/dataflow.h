/* SPDX-License-Identifier: MIT */
/*
 * Agents joined by bounded channels, within one cluster. An agent fires once for each frame: it
 * waits for a token on each input, works, and sends one to each output, waiting while that is full.
 */
#ifndef DSU_DATAFLOW_H
#define DSU_DATAFLOW_H

#include <dsu/firmware.h>
#include <dsutrace/tasks.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FW_PORTS 4

struct fw_channel;

/* It begins with @initial tokens of zeroes, as a cycle needs. NULL, with errno set, on failure. */
struct fw_channel *fw_channel_create(size_t token_size, unsigned capacity, unsigned initial);
void fw_channel_destroy(struct fw_channel *channel);

struct fw_firing {
	uint32_t frame;
	/* Counts the agents that have the same function. */
	uint32_t instance;
	const void *in[FW_PORTS];
	void *out[FW_PORTS];
	void *arg;
};

struct fw_agent {
	/* From FW_AGENT(). */
	void (*fire)(struct fw_firing *firing);
	/* Agents that share a core are threads. */
	unsigned core;
	/* A channel has one agent at each end. */
	struct fw_channel *in[FW_PORTS], *out[FW_PORTS];
	void *arg;
};

/*
 * Fire each agent for the frames 0 to @frames - 1. Call it from main's thread. -EINVAL if a core does
 * not exist, or a channel has not exactly one agent at each end; or -ENOMEM.
 */
int fw_dataflow_run(const struct fw_agent *agents, size_t count, uint32_t frames);

/* Followed by the body of a function of @firing. Each firing is the span task:NAME. */
#define FW_AGENT(name, firing)                                                      \
	DSU_DECLARE_TASK(name)                                                      \
	static void name##_work(struct fw_firing *firing);                          \
	static void name(struct fw_firing *fw__firing)                              \
	{                                                                           \
		dsu_hook_task_begin(name, fw__firing->frame, fw__firing->instance); \
		name##_work(fw__firing);                                            \
		fw__send_outputs(fw__firing);                                       \
		dsu_hook_task_end(name);                                            \
	}                                                                           \
	static void name##_work(__attribute__((unused)) struct fw_firing *firing)

void fw__send_outputs(struct fw_firing *firing);

#ifdef __cplusplus
}
#endif

#endif
