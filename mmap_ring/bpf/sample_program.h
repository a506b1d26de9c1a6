/*
 * A BPF program that runs at each sample of the events it is attached to. It looks the sampled
 * process up in a table, and passes one that is there to the handler in the slot that its entry
 * names. The handler writes a record to an output event, and then the kernel writes the sample.
 *
 * Loading takes tens of milliseconds, and is for workers, one at a time. The rest is for any
 * thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "mmap_ring/bpf/ring_stub.h"

struct sample_program;

/* Loads the maps and the program that events attach, but no handler. The error names the cure. */
struct sample_program *sample_program_load(GBytes *bytes, GError **error);
void sample_program_free(struct sample_program *program);

/* Loads the object's program `name` into a slot, unless the slot is filled. */
bool sample_program_load_handler(struct sample_program *program, unsigned int slot,
				 const char *name, GError **error);

/* What to give to PERF_EVENT_IOC_SET_BPF: see ring_stub_load(). It takes under a millisecond. */
int sample_program_load_stub(const struct sample_program *program, unsigned int channel,
			     bool marks);

/* Makes an output a PERF_COUNT_SW_BPF_OUTPUT event, or nothing if `fd` is -1. */
bool sample_program_set_output(struct sample_program *program, unsigned int index, int fd);

/* What the object's iterator over tasks writes; NULL if the kernel refuses it. It may load that. */
GBytes *sample_program_iterate(struct sample_program *program);

/* `entry` has the size of the table's values. Fails if the table is full. */
bool sample_program_set_process(struct sample_program *program, pid_t pid, const void *entry);
void sample_program_remove_process(struct sample_program *program, pid_t pid);
