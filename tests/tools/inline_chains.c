/*
 * inline_chains BINARY: for each hexadecimal address on standard input, prints one line: the
 * address, then " NAME FILE:LINE" for each frame, innermost first.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "exit_status.h"
#include "symbolize/image.h"

static struct error *print_chains(const char *path)
{
	AUTO(image) image = NULL;
	AUTO(debuginfo) info = NULL;
	struct source_stack stack = { 0 };
	char line[64];

	TRY(image_open(path, NULL, NULL, &image));
	TRY(image_open_debuginfo(image, &info));
	while (info && fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, NULL, 16);
		bool found = debuginfo_lookup(info, address, &stack);

		printf("0x%" PRIx64, address);
		for (size_t i = found ? stack.frames.len : 0; i-- > 0;) {
			const struct source_frame *frame = &stack.frames.at[i];
			const char *file = debuginfo_file_name(info, &stack, frame->file);
			const char *symbol =
				i ? NULL : symtab_lookup(image->symbols, address, NULL);

			printf(" %s %s:%u", symbol ? symbol : frame->name,
			       file ? path_base(file) : "??", frame->line);
		}
		putchar('\n');
	}
	vec_free(&stack.frames);
	return NULL;
}

int main(int argc, char **argv)
{
	return exit_status(argc == 2 ? print_chains(argv[1]) : error_new("wrong arguments"));
}
