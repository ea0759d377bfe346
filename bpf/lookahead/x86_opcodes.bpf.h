/* What each x86-64 opcode does, and where its operands are. One that is not listed ends a trace. */
#pragma once

enum x86_operation {
	X86_UNSUPPORTED,
	X86_SYSTEM_CALL,
	X86_ATOMIC,
	X86_PREFIX, /* `traits` is its enum x86_prefix */
	X86_ESCAPE, /* to another map of opcodes */
	X86_GROUP,  /* ModRM's reg field chooses, in the row `from` of x86_groups */

	/* The basic ones, which x86.bpf.h executes itself. */
	X86_NOP,
	X86_MOV,
	X86_MOVSX,
	X86_LEA,
	X86_ADD,
	X86_SUB,
	X86_AND,
	X86_OR,
	X86_XOR,
	X86_JCC,
	X86_JMP,
	X86_CALL,
	X86_RET,
	X86_PUSH,
	X86_POP,

	/* x86_integer.bpf.h */
	X86_ADC,
	X86_SBB,
	X86_INC,
	X86_DEC,
	X86_NOT,
	X86_NEG,
	X86_CMOV,
	X86_SETCC,
	X86_XCHG,
	X86_LEAVE,
	X86_CDQE,
	X86_CQO,
	X86_BSWAP,
	X86_RDTSC,
	X86_STRING, /* movs and stos */
	X86_SHL,
	X86_SHR,
	X86_SAR,
	X86_ROL,
	X86_ROR,
	X86_SHLD,
	X86_SHRD,
	X86_SHIFTX, /* shlx, shrx, sarx */
	X86_RORX,
	X86_IMUL,
	X86_MUL_WIDE,
	X86_IMUL_WIDE,
	X86_MULX,
	X86_DIV,
	X86_IDIV,
	X86_BT,
	X86_BTS,
	X86_BTR,
	X86_BTC,
	X86_BSF, /* and tzcnt */
	X86_BSR, /* and lzcnt */
	X86_POPCNT,
	X86_ANDN,
	X86_BZHI,
	X86_BLS, /* blsr, blsmsk, blsi */

	/* x86_vector.bpf.h. The first few are known only by what they overwrite. */
	X86_SPOILS_VECTOR,
	X86_SPOILS_RM_VECTOR, /* shifts by a constant */
	X86_SPOILS_REGISTER,
	X86_SPOILS_FLAGS,
	X86_SPOILS_CX, /* and the flags */
	X86_EXTRACT,   /* to a general register or to memory */
	X86_VZEROUPPER,
	X86_MOVUPS, /* and movss, movsd */
	X86_MOVAPS,
	X86_MOVDQU,
	X86_MOVD,
	X86_MOVQ,
	X86_MOVLPS,
	X86_MOVHPS,
	X86_UNPCKLQ,
	X86_BROADCAST_BYTE,
	X86_PMOVMSKB,
	X86_PAND,
	X86_PANDN,
	X86_POR,
	X86_PXOR,
	X86_PADDQ,
	X86_PMINUB,
	X86_PSUBB,
	X86_PCMPEQB,
	X86_PCMPB,
	X86_PTESTMB,
	X86_KMOV,
	X86_KLOGIC,
	X86_KTEST,
};

/* The operations come in runs, each with a function that executes it. */
#define X86_FIRST_INTEGER X86_ADC
#define X86_FIRST_SHIFT X86_SHL
#define X86_FIRST_PRODUCT X86_IMUL
#define X86_FIRST_BITS X86_BT
#define X86_FIRST_VECTOR X86_SPOILS_VECTOR

enum x86_operand {
	AT_NONE,
	AT_RM,     /* ModRM's register or memory */
	AT_REG,    /* ModRM's other register */
	AT_OPCODE, /* the register in the opcode's low bits */
	AT_VVVV,   /* the register in the VEX prefix */
	AT_AX,
	AT_CX,
	AT_IMMEDIATE,
	X86_OPERANDS,
};

enum x86_immediate {
	IMM_NONE,
	IMM_8,
	IMM_32,    /* but 16 bits for an operand of that size */
	IMM_WHOLE, /* as large as the operand */
};

enum x86_trait {
	HAS_MODRM = 1,
	IS_BYTE = 2,
	IS_STACK_SIZED = 4, /* 64 bits without REX.W */
	IGNORES_RM = 8,     /* it does not read that operand */
	ONLY_COMPARES = 16, /* it does not write `to` */
	NEEDS_VEX = 32,
	IS_MMX_UNPREFIXED = 64,
};

enum x86_prefix {
	PREFIX_66 = 1,
	PREFIX_F3 = 2,
	PREFIX_F2 = 4,
	PREFIX_LOCK = 8,
	PREFIX_ADDRESS = 16,
	PREFIX_FS = 32,
	PREFIX_GS = 64,
	PREFIX_IGNORED = 128,
	MANDATORY_PREFIXES = PREFIX_66 | PREFIX_F3 | PREFIX_F2,
};

struct x86_opcode {
	__u8 operation;
	__u8 to, from; /* enum x86_operand */
	__u8 immediate, traits;
	__u8 from_size; /* if `from` is narrower than `to` */
	__u8 unused[2];
} __attribute__((aligned(8)));

enum x86_group {
	GROUP_ARITHMETIC,
	GROUP_SHIFT,
	GROUP_UNARY,
	GROUP_INC,
	GROUP_INC_BYTE,
	GROUP_MOV,
	GROUP_BT,
};
#define X86_GROUPS 8

/* clang-format off */

#define RM_REG(operation, traits) { operation, AT_RM, AT_REG, IMM_NONE, HAS_MODRM | (traits) }
#define REG_RM(operation, traits) { operation, AT_REG, AT_RM, IMM_NONE, HAS_MODRM | (traits) }
#define WIDENING(operation, size) { operation, AT_REG, AT_RM, IMM_NONE, HAS_MODRM, size }
#define WITH_IMMEDIATE(operation, to, immediate, traits) { operation, to, AT_IMMEDIATE, immediate, traits }
#define GROUP(row, immediate, traits) { X86_GROUP, AT_RM, row, immediate, HAS_MODRM | (traits) }
#define PREFIX(prefix) { X86_PREFIX, .traits = (prefix) }

#define SIX_FORMS(first, operation, traits) \
	[(first)] = RM_REG(operation, IS_BYTE | (traits)), \
	[(first) + 1] = RM_REG(operation, traits), \
	[(first) + 2] = REG_RM(operation, IS_BYTE | (traits)), \
	[(first) + 3] = REG_RM(operation, traits), \
	[(first) + 4] = WITH_IMMEDIATE(operation, AT_AX, IMM_8, IS_BYTE | (traits)), \
	[(first) + 5] = WITH_IMMEDIATE(operation, AT_AX, IMM_32, traits)

/* An opcode is its map's number and its last byte: 0x1xx follows 0f, 0x2xx 0f 38, 0x3xx 0f 3a. */
#define X86_PLAIN_OPCODES 0x200
#define X86_OPCODES 0x400

/* The general instructions that have no VEX prefix. */
static const struct x86_opcode x86_plain_opcodes[X86_PLAIN_OPCODES] = {
	SIX_FORMS(0x00, X86_ADD, 0),
	SIX_FORMS(0x08, X86_OR, 0),
	SIX_FORMS(0x10, X86_ADC, 0),
	SIX_FORMS(0x18, X86_SBB, 0),
	SIX_FORMS(0x20, X86_AND, 0),
	SIX_FORMS(0x28, X86_SUB, 0),
	SIX_FORMS(0x30, X86_XOR, 0),
	SIX_FORMS(0x38, X86_SUB, ONLY_COMPARES),
	[0x0f] = { X86_ESCAPE },
	[0x26] = PREFIX(PREFIX_IGNORED),
	[0x2e] = PREFIX(PREFIX_IGNORED),
	[0x36] = PREFIX(PREFIX_IGNORED),
	[0x3e] = PREFIX(PREFIX_IGNORED),
	[0x50 ... 0x57] = { X86_PUSH, AT_NONE, AT_OPCODE, IMM_NONE, IS_STACK_SIZED },
	[0x58 ... 0x5f] = { X86_POP, AT_OPCODE, AT_NONE, IMM_NONE, IS_STACK_SIZED },
	[0x62] = { X86_ESCAPE },
	[0x63] = WIDENING(X86_MOVSX, 4),
	[0x64] = PREFIX(PREFIX_FS),
	[0x65] = PREFIX(PREFIX_GS),
	[0x66] = PREFIX(PREFIX_66),
	[0x67] = PREFIX(PREFIX_ADDRESS),
	[0x68] = WITH_IMMEDIATE(X86_PUSH, AT_NONE, IMM_32, IS_STACK_SIZED),
	[0x69] = { X86_IMUL, AT_REG, AT_RM, IMM_32, HAS_MODRM },
	[0x6a] = WITH_IMMEDIATE(X86_PUSH, AT_NONE, IMM_8, IS_STACK_SIZED),
	[0x6b] = { X86_IMUL, AT_REG, AT_RM, IMM_8, HAS_MODRM },
	[0x70 ... 0x7f] = WITH_IMMEDIATE(X86_JCC, AT_NONE, IMM_8, IS_STACK_SIZED),
	[0x80] = GROUP(GROUP_ARITHMETIC, IMM_8, IS_BYTE),
	[0x81] = GROUP(GROUP_ARITHMETIC, IMM_32, 0),
	[0x83] = GROUP(GROUP_ARITHMETIC, IMM_8, 0),
	[0x84] = RM_REG(X86_AND, IS_BYTE | ONLY_COMPARES),
	[0x85] = RM_REG(X86_AND, ONLY_COMPARES),
	[0x86] = RM_REG(X86_XCHG, IS_BYTE | IGNORES_RM),
	[0x87] = RM_REG(X86_XCHG, IGNORES_RM),
	[0x88] = RM_REG(X86_MOV, IS_BYTE | IGNORES_RM),
	[0x89] = RM_REG(X86_MOV, IGNORES_RM),
	[0x8a] = REG_RM(X86_MOV, IS_BYTE),
	[0x8b] = REG_RM(X86_MOV, 0),
	[0x8d] = REG_RM(X86_LEA, IGNORES_RM),
	[0x90 ... 0x97] = { X86_XCHG, AT_OPCODE, AT_AX },
	[0x98] = { X86_CDQE, AT_AX, AT_AX },
	[0x99] = { X86_CQO, AT_NONE, AT_AX },
	[0xa4] = { X86_STRING, .traits = IS_BYTE },
	[0xa5] = { X86_STRING },
	[0xa8] = WITH_IMMEDIATE(X86_AND, AT_AX, IMM_8, IS_BYTE | ONLY_COMPARES),
	[0xa9] = WITH_IMMEDIATE(X86_AND, AT_AX, IMM_32, ONLY_COMPARES),
	[0xaa] = { X86_STRING, .traits = IS_BYTE },
	[0xab] = { X86_STRING },
	[0xb0 ... 0xb7] = WITH_IMMEDIATE(X86_MOV, AT_OPCODE, IMM_8, IS_BYTE),
	[0xb8 ... 0xbf] = WITH_IMMEDIATE(X86_MOV, AT_OPCODE, IMM_WHOLE, 0),
	[0xc0] = GROUP(GROUP_SHIFT, IMM_8, IS_BYTE),
	[0xc1] = GROUP(GROUP_SHIFT, IMM_8, 0),
	[0xc3] = { X86_RET, .traits = IS_STACK_SIZED },
	[0xc4 ... 0xc5] = { X86_ESCAPE },
	[0xc6] = GROUP(GROUP_MOV, IMM_8, IS_BYTE),
	[0xc7] = GROUP(GROUP_MOV, IMM_32, 0),
	[0xc9] = { X86_LEAVE, .traits = IS_STACK_SIZED },
	[0xcd] = { X86_SYSTEM_CALL },
	[0xd0] = GROUP(GROUP_SHIFT, IMM_NONE, IS_BYTE),
	[0xd1] = GROUP(GROUP_SHIFT, IMM_NONE, 0),
	[0xd2] = GROUP(GROUP_SHIFT, IMM_NONE, IS_BYTE),
	[0xd3] = GROUP(GROUP_SHIFT, IMM_NONE, 0),
	[0xe8] = WITH_IMMEDIATE(X86_CALL, AT_NONE, IMM_32, IS_STACK_SIZED),
	[0xe9] = WITH_IMMEDIATE(X86_JMP, AT_NONE, IMM_32, IS_STACK_SIZED),
	[0xeb] = WITH_IMMEDIATE(X86_JMP, AT_NONE, IMM_8, IS_STACK_SIZED),
	[0xf0] = PREFIX(PREFIX_LOCK),
	[0xf2] = PREFIX(PREFIX_F2),
	[0xf3] = PREFIX(PREFIX_F3),
	[0xf6] = GROUP(GROUP_UNARY, IMM_NONE, IS_BYTE),
	[0xf7] = GROUP(GROUP_UNARY, IMM_NONE, 0),
	[0xfe] = GROUP(GROUP_INC_BYTE, IMM_NONE, IS_BYTE),
	[0xff] = GROUP(GROUP_INC, IMM_NONE, 0),

	[0x105] = { X86_SYSTEM_CALL },
	[0x10d] = RM_REG(X86_NOP, IGNORES_RM), /* prefetchw */
	[0x118] = RM_REG(X86_NOP, IGNORES_RM), /* prefetch */
	[0x11e ... 0x11f] = RM_REG(X86_NOP, IGNORES_RM), /* endbr64, nop */
	[0x131] = { X86_RDTSC },
	[0x140 ... 0x14f] = REG_RM(X86_CMOV, 0),
	[0x180 ... 0x18f] = WITH_IMMEDIATE(X86_JCC, AT_NONE, IMM_32, IS_STACK_SIZED),
	[0x190 ... 0x19f] = RM_REG(X86_SETCC, IS_BYTE | IGNORES_RM),
	[0x1a3] = RM_REG(X86_BT, ONLY_COMPARES),
	[0x1a4] = { X86_SHLD, AT_RM, AT_REG, IMM_8, HAS_MODRM },
	[0x1a5] = RM_REG(X86_SHLD, 0),
	[0x1ab] = RM_REG(X86_BTS, 0),
	[0x1ac] = { X86_SHRD, AT_RM, AT_REG, IMM_8, HAS_MODRM },
	[0x1ad] = RM_REG(X86_SHRD, 0),
	[0x1af] = REG_RM(X86_IMUL, 0),
	[0x1b0 ... 0x1b1] = { X86_ATOMIC }, /* cmpxchg */
	[0x1b3] = RM_REG(X86_BTR, 0),
	[0x1b6] = WIDENING(X86_MOV, 1),
	[0x1b7] = WIDENING(X86_MOV, 2),
	[0x1b8] = REG_RM(X86_POPCNT, 0),
	[0x1ba] = GROUP(GROUP_BT, IMM_8, 0),
	[0x1bb] = RM_REG(X86_BTC, 0),
	[0x1bc] = REG_RM(X86_BSF, 0),
	[0x1bd] = REG_RM(X86_BSR, 0),
	[0x1be] = WIDENING(X86_MOVSX, 1),
	[0x1bf] = WIDENING(X86_MOVSX, 2),
	[0x1c0 ... 0x1c1] = { X86_ATOMIC }, /* xadd */
	[0x1c8 ... 0x1cf] = { X86_BSWAP, AT_OPCODE, AT_OPCODE },
};

#define MEMBER(operation, to, from, traits) { operation, to, from, IMM_NONE, traits }
#define ON_RM(operation, traits) MEMBER(operation, AT_RM, AT_IMMEDIATE, traits)

/* A member's immediate and traits are added to those of its opcode. */
static const struct x86_opcode x86_groups[X86_GROUPS][8] = {
	[GROUP_ARITHMETIC] = { ON_RM(X86_ADD, 0), ON_RM(X86_OR, 0), ON_RM(X86_ADC, 0),
	                       ON_RM(X86_SBB, 0), ON_RM(X86_AND, 0), ON_RM(X86_SUB, 0),
	                       ON_RM(X86_XOR, 0), ON_RM(X86_SUB, ONLY_COMPARES) },
	[GROUP_SHIFT] = { ON_RM(X86_ROL, 0), ON_RM(X86_ROR, 0),
	                  [4] = ON_RM(X86_SHL, 0), ON_RM(X86_SHR, 0), [7] = ON_RM(X86_SAR, 0) },
	[GROUP_UNARY] = { WITH_IMMEDIATE(X86_AND, AT_RM, IMM_32, ONLY_COMPARES),
	                  [2] = ON_RM(X86_NOT, 0), ON_RM(X86_NEG, 0),
	                  MEMBER(X86_MUL_WIDE, AT_AX, AT_RM, 0), MEMBER(X86_IMUL_WIDE, AT_AX, AT_RM, 0),
	                  MEMBER(X86_DIV, AT_AX, AT_RM, 0), MEMBER(X86_IDIV, AT_AX, AT_RM, 0) },
	[GROUP_INC] = { ON_RM(X86_INC, 0), ON_RM(X86_DEC, 0),
	                MEMBER(X86_CALL, AT_NONE, AT_RM, IS_STACK_SIZED),
	                [4] = MEMBER(X86_JMP, AT_NONE, AT_RM, IS_STACK_SIZED),
	                [6] = MEMBER(X86_PUSH, AT_NONE, AT_RM, IS_STACK_SIZED) },
	[GROUP_INC_BYTE] = { ON_RM(X86_INC, 0), ON_RM(X86_DEC, 0) },
	[GROUP_MOV] = { ON_RM(X86_MOV, IGNORES_RM) },
	[GROUP_BT] = { [4] = ON_RM(X86_BT, ONLY_COMPARES), ON_RM(X86_BTS, 0), ON_RM(X86_BTR, 0),
	               ON_RM(X86_BTC, 0) },
};

#define SPOILS(operation, immediate) { operation, AT_REG, AT_RM, immediate, HAS_MODRM | IGNORES_RM }
#define SPOILER SPOILS(X86_SPOILS_VECTOR, IMM_NONE)
#define SPOILER_8 SPOILS(X86_SPOILS_VECTOR, IMM_8)
#define INTEGER_VECTOR(operation) REG_RM(operation, IS_MMX_UNPREFIXED)
#define VECTOR_STORE(operation, traits) RM_REG(operation, IGNORES_RM | (traits))

/* All others: the vector instructions in any encoding, and the newer general ones. */
static const struct x86_opcode x86_extended_opcodes[X86_OPCODES] = {
	[0x110] = REG_RM(X86_MOVUPS, 0),
	[0x111] = VECTOR_STORE(X86_MOVUPS, 0),
	[0x112] = REG_RM(X86_MOVLPS, 0),
	[0x113] = VECTOR_STORE(X86_MOVLPS, 0),
	[0x114 ... 0x115] = SPOILER,
	[0x116] = REG_RM(X86_MOVHPS, 0),
	[0x117] = VECTOR_STORE(X86_MOVHPS, 0),
	[0x128] = REG_RM(X86_MOVAPS, 0),
	[0x129] = VECTOR_STORE(X86_MOVAPS, 0),
	[0x12a] = SPOILER,
	[0x12c ... 0x12d] = SPOILS(X86_SPOILS_REGISTER, IMM_NONE), /* conversions to integers */
	[0x12e ... 0x12f] = SPOILS(X86_SPOILS_FLAGS, IMM_NONE), /* floating-point comparisons */
	[0x141 ... 0x14b] = REG_RM(X86_KLOGIC, NEEDS_VEX),
	[0x150] = SPOILS(X86_SPOILS_REGISTER, IMM_NONE),
	[0x151 ... 0x153] = SPOILER,
	[0x154] = REG_RM(X86_PAND, 0),
	[0x155] = REG_RM(X86_PANDN, 0),
	[0x156] = REG_RM(X86_POR, 0),
	[0x157] = REG_RM(X86_PXOR, 0),
	[0x158 ... 0x16b] = SPOILER,
	[0x16c] = INTEGER_VECTOR(X86_UNPCKLQ),
	[0x16d] = SPOILER,
	[0x16e] = INTEGER_VECTOR(X86_MOVD),
	[0x16f] = INTEGER_VECTOR(X86_MOVDQU),
	[0x170] = SPOILER_8,
	[0x171 ... 0x173] = SPOILS(X86_SPOILS_RM_VECTOR, IMM_8),
	[0x174] = INTEGER_VECTOR(X86_PCMPEQB),
	[0x175 ... 0x176] = SPOILER,
	[0x177] = { X86_VZEROUPPER, .traits = NEEDS_VEX },
	[0x17c ... 0x17d] = SPOILER,
	[0x17e] = VECTOR_STORE(X86_MOVD, IS_MMX_UNPREFIXED),
	[0x17f] = VECTOR_STORE(X86_MOVDQU, IS_MMX_UNPREFIXED),
	[0x190] = REG_RM(X86_KMOV, NEEDS_VEX),
	[0x192 ... 0x193] = REG_RM(X86_KMOV, NEEDS_VEX),
	[0x198 ... 0x199] = REG_RM(X86_KTEST, NEEDS_VEX),
	[0x1c2] = SPOILER_8,
	[0x1c4] = SPOILER_8,
	[0x1c5] = SPOILS(X86_SPOILS_REGISTER, IMM_8),
	[0x1c6] = SPOILER_8,
	[0x1d0 ... 0x1d3] = SPOILER,
	[0x1d4] = INTEGER_VECTOR(X86_PADDQ),
	[0x1d5] = SPOILER,
	[0x1d6] = VECTOR_STORE(X86_MOVQ, IS_MMX_UNPREFIXED),
	[0x1d7] = INTEGER_VECTOR(X86_PMOVMSKB),
	[0x1d8 ... 0x1d9] = SPOILER,
	[0x1da] = INTEGER_VECTOR(X86_PMINUB),
	[0x1db] = INTEGER_VECTOR(X86_PAND),
	[0x1dc ... 0x1de] = SPOILER,
	[0x1df] = INTEGER_VECTOR(X86_PANDN),
	[0x1e0 ... 0x1e6] = SPOILER,
	[0x1e7] = VECTOR_STORE(X86_MOVAPS, IS_MMX_UNPREFIXED),
	[0x1e8 ... 0x1ea] = SPOILER,
	[0x1eb] = INTEGER_VECTOR(X86_POR),
	[0x1ec ... 0x1ee] = SPOILER,
	[0x1ef] = INTEGER_VECTOR(X86_PXOR),
	[0x1f0 ... 0x1f6] = SPOILER,
	[0x1f8] = INTEGER_VECTOR(X86_PSUBB),
	[0x1f9 ... 0x1fe] = SPOILER,

	[0x200 ... 0x20d] = SPOILER,
	[0x20e ... 0x20f] = SPOILS(X86_SPOILS_FLAGS, IMM_NONE),
	[0x210 ... 0x216] = SPOILER,
	[0x217] = SPOILS(X86_SPOILS_FLAGS, IMM_NONE),
	[0x218 ... 0x225] = SPOILER,
	[0x226] = REG_RM(X86_PTESTMB, NEEDS_VEX),
	[0x227 ... 0x22d] = SPOILER,
	[0x230 ... 0x247] = SPOILER,
	[0x258 ... 0x25b] = SPOILER,
	[0x278] = REG_RM(X86_BROADCAST_BYTE, NEEDS_VEX),
	[0x279] = SPOILER,
	[0x27a] = REG_RM(X86_BROADCAST_BYTE, NEEDS_VEX),
	[0x27b ... 0x27f] = SPOILER,
	[0x296 ... 0x29f] = SPOILER, /* fused multiply-add */
	[0x2a6 ... 0x2af] = SPOILER,
	[0x2b6 ... 0x2bf] = SPOILER,
	[0x2f0] = REG_RM(X86_BSWAP, 0), /* movbe */
	[0x2f1] = RM_REG(X86_BSWAP, IGNORES_RM),
	[0x2f2] = REG_RM(X86_ANDN, NEEDS_VEX),
	[0x2f3] = { X86_BLS, AT_VVVV, AT_RM, IMM_NONE, HAS_MODRM | NEEDS_VEX },
	[0x2f5] = REG_RM(X86_BZHI, NEEDS_VEX),
	[0x2f6] = REG_RM(X86_MULX, NEEDS_VEX),
	[0x2f7] = REG_RM(X86_SHIFTX, NEEDS_VEX),

	[0x300 ... 0x30f] = SPOILER_8,
	[0x314 ... 0x317] = { X86_EXTRACT, AT_RM, AT_REG, IMM_8, HAS_MODRM | IGNORES_RM },
	[0x318] = SPOILER_8,
	[0x31a] = SPOILER_8,
	[0x31e ... 0x323] = SPOILER_8,
	[0x325] = SPOILER_8,
	[0x338] = SPOILER_8,
	[0x33a] = SPOILER_8,
	[0x33e ... 0x33f] = { X86_PCMPB, AT_REG, AT_RM, IMM_8, HAS_MODRM | NEEDS_VEX },
	[0x340 ... 0x344] = SPOILER_8,
	[0x346] = SPOILER_8,
	[0x34a ... 0x34c] = SPOILER_8,
	[0x361] = SPOILS(X86_SPOILS_CX, IMM_8),
	[0x363] = SPOILS(X86_SPOILS_CX, IMM_8),
	[0x3f0] = { X86_RORX, AT_REG, AT_RM, IMM_8, HAS_MODRM | NEEDS_VEX },
};

/* clang-format on */
