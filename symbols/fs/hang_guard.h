/*
 * A file system that hangs keeps every thread that touches it. So a thread notes its visit, and
 * no file is opened where too many have not come back. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* More than ever work at once, unless some hang. */
#define FS_THREADS_MAX 16

/* A place is a device number, or what else stands for one file system. 0 is nowhere. */
typedef uint64_t fs_hang_guard;

fs_hang_guard fs_hang_guard_enter(uint64_t fs);
void fs_hang_guard_leave(fs_hang_guard fs);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(fs_hang_guard, fs_hang_guard_leave, 0)

/* Lasts to the end of the block. */
#define FS_HANG_GUARD(fs) g_auto(fs_hang_guard) guard G_GNUC_UNUSED = fs_hang_guard_enter(fs)

/* If it is, errno is ETIMEDOUT. */
bool fs_is_hung(uint64_t fs);

/* The device that an open file is on, without a question to its file system. */
uint64_t fs_device_of(int fd);
