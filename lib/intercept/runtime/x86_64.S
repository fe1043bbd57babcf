/* SPDX-License-Identifier: MIT */
/*
 * Into and out of a patched function.
 *
 * The function is called anew from a stub that belongs to its caller's return address for good.
 * So returning needs no state of the thread, and longjmp, exceptions, coroutines and fork cannot
 * mislead it. Calls and returns stay paired, as the processor predicts them.
 *
 * GCC lets a caller keep values in any register that it knows a callee to leave alone, so all are
 * saved. The C code is built without vector registers.
 */
#include <sys/syscall.h>
#include "x86_64.h"

#define SAVED 72

.macro	save
.irp	register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push	%\register
	.cfi_adjust_cfa_offset 8
.endr
.endm

.macro	restore
.irp	register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop	%\register
	.cfi_adjust_cfa_offset -8
.endr
.endm

.macro	function name
	.globl	\name
	.hidden	\name
	.type	\name, @function
	.balign	16
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

	.text

/*
 * With S for the place of the function's return address, its thunk is
 *
 *	push	$id			S - 8, which the gate replaces with where to go on
 *	call	dsu_call_gate		S - 16
 *	add	$16, %rsp
 *	jmp	*-16(%rsp)
 *	the function's first instructions, whose address the gate leaves at S - 24
 *
 * All three lie in the red zone by then, which signals spare.
 */
function dsu_call_gate
	.cfi_def_cfa_offset 24
	push	(%rsp)
	.cfi_adjust_cfa_offset 8
	addq	$8, (%rsp)
	save
	mov	SAVED + 16(%rsp), %edi
	lea	SAVED + 24(%rsp), %rsi
	call	dsu_call_begins
	mov	%rax, SAVED + 16(%rsp)
	restore
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end dsu_call_gate

function dsu_call_untraced
	.cfi_def_cfa_offset 0
	sub	$8, %rsp
	.cfi_def_cfa_offset 8
	jmp	*-24(%rsp)
end dsu_call_untraced

function dsu_return_gate
	save
	lea	SAVED(%rsp), %rdi
	call	dsu_call_ends
	restore
	ret
end dsu_return_gate

/*
 * A stub has no frame, yet unwinders tell frames apart by their CFA: so it claims 8 bytes, and
 * gives the stack pointer a rule of its own. They find the return address as the push does.
 */
function dsu_return_stubs
	.cfi_personality 0x1b, dsu_call_unwound
	/* CFA = rsp + 8 + 8 * ((rip & 15) >= 10) */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
	.cfi_val_offset %rsp, -8
	/* With stub = rip & -16, rip is saved at stub + 10 + *(uint32_t *)(stub + 6) */
	.cfi_escape 0x10, 16, 13, 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10
	.set	.Lstub, 0
.rept	DSU_STUBS
	call	*-32(%rsp)
	push	dsu_return_addresses + 8 * .Lstub(%rip)
	.byte	0xe9	/* a jmp that is never shortened */
	.long	dsu_return_gate - . - 4
	int3
	.set	.Lstub, .Lstub + 1
.endr
end dsu_return_stubs

/*
 * These take the place of the C library's functions. Each has its observer look at the arguments,
 * and jumps on. So it adds no frame, and dlopen() still sees who has called it.
 */
.macro	wrapper name
	.globl	\name
	.type	\name, @function
\name:
	.cfi_startproc
.endm

.macro	observe name, index
	save
	call	dsu_observe_\name
	restore
	jmp	*dsu_next_functions + 8 * \index(%rip)
.endm

wrapper syscall
	cmp	$SYS_execve, %rdi
	je	dsu_exec_syscall
	cmp	$SYS_execveat, %rdi
	je	dsu_exec_syscall
	cmp	$SYS_seccomp, %rdi
	je	1f
	cmp	$SYS_prctl, %rdi
	je	1f
	cmpq	$0, dsu_next_functions + 8 * DSU_NEXT_SYSCALL(%rip)
	je	1f
	jmp	*dsu_next_functions + 8 * DSU_NEXT_SYSCALL(%rip)
1:	observe	syscall, DSU_NEXT_SYSCALL
end syscall

wrapper prctl
	observe	prctl, DSU_NEXT_PRCTL
end prctl

/* Programs that were linked before glibc 2.34 ask for the older version. */
.macro	versioned_wrapper name, index, old_version
wrapper dsu_\name
	observe	\name, \index
end dsu_\name
	.symver	dsu_\name, \name@@GLIBC_2.34
	.globl	dsu_old_\name
	.set	dsu_old_\name, dsu_\name
	.symver	dsu_old_\name, \name@\old_version
.endm

versioned_wrapper dlopen, DSU_NEXT_DLOPEN, GLIBC_2.2.5
versioned_wrapper dlmopen, DSU_NEXT_DLMOPEN, GLIBC_2.3.4
versioned_wrapper pthread_setname_np, DSU_NEXT_SETNAME, GLIBC_2.12

	.section .note.GNU-stack, "", @progbits
