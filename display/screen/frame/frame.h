/*
 * The frame is what surrounds every view: the header above it, and the notes and keys below.
 * Display thread.
 */
#pragma once

#include "display/screen/scene.h"

/* Returns what is left for the view. On a low screen the frame gives way first. */
struct area frame_draw(const struct scene *scene, struct grid *grid);
