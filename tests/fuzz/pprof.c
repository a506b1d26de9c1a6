/* A pprof file, through the importer and the history to a report. */
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	if (memchr(data, 0, size))
		fuzz_profile(data, size);
}
