#include "symbols/unwind/rule_cache.h"

#include "config/base/huge_pages.h"

#define SLOTS_MIN 128
#define SLOTS_MAX (1 << 19)

static void allocate(struct rule_cache *cache, size_t slots)
{
	*cache = (struct rule_cache){ huge_pages_alloc0(slots, sizeof(struct cached_rule)),
				      slots - 1, 0 };
}

void rule_cache_init(struct rule_cache *cache)
{
	allocate(cache, SLOTS_MIN);
}

void rule_cache_clear(struct rule_cache *cache)
{
	g_clear_pointer(&cache->slots, g_free);
}

static void insert(struct rule_cache *cache, unsigned int shift, struct cached_rule run)
{
	*rule_cache_find(cache, shift, run.first) = run;
	cache->count++;
}

/* The rules that still matter soon come back to an emptied cache. */
static void make_room(struct rule_cache *cache, unsigned int shift)
{
	g_autofree struct cached_rule *old = cache->slots;
	size_t old_slots = cache->mask + 1;

	allocate(cache, MIN(old_slots * 2, SLOTS_MAX));
	for (size_t i = 0; old_slots < SLOTS_MAX && i < old_slots; i++)
		if (old[i].size)
			insert(cache, shift, old[i]);
}

void rule_cache_add(struct rule_cache *cache, unsigned int shift, struct cached_rule run)
{
	if (cache->count > cache->mask / 2)
		make_room(cache, shift);
	insert(cache, shift, run);
}
