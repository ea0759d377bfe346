/* Gives a CPython code object its id. At first sight, it copies the names and the line table. */
#pragma once

#include "runtimes/codes.bpf.h"
#include "unwind/registers.bpf.h"

/* Room for an object in which any __u8 is the offset of a word. */
#define OBJECT_ROOM (256 + 8)
/* So much of a line table goes into the key of a code object that has no version number. */
#define LINE_TABLE_START 64
/* One sample copies at most so many bytes for new code. The rest is unnamed, until a later one. */
#define COPY_ALLOWANCE (256 * 1024)

/* The bits of a string's state, above the 3 that give the width of its characters. */
#define TEXT_IS_COMPACT 8
#define TEXT_IS_ASCII 16
/* In a type object, from the field `length`. The size of an item follows. */
#define TYPE_SIZE_AT 16

/* Apart from the rest of the scratch, since the kernel limits a per-CPU value to 32 KiB. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_event);
} python_events SEC(".maps");

struct copied_text {
	__u64 object; /* that it was copied from in this sample, or 0 */
	__u64 hash;
	struct python_text shape;
	__u32 unused;
	__u64 words[MAX_PYTHON_TEXT / sizeof(__u64) + 1];
};

struct python_reader {
	struct python_layout layout;
	__u64 process;   /* a hash that stands for this address space */
	__u64 code_type; /* PyCode_Type, once a code object has been met */
	__s64 allowance;
	__u64 id; /* the result of identify_python_code */
	__u8 code[OBJECT_ROOM], header[OBJECT_ROOM];
	struct copied_text name, file;
};

#define CODE_FIELD(type, reader, field) FIELD(type, (reader)->code, (reader)->layout.code.field)

static __always_inline void begin_python_reader(struct python_reader *reader, __u64 process)
{
	reader->process = process;
	reader->code_type = reader->name.object = reader->file.object = 0;
	reader->allowance = COPY_ALLOWANCE;
}

/*
 * Copies the object to reader->code. False if it is not a code object. Its type is known by the
 * sizes that it gives, since a program that embeds Python may have moved PyCode_Type.
 */
static __always_inline bool read_python_code(struct python_reader *reader, __u64 address)
{
	const struct python_layout *layout = &reader->layout;
	__u64 *sizes = (void *)reader->header;

	if (!read_user(reader->code, layout->code.size, address))
		return false;

	__u64 type = FIELD(__u64, reader->code, layout->object.type);

	if (type && type == reader->code_type)
		return true;
	if (!read_user(sizes, 2 * sizeof(*sizes), type + layout->object.length + TYPE_SIZE_AT) ||
	    sizes[0] != layout->code.size || sizes[1] != (layout->minor_version > 10 ? 2 : 0))
		return false;
	reader->code_type = type;
	return true;
}

/* Copies and hashes a str. False if it cannot be read. */
VERIFIED_ONCE int copy_python_text(struct python_reader *reader, __u64 object,
                                   struct copied_text *text)
{
	if (!reader || !text)
		return false;
	/* The frames of a stack keep their objects alive, so in one sample an address is one text.
	 */
	if (object && object == text->object)
		return true;
	text->object = 0;

	const struct python_layout *layout = &reader->layout;

	if (!read_user(reader->header, layout->object.ascii_text, object))
		return false;

	__u32 state = FIELD(__u32, reader->header, layout->object.text_state) >>
	              layout->object.text_kind_shift;
	__u64 size = FIELD(__u32, reader->header, layout->object.length) * (__u64)(state & 7);
	__u64 start = state & TEXT_IS_ASCII ? layout->object.ascii_text : layout->object.other_text;

	text->shape.width = state & 7;
	text->shape.is_long = size > MAX_PYTHON_TEXT;
	size = size > MAX_PYTHON_TEXT ? MAX_PYTHON_TEXT : size;
	text->shape.size = size;
	if (!(state & TEXT_IS_COMPACT) || !AT_MOST(size, MAX_PYTHON_TEXT))
		return false;
	text->words[size / sizeof(__u64)] = 0;
	if (!read_user(text->words, size, object + start))
		return false;

	__u64 hash = text->shape.width;

	for (__u64 i = 0;
	     i < MAX_PYTHON_TEXT / sizeof(__u64) && i * sizeof(__u64) < text->shape.size; i++)
		hash = hash_word(hash, text->words[i]);
	text->hash = hash;
	text->object = object;
	return true;
}

static __always_inline bool copy_python_names(struct python_reader *reader)
{
	return copy_python_text(reader, CODE_FIELD(__u64, reader, name), &reader->name) &&
	       copy_python_text(reader, CODE_FIELD(__u64, reader, file), &reader->file);
}

/* Copies up to `most` bytes of the line table, and gives how many. */
static __always_inline __u64 copy_line_table(struct python_reader *reader, void *to, __u64 most)
{
	__u64 table = CODE_FIELD(__u64, reader, line_table);
	__u64 *length = (void *)reader->header;

	if (!read_word(table + reader->layout.object.length, length))
		return 0;

	__u64 size = *length < most ? *length : most;

	return AT_MOST(size, most) && read_user(to, size, table + reader->layout.object.bytes)
	               ? size
	               : 0;
}

VERIFIED_ONCE int announce_python_code(struct python_reader *reader, __u64 key)
{
	__u32 zero = 0;
	struct python_event *event = bpf_map_lookup_elem(&python_events, &zero);

	if (!reader || !event || reader->allowance <= 0 || !copy_python_names(reader))
		return 0;
	event->head = (struct code_event){ .key = key, .kind = CODE_PYTHON };
	event->name = reader->name.shape;
	event->file = reader->file.shape;
	event->first_line = CODE_FIELD(__u32, reader, first_line);
	event->minor_version = reader->layout.minor_version;

	__u64 name_size = event->name.size, file_size = event->file.size;

	if (!AT_MOST(name_size, MAX_PYTHON_TEXT) || !AT_MOST(file_size, MAX_PYTHON_TEXT))
		return 0;
	bpf_probe_read_kernel(event->data, name_size, reader->name.words);
	bpf_probe_read_kernel(event->data + name_size, file_size, reader->file.words);
	event->line_table_size =
		copy_line_table(reader, event->data + name_size + file_size, MAX_LINE_TABLE);

	__u64 size = __builtin_offsetof(struct python_event, data) + event->name.size +
	             event->file.size + event->line_table_size;

	reader->allowance -= (__s64)size;
	if (AT_MOST(size, sizeof(*event)))
		reader->id = announce_code(&event->head, size, false);
	return 0;
}

/*
 * Sets reader->id for the code object in reader->code, which lies at `address`.
 *
 * Python reuses the addresses of a code object and of its parts at once. From 3.12 on, a serial
 * number tells the new object from the old. Before that, only what the parts hold does.
 */
VERIFIED_ONCE int identify_python_code(struct python_reader *reader, __u64 address)
{
	if (!reader)
		return 0;

	__u64 version = reader->layout.code.version ? CODE_FIELD(__u32, reader, version) : 0;
	__u64 hash = hash_word(reader->process, address);

	hash = hash_word(hash, version << 32 | CODE_FIELD(__u32, reader, first_line));
	hash = hash_word(hash, CODE_FIELD(__u64, reader, name));
	hash = hash_word(hash, CODE_FIELD(__u64, reader, line_table));
	reader->id = 0;
	if (!version) {
		__u64 *start = (__u64 *)reader->header + 1;

		if (!copy_python_names(reader))
			return 0;
		__builtin_memset(start, 0, LINE_TABLE_START);
		copy_line_table(reader, start, LINE_TABLE_START);
		/* The word before them now holds the table's length. */
		hash = hash_words(hash, reader->header, sizeof(__u64) + LINE_TABLE_START);
		hash = hash_word(hash_word(hash, reader->name.hash), reader->file.hash);
	}
	reader->id = known_code_id(code_key(hash));
	return reader->id ? 0 : announce_python_code(reader, code_key(hash));
}
