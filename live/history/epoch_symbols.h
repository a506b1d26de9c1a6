/*
 * The names of one epoch's frames and tasks. A frame is named when a query first meets it, and
 * again after newer symbols have arrived, so symbols that load late also name past samples. Display
 * thread.
 */
#pragma once

#include "live/store/epoch.h"
#include "live/store/symbol_cache.h"

struct epoch_symbols {
	const struct epoch *epoch;
	struct symbol_cache *cache;
	struct epoch_fill fill;
	unsigned int by_epoch;	   /* the history's lists of entries for this epoch */
	uint32_t frames_asked;	   /* for their source lines */
	uint32_t frames_named;	   /* ahead of any query */
	uint32_t frames_declared;  /* to the symbol cache */
	GArray *generations;	   /* by module */
	GArray *frame_locations;   /* LOCATION_NONE for a frame that is still to be named */
	struct subtotal *subtotal; /* the last table's sums, in one block; freed on any change */
	GArray *idle_from;	   /* by payload: the least idle_class that is idle, or 0 */
	GPtrArray *comms;	   /* by task */
	GPtrArray *process_comms;  /* likewise */
};

struct epoch_symbols *epoch_symbols_new(const struct epoch *epoch, struct symbol_cache *cache);
void epoch_symbols_free(struct epoch_symbols *symbols);

void epoch_symbols_extend(struct epoch_symbols *symbols, const struct epoch_fill *fill);
uint64_t epoch_symbols_bytes(const struct epoch_symbols *symbols);

/* Adds its modules' images to `seen`, and returns the bytes of those that were not there. */
uint64_t epoch_symbols_count_images(const struct epoch_symbols *symbols, GHashTable *seen);

bool epoch_symbols_is_pending(const struct epoch_symbols *symbols, const struct epoch_fill *fill);

/* Notes the frames whose source lines a worker is to look up. */
void epoch_symbols_ask_sources(struct epoch_symbols *symbols);

/* Takes in new symbols. Call it before asking for locations. */
void epoch_symbols_refresh(struct epoch_symbols *symbols);

/* Names the new frames of native code now, while there is time, so that no query has to. */
void epoch_symbols_name_ahead(struct epoch_symbols *symbols);

void epoch_symbols_mark_locations(const struct epoch_symbols *symbols);

/* The innermost location of a node's frame that the current query does not ignore. */
static inline uint32_t node_location_index(struct epoch_symbols *symbols, uint32_t node)
{
	uint32_t frame = symbols->epoch->nodes[node].frame;
	uint32_t *index = &g_array_index(symbols->frame_locations, uint32_t, frame);

	if (*index == LOCATION_NONE)
		*index = symbol_cache_lookup(symbols->cache, &symbols->epoch->frames[frame]);
	if (G_UNLIKELY(symbols->cache->hiding))
		return symbol_cache_unhidden(symbols->cache, *index);
	return *index;
}

static inline struct location *node_location(struct epoch_symbols *symbols, uint32_t node)
{
	uint32_t index = node_location_index(symbols, node);

	return symbol_cache_location(symbols->cache, index);
}

static inline uint32_t node_caller(const struct epoch_symbols *symbols, uint32_t node)
{
	return symbols->epoch->nodes[node].parent;
}

/* Goes through the locations of a stack from the innermost out, inlined functions included. */
struct stack_walk {
	struct location *location; /* NULL at the end */
	uint32_t node;
};

static inline struct stack_walk stack_walk_begin(struct epoch_symbols *symbols, uint32_t node)
{
	return (struct stack_walk){ node == NODE_ROOT ? NULL : node_location(symbols, node), node };
}

static inline struct stack_walk stack_walk_next(struct epoch_symbols *symbols,
						struct stack_walk walk)
{
	if (walk.location->outer)
		return (struct stack_walk){ walk.location->outer, walk.node };
	return stack_walk_begin(symbols, node_caller(symbols, walk.node));
}

static inline const char *epoch_symbols_comm(const struct epoch_symbols *symbols, uint32_t task)
{
	return symbols->comms->pdata[task];
}

static inline const char *epoch_symbols_process_comm(const struct epoch_symbols *symbols,
						     uint32_t task)
{
	return symbols->process_comms->pdata[task];
}

/*
 * Whether a stack of pid 0 is the idle loop. It may also be the work of an interrupt, or of a task
 * outside ktop's pid namespace.
 */
bool epoch_symbols_is_idle_loop(struct epoch_symbols *symbols, uint32_t task, uint32_t stack);
