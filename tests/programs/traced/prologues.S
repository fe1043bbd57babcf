/* SPDX-License-Identifier: MIT */
/* Functions of one long, with first instructions that are hard to move. Those in no_ must stay. */
.macro	function name
	.balign	256, 0xcc
	.globl	\name
	.type	\name, @function
\name:
	.pushsection .data
	.quad	\name
	.popsection
.endm

.macro	end name
	.size	\name, . - \name
.endm

	.section .rodata
seven:	.quad	7
	.section .data.rel.ro
pointer: .quad	triple
	.data
	.globl	prologues
prologues:
	.text

triple:	lea	(%rdi, %rdi, 2), %rax
	ret

function ok_relative
	mov	seven(%rip), %rax
	add	%rdi, %rax
	ret
end ok_relative

function ok_relative_then_immediate
	cmpq	$7, seven(%rip)
	sete	%al
	movzbl	%al, %eax
	ret
end ok_relative_then_immediate

function ok_relative_vector
	movq	seven(%rip), %xmm0
	movq	%xmm0, %rax
	ret
end ok_relative_vector

function ok_short_branch
	test	%edi, %edi
	jz	1f
	mov	$11, %eax
	ret
1:	mov	$13, %eax
	ret
end ok_short_branch

function ok_far_branch
	xor	%eax, %eax
	test	%edi, %edi
	jnz	triple
	ret
end ok_far_branch

function ok_short_jump
	mov	%rdi, %rax
	jmp	1f
	ud2
1:	ret
end ok_short_jump

function ok_call
	push	%rbx
	call	triple
	pop	%rbx
	ret
end ok_call

function ok_indirect_call
	push	%rbx
	call	*pointer(%rip)
	pop	%rbx
	ret
end ok_indirect_call

function ok_indirect_jump
	jmp	*pointer(%rip)
end ok_indirect_jump

function ok_landing_pad
	endbr64
	jmp	triple
end ok_landing_pad

function ok_tiny
	mov	%edi, %eax
	ret
end ok_tiny

/* GCC lets a caller keep values in the registers that it knows a callee to spare. */
function ok_spared_registers
.irp	register, rcx, rdx, rsi, r8, r9, r10, r11
	lea	(%rdi, %rdi), %\register
.endr
	movq	%rdi, %xmm15
	push	%rdi
	call	ok_tiny
	pop	%rdi
	movq	%xmm15, %rax
.irp	register, rcx, rdx, rsi, r8, r9, r10, r11
	add	%\register, %rax
.endr
	ret
end ok_spared_registers

function no_loop_into_prologue
	xor	%eax, %eax
1:	add	%rdi, %rax
	dec	%rdi
	jg	1b
	ret
end no_loop_into_prologue

function no_loop_to_start
1:	mov	%rdi, %rax
	dec	%rdi
	jg	1b
	ret
end no_loop_to_start

function no_long_form
	mov	%edi, %ecx
	jrcxz	1f
	inc	%ecx
1:	mov	%ecx, %eax
	ret
end no_long_form

function no_room
	mov	%edi, %eax
	ret
end no_room
	mov	$1, %eax
	ret

	.data
	.quad	0
	.section .note.GNU-stack, "", @progbits
