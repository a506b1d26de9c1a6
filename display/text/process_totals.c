#include "display/text/process_totals.h"

#include "display/text/escape.h"
#include "display/text/figures.h"

#define PROGRAMS_SHOWN 5
#define PIDS_SHOWN 3

/* The processes that have one name. */
struct program {
	const char *name;
	int32_t pids[PIDS_SHOWN]; /* of the heaviest */
	size_t processes;
	bool has_uncounted;
	uint64_t weight;
};

bool process_totals_apply(const struct query *query, const struct event_info *info)
{
	return query->sort.process_by_default && !info->run->foreign && !info->times_calls;
}

static int compare_programs(const void *left, const void *right)
{
	const struct program *a = *(struct program *const *)left,
			     *b = *(struct program *const *)right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

static GPtrArray *list_programs(const struct process_weights *weights)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	GPtrArray *programs = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < weights->list->len; i++) {
		const struct process_weight *process = process_weight_at(weights, i);
		const char *name = process->name;
		struct program *program = g_hash_table_lookup(by_name, name);

		if (!process->weight)
			continue;
		if (!program) {
			program = g_new0(struct program, 1);
			program->name = name;
			g_hash_table_insert(by_name, (char *)name, program);
			g_ptr_array_add(programs, program);
		}
		program->weight += process->weight;
		/* The idle task, another tool's samples and merged processes have no pid. */
		program->has_uncounted |= process->pid < 0;
		if (process->pid <= 0)
			continue;
		if (program->processes < PIDS_SHOWN)
			program->pids[program->processes] = process->pid;
		program->processes++;
	}
	g_ptr_array_sort(programs, compare_programs);
	return programs;
}

static void append_program(GString *out, const struct program *program)
{
	escape_text(out, program->name);
	for (size_t i = 0; i < MIN(program->processes, PIDS_SHOWN); i++)
		g_string_append_printf(out, "%s%d", i ? ", " : " (", program->pids[i]);
	if (program->processes > PIDS_SHOWN)
		g_string_append_printf(out, " and %s%zu more",
				       program->has_uncounted ? "over " : "",
				       program->processes - PIDS_SHOWN);
	if (program->processes)
		g_string_append_c(out, ')');
}

static void append_share(GString *out, uint64_t weight, const struct process_weights *weights)
{
	char figure[FIGURE_SIZE];

	g_string_append_printf(
		out, " %s",
		figures_fixed(figure, figures_percent(weight, weights->totals.weight), 2, "%"));
}

char *process_totals_describe(const struct process_weights *weights, const struct run_info *run)
{
	g_autoptr(GPtrArray) programs = list_programs(weights);
	uint64_t others = 0;
	GString *out;

	/* A target of one process needs no introduction. */
	if (!programs->len ||
	    (weights->list->len == 1 && !run->cpu_wide && !run->settings->rows.filter.comms))
		return NULL;
	out = g_string_new(NULL);
	for (unsigned int i = 0; i < programs->len; i++) {
		const struct program *program = programs->pdata[i];

		if (i >= PROGRAMS_SHOWN) {
			others += program->weight;
			continue;
		}
		append_program(g_string_append(out, i ? ", " : ""), program);
		append_share(out, program->weight, weights);
	}
	if (others) {
		g_string_append_printf(out, ", %u more", programs->len - PROGRAMS_SHOWN);
		append_share(out, others, weights);
	}
	return g_string_free(out, false);
}
