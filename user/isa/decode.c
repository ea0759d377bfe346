#include "isa/decode.h"

#ifdef STATIC_BUILD /* Debian has Zydis only as a shared library */
#define X86_DECODER NULL
#else
#define X86_DECODER decode_x86
#endif

#define MAX_TABLE_ENTRIES 4096
#define MAX_FUNCTION_SIZE (16 << 20)

typedef void (*decoder)(struct cursor bytes, uint64_t address, instruction_list *out);

static decoder decoder_for(const struct elf_file *file)
{
	return file->header.e_machine == EM_X86_64    ? X86_DECODER
	       : file->header.e_machine == EM_AARCH64 ? decode_arm64
	                                              : NULL;
}

bool can_decode(const struct elf_file *file)
{
	return decoder_for(file);
}

void decode_code(struct elf_file *file, uint64_t address, uint64_t size, instruction_list *out)
{
	struct cursor bytes =
		elf_file_at(file, address, size < MAX_FUNCTION_SIZE ? size : MAX_FUNCTION_SIZE);

	out->len = 0;
	if (decoder_for(file))
		decoder_for(file)(bytes, address, out);
	elf_file_drop_copies(file);
}

const struct instruction *instruction_at(const instruction_list *code, uint64_t address)
{
	const struct instruction *found = vec_floor(code, address);

	return found && found->address == address ? found : NULL;
}

void decode_jump_table(struct elf_file *file, const instruction_list *code,
                       const struct instruction *jump, address_list *out)
{
	uint64_t size = MAX_TABLE_ENTRIES * jump->entry_size;

	if (!jump->table)
		return;
	vec_each (other, code)
		if (other->table > jump->table && other->table - jump->table < size)
			size = other->table - jump->table;
	for (struct cursor entries = elf_file_at(file, jump->table, size);
	     entries.left >= jump->entry_size;) {
		uint64_t entry = cursor_uint(&entries, jump->entry_size);
		uint64_t target = jump->entry_size == 8 ? entry : jump->table + (int32_t)entry;
		const struct instruction *last = &code->at[code->len - 1];

		/* For a case that cannot happen, clang points at the end of the function. */
		if (target == last->address + last->size)
			continue;
		if (!instruction_at(code, target))
			break;
		vec_push(out, target);
	}
	elf_file_drop_copies(file);
}
