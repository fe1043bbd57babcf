// SPDX-License-Identifier: MIT
/* Keeping to a seccomp filter that the program installs, which may kill it for our system calls. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include "runtime.h"

bool dsu_may_not_ask;

/* A call's other arguments are taken to be 0. */
struct call {
	int number;
	uint64_t first_argument;
};

static const struct call for_events[] = {
	{ SYS_futex, 0 },	{ SYS_getpid, 0 },
	{ SYS_gettid, 0 },	{ SYS_tkill, 0 },
	{ SYS_mmap, 0 },	{ SYS_mremap, 0 },
	{ SYS_munmap, 0 },	{ SYS_rt_sigprocmask, 0 },
	{ SYS_sigaltstack, 0 }, { SYS_clock_gettime, CLOCK_MONOTONIC },
};

/* A new process, program or library needs these. */
static const struct call for_asking[] = {
	{ SYS_socket, AF_UNIX }, { SYS_connect, 0 },  { SYS_getsockopt, 0 }, { SYS_sendmsg, 0 },
	{ SYS_recvmsg, 0 },	 { SYS_sendto, 0 },   { SYS_shutdown, 0 },   { SYS_poll, 0 },
	{ SYS_close, 0 },	 { SYS_open, 0 },     { SYS_pread64, 0 },    { SYS_fstat, 0 },
	{ SYS_stat, 0 },	 { SYS_access, 0 },   { SYS_fgetxattr, 0 },  { SYS_fcntl, 0 },
	{ SYS_getuid, 0 },	 { SYS_geteuid, 0 },  { SYS_getgid, 0 },     { SYS_getegid, 0 },
	{ SYS_madvise, 0 },	 { SYS_mprotect, 0 },
};

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b)
{
	switch (operation) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_DIV:
		return b ? a / b : 0;
	case BPF_AND:
		return a & b;
	case BPF_OR:
		return a | b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << (b & 31);
	case BPF_RSH:
		return a >> (b & 31);
	default:
		return -a;
	}
}

static uint32_t jump_length(const struct sock_filter *step, uint32_t a, uint32_t b)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return a == b ? step->jt : step->jf;
	case BPF_JGT:
		return a > b ? step->jt : step->jf;
	case BPF_JGE:
		return a >= b ? step->jt : step->jf;
	case BPF_JSET:
		return a & b ? step->jt : step->jf;
	default:
		return step->k;
	}
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
		     const uint32_t *memory)
{
	uint32_t word = BPF_MODE(step->code) == BPF_LEN ? sizeof(*data) : step->k;

	if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof(*data) - sizeof(word))
		__builtin_memcpy(&word, (const char *)data + step->k, sizeof(word));
	return BPF_MODE(step->code) == BPF_MEM ? memory[step->k % BPF_MEMWORDS] : word;
}

/* Runs the filter as the kernel would. One that the kernel will refuse allows everything. */
static uint32_t action_for(const struct sock_fprog *filter, const struct call *call)
{
	struct seccomp_data data = { call->number, AUDIT_ARCH_X86_64, 0, { call->first_argument } };
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (uint64_t at = 0; at < filter->len; at++) {
		const struct sock_filter *step = &filter->filter[at];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			a = load(step, &data, memory);
			break;
		case BPF_LDX:
			x = load(step, &data, memory);
			break;
		case BPF_ST:
		case BPF_STX:
			memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			a = calculate(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			at += jump_length(step, a, operand);
			break;
		case BPF_RET:
			return (BPF_RVAL(step->code) == BPF_A ? a : step->k) &
			       SECCOMP_RET_ACTION_FULL;
		default:
			*(BPF_MISCOP(step->code) == BPF_TAX ? &x : &a) =
				BPF_MISCOP(step->code) == BPF_TAX ? a : x;
		}
	}
	return SECCOMP_RET_ALLOW;
}

static bool allows(const struct sock_fprog *filter, const struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t action = action_for(filter, &calls[i]);

		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
		    action != SECCOMP_RET_TRACE && action != SECCOMP_RET_USER_NOTIF)
			return false;
	}
	return true;
}

void dsu_heed_filter(const struct sock_fprog *filter)
{
	if (dsu_has_stopped || !dsu_probe_is_readable(filter) || !filter->len ||
	    !dsu_probe_is_readable(filter->filter))
		return;
	if (!allows(filter, for_events, ARRAY_SIZE(for_events)))
		dsu_stop_tracing("its seccomp filter forbids system calls that the tracer needs");
	else if (!allows(filter, for_asking, ARRAY_SIZE(for_asking)))
		dsu_may_not_ask = true;
}
