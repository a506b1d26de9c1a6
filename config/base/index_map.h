/*
 * A map from 64-bit keys to indexes, for the paths that run once a sample or once a frame. Start
 * with a zeroed struct. One thread at a time.
 */
#pragma once

#include <stdint.h>

#define INDEX_NONE UINT32_MAX

struct index_slot {
	uint64_t key;
	uint32_t index;
	uint32_t generation; /* the slot is empty unless this is the map's */
};

struct index_map {
	struct index_slot *slots;
	uint32_t mask;
	uint32_t room;
	uint32_t generation;
};

void index_map_clear(struct index_map *map);

/* Empties the map at no cost, and keeps its memory. */
void index_map_reset(struct index_map *map);

void index_map_grow(struct index_map *map);

static inline uint32_t hash_word(uint64_t word)
{
	return (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Where to start in a table of `mask` + 1 slots. The hash's low bits would bunch up near keys. */
static inline uint32_t hash_slot(uint64_t word, uint32_t mask)
{
	return hash_word(word) * ((uint64_t)mask + 1) >> 32;
}

/* INDEX_NONE for a key that the map lacks. */
static inline uint32_t index_map_find(const struct index_map *map, uint64_t key)
{
	for (uint32_t at = hash_slot(key, map->mask); map->slots; at++) {
		const struct index_slot *slot = &map->slots[at & map->mask];

		if (slot->generation != map->generation)
			break;
		if (slot->key == key)
			return slot->index;
	}
	return INDEX_NONE;
}

/* Where the key's index is kept, until the next call. A new key has INDEX_NONE there. */
static inline uint32_t *index_map_at(struct index_map *map, uint64_t key)
{
	if (!map->room)
		index_map_grow(map);
	for (uint32_t at = hash_slot(key, map->mask);; at++) {
		struct index_slot *slot = &map->slots[at & map->mask];

		if (slot->generation != map->generation) {
			*slot = (struct index_slot){ key, INDEX_NONE, map->generation };
			map->room--;
			return &slot->index;
		}
		if (slot->key == key)
			return &slot->index;
	}
}
