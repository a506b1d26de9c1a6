/* Trees that grow over several queries. Display thread. */
#pragma once

#include "live/query/query.h"

static inline bool tree_is_of_self(enum tree_direction direction)
{
	return direction == TREE_SELF_CALLERS || direction == TREE_SELF_PATHS;
}

/* Like query_trees(), but adds to those of `trees` that are not NULL. */
void trees_grow(struct history *history, const struct query *query, enum tree_direction direction,
		const struct row *rows, size_t count, struct tree **trees);

/*
 * Merges the branches that weigh `threshold` or less into NAME_RARE, and with them whatever the
 * tree lacks of weighing `whole` in so many `samples`.
 */
void tree_fold(struct tree *root, uint64_t threshold, uint64_t whole, uint64_t samples);
