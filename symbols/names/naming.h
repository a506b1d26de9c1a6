/* Names an offset in a module, with whatever has been loaded by now. Display thread. */
#pragma once

#include <glib.h>

#include "symbols/module.h"
#include "symbols/source/line_gap.h"

#define NAME_UNKNOWN "[unknown]"

/* Both are interned GRefStrings, which the caller releases. */
struct code_name {
	char *symbol;
	char *dso;
	enum name_gap gap; /* unless NAME_FOUND, `symbol` is only a stand-in */
};

struct source_frame;

/* For a module that no image describes. These do the work of the naming_*() of the same name. */
struct namer {
	/* These two are NULL if its names never change. */
	unsigned int (*refresh)(struct module *module);
	bool (*pending)(const struct module *module);
	struct code_name (*look_up)(const struct module *module, uint64_t offset, bool demangled);
	void (*release)(struct module *module); /* on the thread that frees the module */

	/* These three are NULL unless it has source lines. Its inlined frames are always shown. */
	const GArray *(*source)(uint64_t offset);
	enum line_gap (*source_gap)(const struct module *module);
	char *(*inlined)(const struct source_frame *frame, bool demangled);
};

struct code_name code_name_new(const char *symbol, const char *dso, enum name_gap gap);

/* Takes over newly loaded symbols. Names can have changed only if the result has. */
unsigned int naming_refresh(struct module *module);

bool naming_is_loading(const struct module *module);

/* The same, or source lines that were asked for are still to come. */
bool naming_pending(const struct module *module);

struct code_name naming_look_up(const struct module *module, uint64_t offset, bool demangled);

/* An array of struct source_frame. NULL without DWARF, or until a loader has looked it up. */
const GArray *naming_source(const struct module *module, uint64_t offset);

/* Why naming_source() gave NULL. */
enum line_gap naming_source_gap(const struct module *module);

/* Whether its names and lines came with the input, so that nothing is there to load. */
static inline bool naming_is_resolved(const struct module *module)
{
	return module->namer && module->namer->source;
}

/* An interned GRefString for an inlined frame: the name that an out-of-line copy has too. */
char *naming_inlined(const struct module *module, const struct source_frame *frame, bool demangled);
