/* The processes view. */
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

#define WORKER (APP + 2)

static void name_thread(struct fake_screen *screen, int32_t tid, const char *name)
{
	playback_record(screen->playback, (struct record){ .kind = RECORD_COMM,
							   .pid = APP,
							   .tid = tid,
							   .comm = { name, false } });
}

static void run(struct fake_screen *screen, int32_t pid, int32_t tid, uint64_t milliseconds)
{
	playback_sample(screen->playback, pid, tid, milliseconds * NSEC_PER_MSEC,
			PLAYBACK_STACK(7));
}

static void end(struct fake_screen *screen, int32_t pid)
{
	playback_record(screen->playback,
			(struct record){ .kind = RECORD_EXIT, .pid = pid, .tid = pid });
}

TEST(each_process_has_its_hottest_function)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "4");
	fake_screen_expect(&screen,
			   " 90.0%   90.0%  8388608    1  app       67%  app_2             app\n"
			   " 10.0%   10.0%  8388609    1  db       100%  db_1              db\n");
	fake_screen_press(&screen, INPUT_DOWN);
	fake_screen_play(&screen, 100, 0, 900);
	fake_screen_type(&screen, "\n");
	fake_screen_expect(&screen, "› db (pid 8388609)");
	fake_screen_expect_selected(&screen, "db_1");
	fake_screen_type(&screen, "3");
	assert_false(fake_screen_shows(&screen, "app"));
}

TEST(columns_of_dashes_give_way)
{
	FAKE_SCREEN(screen);

	fake_screen_resize(&screen, 200, 50);
	fake_screen_type(&screen, "4");
	fake_screen_expect(&screen, "Command  Part  Hottest function");
	fake_screen_type(&screen, "<<<<");
	fake_screen_expect(&screen, "Thr▾");
	fake_screen_type(&screen, "w");
	fake_screen_expect(&screen, "IOwait");
	fake_screen_resize(&screen, 36, 24);
	fake_screen_expect(&screen, "Command\n");
}

TEST(a_process_goes_by_the_name_of_its_first_thread)
{
	FAKE_SCREEN(screen);

	playback_fork(screen.playback, APP, WORKER, APP);
	name_thread(&screen, WORKER, "worker");
	run(&screen, APP, WORKER, 100);
	name_thread(&screen, APP, "renamed");
	run(&screen, APP, WORKER, 300);
	fake_screen_play(&screen, 0, 0, 100);
	fake_screen_type(&screen, "4");
	fake_screen_expect_selected(&screen, " 80.0%   40.0%  8388608    1  renamed ");
	fake_screen_type(&screen, "c");
	fake_screen_expect(&screen, " 80.0%  8388608  app  app_7\n");
	fake_screen_type(&screen, "\033v");
	fake_screen_expect_selected(&screen, "8388608  8388610  worker ");
	fake_screen_type(&screen, "v");
	fake_screen_expect_selected(&screen, "100.0%   50.0%      2  [unknown]");
}

TEST(short_lived_processes_roll_up_by_command)
{
	FAKE_SCREEN(screen);

	for (int32_t pid = APP + 10; pid < APP + 14; pid++) {
		playback_fork(screen.playback, pid, pid, APP);
		playback_exec(screen.playback, pid, "cc");
		run(&screen, pid, pid, 100);
		if (pid > APP + 10)
			end(&screen, pid);
	}
	run(&screen, DB, DB, 50);
	end(&screen, DB);
	fake_screen_play(&screen, 50, 0, 0);
	fake_screen_type(&screen, "4");
	fake_screen_expect_selected(&screen, " 60.0%   30.0%  3 ended    3  cc ");
	fake_screen_expect(&screen, " 20.0%   10.0%  8388618    1  cc ");
	fake_screen_expect(&screen, " 10.0%    5.0%  8388609    1  db ");
	fake_screen_type(&screen, "\n");
	fake_screen_expect(&screen, "› cc");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_process_has_its_hottest_function),
		cmocka_unit_test(columns_of_dashes_give_way),
		cmocka_unit_test(a_process_goes_by_the_name_of_its_first_thread),
		cmocka_unit_test(short_lived_processes_roll_up_by_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
