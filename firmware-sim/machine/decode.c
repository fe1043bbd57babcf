// SPDX-License-Identifier: MIT
#include "machine/decode.h"

#define RA 1
#define SP 2
#define EBREAK 0x00100073

/* Bits @high to @low of the instruction, moved to @to. */
#define BITS(high, low, to) ((bits >> (low) & ((1U << ((high) - (low) + 1)) - 1)) << (to))

static uint32_t sign_extend(uint32_t value, unsigned int width)
{
	return (uint32_t)((int32_t)(value << (32 - width)) >> (32 - width));
}

static struct sim_op op(unsigned int kind, unsigned int rd, unsigned int rs1, unsigned int rs2,
			uint32_t imm)
{
	return (struct sim_op){ kind, rd ?: SIM_REG_DISCARD, rs1, rs2, imm };
}

static struct sim_op illegal(void)
{
	return op(OP_ILLEGAL, 0, 0, 0, 0);
}

static unsigned int immediate_kind(unsigned int funct3, unsigned int funct7)
{
	if (funct3 == 5 && funct7 == 0x20)
		return OP_SRAI;
	return (funct3 == 1 || funct3 == 5) && funct7 ? OP_ILLEGAL : OP_ADDI + funct3;
}

static unsigned int register_kind(unsigned int funct3, unsigned int funct7)
{
	if (funct7 <= 1)
		return (funct7 ? OP_MUL : OP_ADD) + funct3;
	if (funct7 == 0x20 && (funct3 == 0 || funct3 == 5))
		return funct3 ? OP_SRA : OP_SUB;
	return OP_ILLEGAL;
}

static struct sim_op decode_full(uint32_t bits, uint32_t pc)
{
	static const uint8_t branches[8] = { OP_BEQ, OP_BNE, OP_ILLEGAL, OP_ILLEGAL,
					     OP_BLT, OP_BGE, OP_BLTU,	 OP_BGEU };
	static const uint8_t loads[8] = { OP_LB,  OP_LH,  OP_LW,      OP_ILLEGAL,
					  OP_LBU, OP_LHU, OP_ILLEGAL, OP_ILLEGAL };
	unsigned int rd = BITS(11, 7, 0), rs1 = BITS(19, 15, 0), rs2 = BITS(24, 20, 0);
	unsigned int funct3 = BITS(14, 12, 0), funct7 = BITS(31, 25, 0);
	uint32_t imm = sign_extend(BITS(31, 20, 0), 12);

	switch (bits & 0x7f) {
	case 0x37:
		return op(OP_CONSTANT, rd, 0, 0, BITS(31, 12, 12));
	case 0x17:
		return op(OP_CONSTANT, rd, 0, 0, pc + BITS(31, 12, 12));
	case 0x6f:
		imm = BITS(31, 31, 20) | BITS(30, 21, 1) | BITS(20, 20, 11) | BITS(19, 12, 12);
		return op(OP_JAL, rd, 0, 0, pc + sign_extend(imm, 21));
	case 0x67:
		return op(funct3 ? OP_ILLEGAL : OP_JALR, rd, rs1, 0, imm);
	case 0x63:
		imm = BITS(31, 31, 12) | BITS(30, 25, 5) | BITS(11, 8, 1) | BITS(7, 7, 11);
		return op(branches[funct3], 0, rs1, rs2, pc + sign_extend(imm, 13));
	case 0x03:
		return op(loads[funct3], rd, rs1, 0, imm);
	case 0x23:
		return op(funct3 > 2 ? OP_ILLEGAL : OP_SB + funct3, 0, rs1, rs2, (imm & ~31U) | rd);
	case 0x13:
		return op(immediate_kind(funct3, funct7), rd, rs1, 0, imm);
	case 0x33:
		return op(register_kind(funct3, funct7), rd, rs1, rs2, 0);
	case 0x2f:
		return op(funct3 == 2 ? OP_ATOMIC : OP_ILLEGAL, rd, rs1, rs2, bits);
	case 0x0f:
		/* Memory is sequentially consistent, so only fence.i has work to do. */
		return op(funct3 ? OP_SYSTEM : OP_CONSTANT, 0, 0, 0, bits);
	case 0x73:
		return op(OP_SYSTEM, rd, rs1, 0, bits);
	default:
		return illegal();
	}
}

static struct sim_op decode_compressed_arithmetic(uint32_t bits, uint32_t imm)
{
	static const uint8_t kinds[4] = { OP_SUB, OP_XOR, OP_OR, OP_AND };
	unsigned int rd = 8 + BITS(9, 7, 0), group = BITS(11, 10, 0);

	if (group == 2)
		return op(OP_ANDI, rd, rd, 0, imm);
	if (BITS(12, 12, 0))
		return illegal();
	if (group == 3)
		return op(kinds[BITS(6, 5, 0)], rd, rd, 8 + BITS(4, 2, 0), 0);
	return op(group ? OP_SRAI : OP_SRLI, rd, rd, 0, imm);
}

static struct sim_op decode_compressed_jump_or_move(uint32_t bits)
{
	unsigned int rd = BITS(11, 7, 0), rs2 = BITS(6, 2, 0), variant = BITS(12, 12, 0);

	if (rs2)
		return op(OP_ADD, rd, variant ? rd : 0, rs2, 0);
	if (rd)
		return op(OP_JALR, variant ? RA : 0, rd, 0, 0);
	return variant ? op(OP_SYSTEM, 0, 0, 0, EBREAK) : illegal();
}

/* The cases are in octal: the quadrant, then funct3. */
static struct sim_op decode_compressed(uint32_t bits, uint32_t pc)
{
	unsigned int rd = BITS(11, 7, 0), low = 8 + BITS(4, 2, 0), high = 8 + BITS(9, 7, 0);
	uint32_t imm = sign_extend(BITS(12, 12, 5) | BITS(6, 2, 0), 6);
	uint32_t word = BITS(12, 10, 3) | BITS(6, 6, 2) | BITS(5, 5, 6);
	unsigned int funct3 = BITS(15, 13, 0);

	switch (BITS(1, 0, 3) | funct3) {
	case 000:
		imm = BITS(12, 11, 4) | BITS(10, 7, 6) | BITS(6, 6, 2) | BITS(5, 5, 3);
		return imm ? op(OP_ADDI, low, SP, 0, imm) : illegal();
	case 002:
		return op(OP_LW, low, high, 0, word);
	case 006:
		return op(OP_SW, 0, high, low, word);
	case 010:
		return op(OP_ADDI, rd, rd, 0, imm);
	case 011:
	case 015:
		imm = BITS(12, 12, 11) | BITS(11, 11, 4) | BITS(10, 9, 8) | BITS(8, 8, 10) |
		      BITS(7, 7, 6) | BITS(6, 6, 7) | BITS(5, 3, 1) | BITS(2, 2, 5);
		return op(OP_JAL, funct3 == 1 ? RA : 0, 0, 0, pc + sign_extend(imm, 12));
	case 012:
		return op(OP_CONSTANT, rd, 0, 0, imm);
	case 013:
		if (!imm)
			return illegal();
		if (rd != SP)
			return op(OP_CONSTANT, rd, 0, 0, imm << 12);
		imm = BITS(12, 12, 9) | BITS(6, 6, 4) | BITS(5, 5, 6) | BITS(4, 3, 7) |
		      BITS(2, 2, 5);
		return op(OP_ADDI, SP, SP, 0, sign_extend(imm, 10));
	case 014:
		return decode_compressed_arithmetic(bits, imm);
	case 016:
	case 017:
		imm = BITS(12, 12, 8) | BITS(11, 10, 3) | BITS(6, 5, 6) | BITS(4, 3, 1) |
		      BITS(2, 2, 5);
		return op(funct3 == 6 ? OP_BEQ : OP_BNE, 0, high, 0, pc + sign_extend(imm, 9));
	case 020:
		return BITS(12, 12, 0) ? illegal() : op(OP_SLLI, rd, rd, 0, imm);
	case 022:
		imm = BITS(12, 12, 5) | BITS(6, 4, 2) | BITS(3, 2, 6);
		return rd ? op(OP_LW, rd, SP, 0, imm) : illegal();
	case 024:
		return decode_compressed_jump_or_move(bits);
	case 026:
		return op(OP_SW, 0, SP, BITS(6, 2, 0), BITS(12, 9, 2) | BITS(8, 7, 6));
	default:
		return illegal();
	}
}

struct sim_op sim_decode(uint32_t bits, uint32_t pc)
{
	struct sim_op decoded;

	if ((bits & 3) == 3)
		return decode_full(bits, pc);
	decoded = decode_compressed(bits, pc);
	decoded.kind |= OP_COMPRESSED;
	return decoded;
}
