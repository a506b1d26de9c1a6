/* What is found, and what is not, in made-up evidence of one second. */
#include "live/why/causes.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PERCENT (NSEC_PER_SEC / 100)
#define ROWS_MAX 8

/* One thread's time in one place. */
struct spell {
	enum activity activity;
	unsigned int percent;
	const char *function;
	unsigned int waits;
	const char *callee;
};

#define SPELL(name, ...)                                 \
	{                                                \
		.activity = ACTIVITY_##name, __VA_ARGS__ \
	}
#define THREAD(group, pid, ...) add_thread(group, pid, (struct spell[]){ __VA_ARGS__, {} })

static int set_up(void **state)
{
	struct resource_table *resources = g_new0(struct resource_table, 1);
	struct evidence *evidence;

	resources->span = NSEC_PER_SEC;
	resources->processes = g_new0(struct process_row, ROWS_MAX);
	resources->limits = g_new0(struct cgroup_limit, 1);
	*state = evidence = evidence_new(resources);
	evidence->cpus = 16;
	evidence->has_waits = evidence->sees_kernel = true;
	evidence->pressure = &resources->machine.pressure;
	return 0;
}

static int tear_down(void **state)
{
	evidence_free(*state);
	return 0;
}

static char *intern(const char *name)
{
	return name ? g_ref_string_new_intern(name) : NULL;
}

/* It runs on CPU 0, and sleeps for the rest of the second. */
static struct thread_times *add_thread(struct group *group, int32_t pid, const struct spell *spells)
{
	struct thread_times *thread = g_new0(struct thread_times, 1);

	thread->pid = pid;
	g_ptr_array_add(group->threads, thread);
	for (const struct spell *spell = spells; spell->percent; spell++) {
		struct place place = { thread,
				       spell->activity,
				       intern(spell->function),
				       intern(spell->callee),
				       spell->function,
				       spell->percent * PERCENT };

		g_array_append_val(group->places, place);
		thread->times[spell->activity] += place.time;
		thread->waits[spell->activity] += spell->waits;
	}
	group_cpu_times(group, 0)->ran += thread_time(thread, DOING_ON_CPU);
	group_cpu_times(group, 0)->queued += thread->times[ACTIVITY_QUEUED];
	thread->times[ACTIVITY_OTHER] = NSEC_PER_SEC - thread_time(thread, DOING_ANYTHING);
	return thread;
}

/* `group` is NULL for a process outside the target. */
static struct process_row *add_process(struct evidence *evidence, struct group *group,
				       const char *comm, int32_t pid)
{
	struct process_row *row =
		&evidence->resources->processes[evidence->resources->process_count++];

	*row = (struct process_row){ { pid, group, .comm = task_stats_name_new(comm) },
				     .readings = 3 };
	if (group)
		g_ptr_array_add(group->processes, row);
	return row;
}

static void add_limit(struct evidence *evidence, struct process_row *row, struct cgroup_limit limit)
{
	limit.path = task_stats_name_new("/system.slice/api.service");
	limit.span = NSEC_PER_SEC;
	*evidence->resources->limits = limit;
	evidence->resources->limit_count = 1;
	row->limits[limit.kind] = evidence->resources->limits;
}

/* A line for each, as "kind pid: text". */
static void expect_list(struct findings *findings, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < findings->count; i++)
		g_string_append_printf(text, "%s%s %d: %s", i ? "\n" : "",
				       finding_kind_name(findings->list[i].kind),
				       findings->list[i].pid, findings->list[i].text);
	findings_free(findings);
	assert_string_equal(text->str, expected);
}

static void expect(const struct evidence *evidence, const char *expected)
{
	expect_list(findings_weigh(evidence), expected);
}

TEST(a_healthy_server_has_none)
{
	struct group *server = evidence_add_group(*state, "server", NULL);
	struct group *client = evidence_add_group(*state, "client", NULL);

	for (int i = 0; i < 8; i++) {
		THREAD(server, 1, SPELL(USER, 30, "handle"), SPELL(LOCK, 3, "log", 90),
		       SPELL(DISK, 5, "log", 9), SPELL(NO_WORK, 60, "loop", 100));
		THREAD(server, 1, SPELL(RECEIVE, 95, "serve", 10))->peer.role = PEER_CLIENT;
		THREAD(server, 1, SPELL(FUTEX, 95, "take_job", 10), SPELL(USER, 5, "job"));
		THREAD(server, 1, SPELL(POLL, 100, "listen", 2));
	}
	THREAD(client, 2, SPELL(RECEIVE, 90, "ask", 900))->peer.role = PEER_SERVER;
	expect(*state, "");
}

TEST(a_pool_that_queues_on_a_mutex_is_idle)
{
	struct group *pool = evidence_add_group(*state, "pool", NULL);

	THREAD(pool, 1, SPELL(LOCK, 100, "worker"));
	THREAD(pool, 1, SPELL(LOCK, 100, "worker"));
	expect(*state, "lock 1: pool (2 threads) waits 100% of its time for a lock, in worker");
	THREAD(pool, 1, SPELL(NO_WORK, 100, "worker"));
	expect(*state, "");
}

TEST(a_lock_counts_only_its_waiters_and_goes_before_its_holder)
{
	struct group *group = evidence_add_group(*state, "postgres", NULL);

	THREAD(group, 1, SPELL(NO_WORK, 100, "ServerLoop"));
	THREAD(group, 2, SPELL(USER, 60, "scan"), SPELL(USER, 40, "sort"));
	THREAD(group, 3, SPELL(LOCK, 90, "XactLockTableWait"));
	THREAD(group, 4, SPELL(LOCK, 98, "XactLockTableWait"));
	expect(*state,
	       "lock 4: postgres (2 processes) waits 94% of its time for a lock, in XactLockTableWait\n"
	       "cpu 2: postgres uses 1.0 cores, 60% of that in scan");
}

TEST(a_futex_with_a_holder_is_unsure_and_last)
{
	struct group *group = evidence_add_group(*state, "app", NULL);

	for (int i = 0; i < 4; i++)
		THREAD(group, 1, SPELL(FUTEX, 75, "update", 10));
	THREAD(evidence_add_group(*state, "billing", NULL), 2,
	       SPELL(DISK, 71, "commit_log", 50, "fsync"));
	expect(*state, "disk 2: billing waits 71% of its time for the disk, in commit_log > fsync\n"
		       "lock 1: app (4 threads) waits 75% of its time for a futex, in update; "
		       "cannot tell a stall from a wait for work");
}

TEST(futexes_that_nothing_can_wake_are_unsure)
{
	struct evidence *evidence = *state;
	struct group *group = evidence_add_group(evidence, "app", NULL);

	evidence->chosen = true;
	THREAD(group, 1, SPELL(CONDITION, 100, "main"));
	THREAD(group, 1, SPELL(FUTEX, 100, "transfer", 1));
	expect(evidence, "lock 1: app waits 100% of its time for a futex, in transfer; "
			 "cannot tell a stall from a wait for work");
	THREAD(group, 1, SPELL(NO_WORK, 100, "listen"));
	expect(evidence, "");
}

TEST(a_read_is_judged_by_its_peer)
{
	struct evidence *evidence = *state;
	struct thread_times *thread = THREAD(evidence_add_group(evidence, "web", NULL), 1,
					     SPELL(RECEIVE, 90, "fetch", 9));
	const char *unsure = "network 1: web waits 90% of its time for 10.0.0.1:80, in fetch; "
			     "cannot tell a stall from a wait for work";

	expect(evidence, "network 1: web waits 90% of its time for a socket, in fetch; "
			 "cannot tell a stall from a wait for work");
	thread->peer = (struct socket_peer){ .role = PEER_SERVER, .address = "10.0.0.1:80" };
	expect(evidence,
	       "network 1: web waits 90% of its time for 10.0.0.1:80, in fetch; a wait averages 100 ms");
	thread->waits[ACTIVITY_RECEIVE] = 1;
	expect(evidence, "");
	evidence->chosen = true;
	expect(evidence, unsure);
}

TEST(a_local_server_goes_before_its_clients)
{
	struct group *clients = evidence_add_group(*state, "psql", NULL);

	for (int pid = 2; pid < 6; pid++)
		THREAD(clients, pid, SPELL(POLL, 99, "PQexec", 3))->peer = (struct socket_peer){
			.role = PEER_SERVER, .local = true, .address = "[::1]:5432"
		};
	THREAD(evidence_add_group(*state, "postgres", NULL), 1, SPELL(USER, 90, "scan"));
	expect(*state,
	       "cpu 1: postgres uses 0.90 cores, in scan\n"
	       "network 2: psql (4 processes) waits 99% of its time for [::1]:5432, in PQexec; "
	       "a wait averages 330 ms");
}

TEST(a_quota_explains_the_other_waits)
{
	struct evidence *evidence = *state;
	struct group *group = evidence_add_group(evidence, "api", NULL);

	THREAD(group, 1, SPELL(USER, 20, "parse_json"), SPELL(QUEUED, 80, "parse_json", 10));
	add_limit(evidence, add_process(evidence, group, "api", 1),
		  (struct cgroup_limit){ LIMIT_CPU, .limit = 2 * PERCENT, .period = 10 * PERCENT,
					 .hits = 10, .stalled = 80 * PERCENT });
	evidence->resources->machine.pressure = (struct pressure){ { 80 }, 100 };
	expect(evidence, "quota 1: api.service is throttled by its CPU quota of 0.2 cores, "
			 "80% of the time; it runs parse_json");
}

TEST(a_busy_process_is_not_named_after_a_small_part)
{
	struct group *group = evidence_add_group(*state, "gzip", NULL);
	struct findings *findings;

	THREAD(group, 1, SPELL(USER, 95, NULL), SPELL(KERNEL, 5, "write"));
	THREAD(group, 2, SPELL(USER, 1, "main"))->times[ACTIVITY_USER] /= 2;
	findings = findings_weigh(*state);
	assert_int_equal(findings->list->processes, 1);
	expect_list(findings, "cpu 1: gzip uses 1.0 cores");
}

TEST(the_pressure_of_ktop_itself_is_no_finding)
{
	struct evidence *evidence = *state;

	evidence->resources->machine.pressure = (struct pressure){ { 95 }, 100 };
	expect(evidence, "runqueue 0: some task waits for a CPU 95% of the time");
	evidence->own_cores = 0.9;
	expect(evidence, "");
}

TEST(only_idle_cpus_explain_time_in_the_queue)
{
	struct thread_times *thread =
		THREAD(evidence_add_group(*state, "redis", NULL), 1,
		       SPELL(QUEUED, 50, "serve", 3000), SPELL(NO_WORK, 30, "serve", 5000));

	thread_discount_wake_ups(thread, 0.9);
	expect(*state, "runqueue 1: redis waits 50% of its time for a CPU, in serve");
	thread_discount_wake_ups(thread, 0.1);
	expect(*state, "");
}

TEST(a_run_queue_names_who_holds_the_cpu)
{
	struct evidence *evidence = *state;
	struct group *hog;

	THREAD(evidence_add_group(evidence, "api", NULL), 1, SPELL(USER, 10, "handle"),
	       SPELL(QUEUED, 30, "handle", 10));
	add_process(evidence, NULL, "backup", 9)->total.sums[PROCESS_RUNTIME] = 90 * PERCENT;
	expect(evidence, "runqueue 1: api waits 30% of its time for a CPU, in handle; "
			 "the busiest other process is backup (pid 9), with 0.90 cores");
	hog = evidence_add_group(evidence, "hog", NULL);
	for (int i = 0; i < 3; i++)
		THREAD(hog, 2, SPELL(USER, 30, "spin"), SPELL(QUEUED, 70, "spin", 100));
	expect(evidence, "runqueue 1: api waits 30% of its time for a CPU, in handle; "
			 "hog (3 threads) holds that CPU 90% of the time\n"
			 "cpu 2: hog (3 threads) uses 0.90 cores, in spin; "
			 "on average 2.1 of its threads wait for a CPU");
}

TEST(cpu_time_is_named_after_what_takes_it)
{
	struct group *java = evidence_add_group(*state, "java", NULL);
	struct group *python = evidence_add_group(*state, "python3", NULL);

	THREAD(java, 1, SPELL(GC, 60));
	THREAD(java, 1, SPELL(GC, 60));
	THREAD(java, 1, SPELL(USER, 30, "Cache.fill"));
	THREAD(python, 2, SPELL(USER, 50, "price"), SPELL(GIL, 50, "price", 100));
	THREAD(python, 2, SPELL(USER, 50, "price"), SPELL(GIL, 50, "price", 100));
	THREAD(evidence_add_group(*state, "dd", NULL), 3, SPELL(KERNEL, 72, "copy", 0, "write"),
	       SPELL(USER, 8, "copy"));
	expect(*state,
	       "cpu 1: java (3 threads) uses 1.5 cores, 80% of that for garbage collection; "
	       "otherwise it runs Cache.fill\n"
	       "cpu 2: python3 (2 threads) uses 1.0 cores, in price; its threads take turns at the GIL\n"
	       "kernel 3: dd uses 0.80 cores (90% kernel time), in copy > write");
}

TEST(growth_must_be_steady_and_keep_what_faults_bring)
{
	struct group *group = evidence_add_group(*state, "cache", NULL);
	struct process_row *row = add_process(*state, group, "cache", 1);
	const char *faults =
		"faults 1: cache uses 0.50 cores with 9000 page faults a second, in fill";
	g_autofree char *both = g_strconcat("memory 1: cache keeps growing by 900 MB a second, to "
					    "2000 MB so far; it touches new pages in fill\n",
					    faults, NULL);

	THREAD(group, 1, SPELL(FAULTS, 40, "fill"), SPELL(USER, 10, "main"));
	row->total.sums[PROCESS_FAULTS] = 9000;
	row->total.anonymous = 2000000000;
	row->total.growth = 900000000;
	row->rises = 2;
	expect(*state, faults);
	row->rises = 3;
	expect(*state, both);
	row->total.growth = 3000000;
	expect(*state, faults);
}

TEST(a_memory_limit_is_told_once)
{
	struct group *group = evidence_add_group(*state, "api", NULL);

	add_limit(*state, add_process(*state, group, "api", 1),
		  (struct cgroup_limit){ LIMIT_MEMORY, .limit = 64000000, .hits = 99,
					 .stalled = 60 * PERCENT });
	expect(*state, "memory 1: api.service is at its memory limit of 64 MB, "
		       "and stalls on that 60% of the time");
	THREAD(group, 1, SPELL(RECLAIM, 15, "load"), SPELL(PAGE_IN, 45, "load", 99));
	expect(*state,
	       "memory 1: api spends 60% of its time on memory reclaim and paging, in load; "
	       "its cgroup is at its limit of 64 MB");
}

TEST(the_machine_has_findings_of_its_own)
{
	struct evidence *evidence = *state;

	evidence->resources->steal = 0.2;
	evidence->resources->busy = 0.6;
	evidence->resources->machine.pressure = (struct pressure){ { [PRESSURE_IO] = 55 }, 100 };
	THREAD(evidence_add_group(evidence, "api", NULL), 1, SPELL(USER, 50, "handle"));
	expect(evidence,
	       "steal 0: the hypervisor steals 25% of the CPU time that this machine asks for\n"
	       "disk 0: some task waits for the disk 55% of the time");
}

TEST(activities_follow_the_clues)
{
	assert_int_equal(activity_of_wait(CLUE(ACCEPT), "network"), ACTIVITY_NO_WORK);
	assert_int_equal(activity_of_wait(0, "network"), ACTIVITY_RECEIVE);
	assert_int_equal(activity_of_wait(CLUE(RECLAIM), "page fault"), ACTIVITY_MEMORY);
	assert_int_equal(activity_of_wait(CLUE(RECLAIM), "cpu"), ACTIVITY_QUEUED);
	assert_int_equal(activity_of_wait(CLUE(TIMED_CONDITION), "lock"), ACTIVITY_LOCK);
	assert_int_equal(activity_of_wait(CLUE(POOL), "futex"), ACTIVITY_CONDITION);
	assert_int_equal(activity_of_wait(0, "sleep"), ACTIVITY_OTHER);
	assert_int_equal(activity_of_sample(0, "GC Thread#3"), ACTIVITY_GC);
}

static void play_second(struct playback *playback, int32_t pid, uint64_t hot)
{
	const struct epoch_samples *samples;

	playback_sample(playback, pid, pid, hot * PERCENT, PLAYBACK_STACK(2, 1, 0));
	playback_sample(playback, pid, pid, 10 * PERCENT, PLAYBACK_STACK(3, 0));
	playback_seal(playback, false);
	samples = slice_epoch_samples(playback->history->slices.tail->data, 0);
	for (uint32_t i = 0; i < samples->count; i++)
		samples->entries[i].cpu_time = samples->entries[i].weight;
}

TEST(a_history_is_weighed_by_range_and_zoom)
{
	struct playback *playback = *state;
	const struct run_info run = { &playback->settings, .event_count = 1 };
	const struct run_status status = { .cpus = 8 };
	const struct event_info clock = { &run, &status, .tells_cpu_time = true };
	g_autoptr(GRefString) other = intern("other");
	struct query query = playback_query();

	playback_exec(playback, PLAYBACK_PID, "p");
	play_second(playback, PLAYBACK_PID, 10);
	query.from = playback->time;
	play_second(playback, PLAYBACK_PID, 90);
	expect_list(findings_query(playback->history, &clock, &query, FINDINGS_STORED),
		    "cpu 8388608: p uses 1.0 cores, in p_2");
	expect_list(findings_query(playback->history, &clock, &query, FINDINGS_PLAIN), "");
	query.zoom[SORT_PROCESS] = other;
	expect_list(findings_query(playback->history, &clock, &query, FINDINGS_STORED), "");
	query = playback_query();
	expect_list(findings_query(playback->history, &clock, &query, FINDINGS_STORED), "");
}

#define EVIDENCE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		EVIDENCE_TEST(a_healthy_server_has_none),
		EVIDENCE_TEST(a_pool_that_queues_on_a_mutex_is_idle),
		EVIDENCE_TEST(a_lock_counts_only_its_waiters_and_goes_before_its_holder),
		EVIDENCE_TEST(a_futex_with_a_holder_is_unsure_and_last),
		EVIDENCE_TEST(futexes_that_nothing_can_wake_are_unsure),
		EVIDENCE_TEST(a_read_is_judged_by_its_peer),
		EVIDENCE_TEST(a_local_server_goes_before_its_clients),
		EVIDENCE_TEST(a_quota_explains_the_other_waits),
		EVIDENCE_TEST(a_busy_process_is_not_named_after_a_small_part),
		EVIDENCE_TEST(the_pressure_of_ktop_itself_is_no_finding),
		EVIDENCE_TEST(only_idle_cpus_explain_time_in_the_queue),
		EVIDENCE_TEST(a_run_queue_names_who_holds_the_cpu),
		EVIDENCE_TEST(cpu_time_is_named_after_what_takes_it),
		EVIDENCE_TEST(growth_must_be_steady_and_keep_what_faults_bring),
		EVIDENCE_TEST(a_memory_limit_is_told_once),
		EVIDENCE_TEST(the_machine_has_findings_of_its_own),
		cmocka_unit_test(activities_follow_the_clues),
		PLAYBACK_TEST(a_history_is_weighed_by_range_and_zoom),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
