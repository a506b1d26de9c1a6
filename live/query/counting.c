#include "live/query/counting.h"

/* A frame with inlined functions has several sites, which are not kept. */
#define SEVERAL_SITES (ROW_NONE - 1)

/* An entry's weight, in a list for its group. Links count from 1. */
struct load {
	uint64_t weight;
	uint32_t stack;
	uint32_t next;
};

/* A node, while some load hangs on or below it. */
struct bough {
	uint64_t weight;
	uint32_t first_child;
	uint32_t next_sibling : 31;
	uint32_t in_use : 1;
};

struct site_row {
	uint32_t group; /* plus one; `row` holds only for that */
	uint32_t row;
	uint32_t open; /* how often it is on the path from the root */
};

static GArray *zeroed_array(size_t element_size)
{
	return g_array_new(false, true, element_size);
}

static inline void *element(GArray *array, size_t size, uint32_t index)
{
	if (G_UNLIKELY(index >= array->len))
		g_array_set_size(array, 2 * index + 1);
	return array->data + index * size;
}

#define ELEMENT(array, type, index) ((type *)element(array, sizeof(type), index))

/* Spares the hot paths a look at the frame's place. */
static inline uint32_t site_of_node(struct counting *counting, uint32_t node)
{
	struct legend *legend = counting->grouping.scan.legend;
	uint32_t *known =
		ELEMENT(counting->innermost_sites, uint32_t, legend_place_index(legend, node));

	if (!*known) {
		const struct place *place = legend_place(legend, node);

		*known = 1 +
			 (place->outer ? SEVERAL_SITES : grouping_site(&counting->grouping, place));
	}
	return *known - 1;
}

static inline struct site_row *row_of_site(struct counting *counting, uint32_t group, uint32_t site)
{
	struct site_row *known = ELEMENT(counting->site_rows, struct site_row, site);

	if (known->group != group + 1)
		*known = (struct site_row){ group + 1,
					    grouping_row(&counting->grouping, group, site), 0 };
	return known;
}

static inline void open_site(struct counting *counting, uint32_t site)
{
	if (site != ROW_NONE)
		row_of_site(counting, counting->group, site)->open++;
}

/* Only the outermost of a function's frames counts, so recursion counts once. */
static inline void close_site(struct counting *counting, uint32_t site, uint64_t weight)
{
	struct site_row *known;

	if (site == ROW_NONE)
		return;
	known = &g_array_index(counting->site_rows, struct site_row, site);
	if (!--known->open)
		grouping_cell(&counting->grouping, known->row)->children += weight;
}

static uint64_t sum_bough(struct counting *counting, uint32_t node);

static inline uint64_t sum_below(struct counting *counting, uint32_t node)
{
	struct bough *boughs = (struct bough *)counting->boughs->data;
	struct bough bough = boughs[node];

	for (uint32_t child = bough.first_child, next; child != NODE_ROOT; child = next) {
		next = boughs[child].next_sibling;
		bough.weight += sum_bough(counting, child);
	}
	boughs[node] = (struct bough){};
	return bough.weight;
}

static uint64_t sum_inlined(struct counting *counting, uint32_t node)
{
	const struct place *innermost = legend_place(counting->grouping.scan.legend, node);
	uint64_t weight;

	for (const struct place *place = innermost; place; place = place->outer)
		open_site(counting, grouping_site(&counting->grouping, place));
	weight = sum_below(counting, node);
	for (const struct place *place = innermost; place; place = place->outer)
		close_site(counting, grouping_site(&counting->grouping, place), weight);
	return weight;
}

static uint64_t sum_bough(struct counting *counting, uint32_t node)
{
	uint32_t site = site_of_node(counting, node);
	uint64_t weight;

	if (site == SEVERAL_SITES)
		return sum_inlined(counting, node);
	open_site(counting, site);
	weight = sum_below(counting, node);
	close_site(counting, site, weight);
	return weight;
}

static void hang(struct counting *counting, const struct load *load)
{
	const struct legend *legend = counting->grouping.scan.legend;
	struct bough *boughs = (struct bough *)counting->boughs->data;

	boughs[load->stack].weight += load->weight;
	for (uint32_t node = load->stack, caller; node != NODE_ROOT && !boughs[node].in_use;
	     node = caller) {
		caller = legend_caller(legend, node);
		boughs[node].in_use = true;
		boughs[node].next_sibling = boughs[caller].first_child;
		boughs[caller].first_child = node;
	}
}

static void sum_children(struct counting *counting)
{
	const struct load *loads = (const struct load *)counting->loads->data;

	g_array_set_size(counting->boughs,
			 MAX(counting->boughs->len, counting->grouping.scan.legend->fill.nodes));
	for (size_t i = 0; i < counting->loaded_groups->len; i++) {
		uint32_t *first;

		counting->group = g_array_index(counting->loaded_groups, uint32_t, i);
		first = &g_array_index(counting->first_loads, uint32_t, counting->group);
		for (uint32_t link = *first; link; link = loads[link - 1].next)
			hang(counting, &loads[link - 1]);
		*first = 0;
		sum_below(counting, NODE_ROOT);
	}
}

static void leave(struct scan *scan)
{
	struct counting *counting = (struct counting *)scan;

	if (counting->load_count)
		sum_children(counting);
	counting->load_count = 0;
	g_array_set_size(counting->loaded_groups, 0);
}

static void add_load(struct counting *counting, uint32_t group, const struct entry *entry)
{
	uint32_t *first = ELEMENT(counting->first_loads, uint32_t, group);

	if (!*first)
		g_array_append_val(counting->loaded_groups, group);
	*ELEMENT(counting->loads, struct load, counting->load_count) =
		(struct load){ entry->weight, entry->stack, *first };
	*first = ++counting->load_count;
}

static void count(struct scan *scan, const struct entry *entry)
{
	struct counting *counting = (struct counting *)scan;
	struct grouping *grouping = &counting->grouping;
	uint32_t group = grouping_group(grouping, entry),
		 site = site_of_node(counting, entry->stack);

	if (site == SEVERAL_SITES)
		site = grouping_site(grouping, legend_place(scan->legend, entry->stack));
	if (site != ROW_NONE) {
		uint32_t row = row_of_site(counting, group, site)->row;
		struct cell *cell = grouping_cell(grouping, row);

		cell->samples += entry->samples;
		cell->self += entry->weight;
		if (!scan->query->children)
			cell->children = cell->self;
	}
	if (scan->query->children)
		add_load(counting, group, entry);
}

void counting_init(struct counting *counting, const struct query *query)
{
	*counting = (struct counting){
		.loads = zeroed_array(sizeof(struct load)),
		.first_loads = zeroed_array(sizeof(uint32_t)),
		.loaded_groups = zeroed_array(sizeof(uint32_t)),
		.boughs = zeroed_array(sizeof(struct bough)),
		.innermost_sites = zeroed_array(sizeof(uint32_t)),
		.site_rows = zeroed_array(sizeof(struct site_row)),
	};
	grouping_init(&counting->grouping, query, &counting->totals);
	counting->grouping.scan.visit = count;
	counting->grouping.scan.leave = leave;
}

void counting_clear(struct counting *counting)
{
	grouping_clear(&counting->grouping);
	g_array_unref(counting->site_rows);
	g_array_unref(counting->innermost_sites);
	g_array_unref(counting->boughs);
	g_array_unref(counting->loaded_groups);
	g_array_unref(counting->first_loads);
	g_array_unref(counting->loads);
}

void counting_run(struct counting *counting, struct history *history)
{
	scan_run(&counting->grouping.scan, history);
	/* Before the next scan, a place may have given its index to another. */
	g_array_set_size(counting->innermost_sites, 0);
	g_array_set_size(counting->grouping.place_sites, 0);
}
