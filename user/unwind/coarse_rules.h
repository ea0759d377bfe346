/*
 * Takes the place of derived_rules.h in the static build for x86-64, which has no decoder. It only
 * tells the functions that keep a frame pointer from those that do not.
 */
#pragma once

#include "unwind/unwind_builder.h"

/* As derived_rules_add. Only code that a sized symbol covers gets a rule. */
void coarse_rules_add(struct elf_file *file, const struct elf_file *holder,
                      struct unwind_builder *builder);
