/*
 * A payload is what a sample has besides its stack and task: its event, and what that event's
 * decoder keeps of it, such as a tracepoint's fields or the ends of a branch. An epoch holds each
 * distinct payload once. The collector makes it, and it never changes after that.
 */
#pragma once

#include "symbols/core/module.h"

#define PAYLOAD_FRAMES_MAX 4

/* The first event, with nothing kept. Every epoch has it. */
#define PAYLOAD_NONE 0

struct payload {
	uint16_t event;
	uint16_t frame_count;
	uint32_t size;
	struct frame frames[PAYLOAD_FRAMES_MAX]; /* addresses that are named late */
	const uint8_t *bytes;			 /* aligned to 8 in an epoch */
};

/* One block, for g_free(). It holds no reference to the frames' modules. */
struct payload *payload_copy(const struct payload *payload);

guint payload_hash(const void *key);
gboolean payload_equal(const void *left, const void *right);
