/* A perf-PID.map. */
#include "tests/fuzz/support/fuzz.h"

FUZZ(data, size)
{
	fuzz_jit(false, data, size);
}
