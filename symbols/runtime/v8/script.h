/* The files and lines of scripts. Of a script's text, only where its lines end is kept. Workers. */
#pragma once

#include "symbols/runtime/v8/heap.h"

/* In a Script. No other of its isolate ever has the same. */
#define V8_SCRIPT_ID 64

/* A GRcBox. */
struct v8_script {
	uint64_t address, id, name; /* as they were in the process */
	char *file;		    /* an interned GRefString, or NULL for code from a string */
	int32_t line_offset, column_offset;
	GArray *line_ends; /* uint32_t; NULL if the text could not be read */
};

/* A new reference, or NULL. */
struct v8_script *v8_script_read(struct v8_heap *heap, uint64_t address);
void v8_script_unref(struct v8_script *script);

/* These count from 1, and give 0 if they cannot tell. `position` is in characters. */
uint32_t v8_script_line(const struct v8_script *script, int32_t position);
uint32_t v8_script_column(const struct v8_script *script, int32_t position);
