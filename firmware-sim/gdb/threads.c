// SPDX-License-Identifier: MIT
#include "gdb/threads.h"

#include "base/topology.h"

#define REGISTER_PC 32
#define FIRST_CSR 65

static const struct {
	const char *name;
	unsigned int number;
} control_registers[] = {
	{ "mstatus", 0x300 },	{ "misa", 0x301 },    { "mie", 0x304 },	     { "mtvec", 0x305 },
	{ "mscratch", 0x340 },	{ "mepc", 0x341 },    { "mcause", 0x342 },   { "mtval", 0x343 },
	{ "mip", 0x344 },	{ "mcycle", 0xb00 },  { "minstret", 0xb02 }, { "mcycleh", 0xb80 },
	{ "minstreth", 0xb82 }, { "mhartid", 0xf14 },
};

uint64_t sim_gdb_loaded_clusters(const struct sim_card *card)
{
	uint64_t loaded = 0;

	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++)
		loaded |= card->clusters[i].status.generation ? BIT_ULL(i) : 0;
	return loaded;
}

/* Gdb cannot attach to a target without a thread. */
static uint64_t shown_clusters(const struct sim_card *card)
{
	return sim_gdb_loaded_clusters(card) ?: 1;
}

uint32_t sim_gdb_thread_of(const struct sim_core *core)
{
	return core->cluster->number * SIM_MAX_CORES + core->number + 1;
}

struct sim_core *sim_gdb_core_of(const struct sim_card *card, uint32_t thread)
{
	uint32_t cluster = (thread - 1) / SIM_MAX_CORES, core = (thread - 1) % SIM_MAX_CORES;

	if (cluster >= dsu_cluster_count(&card->info) || core >= card->clusters[cluster].core_count)
		return NULL;
	return &card->clusters[cluster].cores[core];
}

struct sim_core *sim_gdb_first_core(const struct sim_card *card)
{
	return card->clusters[__builtin_ctzll(shown_clusters(card))].cores;
}

struct dsu_label sim_gdb_core_label(const struct sim_core *core)
{
	const struct sim_cluster *cluster = core->cluster;
	struct dsu_label label = dsu_cluster_label(&cluster->card->info, cluster->number);
	size_t used = strlen(label.text);

	snprintf(label.text + used, sizeof(label.text) - used, "/core%u", core->number);
	return label;
}

static const char *state_of(const struct sim_core *core)
{
	const struct sim_cluster *cluster = core->cluster;

	if (cluster->status.cause && cluster->status.core == core->number)
		return "faulted";
	if (cluster->status.state != DSU_CLUSTER_RUNNING)
		return cluster->status.generation ? "halted" : "no image";
	if (cluster->asleep & BIT_ULL(core->number))
		return "asleep";
	return sim_dsu_is_stalled(core) ? "stalled" : "awake";
}

void sim_gdb_put_threads(const struct sim_card *card, FILE *out)
{
	fputs("<?xml version=\"1.0\"?><threads>", out);
	dsu_for_each_bit(i, shown_clusters(card)) {
		const struct sim_cluster *cluster = &card->clusters[i];

		for (const struct sim_core *core = cluster->cores;
		     core < cluster->cores + cluster->core_count; core++)
			fprintf(out, "<thread id=\"%x\" name=\"%s\">%s</thread>",
				sim_gdb_thread_of(core), sim_gdb_core_label(core).text,
				state_of(core));
	}
	fputs("</threads>", out);
}

void sim_gdb_put_target(FILE *out)
{
	/* Taking the target for Linux, gdb would step by planting breakpoints. */
	fputs("<?xml version=\"1.0\"?><target version=\"1.0\">"
	      "<architecture>riscv:rv32</architecture><osabi>none</osabi>"
	      "<feature name=\"org.gnu.gdb.riscv.cpu\">",
	      out);
	for (unsigned int i = 0; i < REGISTER_PC; i++)
		fprintf(out, "<reg name=\"x%u\" bitsize=\"32\"/>", i);
	fputs("<reg name=\"pc\" bitsize=\"32\" type=\"code_ptr\"/></feature>"
	      "<feature name=\"org.gnu.gdb.riscv.csr\">",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(control_registers); i++)
		fprintf(out,
			"<reg name=\"%s\" bitsize=\"32\" regnum=\"%u\" type=\"uint32\" save-restore=\"no\"/>",
			control_registers[i].name, FIRST_CSR + control_registers[i].number);
	fputs("</feature></target>", out);
}

bool sim_gdb_read_register(struct sim_core *core, uint32_t number, uint32_t *value)
{
	if (number > REGISTER_PC)
		return sim_core_peek_csr(core, number - FIRST_CSR, value);
	*value = number == REGISTER_PC ? core->pc : core->x[number];
	return true;
}

bool sim_gdb_write_register(struct sim_core *core, uint32_t number, uint32_t value)
{
	if (number > REGISTER_PC)
		return sim_core_poke_csr(core, number - FIRST_CSR, value);
	if (number < REGISTER_PC) {
		core->x[number ?: SIM_REG_DISCARD] = value;
		return true;
	}
	/* The interpreter relies on this. */
	if (value % 2 || !sim_cluster_memory(core->cluster, value, 2))
		return false;
	core->pc = value;
	return true;
}
