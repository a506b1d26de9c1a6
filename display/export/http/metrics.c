#include "display/export/http/metrics.h"

#include <inttypes.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "display/export/http/top_series.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "live/query/diagnostics.h"

static const struct family {
	const char *name;
	struct sort_order keys;
	size_t series_max;
} families[] = {
	{ "command", { .keys = { SORT_PROCESS }, .count = 1, .process_by_default = true }, 50 },
	{ "function", { .keys = { SORT_DSO, SORT_SYMBOL }, .count = 2 }, 200 },
};

struct metrics {
	struct history *history;
	const struct event_info *info;
	struct top_series *top_series[G_N_ELEMENTS(families)];
	struct scrapers scrapers;
	struct totals totals; /* only those that are printed */
	uint64_t unnamed;
	GBytes *text; /* cached until the next slice */
};

static struct sort_order keys_of(const struct family *family, const struct report_options *options)
{
	struct sort_order keys = family->keys;

	if (sort_order_command_key(&options->sort) == SORT_COMM)
		sort_order_replace(&keys, SORT_PROCESS, SORT_COMM);
	return keys;
}

static const struct event_info *choose_event(const struct event_info *all)
{
	for (const struct event_info *info = all; info < all + all->run->event_count; info++)
		if (figures_know_cpu(info) && !info->has_waits)
			return info;
	return all;
}

struct metrics *metrics_new(struct session *session)
{
	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->history = session_history(session);
	metrics->info = choose_event(session_events(session));
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		const struct sort_order keys = keys_of(&families[i], &metrics->info->run->options);

		metrics->top_series[i] = top_series_new(&keys, families[i].series_max);
	}
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
		top_series_free(metrics->top_series[i]);
	g_bytes_unref(metrics->text);
	g_free(metrics);
}

static const char *unit_of(const struct event_info *info)
{
	if (info->has_waits)
		return "wait_seconds";
	return figures_know_cpu(info) ? "cpu_seconds" : "events";
}

/* Converts the table's weights to the unit of unit_of(), with seconds as nanoseconds. */
static void convert_weights(const struct event_info *info, struct table *table)
{
	if (!info->tells_cpu_time)
		return;
	table->totals.weight = table->totals.cpu_time;
	for (size_t i = 0; i < table->count; i++)
		table->rows[i].self = table->rows[i].cpu_time;
}

static void count_health(struct metrics *metrics, const struct query *query)
{
	struct diagnostics *gaps = diagnostics_new();

	diagnostics_add(gaps, metrics->history, query, metrics->info);
	for (size_t i = 0; i < gaps->list->len; i++) {
		const struct diagnostic *gap = gaps->list->pdata[i];

		if (gap->reason < DIAG_NO_DWARF)
			metrics->unnamed += gap->samples;
	}
	metrics->totals.span += gaps->totals.span;
	metrics->totals.samples += gaps->totals.samples;
	metrics->totals.lost += gaps->totals.lost;
	metrics->totals.unwatched += gaps->totals.unwatched;
	metrics->totals.throttled += gaps->totals.throttled;
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		metrics->totals.stacks[end] += gaps->totals.stacks[end];
	diagnostics_free(gaps);
}

void metrics_take(struct metrics *metrics, uint64_t from, uint64_t to)
{
	uint64_t now = clock_now(), read_at = scrapers_read_at(&metrics->scrapers, now);
	struct query query = {
		.from = from,
		.to = to,
		.event = metrics->info->index,
		.filter = metrics->info->run->settings->rows.filter,
	};

	count_health(metrics, &query);
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		struct table *table;

		query.sort = keys_of(&families[i], &metrics->info->run->options);
		table = query_table(metrics->history, &query);
		convert_weights(metrics->info, table);
		top_series_add(metrics->top_series[i], table, now, read_at);
		table_free(table);
	}
	g_clear_pointer(&metrics->text, g_bytes_unref);
}

/* A metric's type and unit follow from its name. Seconds are passed as nanoseconds. */
struct printer {
	GString *out;
	char name[64];
};

static G_GNUC_PRINTF(3, 4) void begin(struct printer *printer, const char *help, const char *name,
				      ...)
{
	va_list parts;

	va_start(parts, name);
	g_vsnprintf(printer->name, sizeof(printer->name), name, parts);
	va_end(parts);
	g_string_append_printf(printer->out, "# HELP %s %s\n# TYPE %s %s\n", printer->name, help,
			       printer->name,
			       g_str_has_suffix(printer->name, "_total") ? "counter" : "gauge");
}

static void print_value(struct printer *printer, const char *labels, uint64_t value)
{
	g_string_append_printf(printer->out, "%s%s ", printer->name, labels);
	if (strstr(printer->name, "_seconds"))
		g_string_append_printf(printer->out, "%" PRIu64 ".%09" PRIu64 "\n",
				       value / NSEC_PER_SEC, value % NSEC_PER_SEC);
	else
		g_string_append_printf(printer->out, "%" PRIu64 "\n", value);
}

static void print_series(void *printer, const char *labels, uint64_t value)
{
	g_autofree char *braced = g_strconcat("{", labels, "}", NULL);

	print_value(printer, braced, value);
}

static void print_plain(struct printer *printer, const char *name, uint64_t value, const char *help)
{
	begin(printer, help, "%s", name);
	print_value(printer, "", value);
}

static void print_top_series(struct printer *printer, const struct metrics *metrics)
{
	const char *unit = unit_of(metrics->info);

	begin(printer, "All that was sampled.", "ktop_%s_total", unit);
	print_value(printer, "", top_series_sums(metrics->top_series[0])->total);
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		begin(printer, "The hottest, each by itself, and the rest as other.",
		      "ktop_%s_%s_total", families[i].name, unit);
		top_series_foreach(metrics->top_series[i], print_series, printer);
		begin(printer, "What series had counted when they were dropped. Not for rate().",
		      "ktop_retired_%s_%s_total", families[i].name, unit);
		print_value(printer, "", top_series_sums(metrics->top_series[i])->retired);
	}
}

static void print_health(struct printer *printer, const struct metrics *metrics)
{
	const struct totals *totals = &metrics->totals;

	print_plain(printer, "ktop_covered_seconds_total", totals->span,
		    "Elapsed time that the counters cover.");
	print_plain(printer, "ktop_samples_total", totals->samples, "Samples counted.");
	print_plain(printer, "ktop_lost_samples_total", totals->lost,
		    "Samples lost to a full buffer.");
	print_plain(printer, "ktop_throttled_samples_total", totals->throttled,
		    "Samples that the kernel did not take.");
	if (metrics->info->run->settings->probes.specs)
		print_plain(printer, "ktop_unwatched_seconds_total", totals->unwatched,
			    "Time that the probe was out. Counts are estimated while this grows.");
	print_plain(printer, "ktop_unnamed_samples_total", metrics->unnamed,
		    "Samples in a function without a name.");
	begin(printer, "Stacks, by how they ended.", "ktop_stacks_total");
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		g_autofree char *label = g_strdup_printf("end=\"%s\"", stack_end_name(end));

		print_series(printer, label, totals->stacks[end]);
	}
}

static void print_process(struct printer *printer, const struct event_info *info)
{
	g_autoptr(GString) labels = g_string_new("version=\"" KTOP_VERSION "\",event=\"");
	g_autofree char *pages = NULL;

	escape_label(labels, info->name);
	begin(printer, "The version, and the event that is counted.", "ktop_info");
	print_series(printer, g_string_append_c(labels, '"')->str, 1);
	print_plain(printer, "process_cpu_seconds_total", clock_read(CLOCK_PROCESS_CPUTIME_ID),
		    "CPU time of ktop itself.");
	if (g_file_get_contents("/proc/self/statm", &pages, NULL, NULL) && strchr(pages, ' '))
		print_plain(printer, "process_resident_memory_bytes",
			    g_ascii_strtoull(strchr(pages, ' '), NULL, 10) * getpagesize(),
			    "Resident memory of ktop itself.");
}

static GBytes *print_all(const struct metrics *metrics, bool recorder_failing)
{
	struct printer printer = { .out = g_string_new(NULL) };

	print_top_series(&printer, metrics);
	print_health(&printer, metrics);
	print_process(&printer, metrics->info);
	if (metrics->info->run->settings->recorder.folder)
		print_plain(&printer, "ktop_recorder_failing", recorder_failing,
			    "1 while the recorder is in trouble.");
	return g_string_free_to_bytes(printer.out);
}

void metrics_answer(struct metrics *metrics, struct request *request, bool recorder_failing)
{
	if (!metrics->text)
		metrics->text = print_all(metrics, recorder_failing);
	scrapers_note(&metrics->scrapers, http_client(request), clock_now());
	http_reply(request, &(struct reply){ "text/plain; version=0.0.4; charset=utf-8", NULL,
					     metrics->text });
}
