#include "config/base/index_map.h"

#include <glib.h>

#include "config/base/huge_pages.h"

#define SLOTS_MIN 256

void index_map_clear(struct index_map *map)
{
	g_free(map->slots);
	*map = (struct index_map){};
}

void index_map_reset(struct index_map *map)
{
	if (!map->slots || !++map->generation)
		index_map_clear(map);
	else
		map->room = (map->mask + 1) / 2;
}

void index_map_grow(struct index_map *map)
{
	struct index_map old = *map;
	uint32_t slots = old.slots ? 2 * (old.mask + 1) : SLOTS_MIN;

	*map = (struct index_map){ huge_pages_alloc0(slots, sizeof(struct index_slot)), slots - 1,
				   slots / 2, 1 };
	for (uint32_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].generation == old.generation)
			*index_map_at(map, old.slots[i].key) = old.slots[i].index;
	g_free(old.slots);
}
