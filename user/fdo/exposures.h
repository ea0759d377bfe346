/*
 * How often traces are expected to pass through each function, for each time that it runs. That
 * depends on how slow the code before it is, on how long traces last there, and on how many of the
 * samples have one.
 */
#pragma once

#include "fdo/function_set.h"

/*
 * Call when the functions have been estimated from their samples alone. Sets each one's exposure
 * and traced share, so that the next estimate uses its traces. False if there are none.
 */
bool exposures_estimate(const struct function_set *functions);
