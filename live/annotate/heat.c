/* Counts a query's samples by address, in whichever parts they fell. */
#include "live/annotate/part.h"
#include "live/query/scan.h"
#include "symbols/names/qualifier.h"

/* Between a reset and annotation_settle(). */
#define CANDIDATES_MAX 1024

/* What a frame of the function turned out to be. */
struct site {
	struct part *part; /* NULL if it is in none */
	uint64_t address;
};

struct count {
	struct scan scan;
	struct annotation *annotation;
	const struct settings *settings;
	GArray *sites; /* the scan's memo has their indexes, by frame */
};

/* The function's place among those of a frame, or NULL. */
static const struct place *find_place(const struct count *count, const struct place *place)
{
	const struct annotation *annotation = count->annotation;

	while (place && !qualifier_matches(place->symbol, annotation->symbol))
		place = place->outer;
	if (!place || (annotation->dso && place->dso != annotation->dso))
		return NULL;
	return scan_place_passes(&count->scan, place) ? place : NULL;
}

static struct site find_site(const struct count *count, struct frame frame)
{
	struct annotation *annotation = count->annotation;
	GPtrArray *parts = annotation->parts;
	struct code_range range;
	struct site site = {};

	if (!machine_code_find(frame, &range, &site.address,
			       annotation->homeless ? NULL : &annotation->homeless))
		return site;
	for (size_t i = 0; i < parts->len && !site.part; i++)
		if (machine_code_is_same(&((struct part *)parts->pdata[i])->range, &range))
			site.part = parts->pdata[i];
	if (!site.part && parts->len < CANDIDATES_MAX) {
		site.part = part_new(&range, frame, count->settings->symbols.demangle);
		site.part->inlined = !qualifier_matches(site.part->function, annotation->symbol);
		g_ptr_array_add(parts, site.part);
	}
	return site;
}

static struct site site_of(struct count *count, uint32_t node)
{
	const struct epoch *epoch = count->scan.legend->epoch;
	uint32_t frame = epoch->nodes[node].frame;
	uint32_t *index = index_map_at(&count->scan.memo, frame);

	if (*index == INDEX_NONE) {
		struct site site = find_site(count, epoch->frames[frame]);

		*index = count->sites->len;
		g_array_append_val(count->sites, site);
	}
	return g_array_index(count->sites, struct site, *index);
}

static void warm(struct heat *heat, uint64_t *last_stack, uint64_t stack, const struct entry *entry,
		 bool self)
{
	if (self) {
		heat->samples += entry->samples;
		heat->self += entry->weight;
	}
	if (*last_stack != stack)
		heat->total += entry->weight;
	*last_stack = stack;
}

static unsigned int lead_of(struct site site, struct site innermost)
{
	uint64_t lead = site.address - innermost.address;

	return site.part == innermost.part && lead < STEP_BYTES_MAX ? lead : 0;
}

static void visit(struct scan *scan, const struct entry *entry)
{
	struct count *count = (struct count *)scan;
	struct annotation *annotation = count->annotation;
	uint64_t stack = ++annotation->stacks_seen, last_stack = 0;
	struct legend *legend = scan->legend;
	struct site innermost = {};

	for (uint32_t node = entry->stack; node != NODE_ROOT; node = legend_caller(legend, node)) {
		bool self = node == entry->stack;
		struct site site;
		struct hotspot *hotspot;

		if (!find_place(count, legend_place(legend, node)))
			continue;
		warm(&annotation->heat, &last_stack, stack, entry, self);
		site = site_of(count, node);
		if (!site.part)
			continue;
		if (!innermost.part)
			innermost = site;
		hotspot = part_hotspot(site.part, site.address, lead_of(site, innermost));
		hotspot->exact |= self && !legend_place(legend, node)->hides_callees;
		warm(&hotspot->heat, &hotspot->last_stack, stack, entry, self);
		warm(&site.part->heat, &site.part->last_stack, stack, entry, self);
		/* A recording's pids mean nothing here. */
		if (!count->settings->input)
			part_note_pid(site.part, legend->epoch->tasks[entry->task].pid);
	}
}

void annotation_count(struct annotation *annotation, struct history *history,
		      const struct query *query)
{
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));
	struct count count = { { .query = query, .totals = &annotation->totals, .visit = visit },
			       annotation,
			       history->settings,
			       sites };

	annotation->history = history;
	scan_run(&count.scan, history);
}
