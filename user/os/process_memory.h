/*
 * Reads the memory of another process, which may hold anything. A read may hang, so it is for file
 * jobs. Device memory is never read. Small reads are cached, so one of these suits one moment.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct process_memory;

/* Copies all of the bytes, or fails. */
typedef bool (*memory_source)(void *context, uint64_t address, void *to, size_t size);

struct process_memory *process_memory_of(pid_t pid);
/* The same over made-up memory. */
struct process_memory *process_memory_from(memory_source source, void *context);
/* Accepts NULL. */
void process_memory_free(struct process_memory *memory);
DEFINE_AUTO(process_memory, process_memory_free)

/*
 * Begins a piece of work that may fetch so many bytes. A read that fails gives zeros, and so do all
 * after it, so the work may ask once at its end.
 */
void memory_begin(struct process_memory *memory, uint64_t allowance);
bool memory_has_failed(const struct process_memory *memory);
/* The errno of the first read that failed since memory_begin. */
int memory_error(const struct process_memory *memory);

void memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size);
/* The same, but never from the cache. */
void memory_read_again(struct process_memory *memory, uint64_t address, void *to, size_t size);
/* A little-endian number of up to 8 bytes. */
uint64_t memory_uint(struct process_memory *memory, uint64_t address, size_t size);
/* A C string, cut to fit `size` bytes. */
void memory_string(struct process_memory *memory, uint64_t address, char *to, size_t size);

static inline uint64_t memory_word(struct process_memory *memory, uint64_t address)
{
	return memory_uint(memory, address, sizeof(uint64_t));
}
