/* Gives a CPython code object its id. At first sight, it copies the names and the line table. */
#pragma once

#include "runtimes/codes.bpf.h"
#include "unwind/cfi.bpf.h"

/* Room for an object in which any __u8 is the offset of a word. */
#define OBJECT_ROOM (256 + 8)
/* A string is first read up to so many bytes, which is all of most names. */
#define USUAL_STRING_SIZE 192
/* One sample copies at most so many bytes for new code. The rest is unnamed, until a later one. */
#define COPY_ALLOWANCE (256 * 1024)

/* A stack returns to the same files and functions, so a sample remembers so many of each. */
#define HASHED_FILES 16
#define MET_CODES 64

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
	__u8 start, unused[3];                     /* of the characters */
	__u8 bytes[OBJECT_ROOM + MAX_PYTHON_TEXT]; /* the object */
};

struct hashed_text {
	__u64 object, sample, hash;
};

/* What the frames of one code object have in common. */
struct met_code {
	__u64 address, sample;
	__u64 id;     /* 0 until it is identified */
	__u64 copies; /* of its bytecode */
	__s64 first_traceable;
};

struct python_reader {
	struct python_layout layout;
	__u64 process;   /* a hash that stands for this address space */
	__u64 code_type; /* PyCode_Type, once a code object has been met */
	__s64 allowance;
	__u64 id; /* the result of identify_python_code */
	__u8 code[OBJECT_ROOM], header[OBJECT_ROOM];
	struct copied_text name, file;
	__u64 sample; /* an entry of the next two counts only if it has this number */
	struct hashed_text files[HASHED_FILES];
	struct met_code codes[MET_CODES];
};

#define CODE_FIELD(type, reader, field) FIELD(type, (reader)->code, (reader)->layout.code.field)

static __always_inline void begin_python_reader(struct python_reader *reader, __u64 process)
{
	reader->process = process;
	reader->code_type = reader->name.object = reader->file.object = 0;
	reader->allowance = COPY_ALLOWANCE;
	reader->sample++;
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

/*
 * NULL if it is not a code object. If the result has no id yet, the object is in reader->code. The
 * frames of a stack keep their objects alive, so in one sample an address is one object.
 */
static __always_inline struct met_code *meet_python_code(struct python_reader *reader,
                                                         __u64 address)
{
	struct met_code *met = &reader->codes[(address * HASH_MULTIPLIER >> 32) % MET_CODES];

	if (met->address == address && met->sample == reader->sample && met->id)
		return met;
	if (!read_python_code(reader, address))
		return NULL;
	met->address = address;
	met->sample = reader->sample;
	met->id = 0;
	met->copies = CODE_FIELD(__u64, reader, copies);
	met->first_traceable = CODE_FIELD(__s32, reader, first_traceable);
	return met;
}

/* Copies and hashes a str. False if it cannot be read. */
VERIFIED_ONCE int copy_python_text(struct python_reader *reader, __u64 object,
                                   struct copied_text *text)
{
	if (!reader || !text)
		return false;

	const struct python_layout *layout = &reader->layout;
	__u64 copied = SMALLEST_PAGE - object % SMALLEST_PAGE;

	/* What follows the object is surely readable only within its page. */
	copied = copied > USUAL_STRING_SIZE ? USUAL_STRING_SIZE : copied;
	copied = copied < layout->object.ascii_text ? layout->object.ascii_text : copied;
	text->object = 0;
	if (!AT_MOST(copied, OBJECT_ROOM) || !read_user(text->bytes, copied, object))
		return false;

	__u32 state = FIELD(__u32, text->bytes, layout->object.text_state) >>
	              layout->object.text_kind_shift;
	__u64 size = FIELD(__u32, text->bytes, layout->object.length) * (__u64)(state & 7);

	text->start = state & TEXT_IS_ASCII ? layout->object.ascii_text : layout->object.other_text;
	text->shape.width = state & 7;
	text->shape.is_long = size > MAX_PYTHON_TEXT;
	size = size > MAX_PYTHON_TEXT ? MAX_PYTHON_TEXT : size;
	text->shape.size = size;
	if (!(state & TEXT_IS_COMPACT) || !AT_MOST(size, MAX_PYTHON_TEXT))
		return false;

	__u8 *characters = text->bytes + text->start;
	__u64 hash = text->shape.width;

	if (text->start + text->shape.size > copied &&
	    !read_user(characters, size, object + text->start))
		return false;
	FIELD(__u64, characters, size) = 0;
	for (__u64 i = 0; i < MAX_PYTHON_TEXT && i < text->shape.size; i += sizeof(__u64))
		hash = hash_word(hash, FIELD(__u64, characters, i));
	text->hash = hash;
	text->object = object;
	return true;
}

static __always_inline bool have_python_text(struct python_reader *reader, __u64 object,
                                             struct copied_text *text)
{
	return (object && object == text->object) || copy_python_text(reader, object, text);
}

/* The hash of the code's file name, or 0. */
static __always_inline __u64 hash_python_file(struct python_reader *reader)
{
	__u64 object = CODE_FIELD(__u64, reader, file);
	struct hashed_text *known = &reader->files[(object * HASH_MULTIPLIER >> 32) % HASHED_FILES];

	if (known->object == object && known->sample == reader->sample)
		return known->hash;
	if (!copy_python_text(reader, object, &reader->file))
		return 0;
	*known = (struct hashed_text){ .object = object,
		                       .sample = reader->sample,
		                       .hash = reader->file.hash | 1 };
	return known->hash;
}

/* Gives how many bytes it has copied. */
static __always_inline __u64 copy_line_table(struct python_reader *reader, void *to)
{
	__u64 table = CODE_FIELD(__u64, reader, line_table);
	__u64 *length = (void *)reader->header;

	read_word(table + reader->layout.object.length, length);

	__u64 size = *length < MAX_LINE_TABLE ? *length : MAX_LINE_TABLE;

	if (!AT_MOST(size, MAX_LINE_TABLE) ||
	    !read_user(to, size, table + reader->layout.object.bytes))
		return 0;
	return size;
}

/* The names must have been copied. */
VERIFIED_ONCE int announce_python_code(struct python_reader *reader, __u64 key)
{
	__u32 zero = 0;
	struct python_event *event = bpf_map_lookup_elem(&python_events, &zero);

	if (!reader || !event || reader->allowance <= 0)
		return 0;
	event->head = (struct code_event){ .key = key, .kind = CODE_PYTHON };
	event->name = reader->name.shape;
	event->file = reader->file.shape;
	event->first_line = CODE_FIELD(__u32, reader, first_line);
	event->minor_version = reader->layout.minor_version;

	__u64 name_size = event->name.size, file_size = event->file.size;

	if (!AT_MOST(name_size, MAX_PYTHON_TEXT) || !AT_MOST(file_size, MAX_PYTHON_TEXT))
		return 0;
	bpf_probe_read_kernel(event->data, name_size, reader->name.bytes + reader->name.start);
	bpf_probe_read_kernel(event->data + name_size, file_size,
	                      reader->file.bytes + reader->file.start);
	event->line_table_size = copy_line_table(reader, event->data + name_size + file_size);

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
 * Python reuses the addresses of a code object and of its parts at once, so only the texts of its
 * names tell the new object from the old. The serial number of 3.12 and later would not do alone,
 * since it starts again in each interpreter.
 */
static __always_inline void identify_python_code(struct python_reader *reader, __u64 address)
{
	__u64 version = reader->layout.code.version ? CODE_FIELD(__u32, reader, version) : 0;
	__u64 hash = hash_word(reader->process, address);

	hash = hash_word(hash, version << 32 | CODE_FIELD(__u32, reader, first_line));
	hash = hash_word(hash, CODE_FIELD(__u64, reader, line_table));
	/* The length of its bytecode; in 3.10, the numbers of its arguments. */
	hash = hash_word(hash, FIELD(__u64, reader->code, reader->layout.object.length));
	reader->id = 0;
	if (!have_python_text(reader, CODE_FIELD(__u64, reader, name), &reader->name))
		return;

	__u64 file = hash_python_file(reader);

	if (!file)
		return;
	hash = hash_word(hash_word(hash, reader->name.hash), file);
	reader->id = known_code_id(code_key(hash));
	if (!reader->id && have_python_text(reader, CODE_FIELD(__u64, reader, file), &reader->file))
		announce_python_code(reader, code_key(hash));
}
