/*
 * Reads the memory of another process, which may hold anything. A read can block on a page of a
 * file system that hangs, so this is for worker threads, one at a time for each process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_memory;

/*
 * Opens the process that had this pid at `time`, through one of its threads. It never reads a later
 * owner of the pid, nor a program that the process runs after this call. Sets errno if it fails.
 */
struct process_memory *process_memory_open(pid_t pid, pid_t tid, uint64_t time);

/* For memory that was saved. */
typedef bool process_memory_reader(void *context, uint64_t address, void *bytes, size_t size);
struct process_memory *process_memory_new(process_memory_reader *read, void *context);

/* A second handle on the same memory, for another thread. Any thread may ask for it. */
struct process_memory *process_memory_clone(const struct process_memory *memory);

void process_memory_close(struct process_memory *memory);

/*
 * False unless all bytes are there. Reads also fail while the process has used up its allowance for
 * this second, which ends any loop over its data.
 */
bool process_memory_read(struct process_memory *memory, uint64_t address, void *bytes, size_t size);

/*
 * Between these two, a small read may get what its page held at an earlier read. That spares most
 * system calls for objects that point at each other, and that do not change meanwhile.
 */
void process_memory_keep_pages(struct process_memory *memory);
void process_memory_drop_pages(struct process_memory *memory);

/* These give 0 for what cannot be read. */
uint64_t process_memory_u64(struct process_memory *memory, uint64_t address);
uint32_t process_memory_u32(struct process_memory *memory, uint64_t address);

/* A copy of `size` bytes with a NUL after them, or NULL. The caller bounds `size`. */
void *process_memory_dup(struct process_memory *memory, uint64_t address, size_t size);

/* A copy of a string that ends with a NUL within `size_max` bytes, or NULL. */
char *process_memory_string(struct process_memory *memory, uint64_t address, size_t size_max);

/* Whether the process has exited or run exec. */
bool process_memory_is_gone(const struct process_memory *memory);

/* Whether reads fail for now, because of the allowance or of other threads that hang. */
bool process_memory_is_throttled(struct process_memory *memory);
