/*
 * A stack list has the stacks of any number of scans by their names, apart from any epoch. Unlike a
 * call tree it does not look for equal stacks, so a frame costs four bytes and no hashing. Lazy
 * trees are made from one. Reference counted. Display thread.
 *
 * A stack stores only the frames that its epoch had not shown before, as a run. Each run goes on
 * from some frame of an earlier one.
 */
#pragma once

#include "live/query/call_tree.h"
#include "live/query/row_grouping.h"

/* Steps along a stack, whose outermost frame has position 0. */
#define INWARD 1
#define OUTWARD (-1)

enum stack_list_kind {
	/* The stacks that call_tree_add() takes, each with its command and its mark in front. */
	STACKS_UNDER_COMMANDS,
	/* All stacks, with the groups and code keys of rows. Only a partial one has a mark. */
	STACKS_OF_ROWS,
};

/* A frame is the index of one of these, times two, plus one if it is inlined. */
struct listed_function {
	uint32_t location; /* in `names` */
	uint32_t code_key; /* ROW_NONE for a command, a mark, and what the filter hides */
};

struct stack_run {
	uint32_t outer;	    /* the run that has the callers */
	uint32_t depth;	    /* of its first frame */
	uint32_t first;	    /* in `frames` */
	uint32_t stack;	    /* that it was made for */
	uint32_t outermost; /* the node that its stacks start with, in their epoch */
};

/* What stands in front of a stack's runs. */
struct stack_head {
	uint32_t group;
	uint32_t first; /* in `frames` */
	uint16_t length;
	uint16_t replaced; /* frames at the start of the runs that it stands for */
};

struct listed_stack {
	struct call_weights weights;
	uint32_t head;
	uint32_t run;	 /* of its innermost frame */
	uint32_t length; /* with the head */
	uint32_t leader; /* an earlier stack, which has the same first `shared` frames */
	uint32_t shared; /* 0 without a leader */
};

struct stack_list {
	struct grouping grouping;
	struct query query;
	struct totals totals;
	struct call_tree *names; /* only its locations are used */
	GArray *functions;
	GArray *frames;
	GArray *runs;
	GArray *heads;
	GArray *stacks;

	/* The rest is private. */
	enum stack_list_kind kind;
	struct index_map function_indexes;
	struct index_map head_indexes;
	struct index_map repeated; /* the epoch's stacks that came again, by head and node */
	GArray *location_frames;   /* for this scan, by location: its frame plus one, or 0 */
	GArray *places;		   /* by node of the epoch */
};

struct stack_list *stack_list_new(enum stack_list_kind kind, const struct query *query);
struct stack_list *stack_list_ref(struct stack_list *list);
void stack_list_unref(struct stack_list *list); /* takes NULL */

/* Adds the slices that end after `from`, and no later than `to`. */
void stack_list_add(struct stack_list *list, struct history *history, uint64_t from, uint64_t to);

/* A new list with the query's range. */
struct stack_list *query_stack_list(struct history *history, const struct query *query,
				    enum stack_list_kind kind);

uint64_t stack_list_bytes(const struct stack_list *list);

/* Sets `frames` to those of the stack, the outermost first. */
void stack_list_read(const struct stack_list *list, uint32_t stack, GArray *frames);

#define STACK_NO_MATCH UINT32_MAX

/* By stack: the position of its outermost frame of a chosen function. For g_free(). */
uint32_t *stack_list_find(const struct stack_list *list, const bool *by_function);

/* That of one stack's innermost such frame. */
uint32_t stack_list_find_last(const struct stack_list *list, uint32_t stack,
			      const bool *by_function);

static inline const struct listed_stack *stack_list_at(const struct stack_list *list,
						       uint32_t stack)
{
	return &g_array_index(list->stacks, struct listed_stack, stack);
}

static inline const struct stack_head *stack_list_head(const struct stack_list *list,
						       uint32_t stack)
{
	return &g_array_index(list->heads, struct stack_head, stack_list_at(list, stack)->head);
}

/* For a stack_cursor_seek() that will follow. */
static inline __attribute__((always_inline)) void
stack_list_prefetch_run(const struct stack_list *list, uint32_t stack)
{
	__builtin_prefetch(
		&g_array_index(list->runs, struct stack_run, stack_list_at(list, stack)->run));
}

static inline const struct listed_function *stack_list_function(const struct stack_list *list,
								uint32_t frame)
{
	return &g_array_index(list->functions, struct listed_function, frame / 2);
}

static inline bool frame_is_inlined(uint32_t frame)
{
	return frame % 2;
}

static inline const struct location *stack_list_location(const struct stack_list *list,
							 uint32_t frame)
{
	return list->names->locations->pdata[stack_list_function(list, frame)->location];
}

/* Goes along one stack, in one direction. */
struct stack_cursor {
	uint32_t stack;
	uint32_t at;   /* in `frames` */
	uint32_t last; /* of the frames that lie in a row from there */
	int32_t next;  /* the position after that one */
};

/* False if the stack has no such frame. */
bool stack_cursor_seek(struct stack_cursor *cursor, const struct stack_list *list, int32_t position,
		       int step);

static inline uint32_t stack_cursor_frame(const struct stack_cursor *cursor,
					  const struct stack_list *list)
{
	return g_array_index(list->frames, uint32_t, cursor->at);
}
