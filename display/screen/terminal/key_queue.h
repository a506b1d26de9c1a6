/*
 * The keys that the user has pressed and that no picture answers yet. It also tells when `q` may
 * overtake the keys before it. One thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "display/screen/terminal/input.h"

struct key_queue {
	GArray *keys;
	size_t taken;  /* the first so many have been acted on */
	bool may_type; /* after the last key, the prompt may be open */
};

void key_queue_init(struct key_queue *queue);
void key_queue_clear(struct key_queue *queue);

/*
 * Returns true if the key means to quit now. `on_hint` says that it is a click that may stand for
 * any key. Times are milliseconds.
 */
bool key_queue_add(struct key_queue *queue, struct input input, bool on_hint, int64_t now);

/* The next key to act on, or 0 for a key. `typing` tells whether the prompt is open by now. */
struct input key_queue_peek(struct key_queue *queue, bool typing);
void key_queue_take(struct key_queue *queue);

/* A picture shows what the keys that were taken have done. */
void key_queue_answer(struct key_queue *queue);

/* How long the oldest key has waited for its answer; -1 if there is none. */
int64_t key_queue_waited(const struct key_queue *queue, int64_t now);
