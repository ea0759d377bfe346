/* Finds the unwind rule for a frame, in its file's table. */
#pragma once

#include "common.bpf.h"
#include "unwind_abi.h"

#define RULE_CACHE_BITS 9
#define SHARED_RULE_BITS 15

/* By file id. Each table is an array of exactly its own size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
	__uint(max_entries, MAX_FILES);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_ARRAY);
			__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(union unwind_chunk));
		});
} unwind_tables SEC(".maps");

struct cached_rule {
	__u64 frame;
	struct unwind_rule rule;
};

/* A file id is never given to another file, so an entry cannot go stale. */
struct rule_cache {
	struct cached_rule entries[1 << RULE_CACHE_BITS];
};

/*
 * A second, larger cache, which all CPUs share with no lock. An entry has a hash of its frame and
 * rule in place of the frame, so one that two CPUs have each half written matches no frame.
 */
struct shared_rule {
	__u64 check;
	__u64 rule[2];
};

struct shared_rules {
	struct shared_rule entries[1 << SHARED_RULE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct shared_rules);
} shared_rules SEC(".maps");

static __always_inline struct cached_rule *cached_rule_for(struct rule_cache *cache, __u64 frame)
{
	return &cache->entries[frame * HASH_MULTIPLIER >> (64 - RULE_CACHE_BITS)];
}

static __always_inline union unwind_chunk *chunk_at(void *table, __u32 index)
{
	return bpf_map_lookup_elem(table, &index);
}

static __always_inline union unwind_block *block_at(void *table, __u32 index)
{
	union unwind_chunk *chunk = chunk_at(table, index / BLOCKS_PER_CHUNK);

	return chunk ? &chunk->blocks[index % BLOCKS_PER_CHUNK] : NULL;
}

static __always_inline __u32 word_at(void *table, __u32 index)
{
	union unwind_chunk *chunk = chunk_at(table, index / WORDS_PER_CHUNK);

	return chunk ? chunk->words[index % WORDS_PER_CHUNK] : 0;
}

/*
 * The last row that is at most `wanted`, among `count` from `low` on, of which the first is. It has
 * no branches, which would be guessed wrong, and each of which the verifier would have to follow.
 */
VERIFIED_ONCE int search_chunk(const union unwind_chunk *chunk, __u64 low, __u64 count,
                               __u64 wanted)
{
	if (!chunk)
		return 0;
	for (int i = 0; i < CHUNK_WORD_BITS; i++) {
		__u64 half = count / 2;
		__s64 is_above =
			(__s64)(wanted - chunk->words[(low + half) % WORDS_PER_CHUNK]) >> 63;

		barrier_var(is_above);
		low += half & ~is_above;
		count -= half;
	}
	return (int)chunk->words[low % WORDS_PER_CHUNK];
}

/* The same among the rows of one page of code, which lie from `low` to before `high`. */
static __always_inline __u32 search_rows(void *table, __u32 low, __u32 high, __u32 wanted)
{
	for (__u32 i = 0; i < (1U << UNWIND_PAGE_BITS) / WORDS_PER_CHUNK; i++) {
		__u32 next_chunk = (low | (WORDS_PER_CHUNK - 1)) + 1;

		if (next_chunk >= high)
			break;
		if (word_at(table, next_chunk) > wanted) {
			high = next_chunk;
			break;
		}
		low = next_chunk;
	}
	return search_chunk(chunk_at(table, low / WORDS_PER_CHUNK), low, high - low, wanted);
}

static __always_inline bool search_table(__u64 frame, struct unwind_rule *rule)
{
	__u32 id = frame >> FRAME_OFFSET_BITS;
	void *table = bpf_map_lookup_elem(&unwind_tables, &id);
	union unwind_block *block = table ? block_at(table, 0) : NULL;
	__u64 offset = frame & (FRAME_REMAPPED - 1);

	if (!block)
		return false;

	const struct unwind_header *header = &block->header;

	if (frame & FRAME_REMAPPED) {
		if (offset >= header->remappable_size)
			return false;
		offset += header->code_offset;
	}

	__u64 page = (offset >> UNWIND_PAGE_BITS) - (header->code_offset >> UNWIND_PAGE_BITS);

	*rule = (struct unwind_rule){ .kind = RULE_NONE };
	if (page >= header->pages)
		return true;

	__u32 row = search_rows(table, word_at(table, header->index_at + page),
	                        word_at(table, header->index_at + page + 1),
	                        (__u32)offset << UNWIND_RULE_BITS | UNWIND_RULE_MASK);

	block = block_at(table, row & UNWIND_RULE_MASK);
	if (block)
		*rule = block->rule;
	return true;
}

static __always_inline __u64 check_of(__u64 frame, const struct unwind_rule *rule)
{
	return hash_words(hash_word(settings.hash_seed, frame), rule, sizeof(*rule));
}

/* Overwrites *rule even if it gives false. */
static __always_inline bool recall_or_search(__u64 frame, struct unwind_rule *rule)
{
	__u32 zero = 0;
	struct shared_rules *all = bpf_map_lookup_elem(&shared_rules, &zero);

	if (!all)
		return false;

	struct shared_rule *shared =
		&all->entries[frame * HASH_MULTIPLIER >> (64 - SHARED_RULE_BITS)];

	copy_words(rule, shared->rule, sizeof(*rule));
	if (READ_ONCE(shared->check) == check_of(frame, rule))
		return true;
	if (!search_table(frame, rule))
		return false;
	copy_words(shared->rule, rule, sizeof(*rule));
	shared->check = check_of(frame, rule);
	return true;
}

/* False if the frame's file has no table in the kernel. */
VERIFIED_ONCE int find_rule(struct rule_cache *cache, __u64 frame, struct unwind_rule *rule)
{
	if (!rule || !cache || frame >> FRAME_OFFSET_BITS == FILE_ID_UNKNOWN)
		return false;
	if ((frame & FRAME_ANONYMOUS) || !settings.use_tables) {
		*rule = (struct unwind_rule){ .kind = RULE_NONE };
		return true;
	}

	struct cached_rule *cached = cached_rule_for(cache, frame);

	if (cached->frame != frame) {
		cached->frame = 0;
		if (!recall_or_search(frame, &cached->rule))
			return false;
		cached->frame = frame;
	}
	*rule = cached->rule;
	return true;
}
