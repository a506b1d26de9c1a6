#include "live/query/call_tree.h"

#include "config/base/huge_pages.h"
#include "live/query/lazy_tree.h"
#include "live/query/time_steps.h"
#include "symbols/core/symbolize.h"

/* About 25 MB, and twice that while it is pruned. It stays just below a power of two. */
#define NODES_MAX 1000000
#define NODES_MIN 64

/* An input's tree has a node for so many bytes of --history, and takes about twice as many. */
#define HISTORY_BYTES_PER_NODE 8
#define INPUT_NODES_MAX (1 << 28)

/*
 * The first pruning frees one node in so many, so that a run which barely meets the bound loses
 * little. Each later one frees twice as many, since its cost is that of copying the whole tree.
 */
#define FIRST_PRUNING_PARTS 64
#define LAST_PRUNING_PARTS 4

#define WHOLE_SHARE 0x1p48

static guint labels_hash(const void *key)
{
	const struct label_set *labels = key;
	uint64_t mixed = (uint64_t)labels->tid << 32 ^ (uint32_t)labels->pid ^ labels->cpu * 8191U;

	for (size_t i = 0; i < LABEL_TEXT_COUNT; i++)
		mixed = mixed * 31 + (uintptr_t)labels->texts[i];
	return hash_word(mixed + labels->event);
}

static gboolean labels_equal(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct label_set));
}

static void labels_release(struct label_set *labels)
{
	for (size_t i = 0; i < LABEL_TEXT_COUNT; i++)
		g_clear_pointer(&labels->texts[i], g_ref_string_release);
}

static void labels_free(void *labels)
{
	labels_release(labels);
	g_free(labels);
}

static inline bool is_node(const struct call_tree *tree, uint32_t index,
			   const struct call_node *key)
{
	const struct call_node *node = &tree->nodes[index];

	return node->parent == key->parent && node->location == key->location &&
	       (tree->flags & CALLS_JOIN_INLINED || node->inlined == key->inlined);
}

static inline uint32_t first_slot(const struct call_tree *tree, const struct call_node *key)
{
	return hash_slot((uint64_t)key->parent * 0x9e3779b1 << 16 ^ key->location, tree->slot_mask);
}

static inline void hash_node(struct call_tree *tree, uint32_t node)
{
	uint32_t at = first_slot(tree, &tree->nodes[node]);

	while (tree->slots[at] != CALL_ROOT)
		at = (at + 1) & tree->slot_mask;
	tree->slots[at] = node;
	tree->slots_used++;
}

static void make_slots(struct call_tree *tree, uint32_t count)
{
	tree->slots = huge_pages_alloc0(count, sizeof(*tree->slots));
	tree->slot_mask = count - 1;
	tree->slots_used = 0;
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
		if (tree->nodes[i].parent != i - 1)
			hash_node(tree, i);
}

/* Gives it new tables, with only the root. */
static void make_tables(struct call_tree *tree, uint32_t capacity, uint32_t slots)
{
	g_autoptr(GRefString) all = g_ref_string_new_intern("all");

	tree->nodes = g_new(struct call_node, capacity);
	huge_pages_prefer(tree->nodes);
	tree->capacity = capacity;
	tree->count = CALL_ROOT + 1;
	make_slots(tree, slots);
	tree->locations = g_ptr_array_new_with_free_func(location_free);
	tree->location_set = g_hash_table_new(location_hash, location_equal);
	tree->frames = (struct index_map){};
	tree->numbering++;
	tree->labels = g_ptr_array_new_with_free_func(labels_free);
	tree->label_indexes = g_hash_table_new(labels_hash, labels_equal);
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		tree->self[side] = g_array_new(false, true, sizeof(struct call_weights));
		g_array_set_size(tree->self[side], 1);
		tree->total[side] = NULL;
	}
	tree->self_rows = 1;
	tree->links = NULL;
	tree->nodes[CALL_ROOT] = (struct call_node){
		.location = call_tree_intern(
			tree, &(struct location){ .symbol = all, .kind = FRAME_ROOT }),
	};
}

static void free_tables(struct call_tree *tree)
{
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		g_array_unref(tree->self[side]);
		g_free(tree->total[side]);
	}
	g_free(tree->links);
	g_hash_table_unref(tree->label_indexes);
	g_ptr_array_unref(tree->labels);
	index_map_clear(&tree->frames);
	g_hash_table_unref(tree->location_set);
	g_ptr_array_unref(tree->locations);
	g_free(tree->slots);
	g_free(tree->nodes);
}

struct call_tree *call_tree_new(unsigned int flags)
{
	struct call_tree *tree = g_new0(struct call_tree, 1);

	tree->flags = flags;
	tree->limit = NODES_MAX;
	tree->pruning_parts = FIRST_PRUNING_PARTS;
	tree->rare = g_ref_string_new_intern(NAME_RARE);
	tree->steps = flags & CALLS_STEPS ? time_steps_new() : NULL;
	make_tables(tree, NODES_MIN, NODES_MIN);
	return tree;
}

void call_tree_widen(struct call_tree *tree, const struct settings *settings)
{
	const uint64_t nodes = settings->time.history_size / HISTORY_BYTES_PER_NODE;

	/* The last stack before a pruning must not double the table. */
	tree->is_wide = settings->input && nodes - nodes / 32 > NODES_MAX;
	if (tree->is_wide)
		tree->limit = MIN(nodes - nodes / 32, INPUT_NODES_MAX);
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	free_tables(tree);
	g_clear_pointer(&tree->copies, g_array_unref);
	lazy_tree_free(tree->lazy);
	time_steps_free(tree->steps);
	g_ref_string_release(tree->rare);
	g_free(tree);
}

void call_tree_empty(struct call_tree *tree)
{
	tree->limit = NODES_MAX;
	tree->pruning_parts = FIRST_PRUNING_PARTS;
	tree->count = CALL_ROOT + 1;
	tree->slots_used = 0;
	memset(tree->slots, 0, (tree->slot_mask + 1) * sizeof(*tree->slots));
	g_hash_table_remove_all(tree->label_indexes);
	g_ptr_array_set_size(tree->labels, 0);
	tree->self_rows = 1;
	g_array_set_size(tree->self[SIDE_NOW], 1);
}

uint32_t call_tree_intern(struct call_tree *tree, const struct location *location)
{
	struct location key = *location, *known;

	if (key.outer && !(key.outer->index < tree->locations->len &&
			   tree->locations->pdata[key.outer->index] == key.outer)) {
		uint32_t outer = call_tree_intern(tree, key.outer);

		key.outer = tree->locations->pdata[outer];
	}
	known = g_hash_table_lookup(tree->location_set, &key);
	if (!known) {
		known = location_copy(&key);
		known->index = tree->locations->len;
		g_ptr_array_add(tree->locations, known);
		g_hash_table_add(tree->location_set, known);
	}
	return known->index;
}

/* For a node that the tree is known to lack. */
static inline uint32_t append_node(struct call_tree *tree, const struct call_node *node)
{
	const uint32_t index = tree->count;

	if (index == tree->capacity) {
		tree->nodes = g_renew(struct call_node, tree->nodes, tree->capacity *= 2);
		huge_pages_prefer(tree->nodes);
	}
	if (tree->slots_used > tree->slot_mask / 2) {
		g_free(tree->slots);
		make_slots(tree, 2 * (tree->slot_mask + 1));
	}
	tree->nodes[tree->count++] = *node;
	if (node->parent != index - 1)
		hash_node(tree, index);
	return index;
}

/* A new stack's nodes follow each other, so most are made and found without hashing. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t location, bool inlined)
{
	const struct call_node key = { parent, location, inlined, 0 };
	uint32_t child = parent + 1;

	if (child == tree->count)
		return append_node(tree, &key);
	for (uint32_t at = first_slot(tree, &key); !is_node(tree, child, &key); at++) {
		child = tree->slots[at & tree->slot_mask];
		if (child == CALL_ROOT)
			return append_node(tree, &key);
	}
	tree->nodes[child].inlined &= inlined;
	return child;
}

uint32_t call_tree_add_labels(struct call_tree *tree, struct label_set *labels)
{
	void *index;

	if (g_hash_table_lookup_extended(tree->label_indexes, labels, NULL, &index)) {
		labels_release(labels);
	} else {
		struct label_set *copy = g_memdup2(labels, sizeof(*labels));

		index = GUINT_TO_POINTER(tree->labels->len);
		g_ptr_array_add(tree->labels, copy);
		g_hash_table_insert(tree->label_indexes, copy, index);
	}
	return call_tree_child(tree, CALL_ROOT, GPOINTER_TO_UINT(index), false);
}

void call_tree_add_self(struct call_tree *tree, uint32_t node, enum call_side side,
			const struct call_weights *weights)
{
	uint32_t *row = &tree->nodes[node].self;
	GArray *column = tree->self[side];

	if (!weights->samples && !weights->weight && !weights->cpu_time)
		return;
	if (!*row)
		*row = tree->self_rows++;
	if (*row >= column->len)
		g_array_set_size(column, *row + 1);
	call_weights_add(&g_array_index(column, struct call_weights, *row), weights);
}

static uint32_t intern_rare(struct call_tree *tree)
{
	return call_tree_intern(tree,
				&(struct location){ .symbol = tree->rare, .dso = tree->rare });
}

uint32_t call_tree_add_rare(struct call_tree *tree, uint32_t parent)
{
	if (call_tree_is_rare(tree, parent))
		return parent;
	return call_tree_child(tree, parent, intern_rare(tree), false);
}

/* As call_tree_is_rare(), by location. A pass over all nodes would miss the cache at each. */
static bool *find_rare_locations(const struct call_tree *tree)
{
	bool *is_rare = g_new(bool, tree->locations->len);

	for (uint32_t i = 0; i < tree->locations->len; i++) {
		const struct location *location = tree->locations->pdata[i];

		is_rare[i] = location->symbol == tree->rare && location->kind != FRAME_COMMAND;
	}
	return is_rare;
}

uint32_t *call_tree_copy_locations(struct call_tree *tree, const struct call_tree *source,
				   const struct call_copy *how)
{
	uint32_t *indexes = g_new(uint32_t, source->locations->len);

	for (uint32_t i = 0; i < source->locations->len; i++) {
		struct location location = *(struct location *)source->locations->pdata[i];

		if (how->rename && i != source->nodes[CALL_ROOT].location)
			how->rename(how->context, &location);
		indexes[i] = call_tree_intern(tree, &location);
	}
	return indexes;
}

void call_tree_copy(struct call_tree *tree, const struct call_tree *source,
		    const struct call_copy *how)
{
	g_autofree uint32_t *locations = call_tree_copy_locations(tree, source, how);
	g_autofree uint32_t *copies = g_new0(uint32_t, source->count);

	for (uint32_t i = CALL_ROOT + 1; i < source->count; i++) {
		const struct call_node *node = &source->nodes[i];

		copies[i] = call_tree_child(tree, copies[node->parent], locations[node->location],
					    node->inlined);
		call_tree_add_self(tree, copies[i], how->side, call_tree_self(source, i, SIDE_NOW));
	}
	if (source->steps && !tree->steps && how->side == SIDE_NOW) {
		tree->steps = time_steps_copy(source->steps);
		time_steps_move_nodes(tree->steps, copies);
	}
}

/* By node: its event, which is 0 in a tree without labels. Also sums up each event's weight. */
static uint16_t *find_events(const struct call_tree *tree, GArray *weights)
{
	uint16_t *events = g_new0(uint16_t, tree->count);

	g_array_set_size(weights, 1);
	if (!tree->labels->len) {
		const GArray *self = tree->self[SIDE_NOW];
		uint64_t whole = 0;

		for (uint32_t row = 0; row < self->len; row++)
			whole += g_array_index(self, struct call_weights, row).weight;
		g_array_index(weights, double, 0) = (double)whole;
		return events;
	}
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		events[i] = call_tree_has_labels(tree, i) ? call_tree_labels(tree, i)->event
							  : events[tree->nodes[i].parent];
		if (events[i] >= weights->len)
			g_array_set_size(weights, events[i] + 1);
		g_array_index(weights, double, events[i]) +=
			(double)call_tree_self(tree, i, SIDE_NOW)->weight;
	}
	return events;
}

uint64_t *call_tree_shares(const struct call_tree *tree)
{
	g_autoptr(GArray) wholes = g_array_new(false, true, sizeof(double));
	g_autofree uint16_t *events = find_events(tree, wholes);
	uint64_t *shares = huge_pages_alloc0(tree->count, sizeof(*shares));

	for (uint32_t i = tree->count - 1; i != CALL_ROOT; i--) {
		double weight = (double)call_tree_self(tree, i, SIDE_NOW)->weight;

		if (weight > 0)
			shares[i] += (uint64_t)(weight / g_array_index(wholes, double, events[i]) *
						WHOLE_SHARE);
		shares[tree->nodes[i].parent] += shares[i];
	}
	return shares;
}

static double weigh_shortened(const struct call_tree *tree, const bool *is_rare)
{
	g_autoptr(GArray) wholes = g_array_new(false, true, sizeof(double));
	g_autofree uint16_t *events = find_events(tree, wholes);
	g_autofree double *shortened = g_new0(double, wholes->len);
	g_autofree bool *has_rare = g_new0(bool, tree->count);
	double worst = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		has_rare[i] = has_rare[tree->nodes[i].parent] ||
			      (!call_tree_has_labels(tree, i) && is_rare[tree->nodes[i].location]);
		if (has_rare[i])
			shortened[events[i]] += (double)call_tree_self(tree, i, SIDE_NOW)->weight;
	}
	for (size_t event = 0; event < wholes->len; event++)
		if (shortened[event] > 0)
			worst = MAX(worst, shortened[event] / g_array_index(wholes, double, event));
	return worst;
}

double call_tree_shortened(const struct call_tree *tree)
{
	g_autofree bool *is_rare = find_rare_locations(tree);

	return memchr(is_rare, true, tree->locations->len) ? weigh_shortened(tree, is_rare) : 0;
}

static void match_stacks(struct call_tree *tree, location_test *matches, const void *context)
{
	g_autofree bool *by_location = g_new(bool, tree->locations->len);

	for (uint32_t i = 0; i < tree->locations->len; i++) {
		const struct location *location = tree->locations->pdata[i];

		by_location[i] =
			!matches || (location->kind != FRAME_ROOT && matches(location, context));
	}
	for (uint32_t i = CALL_ROOT; i < tree->count; i++)
		tree->links[i].matched = !matches || tree->links[tree->nodes[i].parent].matched ||
					 by_location[tree->nodes[i].location];
}

static struct call_weights *sum_side(const struct call_tree *tree, enum call_side side)
{
	struct call_weights *total = g_new0(struct call_weights, tree->count);

	for (uint32_t i = tree->count; i--;) {
		if (tree->links[i].matched)
			call_weights_add(&total[i], call_tree_self(tree, i, side));
		if (i != CALL_ROOT)
			call_weights_add(&total[tree->nodes[i].parent], &total[i]);
	}
	return total;
}

void call_tree_sum(struct call_tree *tree, enum call_order order, location_test *matches,
		   const void *context)
{
	tree->order = order;
	g_free(tree->links);
	tree->links = g_new0(struct call_links, tree->count);
	for (uint32_t i = tree->count - 1; i != CALL_ROOT; i--)
		call_tree_link(tree, i);
	match_stacks(tree, matches, context);
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		g_free(tree->total[side]);
		tree->total[side] = tree->self[side]->len > 1 ? sum_side(tree, side) : NULL;
	}
}

static int compare_siblings(const void *left, const void *right, void *data)
{
	const struct call_tree *tree = data;
	const uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
	const struct location *a = call_tree_location(tree, one);
	const struct location *b = call_tree_location(tree, other);
	const uint64_t x = call_tree_width(tree, one), y = call_tree_width(tree, other);

	if (tree->order == CALLS_BY_WEIGHT && x != y)
		return x > y ? -1 : 1;
	return strcmp(a->symbol, b->symbol) ?: g_strcmp0(a->dso, b->dso) ?: one < other ? -1 : 1;
}

uint32_t call_tree_first_child(const struct call_tree *tree, uint32_t node)
{
	g_autoptr(GArray) children = NULL;
	struct call_links *links, *parent;

	if (tree->lazy)
		lazy_tree_open(tree, node);
	links = tree->links;
	parent = &links[node];
	if (parent->sorted || !parent->first_child || !links[parent->first_child].next_sibling)
		return parent->first_child;
	children = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t child = parent->first_child; child; child = links[child].next_sibling)
		g_array_append_val(children, child);
	g_array_sort_with_data(children, compare_siblings, (void *)tree);
	parent->first_child = CALL_ROOT;
	for (size_t i = children->len; i--;) {
		uint32_t child = g_array_index(children, uint32_t, i);

		links[child].next_sibling = parent->first_child;
		parent->first_child = child;
	}
	parent->sorted = true;
	return parent->first_child;
}

/*
 * Pruning and late naming both copy the tree while they take one thing from some of its nodes.
 * Nodes that have become alike are joined on the way.
 */
enum loss {
	LOSE_THREAD,	  /* a label set's tid and CPU */
	LOSE_PROCESS,	  /* its pid too */
	LOSE_NAMES,	  /* all its texts too; or the name of a command */
	LOSE_ADDRESS,	  /* of a frame; of JIT code only if that has a name by now */
	LOSE_JIT_ADDRESS, /* JIT code takes the name that it has now, be it NAME_UNKNOWN */
	LOSE_CALLER,	  /* the node itself, unless it is the innermost frame of a stack */
	LOSE_LINE,	  /* a frame's source line, and the functions that it is inlined in */
	LOSE_FUNCTION,	  /* all that a frame tells */
};

struct rebuild {
	struct call_tree *tree;
	struct call_tree old;
	enum loss loss;
	bool *is_rare;		/* by old location */
	uint32_t rare;		/* the new location of NAME_RARE, or 0 */
	uint32_t *locations[2]; /* by old index: the new one, or 0; as it was, and after the loss */
};

static bool labels_can_lose(const struct call_tree *tree, const struct label_set *labels,
			    enum loss loss)
{
	return (loss == LOSE_THREAD &&
		(labels->tid != LABEL_UNKNOWN || labels->cpu != LABEL_UNKNOWN)) ||
	       (loss == LOSE_PROCESS && labels->pid != LABEL_UNKNOWN) ||
	       (loss == LOSE_NAMES && labels->texts[LABEL_COMM] != tree->rare);
}

static bool location_can_lose(const struct call_tree *tree, const struct location *location,
			      enum loss loss)
{
	if (loss == LOSE_LINE)
		return location->line || location->outer;
	if (loss == LOSE_ADDRESS)
		return location->unnamed.module || location_outermost(location)->address;
	if (loss == LOSE_JIT_ADDRESS)
		return location->unnamed.module;
	if (loss == LOSE_CALLER)
		return location->kind < FRAME_COMMAND && location->symbol != tree->rare;
	return loss == LOSE_NAMES && location->kind == FRAME_COMMAND;
}

static uint32_t move_labels(const struct rebuild *rebuild, uint32_t node, bool loses)
{
	struct label_set labels = *call_tree_labels(&rebuild->old, node);

	if (loses)
		labels.tid = labels.cpu = LABEL_UNKNOWN;
	if (loses && rebuild->loss != LOSE_THREAD)
		labels.pid = LABEL_UNKNOWN;
	for (char **text = labels.texts; text < labels.texts + LABEL_TEXT_COUNT; text++)
		if (*text)
			*text = g_ref_string_acquire(
				loses && rebuild->loss == LOSE_NAMES ? rebuild->old.rare : *text);
	return call_tree_add_labels(rebuild->tree, &labels);
}

static uint32_t intern_named(struct call_tree *tree, const struct location *location, bool forced)
{
	struct location named = { .kind = FRAME_JIT, .line_status = location->line_status };
	struct frame_name name;
	uint32_t index;

	symbolize_refresh(location->unnamed.module);
	name = symbolize(location->unnamed.module, location->unnamed.offset, tree->demangle);
	named.symbol = name.symbol;
	named.dso = name.dso;
	named.name_status = tree->flags & CALLS_LABELLED ? name.reason : NAME_FOUND;
	index = call_tree_intern(tree, forced || name.reason == NAME_FOUND ? &named : location);
	g_ref_string_release(name.symbol);
	g_ref_string_release(name.dso);
	return index;
}

static uint32_t intern_without_address(struct call_tree *tree, struct location location)
{
	if (location.outer) {
		uint32_t outer = intern_without_address(tree, *location.outer);

		location.outer = tree->locations->pdata[outer];
	}
	location.address = 0;
	return call_tree_intern(tree, &location);
}

static uint32_t intern_without_line(struct call_tree *tree, const struct location *location)
{
	struct location bare = *location_outermost(location);

	bare.symbol = location->symbol;
	bare.source_path = location->source_path;
	bare.first_line = location->first_line;
	bare.line = 0;
	return call_tree_intern(tree, &bare);
}

static inline bool was_rare(const struct rebuild *rebuild, uint32_t node)
{
	return !call_tree_has_labels(&rebuild->old, node) &&
	       rebuild->is_rare[rebuild->old.nodes[node].location];
}

static uint32_t move_location(const struct rebuild *rebuild, uint32_t node, bool loses)
{
	const struct location *location = call_tree_location(&rebuild->old, node);
	struct call_tree *tree = rebuild->tree;

	if (!loses)
		return call_tree_intern(tree, location);
	if (rebuild->loss == LOSE_LINE)
		return intern_without_line(tree, location);
	if (location->unnamed.module)
		return intern_named(tree, location, rebuild->loss == LOSE_JIT_ADDRESS);
	if (location->kind == FRAME_COMMAND)
		return call_tree_intern(
			tree, &(struct location){ .symbol = tree->rare, .kind = FRAME_COMMAND });
	return intern_without_address(tree, *location);
}

static inline uint32_t move_frame(const struct rebuild *rebuild, uint32_t node, uint32_t parent,
				  bool loses, bool may_join)
{
	const struct call_node *old = &rebuild->old.nodes[node];
	uint32_t *index = &rebuild->locations[loses][old->location];

	if (loses && rebuild->loss == LOSE_FUNCTION)
		return call_tree_add_rare(rebuild->tree, parent);
	if (!*index)
		*index = move_location(rebuild, node, loses);
	if (may_join)
		return call_tree_child(rebuild->tree, parent, *index, old->inlined);
	return append_node(rebuild->tree, &(struct call_node){ parent, *index, old->inlined, 0 });
}

/* Shortened stacks go only to a NAME_RARE and its children, so no other node can become alike. */
static inline bool may_join(const struct rebuild *rebuild, uint32_t node)
{
	return rebuild->loss != LOSE_CALLER || was_rare(rebuild, node) ||
	       was_rare(rebuild, call_tree_parent(&rebuild->old, node));
}

/* Where the stacks go that ended at a node which is given up. `kept` is its last caller left. */
static uint32_t move_shortened(struct rebuild *rebuild, uint32_t node, uint32_t kept,
			       bool lost_callers)
{
	struct call_tree *tree = rebuild->tree;

	if (!lost_callers)
		return move_frame(rebuild, node, kept, false, true);
	if (!call_tree_is_rare(tree, kept)) {
		rebuild->rare = rebuild->rare ?: intern_rare(tree);
		kept = call_tree_child(tree, kept, rebuild->rare, false);
	}
	if (rebuild->old.flags & CALLS_INVERTED || was_rare(rebuild, node))
		return kept;
	return move_frame(rebuild, node, kept, false, true);
}

/* `losers` is by node. With LOSE_CALLER, it gains the nodes below those that it has. */
static void rebuild_tree(struct call_tree *tree, enum loss loss, bool *losers)
{
	g_autofree uint32_t *moved = huge_pages_alloc0(tree->count, sizeof(*moved));
	g_autofree uint32_t *ends = tree->steps ? g_new0(uint32_t, tree->count) : NULL;
	g_autofree uint32_t *same = g_new0(uint32_t, tree->locations->len);
	g_autofree uint32_t *changed = g_new0(uint32_t, tree->locations->len);
	g_autofree bool *is_rare = find_rare_locations(tree);
	struct rebuild rebuild = { tree, *tree, loss, is_rare, 0, { same, changed } };
	const struct call_tree *old = &rebuild.old;

	g_clear_pointer(&rebuild.old.slots, g_free);
	make_tables(tree, old->capacity, old->slot_mask + 1);
	for (uint32_t i = CALL_ROOT + 1; i < old->count; i++) {
		const uint32_t parent = old->nodes[i].parent;
		uint32_t end;

		if (loss == LOSE_CALLER && (losers[i] |= losers[parent])) {
			moved[i] = moved[parent];
			if (!old->nodes[i].self)
				continue;
			end = move_shortened(&rebuild, i, moved[i], losers[parent]);
		} else if (call_tree_has_labels(old, i)) {
			end = moved[i] = move_labels(&rebuild, i, losers[i]);
		} else {
			end = moved[i] = move_frame(&rebuild, i, moved[parent], losers[i],
						    may_join(&rebuild, i));
		}
		for (size_t side = 0; side < SIDE_COUNT && old->nodes[i].self; side++)
			call_tree_add_self(tree, end, side, call_tree_self(old, i, side));
		if (ends)
			ends[i] = end;
	}
	free_tables(&rebuild.old);
	if (ends)
		time_steps_move_nodes(tree->steps, ends);
}

/* By node, whether it has something to lose. For g_free(). */
static bool *find_candidates(const struct call_tree *tree, enum loss loss, uint32_t *count)
{
	g_autofree bool *by_location = g_new(bool, tree->locations->len);
	bool *candidates = g_new0(bool, tree->count);

	for (uint32_t i = 0; i < tree->locations->len; i++)
		by_location[i] = location_can_lose(tree, tree->locations->pdata[i], loss);
	*count = 0;
	if (!tree->labels->len && !memchr(by_location, true, tree->locations->len))
		return candidates;
	/* Only a node with children is a caller. They come after it, and leave a mark. */
	for (uint32_t i = tree->count - 1; i != CALL_ROOT; i--) {
		candidates[i] = (candidates[i] | (loss != LOSE_CALLER)) &
				(call_tree_has_labels(tree, i)
					 ? labels_can_lose(tree, call_tree_labels(tree, i), loss)
					 : by_location[tree->nodes[i].location]);
		*count += candidates[i];
		candidates[tree->nodes[i].parent] = true;
	}
	candidates[CALL_ROOT] = false;
	return candidates;
}

void call_tree_name_jit(struct call_tree *tree)
{
	uint32_t count;
	g_autofree bool *unnamed = find_candidates(tree, LOSE_JIT_ADDRESS, &count);

	if (count)
		rebuild_tree(tree, LOSE_JIT_ADDRESS, unnamed);
}

void call_tree_update_names(struct call_tree *tree, struct qualifiers *qualifiers)
{
	/* pprof has a function's file and first line beside its bare name. */
	if (tree->qualifiers_version == qualifiers->version || tree->flags & CALLS_LABELLED)
		return;
	for (size_t i = 0; i < tree->locations->len; i++) {
		struct location *location = tree->locations->pdata[i];

		if (location->kind != FRAME_MANAGED)
			continue;
		g_hash_table_remove(tree->location_set, location);
		qualifiers_update(qualifiers, &location->symbol, tree->qualifiers_version);
		g_hash_table_add(tree->location_set, location);
	}
	tree->qualifiers_version = qualifiers->version;
}

/*
 * Orders nodes by weight, with no two alike: most stacks have one sample, and a threshold on the
 * weight alone would shorten all of those at once. Of equals the newer ranks lower, so a child
 * never outranks its parent. The bits of a positive float sort as its value does.
 */
static uint64_t rank_of(const uint64_t *shares, uint32_t node)
{
	const union {
		float value;
		uint32_t bits;
	} share = { (float)shares[node] };

	return (uint64_t)share.bits << 32 | (UINT32_MAX - node);
}

/* The key that has `below` keys below it, by radix selection. It spoils the keys. */
static uint64_t select_key(uint64_t *keys, uint32_t count, uint32_t below)
{
	for (int shift = 56; shift >= 0; shift -= 8) {
		uint32_t sizes[256] = {}, digit = 0, kept = 0;

		for (uint32_t i = 0; i < count; i++)
			sizes[keys[i] >> shift & 255]++;
		while (below >= sizes[digit])
			below -= sizes[digit++];
		for (uint32_t i = 0; i < count; i++)
			if ((keys[i] >> shift & 255) == digit)
				keys[kept++] = keys[i];
		count = kept;
	}
	return keys[0];
}

/* Leaves only the lightest `wanted` of the `count` candidates. */
static void keep_lightest(const struct call_tree *tree, bool *candidates, uint32_t count,
			  uint32_t wanted)
{
	g_autofree uint64_t *shares = call_tree_shares(tree);
	g_autofree uint64_t *ranks = g_new0(uint64_t, count);
	uint64_t highest;

	for (uint32_t i = CALL_ROOT + 1, at = 0; i < tree->count; i++)
		if (candidates[i])
			ranks[at++] = rank_of(shares, i);
	highest = select_key(ranks, count, wanted - 1);
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
		candidates[i] &= rank_of(shares, i) <= highest;
}

/* Takes from the lightest `part` of the candidates, but not from the heaviest `spared`. */
static bool take(struct call_tree *tree, enum loss loss, double part, uint32_t spared)
{
	uint32_t count;
	g_autofree bool *losers = find_candidates(tree, loss, &count);

	if (count <= spared)
		return false;
	keep_lightest(tree, losers, count, MIN((uint32_t)(count * part) + 1, count - spared));
	rebuild_tree(tree, loss, losers);
	return true;
}

/*
 * What a part of the callers frees is known only afterwards, and tells how large the next must be.
 */
static void take_callers(struct call_tree *tree, uint32_t target, uint32_t spared)
{
	const double margin = 1.5;
	double part;

	/* Only so many callers can stay, so a tree that is far too large loses the rest at once. */
	if (tree->count / 2 > target)
		take(tree, LOSE_CALLER, 1, MAX(target, spared));
	if (tree->count <= target)
		return;
	part = margin * (tree->count - target) / tree->count;
	for (uint32_t before = tree->count;
	     take(tree, LOSE_CALLER, MIN(part, 0.5), spared) && tree->count > target;
	     before = tree->count)
		part *= MIN(margin * (tree->count - target) / MAX((double)before - tree->count, 1),
			    4);
}

/* A function goes from all stacks or from none. By now one location stands for it. */
static bool take_functions(struct call_tree *tree)
{
	const uint32_t size = tree->locations->len, parts = 16;
	g_autofree uint64_t *shares = call_tree_shares(tree);
	g_autofree uint64_t *sums = g_new0(uint64_t, size);
	g_autofree uint64_t *ranks = g_new0(uint64_t, size);
	g_autofree bool *losers = g_new0(bool, tree->count);
	g_autofree bool *used = g_new0(bool, size);
	uint32_t count = 0;
	uint64_t highest;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		losers[i] = !call_tree_has_labels(tree, i) && !call_tree_is_rare(tree, i);
		if (losers[i]) {
			used[tree->nodes[i].location] = true;
			sums[tree->nodes[i].location] += shares[i];
		}
	}
	for (uint32_t i = 0; i < size; i++)
		if (used[i])
			ranks[count++] = rank_of(sums, i);
	if (!count)
		return false;
	highest = select_key(ranks, count, count / parts);
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
		losers[i] = losers[i] && rank_of(sums, tree->nodes[i].location) <= highest;
	rebuild_tree(tree, LOSE_FUNCTION, losers);
	return true;
}

bool call_tree_coarsen(struct call_tree *tree)
{
	return take(tree, LOSE_NAMES, 0.25, 0) || take(tree, LOSE_LINE, 0.5, 0) ||
	       take_functions(tree);
}

static void prune(struct call_tree *tree)
{
	/* Each step spares the heaviest nodes: one for so many of the limit, or with 0 none. */
	static const struct {
		enum loss loss;
		uint32_t parts;
	} steps[] = {
		{ LOSE_THREAD, 4000 }, { LOSE_ADDRESS, 8 },	{ LOSE_PROCESS, 1000 },
		{ LOSE_CALLER, 250 },  { LOSE_PROCESS, 50000 }, { LOSE_ADDRESS, 0 },
		{ LOSE_CALLER, 0 },    { LOSE_JIT_ADDRESS, 8 }, { LOSE_NAMES, 250 },
	};
	const uint32_t target = tree->limit - tree->limit / tree->pruning_parts;

	for (size_t i = 0; i < G_N_ELEMENTS(steps) && tree->count > target; i++) {
		uint32_t spared = steps[i].parts ? tree->limit / steps[i].parts : 0;

		if (steps[i].loss == LOSE_CALLER)
			take_callers(tree, target, spared);
		else
			take(tree, steps[i].loss, 1, spared);
	}
	tree->pruning_parts = MAX(tree->pruning_parts / 2, LAST_PRUNING_PARTS);
	/* All that is left is one node for each command and function, and self needs those. */
	if (tree->count > target)
		tree->limit = MAX(tree->limit, tree->count / 2 * 3);
}

bool call_tree_prune(struct call_tree *tree)
{
	/* Each of these is as large as a dozen nodes. */
	if (tree->is_wide && tree->locations->len + tree->labels->len >= NODES_MAX) {
		tree->is_wide = false;
		tree->limit = NODES_MAX;
	}
	if (tree->count < tree->limit)
		return false;
	prune(tree);
	return true;
}

static void narrow_to(struct call_tree *tree, uint32_t limit)
{
	tree->limit = MAX(limit, NODES_MAX);
	tree->pruning_parts = FIRST_PRUNING_PARTS;
	call_tree_prune(tree);
}

void call_tree_narrow(struct call_tree *tree)
{
	if (tree->is_wide)
		narrow_to(tree, NODES_MAX);
	tree->is_wide = false;
}

void call_tree_narrow_to_fit(struct call_tree *tree, double (*excess_of)(const void *context),
			     const void *context)
{
	/* Shortened stacks still take room, so an output shrinks more slowly than its tree. */
	const double margin = 1.1;

	for (uint32_t before = UINT32_MAX;
	     tree->is_wide && tree->count > NODES_MAX && tree->count < before;) {
		const double excess = excess_of(context);

		before = tree->count;
		if (excess > 1)
			narrow_to(tree, (uint32_t)(tree->count / excess / margin));
	}
}
