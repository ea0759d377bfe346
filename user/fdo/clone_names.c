#include "fdo/clone_names.h"

#include <ctype.h>
#include <string.h>

/* Each list ends with NULL. */
static const char *const gcc_suffixes[] = { "constprop", "isra",       "part", "cold",
	                                    "lto_priv",  "localalias", NULL };
static const char *const coroutine_suffixes[] = { "resume", "destroy", "cleanup", "noalloc", NULL };
static const char *const llvm_suffixes[] = { "llvm", "specialized", "memprof", NULL };

/*
 * Takes .SUFFIX or .SUFFIX.NUMBER off the first `length` bytes of a symbol, if they end in one.
 * Only the end will do: Rust's symbols have dots throughout.
 */
static size_t take_suffix(const char *symbol, size_t length, const char *const *suffixes)
{
	size_t end = length;

	while (end && isdigit((unsigned char)symbol[end - 1]))
		end--;
	end = end && end < length && symbol[end - 1] == '.' ? end - 1 : length;
	for (const char *const *suffix = suffixes; *suffix; suffix++) {
		size_t size = strlen(*suffix);

		if (end > size + 1 && symbol[end - size - 1] == '.' &&
		    !strncmp(symbol + end - size, *suffix, size))
			return end - size - 1;
	}
	return length;
}

static size_t take_suffixes(const char *symbol, size_t length, const char *const *suffixes)
{
	for (size_t shorter; (shorter = take_suffix(symbol, length, suffixes)) < length;)
		length = shorter;
	return length;
}

size_t gcc_original_length(const char *symbol)
{
	return take_suffixes(symbol, strlen(symbol), gcc_suffixes);
}

/* ThinLTO may rename a coroutine before it is split, and a part of it afterwards. */
size_t llvm_original_length(const char *symbol)
{
	size_t length = take_suffixes(symbol, strlen(symbol), llvm_suffixes);

	return take_suffixes(symbol, take_suffix(symbol, length, coroutine_suffixes),
	                     llvm_suffixes);
}

bool is_coroutine_part(const char *symbol)
{
	size_t length = take_suffixes(symbol, strlen(symbol), llvm_suffixes);

	return take_suffix(symbol, length, coroutine_suffixes) < length;
}
