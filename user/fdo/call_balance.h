/*
 * Traces begin where time is spent, so a function that runs after slow code is traced more often
 * than it runs. What they say of its calls for each entry is free of that. So each function's
 * counts are scaled as a whole, until it is entered about as often as its callers call it.
 */
#pragma once

#include "fdo/function_set.h"

void call_balance_rescale(const struct function_set *functions);
