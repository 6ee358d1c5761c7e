// What the stand-in ld.lld makes of a kernel: a .text that can be copied anywhere and called at offset 0. It
// holds a jump through the device process's gate, then the kernel as a shared library. See device/kernels.h.
#define GATE 0x20000000

    .text
    .globl ENTRY
ENTRY:
#if defined(__x86_64__)
0:  lea 0b(%rip), %rsi
    jmp *GATE
#elif defined(__aarch64__)
    adr x1, .
    mov x16, GATE
    ldr x16, [x16]
    br x16
#else
#error "the emulator runs on x86-64 and aarch64"
#endif
    .org 16
    .quad 2f - 1f
1:  .incbin "body.so"
2:
    .section .note.GNU-stack, "", %progbits
