/* What `doctor` checks only of a kernel image or a module. */
#pragma once

#include "base/checks.h"
#include "symbolize/image.h"

void kernel_fitness_check(const struct image *image, struct checks *checks);
