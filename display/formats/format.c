#include "display/formats/format.h"

#include "display/text/figures.h"
#include "display/text/own_callers.h"

#define FORMAT_ADDRESS(id, name, ...) &name##_format,

const struct format *const formats[] = { OUTPUT_FORMATS(FORMAT_ADDRESS) };

struct row *format_choose_rows(const struct format *format, const struct table *table,
			       struct report *report)
{
	const struct report_options *options = report->options;
	bool takes_all = format->nests && options->hierarchy;
	size_t limit = takes_all ? table->count : MIN(options->limit ?: SIZE_MAX, table->count);
	struct row *rows = g_new(struct row, limit);
	g_autoptr(GPtrArray) ordered = g_ptr_array_sized_new(table->count);

	for (size_t i = 0; i < table->count; i++)
		g_ptr_array_add(ordered, &table->rows[i]);
	if (format->shows_callers && table->count && figures_have_children(options) &&
	    !report->comparison && !options->hierarchy && !report->info->times_calls)
		own_callers_raise(ordered, &table->totals, 2);
	report->rows = rows;
	report->count = 0;
	report->omitted = table->omitted;
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = ordered->pdata[i];

		if (report->count < limit &&
		    (takes_all ||
		     row_reaches_limits(options, &table->totals, report->comparison, row)))
			rows[report->count++] = *row;
		else
			omitted_add(&report->omitted, row);
	}
	return rows;
}

struct stack_sum {
	const struct format *format;
	struct query query;
	struct call_tree *stacks;
};

static void *stacks_begin(const struct format *format, const struct event_info *info,
			  const struct query *query)
{
	struct stack_sum *sum = g_new(struct stack_sum, 1);

	*sum = (struct stack_sum){
		format, *query,
		call_tree_new((info->status->stacks ? CALLS_MARK_ENDS : 0) |
			      (format->shows_time && !info->run->untimed ? CALLS_STEPS : 0))
	};
	call_tree_widen(sum->stacks, info->run->settings);
	if (format->names_threads &&
	    (query->sort.process_by_default || !sort_order_has(&query->sort, SORT_PROCESS)))
		sum->query.sort = (struct sort_order){ { SORT_COMM }, .count = 1 };
	return sum;
}

static int64_t stacks_add(void *data, struct history *history, uint64_t from, uint64_t to)
{
	struct stack_sum *sum = data;

	sum->query.from = from;
	sum->query.to = to;
	call_tree_add(sum->stacks, history, &sum->query);
	return sum->stacks->totals.wall_time;
}

static double stacks_print(GString *out, void *data, const struct stack_report *report)
{
	struct stack_sum *sum = data;
	struct stack_report filled = *report;

	filled.stacks = sum->stacks;
	sum->format->print_stacks(out, &filled);
	return call_tree_shortened(sum->stacks);
}

static void stacks_free(void *data)
{
	struct stack_sum *sum = data;

	call_tree_free(sum->stacks);
	g_free(sum);
}

const struct whole_run_ops stack_report_ops = { stacks_begin, stacks_add, stacks_print,
						stacks_free };

static const char *avoid(const char *const *taken, const char *key)
{
	g_autofree char *other = NULL;

	if (!g_strv_contains(taken, key))
		return key;
	other = g_strconcat("field_", key, NULL);
	return g_intern_string(other);
}

const char *format_key_name(const struct run_info *run, const char *key)
{
	static const char *const always[] = { "time",	  "event",	 "self",
					      "children", "samples",	 "period",
					      "rate",	  "cpu_seconds", NULL };
	static const char *const with_baseline[] = { "change",	"before",	"now",
						     "measure", "within_noise", NULL };

	static const char *const with_latency[] = { "calls",  "under_way", "total_ns",
						    "p50_ns", "p90_ns",	   "p99_ns",
						    "max_ns", "histogram", NULL };

	if (run->settings->probes.timed)
		key = avoid(with_latency, key);
	return avoid(always,
		     run->settings->baseline || run->sides ? avoid(with_baseline, key) : key);
}
