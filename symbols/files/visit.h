/*
 * A file system that hangs keeps every thread that touches it. So a thread notes its visit, and
 * no file is opened where too many have not come back. Any thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* More than ever work at once, unless some hang. */
#define VISITORS_MAX 16

/* A place is a device number, or what else stands for one file system. 0 is nowhere. */
typedef uint64_t visit;

visit visit_begin(uint64_t place);
void visit_end(visit place);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(visit, visit_end, 0)

/* Lasts to the end of the block. */
#define VISIT(place) g_auto(visit) stay G_GNUC_UNUSED = visit_begin(place)

/* If it is, errno is ETIMEDOUT. */
bool visit_is_futile(uint64_t place);

/* The device that an open file is on, without a question to its file system. */
uint64_t visit_place_of(int fd);
