// SPDX-License-Identifier: MIT
/* The registers through which a core reaches the console, its timer, other cores and the engine. */
#include <unistd.h>
#include "base/file.h"
#include "machine/card.h"
#include "machine/tasks.h"

/* Whole lines, so that what cores print at the same time does not mix. */
void sim_console_flush(struct sim_console *console)
{
	/* Firmware runs on if nobody reads its console. */
	if (console->length)
		dsu_write_all(STDOUT_FILENO, console->text, console->length);
	console->length = 0;
}

static void put_character(struct sim_console *console, char character)
{
	console->text[console->length++] = character;
	if (character == '\n' || console->length == sizeof(console->text))
		sim_console_flush(console);
}

bool sim_register_read(const struct sim_core *core, int32_t address, uint32_t *value)
{
	const struct sim_cluster *cluster = core->cluster;

	switch (address) {
	case SIM_REG_CLUSTER:
		*value = cluster->number;
		return true;
	case SIM_REG_CLUSTERS:
		*value = cluster->card->info.clusters;
		return true;
	case SIM_REG_CORES:
		*value = cluster->core_count;
		return true;
	case SIM_REG_CLOCK_HZ:
		*value = cluster->card->info.hz;
		return true;
	case SIM_REG_MEMORY_END:
		*value = SIM_MEMORY_BASE + cluster->memory_size;
		return true;
	default:
		return false;
	}
}

bool sim_register_write(struct sim_core *core, int32_t address, uint32_t value)
{
	struct sim_cluster *cluster = core->cluster;
	struct sim_request *request;

	switch (address) {
	case SIM_REG_CONSOLE:
		put_character(&cluster->consoles[core->number], (char)value);
		return true;
	case SIM_REG_EXIT:
		cluster->status.exit_status = (int32_t)value;
		sim_cluster_halt(cluster, DSU_CLUSTER_EXITED);
		return true;
	case SIM_REG_TIMER_LOW:
		core->timer_low = value;
		return true;
	case SIM_REG_TIMER_HIGH:
		if (__builtin_add_overflow((uint64_t)value << 32 | core->timer_low,
					   cluster->started, &core->timer))
			core->timer = UINT64_MAX;
		return true;
	case SIM_REG_WAKE:
		cluster->signalled |= (uint64_t)value << 32 | value;
		return true;
	case SIM_REG_WAKE_OTHERS:
		cluster->signalled |= ~BIT_ULL(core->number);
		return true;
	case SIM_REG_WAKE_CLEAR:
		core->software_pending = false;
		return true;
	case SIM_REG_ENGINE:
		request = sim_cluster_words(cluster, value, sizeof(*request));
		if (request)
			sim_engine_run(core, request);
		return request != NULL;
	default:
		return cluster->tasks && sim_tasks_register_write(core, address, value);
	}
}
