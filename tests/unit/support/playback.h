/*
 * Plays made-up records through the collector into a history, on one thread. A program called
 * `name` has functions `name_0`, `name_1` and so on, each PLAYBACK_FUNCTION_SIZE bytes long.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/history/history.h"
#include "live/query/query.h"

#define PLAYBACK_WALL_TIME (INT64_C(1798192800) * G_USEC_PER_SEC) /* at time 0 */
#define PLAYBACK_BASE UINT64_C(0x400000)
#define PLAYBACK_FUNCTION_SIZE 64
#define PLAYBACK_FUNCTIONS 1000

/* Above any real pid, so that nothing in /proc gets mixed in. */
#define PLAYBACK_PID (1 << 23)

struct playback {
	struct settings settings;
	struct mailbox mailbox;
	struct load_requests *requests;
	struct collector *collector;
	struct history *history;
	uint64_t time;
};

void playback_record(struct playback *playback, struct record record);
void playback_exec(struct playback *playback, int32_t pid, const char *name);
void playback_fork(struct playback *playback, int32_t pid, int32_t tid, int32_t parent);

/* `functions` are numbers, innermost first. */
void playback_sample(struct playback *playback, int32_t pid, int32_t tid, uint64_t weight,
		     const uint32_t *functions, uint32_t depth);

/* Ends the slice, and moves into the history all that can be sealed. */
void playback_seal(struct playback *playback, bool overdue);

/* All of time, by comm and symbol, with children. */
struct query playback_query(void);

/* "comm symbol self children" for each row, joined by commas. The caller frees it. */
char *playback_rows(struct playback *playback, const struct query *query);

/* cmocka fixtures: the state is a playback. */
int playback_set_up(void **state);
int playback_tear_down(void **state);
#define PLAYBACK_TEST(test) \
	cmocka_unit_test_setup_teardown(test, playback_set_up, playback_tear_down)

#define PLAYBACK_STACK(...) \
	(const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t)
