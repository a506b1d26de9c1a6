/*
 * A life is one process from its fork to its exit, through any execs. The collector keeps it up to
 * date; the display may read `short_lived`, which is known only after the samples. An atomic rc
 * box.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "config/settings.h"

#define COMM_SIZE 64
#define SHORT_LIFE (10 * NSEC_PER_SEC)

struct life {
	uint64_t born;	      /* 0 if that was before ktop */
	char comm[COMM_SIZE]; /* of its first thread; empty while unknown */
	unsigned int renames;
	atomic_bool short_lived;
};

static inline struct life *life_ref(struct life *life)
{
	return life ? g_atomic_rc_box_acquire(life) : NULL;
}

static inline void life_unref(struct life *life)
{
	if (life)
		g_atomic_rc_box_release(life);
}

static inline void life_rename(struct life *life, const char *comm)
{
	g_strlcpy(life->comm, comm, sizeof(life->comm));
	life->renames++;
}
