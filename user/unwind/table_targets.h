/* Where a jump through a table leads, in code whose rules are being derived. */
#pragma once

#include "unwind/bare_code.h"
#include "unwind/frame_state.h"

/*
 * `entry` is the VALUE_ENTRY through which the instruction at `jump` goes. Appends the targets. A
 * table of unknown length ends at other data that the code names, or where it leads to no
 * instruction.
 */
void table_targets_list(struct bare_code *code, uint64_t jump, struct value entry,
                        address_list *out);

/* The address near `nearby` of which a value has the low half. */
static inline uint64_t whole_address(uint32_t low_half, uint64_t nearby)
{
	return nearby + (int32_t)(low_half - (uint32_t)nearby);
}
