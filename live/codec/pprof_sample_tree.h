/*
 * A sample tree sums up samples: a tree of spots for each badge. Its size is bounded: past the
 * bound the lightest lose thread, addresses, process, names and at last inner frames, and no
 * weight. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/codec/pprof_frame.h"
#include "live/codec/pprof_label_set.h"

/* The parent of the twigs that are badges. */
#define SAMPLE_TREE_GROUND 0

struct twig {
	uint32_t parent; /* an earlier twig */
	uint32_t term;
	uint64_t samples; /* of the stacks that end here */
	uint64_t weight;
	uint64_t cpu_time;
};

struct sample_tree {
	GArray *twigs;
	struct index_map children;
	GPtrArray *terms;    /* badges and spots, each once */
	GHashTable *indexes; /* of the terms */
};

void sample_tree_init(struct sample_tree *tree);
void sample_tree_clear(struct sample_tree *tree);

/* Takes over a badge or a spot, and gives its index. */
uint32_t sample_tree_add_term(struct sample_tree *tree, GBytes *term);
uint32_t sample_tree_child(struct sample_tree *tree, uint32_t parent, uint32_t term);

static inline struct twig *sample_tree_twig(const struct sample_tree *tree, uint32_t index)
{
	return &g_array_index(tree->twigs, struct twig, index);
}

static inline GBytes *sample_tree_term(const struct sample_tree *tree, uint32_t twig)
{
	return tree->terms->pdata[sample_tree_twig(tree, twig)->term];
}

/* By twig: what passes through it, as a part of its event's whole. For g_free(). */
uint64_t *sample_tree_shares(const struct sample_tree *tree);

/* These two change every index. The first leaves about half of `limit` twigs, or fewer. */
void sample_tree_thin(struct sample_tree *tree, uint32_t limit);
void sample_tree_name_late(struct sample_tree *tree, bool demangle);
