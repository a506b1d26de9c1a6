/*
 * A legend holds the names for one epoch. Each frame is named when a query first meets it, and
 * again after newer symbols have arrived, so late symbols mend past samples. Display thread.
 */
#pragma once

#include "live/query.h"
#include "live/store/epoch.h"
#include "symbols/kernel/kernel_role.h"

/* All that a query can tell frames apart by. The names are interned GRefStrings. */
struct place {
	char *symbol;
	char *dso;
	char *srcline; /* NULL unless the settings need source lines */
	char *srcfile;
	struct place *outer; /* the function that this one is inlined into */
	enum code_kind kind;
	enum kernel_role role;
	bool role_known;
	enum name_gap gap;
	uint32_t index;
};

struct legend {
	const struct epoch *epoch;
	const struct symbol_settings *settings;
	struct epoch_fill fill;
	unsigned int tallies;  /* that the history has of this epoch */
	uint32_t frames_asked; /* for their source lines */
	GArray *module_versions;
	GPtrArray *frame_places; /* NULL for a frame that is still to be named */
	GHashTable *places;
	GPtrArray *comms; /* by task */
};

struct legend *legend_new(const struct epoch *epoch, const struct symbol_settings *settings);
void legend_free(struct legend *legend);

void legend_extend(struct legend *legend, const struct epoch_fill *fill);
uint64_t legend_bytes(const struct legend *legend);

bool legend_is_pending(const struct legend *legend, const struct epoch_fill *fill);

/* Notes the frames whose source lines a loader is to look up. */
void legend_ask_sources(struct legend *legend);

/* Takes in new symbols. No place from before may be used afterwards. */
void legend_refresh(struct legend *legend);

struct place *legend_name_frame(struct legend *legend, uint32_t frame);

/* A frame's innermost place. */
static inline struct place *legend_place(struct legend *legend, uint32_t node)
{
	uint32_t frame = legend->epoch->nodes[node].frame;
	struct place *place = legend->frame_places->pdata[frame];

	return place ? place : legend_name_frame(legend, frame);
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

/* Whether a stack of the idle task is the idle loop, rather than work that interrupted it. */
bool legend_is_idle_loop(struct legend *legend, uint32_t stack);
