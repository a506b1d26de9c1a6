/* The kernel watch knows which module each kernel address belongs to right now. Collector thread.
 */
#pragma once

#include "live/collect/requests.h"

struct kernel_watch;

struct kernel_watch *kernel_watch_new(struct requests *requests);
void kernel_watch_free(struct kernel_watch *watch);

/* Starts loading names, ahead of the first sample that needs them. */
void kernel_watch_start(struct kernel_watch *watch);

/* Takes a record of kind KSYMBOL. */
void kernel_watch_follow(struct kernel_watch *watch, const struct record *record);

/* At the end of each slice. */
void kernel_watch_tick(struct kernel_watch *watch, uint64_t time);

/* The frame's module is of kind MODULE_KERNEL, and the watch sees to its loading. */
struct frame kernel_watch_frame(struct kernel_watch *watch, uint64_t address);
