/* A command line, with a word on each line. */
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strdup_printf("ktop\n%.*s", (int)size, (const char *)data);
	g_auto(GStrv) argv = g_strsplit(text, "\n", -1);

	fuzz_settings(argv);
}
