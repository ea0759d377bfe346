/* The constants of GCC's .afdo file. */
#pragma once

#include <stdint.h>

#define AFDO_MAGIC 0x67636461
#define AFDO_TAG_SUMMARY 0xa8000000
#define AFDO_TAG_NAMES 0xaa000000
#define AFDO_TAG_FUNCTIONS 0xac000000
#define AFDO_TAG_MODULES 0xae000000
#define AFDO_INDIRECT_CALL_HISTOGRAM 7
#define AFDO_UNKNOWN_FILE UINT32_MAX
