/*
 * Numbers are LEB128, but for GUIDs and checksums, which have 8 bytes.
 *
 *   descriptor = GUID, checksum, size of the name, name
 *   node       = GUID, number of probes, number of inlined calls, probes, inlined calls
 *   call       = index of its probe, node
 *   probe      = index, byte of flags, distance from the probe before, discriminator if flagged
 *
 * The first distance in a tree is from the symbol that has the function's name. If the code is
 * under another symbol, the tree begins with a sentinel: a probe with that symbol's GUID for a
 * distance.
 */
#include "fdo/probe_section.h"

#include <string.h>

#include "base/units.h"

#define MAX_NAME_SIZE (64 * KIB)
#define MAX_INLINE_DEPTH 512
#define MAX_TREE_ITEMS (1U << 24)

#define DAMAGED "; the file is damaged, or from a newer clang than tallyprof knows"

enum {
	PROBE_TYPE = 0x0f, /* 0 for a block, 1 for an indirect call, 2 for a direct one */
	PROBE_LAST_TYPE = 2,
	PROBE_IS_SENTINEL = 0x20,
	PROBE_HAS_DISCRIMINATOR = 0x40,
	PROBE_HAS_DISTANCE = 0x80,
};

static struct error *check_complete(const struct cursor *section)
{
	return section->overrun ? error_new("a record is cut short" DAMAGED) : NULL;
}

struct error *probe_descriptor_read(struct cursor *section, struct probe_descriptor *out)
{
	out->guid = cursor_uint(section, 8);
	out->checksum = cursor_uint(section, 8);
	out->name_size = cursor_uleb(section);
	out->name = (const char *)cursor_bytes(section, out->name_size);
	TRY(check_complete(section));
	if (out->name_size > MAX_NAME_SIZE)
		return error_new("a function's name is over %s, which is the limit",
		                 format_size(MAX_NAME_SIZE).text);
	if (!out->name_size || memchr(out->name, '\0', out->name_size))
		return error_new("a function's name is empty or holds a NUL" DAMAGED);
	return NULL;
}

/* A number that is too large for 32 bits stays too large for a profile. */
static uint32_t read_number(struct cursor *section)
{
	uint64_t number = cursor_uleb(section);

	return number < UINT32_MAX ? number : UINT32_MAX;
}

static struct error *check_room(const struct probe_tree *tree)
{
	if (tree->nodes.len + tree->probes.len < MAX_TREE_ITEMS)
		return NULL;
	return error_new("a function has over %u probes and inlined calls, which is the limit",
	                 MAX_TREE_ITEMS);
}

static struct error *read_probe(struct cursor *section, struct probe_tree *tree, uint32_t node)
{
	struct probe probe = { .node = node, .index = read_number(section) };
	unsigned flags = cursor_uint(section, 1);

	TRY(check_complete(section));
	if ((flags & PROBE_TYPE) > PROBE_LAST_TYPE)
		return error_new("a probe has the unknown type %u" DAMAGED, flags & PROBE_TYPE);
	if (flags & PROBE_IS_SENTINEL) {
		if (node || tree->probes.len ||
		    (flags & (PROBE_HAS_DISTANCE | PROBE_HAS_DISCRIMINATOR)))
			return error_new("a sentinel probe is out of place" DAMAGED);
		tree->symbol = cursor_uint(section, 8);
		return NULL;
	}
	if (!(flags & PROBE_HAS_DISTANCE))
		return error_new(
			"its probes have absolute addresses, as clang 15 and older write them; "
			"build with a later clang, or without -fpseudo-probe-for-profiling");
	probe.offset = tree->probes.len ? tree->probes.at[tree->probes.len - 1].offset : 0;
	probe.offset += cursor_sleb(section);
	probe.discriminator = flags & PROBE_HAS_DISCRIMINATOR ? read_number(section) : 0;
	probe.is_call = flags & PROBE_TYPE;
	vec_push(&tree->probes, probe);
	return check_room(tree);
}

static struct error *read_node(struct cursor *section, struct probe_tree *tree,
                               struct probe_node node, int depth)
{
	uint32_t index = tree->nodes.len;

	if (depth > MAX_INLINE_DEPTH)
		return error_new("its inlining is over %d calls deep, which is the limit",
		                 MAX_INLINE_DEPTH);
	node.guid = cursor_uint(section, 8);
	vec_push(&tree->nodes, node);
	TRY(check_room(tree));

	uint64_t probes = cursor_uleb(section), calls = cursor_uleb(section);

	while (probes--)
		TRY(read_probe(section, tree, index));
	while (calls-- && !section->overrun) {
		struct probe_node callee = { .caller = index, .call = read_number(section) };

		TRY(read_node(section, tree, callee, depth + 1));
	}
	return check_complete(section);
}

struct error *probe_tree_read(struct cursor *section, struct probe_tree *tree)
{
	tree->symbol = cursor_uint_at(*section, 0, 8);
	tree->nodes.len = tree->probes.len = 0;
	return read_node(section, tree, (struct probe_node){ 0 }, 0);
}

void probe_tree_free(struct probe_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->probes);
}
