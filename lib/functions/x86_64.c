// SPDX-License-Identifier: MIT
/* The code is made for address 0; its fix-ups move it to wherever it is put. */
#include "functions/x86_64.h"

#include <capstone/capstone.h>

#define CALL 0xe8
#define JUMP 0xe9
#define SHORT_JUMP 0xeb
#define TWO_BYTE_OPCODE 0x0f
#define IF_SHORT 0x70
#define IF_FAR 0x80
#define LOOP 0xe0
#define BREAKPOINT 0xcc
/* In the ModRM byte of opcode 0xff, from call to jmp. */
#define INDIRECT_CALL_TO_JUMP (2 << 3 ^ 4 << 3)
#define THUNK_ALIGNMENT 16
/* A short jump's reach, and some more, within which decoding falls into step. */
#define NEIGHBOURHOOD 192

static const uint8_t *text_at(const struct dsu_thunks *thunks, uint64_t address)
{
	return thunks->object->text + (address - thunks->object->text_start);
}

/* The length of a jump or call with 32 bits of distance at @bytes, or 0. */
static unsigned int far_branch_size(const uint8_t *bytes)
{
	if (bytes[0] == CALL || bytes[0] == JUMP)
		return 5;
	return bytes[0] == TWO_BYTE_OPCODE && (bytes[1] & 0xf0) == IF_FAR ? 6 : 0;
}

/* Every byte is taken for an instruction: that is quick, needs no symbols, and misses none. */
static void find_far_targets(struct dsu_thunks *thunks)
{
	const struct dsu_object *object = thunks->object;

	for (uint64_t at = 0; at + 6 <= object->text_size; at++) {
		unsigned int size = far_branch_size(object->text + at);
		uint64_t target =
			size ? at + size + (int32_t)dsu_load32(object->text + at + size - 4) :
			       ~0ULL;

		if (target < object->text_size)
			thunks->far_targets[target / 8] |= 1 << target % 8;
	}
}

static void put(struct dsu_thunks *thunks, const void *bytes, size_t size)
{
	thunks->out_of_memory |= !dsu_bytes_append(&thunks->code, bytes, size);
}

#define PUT(thunks, ...) put(thunks, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void put32(struct dsu_thunks *thunks, uint32_t number)
{
	put(thunks, &number, sizeof(number));
}

/* The distance to @target in the object, from an instruction that has @rest bytes after it. */
static void put_distance(struct dsu_thunks *thunks, uint64_t target, size_t rest)
{
	thunks->out_of_memory |= !dsu_vector_push(&thunks->fixups, thunks->code.count);
	put32(thunks, target - (thunks->code.count + 4 + rest));
}

static void put_jump(struct dsu_thunks *thunks, uint64_t target)
{
	PUT(thunks, JUMP);
	put_distance(thunks, target, 0);
}

struct dsu_error *dsu_thunks_require_decoder(void)
{
	return NULL;
}

struct dsu_error *dsu_thunks_init(struct dsu_thunks *thunks, const struct dsu_object *object)
{
	*thunks = (struct dsu_thunks){ .object = object,
				       .far_targets = calloc(object->text_size / 8 + 1, 1) };
	if (!thunks->far_targets || cs_open(CS_ARCH_X86, CS_MODE_64, &thunks->decoder))
		return dsu_no_memory();
	cs_option(thunks->decoder, CS_OPT_DETAIL, CS_OPT_ON);
	thunks->instruction = cs_malloc(thunks->decoder);
	find_far_targets(thunks);
	put(thunks, &(uint64_t){ 0 }, sizeof(uint64_t));
	return thunks->instruction ? NULL : dsu_no_memory();
}

void dsu_thunks_free(struct dsu_thunks *thunks)
{
	if (thunks->instruction)
		cs_free(thunks->instruction, 1);
	if (thunks->decoder)
		cs_close(&thunks->decoder);
	free(thunks->far_targets);
	free(thunks->patches.items);
	free(thunks->fixups.items);
	free(thunks->code.items);
}

/* NULL if it is none that Capstone knows. It lasts until the next call. */
static const cs_insn *decode(const struct dsu_thunks *thunks, uint64_t address)
{
	size_t left = thunks->object->text_start + thunks->object->text_size - address;
	const uint8_t *bytes = text_at(thunks, address);

	return cs_disasm_iter(thunks->decoder, &bytes, &left, &address, thunks->instruction) ?
		       thunks->instruction :
		       NULL;
}

static bool is_in(const struct dsu_thunks *thunks, const cs_insn *instruction, unsigned int group)
{
	return cs_insn_group(thunks->decoder, instruction, group);
}

/* Where a relative jump or call leads, or 0. */
static uint64_t target_of(const struct dsu_thunks *thunks, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	bool branches = is_in(thunks, instruction, CS_GRP_JUMP) ||
			is_in(thunks, instruction, CS_GRP_CALL) ||
			is_in(thunks, instruction, CS_GRP_BRANCH_RELATIVE);

	return branches && x86->op_count == 1 && x86->operands->type == X86_OP_IMM ?
		       x86->operands->imm :
		       0;
}

/* Decoding is slow, so it is left out where no bytes could be such a jump. */
static bool may_jump_into(const struct dsu_thunks *thunks, uint64_t from, uint64_t to,
			  uint64_t entry)
{
	for (uint64_t at = from; at + 2 <= to; at++) {
		const uint8_t *bytes = text_at(thunks, at);
		bool is_short = bytes[0] == SHORT_JUMP || (bytes[0] & 0xf0) == IF_SHORT ||
				(bytes[0] & 0xfc) == LOOP;
		unsigned int size = bytes[0] == CALL ? 0 : far_branch_size(bytes);

		if (is_short && at + 2 + (int8_t)bytes[1] - entry < DSU_JUMP_SIZE)
			return true;
		if (size && at + size <= to &&
		    at + size + (int32_t)dsu_load32(bytes + size - 4) == entry)
			return true;
	}
	return false;
}

static const char *judge_jumps(const struct dsu_thunks *thunks, const struct dsu_symbol *function,
			       uint64_t from, uint64_t to)
{
	if (!may_jump_into(thunks, from, to, function->address))
		return NULL;
	for (uint64_t at = from; at < to;) {
		const cs_insn *instruction = decode(thunks, at);
		uint64_t offset = instruction ? target_of(thunks, instruction) - function->address :
						DSU_JUMP_SIZE;

		if (offset && offset < DSU_JUMP_SIZE)
			return "a jump leads into its first five bytes";
		if (!offset && instruction->id != X86_INS_CALL &&
		    at - function->address < function->size)
			return "it loops back to its first instruction";
		at += instruction ? instruction->size : 1;
	}
	return NULL;
}

static const char *judge_entry(const struct dsu_thunks *thunks, const struct dsu_symbol *function)
{
	const struct dsu_object *object = thunks->object;
	uint64_t offset = function->address - object->text_start;
	uint64_t end = MIN(offset + MAX(function->size, NEIGHBOURHOOD), object->text_size);

	for (uint64_t at = offset + 1; at < offset + DSU_JUMP_SIZE; at++) {
		if (thunks->far_targets[at / 8] & 1 << at % 8)
			return "a jump may lead into its first five bytes";
	}
	return judge_jumps(thunks, function, function->address - MIN(offset, NEIGHBOURHOOD), function->address) ?:
		       judge_jumps(thunks, function, function->address, object->text_start + end);
}

static const cs_x86_op *operand_based_on(const cs_insn *instruction, x86_reg base)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
		if (op->type == X86_OP_MEM && op->mem.base == base)
			return op;
	}
	return NULL;
}

/* @flipped are the bits to change in its ModRM byte. */
static const char *copy_instruction(struct dsu_thunks *thunks, const cs_insn *instruction,
				    uint8_t flipped)
{
	const cs_x86_op *relative = operand_based_on(instruction, X86_REG_RIP);
	size_t modrm = instruction->detail->x86.encoding.modrm_offset, after = modrm + 5;
	uint8_t bytes[sizeof(instruction->bytes)];

	memcpy(bytes, instruction->bytes, sizeof(bytes));
	if (operand_based_on(instruction, X86_REG_EIP) || (flipped && !modrm) ||
	    (relative && (after > instruction->size ||
			  (int32_t)dsu_load32(bytes + modrm + 1) != relative->mem.disp)))
		return "it begins with an instruction that cannot be moved";
	bytes[modrm % sizeof(bytes)] ^= flipped;
	put(thunks, bytes, relative ? modrm + 1 : instruction->size);
	if (!relative)
		return NULL;
	put_distance(thunks, instruction->address + instruction->size + relative->mem.disp,
		     instruction->size - after);
	put(thunks, bytes + after, instruction->size - after);
	return NULL;
}

/* The callee returns into the function itself, where exceptions find their tables. */
static const char *move_call(struct dsu_thunks *thunks, const cs_insn *call, uint64_t entry)
{
	uint64_t target = target_of(thunks, call), after = call->address + call->size;

	if (after < entry + DSU_JUMP_SIZE)
		return "a call returns into its first five bytes";
	if (operand_based_on(call, X86_REG_RSP))
		return "it begins with a call through the stack";
	PUT(thunks, 0x50, 0x50, 0x48, 0x8d, 0x05); /* push %rax; push %rax; lea after(%rip), %rax */
	put_distance(thunks, after, 0);
	PUT(thunks, 0x48, 0x89, 0x44, 0x24, 0x08, 0x58); /* mov %rax, 8(%rsp); pop %rax */
	if (!target)
		return copy_instruction(thunks, call, INDIRECT_CALL_TO_JUMP);
	put_jump(thunks, target);
	return NULL;
}

static const char *move_instruction(struct dsu_thunks *thunks, const cs_insn *instruction,
				    uint64_t entry)
{
	const uint8_t *opcode = instruction->detail->x86.opcode;
	uint64_t target = target_of(thunks, instruction);

	if (instruction->id == X86_INS_CALL)
		return move_call(thunks, instruction, entry);
	if (!target)
		return copy_instruction(thunks, instruction, 0);
	if (instruction->id == X86_INS_JMP)
		PUT(thunks, JUMP);
	else if ((opcode[0] & 0xf0) == IF_SHORT)
		PUT(thunks, TWO_BYTE_OPCODE, IF_FAR | (opcode[0] & 0x0f));
	else if (far_branch_size(opcode) == 6)
		PUT(thunks, opcode[0], opcode[1]);
	else
		return "it begins with a branch that has no long form";
	put_distance(thunks, target, 0);
	return NULL;
}

static bool is_padding(const struct dsu_thunks *thunks, uint64_t from, uint64_t to)
{
	for (const cs_insn *filler; from < to; from += filler->size) {
		filler = decode(thunks, from);
		if (!filler || (filler->id != X86_INS_NOP && filler->id != X86_INS_INT3))
			return false;
	}
	return true;
}

static const char *move_prologue(struct dsu_thunks *thunks, const struct dsu_symbol *function)
{
	uint64_t at = function->address, end = at + DSU_JUMP_SIZE;

	while (at < end) {
		const cs_insn *instruction = decode(thunks, at);
		const char *fault;

		if (!instruction)
			return "it begins with an instruction that Capstone does not know";
		fault = move_instruction(thunks, instruction, function->address);
		if (fault)
			return fault;
		at += instruction->size;
		if (instruction->id == X86_INS_JMP || instruction->id == X86_INS_RET ||
		    instruction->id == X86_INS_UD2)
			return is_padding(thunks, at, end) ?
				       NULL :
				       "it ends within five bytes, and code follows";
		if (at < end && at - function->address >= function->size)
			return "it is shorter than five bytes";
	}
	put_jump(thunks, at);
	return NULL;
}

static void put_gate(struct dsu_thunks *thunks, uint32_t id)
{
	PUT(thunks, 0x68); /* push $id */
	put32(thunks, id);
	PUT(thunks, 0xff, 0x15); /* call *0, relative to rip */
	put32(thunks, -(thunks->code.count + 4));
	PUT(thunks, 0x48, 0x83, 0xc4, 0x10); /* add $16, %rsp */
	PUT(thunks, 0xff, 0x64, 0x24, 0xf0); /* jmp *-16(%rsp) */
}

const char *dsu_thunks_add(struct dsu_thunks *thunks, const struct dsu_symbol *function,
			   uint64_t next, uint32_t id)
{
	const struct dsu_object *object = thunks->object;
	struct dsu_patch patch = { .address = function->address };
	size_t fixups = thunks->fixups.count;
	const char *fault;

	if (!dsu_fits(function->address - object->text_start, MAX(function->size, DSU_JUMP_SIZE),
		      object->text_size))
		return "it lies outside the main segment of code";
	if (next - function->address < DSU_JUMP_SIZE)
		return "another function begins within its first five bytes";
	while (thunks->code.count % THUNK_ALIGNMENT && !thunks->out_of_memory)
		PUT(thunks, BREAKPOINT);
	patch.thunk = thunks->code.count;
	put_gate(thunks, id);
	fault = judge_entry(thunks, function) ?: move_prologue(thunks, function);
	if (fault) {
		thunks->code.count = patch.thunk;
		thunks->fixups.count = fixups;
		return fault;
	}
	memcpy(patch.original, text_at(thunks, function->address), DSU_JUMP_SIZE);
	thunks->out_of_memory |= !dsu_vector_push(&thunks->patches, patch);
	return NULL;
}
