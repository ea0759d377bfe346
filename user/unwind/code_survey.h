/* Finds the code for which rules must be derived, and reads as little as it can of the rest. */
#pragma once

#include "unwind/bare_code.h"

/*
 * Adds the code between the builder's functions to `gaps`, and to `hosts` those of its functions
 * that call a routine within themselves which their rules do not describe. V8's built-ins, and gaps
 * over the limit, get their rule at once.
 */
void code_survey(const struct identity *layout, struct bare_code *gaps, struct bare_code *hosts);
