/* Whether a binary is fit for AutoFDO, before any profile of it exists. */
#pragma once

#include "base/checks.h"

void fitness_check(const char *path, struct checks *checks);
