/* A pprof file, through the binder and the history to a report. */
#include "tests/fuzz/support/fuzz.h"

FUZZ(data, size)
{
	if (memchr(data, 0, size))
		fuzz_document(data, size);
}
