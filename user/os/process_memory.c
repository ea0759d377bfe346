#include "os/process_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

/* A block lies in one page, so it is readable if any byte of it is. */
#define BLOCK_SIZE 1024
#define CACHED_BLOCKS 61

struct block {
	uint64_t end; /* 0 while it is empty */
	uint8_t bytes[BLOCK_SIZE];
};

struct process_memory {
	memory_source source;
	void *context;
	pid_t pid;
	uint64_t allowance;
	int error;
	struct block blocks[CACHED_BLOCKS];
};

/* Unlike /proc/PID/mem, this system call refuses device memory. */
static bool read_process(void *pid, uint64_t address, void *to, size_t size)
{
	struct iovec ours = { .iov_base = to, .iov_len = size };
	struct iovec theirs = { .iov_base = (void *)address, .iov_len = size };

	return process_vm_readv(*(pid_t *)pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

struct process_memory *process_memory_from(memory_source source, void *context)
{
	struct process_memory *memory = must_calloc(1, sizeof(*memory));

	memory->source = source;
	memory->context = context;
	return memory;
}

struct process_memory *process_memory_of(pid_t pid)
{
	struct process_memory *memory = process_memory_from(read_process, NULL);

	memory->pid = pid;
	memory->context = &memory->pid;
	return memory;
}

void process_memory_free(struct process_memory *memory)
{
	free(memory);
}

void memory_begin(struct process_memory *memory, uint64_t allowance)
{
	memory->allowance = allowance;
	memory->error = 0;
}

bool memory_has_failed(const struct process_memory *memory)
{
	return memory->error;
}

int memory_error(const struct process_memory *memory)
{
	return memory->error;
}

void memory_read_again(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	errno = EFAULT; /* a short read sets none */
	if (!memory->error && size > memory->allowance)
		memory->error = E2BIG;
	if (!memory->error && !memory->source(memory->context, address, to, size))
		memory->error = errno;
	if (memory->error)
		memset(to, 0, size);
	else
		memory->allowance -= size;
}

void memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	uint64_t inside = address % BLOCK_SIZE, start = address - inside;
	struct block *block = &memory->blocks[address / BLOCK_SIZE % CACHED_BLOCKS];

	if (!size)
		return;
	if (memory->error || inside + size > BLOCK_SIZE || !(start + BLOCK_SIZE)) {
		memory_read_again(memory, address, to, size);
		return;
	}
	if (block->end != start + BLOCK_SIZE) {
		memory_read_again(memory, start, block->bytes, BLOCK_SIZE);
		block->end = memory->error ? 0 : start + BLOCK_SIZE;
	}
	memcpy(to, block->bytes + inside, size);
}

uint64_t memory_uint(struct process_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	memory_read(memory, address, &value, size);
	return value;
}

void memory_string(struct process_memory *memory, uint64_t address, char *to, size_t size)
{
	size_t length = 0;

	while (length + 1 < size && (to[length] = (char)memory_uint(memory, address + length, 1)))
		length++;
	to[length] = '\0';
}
