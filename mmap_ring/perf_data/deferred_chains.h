/*
 * With attr.defer_callchain, a sample has a cookie in place of its user frames. They follow in a
 * record of their own when the task leaves the kernel, once for all samples with that cookie. A
 * chain is kept from when that record is read until its time has come. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/record_splitter.h"
#include "mmap_ring/record.h"

#define PERF_RECORD_DEFERRED_CHAIN 22

GHashTable *deferred_chains_new(void);

void deferred_chains_add(GHashTable *chains, const struct raw_record *record);
void deferred_chains_remove(GHashTable *chains, const struct raw_record *record);

/* Gives a sample the chain of its cookie, until that is removed. False if there is none. */
bool deferred_chains_complete(GHashTable *chains, uint32_t max_stack, struct sample_record *sample);
