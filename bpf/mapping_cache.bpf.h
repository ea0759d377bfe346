/*
 * Remembers a process's executable mappings for as long as they cannot have changed.
 *
 * A stack keeps returning to the same few mappings, and so do the next samples of its process.
 * Those are in a short list. Behind it, each CPU has a table by page, for stacks that pass through
 * more.
 */
#pragma once

#include "common.bpf.h"

#define LISTED_MAPPINGS 8
#define PARKED_LIST_BITS 7
/* A prime, since libraries of one size lie at even distances. */
#define MAPPING_BUCKETS 509
#define CODE_PAGE_BITS 12

/* Executable memory in which the frame of an address is address + frame_bias. */
struct mapping {
	__u64 start, end;
	__u64 frame_bias;
};

struct mapping_cache {
	__u64 owner;              /* a hash of the process and its address space */
	__u64 version;            /* 0 if the cache must not outlive this sample */
	__u64 met_anonymous_code; /* or code in a file that is not ELF */
	__u64 added;
	struct mapping listed[LISTED_MAPPINGS];
};

/* Those of the processes that a CPU ran before its current one, each in the slot of its owner. */
struct parked_caches {
	struct mapping_cache of[1 << PARKED_LIST_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct parked_caches);
} parked_caches SEC(".maps");

struct tabled_mapping {
	__u64 key; /* see table_key; its lowest bit says that the mapping has anonymous code */
	struct mapping mapping;
};

/* A bucket is one cache line, with the newer entry first. */
struct mapping_table {
	struct tabled_mapping buckets[MAPPING_BUCKETS][2];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mapping_table);
} mapping_tables SEC(".maps");

static __always_inline bool is_inside(const struct mapping *mapping, __u64 address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

static __always_inline struct mapping_cache *slot_of_owner(struct parked_caches *parked,
                                                           __u64 owner)
{
	return &parked->of[owner >> (64 - PARKED_LIST_BITS)];
}

/* Makes `cache` that of this owner and version: the one that was parked, or else an empty one. */
VERIFIED_ONCE int switch_mapping_cache(struct mapping_cache *cache, __u64 owner, __u64 version)
{
	__u32 zero = 0;
	struct parked_caches *parked = bpf_map_lookup_elem(&parked_caches, &zero);

	if (!cache || !parked)
		return 0;
	if (cache->version && cache->owner != owner)
		copy_words(slot_of_owner(parked, cache->owner), cache, sizeof(*cache));

	struct mapping_cache *slot = slot_of_owner(parked, owner);

	if (version && slot->owner == owner && slot->version == version) {
		copy_words(cache, slot, sizeof(*cache));
		slot->version = 0;
		return 0;
	}
	cache->owner = owner;
	cache->version = version;
	cache->met_anonymous_code = cache->added = 0;
	for (int i = 0; i < LISTED_MAPPINGS; i++)
		cache->listed[i].start = cache->listed[i].end = 0;
	return 0;
}

/*
 * Stands for the state of an address space. `epoch` must differ for each sample in which there is
 * no version, and stay below 2^63, where versions begin.
 */
static __always_inline __u64 table_key(const struct mapping_cache *cache, __u64 epoch)
{
	return hash_word(cache->owner, cache->version ?: epoch) & ~1ULL;
}

static __always_inline struct tabled_mapping *bucket_for(__u64 key, __u64 address)
{
	__u32 zero = 0;
	struct mapping_table *table = bpf_map_lookup_elem(&mapping_tables, &zero);
	__u64 index = (__u32)(key + (address >> CODE_PAGE_BITS)) % MAPPING_BUCKETS;

	return table && AT_MOST(index, MAPPING_BUCKETS - 1) ? table->buckets[index] : NULL;
}

static __always_inline void list_mapping(struct mapping_cache *cache, const struct mapping *mapping)
{
	cache->listed[cache->added++ % LISTED_MAPPINGS] = *mapping;
}

/* For a mapping that has been looked up by this address. */
static __always_inline void cache_mapping(struct mapping_cache *cache, __u64 epoch, __u64 address,
                                          const struct mapping *mapping, __u64 is_anonymous)
{
	__u64 key = table_key(cache, epoch);
	struct tabled_mapping *bucket = bucket_for(key, address);

	list_mapping(cache, mapping);
	cache->met_anonymous_code |= is_anonymous;
	if (bucket) {
		copy_words(&bucket[1], &bucket[0], sizeof(*bucket));
		bucket[0] =
			(struct tabled_mapping){ .key = key | is_anonymous, .mapping = *mapping };
	}
}

/* Sets *found, unless it gives false. */
static __always_inline bool find_cached_mapping(struct mapping_cache *cache, __u64 epoch,
                                                __u64 address, struct mapping *found)
{
	for (int i = 0; i < LISTED_MAPPINGS; i++) {
		if (is_inside(&cache->listed[i], address)) {
			*found = cache->listed[i];
			return true;
		}
	}

	__u64 key = table_key(cache, epoch);
	const struct tabled_mapping *bucket = bucket_for(key, address);

	for (int i = 0; bucket && i < 2; i++) {
		if ((bucket[i].key & ~1ULL) == key && is_inside(&bucket[i].mapping, address)) {
			*found = bucket[i].mapping;
			cache->met_anonymous_code |= bucket[i].key & 1;
			list_mapping(cache, found);
			return true;
		}
	}
	return false;
}
