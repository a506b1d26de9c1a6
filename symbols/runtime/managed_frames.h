/*
 * Turns a line of a managed function into a frame. All processes of a language share the modules
 * behind these frames, so forked workers share their stacks too.
 *
 * A program can make up names without end. So a module that is full is replaced by an empty one,
 * and is freed with the last epoch that uses it. Collector thread.
 */
#pragma once

#include "symbols/core/module.h"
#include "symbols/core/srcline_cache.h"

struct managed_frames;

/* Its frames have "[language]" as their dso. */
struct managed_frames *managed_frames_new(const char *language);
void managed_frames_free(struct managed_frames *frames);

/* Uses `name`, `file`, `line`, `first_line` and `hides_inlined`, and copies the strings. */
struct frame managed_frames_get(struct managed_frames *frames, const struct source_frame *source);

/* For a function that could not be read. */
struct frame managed_frames_unknown(const struct managed_frames *frames);

/*
 * Counts the modules that were replaced. A frame outlives one replacement, so whoever keeps frames
 * must drop them when this changes.
 */
unsigned int managed_frames_generation(const struct managed_frames *frames);
