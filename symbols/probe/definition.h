/*
 * A definition is what the kernel is given for one place of a probe: offsets and registers, and
 * nothing of the source. definitions_make() is the one way from a request to these. One thread.
 */
#pragma once

#include "symbols/probe/request.h"
#include "symbols/probe/subject/subject.h"

struct probe_definition {
	bool on_return;
	char *place;  /* a kernel address, or an offset in the binary */
	char *values; /* " NAME=FETCH:TYPE" for each */
};

/* An array of struct probe_definition. They have the same fields, and so can be one event. */
GArray *definitions_make(struct subject *subject, const struct probe_request *request,
			 const struct probe_settings *settings, GError **error);

/* A line for uprobe_events, or without `binary` for kprobe_events. */
char *definition_line(const struct probe_definition *definition, const char *group,
		      const char *event, const char *binary);
