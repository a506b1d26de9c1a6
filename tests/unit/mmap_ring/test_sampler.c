/* The sampler on the real kernel, with child processes as its targets. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mmap_ring/sampler.h"
#include "mmap_ring/sys/arch.h"
#include "tests/unit/support/unit.h"

#define PATIENCE_MS 30000
#define WORK (100 * NSEC_PER_MSEC)

struct run {
	struct settings settings;
	struct sampler *sampler;
	pid_t child;
	int gate[2];
	uint64_t time;
	uint64_t records[RECORD_THROTTLED + 1];
	uint64_t weight;
	uint64_t lost;
	uint64_t by_threads; /* samples of the child's other threads */
	uint64_t unwindable;
	uint64_t execs;
};

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void *burn(void *unused)
{
	for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + WORK;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
	return unused;
}

static void pass_gate(struct run *run)
{
	char byte;

	if (read(run->gate[0], &byte, 1) != 1)
		_exit(1);
}

static void work(struct run *run)
{
	pass_gate(run);
	burn(NULL);
}

static void *work_and_exit(void *run)
{
	work(run);
	_exit(0);
}

static void work_without_leader(struct run *run)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work_and_exit, run);
	syscall(SYS_exit, 0);
}

/* The heir works until it is killed, so only a watermark can wake the reader. */
static void leave_an_heir(struct run *run)
{
	pass_gate(run);
	if (!fork())
		for (alarm(PATIENCE_MS / 1000);;)
			burn(NULL);
}

/* Each thread starts the next, so one that has missed a shift passes that on for good. */
static void *relay(void *unused)
{
	char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t next;

	*page = 1;
	munmap(page, 1);
	pthread_detach(pthread_self());
	pthread_create(&next, NULL, relay, NULL);
	return unused;
}

static void start_relay(struct run *run)
{
	pthread_t first;

	pass_gate(run);
	alarm(PATIENCE_MS / 1000);
	pthread_create(&first, NULL, relay, NULL);
	pause();
}

static void run_true(struct run *run)
{
	work(run);
	execlp("true", "true", NULL);
}

static void touch_pages(struct run *run)
{
	size_t size = 10000 * (size_t)getpagesize();
	char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	pass_gate(run);
	for (size_t at = 0; at < size; at += getpagesize())
		memory[at] = 1;
}

static void check_stack(struct run *run, const struct sample_record *sample)
{
	uint64_t dwarf[64] = { 0 };
	bool has_ip = false;

	if (!sample->registers || sample->mode != SAMPLE_USER)
		return;
	arch_dwarf_registers(sample->registers, dwarf);
	for (size_t i = 0; i < G_N_ELEMENTS(dwarf); i++)
		has_ip |= dwarf[i] == sample->ip;
	assert_true(has_ip);
	assert_int_equal(sample->user_chain.addresses[0], sample->ip);
	assert_int_equal(sample->stack_room, run->settings.stacks.dump_size);
	run->unwindable += sample->stack_size > 0;
}

static void count(void *context, const struct record *record)
{
	struct run *run = context;

	assert_true(record->time >= run->time);
	assert_true(record->time <= now(CLOCK_MONOTONIC));
	run->time = record->time;
	run->records[record->kind]++;
	run->execs += record->kind == RECORD_COMM && record->comm.exec;
	if (record->kind == RECORD_LOST_SAMPLES)
		run->lost += record->count;
	if (record->kind != RECORD_SAMPLE)
		return;
	run->weight += record->sample.weight;
	run->by_threads += record->pid == run->child && record->tid != run->child;
	check_stack(run, &record->sample);
}

static void start_child(struct run *run, void (*body)(struct run *run))
{
	assert_int_equal(pipe2(run->gate, O_CLOEXEC), 0);
	run->child = fork();
	assert_true(run->child >= 0);
	if (!run->child) {
		setpgid(0, 0);
		body(run);
		_exit(0);
	}
	setpgid(run->child, run->child);
	if (!run->settings.target.command) {
		run->settings.target.pids = g_array_new(false, false, sizeof(pid_t));
		g_array_append_val(run->settings.target.pids, run->child);
	}
}

static void start_sampling(struct run *run)
{
	g_autoptr(GError) error = NULL;

	run->sampler = sampler_open(&run->settings, run->settings.event.name, run->child, &error);
	if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES) ||
	    g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_PERM) ||
	    g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS)) {
		print_message("%s\n", error->message);
		g_clear_error(&error);
		skip();
	}
	assert_string_equal(error ? error->message : "", "");
	sampler_start(run->sampler);
	assert_int_equal(write(run->gate[1], "", 1), 1);
}

static bool is_woken(struct run *run, int timeout)
{
	return poll(&(struct pollfd){ sampler_fd(run->sampler), POLLIN, 0 }, 1, timeout) == 1;
}

static void drain(struct run *run)
{
	sampler_drain(run->sampler, now(CLOCK_MONOTONIC), count, run);
	sampler_count_losses(run->sampler, count, run);
}

static void follow_to_the_end(struct run *run)
{
	while (!sampler_targets_ended(run->sampler)) {
		assert_true(is_woken(run, PATIENCE_MS));
		drain(run);
	}
	drain(run);
}

static void await_child(struct run *run)
{
	siginfo_t info;

	assert_int_equal(waitid(P_PID, run->child, &info, WEXITED | WNOWAIT), 0);
}

static int set_up(void **state)
{
	struct run *run = *state = g_new0(struct run, 1);

	run->settings.event.name = "cpu-clock";
	return 0;
}

static int tear_down(void **state)
{
	struct run *run = *state;

	sampler_close(run->sampler);
	if (run->child > 0) {
		kill(-run->child, SIGKILL);
		waitpid(run->child, NULL, 0);
	}
	close(run->gate[0]);
	close(run->gate[1]);
	g_clear_pointer(&run->settings.target.pids, g_array_unref);
	g_free(run);
	return 0;
}

TEST(a_process_is_sampled_until_it_ends)
{
	struct run *run = *state;

	run->settings.stacks = (struct stack_settings){
		.enabled = true, .method = STACKS_DWARF, .dump_size = 4096, .max_frames = 512
	};
	start_child(run, work);
	start_sampling(run);
	follow_to_the_end(run);
	assert_true(run->unwindable > 0);
	/* A timer that fires late may report the periods that it missed as well. */
	assert_true(run->weight >= run->records[RECORD_SAMPLE] * (NSEC_PER_SEC / 997));
	assert_int_equal(run->records[RECORD_EXIT], 1);
	assert_false(is_woken(run, 0));
}

TEST(threads_are_sampled_after_their_leader_has_exited)
{
	struct run *run = *state;
	g_autofree char *path = NULL;

	start_child(run, work_without_leader);
	path = g_strdup_printf("/proc/%d/status", run->child);
	for (bool zombie = false; !zombie; g_usleep(1000)) {
		g_autofree char *status = NULL;

		assert_true(g_file_get_contents(path, &status, NULL, NULL));
		zombie = strstr(status, "zombie");
	}
	start_sampling(run);
	follow_to_the_end(run);
	assert_true(run->by_threads > 0);
	assert_int_equal(run->by_threads, run->records[RECORD_SAMPLE]);
}

TEST(an_heir_keeps_the_run_alive_and_the_rings_waking)
{
	struct run *run = *state;

	run->settings.event.ring_size = getpagesize();
	start_child(run, leave_an_heir);
	start_sampling(run);
	await_child(run);
	while (run->records[RECORD_SAMPLE] < 200) {
		assert_true(is_woken(run, PATIENCE_MS));
		drain(run);
		assert_false(sampler_targets_ended(run->sampler));
	}
	assert_int_equal(run->records[RECORD_FORK], 1);
	kill(-run->child, SIGKILL);
	follow_to_the_end(run);
}

TEST(a_command_is_sampled_from_its_exec_on)
{
	struct run *run = *state;

	run->settings.target.command = (char *[]){ "true", NULL };
	start_child(run, run_true);
	start_sampling(run);
	await_child(run);
	drain(run);
	assert_int_equal(run->execs, 1);
	assert_true(run->records[RECORD_MMAP] > 0);
	assert_true(run->weight < WORK / 2);
}

/* Faults are countable: the child makes 10,000, and a few more to get going. */
TEST(samples_and_losses_add_up_to_the_events)
{
	struct run *run = *state;
	struct utsname system;

	uname(&system);
	if (strverscmp(system.release, "6.0") < 0) {
		print_message("before Linux 6.0, nothing tells of the last losses\n");
		skip();
	}
	run->settings.event = (struct event_settings){ .name = "page-faults",
						       .period = 10,
						       .ring_size = getpagesize() };
	start_child(run, touch_pages);
	start_sampling(run);
	await_child(run);
	follow_to_the_end(run);
	assert_int_equal(run->weight, 10 * run->records[RECORD_SAMPLE]);
	assert_in_range(run->records[RECORD_SAMPLE] + run->lost, 990, 1300);
	assert_true(run->lost > 0 || getpagesize() > 4096);
}

static void ignore(void *context G_GNUC_UNUSED, const struct record *record G_GNUC_UNUSED)
{
}

TEST(threads_born_during_a_shift_follow_it)
{
	struct run *run = *state;

	run->settings.event = (struct event_settings){ .name = "page-faults", .period = 1 };
	run->settings.stacks = (struct stack_settings){
		.enabled = true, .method = STACKS_DWARF, .dump_size = 64, .max_frames = 512
	};
	start_child(run, start_relay);
	start_sampling(run);
	for (unsigned int i = 1; i <= 20; i++) {
		unsigned int level = i % sampler_dump_levels(run->sampler)->count;

		sampler_set_level(run->sampler, level, now(CLOCK_MONOTONIC));
		for (int repeat = 0; repeat < 30; repeat++, g_usleep(1000))
			sampler_drain(run->sampler, now(CLOCK_MONOTONIC), ignore, NULL);
		run->settings.stacks.dump_size =
			sampler_dump_levels(run->sampler)->levels[level].dump_size;
		for (run->unwindable = 0; run->unwindable < 10; g_usleep(1000)) {
			assert_false(sampler_targets_ended(run->sampler));
			drain(run);
		}
	}
}

#define RUN(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(a_process_is_sampled_until_it_ends),
		RUN(threads_are_sampled_after_their_leader_has_exited),
		RUN(an_heir_keeps_the_run_alive_and_the_rings_waking),
		RUN(a_command_is_sampled_from_its_exec_on),
		RUN(samples_and_losses_add_up_to_the_events),
		RUN(threads_born_during_a_shift_follow_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
