/* The system calls that matter to unwinding: those that start or end a thread, or end a signal. */
#pragma once

#include "unwind/bare_code.h"
#include "unwind/frame_state.h"

/* Each takes the state before a system call, and is false if that does not tell. */
bool system_call_never_returns(const struct frame_state *state);
bool system_call_starts_thread(const struct frame_state *state);

/*
 * `code` begins with a system call. If a branch soon parts those for which it gave 0 from the
 * others, gives where they go, and sets *size to the bytes up to the end of that branch. Else 0.
 */
uint64_t system_call_child(struct cursor code, uint64_t address, uint64_t *size);

/* Gives RULE_SIGNAL to the code to which signal handlers return. */
void system_calls_add_trampolines(struct bare_code *code);
/* Gives RULE_CLONE to what both parent and child run, before each place where a thread begins. */
void system_calls_amend_clones(struct elf_file *file, struct unwind_builder *builder);
