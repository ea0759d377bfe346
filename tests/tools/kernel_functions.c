/*
 * kernel_functions FILE: prints "OFFSET NAME" for each function of a vmlinux or a module, with the
 * offset that a capture has for its start.
 */
#include <inttypes.h>
#include <stdio.h>

#include "exit_status.h"
#include "symbolize/image.h"

static void print_function(const char *name, struct symbol_extent extent, void *context)
{
	const struct image *image = context;

	printf("%" PRIu64 " %s\n", extent.start - image->kernel_text, name);
}

static struct error *list_functions(const char *path)
{
	AUTO(image) image = NULL;

	TRY(image_open(path, NULL, NULL, &image));
	symtab_visit(image->symbols, print_function, image);
	symtab_visit_aliases(image->symbols, print_function, image);
	return NULL;
}

int main(int argc, char **argv)
{
	return exit_status(argc == 2 ? list_functions(argv[1]) : error_new("wrong arguments"));
}
