// SPDX-License-Identifier: MIT
/*
 * The interpreter's inner loop. Each instruction is decoded once, into the slot for its address,
 * and each kind has a handler for either length: that way the next slot's address never waits
 * for a load.
 */
#include <dsutrace/tracepoint/window.h>
#include "machine/cluster.h"
#include "machine/dsu.h"

static uint32_t divide(uint32_t a, uint32_t b)
{
	return b ? (uint32_t)((int64_t)(int32_t)a / (int32_t)b) : UINT32_MAX;
}

static uint32_t remainder_of(uint32_t a, uint32_t b)
{
	return b ? (uint32_t)((int64_t)(int32_t)a % (int32_t)b) : a;
}

/* clang-format off */

#define PC ((uint32_t)(op - code) * 2 + SIM_MEMORY_BASE)
#define RD x[op->rd]
#define RS1 x[op->rs1]
#define RS2 x[op->rs2]
#define IMM op->imm

#define CHARGE(cycles) (left -= (cycles), core->overhead += (cycles))

#define TOUCH(cache, address, misses, on_hit)					\
	do {									\
		uint32_t line = (address) / SIM_CACHE_LINE;			\
										\
		if (unlikely(core->cache[line % SIM_CACHE_LINES] != line)) {	\
			core->cache[line % SIM_CACHE_LINES] = line;		\
			core->pmu.misses++;					\
			CHARGE(SIM_COST_MISS);					\
		} else {							\
			on_hit;							\
		}								\
	} while (0)

#define FETCH(address) TOUCH(instruction_cache, address, icache_misses, )

#define DISPATCH()								\
	do {									\
		if (unlikely(--left <= 0))					\
			goto out;						\
		goto *handlers[op->kind];					\
	} while (0)

#define JUMP(target, count)							\
	do {									\
		address = (target);						\
		if (unlikely(address - SIM_MEMORY_BASE >= size))		\
			goto wild_jump;						\
		op = code + (address - SIM_MEMORY_BASE) / 2;			\
		CHARGE(SIM_COST_JUMP);						\
		core->pmu.count++;						\
		FETCH(address);							\
		DISPATCH();							\
	} while (0)

#define HANDLER(name, ...)							\
	name##_full: { enum { LENGTH = 4 }; __VA_ARGS__; op += 2; DISPATCH(); }	\
	name##_half: { enum { LENGTH = 2 }; __VA_ARGS__; op += 1; DISPATCH(); }

#define BRANCH(name, condition)							\
	HANDLER(name, if (condition) JUMP(IMM, branches_taken); core->pmu.branches_not_taken++)

#define LOAD(name, type)							\
	HANDLER(name,								\
		type loaded;							\
		address = RS1 + IMM;						\
		if (unlikely(address - SIM_MEMORY_BASE >= size))		\
			goto load_register;					\
		TOUCH(data_cache, address, dcache_misses, core->pmu.dcache_hits++); \
		memcpy(&loaded, memory + (address - SIM_MEMORY_BASE), sizeof(loaded)); \
		RD = (uint32_t)(int32_t)loaded)

#define STORE(name, bytes)							\
	HANDLER(name,								\
		address = RS1 + IMM;						\
		width = (bytes);						\
		if (unlikely(address - SIM_MEMORY_BASE >= size))		\
			goto store_register;					\
		memcpy(memory + (address - SIM_MEMORY_BASE), &RS2, bytes))

#define TABLE_ENTRY(name) [OP_##name] = &&name##_full, [OP_##name | OP_COMPRESSED] = &&name##_half,
#define SAVE() (core->pc = PC, core->time = limit - left)
#define SLOTS (op->kind & OP_COMPRESSED ? 1 : 2)

void sim_core_interpret(struct sim_core *core, uint64_t limit)
{
	static const void *const handlers[256] = {
		SIM_OPS(TABLE_ENTRY)
		[OP_NEW_LINE ... 255] = &&new_line,
	};
	struct sim_cluster *const cluster = core->cluster;
	const struct sim_op *const code = cluster->code;
	const struct sim_op *op = code + (core->pc - SIM_MEMORY_BASE) / 2;
	uint8_t *const memory = cluster->memory;
	const uint32_t size = cluster->memory_size;
	int64_t left = (int64_t)(limit - core->time);
	uint32_t *const x = core->x;
	uint32_t address, width;

	goto *handlers[op->kind];

new_line:
	FETCH(PC);
	/* No instruction may begin past the limit. The next call finds the line in the cache. */
	if (unlikely(left <= 0))
		goto out;
	goto *handlers[op->kind & ~OP_NEW_LINE];

	HANDLER(UNDECODED, sim_cluster_decode(cluster, PC); goto *handlers[op->kind])
	HANDLER(ILLEGAL, SAVE(); sim_cluster_fault(core, SIM_CAUSE_ILLEGAL, 0); return)
	HANDLER(OUTSIDE, SAVE(); sim_cluster_fault(core, SIM_CAUSE_FETCH, PC); return)
	HANDLER(SYSTEM, SAVE(); sim_core_system(core, op); return)
	HANDLER(ATOMIC, SAVE(); sim_core_atomic(core, op); return)

	HANDLER(CONSTANT, RD = IMM)
	HANDLER(JAL, RD = PC + LENGTH; JUMP(IMM, jumps))
	HANDLER(JALR, uint32_t target = (RS1 + IMM) & ~1U; RD = PC + LENGTH; JUMP(target, jumps))
	BRANCH(BEQ, RS1 == RS2)
	BRANCH(BNE, RS1 != RS2)
	BRANCH(BLT, (int32_t)RS1 < (int32_t)RS2)
	BRANCH(BGE, (int32_t)RS1 >= (int32_t)RS2)
	BRANCH(BLTU, RS1 < RS2)
	BRANCH(BGEU, RS1 >= RS2)

	LOAD(LB, int8_t)
	LOAD(LH, int16_t)
	LOAD(LW, uint32_t)
	LOAD(LBU, uint8_t)
	LOAD(LHU, uint16_t)
	STORE(SB, 1)
	STORE(SH, 2)
	STORE(SW, 4)

	HANDLER(ADDI, RD = RS1 + IMM)
	HANDLER(SLLI, RD = RS1 << (IMM & 31))
	HANDLER(SLTI, RD = (int32_t)RS1 < (int32_t)IMM)
	HANDLER(SLTIU, RD = RS1 < IMM)
	HANDLER(XORI, RD = RS1 ^ IMM)
	HANDLER(SRLI, RD = RS1 >> (IMM & 31))
	HANDLER(ORI, RD = RS1 | IMM)
	HANDLER(ANDI, RD = RS1 & IMM)
	HANDLER(SRAI, RD = (uint32_t)((int32_t)RS1 >> (IMM & 31)))

	HANDLER(ADD, RD = RS1 + RS2)
	HANDLER(SLL, RD = RS1 << (RS2 & 31))
	HANDLER(SLT, RD = (int32_t)RS1 < (int32_t)RS2)
	HANDLER(SLTU, RD = RS1 < RS2)
	HANDLER(XOR, RD = RS1 ^ RS2)
	HANDLER(SRL, RD = RS1 >> (RS2 & 31))
	HANDLER(OR, RD = RS1 | RS2)
	HANDLER(AND, RD = RS1 & RS2)
	HANDLER(SUB, RD = RS1 - RS2)
	HANDLER(SRA, RD = (uint32_t)((int32_t)RS1 >> (RS2 & 31)))

	HANDLER(MUL, RD = RS1 * RS2; CHARGE(SIM_COST_MULTIPLY))
	HANDLER(MULH, RD = (int64_t)(int32_t)RS1 * (int32_t)RS2 >> 32; CHARGE(SIM_COST_MULTIPLY))
	HANDLER(MULHSU, RD = (int32_t)RS1 * (int64_t)RS2 >> 32; CHARGE(SIM_COST_MULTIPLY))
	HANDLER(MULHU, RD = (uint64_t)RS1 * RS2 >> 32; CHARGE(SIM_COST_MULTIPLY))
	HANDLER(DIV, RD = divide(RS1, RS2); CHARGE(SIM_COST_DIVIDE))
	HANDLER(DIVU, RD = RS2 ? RS1 / RS2 : UINT32_MAX; CHARGE(SIM_COST_DIVIDE))
	HANDLER(REM, RD = remainder_of(RS1, RS2); CHARGE(SIM_COST_DIVIDE))
	HANDLER(REMU, RD = RS2 ? RS1 % RS2 : RS1; CHARGE(SIM_COST_DIVIDE))

load_register:
	SAVE();
	if ((op->kind & ~(OP_COMPRESSED | OP_NEW_LINE)) != OP_LW ||
	    !sim_register_read(core, (int32_t)address, &RD)) {
		sim_cluster_fault(core, SIM_CAUSE_LOAD, address);
		return;
	}
	op += SLOTS;
	DISPATCH();

store_register:
	SAVE();
	if (address - (uint32_t)DSU__PORT_FIRST <= DSU__PORT_IDLE - DSU__PORT_FIRST &&
	    !(address % 4)) {
		/* A store that stalls is tried again when the FIFO has room. */
		if (!sim_dsu_store(core, (int32_t)address, width, RS2))
			return;
		op += SLOTS;
		DISPATCH();
	}
	if (width != 4 || !sim_register_write(core, (int32_t)address, RS2)) {
		sim_cluster_fault(core, SIM_CAUSE_STORE, address);
		return;
	}
	if (sim_dsu_is_stalled(core))
		return;
	core->pc += SLOTS * 2;
	core->time++;
	return;

wild_jump:
	SAVE();
	sim_cluster_fault(core, SIM_CAUSE_FETCH, address);
	return;

out:
	SAVE();
}

/* clang-format on */
