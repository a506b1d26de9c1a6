#include "display/text/process_totals.h"

#include "display/text/escape.h"
#include "display/text/figures.h"

#define PROGRAMS_SHOWN 5
#define PIDS_SHOWN 3

/* The processes that have one name. */
struct program {
	const char *name;
	const char *pids[PIDS_SHOWN]; /* of the heaviest */
	size_t processes;
	bool has_uncounted;
	uint64_t weight;
};

bool process_totals_apply(const struct query *query, const struct event_info *info)
{
	return query->sort.process_by_default && !info->run->foreign && !info->times_calls;
}

struct query process_totals_query(const struct query *query)
{
	struct query of_processes = *query;

	of_processes.sort = (struct sort_order){ .keys = { SORT_PROCESS, SORT_PID }, .count = 2 };
	of_processes.limit = 0;
	of_processes.children = false;
	return of_processes;
}

static int compare_programs(const void *left, const void *right)
{
	const struct program *a = *(struct program *const *)left,
			     *b = *(struct program *const *)right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

static GPtrArray *list_programs(const struct table *table)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	GPtrArray *programs = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = &table->rows[i];
		const char *name = row->values[SORT_PROCESS];
		struct program *program = g_hash_table_lookup(by_name, name);

		if (!row->self)
			continue;
		if (!program) {
			program = g_new0(struct program, 1);
			program->name = name;
			g_hash_table_insert(by_name, (char *)name, program);
			g_ptr_array_add(programs, program);
		}
		program->weight += row->self;
		/* The idle task, another tool's samples and merged rows have no pid. */
		program->has_uncounted |= *row->values[SORT_PID] == '-';
		if (g_ascii_strtoll(row->values[SORT_PID], NULL, 10) <= 0)
			continue;
		if (program->processes < PIDS_SHOWN)
			program->pids[program->processes] = row->values[SORT_PID];
		program->processes++;
	}
	g_ptr_array_sort(programs, compare_programs);
	return programs;
}

static void append_program(GString *out, const struct program *program)
{
	escape_text(out, program->name);
	for (size_t i = 0; i < MIN(program->processes, PIDS_SHOWN); i++)
		g_string_append_printf(out, "%s%s", i ? ", " : " (", program->pids[i]);
	if (program->processes > PIDS_SHOWN)
		g_string_append_printf(out, " and %s%zu more",
				       program->has_uncounted ? "over " : "",
				       program->processes - PIDS_SHOWN);
	if (program->processes)
		g_string_append_c(out, ')');
}

static void append_share(GString *out, uint64_t weight, const struct table *table)
{
	char figure[FIGURE_SIZE];

	g_string_append_printf(
		out, " %s",
		figures_fixed(figure, figures_percent(weight, table->totals.weight), 2, "%"));
}

char *process_totals_describe(const struct table *table, const struct run_info *run)
{
	g_autoptr(GPtrArray) programs = list_programs(table);
	uint64_t others = 0;
	GString *out;

	/* A target of one process needs no introduction. */
	if (!programs->len ||
	    (table->count == 1 && !run->cpu_wide && !run->settings->rows.filter.comms))
		return NULL;
	out = g_string_new(NULL);
	for (unsigned int i = 0; i < programs->len; i++) {
		const struct program *program = programs->pdata[i];

		if (i >= PROGRAMS_SHOWN) {
			others += program->weight;
			continue;
		}
		append_program(g_string_append(out, i ? ", " : ""), program);
		append_share(out, program->weight, table);
	}
	if (others) {
		g_string_append_printf(out, ", %u more", programs->len - PROGRAMS_SHOWN);
		append_share(out, others, table);
	}
	return g_string_free(out, false);
}
