/*
 * The kernel watch knows what held each kernel address at a sample's time. The core's text never
 * changes. Any other address goes to a tenant only on proof that it was there, and else to an
 * inquiry. Collector thread.
 */
#pragma once

#include "live/track/requests.h"

struct kernel_watch;

struct kernel_watch *kernel_watch_new(struct requests *requests);
void kernel_watch_free(struct kernel_watch *watch);

/* Starts loading names, ahead of the first sample that needs them. */
void kernel_watch_start(struct kernel_watch *watch, bool hears_all);

/* Takes a record of kind KSYMBOL or LOST_TRACKING, or a recording's MMAP of the kernel. */
void kernel_watch_follow(struct kernel_watch *watch, const struct record *record);

/* At the end of each slice. */
void kernel_watch_tick(struct kernel_watch *watch, uint64_t time);

/* An address that stands for a frame as /proc names it. See quotes.h. */
uint64_t kernel_watch_quote(struct kernel_watch *watch, const char *text);

/*
 * The frame's module is of kind MODULE_KERNEL, and the watch sees to its loading. It holds until
 * the next record or tick.
 */
struct frame kernel_watch_frame(struct kernel_watch *watch, uint64_t address, uint64_t time);
