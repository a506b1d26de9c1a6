/*
 * The symbol cache turns frames into locations. It has each location once for all of a history's
 * epochs, so that a function is named once and a query can know it by a number. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "config/settings.h"
#include "live/store/location.h"
#include "live/store/qualifiers.h"

/* No location has this index. */
#define LOCATION_NONE 0

struct symbol_cache {
	const struct symbol_settings *settings;
	const GRegex *ignore_callees; /* or NULL */
	bool hiding; /* a scan is under way whose query ignores callees, or drops inlined functions
		      */
	bool hides_inlined;   /* it does the latter */
	char **dsos;	      /* of --dsos, or NULL */
	GPtrArray *locations; /* by index, with holes */
	GArray *holes;
	GHashTable *set;
	struct index_map by_symbol; /* by module generation and the symbol's start */
	struct index_map by_frame;  /* by generation and offset, where a symbol does not tell all */
	uint32_t frames_known;	    /* in both */
	uint32_t last_generation;
	uint32_t sweep_at; /* this many locations */
	struct qualifiers qualifiers;
};

void symbol_cache_init(struct symbol_cache *cache, const struct symbol_settings *settings);
void symbol_cache_clear(struct symbol_cache *cache);

/* Takes in the module's new symbols. The result changes whenever its names may have. */
uint32_t symbol_cache_refresh(struct symbol_cache *cache, struct module *module);

/* A managed function can change the names of others, so declare each before naming any. */
void symbol_cache_declare(struct symbol_cache *cache, const struct frame *frame);

/* The index of the frame's innermost location. Its module must have been refreshed. */
uint32_t symbol_cache_lookup(struct symbol_cache *cache, const struct frame *frame);

/* Has every frame looked up anew. */
void symbol_cache_forget_frames(struct symbol_cache *cache);

static inline struct location *symbol_cache_location(const struct symbol_cache *cache,
						     uint32_t index)
{
	return cache->locations->pdata[index];
}

/* While `hiding`: the location that the query shows in place of that one. */
static inline uint32_t symbol_cache_unhidden(const struct symbol_cache *cache, uint32_t index)
{
	const struct location *location = symbol_cache_location(cache, index);

	while (cache->hides_inlined && location->outer)
		location = location->outer;
	return (location->hidden_by ?: location)->index;
}

/* When a sweep is due, mark the locations that are still in use. The sweep frees the others. */
bool symbol_cache_sweep_is_due(const struct symbol_cache *cache);
void symbol_cache_mark(struct symbol_cache *cache, uint32_t index);
void symbol_cache_sweep(struct symbol_cache *cache);
