/* Names an offset in a module, with whatever has been loaded by now. Display thread. */
#pragma once

#include <glib.h>

#include "symbols/module.h"

#define NAME_UNKNOWN "[unknown]"

/* Both are interned GRefStrings, which the caller releases. */
struct code_name {
	char *symbol;
	char *dso;
	bool named; /* `symbol` is more than a stand-in */
};

/* Takes over newly loaded symbols. Names can have changed only if the result has. */
unsigned int naming_refresh(struct module *module);

bool naming_pending(const struct module *module);

struct code_name naming_look_up(const struct module *module, uint64_t offset, bool demangled);
