/* What a DWARF discriminator means to LLVM's sample profile loader. */
#pragma once

#include <stdint.h>

struct discriminator {
	uint32_t base;   /* tells apart the basic blocks of one line */
	uint32_t factor; /* how many of the source's iterations one execution stands for */
};

/* Only for code from LLVM without flow-sensitive discriminators; all others are plain numbers. */
struct discriminator discriminator_unpack(uint32_t packed);
