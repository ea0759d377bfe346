#include "base/md5.h"

#include <string.h>

#define BLOCK_SIZE 64

/* floor(2^32 * abs(sin(step + 1))) */
static const uint32_t sines[64] = {
	0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
	0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
	0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
	0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
	0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
	0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
	0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
	0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
	0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
	0xeb86d391,
};

/* The four rounds of 16 steps. Step i takes word (first_word + i * stride) % 16 of the block. */
static const struct {
	uint8_t first_word, stride, rotations[4];
} rounds[4] = {
	{ .first_word = 0, .stride = 1, .rotations = { 7, 12, 17, 22 } },
	{ .first_word = 1, .stride = 5, .rotations = { 5, 9, 14, 20 } },
	{ .first_word = 5, .stride = 3, .rotations = { 4, 11, 16, 23 } },
	{ .first_word = 0, .stride = 7, .rotations = { 6, 10, 15, 21 } },
};

/* The host is little-endian, as MD5's words are. */
static void add_block(uint32_t state[4], const uint8_t *block)
{
	uint32_t words[16], a = state[0], b = state[1], c = state[2], d = state[3];

	memcpy(words, block, sizeof(words));
#pragma GCC unroll 64
	for (unsigned step = 0; step < 64; step++) {
		const uint32_t mixes[4] = { (b & c) | (~b & d), (b & d) | (c & ~d), b ^ c ^ d,
			                    c ^ (b | ~d) };
		unsigned round = step / 16, rotation = rounds[round].rotations[step % 4];
		uint32_t sum = a + mixes[round] + sines[step] +
		               words[(rounds[round].first_word + step * rounds[round].stride) % 16];

		a = d;
		d = c;
		c = b;
		b += sum << rotation | sum >> (32 - rotation);
	}
	state[0] += a;
	state[1] += b;
	state[2] += c;
	state[3] += d;
}

void md5_digest(const void *data, size_t size, uint8_t digest[MD5_SIZE])
{
	uint32_t state[4] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 };
	uint64_t bits = (uint64_t)size * 8;
	const uint8_t *at = data;
	uint8_t tail[2 * BLOCK_SIZE] = { 0 };

	for (; size >= BLOCK_SIZE; at += BLOCK_SIZE, size -= BLOCK_SIZE)
		add_block(state, at);

	/* What is left, a 1 bit, zeros, and the length at the very end of a block. */
	size_t tail_size = size + 1 + sizeof(bits) <= BLOCK_SIZE ? BLOCK_SIZE : sizeof(tail);

	memcpy(tail, at, size);
	tail[size] = 0x80;
	memcpy(tail + tail_size - sizeof(bits), &bits, sizeof(bits));
	for (size_t done = 0; done < tail_size; done += BLOCK_SIZE)
		add_block(state, tail + done);
	memcpy(digest, state, MD5_SIZE);
}

uint64_t md5_low_half(const void *data, size_t size)
{
	uint64_t halves[2];

	md5_digest(data, size, (uint8_t *)halves);
	return halves[0];
}
