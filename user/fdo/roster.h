/* The functions of a build, with the evidence by which each can be recognized in another build. */
#pragma once

#include "base/string_pool.h"
#include "symbolize/image.h"

/* A function as one unit has it. Its text is in the pool, and is empty where it is unknown. */
struct roster_entry {
	uint32_t name, unit;
	uint32_t next_of_name, next_of_family; /* entries, or NOT_FOUND */
	uint32_t file, line;
	/* Hashes. An entry can only be the same function as one of its own family. */
	uint64_t family;
	uint64_t scope; /* Rust: its namespaces, without the numbers of impl blocks; 0 if unknown */
	uint64_t numbering; /* Rust: those numbers */
};

struct roster_name {
	uint32_t name, first;
	uint64_t checksum; /* from its pseudo-probes; 0 if it has none */
};

struct roster_family {
	uint64_t family;
	uint32_t first;
};

struct roster_unit {
	uint64_t unit;
	uint64_t contents; /* a hash of the families of its functions, in any order */
};

struct roster {
	struct strings *text; /* which several rosters share */
	TABLE(struct roster_entry) entries;
	TABLE(struct roster_name) names;
	TABLE(struct roster_family) families;
	TABLE(struct roster_unit) units;
};

void roster_init(struct roster *roster, struct strings *text);
void roster_free(struct roster *roster);
/* Adds a binary's functions. Fails if it has neither debug information nor pseudo-probes. */
struct error *roster_add(struct roster *roster, struct image *image, struct notes *notes);

/* NULL if the build has no function of this name. */
const struct roster_name *roster_find(const struct roster *roster, uint32_t name);
/* The first entry of a family, or NOT_FOUND. */
uint32_t roster_family(const struct roster *roster, uint64_t family);
uint64_t roster_unit_contents(const struct roster *roster, const struct roster_entry *entry);
