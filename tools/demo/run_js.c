/* run_js SCRIPT SEED ROUNDS: runs a script in Duktape, and prints what its main() returns. */
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

int main(int argc, char **argv)
{
	static char source[1 << 16];
	FILE *script = argc == 4 ? fopen(argv[1], "r") : NULL;

	if (!script) {
		fputs("usage: run_js SCRIPT SEED ROUNDS\n", stderr);
		return 2;
	}

	size_t size = fread(source, 1, sizeof(source), script);
	duk_context *js = duk_create_heap_default();
	int failed = duk_peval_lstring(js, source, size);

	fclose(script);
	if (!failed) {
		duk_get_global_string(js, "main");
		duk_push_number(js, strtod(argv[2], NULL));
		duk_push_number(js, strtod(argv[3], NULL));
		failed = duk_pcall(js, 2);
	}
	puts(duk_safe_to_string(js, -1));
	duk_destroy_heap(js);
	return failed;
}
