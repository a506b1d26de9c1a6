/*
 * One process from its fork to its exit, through any execs. The collector keeps it up to date. The
 * display may read `short_lived`, which is known only after the samples were taken. It is reference
 * counted, as a GLib atomic rc box.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "config/settings.h"

#define COMM_SIZE 64
#define SHORT_LIFETIME (10 * NSEC_PER_SEC)

struct process_lifetime {
	uint64_t start_time;  /* 0 if it was running before ktop */
	char comm[COMM_SIZE]; /* of its first thread; empty while unknown */
	unsigned int renames;
	atomic_bool short_lived;
};

static inline struct process_lifetime *lifetime_ref(struct process_lifetime *lifetime)
{
	return lifetime ? g_atomic_rc_box_acquire(lifetime) : NULL;
}

static inline void lifetime_unref(struct process_lifetime *lifetime)
{
	if (lifetime)
		g_atomic_rc_box_release(lifetime);
}

static inline void lifetime_rename(struct process_lifetime *lifetime, const char *comm)
{
	g_strlcpy(lifetime->comm, comm, sizeof(lifetime->comm));
	lifetime->renames++;
}
