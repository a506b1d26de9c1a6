/*
 * A definition is what the kernel is given for one location of a probe: offsets and registers, and
 * nothing from the source. probe_definitions_make() turns a probe_spec into these. One thread.
 */
#pragma once

#include "symbols/probe/probe_spec.h"
#include "symbols/probe/probed_object.h"

/* Why a probe may fire less often than the program does what was asked for. */
enum undercount {
	UNDERCOUNT_NONE,
	UNDERCOUNT_INLINED, /* without DWARF, inlined copies cannot be found */
	UNDERCOUNT_COPIED,  /* DWARF does not tell a line's copies from its later instructions */
	UNDERCOUNT_NESTED,  /* the kernel follows only so many returns at once */
};

struct probe_definition {
	bool on_return;
	bool unchosen; /* it repeats a timed entry, for the calls that --filter drops */
	bool stepped;  /* a uprobe whose instruction the kernel has to single-step */
	enum undercount undercount;
	char *place;  /* a kernel address, or an offset in the binary */
	char *values; /* " NAME=FETCH:TYPE" for each */
};

/* An array of struct probe_definition. They have the same fields, and so can be one event. */
GArray *probe_definitions_make(struct probed_object *object, const struct probe_spec *spec,
			       const struct settings *settings, GError **error);

/*
 * For --latency: the function's entries, then its returns, and with --filter its entries again.
 * Each also has the stack pointer.
 */
GArray *probe_definitions_make_timed(struct probed_object *object, const struct probe_spec *spec,
				     const struct settings *settings, GError **error);

/* A line for uprobe_events, or without `binary` for kprobe_events. */
char *probe_definition_line(const struct probe_definition *definition, const char *group,
			    const char *event, const char *binary);
