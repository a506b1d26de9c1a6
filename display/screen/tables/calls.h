/*
 * The calls view shows one function between its direct callers and its direct callees. Enter walks
 * to one of them, so the whole call graph can be reached from any row. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

void calls_init(struct scene *scene);
void calls_release(struct scene *scene);

/* Switches to the view. It is filled by the next scene_ask(). */
void calls_show(struct scene *scene, const struct row *subject);
