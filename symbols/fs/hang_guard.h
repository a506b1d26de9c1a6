/*
 * A file system that hangs blocks every thread that touches it. So threads are counted while they
 * are in a file system, and no file is opened in one that already holds too many. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* More threads than ever work in one file system at once, unless some hang. */
#define FS_THREADS_MAX 16

/* A file system's device number, or another id for it. 0 guards nothing. */
typedef uint64_t fs_hang_guard;

fs_hang_guard fs_hang_guard_enter(uint64_t fs);
void fs_hang_guard_leave(fs_hang_guard fs);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(fs_hang_guard, fs_hang_guard_leave, 0)

/* Counts this thread as inside the file system until the end of the block. */
#define FS_HANG_GUARD(fs) g_auto(fs_hang_guard) guard G_GNUC_UNUSED = fs_hang_guard_enter(fs)

/* If it returns true, errno is ETIMEDOUT. */
bool fs_is_hung(uint64_t fs);

/* The device that an open file is on. It does not call into the file system. */
uint64_t fs_device_of(int fd);
