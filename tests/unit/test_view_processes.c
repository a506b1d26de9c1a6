/* The processes view. */
#include "tests/unit/support/stage.h"
#include "tests/unit/support/unit.h"

#define WORKER (APP + 2)

static void name_thread(struct stage *stage, int32_t tid, const char *name)
{
	playback_record(stage->playback, (struct record){ .kind = RECORD_COMM,
							  .pid = APP,
							  .tid = tid,
							  .comm = { name, false } });
}

static void run(struct stage *stage, int32_t pid, int32_t tid, uint64_t milliseconds)
{
	playback_sample(stage->playback, pid, tid, milliseconds * NSEC_PER_MSEC, PLAYBACK_STACK(7));
}

static void end(struct stage *stage, int32_t pid)
{
	playback_record(stage->playback,
			(struct record){ .kind = RECORD_EXIT, .pid = pid, .tid = pid });
}

TEST(each_process_has_its_hottest_function)
{
	STAGE(stage);

	stage_type(&stage, "4");
	stage_expect(&stage, " 90.0%   90.0%  8388608    1  app       67%  app_2             app\n"
			     " 10.0%   10.0%  8388609    1  db       100%  db_1              db\n");
	stage_press(&stage, INPUT_DOWN);
	stage_play(&stage, 100, 0, 900);
	stage_type(&stage, "\n");
	stage_expect(&stage, "› db (pid 8388609)");
	stage_expect_selected(&stage, "db_1");
	stage_type(&stage, "3");
	assert_false(stage_shows(&stage, "app"));
}

TEST(a_process_goes_by_the_name_of_its_first_thread)
{
	STAGE(stage);

	playback_fork(stage.playback, APP, WORKER, APP);
	name_thread(&stage, WORKER, "worker");
	run(&stage, APP, WORKER, 100);
	name_thread(&stage, APP, "renamed");
	run(&stage, APP, WORKER, 300);
	stage_play(&stage, 0, 0, 100);
	stage_type(&stage, "4");
	stage_expect_selected(&stage, " 80.0%   40.0%  8388608    1  renamed ");
	stage_type(&stage, "c");
	stage_expect(&stage, " 80.0%  8388608  app  app_7\n");
	stage_type(&stage, "\033v");
	stage_expect_selected(&stage, "8388608  8388610  worker ");
	stage_type(&stage, "v");
	stage_expect_selected(&stage, "100.0%   50.0%      2  [unknown]");
}

TEST(short_lived_processes_roll_up_by_command)
{
	STAGE(stage);

	for (int32_t pid = APP + 10; pid < APP + 14; pid++) {
		playback_fork(stage.playback, pid, pid, APP);
		playback_exec(stage.playback, pid, "cc");
		run(&stage, pid, pid, 100);
		if (pid > APP + 10)
			end(&stage, pid);
	}
	run(&stage, DB, DB, 50);
	end(&stage, DB);
	stage_play(&stage, 50, 0, 0);
	stage_type(&stage, "4");
	stage_expect_selected(&stage, " 60.0%   30.0%  3 ended    3  cc ");
	stage_expect(&stage, " 20.0%   10.0%  8388618    1  cc ");
	stage_expect(&stage, " 10.0%    5.0%  8388609    1  db ");
	stage_type(&stage, "\n");
	stage_expect(&stage, "› cc");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_process_has_its_hottest_function),
		cmocka_unit_test(a_process_goes_by_the_name_of_its_first_thread),
		cmocka_unit_test(short_lived_processes_roll_up_by_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
