#include <linux/perf_event.h>

#include "tests/fuzz/support/fuzz.h"

static void touch_sample(const struct sample_record *sample, unsigned int registers)
{
	fuzz_touch(sample->kernel_chain.addresses, sample->kernel_chain.count * sizeof(uint64_t));
	fuzz_touch(sample->user_chain.addresses, sample->user_chain.count * sizeof(uint64_t));
	if (sample->registers)
		fuzz_touch(sample->registers, registers * sizeof(uint64_t));
	fuzz_touch(sample->stack, sample->stack_size);
	fuzz_touch(sample->raw, sample->raw_size);
	fuzz_touch(sample->branches, sample->branch_count * sizeof(*sample->branches));
}

void fuzz_touch_record(const struct record *record, unsigned int registers)
{
	if (record->kind == RECORD_SAMPLE)
		touch_sample(&record->sample, registers);
	if (record->kind == RECORD_MMAP) {
		fuzz_touch_text(record->mmap.path);
		fuzz_touch(record->mmap.build_id, record->mmap.build_id_size);
	}
	if (record->kind == RECORD_COMM)
		fuzz_touch_text(record->comm.name);
	if (record->kind == RECORD_KSYMBOL)
		fuzz_touch_text(record->ksymbol.name);
	if (record->kind == RECORD_CGROUP)
		fuzz_touch_text(record->cgroup.path);
}
