#include "unwind/bare_code.h"

#include <string.h>

#include "base/units.h"

#define MAX_SIZE (32 * MIB)
#define MAX_REGIONS 65536
/* Compiled code takes less than one step for each byte. */
#define FREE_STEPS 65536
#define STEPS_PER_BYTE 6
#define MAX_STEPS (48 << 20)
/* For a byte of code: its copy, its marks and its rule. */
#define BYTES_PER_BYTE (1 + sizeof(struct code_byte))
/* For the lists that grow as it is read and walked. */
#define FREE_HELD (32 * MIB)
#define HELD_PER_BYTE 3
/* Left free for the rows that the rules become, and for the file's other readers. */
#define SPARE_PER_BYTE 2
#define SPARE_PART_OF_BUDGET 32
#define UNKNOWN_RULE 1

struct bare_code *bare_code_new(struct elf_file *file, struct unwind_builder *builder, bool has_cfi)
{
	struct bare_code *code = must_calloc(1, sizeof(*code));

	code->file = file;
	code->builder = builder;
	code->has_cfi = has_cfi;
	table_init(&code->callees, clobbered);
	table_init_set(&code->rules);
	table_intern(&code->rules, { .kind = RULE_NONE });
	table_intern(&code->rules, { .kind = RULE_UNKNOWN });
	return code;
}

void bare_code_free(struct bare_code *code)
{
	if (!code)
		return;
	vec_each (region, &code->regions) {
		free(region->code);
		free(region->bytes);
	}
	vec_free(&code->regions);
	free(code->decoded);
	table_free(&code->rules);
	table_free(&code->callees);
	vec_free(&code->references);
	vec_free(&code->pointers);
	charge_set(&code->charge, 0);
	free(code);
}

/*
 * Charges ahead, so that most calls need not. It never waits, since a refusal would then be a
 * passing fault, which costs the file its whole table.
 */
static bool charge_for(struct bare_code *code, uint64_t size, uint64_t held)
{
	uint64_t needed = size * BYTES_PER_BYTE + held;
	uint64_t spare = size * SPARE_PER_BYTE + budget_limit() / SPARE_PART_OF_BUDGET;

	return needed <= code->charge.bytes ||
	       (needed + spare <= code->charge.bytes + budget_room() &&
	        charge_try(&code->charge, needed + 64 * KIB));
}

bool bare_code_has_room(const struct bare_code *code, uint64_t size)
{
	return size <= MAX_SIZE - code->size && code->regions.len < MAX_REGIONS &&
	       (code->size + size) * BYTES_PER_BYTE <= budget_limit() / 4;
}

bool bare_code_add(struct bare_code *code, uint64_t address, struct cursor bytes)
{
	if (!bytes.left || !bare_code_has_room(code, bytes.left) ||
	    !charge_for(code, code->size + bytes.left, code->held))
		return false;
	vec_push(&code->regions, { .start = address,
	                           .end = address + bytes.left,
	                           .code = memcpy(must_calloc(bytes.left, 1), bytes.at, bytes.left),
	                           .bytes = must_calloc(bytes.left, sizeof(struct code_byte)) });
	code->size += bytes.left;
	return true;
}

bool bare_code_spend(struct bare_code *code, uint64_t steps)
{
	code->steps += steps;
	return code->steps <= MAX_STEPS && code->steps <= FREE_STEPS + STEPS_PER_BYTE * code->size;
}

bool bare_code_hold(struct bare_code *code, uint64_t bytes)
{
	code->held += bytes;
	return code->held <= FREE_HELD + HELD_PER_BYTE * code->size &&
	       charge_for(code, code->size, code->held);
}

struct code_region *bare_code_region(const struct bare_code *code, uint64_t address)
{
	struct code_region *region = vec_floor(&code->regions, address);

	return region && address < region->end ? region : NULL;
}

struct code_byte *bare_code_byte(const struct bare_code *code, uint64_t address)
{
	struct code_region *region = bare_code_region(code, address);

	return region ? &region->bytes[address - region->start] : NULL;
}

uint16_t bare_code_marks(const struct bare_code *code, uint64_t address)
{
	const struct code_byte *byte = bare_code_byte(code, address);

	return byte ? byte->marks : 0;
}

void bare_code_mark(struct bare_code *code, uint64_t address, uint16_t marks)
{
	struct code_byte *byte = bare_code_byte(code, address);

	if (byte)
		byte->marks |= marks;
}

uint64_t bare_code_skip_padding(struct bare_code *code, uint64_t address)
{
	while ((bare_code_marks(code, address) & (MARK_PADDING | MARKS_OF_ENTRY)) == MARK_PADDING &&
	       bare_code_spend(code, 1))
		address++;
	return address;
}

bool bare_code_decode(struct bare_code *code, const struct code_region *region, uint64_t address,
                      struct effects *out)
{
	if (!code->decoded)
		code->decoded = effects_cache_new(code->size);
	return effects_cache_decode(code->decoded, code_region_from(region, address), address, out);
}

uint16_t bare_code_intern(struct bare_code *code, struct unwind_rule rule)
{
	uint32_t index = code->rules.len <= UINT16_MAX ? table_intern(&code->rules, rule)
	                                               : table_find(&code->rules, rule);

	return index == NOT_FOUND ? UNKNOWN_RULE : index;
}

static uint16_t common_rule(struct bare_code *code, uint16_t one_index, uint16_t other_index)
{
	struct unwind_rule one = code->rules.at[one_index], other = code->rules.at[other_index];

	for (int i = 0; i < FOLLOWED_COUNT; i++)
		if (one.saved[i] != other.saved[i])
			one.saved[i] = other.saved[i] = SAVED_LOST;
	for (int i = 0; i < PUSHED_COUNT; i++)
		if ((one.pushed ^ other.pushed) >> SLOT_BITS * i & SLOT_UNCHANGED)
			one.pushed &= ~(SLOT_UNCHANGED << SLOT_BITS * i);
	other.pushed = one.pushed;
	return memcmp(&one, &other, sizeof(one)) ? UNKNOWN_RULE : bare_code_intern(code, one);
}

void bare_code_set_rule(struct bare_code *code, struct code_byte *instruction, size_t size,
                        uint16_t rule)
{
	instruction->marks |= MARK_DERIVED;
	for (struct code_byte *byte = instruction; byte < instruction + size; byte++)
		byte->rule = byte->rule && byte->rule != rule ? common_rule(code, byte->rule, rule)
		                                              : rule;
}

static void publish_region(const struct bare_code *code, const struct code_region *region)
{
	uint64_t size = region->end - region->start;

	if (!code->has_cfi && !unwind_builder_begin(code->builder, region->start, size))
		return;
	for (uint64_t from = 0, to = 0; from < size; from = to) {
		uint16_t rule = region->bytes[from].rule;

		while (to < size && region->bytes[to].rule == rule)
			to++;
		if (!code->has_cfi)
			unwind_builder_add(code->builder, region->start + from,
			                   code->rules.at[rule ?: UNKNOWN_RULE]);
		else if (rule)
			unwind_builder_amend(code->builder, region->start + from, to - from,
			                     code->rules.at[rule]);
	}
}

void bare_code_publish(const struct bare_code *code)
{
	vec_each (region, &code->regions)
		publish_region(code, region);
	unwind_builder_settle(code->builder);
}
