/*
 * A thicket sums up samples: a tree of spots for each badge. Its size is bounded: past the bound
 * the lightest lose thread, addresses, process, names and at last inner frames, and no weight.
 * Display thread.
 */
#pragma once

#include "live/index_map.h"
#include "live/pprof/badge.h"
#include "live/pprof/spot.h"

/* The parent of the twigs that are badges. */
#define THICKET_GROUND 0

struct twig {
	uint32_t parent; /* an earlier twig */
	uint32_t term;
	uint64_t samples; /* of the stacks that end here */
	uint64_t weight;
};

struct thicket {
	GArray *twigs;
	struct index_map children;
	GPtrArray *terms;    /* badges and spots, each once */
	GHashTable *indexes; /* of the terms */
};

void thicket_init(struct thicket *thicket);
void thicket_clear(struct thicket *thicket);

/* Takes over a badge or a spot, and gives its index. */
uint32_t thicket_add_term(struct thicket *thicket, GBytes *term);
uint32_t thicket_child(struct thicket *thicket, uint32_t parent, uint32_t term);

static inline struct twig *thicket_twig(const struct thicket *thicket, uint32_t index)
{
	return &g_array_index(thicket->twigs, struct twig, index);
}

static inline GBytes *thicket_term(const struct thicket *thicket, uint32_t twig)
{
	return thicket->terms->pdata[thicket_twig(thicket, twig)->term];
}

/* By twig: what passes through it, as a part of its event's whole. For g_free(). */
uint64_t *thicket_shares(const struct thicket *thicket);

/* These two change every index. The first leaves about half of `limit` twigs, or fewer. */
void thicket_thin(struct thicket *thicket, uint32_t limit);
void thicket_name_late(struct thicket *thicket, bool demangle);
