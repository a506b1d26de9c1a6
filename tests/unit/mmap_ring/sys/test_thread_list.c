/* Listing the threads of a process, on the real kernel, while some of them exit. */
#include <pthread.h>
#include <unistd.h>

#include "config/base/id_list.h"
#include "mmap_ring/sys/kernel_ops.h"
#include "tests/unit/support/unit.h"

#define LEAVING 8
#define ROUNDS 500

struct round {
	pthread_barrier_t leave, meet;
	int32_t staying;
};

static void *leave(void *round)
{
	pthread_barrier_wait(&((struct round *)round)->leave);
	return NULL;
}

static void *stay(void *data)
{
	struct round *round = data;

	round->staying = gettid();
	pthread_barrier_wait(&round->meet);
	pthread_barrier_wait(&round->meet);
	return NULL;
}

static unsigned int count_misses(struct round *round)
{
	pthread_t threads[LEAVING + 1];
	unsigned int misses = 0;

	for (int i = 0; i <= LEAVING; i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, i < LEAVING ? leave : stay, round), 0);
	pthread_barrier_wait(&round->meet);
	pthread_barrier_wait(&round->leave);
	for (int i = 0; i < 4; i++) {
		g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/self/task");

		misses += !ids_have(tids, round->staying);
	}
	pthread_barrier_wait(&round->meet);
	for (int i = 0; i <= LEAVING; i++)
		pthread_join(threads[i], NULL);
	return misses;
}

static void a_thread_is_listed_while_older_ones_exit(void **state G_GNUC_UNUSED)
{
	struct round round;

	pthread_barrier_init(&round.leave, NULL, LEAVING + 1);
	pthread_barrier_init(&round.meet, NULL, 2);
	for (int i = 0; i < ROUNDS; i++)
		assert_int_equal(count_misses(&round), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_is_listed_while_older_ones_exit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
