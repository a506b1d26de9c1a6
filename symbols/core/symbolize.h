/* Names an offset in a module, with the symbols that have been loaded so far. Display thread. */
#pragma once

#include <glib.h>

#include "symbols/core/line_status.h"
#include "symbols/core/module.h"

#define NAME_UNKNOWN "[unknown]"

enum frame_kind {
	FRAME_NATIVE, /* user code from a file, or in no known mapping */
	FRAME_KERNEL,
	FRAME_JIT,     /* generated at run time, whether or not a map names it */
	FRAME_MANAGED, /* a function of a language runtime, such as a script's */

	/* These are not code. They stand above the stacks of a call tree, with only a symbol. */
	FRAME_COMMAND, /* the name of a process or thread */
	FRAME_MARK,    /* "[truncated]" and the like, in place of the callers that a stack lacks */
	FRAME_ROOT,
};

static inline enum frame_kind module_frame_kind(const struct module *module)
{
	if (module->kind == MODULE_JIT || module->kind == MODULE_ANONYMOUS)
		return FRAME_JIT;
	if (module->kind == MODULE_MANAGED)
		return FRAME_MANAGED;
	return module->kind == MODULE_KERNEL ? FRAME_KERNEL : FRAME_NATIVE;
}

/* Both strings are interned GRefStrings, which the caller releases. */
struct frame_name {
	char *symbol;
	char *dso;
	enum name_status reason; /* unless NAME_FOUND, `symbol` is only a placeholder */
	enum frame_kind kind;	 /* symbolize() sets it */
};

struct source_frame;

/* Names a module that has no image. Each operation backs the like-named symbolize_*() below. */
struct symbolizer_ops {
	/* These two are NULL if its names never change. */
	unsigned int (*refresh)(struct module *module);
	bool (*pending)(const struct module *module);
	struct frame_name (*look_up)(const struct module *module, uint64_t offset, bool demangled);
	void (*release)(struct module *module); /* on the thread that frees the module */

	/* These three are NULL unless it has source lines. Its inlined frames are always shown. */
	const GArray *(*lines)(const struct module *module, uint64_t offset);
	enum line_status (*line_status)(const struct module *module);
	char *(*inlined)(const struct source_frame *frame, bool demangled);
};

struct frame_name frame_name_new(const char *symbol, const char *dso, enum name_status reason);

/* Takes over newly loaded symbols. Names can have changed only if the return value has. */
unsigned int symbolize_refresh(struct module *module);

bool symbolize_is_loading(const struct module *module);

/* Whether symbols are still loading, or source lines that were asked for are still to come. */
bool symbolize_is_pending(const struct module *module);

struct frame_name symbolize(const struct module *module, uint64_t offset, bool demangled);

/* The symbol that holds the offset, or NULL. symbolize() names all of its offsets alike. */
const struct symbol *symbolize_symbol(const struct module *module, uint64_t offset);

/* An array of struct source_frame. NULL without DWARF, or until a worker has looked it up. */
const GArray *symbolize_lines(const struct module *module, uint64_t offset);

/* The function that a managed frame is in, or NULL if the frame is another or has no file. */
const struct source_frame *symbolize_managed(const struct frame *frame);

/* Why symbolize_lines() gave NULL. */
enum line_status symbolize_line_status(const struct module *module);

/* Whether its names and lines came with the input, so that nothing is there to load. */
static inline bool symbolize_is_imported(const struct module *module)
{
	return module->symbolizer && module->symbolizer->lines;
}

/* Names an inlined frame as its out-of-line copy is named. Returns an interned GRefString. */
char *symbolize_inlined(const struct module *module, const struct source_frame *frame,
			bool demangled);
