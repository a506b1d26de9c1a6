/*
 * A hash table of rules, each for a run of keys. A run lies within one block of 2^shift keys, and
 * is found by that block. So the rows of a piece of code share a cache line, and an address that is
 * new has mostly been answered for by a neighbour. A cache always has the same shift. Collector
 * thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "symbols/unwind/unwind_rule.h"

#define RULE_KEY_BITS 56
#define RULE_SHIFT_MAX 7

struct cached_rule {
	uint64_t first : RULE_KEY_BITS;
	uint64_t size : RULE_SHIFT_MAX + 1; /* 0 in an empty slot */
	struct rule rule;
};

struct rule_cache {
	struct cached_rule *slots; /* open addressing, at most half full */
	uint32_t mask;
	uint32_t count;
};

void rule_cache_init(struct rule_cache *cache);
void rule_cache_clear(struct rule_cache *cache);

/* For a run whose keys have no rule yet. At its largest size the cache is emptied first. */
void rule_cache_add(struct rule_cache *cache, unsigned int shift, struct cached_rule run);

/* The run that holds the key; or an empty slot, whose rule is RULE_UNSEEN. */
static inline struct cached_rule *rule_cache_find(const struct rule_cache *cache,
						  unsigned int shift, uint64_t key)
{
	for (uint32_t at = hash_slot(key >> shift, cache->mask);; at++) {
		struct cached_rule *slot = &cache->slots[at & cache->mask];

		if (key - (uint64_t)slot->first < slot->size || !slot->size)
			return slot;
	}
}
