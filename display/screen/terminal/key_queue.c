#include "display/screen/terminal/key_queue.h"

/* A key that follows another this closely was typed ahead, and is no reaction to a wait. */
#define TYPED_AHEAD_MS 250

struct pressed {
	struct input input;
	int64_t at;
};

void key_queue_init(struct key_queue *queue)
{
	*queue = (struct key_queue){ .keys = g_array_new(false, false, sizeof(struct pressed)) };
}

void key_queue_clear(struct key_queue *queue)
{
	g_array_unref(queue->keys);
}

static const struct pressed *key_at(const struct key_queue *queue, size_t index)
{
	return &g_array_index(queue->keys, struct pressed, index);
}

/* Only a save leaves anything behind, and it takes one of these keys. */
static bool may_be_saving(const struct key_queue *queue, int64_t now)
{
	for (size_t i = queue->keys->len; i-- && key_at(queue, i)->at + TYPED_AHEAD_MS > now;) {
		int key = key_at(queue, i)->input.key;

		if (key == INPUT_ENTER || key == INPUT_CLICK || key == INPUT_DOUBLE_CLICK)
			return true;
	}
	return false;
}

bool key_queue_add(struct key_queue *queue, struct input input, bool on_hint, int64_t now)
{
	struct pressed pressed = { input, now };

	if ((input.key == 'q' || input.key == 'Q') && !queue->may_type &&
	    !may_be_saving(queue, now))
		return true;
	if (input.key == '/' || on_hint)
		queue->may_type = true;
	else if (input.key == INPUT_ENTER || input.key == INPUT_ESCAPE)
		queue->may_type = false;
	g_array_append_val(queue->keys, pressed);
	return false;
}

static bool is_drag(const struct key_queue *queue, size_t index)
{
	return index < queue->keys->len && key_at(queue, index)->input.key == INPUT_DRAG;
}

struct input key_queue_peek(struct key_queue *queue, bool typing)
{
	/* Each step of a drag may cost a query, so only the newest counts. */
	while (is_drag(queue, queue->taken) && is_drag(queue, queue->taken + 1))
		queue->taken++;
	if (queue->taken < queue->keys->len)
		return key_at(queue, queue->taken)->input;
	queue->may_type = typing;
	return (struct input){};
}

void key_queue_take(struct key_queue *queue)
{
	queue->taken++;
}

void key_queue_answer(struct key_queue *queue)
{
	g_array_remove_range(queue->keys, 0, queue->taken);
	queue->taken = 0;
}

int64_t key_queue_waited(const struct key_queue *queue, int64_t now)
{
	return queue->keys->len ? MAX(now - key_at(queue, 0)->at, 0) : -1;
}
