/* A config file, through its grammar and its keys to --show-config. */
#include "tests/fuzz/support/fuzz.h"

FUZZ(data, size)
{
	g_autofree char *path = fuzz_put_file("config", data, size);

	fuzz_settings((char *[]){ "ktop", "--show-config", "--config", path, NULL });
}
