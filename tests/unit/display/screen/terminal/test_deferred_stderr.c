#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "display/screen/terminal/deferred_stderr.h"
#include "tests/unit/support/unit.h"

#define ROUNDS 200

static void note(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
		 const char *text, void *printed)
{
	if (printed)
		g_string_append_printf(printed, "%s;", text);
}

/* Standard error is a terminal only for this moment, so that failures can still be read. */
static void hold_at_terminal(void)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), errors = dup(STDERR_FILENO);

	assert_true(terminal >= 0);
	dup2(terminal, STDERR_FILENO);
	deferred_stderr_begin();
	dup2(errors, STDERR_FILENO);
	close(errors);
	close(terminal);
}

TEST(messages_wait_and_keep_their_order)
{
	g_autoptr(GString) printed = g_string_new(NULL);

	g_log_set_default_handler(note, printed);
	hold_at_terminal();
	g_message("first");
	g_message("second");
	assert_string_equal(printed->str, "");
	deferred_stderr_end();
	g_message("third");
	assert_string_equal(printed->str, "first;second;third;");
}

static void *chatter(void *stopped)
{
	while (!*(atomic_bool *)stopped)
		g_message("late");
	return NULL;
}

/* The sanitizers are the judge of the race. */
TEST(a_thread_may_log_during_the_release)
{
	g_autoptr(GString) printed = g_string_new(NULL);
	atomic_bool stopped = false;
	pthread_t thread;

	g_log_set_default_handler(note, NULL);
	assert_int_equal(pthread_create(&thread, NULL, chatter, &stopped), 0);
	for (int round = 0; round < ROUNDS; round++) {
		hold_at_terminal();
		deferred_stderr_end();
	}
	stopped = true;
	pthread_join(thread, NULL);

	g_log_set_default_handler(note, printed);
	g_message("last");
	assert_string_equal(printed->str, "last;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_wait_and_keep_their_order),
		cmocka_unit_test(a_thread_may_log_during_the_release),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
