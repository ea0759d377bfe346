#include "elf/identity.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/units.h"

#define MAX_NOTES_SIZE MIB
#define MAX_HASHED_SIZE (4 * GIB)

static void write_hex(char *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

static void skip_padding(struct cursor *notes, size_t total, size_t alignment)
{
	cursor_bytes(notes, (notes->left - total) % alignment);
}

bool build_id_in_notes(struct cursor notes, size_t alignment, char id[2 * MAX_BUILD_ID + 1])
{
	const size_t total = notes.left;

	alignment = alignment == 8 ? 8 : 4;
	while (notes.left) {
		uint64_t name_size = cursor_uint(&notes, 4), size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		const uint8_t *name = cursor_bytes(&notes, name_size);

		skip_padding(&notes, total, alignment);

		const uint8_t *bytes = cursor_bytes(&notes, size);

		if (name && bytes && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4) && size && size <= MAX_BUILD_ID) {
			write_hex(id, bytes, size);
			return true;
		}
		skip_padding(&notes, total, alignment);
	}
	return false;
}

bool build_id_of(struct elf_file *file, char id[2 * MAX_BUILD_ID + 1])
{
	GElf_Phdr header;

	/* The section first: in a separate debug file the segments' offsets may be stale. */
	if (build_id_in_notes(elf_file_bytes(file, ".note.gnu.build-id"), 4, id))
		return true;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_NOTE && header.p_filesz <= MAX_NOTES_SIZE &&
		    build_id_in_notes(elf_file_range(file, header.p_offset, header.p_filesz),
		                      header.p_align, id))
			return true;
	}
	return false;
}

static struct error *hash_content(const struct elf_file *file, char *id)
{
	if (file->size > MAX_HASHED_SIZE)
		return error_new(
			"it has no build ID, and is over the limit of %s for a hash in place "
			"of one; link it with -Wl,--build-id",
			format_size(MAX_HASHED_SIZE).text);

	const size_t chunk_size = 256 * KIB;
	auto_free char *chunk = must_calloc(chunk_size, 1);
	XXH3_state_t *state = XXH3_createState();
	XXH128_canonical_t digest;
	uint64_t done = 0;
	ssize_t got = 0;

	if (!state)
		return error_os(ENOMEM, "hash");
	XXH3_128bits_reset(state);
	while (done <= MAX_HASHED_SIZE &&
	       (got = pread(file->fd, chunk, chunk_size, (off_t)done)) > 0) {
		XXH3_128bits_update(state, chunk, got);
		done += got;
	}

	int code = got < 0 ? errno : EFBIG;

	XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(state));
	XXH3_freeState(state);
	write_hex(id, digest.digest, sizeof(digest.digest));
	return got ? error_os(code, "hash a file that has no build ID") : NULL;
}

struct error *identity_read_layout(const struct elf_file *file, struct identity *out)
{
	GElf_Phdr header;
	bool is_first = true;

	*out = (struct identity){ .machine = file->header.e_machine };
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (is_first)
			out->base_address = header.p_vaddr;
		is_first = false;
		if (header.p_flags & PF_X) {
			vec_push(&out->code, { .offset = header.p_offset,
			                       .address = header.p_vaddr,
			                       .size = header.p_memsz });
			out->code_size += header.p_memsz;
		}
	}
	if (!out->code.len)
		return error_new("an ELF file with no code to load; name the linked program");
	return NULL;
}

struct error *identity_read(struct elf_file *file, struct identity *out)
{
	TRY(identity_read_layout(file, out));
	out->is_content_hash = !build_id_of(file, out->id);
	return out->is_content_hash ? hash_content(file, out->id) : NULL;
}

void identity_free(struct identity *identity)
{
	vec_free(&identity->code);
}

bool identity_offset_of(const struct identity *identity, uint64_t address, uint64_t *offset)
{
	vec_each (segment, &identity->code) {
		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool identity_has_code_at(const struct identity *identity, uint64_t address)
{
	uint64_t offset;

	return address && identity_offset_of(identity, address, &offset);
}
