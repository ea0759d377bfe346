/*
 * Foresees the runtimes that a command will start. Following one takes a tenth of a second to set
 * up, which is longer than a short script lives.
 */
#pragma once

#include "base/string_pool.h"
#include "base/vec.h"

/* Appends the words that name a Python or `java`, as in `env python3` or `sh -c 'java Main'`. */
void launchers_among(const text_list *arguments, text_list *out);
/* For paths from libraries_of_command: adds the JVM that a launcher among them will load. */
void launchers_add_jvm(struct strings *paths);
