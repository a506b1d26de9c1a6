#include "live/query/counting.h"

/* A frame with inlined functions has several sites, which are not kept. */
#define SEVERAL_SITES (ROW_NONE - 1)

/* An entry, in a list for its group. Links count from 1. */
struct load {
	const struct entry *entry;
	uint32_t next;
};

/* One epoch's share of a row, which it knows by a task, a CPU and a place of its own. */
struct part {
	uint64_t samples;
	uint64_t self;
	uint64_t cpu_time;
	uint64_t children;
	uint32_t place; /* PLACE_NONE until it is touched */
	uint16_t task;
	uint16_t cpu;
	uint16_t detail;
};

struct subtotal {
	struct query query;
	struct sample_totals totals;
	size_t count;
	struct part parts[];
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
static inline uint32_t innermost_site(struct counting *counting, uint32_t index)
{
	uint32_t *known = ELEMENT(counting->innermost_sites, uint32_t, index);

	if (!*known) {
		const struct place *place =
			atlas_place(counting->grouping.scan.legend->atlas, index);

		*known = 1 +
			 (place->outer ? SEVERAL_SITES : grouping_site(&counting->grouping, place));
	}
	return *known - 1;
}

static inline uint32_t own_site(struct counting *counting, uint32_t place)
{
	uint32_t site = innermost_site(counting, place);

	if (site != SEVERAL_SITES)
		return site;
	return grouping_site(&counting->grouping,
			     atlas_place(counting->grouping.scan.legend->atlas, place));
}

static inline struct site_row *row_of_site(struct counting *counting, uint32_t group, uint32_t site)
{
	struct site_row *known = ELEMENT(counting->site_rows, struct site_row, site);

	if (known->group != group + 1)
		*known = (struct site_row){ group + 1,
					    grouping_row(&counting->grouping, group, site), 0 };
	return known;
}

static inline struct part *part_of(struct counting *counting, uint32_t row,
				   const struct entry *member, uint32_t place)
{
	struct part *part = ELEMENT(counting->parts, struct part, row);

	if (part->place == PLACE_NONE) {
		*part = (struct part){ .place = place,
				       .task = member->task,
				       .cpu = member->cpu,
				       .detail = member->detail };
		g_array_append_val(counting->touched_rows, row);
	}
	return part;
}

static inline void open_site(struct counting *counting, uint32_t site)
{
	if (site != ROW_NONE)
		row_of_site(counting, counting->group, site)->open++;
}

/* Only the outermost of a function's frames counts, so recursion counts once. */
static inline void close_site(struct counting *counting, uint32_t site, uint32_t place,
			      uint64_t weight)
{
	struct site_row *known;

	if (site == ROW_NONE)
		return;
	known = &g_array_index(counting->site_rows, struct site_row, site);
	if (!--known->open)
		part_of(counting, known->row, counting->member, place)->children += weight;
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
		close_site(counting, grouping_site(&counting->grouping, place), place->index,
			   weight);
	return weight;
}

static uint64_t sum_bough(struct counting *counting, uint32_t node)
{
	uint32_t place = legend_place_index(counting->grouping.scan.legend, node);
	uint32_t site = innermost_site(counting, place);
	uint64_t weight;

	if (site == SEVERAL_SITES)
		return sum_inlined(counting, node);
	open_site(counting, site);
	weight = sum_below(counting, node);
	close_site(counting, site, place, weight);
	return weight;
}

static void hang(struct counting *counting, const struct entry *load)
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
			hang(counting, loads[link - 1].entry);
		counting->member = loads[*first - 1].entry;
		*first = 0;
		sum_below(counting, NODE_ROOT);
	}
}

static void add_part(struct counting *counting, uint32_t row, const struct part *part)
{
	struct group_cell *cell = grouping_cell(&counting->grouping, row);

	cell->samples += part->samples;
	cell->self += part->self;
	cell->cpu_time += part->cpu_time;
	cell->children += counting->grouping.scan.query->children ? part->children : part->self;
}

static bool asks_the_same(const struct query *a, const struct query *b)
{
	const struct row_filter *x = &a->filter, *y = &b->filter;

	return a->event == b->event && a->children == b->children &&
	       sort_order_equal(&a->sort, &b->sort) && x->comms == y->comms && x->dsos == y->dsos &&
	       x->symbols == y->symbols && x->hide_kernel == y->hide_kernel &&
	       x->hide_user == y->hide_user && x->show_idle == y->show_idle &&
	       x->ignore_callees == y->ignore_callees;
}

/* A subtotal holds no names, so it could not tell one zoom from another. */
static bool is_zoomed(const struct query *query)
{
	return memcmp(query->zoom, (const char *[SORT_KEY_COUNT]){}, sizeof(query->zoom));
}

static bool enter(struct scan *scan, bool whole)
{
	const struct subtotal *subtotal = scan->legend->subtotal;
	struct counting *counting = (struct counting *)scan;

	if (!whole || !subtotal || is_zoomed(scan->query) ||
	    !asks_the_same(&subtotal->query, scan->query))
		return true;
	for (const struct part *part = subtotal->parts; part < subtotal->parts + subtotal->count;
	     part++) {
		const struct entry member = { .task = part->task,
					      .cpu = part->cpu,
					      .detail = part->detail };
		uint32_t group = grouping_group(&counting->grouping, &member);

		add_part(counting,
			 row_of_site(counting, group, own_site(counting, part->place))->row, part);
	}
	scan->counted = subtotal->totals;
	return false;
}

static void leave(struct scan *scan, bool whole)
{
	struct counting *counting = (struct counting *)scan;
	const GArray *touched = counting->touched_rows;
	struct subtotal *subtotal = NULL;

	if (counting->load_count)
		sum_children(counting);
	if (whole && !is_zoomed(scan->query)) {
		g_free(scan->legend->subtotal);
		subtotal = scan->legend->subtotal =
			g_malloc(sizeof(*subtotal) + touched->len * sizeof(struct part));
		*subtotal = (struct subtotal){ *scan->query, scan->counted, touched->len };
	}
	for (size_t i = 0; i < touched->len; i++) {
		uint32_t row = g_array_index(touched, uint32_t, i);
		struct part *part = &g_array_index(counting->parts, struct part, row);

		add_part(counting, row, part);
		if (subtotal)
			subtotal->parts[i] = *part;
		part->place = PLACE_NONE;
	}
	counting->load_count = 0;
	g_array_set_size(counting->loaded_groups, 0);
	g_array_set_size(counting->touched_rows, 0);
}

static void add_load(struct counting *counting, uint32_t group, const struct entry *entry)
{
	uint32_t *first = ELEMENT(counting->first_loads, uint32_t, group);

	if (!*first)
		g_array_append_val(counting->loaded_groups, group);
	*ELEMENT(counting->loads, struct load, counting->load_count) =
		(struct load){ entry, *first };
	*first = ++counting->load_count;
}

static void count(struct scan *scan, const struct entry *entry)
{
	struct counting *counting = (struct counting *)scan;
	uint32_t group = grouping_group(&counting->grouping, entry);
	uint32_t place = legend_place_index(scan->legend, entry->stack);
	uint32_t site = own_site(counting, place);

	if (site != ROW_NONE) {
		struct part *part =
			part_of(counting, row_of_site(counting, group, site)->row, entry, place);

		part->samples += entry->samples;
		part->self += entry->weight;
		part->cpu_time += entry->cpu_time;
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
		.parts = zeroed_array(sizeof(struct part)),
		.touched_rows = zeroed_array(sizeof(uint32_t)),
		.site_rows = zeroed_array(sizeof(struct site_row)),
	};
	grouping_init(&counting->grouping, query, &counting->totals);
	counting->grouping.scan.visit = count;
	counting->grouping.scan.enter = enter;
	counting->grouping.scan.leave = leave;
}

void counting_clear(struct counting *counting)
{
	grouping_clear(&counting->grouping);
	g_array_unref(counting->site_rows);
	g_array_unref(counting->touched_rows);
	g_array_unref(counting->parts);
	g_array_unref(counting->innermost_sites);
	g_array_unref(counting->boughs);
	g_array_unref(counting->loaded_groups);
	g_array_unref(counting->first_loads);
	g_array_unref(counting->loads);
}

void counting_run(struct counting *counting, struct history *history)
{
	grouping_run(&counting->grouping, history);
	/* Like the grouping's, it is by the index of a place. */
	g_array_set_size(counting->innermost_sites, 0);
}
