/* A jit-PID.dump. */
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	fuzz_jit(true, data, size);
}
