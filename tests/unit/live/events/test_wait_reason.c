#include "live/events/wait_reason.h"
#include "tests/unit/support/unit.h"

/*
 * Innermost first. A user frame starts with a plus, its object and a bar; either name may be empty.
 */
static const char *reason_for(const char *stack)
{
	g_auto(GStrv) names = g_strsplit(stack, " ", 0);
	struct reason_frame frames[REASON_FRAMES_MAX];
	size_t count = 0;

	for (char **name = names; *name; name++) {
		char *bar = strchr(*name, '|');

		frames[count] = (struct reason_frame){ *name + (**name == '+'), **name != '+', "" };
		if (bar) {
			*bar = 0;
			frames[count] =
				(struct reason_frame){ bar[1] ? bar + 1 : NULL, false, *name + 1 };
		}
		count++;
	}
	return reason_name(reason_of(frames, count));
}

TEST(stacks_give_their_reason)
{
	static const char *const cases[][2] = {
		{ "__schedule schedule futex_wait_queue_me futex_wait do_futex", "futex" },
		{ "schedule __x64_sys_futex do_syscall_64", "futex" },
		{ "schedule __mutex_lock.constprop.0 pipe_write vfs_write", "lock" },
		{ "io_schedule wait_on_page_bit_common generic_file_buffered_read", "disk" },
		{ "io_schedule folio_wait_bit_common filemap_fault handle_mm_fault", "page fault" },
		{ "schedule_timeout wait_woken sk_wait_data tcp_recvmsg_locked", "network" },
		{ "schedule pipe_read new_sync_read", "pipe" },
		{ "poll_schedule_timeout.constprop.0 do_sys_poll", "poll" },
		{ "do_nanosleep.isra.0 __arm64_sys_clock_nanosleep", "sleep" },
		{ "do_wait kernel_wait4 __do_sys_wait4", "child" },
		{ "__schedule schedule worker_thread kthread ret_from_fork", "idle" },
		{ "kswapd_try_to_sleep kswapd kthread ret_from_fork ret_from_fork_asm", "idle" },
		{ "schedule_timeout msleep probe process_one_work worker_thread kthread", "other" },
		{ "io_schedule kjournald2 kthread ret_from_fork", "disk" },
		{ "schedule n_tty_read tty_read +pipe_read", "other" },
		{ "schedule do_wait_intr", "other" },
		{ "ep_poll +epoll_wait +WaitEventSetWait +WaitLatch +ProcSleep", "lock" },
		{ "do_futex +sem_wait +PGSemaphoreLock +LWLockAcquire", "lock" },
		{ "ep_poll +epoll_wait +WaitEventSetWait +secure_read", "poll" },
		{ "do_nanosleep +pg_usleep +ProcSleep", "sleep" },
		{ "+__GI___poll", "poll" },
		{ "+clock_nanosleep@GLIBC_2.2.5", "sleep" },
		{ "+read +poll", "other" },
		{ "", "other" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(reason_for(cases[i][0]), cases[i][1]);
}

#define PARKED "do_futex +libc.so.6| +libc.so.6|pthread_cond_wait "
#define JAVA_PARKED PARKED "+libjvm.so|Parker::park +libjvm.so|Unsafe_Park "
#define ACQUIRE "+AbstractQueuedSynchronizer.acquire(Node,int) "

TEST(callers_tell_what_a_futex_is_for)
{
	static const char *const cases[][2] = {
		{ "futex_lock_pi do_futex", "lock" },
		{ "+__GI___lll_lock_wait", "lock" },
		{ "do_futex +libc.so.6| +pthread_mutex_lock", "lock" },
		{ "do_futex +__lll_lock_wait +__pthread_mutex_cond_lock +pthread_cond_wait",
		  "lock" },
		{ "do_futex +libc.so.6| +sem_wait +main", "futex" },
		{ "do_futex +libc.so.6| +pthread_cond_wait", "futex" },
		{ PARKED "+server|", "condition" },
		{ PARKED "+server|boost::shared_mutex::lock", "lock" },
		{ PARKED "+python3.11|", "lock" },
		{ PARKED "+[python]|Condition.wait", "lock" },
		{ "do_futex +sem_wait +[python]|Condition.wait +[python]|Queue.get", "condition" },
		{ "do_futex +sem_wait +[python]|pay +[python]|Thread.join", "futex" },
		{ PARKED "+[ruby]|Thread::Mutex#synchronize", "lock" },
		{ PARKED "+[ruby]|Cart#total +[ruby]|Thread::Mutex#synchronize", "futex" },
		{ PARKED "+uwsgi| +uwsgi|_PyEval_EvalFrameDefault", "lock" },
		{ PARKED "+extension.so| +python3.11|_PyEval_EvalFrameDefault", "condition" },
		{ PARKED "+libjvm.so| +libjvm.so|", "futex" },
		{ JAVA_PARKED "+Interpreter", "futex" },
		{ JAVA_PARKED ACQUIRE "+Interpreter", "futex" },
		{ JAVA_PARKED ACQUIRE "+Interpreter +CountDownLatch.await()", "condition" },
		{ JAVA_PARKED ACQUIRE "+Shop.order()", "lock" },
		{ JAVA_PARKED ACQUIRE "+AbstractQueuedSynchronizer.acquire(int) +Interpreter",
		  "lock" },
		{ JAVA_PARKED ACQUIRE "+AbstractQueuedSynchronizer$ConditionObject.await()",
		  "lock" },
		{ JAVA_PARKED "+AbstractQueuedSynchronizer$ConditionObject.await()", "condition" },
		{ JAVA_PARKED ACQUIRE "+CountDownLatch.await()", "condition" },
		{ JAVA_PARKED ACQUIRE
		  "+AbstractQueuedSynchronizer.acquireShared(int) +Shop.order()",
		  "futex" },
		{ "do_futex +runtime.futex.abi0 +runtime.futexsleep +runtime.lock2", "lock" },
		{ "do_futex +runtime.futex.abi0 +runtime.notesleep +runtime.stopm", "futex" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(reason_for(cases[i][0]), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_give_their_reason),
		cmocka_unit_test(callers_tell_what_a_futex_is_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
