/* SPDX-License-Identifier: MIT */
/* RV32IMAC instructions, in the form that the interpreter runs. */
#ifndef DSU_SIM_DECODE_H
#define DSU_SIM_DECODE_H

#include "base/base.h"

/* clang-format off */
#define SIM_OPS(X)									\
	X(UNDECODED) X(ILLEGAL) X(OUTSIDE) X(SYSTEM) X(ATOMIC) X(CONSTANT) X(JAL) X(JALR) \
	X(BEQ) X(BNE) X(BLT) X(BGE) X(BLTU) X(BGEU)					\
	X(LB) X(LH) X(LW) X(LBU) X(LHU) X(SB) X(SH) X(SW)				\
	X(ADDI) X(SLLI) X(SLTI) X(SLTIU) X(XORI) X(SRLI) X(ORI) X(ANDI) X(SRAI)		\
	X(ADD) X(SLL) X(SLT) X(SLTU) X(XOR) X(SRL) X(OR) X(AND) X(SUB) X(SRA)		\
	X(MUL) X(MULH) X(MULHSU) X(MULHU) X(DIV) X(DIVU) X(REM) X(REMU)

enum sim_op_kind {
#define SIM_OP_KIND(name) OP_##name,
	SIM_OPS(SIM_OP_KIND)
#undef SIM_OP_KIND
};
/* clang-format on */

/* Flags in a kind. */
#define OP_COMPRESSED 0x40
#define OP_NEW_LINE 0x80 /* may be the first to be fetched from its cache line */

/* In the top five bits of an OP_ATOMIC. */
#define SIM_AMO_LR 0x02
#define SIM_AMO_SC 0x03

/* Results for x0 go to this register, so that no instruction has to test for it. */
#define SIM_REG_DISCARD 32

struct sim_op {
	uint8_t kind;
	uint8_t rd, rs1, rs2;
	/* An address for jumps and branches; the whole instruction for OP_SYSTEM and OP_ATOMIC. */
	uint32_t imm;
};

/* @bits is the 32 bits at @pc, of which a compressed instruction uses half. */
struct sim_op sim_decode(uint32_t bits, uint32_t pc);

#endif
