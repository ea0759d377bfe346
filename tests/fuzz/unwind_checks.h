/* What the sampler relies on in an unwind table; see unwind_abi.h. */
#pragma once

#include "base/buffer.h"
#include "fuzz.h"
#include "unwind_abi.h"

static inline void require_sound_table(const struct buffer *table)
{
	const union unwind_block *blocks = (const union unwind_block *)table->data;
	const uint32_t *words = (const uint32_t *)table->data;

	REQUIRE(table->len && table->len % sizeof(*blocks) == 0);

	const struct unwind_header header = blocks[0].header;
	const size_t count = table->len / sizeof(*words);

	REQUIRE((uint64_t)header.index_at + header.pages < count);
	for (uint32_t page = 0; page < header.pages; page++) {
		uint32_t first = words[header.index_at + page];
		uint32_t end = words[header.index_at + page + 1];

		REQUIRE(first < end && end <= count && words[first] <= UNWIND_RULE_MASK);
		for (uint32_t row = first; row < end; row++) {
			uint32_t block = words[row] & UNWIND_RULE_MASK;

			REQUIRE(block && block < header.index_at / WORDS_PER_BLOCK);
			REQUIRE(row == first || words[row] >> UNWIND_RULE_BITS > words[row - 1] >>
			                                UNWIND_RULE_BITS);
		}
	}
}
