/* MD5 (RFC 1321), only because LLVM names functions by it. It is no defence against forgery. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The first 8 bytes of the digest, as a little-endian number. */
uint64_t md5_low_half(const void *data, size_t size);
