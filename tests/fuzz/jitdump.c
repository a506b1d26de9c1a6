/* A jit-PID.dump. */
#include "tests/fuzz/support/fuzz.h"

FUZZ(data, size)
{
	fuzz_jit(true, data, size);
}
