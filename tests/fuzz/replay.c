/* A perf.data or its pipe form, through the collector and the history to a report. */
#include "mmap_ring/perf_data/perf_data.h"
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	static const char *const flags[] = {
		"-g",
		"--format json --sort comm,pid,tid,cpu,dso,sym,cgroup",
		"--trace",
		"--format pprof",
		"--format folded",
	};

	if (size >= PERF_DATA_MAGIC_SIZE && perf_data_has_magic(data))
		fuzz_report(flags[size % G_N_ELEMENTS(flags)], data, size);
}
