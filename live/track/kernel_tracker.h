/*
 * The kernel watch knows what held each kernel address at a sample's time. The core's text never
 * changes. Any other address goes to a tenant only on proof that it was there, and else to an
 * inquiry. Collector thread.
 */
#pragma once

#include "live/track/load_requests.h"

struct kernel_tracker;

struct kernel_tracker *kernel_tracker_new(struct load_requests *requests, bool local);
void kernel_tracker_free(struct kernel_tracker *tracker);

/* Starts loading names, ahead of the first sample that needs them. */
void kernel_tracker_start(struct kernel_tracker *tracker, bool has_all_ksymbols);

/* Takes a record of kind KSYMBOL or LOST_TRACKING, or a recording's MMAP of the kernel. */
void kernel_tracker_follow(struct kernel_tracker *tracker, const struct record *record);

/* At the end of each slice. */
void kernel_tracker_tick(struct kernel_tracker *tracker, uint64_t time);

/* An address that stands for a frame as /proc names it. See quotes.h. */
uint64_t kernel_tracker_quote(struct kernel_tracker *tracker, const char *text);

/*
 * The frame's module is of kind MODULE_KERNEL, and the watch sees to its loading. It holds until
 * the next record or tick.
 */
struct frame kernel_tracker_frame(struct kernel_tracker *tracker, uint64_t address, uint64_t time);
