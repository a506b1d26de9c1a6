/*
 * The atlas has each place once, for all of a history's epochs, so that a function is named once
 * and a query can know it by a number. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/query/query.h"
#include "symbols/core/line_status.h"
#include "symbols/core/module.h"
#include "symbols/kernel/idle_functions.h"

/* No place has this index. */
#define LOCATION_NONE 0

/* All that a query can tell frames apart by. The names are interned GRefStrings. */
struct location {
	char *symbol;
	char *dso;
	char *srcline; /* NULL unless the settings need source lines */
	char *srcfile;
	struct location *outer;	    /* the function that this one is inlined into */
	struct location *hidden_by; /* the outermost `outer` that hides its callees, or NULL */
	enum frame_kind kind;
	enum name_status gap;
	enum line_status line_status;
	enum kernel_role role;
	bool jit;
	bool hides_callees; /* --ignore-callees matches it */
	bool path_listed;   /* --dsos has the path of its file */
	bool role_known;
	bool marked;
	uint32_t index;
};

struct symbol_cache {
	const struct symbol_settings *settings;
	const GRegex *ignore_callees; /* or NULL */
	bool hiding;		      /* a scan is under way whose query ignores callees */
	char **dsos;		      /* of --dsos, or NULL */
	GPtrArray *locations;	      /* by index, with holes */
	GArray *holes;
	GHashTable *set;
	struct index_map by_frame;
	uint32_t frames_known;
	uint32_t last_generation;
	uint32_t sweep_at; /* this many places */
};

void symbol_cache_init(struct symbol_cache *cache, const struct symbol_settings *settings);
void symbol_cache_clear(struct symbol_cache *cache);

/* Takes in the module's new symbols. The result changes whenever its names may have. */
uint32_t symbol_cache_refresh(struct symbol_cache *cache, struct module *module);

/* The index of the frame's innermost place. Its module must have been refreshed. */
uint32_t symbol_cache_lookup(struct symbol_cache *cache, const struct frame *frame);

static inline struct location *symbol_cache_location(const struct symbol_cache *cache,
						     uint32_t index)
{
	return cache->locations->pdata[index];
}

/* When a sweep is due, mark the places that are still in use, and the sweep frees the others. */
bool symbol_cache_sweep_is_due(const struct symbol_cache *cache);
void symbol_cache_mark(struct symbol_cache *cache, uint32_t index);
void symbol_cache_sweep(struct symbol_cache *cache);
