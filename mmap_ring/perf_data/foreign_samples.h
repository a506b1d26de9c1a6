/*
 * Samples from another architecture. The unwinder knows only this one's registers, so their stacks
 * go by frame pointers alone. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

enum recorded_arch {
	RECORDED_NATIVE,
	RECORDED_X86,
	RECORDED_ARM64,
	RECORDED_OTHER, /* whose callchains are not known to be sound */
};

/* `machine` is as uname has it. NULL is taken for this machine's. */
enum recorded_arch recorded_arch_of(const char *machine);

/* Whether the samples of a foreign event will have their user frames. */
bool foreign_event_has_stacks(enum recorded_arch arch, const struct perf_event_attr *attr);

/* Takes what can be used of its registers and stack dump, and drops them. `room` is for frames. */
void foreign_sample_adapt(enum recorded_arch arch, const struct perf_event_attr *attr,
			  struct sample_record *sample, GArray *room);
