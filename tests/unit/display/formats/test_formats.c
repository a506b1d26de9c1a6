#include <string.h>

#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/text_call_graph.h"
#include "display/text/figures.h"
#include "mmap_ring/sampled_event.h"
#include "tests/unit/support/fake_results.h"
#include "tests/unit/support/unit.h"

static void expect_report(const struct format *format, struct settings settings,
			  const struct row *rows, size_t count, const char *wanted)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct run_info run = fake_run;
	struct event_info info = fake_event(&run, &fake_status);
	struct totals totals = fake_totals;

	settings.output.batch = true;
	run.settings = &settings;
	run.options = report_options_of(&settings);
	totals.lost = 3;
	totals.throttled = 2;
	if (format->print_heading)
		format->print_heading(out, &info);
	format->print_interval(
		out, &(struct report){ &run.options, &fake_info, &totals, rows, .count = count });
	assert_string_equal(out->str, wanted);
}

#define SUMMARY                                                                              \
	"2026-12-25T10:00:02.007Z  web1  cpu-clock 1000 Hz  1.000 s  samples 1000  lost 3  " \
	"skipped 2  busy 61% of 8 CPUs"

TEST(text_aligns_wide_and_escaped_names)
{
	const struct row rows[] = {
		fake_row("処理", "app", "find", 612, 700),
		fake_row("evil\033[2J", "[kernel]", "copy", 5, 5),
	};

	expect_report(&text_format, fake_settings(), rows, 2,
		      SUMMARY "\n"
			      "   Self  Command      Object    Symbol\n"
			      " 61.20%  処理         app       find\n"
			      "  0.50%  evil\\x1b[2J  [kernel]  copy\n\n");
}

TEST(processes_align_wide_names)
{
	struct task_row tasks[] = {
		{ .row = fake_row("処理", "app", "find", 612, 700) },
		{ .row = fake_row("server", "app", "copy", 5, 5) },
	};
	struct settings settings = fake_settings();
	struct run_info run = fake_run;
	struct event_info info = fake_event(&run, &fake_status);
	g_autoptr(GString) out = g_string_new(NULL);

	run.settings = &settings;
	run.options = report_options_of(&settings);
	process_list_print(out, &info, &(struct task_table){ fake_totals, tasks, .count = 2 });
	assert_non_null(strstr(out->str, "  処理     find\n"));
	assert_non_null(strstr(out->str, "  server   copy\n"));
}

TEST(text_shows_the_columns_asked_for)
{
	struct settings settings = fake_settings();
	struct row row = fake_row("app", "app", "find", 612, 700);

	row.values[SORT_PID] = "42";
	settings.stacks.enabled = settings.rows.show_samples = settings.rows.show_period = true;
	settings.rows.sort = (struct sort_order){ { SORT_SYMBOL, SORT_PID }, .count = 2 };
	expect_report(&text_format, settings, &row, 1,
		      SUMMARY "  stacks 99.4% complete (5 truncated, 1 broken)\n"
			      "   Self    Total  Samples     Period  Symbol  PID\n"
			      " 61.20%   70.00%      612  612000000  find     42\n\n");
}

TEST(a_hierarchy_orders_by_sums_and_adds_up_no_totals)
{
	struct settings settings = fake_settings();
	const struct row rows[] = {
		fake_row("db", "db", "scan", 300, 300),	  fake_row("web", "app", "find", 250, 450),
		fake_row("web", "app", "hash", 200, 200), fake_row("web", "app", "log", 100, 100),
		fake_row("cron", "sh", "run", 50, 50),
	};

	settings.stacks.enabled = settings.rows.hierarchy = true;
	settings.rows.sort = (struct sort_order){ { SORT_COMM, SORT_SYMBOL }, .count = 2 };
	settings.rows.limit = 3;
	settings.rows.percent_limit = 6;
	expect_report(&text_format, settings, rows, G_N_ELEMENTS(rows),
		      SUMMARY "  stacks 99.4% complete (5 truncated, 1 broken)\n"
			      "   Self    Total  Command / Symbol\n"
			      " 55.00%           web\n"
			      " 25.00%   45.00%     find\n"
			      " 20.00%   20.00%     hash\n"
			      " 30.00%           db\n"
			      " 30.00%   30.00%     scan\n"
			      "... 2 more rows with 15.00%\n\n");
}

#define JSON_START                                                                          \
	"{\"version\":1,\"time\":\"2026-12-25T10:00:02.007Z\",\"seconds\":1.000000,"        \
	"\"host\":\"web1\",\"event\":\"cpu-clock\",\"samples\":1000,\"period\":1000000000," \
	"\"lost\":3,\"throttled\":2,"

#define JSON_END ",\"more\":{\"rows\":0,\"self\":0.00}}\n"

TEST(json_without_stacks)
{
	struct row row = fake_row("a/\"b\"\n", "app", "find", 612, 612);

	expect_report(&json_format, fake_settings(), NULL, 0, JSON_START "\"rows\":[]" JSON_END);
	expect_report(&json_format, fake_settings(), &row, 1,
		      JSON_START
		      "\"rows\":[{\"self\":61.20,\"samples\":612,\"period\":612000000,"
		      "\"comm\":\"a/\\\"b\\\"\\n\",\"dso\":\"app\",\"symbol\":\"find\"}]" JSON_END);
}

TEST(json_with_stacks_and_a_numeric_key)
{
	struct settings settings = fake_settings();
	struct row row = fake_row("app", "app", "find", 612, 700);

	row.values[SORT_PID] = "42";
	settings.stacks.enabled = true;
	settings.rows.sort = (struct sort_order){ { SORT_PID }, .count = 1 };
	expect_report(&json_format, settings, &row, 1,
		      JSON_START "\"stacks\":{\"complete\":994,\"truncated\":5,\"broken\":1},"
				 "\"rows\":[{\"self\":61.20,\"children\":70.00,\"samples\":612,"
				 "\"period\":612000000,\"pid\":42}]" JSON_END);
}

TEST(tsv_has_a_field_for_each_title)
{
	struct settings settings = fake_settings();
	struct row row = fake_row("=x\ty", "app", "find", 612, 700);

	settings.stacks.enabled = true;
	expect_report(&tsv_format, settings, &row, 1,
		      "time\tevent\tself\tchildren\tsamples\tperiod\tcomm\tdso\tsymbol\n"
		      "2026-12-25T10:00:02.007Z\tcpu-clock\t61.20\t70.00\t612\t612000000\t"
		      "\\x3dx\\x09y\tapp\tfind\n");
}

static void expect_folded(struct call_tree *tree, struct totals totals, const char *wanted)
{
	g_autoptr(GString) out = g_string_new(NULL);

	tree->totals = totals;
	folded_format.print_stacks(
		out, &(struct stack_report){
			     &(struct report_options){ .settings = &(struct settings){} },
			     &fake_info, .stacks = tree });
	assert_string_equal(out->str, wanted);
	call_tree_free(tree);
}

TEST(folded_marks_sorts_and_merges)
{
	struct call_tree *tree = call_tree_new(0);

	fake_stack(tree, 14, "web main");
	fake_stack(tree, 30, "web main x;y copy@[kernel]");
	fake_stack(tree, 20, "db [truncated] x;y");
	fake_stack(tree, 18, "db [broken] copy@[kernel]");
	fake_stack(tree, 14, "web main@other");
	fake_stack(tree, 4, "faint main");
	expect_folded(tree, (struct totals){ .weight = 100, .ticks = 10 },
		      "db;[broken];copy_[k] 2\n"
		      "db;[truncated];x\\x3by 2\n"
		      "web;main 3\n"
		      "web;main;x\\x3by;copy_[k] 3\n");
}

TEST(folded_counts_a_long_run_exactly)
{
	const uint64_t period = 1003009, ticks = 5000000007;
	struct call_tree *tree = call_tree_new(0);

	fake_stack(tree, (ticks - 1) * period, "web main");
	expect_folded(tree, (struct totals){ .weight = ticks * period, .ticks = ticks },
		      "web;main 5000000006\n");
}

/* The tree's one command stands for the row. */
static char *print_callers(struct call_tree *tree, double threshold)
{
	GString *out = g_string_new(NULL);

	call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	call_graph_print(out, &(struct report_options){ .graph.threshold = threshold }, NULL, tree,
			 call_tree_first_child(tree, CALL_ROOT), fake_totals.weight);
	call_tree_free(tree);
	return g_string_free(out, false);
}

TEST(callers_indent_only_at_forks)
{
	g_autofree char *text = NULL;
	struct call_tree *tree = call_tree_new(0);

	fake_stack(tree, 200 * FAKE_PERIOD, "row lookup get serve main");
	fake_stack(tree, 100 * FAKE_PERIOD, "row lookup get replay replay replay main");
	fake_stack(tree, 110 * FAKE_PERIOD, "row expire cron main");
	fake_stack(tree, 2 * FAKE_PERIOD, "row expire rare");
	fake_stack(tree, 4 * FAKE_PERIOD, "row rarer");
	text = print_callers(tree, 0.5);
	assert_string_equal(text, "      30.00%  +- lookup <- get\n"
				  "      20.00%     +- serve <- main\n"
				  "      10.00%     +- replay (x3) <- main\n"
				  "      11.20%  +- expire\n"
				  "      11.00%     <- cron <- main\n");
}

TEST(a_deep_chain_wraps_and_loses_no_name)
{
	g_autoptr(GString) path = g_string_new("row f");
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	g_auto(GStrv) names = NULL;
	struct call_tree *tree = call_tree_new(0);

	for (int i = 1; i < MAX_STACK_LIMIT; i++)
		g_string_append_printf(path, " f%d", i);
	fake_stack(tree, 10 * FAKE_PERIOD, path->str);
	text = print_callers(tree, 0);

	names = g_strsplit(text, "<- ", 0);
	assert_int_equal(g_strv_length(names), MAX_STACK_LIMIT + 1);
	lines = g_strsplit(text, "\n", 0);
	for (char **line = lines; *line; line++)
		assert_in_range(strlen(*line), 0, 110);
}

TEST(cpu_is_known_for_clocks_and_cycles_only)
{
	static const char *const cycles[] = { "cycles", "cycles:u", "cpu_core/cycles/",
					      "ref-cycles" };
	static const char *const others[] = { "page-faults", "stalled-cycles-frontend",
					      "uops_executed.cycles_ge_1" };

	for (size_t i = 0; i < G_N_ELEMENTS(cycles); i++)
		assert_true(sampled_event_tells_cpu_time(
			&(struct sampled_event){ cycles[i], .frequency = 1000 }));
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		assert_false(sampled_event_tells_cpu_time(
			&(struct sampled_event){ others[i], .frequency = 1000 }));
	assert_false(
		sampled_event_tells_cpu_time(&(struct sampled_event){ "cycles", .period = 1 }));
}

TEST(an_estimate_of_cpu_time_follows_the_periods)
{
	const struct totals totals = { 2 * NSEC_PER_SEC, .weight = 900,
				       .cpu_time = 6 * NSEC_PER_SEC };
	const struct row row = { .self = 450, .cpu_time = NSEC_PER_SEC };
	struct event_info info = { &fake_run, .name = "cycles", .tells_cpu_time = true };

	assert_float_equal(figures_row_cpu(&info, &totals, &row), 150, 1e-6);
	assert_float_equal(figures_cpu(&fake_info, &totals, NSEC_PER_SEC), 50, 1e-6);
	info.cpu_time_measured = true;
	assert_float_equal(figures_row_cpu(&info, &totals, &row), 50, 1e-6);
}

TEST(one_broken_stack_is_not_rounded_away)
{
	assert_float_equal(figures_complete_stacks(&(struct totals){ .stacks = { 99999, 0, 1 } }),
			   99.9, 1e-4);
}

TEST(limits_go_by_total_when_it_is_shown)
{
	struct settings settings = fake_settings();
	struct report_options options = report_options_of(&settings);
	struct row row = fake_row("app", "app", "main", 10, 500);

	settings.rows.percent_limit = 50;
	assert_false(figures_reach_limits(&options, &fake_totals, &row));
	options.stacks.enabled = true;
	assert_true(figures_reach_limits(&options, &fake_totals, &row));
	settings.rows.min_samples = 11;
	assert_false(figures_reach_limits(&options, &fake_totals, &row));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_aligns_wide_and_escaped_names),
		cmocka_unit_test(processes_align_wide_names),
		cmocka_unit_test(text_shows_the_columns_asked_for),
		cmocka_unit_test(a_hierarchy_orders_by_sums_and_adds_up_no_totals),
		cmocka_unit_test(json_without_stacks),
		cmocka_unit_test(json_with_stacks_and_a_numeric_key),
		cmocka_unit_test(tsv_has_a_field_for_each_title),
		cmocka_unit_test(folded_marks_sorts_and_merges),
		cmocka_unit_test(folded_counts_a_long_run_exactly),
		cmocka_unit_test(callers_indent_only_at_forks),
		cmocka_unit_test(a_deep_chain_wraps_and_loses_no_name),
		cmocka_unit_test(cpu_is_known_for_clocks_and_cycles_only),
		cmocka_unit_test(an_estimate_of_cpu_time_follows_the_periods),
		cmocka_unit_test(one_broken_stack_is_not_rounded_away),
		cmocka_unit_test(limits_go_by_total_when_it_is_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
