/*
 * The length of any x86-64 instruction, and the few of its parts that say what it does to the
 * stack. It is plain C, so that a test can compare it with a full decoder.
 */
#pragma once

/* An instruction has at most 15 bytes. The rest keeps every read of a bad one inside. */
#define SHAPE_BYTES 32

enum opcode_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
};

struct x86_shape {
	__u8 bytes[SHAPE_BYTES + sizeof(__u32)];
	__u8 length;
	__u8 map, opcode;
	__u8 rex; /* 0 if there is none */
	__u8 has_modrm, modrm;
	__u8 is_narrow; /* it has the prefix for 16-bit operands */
	__u8 unused;
	__s32 operand; /* the immediate, if it has one of 8 or 32 bits; else the displacement */
};

#define OPCODES(first, last) (~0ULL >> (63 - ((last) - (first))) << (first) % 64)
#define OPCODE(code) OPCODES(code, code)

/* Whether it is in a set that is given as four masks, for 64 opcodes each. */
static __always_inline bool is_among(__u8 opcode, __u64 from_00, __u64 from_40, __u64 from_80,
                                     __u64 from_c0)
{
	__u64 low = opcode & 0x40 ? from_40 : from_00, high = opcode & 0x40 ? from_c0 : from_80;

	return (opcode & 0x80 ? high : low) >> opcode % 64 & 1;
}

static __always_inline __u8 take_byte(struct x86_shape *shape)
{
	return shape->bytes[shape->length++ % SHAPE_BYTES];
}

static __always_inline void take_operand(struct x86_shape *shape, __u8 size)
{
	const __u8 *at = &shape->bytes[shape->length % SHAPE_BYTES];

	if (size == 1)
		shape->operand = (*at ^ 0x80) - 0x80;
	else if (size == 4)
		__builtin_memcpy(&shape->operand, at, sizeof(shape->operand));
	shape->length += size;
}

static __always_inline bool is_legacy_prefix(__u8 byte)
{
	return is_among(byte, OPCODE(0x26) | OPCODE(0x2e) | OPCODE(0x36) | OPCODE(0x3e),
	                OPCODES(0x64, 0x67), 0, OPCODE(0xf0) | OPCODES(0xf2, 0xf3));
}

/* Takes the prefixes and the opcode. */
VERIFIED_ONCE int take_opcode(struct x86_shape *shape)
{
	if (!shape)
		return 0;

	__u8 byte = take_byte(shape);

	for (int i = 0; i < 8 && is_legacy_prefix(byte); i++) {
		shape->is_narrow |= byte == 0x66;
		byte = take_byte(shape);
	}
	if (byte >> 4 == 4) {
		shape->rex = byte;
		byte = take_byte(shape);
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) { /* VEX, and EVEX */
		__u8 first = take_byte(shape);

		shape->map = byte == 0xc5 ? MAP_0F : first & 7;
		shape->length += byte == 0x62 ? 2 : byte == 0xc4;
		byte = take_byte(shape);
	} else if (byte == 0x0f) {
		byte = take_byte(shape);
		shape->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
		byte = shape->map == MAP_0F ? byte : take_byte(shape);
	}
	shape->opcode = byte;
	return 0;
}

VERIFIED_ONCE int take_modrm(struct x86_shape *shape)
{
	if (!shape)
		return 0;
	if (shape->map == MAP_ONE_BYTE)
		shape->has_modrm = is_among(
			shape->opcode, 0x0f0f0f0f0f0f0f0f,
			OPCODE(0x63) | OPCODE(0x69) | OPCODE(0x6b), OPCODES(0x80, 0x8f),
			OPCODES(0xc0, 0xc1) | OPCODES(0xc6, 0xc7) | OPCODES(0xd0, 0xd3) |
				OPCODES(0xd8, 0xdf) | OPCODES(0xf6, 0xf7) | OPCODES(0xfe, 0xff));
	else
		shape->has_modrm =
			shape->map != MAP_0F ||
			!is_among(shape->opcode, OPCODES(0x05, 0x0b) | OPCODES(0x30, 0x37),
		                  OPCODE(0x77),
		                  OPCODES(0x80, 0x8f) | OPCODES(0xa0, 0xa2) | OPCODES(0xa8, 0xaa),
		                  OPCODES(0xc8, 0xcf));
	if (!shape->has_modrm)
		return 0;
	shape->modrm = take_byte(shape);

	__u8 mode = shape->modrm >> 6, base = shape->modrm & 7;

	if (mode != 3 && base == 4)
		base = take_byte(shape) & 7;
	take_operand(shape, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	return 0;
}

VERIFIED_ONCE int size_of_immediate(const struct x86_shape *shape)
{
	if (!shape)
		return 0;

	__u8 opcode = shape->opcode;
	bool is_wide = shape->rex & 8, is_test = (shape->modrm >> 3 & 7) < 2;
	int full = shape->is_narrow && !is_wide ? 2 : 4;

	if (shape->map == MAP_0F && opcode >> 4 == 8)
		return 4;
	if (shape->map != MAP_ONE_BYTE)
		return shape->map == MAP_0F3A ||
		       (shape->map == MAP_0F && is_among(opcode, 0, OPCODES(0x70, 0x73),
		                                         OPCODE(0xa4) | OPCODE(0xac) | OPCODE(0xba),
		                                         OPCODE(0xc2) | OPCODES(0xc4, 0xc6)));
	if (opcode >> 3 == 0xb8 >> 3)
		return is_wide ? 8 : full;
	if (opcode >> 2 == 0xa0 >> 2)
		return 8;
	if (opcode >> 1 == 0xe8 >> 1)
		return 4;
	if (is_among(opcode, 0x2020202020202020, OPCODES(0x68, 0x69), OPCODE(0x81) | OPCODE(0xa9),
	             OPCODE(0xc7) | (is_test ? OPCODE(0xf7) : 0)))
		return full;
	return is_among(opcode, 0x1010101010101010, OPCODES(0x6a, 0x6b) | OPCODES(0x70, 0x7f),
	                OPCODE(0x80) | OPCODE(0x83) | OPCODE(0xa8) | OPCODES(0xb0, 0xb7),
	                OPCODES(0xc0, 0xc1) | OPCODE(0xc6) | OPCODE(0xcd) | OPCODES(0xe0, 0xe7) |
	                        OPCODE(0xeb) | (is_test ? OPCODE(0xf6) : 0));
}

/* Of the instruction in shape->bytes. False for the few that no JIT needs, and for Intel's APX. */
static __always_inline bool decode_shape(struct x86_shape *shape)
{
	shape->length = shape->map = shape->rex = shape->modrm = shape->is_narrow = 0;
	shape->operand = 0;
	take_opcode(shape);
	take_modrm(shape);
	take_operand(shape, size_of_immediate(shape));
	return shape->map == MAP_ONE_BYTE
	               ? !is_among(shape->opcode, 0, 0, 0,
	                           OPCODE(0xc2) | OPCODE(0xc8) | OPCODE(0xca) | OPCODE(0xd5)) &&
	                         !is_legacy_prefix(shape->opcode)
	               : shape->map != 4;
}
