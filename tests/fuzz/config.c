/* A config file, through its grammar and its keys to --show-config. */
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	g_autofree char *path = fuzz_put_file("config", data, size);

	fuzz_settings((char *[]){ "ktop", "--show-config", "--config", path, NULL });
}
