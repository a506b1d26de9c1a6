#include "live/query/lazy_tree.h"

#include "config/base/huge_pages.h"

#define PREFETCH_AHEAD 4

/* Of a node's stacks that go on, each at the frame of a child. */
struct cursors {
	struct stack_cursor *all;
	uint32_t count;
	uint32_t room;
};

/*
 * Near the root, every step would move nearly all cursors. So from the root in, a stack gets a
 * cursor only where it parts from its leader. Until then it is in the leader's bundle.
 */
struct bundle {
	struct call_weights weights; /* of the stack and of all that follow it */
	uint32_t first_follower;
	uint32_t follower_count;
};

struct follower {
	uint32_t stack;
	uint32_t shared;
};

struct lazy_side {
	struct stack_list *list;    /* NULL if the side is empty */
	struct bundle *bundles;	    /* by stack; or NULL */
	struct follower *followers; /* those of each bundle in a row */
	struct cursors *cursors;    /* by node; none once it is open */
	uint32_t *locations;	    /* by the list's location: the tree's, or 0 */
	uint32_t *children;	    /* by the same: the last node that was made for it */
};

struct lazy_tree {
	struct call_tree *tree;
	int step;
	uint32_t summed; /* the nodes that have links, totals and cursors */
	uint32_t room;	 /* of those */
	struct lazy_side sides[SIDE_COUNT];
};

static void link_new_nodes(struct lazy_tree *lazy)
{
	struct call_tree *tree = lazy->tree;

	if (tree->count > lazy->room) {
		lazy->room = 2 * tree->count;
		tree->links = g_renew(struct call_links, tree->links, lazy->room);
		for (size_t side = 0; side < SIDE_COUNT; side++) {
			tree->total[side] =
				g_renew(struct call_weights, tree->total[side], lazy->room);
			lazy->sides[side].cursors =
				g_renew(struct cursors, lazy->sides[side].cursors, lazy->room);
		}
	}
	for (; lazy->summed < tree->count; lazy->summed++) {
		tree->links[lazy->summed] = (struct call_links){ .matched = true };
		if (lazy->summed != CALL_ROOT)
			call_tree_link(tree, lazy->summed);
		for (size_t side = 0; side < SIDE_COUNT; side++) {
			tree->total[side][lazy->summed] = (struct call_weights){};
			lazy->sides[side].cursors[lazy->summed] = (struct cursors){};
		}
	}
}

void lazy_tree_begin(struct call_tree *tree, int step, enum call_order order)
{
	tree->lazy = g_new(struct lazy_tree, 1);
	*tree->lazy = (struct lazy_tree){ tree, .step = step };
	tree->order = order;
	link_new_nodes(tree->lazy);
}

void lazy_tree_set_list(struct call_tree *tree, struct stack_list *list,
			const struct call_copy *how)
{
	struct lazy_side *side = &tree->lazy->sides[how->side];
	const size_t count = list->names->locations->len;

	side->list = stack_list_ref(list);
	side->children = g_new0(uint32_t, count);
	side->locations = how->rename ? call_tree_copy_locations(tree, list->names, how)
				      : g_new0(uint32_t, count);
}

void lazy_tree_free(struct lazy_tree *lazy)
{
	for (size_t i = 0; lazy && i < SIDE_COUNT; i++) {
		struct lazy_side *side = &lazy->sides[i];

		for (uint32_t node = 0; node < lazy->summed; node++)
			g_free(side->cursors[node].all);
		g_free(side->cursors);
		g_free(side->children);
		g_free(side->locations);
		g_free(side->followers);
		g_free(side->bundles);
		stack_list_unref(side->list);
	}
	g_free(lazy);
}

static inline void push(struct cursors *cursors, const struct stack_cursor *cursor)
{
	if (cursors->count == cursors->room) {
		cursors->room = 2 * cursors->room + 1;
		cursors->all = g_renew(struct stack_cursor, cursors->all, cursors->room);
	}
	cursors->all[cursors->count++] = *cursor;
}

static inline const struct call_weights *weights_of(const struct lazy_side *side, uint32_t stack)
{
	return side->bundles ? &side->bundles[stack].weights
			     : &stack_list_at(side->list, stack)->weights;
}

static bool is_weightless(const struct call_weights *weights)
{
	return !weights->samples && !weights->weight && !weights->cpu_time;
}

/* The node has these weights in its total. Their stack goes on at that position, or ends. */
static inline void go_on_at(struct lazy_tree *lazy, enum call_side which, uint32_t node,
			    uint32_t stack, int32_t position, const struct call_weights *weights)
{
	struct lazy_side *side = &lazy->sides[which];
	struct stack_cursor cursor = { .stack = stack };

	if (is_weightless(weights))
		return;
	if (stack_cursor_seek(&cursor, side->list, position, lazy->step))
		push(&side->cursors[node], &cursor);
	else
		call_tree_add_self(lazy->tree, node, which, weights);
}

static void subtract(struct call_weights *sum, const struct call_weights *weights)
{
	sum->samples -= weights->samples;
	sum->weight -= weights->weight;
	sum->cpu_time -= weights->cpu_time;
}

/* What a stack and its followers bring to a node, and the part that stays with that stack. */
struct arrival {
	struct call_weights brought;
	struct call_weights kept;
};

/* The stack has `passed` so many frames. The followers that share just those go on alone. */
static inline struct arrival arrive(struct lazy_tree *lazy, enum call_side which, uint32_t node,
				    uint32_t stack, uint32_t passed)
{
	const struct lazy_side *side = &lazy->sides[which];
	struct arrival arrival = { *weights_of(side, stack), *weights_of(side, stack) };

	for (uint32_t i = 0; side->bundles && i < side->bundles[stack].follower_count; i++) {
		const struct follower *follower =
			&side->followers[side->bundles[stack].first_follower + i];
		const struct call_weights *weights = &side->bundles[follower->stack].weights;

		if (follower->shared <= passed)
			subtract(&arrival.kept, weights);
		if (follower->shared < passed)
			subtract(&arrival.brought, weights);
		else if (follower->shared == passed)
			go_on_at(lazy, which, node, follower->stack, (int32_t)passed, weights);
	}
	return arrival;
}

static void add_to_totals(struct call_tree *tree, enum call_side side, uint32_t node,
			  const struct call_weights *weights)
{
	for (; node != CALL_ROOT; node = call_tree_parent(tree, node))
		call_weights_add(&tree->total[side][node], weights);
	call_weights_add(&tree->total[side][CALL_ROOT], weights);
}

void lazy_tree_add_self(struct call_tree *tree, uint32_t node, const struct call_weights *weights)
{
	link_new_nodes(tree->lazy);
	add_to_totals(tree, SIDE_NOW, node, weights);
	call_tree_add_self(tree, node, SIDE_NOW, weights);
}

void lazy_tree_add(struct call_tree *tree, uint32_t top, uint32_t stack, int32_t position)
{
	const struct lazy_side *side = &tree->lazy->sides[SIDE_NOW];
	struct arrival arrival;

	if (side->bundles && (uint32_t)position <= stack_list_at(side->list, stack)->shared)
		return;
	arrival = arrive(tree->lazy, SIDE_NOW, top, stack, position);
	add_to_totals(tree, SIDE_NOW, top, &arrival.brought);
	go_on_at(tree->lazy, SIDE_NOW, top, stack, position, &arrival.kept);
}

/* As stack_list_find(). The names are those of the tree. */
static uint32_t *match_stacks(const struct call_tree *tree, const struct lazy_side *side,
			      location_test *matches, const void *context)
{
	const struct stack_list *list = side->list;
	g_autofree bool *by_function = g_new(bool, list->functions->len);

	for (uint32_t i = 0; i < list->functions->len; i++) {
		const uint32_t renamed =
			side->locations[stack_list_function(list, 2 * i)->location];

		by_function[i] = matches(renamed ? tree->locations->pdata[renamed]
						 : stack_list_location(list, 2 * i),
					 context);
	}
	return stack_list_find(list, by_function);
}

/* Without `matched`, all are. */
static inline bool is_matched(const uint32_t *matched, uint32_t stack)
{
	return !matched || matched[stack] != STACK_NO_MATCH;
}

static void make_bundles(struct lazy_side *side, const uint32_t *matched)
{
	const uint32_t count = side->list->stacks->len;
	struct bundle *bundles = side->bundles = huge_pages_alloc0(count, sizeof(*bundles));

	for (uint32_t i = count; i--;) {
		const struct listed_stack *stack = stack_list_at(side->list, i);

		if (is_matched(matched, i))
			call_weights_add(&bundles[i].weights, &stack->weights);
		if (!stack->shared)
			continue;
		call_weights_add(&bundles[stack->leader].weights, &bundles[i].weights);
		bundles[stack->leader].follower_count++;
	}
	side->followers = huge_pages_alloc0(count, sizeof(*side->followers));
	for (uint32_t i = 0, taken = 0; i < count; i++) {
		const struct listed_stack *stack = stack_list_at(side->list, i);

		bundles[i].first_follower = taken += bundles[i].follower_count;
		if (stack->shared)
			side->followers[--bundles[stack->leader].first_follower] =
				(struct follower){ i, stack->shared };
	}
}

void lazy_tree_bundle(struct call_tree *tree)
{
	make_bundles(&tree->lazy->sides[SIDE_NOW], NULL);
}

static void add_side(struct lazy_tree *lazy, enum call_side which, const uint32_t *matched)
{
	struct lazy_side *side = &lazy->sides[which];

	if (lazy->step == INWARD)
		make_bundles(side, matched);
	for (uint32_t i = 0; i < side->list->stacks->len; i++) {
		const struct listed_stack *stack = stack_list_at(side->list, i);

		if (side->bundles ? stack->shared : !is_matched(matched, i))
			continue;
		add_to_totals(lazy->tree, which, CALL_ROOT, weights_of(side, i));
		go_on_at(lazy, which, CALL_ROOT, i,
			 lazy->step == INWARD ? 0 : (int32_t)stack->length - 1,
			 weights_of(side, i));
	}
}

void lazy_tree_add_all(struct call_tree *tree, location_test *matches, const void *context)
{
	for (enum call_side which = 0; which < SIDE_COUNT; which++) {
		const struct lazy_side *side = &tree->lazy->sides[which];
		g_autofree uint32_t *matched =
			side->list && matches ? match_stacks(tree, side, matches, context) : NULL;

		if (side->list)
			add_side(tree->lazy, which, matched);
	}
}

static uint32_t make_child(struct lazy_tree *lazy, struct lazy_side *side, uint32_t node,
			   uint32_t frame)
{
	uint32_t *location = &side->locations[stack_list_function(side->list, frame)->location];
	uint32_t child;

	if (!*location)
		*location = call_tree_intern(lazy->tree, stack_list_location(side->list, frame));
	child = call_tree_child(lazy->tree, node, *location, frame_is_inlined(frame));
	link_new_nodes(lazy);
	return child;
}

static inline uint32_t child_for(struct lazy_tree *lazy, struct lazy_side *side, uint32_t node,
				 uint32_t frame)
{
	uint32_t *child = &side->children[stack_list_function(side->list, frame)->location];
	const struct call_node *last = &lazy->tree->nodes[*child];

	if (!*child || last->parent != node || last->inlined > frame_is_inlined(frame))
		*child = make_child(lazy, side, node, frame);
	return *child;
}

/* How many frames an INWARD cursor will have passed after its step. */
static inline uint32_t passed_by(const struct stack_cursor *cursor)
{
	return cursor->next - (cursor->last - cursor->at);
}

static inline void take_step(struct lazy_tree *lazy, enum call_side which, uint32_t node,
			     struct stack_cursor cursor)
{
	struct lazy_side *side = &lazy->sides[which];
	const uint32_t child = child_for(lazy, side, node, stack_cursor_frame(&cursor, side->list));
	const struct arrival arrival = arrive(lazy, which, child, cursor.stack, passed_by(&cursor));

	call_weights_add(&lazy->tree->total[which][child], &arrival.brought);
	if (cursor.at == cursor.last) {
		go_on_at(lazy, which, child, cursor.stack, cursor.next, &arrival.kept);
	} else if (!is_weightless(&arrival.kept)) {
		cursor.at += lazy->step;
		push(&side->cursors[child], &cursor);
	}
}

static inline const struct stack_cursor *cursor_ahead(const struct cursors *cursors, uint32_t at,
						      uint32_t stages)
{
	return &cursors->all[MIN(at + stages * PREFETCH_AHEAD, cursors->count - 1)];
}

/*
 * A step reads a chain of tables at random. Each stage fetches what the next needs an address from.
 */
static inline __attribute__((always_inline)) void
prefetch_steps(const struct lazy_side *side, const struct cursors *cursors, uint32_t at)
{
	const struct stack_list *list = side->list;
	const struct stack_cursor *cursor = cursor_ahead(cursors, at, 4);
	const struct bundle *bundle;

	__builtin_prefetch(weights_of(side, cursor->stack));
	__builtin_prefetch((const char *)weights_of(side, cursor->stack) + sizeof(*bundle) - 1);
	__builtin_prefetch(&g_array_index(list->frames, uint32_t, cursor->at));
	if (cursor->at == cursor->last)
		__builtin_prefetch(&stack_list_at(list, cursor->stack)->run);
	cursor = cursor_ahead(cursors, at, 3);
	if (cursor->at == cursor->last)
		stack_list_prefetch_run(list, cursor->stack);
	if (!side->bundles)
		return;
	__builtin_prefetch(&side->followers[side->bundles[cursor->stack].first_follower]);
	for (uint32_t stages = 1; stages <= 2; stages++) {
		cursor = cursor_ahead(cursors, at, stages);
		bundle = &side->bundles[cursor->stack];
		for (uint32_t i = 0; i < bundle->follower_count; i++) {
			const struct follower *follower =
				&side->followers[bundle->first_follower + i];

			if (stages == 2 && follower->shared <= passed_by(cursor))
				__builtin_prefetch(&side->bundles[follower->stack]);
			if (stages == 2 && follower->shared == passed_by(cursor))
				__builtin_prefetch(&stack_list_at(list, follower->stack)->run);
			else if (follower->shared == passed_by(cursor))
				stack_list_prefetch_run(list, follower->stack);
		}
	}
}

void lazy_tree_open(const struct call_tree *tree, uint32_t node)
{
	for (enum call_side which = 0; which < SIDE_COUNT; which++) {
		const struct lazy_side *side = &tree->lazy->sides[which];
		const struct cursors cursors = side->cursors[node];

		side->cursors[node] = (struct cursors){};
		for (uint32_t i = 0; i < cursors.count; i++) {
			prefetch_steps(side, &cursors, i);
			take_step(tree->lazy, which, node, cursors.all[i]);
		}
		g_free(cursors.all);
	}
}
