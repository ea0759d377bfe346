/*
 * Unwind rules for code that has no call frame information, derived from its instructions.
 * docs/derived-rules.md has the method and its limits.
 */
#pragma once

#include "unwind/unwind_builder.h"

/*
 * Call it after every other source of rules. `holder` has the symbols, if there are any: it is the
 * file itself, or its debug file. Code whose rule is not certain gets RULE_UNKNOWN.
 */
void derived_rules_add(struct elf_file *file, const struct identity *layout,
                       const struct elf_file *holder, struct unwind_builder *builder);
