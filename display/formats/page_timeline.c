/* The times in the page's profile. They are whole milliseconds since 1970, and a gap is a step. */
#include "display/formats/page_profile.h"
#include "live/query/time_steps.h"

static uint64_t milliseconds(int64_t wall_time)
{
	return (MAX(wall_time, 0) + 500) / 1000;
}

/* They rise even where the clock was set back, or a slice is shorter than a millisecond. */
static GArray *find_edges(const struct time_steps *steps)
{
	GArray *edges = g_array_new(false, false, sizeof(uint64_t));
	uint64_t edge = 0;

	for (size_t i = 0; i < steps->list->len; i++) {
		const struct time_step *step = time_steps_at(steps, i);

		edge = MAX(milliseconds(step->start), edge + 1);
		g_array_append_val(edges, edge);
		if (i + 1 == steps->list->len || time_steps_follows_gap(steps, i + 1)) {
			edge = MAX(milliseconds(step->end), edge + 1);
			g_array_append_val(edges, edge);
		}
	}
	return edges;
}

/* `offset` is that of a count in struct time_step. */
static void print_column(GString *out, const char *name, const struct time_steps *steps,
			 size_t offset)
{
	page_print_string(out, ",\n", name);
	for (size_t i = 0; i < steps->list->len; i++) {
		const char *before = time_steps_follows_gap(steps, i) ? ",0," : i ? "," : ":[";
		const uint64_t count = G_STRUCT_MEMBER(uint64_t, time_steps_at(steps, i), offset);

		if (offset == offsetof(struct time_step, span))
			page_print_real(out, before, (double)count / NSEC_PER_SEC);
		else
			page_print_count(out, before, count);
	}
	g_string_append_c(out, ']');
}

static void print_timeline(GString *out, const struct stack_report *report,
			   const struct time_steps *steps)
{
	static const struct {
		const char *name;
		size_t offset;
	} columns[] = {
		{ "weights", offsetof(struct time_step, shown) },
		{ "seconds", offsetof(struct time_step, span) },
		{ "wholes", offsetof(struct time_step, weight) },
		{ "samples", offsetof(struct time_step, samples) },
		{ "cpuTimes", offsetof(struct time_step, cpu_time) },
		{ "ticks", offsetof(struct time_step, ticks) },
		{ "lost", offsetof(struct time_step, lost) },
		{ "throttled", offsetof(struct time_step, throttled) },
	};
	g_autoptr(GArray) edges = find_edges(steps);

	if (!report->served) {
		page_print_count(out, ",\n\"start\":", g_array_index(edges, uint64_t, 0));
		page_print_count(out, ",\"end\":", g_array_index(edges, uint64_t, edges->len - 1));
	}
	/* As in figures_cpu_time(): weights are not time, so CPU time is shared out by them. */
	page_print_flag(out, ",\n\"timeline\":{\"cpuByShare\":",
			!report->info->cpu_time_measured && !report->info->weighs_time);
	for (size_t i = 0; i < edges->len; i++)
		page_print_count(out, i ? "," : ",\"edges\":[", g_array_index(edges, uint64_t, i));
	g_string_append_c(out, ']');
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		print_column(out, columns[i].name, steps, columns[i].offset);
	g_string_append_c(out, '}');
}

/* For each node of a step: how far it is past the last, its weight, and perhaps its CPU time. */
static void print_steps(GString *out, struct time_steps *steps, bool with_cpu_time)
{
	time_steps_sort(steps);
	g_string_append(out, ",\n\"steps\":[");
	for (size_t i = 0; i < steps->list->len; i++) {
		const GArray *selves = time_steps_at(steps, i)->selves;
		uint32_t last = CALL_ROOT;

		g_string_append(out, time_steps_follows_gap(steps, i) ? ",[],\n["
				     : i			      ? ",\n["
								      : "[");
		for (size_t j = 0; j < selves->len; j++) {
			const struct step_self *self = &g_array_index(selves, struct step_self, j);

			page_print_count(out, j ? "," : "", self->node - last);
			page_print_count(out, ",", self->weight);
			if (with_cpu_time)
				page_print_count(out, ",", self->cpu_time);
			last = self->node;
		}
		g_string_append_c(out, ']');
	}
	g_string_append_c(out, ']');
}

static void print_served(GString *out, const struct served_range *served, bool dated)
{
	if (dated) {
		page_print_count(out, ",\n\"start\":", milliseconds(served->since));
		page_print_count(out, ",\"end\":", milliseconds(served->until));
	}
	page_print_flag(out, ",\"served\":{\"live\":", served->live);
	page_print_count(out, ",\"since\":", milliseconds(served->since));
	page_print_count(out, ",\"until\":", milliseconds(served->until));
	g_string_append_c(out, '}');
}

void page_timeline_print(GString *out, const struct stack_report *report,
			 const struct call_tree *tree)
{
	const struct time_steps *steps = report->served ? report->served->timeline : tree->steps;
	const bool dated =
		steps && steps->list->len && !steps->undated && !report->info->run->untimed;

	if (dated)
		print_timeline(out, report, steps);
	if (report->served)
		print_served(out, report->served, dated);
	else if (dated)
		print_steps(out, tree->steps, report->info->cpu_time_measured);
}
