/* Counts a query's samples by address, in whichever parts they fell. */
#include "live/query/annotate/code_part.h"
#include "live/query/history_scan.h"
#include "symbols/core/name_qualifier.h"

/* Between a reset and annotation_finish_counts(). */
#define CANDIDATES_MAX 1024

/* What a frame of the function turned out to be. */
struct code_address {
	struct code_part *part; /* NULL if it is in none */
	uint64_t address;
};

struct count {
	struct scan scan;
	struct annotation *annotation;
	const struct settings *settings;
	GArray *addresses; /* the scan's memo has their indexes, by frame */
};

/* The function's place among those of a frame, or NULL. */
static const struct location *find_location(const struct count *count,
					    const struct location *location)
{
	const struct annotation *annotation = count->annotation;

	while (location && !qualifier_matches(location->symbol, annotation->symbol))
		location = location->outer;
	if (!location || (annotation->dso && location->dso != annotation->dso))
		return NULL;
	return scan_location_passes(&count->scan, location) ? location : NULL;
}

static struct code_address find_address(const struct count *count, struct frame frame)
{
	struct annotation *annotation = count->annotation;
	GPtrArray *parts = annotation->parts;
	struct code_range range;
	struct code_address where = {};

	if (!machine_code_find(frame, &range, &where.address,
			       annotation->outside_error ? NULL : &annotation->outside_error))
		return where;
	for (size_t i = 0; i < parts->len && !where.part; i++)
		if (machine_code_is_same(&((struct code_part *)parts->pdata[i])->range, &range))
			where.part = parts->pdata[i];
	if (!where.part && parts->len < CANDIDATES_MAX) {
		where.part = part_new(&range, frame, count->settings->symbols.demangle);
		where.part->inlined = !qualifier_matches(where.part->function, annotation->symbol);
		g_ptr_array_add(parts, where.part);
	}
	return where;
}

static struct code_address address_of(struct count *count, uint32_t node)
{
	const struct epoch *epoch = count->scan.symbols->epoch;
	uint32_t frame = epoch->nodes[node].frame;
	uint32_t *index = index_map_at(&count->scan.memo, frame);

	if (*index == INDEX_NONE) {
		struct code_address where = find_address(count, epoch->frames[frame]);

		*index = count->addresses->len;
		g_array_append_val(count->addresses, where);
	}
	return g_array_index(count->addresses, struct code_address, *index);
}

static void count_stack(struct sample_counts *counts, uint64_t *last_stack, uint64_t stack,
			const struct entry *entry, bool self)
{
	if (self) {
		counts->samples += entry->samples;
		counts->self += entry->weight;
	}
	if (*last_stack != stack)
		counts->total += entry->weight;
	*last_stack = stack;
}

static unsigned int lead_of(struct code_address where, struct code_address innermost)
{
	uint64_t lead = where.address - innermost.address;

	return where.part == innermost.part && lead < INSN_BYTES_MAX ? lead : 0;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct count *count = (struct count *)scan;
	struct annotation *annotation = count->annotation;
	uint64_t stack = ++annotation->stacks_seen, last_stack = 0;
	struct epoch_symbols *symbols = scan->symbols;
	struct code_address innermost = {};

	for (uint32_t node = entry->stack; node != NODE_ROOT; node = node_caller(symbols, node)) {
		bool self = node == entry->stack;
		struct code_address where;
		struct bucket *bucket;

		if (!find_location(count, node_location(symbols, node)))
			continue;
		count_stack(&annotation->counts, &last_stack, stack, entry, self);
		where = address_of(count, node);
		if (!where.part)
			continue;
		if (!innermost.part)
			innermost = where;
		bucket = part_bucket(where.part, where.address, lead_of(where, innermost));
		bucket->exact |= self && !node_location(symbols, node)->hides_callees;
		count_stack(&bucket->counts, &bucket->last_stack, stack, entry, self);
		count_stack(&where.part->counts, &where.part->last_stack, stack, entry, self);
		/* A recording's pids mean nothing here. */
		if (!count->settings->input)
			part_note_pid(where.part, symbols->epoch->tasks[entry->task].pid);
	}
}

void annotation_count(struct annotation *annotation, struct history *history,
		      const struct query *query)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(struct code_address));
	struct count count = { { .query = query, .totals = &annotation->totals, .visit = visit },
			       annotation,
			       history->settings,
			       addresses };

	annotation->history = history;
	scan_run(&count.scan, history);
}
