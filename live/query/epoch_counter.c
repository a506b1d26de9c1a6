#include "live/query/epoch_counter.h"

#include "config/base/arrays.h"

/* A frame with inlined functions has several code keys, which are not cached. */
#define SEVERAL_CODE_KEYS (ROW_NONE - 1)

#define PREFETCH_AHEAD 8

struct keyed_entry {
	const struct entry *entry;
	uint32_t group;
	uint32_t code_key;
};

/* A node of the epoch, while some entry of the group ends at it or below it. */
struct used_node {
	uint64_t weight;
	uint32_t first_child;
	uint32_t next_sibling : 31;
	uint32_t in_use : 1;
};

/* What the walk needs of a code key. */
struct key_state {
	uint64_t children;
	uint32_t open; /* how often it is on the path from the root */
	uint32_t sum;  /* its index in `sums` plus one; 0 unless the group has met it */
};

struct epoch_counter {
	struct grouping *grouping;
	struct epoch_symbols *symbols;

	/* These two have the code key plus one, or 0. */
	GArray *location_keys;
	uint32_t *frame_keys;

	GArray *entries;
	uint32_t entry_count;
	GArray *by_group;    /* the same entries */
	GArray *groups;	     /* that have any */
	GArray *group_sizes; /* by group */

	GArray *nodes;
	GArray *states;	  /* by code key */
	GArray *met_keys; /* by sum */
	GArray *sums;
	uint32_t sum_count;
};

static GArray *zeroed_array(size_t element_size)
{
	return g_array_new(false, true, element_size);
}

struct epoch_counter *epoch_counter_new(struct grouping *grouping)
{
	struct epoch_counter *counter = g_new(struct epoch_counter, 1);

	*counter = (struct epoch_counter){
		.grouping = grouping,
		.location_keys = zeroed_array(sizeof(uint32_t)),
		.entries = g_array_new(false, false, sizeof(struct keyed_entry)),
		.by_group = g_array_new(false, false, sizeof(struct keyed_entry)),
		.groups = zeroed_array(sizeof(uint32_t)),
		.group_sizes = zeroed_array(sizeof(uint32_t)),
		.nodes = zeroed_array(sizeof(struct used_node)),
		.states = zeroed_array(sizeof(struct key_state)),
		.met_keys = g_array_new(false, false, sizeof(uint32_t)),
		.sums = g_array_new(false, false, sizeof(struct row_sum)),
	};
	return counter;
}

void epoch_counter_free(struct epoch_counter *counter)
{
	GArray *arrays[] = { counter->location_keys, counter->entries,	   counter->by_group,
			     counter->groups,	     counter->group_sizes, counter->nodes,
			     counter->states,	     counter->met_keys,	   counter->sums };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_free(counter->frame_keys);
	g_free(counter);
}

/* One pass without branches costs less than meeting each frame for the first time. */
static void copy_known_keys(struct epoch_counter *counter)
{
	const struct epoch_symbols *symbols = counter->symbols;
	const uint32_t *locations = (const void *)symbols->frame_locations->data;
	const uint32_t *keys = (const void *)counter->location_keys->data;

	for (uint32_t i = 0, count = counter->location_keys->len; i < symbols->fill.frames; i++)
		counter->frame_keys[i] = locations[i] < count ? keys[locations[i]] : 0;
}

void epoch_counter_begin(struct epoch_counter *counter, bool whole)
{
	counter->symbols = counter->grouping->scan.symbols;
	counter->entry_count = counter->sum_count = 0;
	g_array_set_size(counter->groups, 0);
	g_free(counter->frame_keys);
	counter->frame_keys = g_new0(uint32_t, counter->symbols->fill.frames);
	if (whole && !counter->symbols->cache->hiding)
		copy_known_keys(counter);
}

static uint32_t find_frame_key(struct epoch_counter *counter, uint32_t node)
{
	const uint32_t index = node_location_index(counter->symbols, node);
	uint32_t *known = ARRAY_REACH(counter->location_keys, uint32_t, index);

	if (!*known) {
		const struct location *location =
			symbol_cache_location(counter->symbols->cache, index);

		*known = 1 + (location->outer ? SEVERAL_CODE_KEYS
					      : grouping_code_key(counter->grouping, location));
	}
	return *known - 1;
}

static inline uint32_t frame_key(struct epoch_counter *counter, uint32_t node)
{
	uint32_t *known = &counter->frame_keys[counter->symbols->epoch->nodes[node].frame];

	if (!*known)
		*known = 1 + find_frame_key(counter, node);
	return *known - 1;
}

void epoch_counter_add(struct epoch_counter *counter, const struct entry *entry)
{
	struct keyed_entry keyed = { entry, grouping_group(counter->grouping, entry),
				     frame_key(counter, entry->stack) };

	if (keyed.code_key == SEVERAL_CODE_KEYS)
		keyed.code_key = grouping_code_key_at(
			counter->grouping, node_location_index(counter->symbols, entry->stack));
	if (!(*ARRAY_REACH(counter->group_sizes, uint32_t, keyed.group))++)
		g_array_append_val(counter->groups, keyed.group);
	*ARRAY_REACH(counter->entries, struct keyed_entry, counter->entry_count++) = keyed;
}

/* A counting sort. It leaves each group's end in place of its size. */
static const struct keyed_entry *sort_by_group(struct epoch_counter *counter)
{
	const struct keyed_entry *entries = (const void *)counter->entries->data;
	uint32_t *places = (void *)counter->group_sizes->data;
	struct keyed_entry *sorted;

	if (counter->groups->len == 1)
		return entries;
	for (uint32_t i = 0, start = 0; i < counter->groups->len; i++) {
		uint32_t *place = &places[g_array_index(counter->groups, uint32_t, i)];

		start += *place;
		*place = start - *place;
	}
	sorted = (void *)g_array_set_size(counter->by_group, counter->entry_count)->data;
	for (uint32_t i = 0; i < counter->entry_count; i++)
		sorted[places[entries[i].group]++] = entries[i];
	return sorted;
}

static inline struct key_state *state_of(struct epoch_counter *counter, uint32_t code_key)
{
	return ARRAY_REACH(counter->states, struct key_state, code_key);
}

static void begin_sum(struct epoch_counter *counter, uint32_t code_key, uint32_t location)
{
	*ARRAY_REACH(counter->sums, struct row_sum, counter->sum_count) =
		(struct row_sum){ .location = location };
	*ARRAY_REACH(counter->met_keys, uint32_t, counter->sum_count) = code_key;
	state_of(counter, code_key)->sum = ++counter->sum_count;
}

static inline void count_self(struct epoch_counter *counter, const struct keyed_entry *keyed)
{
	const struct key_state *state = state_of(counter, keyed->code_key);
	const struct entry *entry = keyed->entry;
	struct row_sum *sum;

	if (!state->sum)
		begin_sum(counter, keyed->code_key,
			  node_location_index(counter->symbols, entry->stack));
	sum = &g_array_index(counter->sums, struct row_sum, state->sum - 1);
	sum->samples += entry->samples;
	sum->self += entry->weight;
	sum->cpu_time += entry->cpu_time;
}

static inline void link_stack(struct epoch_counter *counter, const struct entry *entry)
{
	const struct node *callers = counter->symbols->epoch->nodes;
	struct used_node *nodes = (struct used_node *)counter->nodes->data;

	nodes[entry->stack].weight += entry->weight;
	for (uint32_t node = entry->stack, caller; node != NODE_ROOT && !nodes[node].in_use;
	     node = caller) {
		caller = callers[node].parent;
		nodes[node].in_use = true;
		nodes[node].next_sibling = nodes[caller].first_child;
		nodes[caller].first_child = node;
	}
}

/* Only the outermost of a function's frames counts, so recursion counts once. */
static inline void close_key(struct epoch_counter *counter, uint32_t code_key, uint64_t weight)
{
	struct key_state *state = &g_array_index(counter->states, struct key_state, code_key);

	state->children += --state->open ? 0 : weight;
}

static uint64_t sum_below(struct epoch_counter *counter, uint32_t node);

static uint64_t sum_inlined(struct epoch_counter *counter, uint32_t node)
{
	const struct location *innermost = node_location(counter->symbols, node);
	uint64_t weight;

	for (const struct location *location = innermost; location; location = location->outer) {
		const uint32_t code_key = grouping_code_key(counter->grouping, location);

		if (code_key == ROW_NONE)
			continue;
		if (!state_of(counter, code_key)->sum)
			begin_sum(counter, code_key, location->index);
		state_of(counter, code_key)->open++;
	}
	weight = sum_below(counter, node);
	for (const struct location *location = innermost; location; location = location->outer) {
		const uint32_t code_key = grouping_code_key(counter->grouping, location);

		if (code_key != ROW_NONE)
			close_key(counter, code_key, weight);
	}
	return weight;
}

static inline uint64_t sum_node(struct epoch_counter *counter, uint32_t node)
{
	const uint32_t code_key = frame_key(counter, node);
	struct key_state *state;
	uint64_t weight;

	if (code_key == SEVERAL_CODE_KEYS)
		return sum_inlined(counter, node);
	if (code_key == ROW_NONE)
		return sum_below(counter, node);
	state = state_of(counter, code_key);
	if (!state->sum)
		begin_sum(counter, code_key, node_location_index(counter->symbols, node));
	state->open++;
	weight = sum_below(counter, node);
	close_key(counter, code_key, weight);
	return weight;
}

static uint64_t sum_below(struct epoch_counter *counter, uint32_t node)
{
	struct used_node *nodes = (struct used_node *)counter->nodes->data;
	struct used_node used = nodes[node];

	for (uint32_t child = used.first_child, next; child != NODE_ROOT; child = next) {
		next = nodes[child].next_sibling;
		used.weight += sum_node(counter, child);
	}
	nodes[node] = (struct used_node){};
	return used.weight;
}

static void sum_group(struct epoch_counter *counter, const struct keyed_entry *entries,
		      uint32_t count)
{
	const bool children = counter->grouping->scan.query->children;
	const struct entry *example = entries->entry;
	const uint32_t first = counter->sum_count;

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t ahead = entries[MIN(i + PREFETCH_AHEAD, count - 1)].entry->stack;

		__builtin_prefetch(entries[MIN(i + 2 * PREFETCH_AHEAD, count - 1)].entry);
		if (entries[i].code_key != ROW_NONE)
			count_self(counter, &entries[i]);
		if (!children)
			continue;
		__builtin_prefetch(&g_array_index(counter->nodes, struct used_node, ahead));
		__builtin_prefetch(&counter->symbols->epoch->nodes[ahead]);
		link_stack(counter, entries[i].entry);
	}
	if (children)
		sum_below(counter, NODE_ROOT);
	for (uint32_t i = first; i < counter->sum_count; i++) {
		struct row_sum *sum = &g_array_index(counter->sums, struct row_sum, i);
		struct key_state *state =
			state_of(counter, g_array_index(counter->met_keys, uint32_t, i));

		sum->children = children ? state->children : sum->self;
		sum->task = example->task;
		sum->cpu = example->cpu;
		sum->payload = example->payload;
		*state = (struct key_state){};
	}
}

const struct row_sum *epoch_counter_finish(struct epoch_counter *counter, size_t *count)
{
	const struct keyed_entry *entries = sort_by_group(counter);

	if (counter->grouping->scan.query->children && counter->entry_count)
		g_array_set_size(counter->nodes,
				 MAX(counter->nodes->len, counter->symbols->fill.nodes));
	for (uint32_t i = 0, start = 0; i < counter->groups->len; i++) {
		uint32_t *end = &g_array_index(counter->group_sizes, uint32_t,
					       g_array_index(counter->groups, uint32_t, i));

		sum_group(counter, entries + start, *end - start);
		start = *end;
		*end = 0;
	}
	*count = counter->sum_count;
	return (const void *)counter->sums->data;
}
