/* An order of inputs in which the first so many, for any number, are a fair sample of all. */
#pragma once

#include "profile/query/input_list.h"

/*
 * Each host gets its share, and each host's inputs are spread over its time. The list must be as
 * input_list_order leaves it. The same inputs always get the same order.
 */
void input_list_spread(input_list *list);
