/*
 * Tracks which code was at each kernel address at the time of a sample. _stext.._etext never
 * changes. Any other address is given to a module or BPF program only on proof that it was there at
 * that time, and otherwise to a pending lookup. Collector thread.
 */
#pragma once

#include "live/track/load_requests.h"

struct kernel_tracker;

struct kernel_tracker *kernel_tracker_new(struct load_requests *requests, bool local);
void kernel_tracker_free(struct kernel_tracker *tracker);

/* For a recording, before its records. It takes NULL. */
void kernel_tracker_set_release(struct kernel_tracker *tracker, const char *release);

/* Starts loading names, ahead of the first sample that needs them. */
void kernel_tracker_start(struct kernel_tracker *tracker, bool has_all_ksymbols);

/* Takes a record of kind KSYMBOL or LOST_TRACKING, or a recording's MMAP of the kernel. */
void kernel_tracker_follow(struct kernel_tracker *tracker, const struct record *record);

/* At the end of each slice. */
void kernel_tracker_tick(struct kernel_tracker *tracker, uint64_t time);

/* Sends the lookup that parked samples have begun since that tick, which may have been the last. */
void kernel_tracker_flush(struct kernel_tracker *tracker);

/* A synthetic address for a kernel frame that /proc gives only by name. */
uint64_t kernel_tracker_named_address(struct kernel_tracker *tracker, const char *text);

/*
 * The frame's module is of kind MODULE_KERNEL, and the tracker has it loaded. It is valid until the
 * next record or tick.
 */
struct frame kernel_tracker_frame(struct kernel_tracker *tracker, uint64_t address, uint64_t time);
