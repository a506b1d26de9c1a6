#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <unistd.h>

#include "config/parse/option_table.h"
#include "config/parse/unsupported_flags.h"
#include "config/settings.h"
#include "tests/unit/support/unit.h"

typedef struct settings settings_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(settings_t, settings_free)

static struct settings *try_flags(const char *flags, GError **error)
{
	g_autofree char *line = g_strconcat("ktop ", flags, NULL);
	g_auto(GStrv) argv = NULL;
	int argc;

	assert_true(g_shell_parse_argv(line, &argc, &argv, NULL));
	return settings_read(argc, argv, error);
}

static struct settings *read_flags(const char *flags)
{
	g_autoptr(GError) error = NULL;
	struct settings *settings = try_flags(flags, &error);

	if (!settings)
		fail_msg("%s: %s", flags, error->message);
	return settings;
}

#define assert_sets(flags, member, expected)                     \
	do {                                                     \
		g_autoptr(settings_t) read_ = read_flags(flags); \
		assert_int_equal(read_->member, expected);       \
	} while (0)

static void assert_refused(const char *flags, const char *pattern)
{
	g_autoptr(GError) error = NULL;

	if (try_flags(flags, &error))
		fail_msg("%s was accepted", flags);
	assert_int_equal(error->domain, G_OPTION_ERROR);
	if (!g_pattern_match_simple(pattern, error->message))
		fail_msg("%s: '%s' is not '%s'", flags, error->message, pattern);
}

static void assert_words(char **words, const char *expected)
{
	g_autofree char *joined = g_strjoinv("|", words);

	assert_string_equal(joined, expected);
}

TEST(defaults)
{
	g_autoptr(settings_t) settings = read_flags("");
	const enum sort_key order[] = { SORT_PROCESS, SORT_DSO, SORT_SYMBOL };

	assert_int_equal(settings->action, ACTION_PROFILE);
	assert_null(settings->target.command);
	assert_null(settings->event.name);
	assert_int_equal(settings->event.frequency, 0);
	assert_false(settings->stacks.enabled);
	assert_int_equal(settings->stacks.method, STACKS_DWARF);
	assert_int_equal(settings->stacks.dump_size, 8192);
	assert_false(settings->stacks.dump_size_given);
	assert_int_equal(settings->stacks.max_frames, 512);
	assert_true(settings->stacks.children);
	assert_float_equal(settings->graph.threshold, 0.5, 0);
	assert_int_equal(settings->rows.sort.count, 3);
	assert_memory_equal(settings->rows.sort.keys, order, sizeof(order));
	assert_int_equal(settings->rows.limit, 20);
	assert_false(settings->rows.limit_given);
	assert_int_equal(settings->time.refresh, NSEC_PER_SEC);
	assert_int_equal(settings->time.window, 5 * NSEC_PER_SEC);
	assert_int_equal(settings->time.history_size, 64 << 20);
	assert_true(settings->symbols.demangle);
}

TEST(flags_end_at_the_command)
{
	g_autoptr(settings_t) plain = read_flags("-g ls -l -v");
	g_autoptr(settings_t) dashes = read_flags("-g -- dwarf");

	assert_words(plain->target.command, "ls|-l|-v");
	assert_false(plain->verbose);
	assert_words(dashes->target.command, "dwarf");
}

TEST(targets)
{
	g_autoptr(settings_t) settings = read_flags("-p 7,9 --pid '12 7' -t 3 -C 8,0-2,1 -i");
	const pid_t pids[] = { 7, 9, 12 };
	const int cpus[] = { 0, 1, 2, 8 };

	assert_int_equal(settings->target.pids->len, 3);
	assert_memory_equal(settings->target.pids->data, pids, sizeof(pids));
	assert_int_equal(g_array_index(settings->target.tids, pid_t, 0), 3);
	assert_int_equal(settings->target.cpus->len, 4);
	assert_memory_equal(settings->target.cpus->data, cpus, sizeof(cpus));
	assert_true(settings->target.no_inherit);
	assert_false(settings->target.has_uid);
	assert_sets("-u root", target.has_uid, true);
	assert_sets("-u 4000000000", target.uid, 4000000000);
}

TEST(numbers_and_units)
{
	long page = sysconf(_SC_PAGESIZE);

	assert_sets("-F99", event.frequency, 99);
	assert_sets("--freq=max", event.frequency, FREQUENCY_MAX);
	assert_sets("-c 0x10", event.period, 16);
	assert_sets("-c 9223372036854775807", event.period, INT64_MAX);
	assert_sets("-m 5", event.ring_size, 8 * page);
	assert_sets("-m 3M", event.ring_size, 4 << 20);
	assert_sets("-m 1B", event.ring_size, page);
	assert_sets("-d .01", time.refresh, 10 * NSEC_PER_MSEC);
	assert_sets("-d 0.29", time.refresh, 290 * NSEC_PER_MSEC);
	assert_sets("--duration 1.5m", time.duration, 90 * NSEC_PER_SEC);
	assert_sets("--duration 7d", time.duration, NSEC_PER_SEC * 7 * 86400);
	assert_sets("--history 1.5GiB", time.history_size, 1536 << 20);
	assert_sets("-E 0", rows.limit, 0);
	assert_sets("-E 20", rows.limit_given, true);
}

TEST(window_is_at_least_one_refresh)
{
	assert_sets("-d 10", time.window, 10 * NSEC_PER_SEC);
	assert_sets("--window 1 -d 3", time.window, 3 * NSEC_PER_SEC);
	assert_sets("-z", time.window, NSEC_PER_SEC);
	assert_sets("-z -d 250ms", time.window, 250 * NSEC_PER_MSEC);
}

TEST(call_graph)
{
	g_autoptr(settings_t) full =
		read_flags("--call-graph dwarf,4090,fractal,2.5,10,callee,address,branch,count");

	assert_true(full->stacks.enabled);
	assert_int_equal(full->stacks.dump_size, 4096);
	assert_true(full->stacks.dump_size_given);
	assert_float_equal(full->graph.threshold, 2.5, 0);
	assert_int_equal(full->graph.style, GRAPH_FRACTAL);
	assert_int_equal(full->graph.print_limit, 10);
	assert_int_equal(full->graph.value, GRAPH_COUNT);
	assert_true(full->graph.order_given && full->graph.order == GRAPH_CALLEE_FIRST);

	assert_sets("--call-graph=fp", stacks.method, STACKS_FP);
	assert_sets("--call-graph=caller,LBR", stacks.method, STACKS_LBR);
	assert_sets("--call-graph=dwarf,65528", stacks.dump_size, 65528);
	assert_sets("--call-graph=dwarf,16k", stacks.dump_size, 16384);
	assert_sets("--call-graph=dwarf,0.1", stacks.dump_size_given, false);
	assert_sets("--call-graph=dwarf,graph,5", graph.threshold, 5);
	assert_sets("--call-graph=dwarf,64 --call-graph=dwarf", stacks.dump_size, 8192);
	assert_sets("--call-graph=graph", stacks.enabled, true);
	assert_sets("-g --call-graph=none", stacks.enabled, false);
	assert_sets("-g --call-graph=no", stacks.enabled, false);
	assert_sets("--call-graph=fp -g", stacks.method, STACKS_FP);
	assert_sets("--format=folded", stacks.enabled, false);
}

TEST(lists)
{
	g_autoptr(settings_t) settings =
		read_flags("-s sym,PID,symbol -e cpu/event=1,umask=2/u --comms 'Web Content, sh' "
			   "--symbols 'operator<,a,' --dsos 'map<int, f<a, b>>::at,x' --dsos y");

	assert_int_equal(settings->rows.sort.count, 2);
	assert_int_equal(settings->rows.sort.keys[0], SORT_SYMBOL);
	assert_int_equal(settings->rows.sort.keys[1], SORT_PID);
	assert_string_equal(settings->event.name, "cpu/event=1,umask=2/u");
	assert_words(settings->rows.filter.comms, "Web Content|sh");
	assert_words(settings->rows.filter.symbols, "operator<|a");
	assert_words(settings->rows.filter.dsos, "map<int, f<a, b>>::at|x|y");
}

TEST(switches)
{
	assert_sets("--no-children", stacks.children, false);
	assert_sets("--no-demangle --demangle", symbols.demangle, true);
	assert_sets("-nKv", rows.filter.hide_kernel, true);
	assert_sets("--unwinder=libunwind", stacks.unwinder, UNWINDER_LIBUNWIND);
	assert_sets("--format json", output.format, FORMAT_JSON);
	assert_sets("--show-config -h", action, ACTION_HELP);
	assert_sets("--version", action, ACTION_VERSION);
	assert_sets("--show-config", action, ACTION_SHOW_CONFIG);
}

static bool is_batch_on(int output, const char *flags)
{
	g_autoptr(settings_t) settings = NULL;
	int saved = dup(STDOUT_FILENO);

	dup2(output, STDOUT_FILENO);
	settings = try_flags(flags, NULL);
	dup2(saved, STDOUT_FILENO);
	close(saved);
	assert_non_null(settings);
	return settings->output.batch;
}

TEST(batch_is_implied)
{
	int null = open("/dev/null", O_WRONLY), master, terminal;

	assert_return_code(openpty(&master, &terminal, NULL, NULL, NULL), 0);
	assert_false(is_batch_on(terminal, ""));
	assert_false(is_batch_on(terminal, "--tui"));
	assert_true(is_batch_on(terminal, "--batch"));
	assert_true(is_batch_on(terminal, "--stdio"));
	assert_true(is_batch_on(terminal, "--format=text"));
	assert_true(is_batch_on(terminal, "-o -"));
	assert_true(is_batch_on(null, ""));
	close(null);
	close(master);
	close(terminal);
}

static const char *const refusals[][2] = {
	{ "--histroy 1M", "unknown flag --histroy; did you mean --history?" },
	{ "--frequency=9", "unknown flag --frequency; did you mean --freq?" },
	{ "--xyzzy", "unknown flag --xyzzy; ktop -h *" },
	{ "-gQ", "unknown flag -gQ*" },
	{ "-F", "-F needs a value: -F HZ|max" },
	{ "--call-graph", "--call-graph needs a value*" },
	{ "--batch=1", "--batch takes no value" },
	{ "-s comm,symbl", "*'symbl' is not one of *; did you mean symbol?" },
	{ "-s ,", "*the list is empty" },
	{ "--batch --fields \r", "*the list is empty" },
	{ "--format=jsno", "*did you mean json?" },
	{ "-F 0", "bad value '0' for -F: expected 1 to *" },
	{ "-c -1", "*whole number from 1 *" },
	{ "-c 9223372036854775808", "*whole number*" },
	{ "-c 18446744073709551616", "*whole number*" },
	{ "-c 17179869185g", "*whole number*" },
	{ "-E 4294967296", "*whole number from 0 to 2147483647" },
	{ "--max-stack 8193", "*from 1 to 8192" },
	{ "--iterations 0", "*from 1 *" },
	{ "-m 0", "*pages, or a size" },
	{ "-m 2G", "*to 1G" },
	{ "-d 0.009", "*a time from 10ms to 3650d" },
	{ "-d nan", "*a time such as *" },
	{ "-d 0,5", "*a time such as *" },
	{ "--duration 1e400", "*a time from *" },
	{ "--history 64", "*a size from 1M *" },
	{ "--percent-limit 101", "*from 0 to 100*" },
	{ "-p 0", "*expected ids*" },
	{ "-p redis", "*pgrep*" },
	{ "-C 3-1", "*expected CPUs*" },
	{ "-C 0-99999", "*expected CPUs*" },
	{ "-u no.such.user", "*no such user*" },
	{ "-o ''", "*it is empty" },
	{ "--call-graph=", "*expected fp, dwarf*" },
	{ "--call-graph=dwraf", "*did you mean dwarf?" },
	{ "--call-graph=dwarf,0", "*dump-size: *" },
	{ "--call-graph=dwarf,65529", "*dump-size: expected a size from 1 to 65528" },
	{ "--call-graph=fp,8192", "*only dwarf takes a dump size; --max-stack *" },
	{ "--call-graph=fp,dwarf", "*either fp or dwarf" },
	{ "--call-graph=graph,101", "*threshold: *" },
	{ "--call-graph=graph,1,2.5", "*print-limit: *" },
	{ "--call-graph=graph,1,2,3", "*one number too many" },
	{ "-g dwarf,4096", "*use --call-graph=dwarf,4096" },
	{ "-F 9 --count 9", "-F and --count conflict*" },
	{ "-p 1 -u 0", "-p and -u conflict*" },
	{ "-KU", "-K and -U conflict*" },
	{ "--tui --stdio", "--tui and --stdio conflict*" },
	{ "-z --window 3", "-z and --window conflict*" },
	{ "--realtime=1", "--realtime is a perf top flag that ktop lacks; *chrt*" },
	{ "-b -n 3", "*--batch --iterations 3" },
	{ "-bn1", "*--batch --iterations 1" },
	{ "-n 3 -b", "*--batch --iterations 3" },
	{ "-n12", "*--batch --iterations 12" },
};

TEST(bad_flags_are_explained)
{
	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
		assert_refused(refusals[i][0], refusals[i][1]);
}

TEST(no_flag_is_listed_twice)
{
	bool taken[128] = { 0 };

	for (const struct option_info *option = options; option < options_end; option++) {
		assert_false(taken[(int)option->letter]);
		taken[(int)option->letter] = option->letter;
		if (option->name)
			assert_ptr_equal(option_find(option->name), option);
	}
	for (const struct unsupported_flag *flag = unsupported_flags; flag->name; flag++) {
		assert_false(taken[(int)flag->letter]);
		taken[(int)flag->letter] = flag->letter;
		assert_null(option_find(flag->name));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults),
		cmocka_unit_test(flags_end_at_the_command),
		cmocka_unit_test(targets),
		cmocka_unit_test(numbers_and_units),
		cmocka_unit_test(window_is_at_least_one_refresh),
		cmocka_unit_test(call_graph),
		cmocka_unit_test(lists),
		cmocka_unit_test(switches),
		cmocka_unit_test(batch_is_implied),
		cmocka_unit_test(bad_flags_are_explained),
		cmocka_unit_test(no_flag_is_listed_twice),
	};

	g_setenv("PERF_CONFIG", "/dev/null", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
