/* Foresees which files a command will load, without running anything. It may list too many. */
#pragma once

#include "base/string_pool.h"

/* Adds the paths of the program, its interpreters and the libraries that they need. */
void libraries_of_command(const char *command, struct strings *paths);
