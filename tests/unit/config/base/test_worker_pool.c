#include <stdatomic.h>
#include <sys/resource.h>

#include "config/base/worker_pool.h"
#include "tests/unit/support/unit.h"

#define JOBS 200

struct log {
	atomic_uint finished;
	unsigned int out_of_turn;
	unsigned int run_here;
	GThread *caller;
};

struct numbered_job {
	struct job job;
	struct log *log;
	unsigned int number;
};

static void run_numbered(struct job *job)
{
	const struct numbered_job *numbered = (struct numbered_job *)job;
	struct log *log = numbered->log;

	g_usleep(50);
	log->out_of_turn += numbered->number != log->finished;
	log->run_here += g_thread_self() == log->caller;
	log->finished++;
}

static void free_numbered(struct job *job)
{
	g_free(job);
}

static void submit_numbered(struct worker_pool *pool, struct log *log, unsigned int number)
{
	struct numbered_job job = { { run_numbered, free_numbered }, log, number };

	worker_pool_submit_bounded(pool, g_memdup2(&job, sizeof(job)));
	assert_true(number - log->finished + 1 < JOBS / 4);
}

TEST(bounded_jobs_run_in_order_whether_or_not_descriptors_are_short)
{
	struct worker_pool *pool = worker_pool_new(1);
	struct log log = { .caller = g_thread_self() };
	struct rlimit limit, low;

	for (unsigned int i = 0; i < JOBS; i++)
		submit_numbered(pool, &log, i);
	getrlimit(RLIMIT_NOFILE, &limit);
	low = (struct rlimit){ 20, limit.rlim_max };
	assert_false(setrlimit(RLIMIT_NOFILE, &low));
	submit_numbered(pool, &log, JOBS);
	assert_int_equal(log.finished, JOBS + 1);
	assert_false(setrlimit(RLIMIT_NOFILE, &limit));

	submit_numbered(pool, &log, JOBS + 1);
	worker_pool_wait(pool);
	assert_true(worker_pool_is_idle(pool));
	assert_int_equal(log.finished, JOBS + 2);
	assert_int_equal(log.out_of_turn, 0);
	assert_int_equal(log.run_here, 1);
	assert_true(worker_pool_destroy(pool));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bounded_jobs_run_in_order_whether_or_not_descriptors_are_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
