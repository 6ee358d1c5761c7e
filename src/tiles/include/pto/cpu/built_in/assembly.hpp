// Kernels that time themselves read two of the AICore's registers in assembly: "MOV %0, SYS_CNT" and
// "MOV %0, PC". This teaches both to the assembler. SYS_CNT then counts at the CPU's own rate.
#pragma once

#if defined(__x86_64__) && !defined(__CCE__)

// The GNU assembler ignores case, so the last branch passes on its own mov. The stack is used below the red
// zone.
__asm__(R"(
.ifndef .Ltilestitch_has_mov
.set .Ltilestitch_has_mov, 1
.macro MOV first, rest:vararg
.ifc "\rest","SYS_CNT"
  leaq -136(%rsp), %rsp
  pushq %rax
  pushq %rdx
  rdtsc
  movl %eax, 16(%rsp)
  movl %edx, 20(%rsp)
  popq %rdx
  popq %rax
  popq \first
  leaq 128(%rsp), %rsp
.else
.ifc "\rest","PC"
  leaq 0(%rip), \first
.else
  {disp8} mov \first, \rest
.endif
.endif
.endm
.endif
)");

#endif
