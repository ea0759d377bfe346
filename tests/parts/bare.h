/*
 * For programs that are single-stepped, or built for arm64. They have no C library, whose start-up
 * would take more steps than they do.
 */
#pragma once

#define KEEP __attribute__((noinline))
#define TIMES_4(text) text text text text

/*
 * Work that takes equally long for each instruction. The tag keeps the compiler from merging two.
 */
#ifdef __x86_64__
#define STIR(tag) __asm__ volatile(TIMES_4(TIMES_4("xor $" #tag ", %%r11d\n"))::: "r11")
#define EXIT() __asm__ volatile("syscall" ::"a"(60), "D"(0))
#else
#define STIR(tag) __asm__ volatile(TIMES_4(TIMES_4("add x9, x9, " #tag "\n"))::: "x9")
#define EXIT() __asm__ volatile("mov x8, 93\n mov x0, 0\n svc 0" ::: "x0", "x8")
#endif
