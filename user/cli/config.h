/* A file of options: lines of "KEY = VALUE", where a key is a long option's name. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

/* The values point into text, which is changed. */
struct error *config_parse(const struct command_spec *command, struct buffer *text, void *values);
