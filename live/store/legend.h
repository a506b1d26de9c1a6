/*
 * A legend holds the names for one epoch. Each frame is named when a query first meets it, and
 * again after newer symbols have arrived, so late symbols mend past samples. Display thread.
 */
#pragma once

#include "live/store/atlas.h"
#include "live/store/epoch.h"

struct legend {
	const struct epoch *epoch;
	struct atlas *atlas;
	struct epoch_fill fill;
	unsigned int tallies;	   /* that the history has of this epoch */
	uint32_t frames_asked;	   /* for their source lines */
	GArray *editions;	   /* by module */
	GArray *frame_places;	   /* PLACE_NONE for a frame that is still to be named */
	struct subtotal *subtotal; /* a query's, in one block; freed when anything changes */
	GArray *idle_from;	   /* by detail: the least repose that makes it idle, or 0 */
	GPtrArray *comms;	   /* by task */
	GPtrArray *process_comms;  /* likewise */
};

struct legend *legend_new(const struct epoch *epoch, struct atlas *atlas);
void legend_free(struct legend *legend);

void legend_extend(struct legend *legend, const struct epoch_fill *fill);
uint64_t legend_bytes(const struct legend *legend);

/* Adds its modules' images to `seen`, and returns the bytes of those that were not there. */
uint64_t legend_count_images(const struct legend *legend, GHashTable *seen);

bool legend_is_pending(const struct legend *legend, const struct epoch_fill *fill);

/* Notes the frames whose source lines a loader is to look up. */
void legend_ask_sources(struct legend *legend);

/* Takes in new symbols. Call it before asking for places. */
void legend_refresh(struct legend *legend);

void legend_mark_places(const struct legend *legend);

/* A frame's innermost place that the current query does not ignore. */
static inline uint32_t legend_place_index(struct legend *legend, uint32_t node)
{
	uint32_t frame = legend->epoch->nodes[node].frame;
	uint32_t *index = &g_array_index(legend->frame_places, uint32_t, frame);

	if (*index == PLACE_NONE)
		*index = atlas_name(legend->atlas, &legend->epoch->frames[frame]);
	if (G_UNLIKELY(legend->atlas->hiding) && atlas_place(legend->atlas, *index)->hidden_by)
		return atlas_place(legend->atlas, *index)->hidden_by->index;
	return *index;
}

static inline struct place *legend_place(struct legend *legend, uint32_t node)
{
	uint32_t index = legend_place_index(legend, node);

	return atlas_place(legend->atlas, index);
}

static inline uint32_t legend_caller(const struct legend *legend, uint32_t node)
{
	return legend->epoch->nodes[node].parent;
}

/* Goes through the places of a stack from the innermost out, inlined functions included. */
struct place_walk {
	struct place *place; /* NULL at the end */
	uint32_t node;
};

static inline struct place_walk legend_walk(struct legend *legend, uint32_t node)
{
	return (struct place_walk){ node == NODE_ROOT ? NULL : legend_place(legend, node), node };
}

static inline struct place_walk legend_walk_on(struct legend *legend, struct place_walk walk)
{
	if (walk.place->outer)
		return (struct place_walk){ walk.place->outer, walk.node };
	return legend_walk(legend, legend_caller(legend, walk.node));
}

static inline const char *legend_comm(const struct legend *legend, uint32_t task)
{
	return legend->comms->pdata[task];
}

static inline const char *legend_process_comm(const struct legend *legend, uint32_t task)
{
	return legend->process_comms->pdata[task];
}

/* Whether a stack of pid 0 is the idle loop, rather than an interrupt's work or an outsider's. */
bool legend_is_idle_loop(struct legend *legend, uint32_t task, uint32_t stack);
