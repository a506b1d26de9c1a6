/*
 * Gives each sample of a clock or of cycles the CPU time that it stands for. Samples alone cannot
 * tell that: the kernel shortens the period of cycles until a program that works in bursts has the
 * rate of a busy one. So the kernel's count of each sampled process's time is read, and the
 * process's samples in a slice share it by their periods. Collector thread.
 *
 * An event that excludes user or kernel code shares only the other part. With -C, a task's clock
 * serves only if it may run nowhere else; other tasks share the rest of those CPUs' busy time. With
 * -G or -u, a process that ended unread has only its periods.
 */
#pragma once

#include "live/cputime/cpu_meter.h"
#include "live/track/tasks.h"
#include "mmap_ring/sampler.h"

struct cpu_time;

/*
 * Reads the clocks at the start of the run. For a file, `sampler` and `meter` are NULL, and times
 * are only estimated.
 */
struct cpu_time *cpu_time_new(const struct sampling *sampling, struct sampler *sampler,
			      const struct settings *settings, const struct tasks *tasks,
			      const struct cpu_meter *meter, uint64_t start);
void cpu_time_free(struct cpu_time *cpu_time);

/* Each sample of the open slice, as it arrives. */
void cpu_time_add_sample(struct cpu_time *cpu_time, const struct record *record,
			 const struct thread_identity *identity, const struct slice *slice);

/* Samples of the event `lost`, which may be EVENT_ANY, were lost in this time. */
void cpu_time_add_loss(struct cpu_time *cpu_time, uint16_t lost, uint64_t from, uint64_t to);

/* Reads clocks, once all samples from before `drained` are in. Slices before `open` are closed. */
void cpu_time_update(struct cpu_time *cpu_time, const struct slice *open, uint64_t drained);

/* Sets the CPU time of a sealed slice's entries. Slices come in order, after an update. */
void cpu_time_share_out(struct cpu_time *cpu_time, struct slice *slice);

/* Call it now and then, to forget tasks that have exited. */
void cpu_time_sweep(struct cpu_time *cpu_time);
