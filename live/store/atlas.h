/*
 * The atlas has each place once, for all of a history's epochs, so that a function is named once
 * and a query can know it by a number. Display thread.
 */
#pragma once

#include "live/index_map.h"
#include "live/query/query.h"
#include "symbols/kernel/kernel_role.h"
#include "symbols/module.h"
#include "symbols/source/line_gap.h"

/* No place has this index. */
#define PLACE_NONE 0

/* All that a query can tell frames apart by. The names are interned GRefStrings. */
struct place {
	char *symbol;
	char *dso;
	char *srcline; /* NULL unless the settings need source lines */
	char *srcfile;
	struct place *outer;	 /* the function that this one is inlined into */
	struct place *hidden_by; /* the outermost `outer` that hides its callees, or NULL */
	enum code_kind kind;
	enum name_gap gap;
	enum line_gap line_gap;
	enum kernel_role role;
	bool jit;
	bool hides_callees; /* --ignore-callees matches it */
	bool path_listed;   /* --dsos has the path of its file */
	bool role_known;
	bool marked;
	uint32_t index;
};

struct atlas {
	const struct symbol_settings *settings;
	const GRegex *ignore_callees; /* or NULL */
	bool hiding;		      /* a scan is under way whose query ignores callees */
	char **dsos;		      /* of --dsos, or NULL */
	GPtrArray *places;	      /* by index, with holes */
	GArray *holes;
	GHashTable *set;
	struct index_map by_frame;
	uint32_t frames_known;
	uint32_t last_edition;
	uint32_t sweep_at; /* this many places */
};

void atlas_init(struct atlas *atlas, const struct symbol_settings *settings);
void atlas_clear(struct atlas *atlas);

/* Takes in the module's new symbols. The result changes whenever its names may have. */
uint32_t atlas_refresh(struct atlas *atlas, struct module *module);

/* The index of the frame's innermost place. Its module must have been refreshed. */
uint32_t atlas_name(struct atlas *atlas, const struct frame *frame);

static inline struct place *atlas_place(const struct atlas *atlas, uint32_t index)
{
	return atlas->places->pdata[index];
}

/* When a sweep is due, mark the places that are still in use, and the sweep frees the others. */
bool atlas_sweep_is_due(const struct atlas *atlas);
void atlas_mark(struct atlas *atlas, uint32_t index);
void atlas_sweep(struct atlas *atlas);
