#include "live/offcpu/stack_reservoir.h"

/* Each class of lengths is twice as long as the one before, from 8 us to 8 s. */
#define FIRST_CLASS_BITS 13
#define CLASSES 22
#define STACKS 8

/* The weight of the old average queue time when a new wait is added. */
#define MEMORY 0.99F

struct bucket {
	struct wait_stack *stacks[STACKS];
	unsigned int added;
	unsigned int picked;
};

struct stack_reservoir {
	unsigned int *room;
	struct bucket *bucket[2][CLASSES]; /* blocked, preempted */
	float lengths[CLASSES];
	float queued[CLASSES];
};

static unsigned int class_of(uint64_t length)
{
	return MIN(g_bit_storage(length >> (FIRST_CLASS_BITS - 1)), CLASSES) - 1;
}

struct stack_reservoir *reservoir_new(unsigned int *room)
{
	struct stack_reservoir *reservoir = g_new0(struct stack_reservoir, 1);

	reservoir->room = room;
	return reservoir;
}

static void free_bucket(struct bucket *bucket, unsigned int *room)
{
	for (size_t i = 0; bucket && i < STACKS; i++) {
		*room += !!bucket->stacks[i];
		wait_stack_unref(bucket->stacks[i]);
	}
	g_free(bucket);
}

void reservoir_free(struct stack_reservoir *reservoir)
{
	for (size_t i = 0; reservoir && i < CLASSES; i++) {
		free_bucket(reservoir->bucket[false][i], reservoir->room);
		free_bucket(reservoir->bucket[true][i], reservoir->room);
	}
	g_free(reservoir);
}

static unsigned int count_stacks(const struct bucket *bucket)
{
	unsigned int count = 0;

	while (bucket && count < STACKS && bucket->stacks[count])
		count++;
	return count;
}

void reservoir_add_stack(struct stack_reservoir *reservoir, uint64_t length, bool preempted,
			 struct wait_stack *wait_stack)
{
	struct bucket **bucket = &reservoir->bucket[preempted][class_of(length)];
	unsigned int count = count_stacks(*bucket), slot = count;

	if (count < STACKS && *reservoir->room) {
		--*reservoir->room;
		*bucket = *bucket ?: g_new0(struct bucket, 1);
	} else if (count) {
		slot = (*bucket)->added++ % count;
		wait_stack_unref((*bucket)->stacks[slot]);
	} else {
		return;
	}
	(*bucket)->stacks[slot] = wait_stack_ref(wait_stack);
}

struct wait_stack *reservoir_pick_stack(struct stack_reservoir *reservoir, uint64_t length,
					bool preempted)
{
	struct bucket *bucket = reservoir->bucket[preempted][class_of(length)];

	/* A length may lie just across the edge of its class. */
	bucket = bucket ?: reservoir->bucket[preempted][class_of(length - length / 4)];
	bucket = bucket ?: reservoir->bucket[preempted][class_of(length + length / 4)];
	return bucket ? bucket->stacks[bucket->picked++ % MAX(count_stacks(bucket), 1)] : NULL;
}

void reservoir_add_queue_time(struct stack_reservoir *reservoir, uint64_t length, uint64_t queued)
{
	unsigned int class = class_of(length);

	reservoir->lengths[class] = reservoir->lengths[class] * MEMORY + (float)length;
	reservoir->queued[class] = reservoir->queued[class] * MEMORY + (float)queued;
}

uint64_t reservoir_estimate_queue_time(const struct stack_reservoir *reservoir, uint64_t length)
{
	unsigned int class = class_of(length);
	float share = reservoir->queued[class] / MAX(reservoir->lengths[class], 1);

	return MIN((uint64_t)(share * (float)length), length);
}
