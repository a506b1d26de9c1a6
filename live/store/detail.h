/*
 * A detail is what a sample has besides its stack and task: its event, and what that event's topic
 * keeps of it, such as a tracepoint's fields or the ends of a branch. An epoch holds each once.
 * The collector makes it, and it never changes after that.
 */
#pragma once

#include "symbols/module.h"

#define DETAIL_FRAMES_MAX 4

/* The first event, with nothing kept. Every epoch has it. */
#define DETAIL_NONE 0

struct detail {
	uint16_t event;
	uint16_t frame_count;
	uint32_t size;
	struct frame frames[DETAIL_FRAMES_MAX]; /* addresses that are named late */
	const uint8_t *bytes;			/* aligned to 8 in an epoch */
};

/* One block, for g_free(). It holds no reference to the frames' modules. */
struct detail *detail_copy(const struct detail *detail);

guint detail_hash(const void *key);
gboolean detail_equal(const void *left, const void *right);
