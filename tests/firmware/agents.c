// SPDX-License-Identifier: MIT
/*
 * source -> left, right -> join, with a checked result. Each agent's work is known: "left" is the
 * slower branch, but in frame 7 "right" is. With SHARED the two have one core.
 */
#include <dsu/dataflow.h>
#include <errno.h>

#ifndef FRAMES
#define FRAMES 12
#endif
#ifndef SHARED
#define SHARED 0
#endif

static uint32_t sum;

static void work_us(uint32_t us)
{
	uint32_t turns = 20 * us;

	__asm__ volatile("1: div t0, %0, %0; addi %0, %0, -1; bnez %0, 1b" : "+r"(turns) : : "t0");
}

#define IN(port) (*(const uint32_t *)firing->in[port])
#define OUT(port) (*(uint32_t *)firing->out[port])

FW_AGENT(source, firing)
{
	work_us(10);
	OUT(0) = OUT(1) = firing->frame;
}

FW_AGENT(left, firing)
{
	work_us(50);
	OUT(0) = 3 * IN(0);
}

FW_AGENT(right, firing)
{
	work_us(firing->frame == 7 ? 400 : 20);
	OUT(0) = IN(0) + 1;
}

FW_AGENT(join, firing)
{
	work_us(5);
	sum += IN(0) * IN(1);
}

static struct fw_channel *channel(void)
{
	return fw_channel_create(sizeof(uint32_t), 1, 0);
}

int main(void)
{
	struct fw_channel *to_left = channel(), *to_right = channel(), *from_left = channel(),
			  *from_right = channel();
	const struct fw_agent agents[] = {
		{ source, 0, .out = { to_left, to_right } },
		{ left, 1, .in = { to_left }, .out = { from_left } },
		{ right, SHARED ? 1 : 2, .in = { to_right }, .out = { from_right } },
		{ join, 3, .in = { from_left, from_right } },
	};

	if (fw_dataflow_run(agents, 3, FRAMES) != -EINVAL || fw_channel_create(4, 1, 2))
		return 1;
	if (fw_dataflow_run(agents, 4, FRAMES))
		return 2;
	return sum != (FRAMES - 1) * FRAMES * (FRAMES + 1) ? 3 : 0;
}
