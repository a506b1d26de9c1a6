/* Exports of a made-up history, into a folder of the test's own. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include "display/screen/save_to_file.h"
#include "tests/unit/support/fake_results.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID

static int set_up(void **state)
{
	struct playback *playback;

	playback_set_up(state);
	playback = *state;
	playback_exec(playback, PID, "web");
	playback_exec(playback, PID + 1, "db");
	playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(1, 0));
	playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(2, 0));
	playback_sample(playback, PID + 1, PID + 1, 1, PLAYBACK_STACK(1, 0));
	playback_seal(playback, false);
	playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(3, 0));
	playback_seal(playback, false);
	return 0;
}

#define EXPORT_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, playback_tear_down)

static char *save(struct playback *playback, enum output_format format, const struct query *query,
		  const char *search, GError **error)
{
	struct run_info run = fake_run;
	struct event_info info = fake_event(&run, &fake_status);

	run.settings = &playback->settings;
	run.options = report_options_of(run.settings);
	run.host = "../a host";
	return save_to_file(format, &info, playback->history, query,
			    &(struct saved_view){ .search = search }, error);
}

/* Removes the file. */
static char *text_of(struct playback *playback, enum output_format format,
		     const struct query *query, const char *search)
{
	g_autofree char *name = save(playback, format, query, search, NULL);
	char *text;

	assert_true(g_file_get_contents(name, &text, NULL, NULL));
	assert_int_equal(unlink(name), 0);
	return text;
}

TEST(every_format_keeps_the_window_and_the_zoom_and_text_the_search)
{
	struct query query = playback_query();
	g_autofree char *folded = NULL;
	g_autofree char *text = NULL;
	g_autofree char *html = NULL;

	query.to = 2 * NSEC_PER_SEC;
	query.zoom[SORT_COMM] = fake_name("web");
	text = text_of(*state, FORMAT_TEXT, &query, "B_1");
	assert_true(g_str_has_prefix(text, "filter:  comm web  /B_1\n"));
	assert_true(g_str_has_suffix(text, "   Self    Total  Command  Symbol\n"
					   " 33.33%   33.33%  web      web_1\n"
					   "      33.33%  <- web_0\n\n"));
	folded = text_of(*state, FORMAT_FOLDED, &query, "B_1");
	assert_string_equal(folded, "web;web_0;web_1 1\n");

	html = text_of(*state, FORMAT_HTML, &query, "B_1");
	assert_non_null(strstr(html, "\"filter\":\"filter:  comm web\""));
	assert_non_null(strstr(html, "web_2"));
	assert_null(strstr(html, "web_3"));
	assert_null(strstr(html, "db_1"));
}

TEST(no_file_is_overwritten_and_no_link_followed)
{
	const struct query query = playback_query();
	g_autofree char *first = save(*state, FORMAT_HTML, &query, NULL, NULL);
	g_autofree char *second = NULL;
	struct stat status;

	assert_true(g_regex_match_simple("^ktop-\\.\\._a_host-\\d{8}-\\d{6}\\.html$", first, 0, 0));
	assert_int_equal(stat(first, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);

	assert_int_equal(unlink(first), 0);
	assert_int_equal(symlink("target", first), 0);
	second = save(*state, FORMAT_HTML, &query, "", NULL);
	assert_true(g_str_has_suffix(second, "-2.html"));
	assert_false(g_file_test("target", G_FILE_TEST_EXISTS));
	assert_int_equal(unlink(first) | unlink(second), 0);
}

TEST(a_failure_leaves_no_file)
{
	struct query query = playback_query();
	g_autoptr(GError) error = NULL;
	g_autoptr(GDir) folder = NULL;
	struct rlimit limit;
	char *name;

	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, limit.rlim_max });
	name = save(*state, FORMAT_HTML, &query, NULL, &error);
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_null(name);
	assert_true(g_str_has_suffix(error->message, "File too large"));

	query.to = 1;
	assert_null(save(*state, FORMAT_TEXT, &query, NULL, NULL));
	folder = g_dir_open(".", 0, NULL);
	assert_null(g_dir_read_name(folder));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EXPORT_TEST(every_format_keeps_the_window_and_the_zoom_and_text_the_search),
		EXPORT_TEST(no_file_is_overwritten_and_no_link_followed),
		EXPORT_TEST(a_failure_leaves_no_file),
	};
	g_autofree char *folder = g_dir_make_tmp("ktop-export-XXXXXX", NULL);

	if (!folder || chdir(folder))
		return EXIT_FAILURE;
	signal(SIGXFSZ, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL) | rmdir(folder);
}
