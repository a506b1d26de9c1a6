#include "live/query/stack_list.h"

#include "config/base/arrays.h"
#include "config/base/huge_pages.h"

/* Where a stack's innermost frame is. */
struct place {
	uint32_t run;
	uint32_t length; /* of the stack; 0 until it is listed */
};

static const struct stack_run *run_at(const struct stack_list *list, uint32_t run)
{
	return &g_array_index(list->runs, struct stack_run, run);
}

static uint32_t intern_frame(struct stack_list *list, const struct location *location,
			     uint32_t code_key)
{
	const struct listed_function function = { call_tree_intern_function(list->names, location),
						  code_key };
	uint32_t *index =
		index_map_at(&list->function_indexes, (uint64_t)function.location << 32 | code_key);

	if (*index == INDEX_NONE)
		*index = g_array_append_val(list->functions, function)->len - 1;
	return 2 * *index + !!location->outer;
}

static inline uint32_t frame_of(struct stack_list *list, uint32_t index)
{
	uint32_t *known = ARRAY_REACH(list->location_frames, uint32_t, index);

	if (G_UNLIKELY(!*known)) {
		const struct location *cached =
			symbol_cache_location(list->grouping.scan.symbols->cache, index);

		*known = 1 + intern_frame(list, cached, grouping_code_key(&list->grouping, cached));
	}
	return *known - 1;
}

/* Makes room for the functions that `inlined` is in, and puts them at `at`. Returns their end. */
static uint32_t put_callers(struct stack_list *list, const struct location *inlined, uint32_t at)
{
	const uint32_t frame = frame_of(list, inlined->outer->index);

	if (frame_is_inlined(frame))
		at = put_callers(list, inlined->outer, at);
	g_array_index(g_array_set_size(list->frames, list->frames->len + 1), uint32_t, at) = frame;
	return at + 1;
}

/*
 * Lists the nodes from the stack's own out to the first that has a place, and returns that place.
 */
static struct place add_run(struct stack_list *list, uint32_t stack)
{
	struct epoch_symbols *symbols = list->grouping.scan.symbols;
	struct place *places = (struct place *)list->places->data;
	uint32_t unseen[MAX_STACK_LIMIT], count = 0, node = stack, at = list->frames->len;
	struct stack_run run;

	do {
		unseen[count++] = node;
		node = node_caller(symbols, node);
	} while (node != NODE_ROOT && !places[node].length);
	run = (struct stack_run){ places[node].run, places[node].length, at, list->stacks->len,
				  node == NODE_ROOT ? unseen[count - 1]
						    : run_at(list, places[node].run)->outermost };
	g_array_set_size(list->frames, at + count);
	while (count--) {
		const uint32_t location = node_location_index(symbols, unseen[count]);
		const uint32_t frame = frame_of(list, location);

		if (frame_is_inlined(frame))
			at = put_callers(list, symbol_cache_location(symbols->cache, location), at);
		g_array_index(list->frames, uint32_t, at++) = frame;
		places[unseen[count]] =
			(struct place){ list->runs->len, run.depth + at - run.first };
	}
	g_array_append_val(list->runs, run);
	return places[node];
}

static void add_name(struct stack_list *list, enum frame_kind kind, const char *name, bool has_dso)
{
	g_autoptr(GRefString) symbol = g_ref_string_new_intern(name);
	const struct location location = { symbol, has_dso ? symbol : NULL, .kind = kind };
	const uint32_t frame = intern_frame(list, &location, ROW_NONE);

	g_array_append_val(list->frames, frame);
}

static uint32_t add_head(struct stack_list *list, uint32_t group, enum stack_end end, bool replaces)
{
	const struct row *values = list->grouping.groups->pdata[group];
	struct stack_head head = { group, list->frames->len, .replaced = replaces };

	if (list->kind == STACKS_UNDER_COMMANDS) {
		add_name(list, FRAME_COMMAND, values->values[list->query.sort.keys[0]], false);
		if (end != STACK_COMPLETE)
			add_name(list, FRAME_MARK, stack_end_mark(end), false);
	} else if (end == STACK_PARTIAL) {
		add_name(list, FRAME_NATIVE, NAME_PARTIAL, true);
	}
	head.length = list->frames->len - head.first;
	return g_array_append_val(list->heads, head)->len - 1;
}

static uint32_t head_of(struct stack_list *list, const struct entry *entry, uint32_t run)
{
	const uint32_t group = grouping_group(&list->grouping, entry);
	const enum stack_end end = scan_stack_end(entry);
	const bool replaces =
		list->kind == STACKS_UNDER_COMMANDS &&
		scan_repeats_command(&list->grouping.scan, entry, run_at(list, run)->outermost);
	uint32_t *head =
		index_map_at(&list->head_indexes, (uint64_t)group << 32 | end << 1 | replaces);

	if (*head == INDEX_NONE)
		*head = add_head(list, group, end, replaces);
	return *head;
}

/* `shared` is the part of it that was listed before. */
static uint32_t add_stack(struct stack_list *list, uint32_t head, const struct place *place,
			  const struct place *shared)
{
	const struct stack_head *front = &g_array_index(list->heads, struct stack_head, head);
	const uint32_t shift = front->length - front->replaced;
	struct listed_stack stack = { .head = head,
				      .run = place->run,
				      .length = place->length + shift };

	if (shared->length && stack_list_at(list, run_at(list, shared->run)->stack)->head == head) {
		stack.leader = run_at(list, shared->run)->stack;
		stack.shared = shared->length + shift;
	}
	return g_array_append_val(list->stacks, stack)->len - 1;
}

/* Most stacks of a large profile come only once, so a stack is remembered at its second sight. */
static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct stack_list *list = (struct stack_list *)scan;
	const struct place *place = &g_array_index(list->places, struct place, entry->stack);
	const uint32_t frame = frame_of(list, node_location_index(scan->symbols, entry->stack));
	const bool seen = place->length;
	uint32_t head, first = INDEX_NONE, *stack = &first;
	struct place shared;

	if (list->kind == STACKS_UNDER_COMMANDS &&
	    stack_list_function(list, frame)->code_key == ROW_NONE)
		return;
	shared = seen ? *place : add_run(list, entry->stack);
	head = head_of(list, entry, place->run);
	if (seen)
		stack = index_map_at(&list->repeated, (uint64_t)head << 32 | entry->stack);
	if (*stack == INDEX_NONE)
		*stack = add_stack(list, head, place, &shared);
	call_weights_add(&g_array_index(list->stacks, struct listed_stack, *stack).weights,
			 &CALL_WEIGHTS_OF(entry));
}

static bool enter_epoch(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	struct stack_list *list = (struct stack_list *)scan;

	g_array_set_size(g_array_set_size(list->places, 0), scan->symbols->fill.nodes);
	index_map_reset(&list->repeated);
	huge_pages_prefer(list->frames->data);
	huge_pages_prefer(list->runs->data);
	huge_pages_prefer(list->stacks->data);
	return true;
}

struct stack_list *stack_list_new(enum stack_list_kind kind, const struct query *query)
{
	struct stack_list *list = g_rc_box_new(struct stack_list);

	*list = (struct stack_list){
		.query = *query,
		.names = call_tree_new(0),
		.functions = g_array_new(false, false, sizeof(struct listed_function)),
		.frames = g_array_new(false, false, sizeof(uint32_t)),
		.runs = g_array_new(false, false, sizeof(struct stack_run)),
		.heads = g_array_new(false, false, sizeof(struct stack_head)),
		.stacks = g_array_new(false, false, sizeof(struct listed_stack)),
		.kind = kind,
	};
	if (kind == STACKS_UNDER_COMMANDS)
		list->query.sort =
			(struct sort_order){ { sort_order_command_key(&query->sort) }, .count = 1 };
	grouping_init(&list->grouping, &list->query, &list->totals);
	list->grouping.scan.visit = add_entry;
	list->grouping.scan.enter = enter_epoch;
	return list;
}

struct stack_list *stack_list_ref(struct stack_list *list)
{
	return g_rc_box_acquire(list);
}

static void stack_list_clear(void *data)
{
	struct stack_list *list = data;

	index_map_clear(&list->head_indexes);
	index_map_clear(&list->function_indexes);
	g_array_unref(list->stacks);
	g_array_unref(list->heads);
	g_array_unref(list->runs);
	g_array_unref(list->frames);
	g_array_unref(list->functions);
	call_tree_free(list->names);
	grouping_clear(&list->grouping);
}

void stack_list_unref(struct stack_list *list)
{
	if (list)
		g_rc_box_release_full(list, stack_list_clear);
}

void stack_list_add(struct stack_list *list, struct history *history, uint64_t from, uint64_t to)
{
	list->query.from = from;
	list->query.to = to;
	list->location_frames = g_array_new(false, true, sizeof(uint32_t));
	list->places = g_array_new(false, true, sizeof(struct place));
	call_tree_update_names(list->names, history_qualify_names(history));
	grouping_run(&list->grouping, history);
	index_map_clear(&list->repeated);
	g_clear_pointer(&list->places, g_array_unref);
	g_clear_pointer(&list->location_frames, g_array_unref);
}

struct stack_list *query_stack_list(struct history *history, const struct query *query,
				    enum stack_list_kind kind)
{
	struct stack_list *list = stack_list_new(kind, query);

	stack_list_add(list, history, query->from, query->to);
	return list;
}

uint64_t stack_list_bytes(const struct stack_list *list)
{
	return list->frames->len * sizeof(uint32_t) + list->runs->len * sizeof(struct stack_run) +
	       list->stacks->len * sizeof(struct listed_stack) +
	       (list->heads->len + list->functions->len) *
		       (sizeof(struct row) + sizeof(struct location));
}

/* The frames of a stack that lie in a row: from position `from` to before `to`. */
struct stretch {
	uint32_t first; /* in `frames` */
	int32_t from;
	int32_t to;
	const struct stack_head *head;
	const struct stack_run *next; /* further out */
};

/* The empty one after the innermost frame. */
static inline struct stretch stretch_begin(const struct stack_list *list, uint32_t index)
{
	const struct listed_stack *stack = stack_list_at(list, index);

	return (struct stretch){ .from = (int32_t)stack->length,
				 .head = stack_list_head(list, index),
				 .next = run_at(list, stack->run) };
}

/* False after the outermost. */
static inline bool stretch_go_out(struct stretch *stretch, const struct stack_list *list)
{
	const struct stack_head *head = stretch->head;
	const struct stack_run *run = stretch->next;

	stretch->to = stretch->from;
	if (stretch->to <= head->length) {
		stretch->first = head->first;
		stretch->from = 0;
	} else {
		const uint32_t depth = MAX(run->depth, head->replaced);

		stretch->first = run->first + depth - run->depth;
		stretch->from = (int32_t)depth + head->length - head->replaced;
		stretch->next = run_at(list, run->outer);
	}
	return stretch->to;
}

bool stack_cursor_seek(struct stack_cursor *cursor, const struct stack_list *list, int32_t position,
		       int step)
{
	struct stretch stretch = stretch_begin(list, cursor->stack);

	if (position < 0 || position >= stretch.from)
		return false;
	while (stretch.from > position)
		stretch_go_out(&stretch, list);
	cursor->next = step == INWARD ? stretch.to : stretch.from - 1;
	cursor->at = stretch.first + position - stretch.from;
	cursor->last = stretch.first + cursor->next - step - stretch.from;
	return true;
}

void stack_list_read(const struct stack_list *list, uint32_t stack, GArray *frames)
{
	struct stretch stretch = stretch_begin(list, stack);

	g_array_set_size(frames, stretch.from);
	while (stretch_go_out(&stretch, list))
		memcpy(&g_array_index(frames, uint32_t, stretch.from),
		       &g_array_index(list->frames, uint32_t, stretch.first),
		       (stretch.to - stretch.from) * sizeof(uint32_t));
}

/* The position of the stack's outermost match. `firsts` has those of earlier ones. */
static uint32_t find_first_match(const struct stack_list *list, uint32_t index,
				 const bool *by_function, const uint32_t *firsts)
{
	const struct listed_stack *stack = stack_list_at(list, index);
	struct stretch stretch = stretch_begin(list, index);
	uint32_t first = STACK_NO_MATCH;

	if (stack->shared && firsts[stack->leader] < stack->shared)
		return firsts[stack->leader];
	while (stretch.from > (int32_t)stack->shared && stretch_go_out(&stretch, list)) {
		const uint32_t *frames = &g_array_index(list->frames, uint32_t, stretch.first);

		for (int32_t i = stretch.to - stretch.from; i--;)
			first = by_function[frames[i] / 2] ? (uint32_t)(stretch.from + i) : first;
	}
	return first;
}

uint32_t *stack_list_find(const struct stack_list *list, const bool *by_function)
{
	uint32_t *firsts = g_new0(uint32_t, list->stacks->len);

	for (uint32_t i = 0; i < list->stacks->len; i++)
		firsts[i] = find_first_match(list, i, by_function, firsts);
	return firsts;
}

uint32_t stack_list_find_last(const struct stack_list *list, uint32_t stack,
			      const bool *by_function)
{
	struct stretch stretch = stretch_begin(list, stack);

	while (stretch_go_out(&stretch, list)) {
		const uint32_t *frames = &g_array_index(list->frames, uint32_t, stretch.first);

		for (int32_t i = stretch.to - stretch.from; i--;)
			if (by_function[frames[i] / 2])
				return stretch.from + i;
	}
	return STACK_NO_MATCH;
}
