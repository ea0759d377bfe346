/* Unwind rules for Go code, from the stack depths in its table of functions. */
#pragma once

#include "elf/go_table.h"
#include "unwind/unwind_builder.h"

void go_rules_add(const struct go_table *table, struct unwind_builder *builder);
