/*
 * Fits a served profile to Pyroscope's default limits. Past them it refuses the profile, or in the
 * case of depth cuts its stacks. Display thread.
 */
#pragma once

#include "live/query/call_tree.h"

#define SERVED_DEPTH_MAX 1000

/* The part of a label's text that fits, to be freed; or NULL if it can stay as it is. */
char *served_cut_label(const char *text);

/* Makes a labelled tree small enough. `encoded_bytes` measures the profile with it as it is. */
void served_fit_tree(struct call_tree *tree, uint64_t (*encoded_bytes)(const void *context),
		     const void *context);
