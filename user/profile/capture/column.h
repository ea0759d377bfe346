/* Reads the values of one column of a section into its rows. */
#pragma once

#include "base/cursor.h"
#include "profile/capture/sections.h"

/*
 * False if a value does not fit its field, or if an index is not below `targets`. In a column that
 * refers to its own section, each row is one more target for those after it.
 */
bool column_read(struct cursor *bytes, struct column column, uint64_t targets,
                 bool refers_to_itself, struct table rows);
