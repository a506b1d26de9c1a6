#include "live/query/diff.h"

#include "live/query/call_times.h"
#include "live/query/lazy_tree.h"

#include <math.h>

#include "symbols/core/name_qualifier.h"
#include "symbols/core/symbolize.h"

#define KERNEL_COMM_MAX 15 /* TASK_COMM_LEN, less the NUL */

/* Interned names. `dso` is NULL where the object is not to matter. */
struct function {
	const char *dso;
	const char *symbol;
};

/* The names that one side has. */
struct names {
	const struct table *table;
	GHashTable *processes;
	GHashTable *objects; /* of user code: each to a table from its symbols to their weights */
};

static guint function_hash(const void *key)
{
	const struct function *function = key;

	return hash_word((uintptr_t)function->symbol + 31 * (uintptr_t)function->dso);
}

static gboolean function_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct function));
}

/* From functions to functions. It owns copies of both, but not their names. */
static GHashTable *function_map_new(void)
{
	return g_hash_table_new_full(function_hash, function_equal, g_free, g_free);
}

/* The first value for a key stays. */
static void function_map_add(GHashTable *map, struct function key, struct function value)
{
	if (!g_hash_table_contains(map, &key))
		g_hash_table_insert(map, g_memdup2(&key, sizeof(key)),
				    g_memdup2(&value, sizeof(value)));
}

static const char *renamed(GHashTable *renames, const char *name)
{
	return (renames ? g_hash_table_lookup(renames, name) : NULL) ?: name;
}

void diff_clear(struct diff *diff)
{
	g_clear_pointer(&diff->processes, g_hash_table_unref);
	g_clear_pointer(&diff->objects, g_hash_table_unref);
	g_clear_pointer(&diff->functions, g_hash_table_unref);
}

struct query diff_names_query(const struct query *query)
{
	return (struct query){
		.from = query->from,
		.to = query->to,
		.event = query->event,
		.filter.show_idle = query->filter.show_idle,
		.sort = { { SORT_PROCESS, SORT_DSO, SORT_SYMBOL }, .count = 3 },
		.children = true,
		.drop_inlined = query->drop_inlined,
	};
}

static struct names names_of(const struct table *table)
{
	struct names names = { table, g_hash_table_new(NULL, NULL),
			       g_hash_table_new_full(NULL, NULL, NULL,
						     (GDestroyNotify)g_hash_table_unref) };

	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = &table->rows[i];
		char *dso = (char *)row->values[SORT_DSO],
		     *symbol = (char *)row->values[SORT_SYMBOL];
		GHashTable *symbols = g_hash_table_lookup(names.objects, dso);
		size_t weight;

		g_hash_table_add(names.processes, (char *)row->values[SORT_PROCESS]);
		if (row->kind == FRAME_KERNEL || !strcmp(dso, NAME_UNKNOWN))
			continue;
		if (!symbols) {
			symbols = g_hash_table_new(NULL, NULL);
			g_hash_table_insert(names.objects, dso, symbols);
		}
		weight = GPOINTER_TO_SIZE(g_hash_table_lookup(symbols, symbol)) + row->self;
		g_hash_table_insert(symbols, symbol, GSIZE_TO_POINTER(weight));
	}
	return names;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The keys that `other` lacks, sorted so that ties always go the same way. */
static GList *keys_only_in(GHashTable *set, GHashTable *other)
{
	GList *keys = NULL;
	GHashTableIter iter;
	void *key;

	for (g_hash_table_iter_init(&iter, set); g_hash_table_iter_next(&iter, &key, NULL);)
		if (!g_hash_table_contains(other, key))
			keys = g_list_prepend(keys, key);
	return g_list_sort(keys, compare_names);
}

/*
 * The share of an object's weight that is in functions which `other` has too. If each side has
 * only one process, any function is evidence, even a mere caller. Otherwise the names that
 * every binary has are not.
 */
static double share_in_common(GHashTable *symbols, GHashTable *other, bool one_program)
{
	double all = 0, common = 0;
	GHashTableIter iter;
	void *symbol, *self;

	for (g_hash_table_iter_init(&iter, symbols);
	     g_hash_table_iter_next(&iter, &symbol, &self);) {
		double weight = (double)GPOINTER_TO_SIZE(self) + one_program;

		all += weight;
		if (g_hash_table_contains(other, symbol) &&
		    (one_program || (strcmp(symbol, "main") && strcmp(symbol, NAME_UNKNOWN))))
			common += weight;
	}
	return all > 0 ? common / all : 0;
}

/* The link of `candidates` whose object has most of the functions of `old`, or NULL. */
static GList *find_successor(const struct names names[SIDE_COUNT], const char *old,
			     GList *candidates, bool one_program)
{
	GHashTable *before = g_hash_table_lookup(names[SIDE_BEFORE].objects, old);
	GList *best = NULL;
	double most = 0.5;

	for (GList *link = candidates; link; link = link->next) {
		GHashTable *now = g_hash_table_lookup(names[SIDE_NOW].objects, link->data);
		double kept = share_in_common(before, now, one_program);
		double known = share_in_common(now, before, one_program);
		double score = one_program ? MAX(kept, known) : MIN(kept, known);

		if (score > most) {
			best = link;
			most = score;
		}
	}
	return best;
}

/* The kernel names a process after its binary, cut short. */
static char *find_process_of(GList *processes, const char *object)
{
	for (; processes; processes = processes->next)
		if (!strncmp(processes->data, object, KERNEL_COMM_MAX))
			return processes->data;
	return NULL;
}

/* Only a name that has gone can be the old name, and only one that has appeared the new one. */
static void match_programs(struct diff *diff, const struct names names[SIDE_COUNT], bool by_object)
{
	const struct names *now = &names[SIDE_NOW], *before = &names[SIDE_BEFORE];
	g_autoptr(GList) old_processes = keys_only_in(before->processes, now->processes);
	g_autoptr(GList) new_processes = keys_only_in(now->processes, before->processes);
	g_autoptr(GList) old_objects = keys_only_in(before->objects, now->objects);
	g_autoptr(GList) new_objects = keys_only_in(now->objects, before->objects);
	bool one_program =
		g_hash_table_size(now->processes) == 1 && g_hash_table_size(before->processes) == 1;

	if (one_program && old_processes && new_processes)
		g_hash_table_insert(diff->processes, old_processes->data, new_processes->data);
	for (GList *old = old_objects; old && by_object; old = old->next) {
		GList *successor = find_successor(names, old->data, new_objects, one_program);
		char *old_process = find_process_of(old_processes, old->data), *new_process;

		if (!successor)
			continue;
		g_hash_table_insert(diff->objects, old->data, successor->data);
		new_process = find_process_of(new_processes, successor->data);
		if (old_process && new_process)
			g_hash_table_insert(diff->processes, old_process, new_process);
		new_objects = g_list_delete_link(new_objects, successor);
	}
}

static struct function function_of(const struct diff *diff, const struct row *row)
{
	return (struct function){ renamed(diff->objects, row->values[SORT_DSO]),
				  row->values[SORT_SYMBOL] };
}

/* Gives two functions of different sides one name: the one that covers both. */
static void join_functions(struct diff *diff, struct function function, enum call_side side,
			   struct function partner)
{
	const struct function *known = g_hash_table_lookup(diff->functions, &function)
					       ?: g_hash_table_lookup(diff->functions, &partner);
	struct function joined = {
		side == SIDE_NOW ? function.dso : partner.dso,
		strstr(function.symbol, FOLDED_SEPARATOR) ? function.symbol : partner.symbol,
	};

	joined = known ? *known : joined;
	function_map_add(diff->functions, function, joined);
	function_map_add(diff->functions, partner, joined);
	/* For rows that are not grouped by object. */
	function.dso = partner.dso = joined.dso = NULL;
	function_map_add(diff->functions, function, joined);
	function_map_add(diff->functions, partner, joined);
}

/* `partners` has the other side's functions that lack an exact match, under the key `dso`. */
static void find_partners(struct diff *diff, struct function function, enum call_side side,
			  const char *dso, GHashTable *partners)
{
	g_auto(GStrv) parts = g_strsplit(function.symbol, FOLDED_SEPARATOR, 0);
	const struct function *partner =
		g_hash_table_lookup(partners, &(struct function){ dso, function.symbol });

	if (partner) {
		join_functions(diff, function, side, *partner);
		return;
	}
	for (char **part = parts; *part; part++) {
		g_autofree char *bare = qualifier_strip(*part);
		g_autoptr(GRefString) symbol = g_ref_string_new_intern(bare);

		partner = g_hash_table_lookup(partners, &(struct function){ dso, symbol });
		if (partner)
			join_functions(diff, function, side, *partner);
	}
}

static void match_functions(struct diff *diff, const struct names names[SIDE_COUNT], bool by_object)
{
	GHashTable *all[SIDE_COUNT], *unmatched[SIDE_COUNT];

	for (int side = 0; side < SIDE_COUNT; side++) {
		all[side] = function_map_new();
		unmatched[side] = function_map_new();
		for (size_t i = 0; i < names[side].table->count; i++) {
			struct function function = function_of(diff, &names[side].table->rows[i]);

			function_map_add(all[side], function, function);
		}
	}
	/* The first pass lists what is unmatched, heaviest first, and the second pairs it. */
	for (int pass = 0; pass < 2 * SIDE_COUNT; pass++) {
		enum call_side side = pass % SIDE_COUNT;

		for (size_t i = 0; i < names[side].table->count; i++) {
			struct function function = function_of(diff, &names[side].table->rows[i]);
			struct function key = { by_object ? function.dso : NULL, function.symbol };

			if (g_hash_table_contains(all[!side], &function))
				continue;
			if (pass < SIDE_COUNT)
				function_map_add(unmatched[side], key, function);
			else
				find_partners(diff, function, side, key.dso, unmatched[!side]);
		}
	}
	for (int side = 0; side < SIDE_COUNT; side++) {
		g_hash_table_unref(unmatched[side]);
		g_hash_table_unref(all[side]);
	}
}

void diff_match_names(struct diff *diff, const struct table *now, const struct table *before,
		      bool by_object)
{
	const struct names names[] = {
		[SIDE_NOW] = names_of(now), [SIDE_BEFORE] = names_of(before)
	};

	diff->processes = g_hash_table_new(NULL, NULL);
	diff->objects = g_hash_table_new(NULL, NULL);
	diff->functions = function_map_new();
	match_programs(diff, names, by_object);
	match_functions(diff, names, by_object);
	for (int side = 0; side < SIDE_COUNT; side++) {
		g_hash_table_unref(names[side].objects);
		g_hash_table_unref(names[side].processes);
	}
}

const char *diff_name_before(const struct diff *diff, enum sort_key key, const char *name)
{
	GHashTable *renames = key == SORT_DSO ? diff->objects : diff->processes;
	GHashTableIter iter;
	void *old, *new;

	if (!renames || (key != SORT_DSO && key != SORT_PROCESS && key != SORT_COMM))
		return name;
	for (g_hash_table_iter_init(&iter, renames); g_hash_table_iter_next(&iter, &old, &new);)
		if (new == name)
			return old;
	return name;
}

/* Either name may be NULL. The result does not depend on the side that they are from. */
static struct function common_name(const struct diff *diff, const char *dso, const char *symbol)
{
	const struct function function = { renamed(diff->objects, dso), symbol };
	const struct function *joined =
		diff->functions ? g_hash_table_lookup(diff->functions, &function) : NULL;

	return joined ? *joined : function;
}

static struct row common_row(const struct diff *diff, const struct row *row)
{
	struct function function =
		common_name(diff, row->values[SORT_DSO], row->values[SORT_SYMBOL]);
	struct row key = { .kind = row->kind };

	memcpy(key.values, row->values, sizeof(key.values));
	key.values[SORT_PROCESS] = renamed(diff->processes, key.values[SORT_PROCESS]);
	key.values[SORT_COMM] = renamed(diff->processes, key.values[SORT_COMM]);
	key.values[SORT_DSO] = function.dso;
	key.values[SORT_SYMBOL] = function.symbol;
	return key;
}

static struct change change_of(const struct diff *diff, const struct call_weights *now,
			       const struct call_weights *before)
{
	const struct diff_scale *scales = diff->scales;

	return (struct change){
		.now = scales[SIDE_NOW].factor *
		       (double)(scales[SIDE_NOW].by_cpu_time ? now->cpu_time : now->weight),
		.before = scales[SIDE_BEFORE].factor * (double)(scales[SIDE_BEFORE].by_cpu_time
									? before->cpu_time
									: before->weight),
	};
}

/*
 * Adds up, for `matched` of struct diff, the weight of each side and the part that has a partner.
 */
struct overlap {
	double all[SIDE_COUNT];
	double common[SIDE_COUNT];
};

static void overlap_add(struct overlap *overlap, uint64_t now, uint64_t before)
{
	overlap->all[SIDE_NOW] += (double)now;
	overlap->all[SIDE_BEFORE] += (double)before;
	overlap->common[SIDE_NOW] += before ? (double)now : 0;
	overlap->common[SIDE_BEFORE] += now ? (double)before : 0;
}

static double overlap_share(const struct overlap *overlap)
{
	if (!overlap->all[SIDE_NOW] || !overlap->all[SIDE_BEFORE])
		return 1;
	return MAX(overlap->common[SIDE_NOW] / overlap->all[SIDE_NOW],
		   overlap->common[SIDE_BEFORE] / overlap->all[SIDE_BEFORE]);
}

static int compare_changes(const void *left, const void *right, void *diff)
{
	const struct row *one = left, *other = right;
	double a = change_size(one->change), b = change_size(other->change);

	if (a == b && ((const struct diff *)diff)->is_delta)
		return (one->children < other->children) - (one->children > other->children);

	return (a < b) - (a > b);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* The row has what rose. */
static void subtract_fall(struct row *row, const struct call_weights *fall, uint64_t children)
{
	row->samples += fall->samples;
	row->self = distance(row->self, fall->weight);
	row->children_fell = children > row->children;
	row->children = distance(row->children, children);
}

struct table *diff_tables(struct diff *diff, const struct table *now, const struct table *before)
{
	const struct table *sides[] = { [SIDE_NOW] = now, [SIDE_BEFORE] = before };
	size_t room = now->count + before->count + 1;
	g_autofree struct call_weights(*sums)[SIDE_COUNT] = g_malloc0_n(room, sizeof(*sums));
	g_autofree uint64_t *children_before = g_new0(uint64_t, room);
	g_autoptr(GHashTable) rows = g_hash_table_new(row_hash, row_equal);
	struct table *table = g_new(struct table, 1);
	struct overlap overlap = {};

	*table = (struct table){ now->totals, g_new(struct row, room), .omitted = now->omitted };
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < sides[side]->count; i++) {
			const struct row *source = &sides[side]->rows[i];
			struct row key = common_row(diff, source);
			struct row *row = g_hash_table_lookup(rows, &key);
			struct call_weights *sum;

			if (!row) {
				row = &table->rows[table->count++];
				*row = key;
				row_acquire_values(row);
				g_hash_table_add(rows, row);
			}
			if (side == SIDE_NOW && !row->times)
				call_times_ref(row->times = source->times);
			sum = &sums[row - table->rows][side];
			sum->samples += source->samples;
			sum->weight += source->self;
			sum->cpu_time += source->cpu_time;
			if (side == SIDE_NOW)
				row->children =
					MIN(row->children + source->children, now->totals.weight);
			else
				children_before[row - table->rows] += source->children;
		}
	}
	for (size_t i = 0; i < table->count; i++) {
		struct row *row = &table->rows[i];

		row->samples = sums[i][SIDE_NOW].samples;
		row->self = sums[i][SIDE_NOW].weight;
		row->cpu_time = sums[i][SIDE_NOW].cpu_time;
		row->change = change_of(diff, &sums[i][SIDE_NOW], &sums[i][SIDE_BEFORE]);
		overlap_add(&overlap, row->self, sums[i][SIDE_BEFORE].weight);
		if (diff->is_delta)
			subtract_fall(row, &sums[i][SIDE_BEFORE], children_before[i]);
	}
	if (diff->is_delta) {
		table->totals.samples += before->totals.samples;
		table->totals.weight += before->totals.weight;
		for (int end = 0; end < STACK_END_COUNT; end++)
			table->totals.stacks[end] += before->totals.stacks[end];
	}
	diff->matched = overlap_share(&overlap);
	/* The sort is stable, so ties stay in the order of their weights. */
	g_qsort_with_data(table->rows, (int)table->count, sizeof(*table->rows), compare_changes,
			  diff);
	return table;
}

static void rename_location(void *context, struct location *location)
{
	const struct diff *diff = context;
	struct function function = common_name(diff, location->dso, location->symbol);

	if (location->kind == FRAME_COMMAND) {
		location->symbol = (char *)renamed(diff->processes, location->symbol);
	} else if (location->dso) {
		location->dso = (char *)function.dso;
		location->symbol = (char *)function.symbol;
	}
}

static struct call_tree *joined_tree_new(const struct diff *diff, const struct totals *now,
					 const struct totals *before)
{
	struct call_tree *tree =
		call_tree_new(CALLS_JOIN_INLINED | (diff->is_delta ? CALLS_DELTA : 0));

	tree->totals = *now;
	if (diff->is_delta)
		tree->totals.weight += before->weight;
	return tree;
}

struct call_tree *diff_trees(struct diff *diff, const struct call_tree *now,
			     const struct call_tree *before)
{
	struct call_tree *tree = joined_tree_new(diff, &now->totals, &before->totals);
	struct overlap overlap = {};

	call_tree_copy(tree, now, &(struct call_copy){ SIDE_NOW, rename_location, diff });
	call_tree_copy(tree, before, &(struct call_copy){ SIDE_BEFORE, rename_location, diff });
	call_tree_sum(tree, CALLS_BY_NAME, NULL, NULL);
	for (uint32_t node = CALL_ROOT + 1; node < tree->count; node++)
		if (call_tree_location(tree, node)->dso)
			overlap_add(&overlap, call_tree_total(tree, node, SIDE_NOW)->weight,
				    call_tree_total(tree, node, SIDE_BEFORE)->weight);
	diff->matched = overlap_share(&overlap);
	return tree;
}

struct call_tree *diff_lazy_tree(struct diff *diff, struct stack_list *now,
				 struct stack_list *before, int step, enum call_order order)
{
	struct call_tree *tree = joined_tree_new(diff, &now->totals, &before->totals);

	lazy_tree_begin(tree, step, order);
	lazy_tree_set_list(tree, now, &(struct call_copy){ SIDE_NOW, rename_location, diff });
	lazy_tree_set_list(tree, before, &(struct call_copy){ SIDE_BEFORE, rename_location, diff });
	return tree;
}

/* What the totals of all its nodes of code add up to. */
static double weigh_frames(const struct stack_list *list)
{
	double sum = 0;

	for (uint32_t i = 0; i < list->stacks->len; i++)
		sum += (double)stack_list_at(list, i)->weights.weight *
		       (stack_list_at(list, i)->length - stack_list_head(list, i)->length);
	return sum;
}

void diff_match_stacks(struct diff *diff, struct stack_list *now, struct stack_list *before)
{
	struct call_tree *tree = diff_lazy_tree(diff, now, before, INWARD, CALLS_BY_NAME);
	struct overlap overlap = { .all = { weigh_frames(now), weigh_frames(before) } };

	lazy_tree_add_all(tree, NULL, NULL);
	for (uint32_t node = CALL_ROOT; node < tree->count && overlap_share(&overlap) < MATCHED_MIN;
	     node++) {
		const uint64_t weights[] = { call_tree_total(tree, node, SIDE_NOW)->weight,
					     call_tree_total(tree, node, SIDE_BEFORE)->weight };

		if (!weights[SIDE_NOW] || !weights[SIDE_BEFORE])
			continue;
		for (int side = 0; side < SIDE_COUNT && call_tree_location(tree, node)->dso; side++)
			overlap.common[side] += (double)weights[side];
		lazy_tree_open(tree, node);
	}
	diff->matched = overlap_share(&overlap);
	call_tree_free(tree);
}

struct change diff_node_change(const struct diff *diff, const struct call_tree *tree, uint32_t node)
{
	return change_of(diff, call_tree_total(tree, node, SIDE_NOW),
			 call_tree_total(tree, node, SIDE_BEFORE));
}

/*
 * Suppose that nothing has changed, and both sides have the true figure f. A side on which one
 * sample is worth q then takes about f/q samples, and its figure has the Poisson variance f*q. If
 * its whole w is exact, the variance is the binomial f*q*(1 - f/w). f is estimated from the samples
 * of both sides together.
 */
bool diff_is_noise(const struct diff *diff, struct change change)
{
	const double figures[] = { [SIDE_NOW] = change.now, [SIDE_BEFORE] = change.before };
	double q_now = diff->scales[SIDE_NOW].per_sample;
	double q_before = diff->scales[SIDE_BEFORE].per_sample;
	double pooled, variance = 0;

	if (change.now == change.before || q_now + q_before <= 0)
		return false;
	pooled = (change.now * q_before + change.before * q_now) / (q_now + q_before);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct diff_scale *scale = &diff->scales[side];
		double rest = scale->whole_is_exact && scale->whole > 0
				      ? 1 - MIN(figures[side] / scale->whole, 1)
				      : 1;

		variance += pooled * scale->per_sample * rest;
	}
	return change_size(change) < NOISE_SIGMAS * sqrt(variance);
}
