/* Draws a visit. Display thread. */
#pragma once

#include "display/screen/annotate/visit.h"
#include "display/screen/scene.h"

/* `wanted` is the case-folded search, whose matches stand out; it may be empty. */
void picture_draw(const struct scene *scene, struct area area, struct visit *visit,
		  const struct listing_looks *looks, const char *wanted);
