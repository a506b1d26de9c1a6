#include "live/events/wait_reason.h"

#include <glib.h>

#include "live/events/name_list.h"
#include "symbols/core/name_qualifier.h"

/*
 * A stack often has several clues: a page fault reads a file, which takes a mutex. The strongest
 * decides, and the innermost among equals.
 */
enum strength {
	NO_CLUE,
	SYSCALL, /* only the system call that it is in */
	OBJECT,	 /* what it waits for */
	FAULT,
	KERNEL_LOCK,
};

/*
 * Each code path has several names, since compilers inline some, kernels rename some, and /proc
 * leaves out the scheduler's own.
 */
static const struct clue {
	enum reason reason;
	enum strength strength;
	const char *names;
} kernel_clues[] = {
	{ REASON_LOCK, KERNEL_LOCK,
	  "mutex_lock* __mutex_lock* rt_mutex_slowlock* __rt_mutex_slowlock* rwsem_down_* "
	  "down_read* down_write* __down* percpu_rwsem_wait percpu_down_write __percpu_down_read "
	  "__lock_sock" },
	{ REASON_PAGE_FAULT, FAULT,
	  "asm_exc_page_fault exc_page_fault do_user_addr_fault do_page_fault handle_mm_fault "
	  "__handle_mm_fault do_mem_abort" },
	{ REASON_FUTEX, OBJECT, "futex_wait* __futex_wait futex_do_wait do_futex sys_futex*" },
	{ REASON_LOCK, OBJECT,
	  "futex_lock_pi sys_flock locks_lock_inode_wait flock_lock_inode_wait "
	  "posix_lock_inode_wait fcntl_setlk* do_lock_file_wait do_semtimedop __do_semtimedop" },
	{ REASON_DISK, OBJECT,
	  "io_schedule* blk_io_schedule submit_bio_wait bio_await* blk_mq_get_tag rq_qos_wait "
	  "folio_wait_bit* folio_wait_writeback* wait_on_page_bit* wait_on_page_writeback* "
	  "__wait_on_buffer __lock_buffer balance_dirty_pages* jbd2_log_wait_commit "
	  "wait_transaction_locked xlog_wait_on_iclog xfs_log_force* xfs_buf_iowait "
	  "wb_wait_for_completion __iomap_dio_rw __blkdev_direct_IO*" },
	{ REASON_NETWORK, OBJECT,
	  "sk_wait_data sk_stream_wait_* inet_csk_accept inet_wait_for_connect "
	  "__inet_stream_connect __skb_wait_for_more_packets sock_alloc_send_pskb "
	  "unix_stream_data_wait unix_stream_read_generic unix_wait_for_peer unix_accept "
	  "tcp_recvmsg* tcp_sendmsg* rpc_wait_bit_killable" },
	{ REASON_PIPE, OBJECT,
	  "pipe_read pipe_write anon_pipe_read anon_pipe_write fifo_pipe_read fifo_pipe_write "
	  "pipe_wait* wait_for_partner fifo_open" },
	{ REASON_POLL, OBJECT,
	  "ep_poll do_epoll_wait do_epoll_pwait do_poll do_sys_poll do_select core_sys_select "
	  "poll_schedule_timeout sys_epoll_wait sys_epoll_pwait*" },
	{ REASON_SLEEP, OBJECT,
	  "do_nanosleep hrtimer_nanosleep* sys_nanosleep* sys_clock_nanosleep* sys_pause "
	  "sigsuspend sys_rt_sigsuspend do_sigtimedwait sys_rt_sigtimedwait* timerfd_read*" },
	{ REASON_CHILD, OBJECT,
	  "do_wait kernel_wait4 kernel_waitid sys_wait4 sys_waitid wait_for_vfork_done sys_vfork" },
	{ REASON_DISK, SYSCALL,
	  "sys_fsync sys_fdatasync sys_sync sys_syncfs ksys_sync vfs_fsync*" },
	{ REASON_NETWORK, SYSCALL,
	  "sock_recvmsg sock_sendmsg sock_read_iter sock_write_iter sys_accept* sys_connect "
	  "sys_recvfrom sys_recvmsg sys_recvmmsg sys_sendto sys_sendmsg sys_sendmmsg" },
};

/* Without kernel frames, the C library's wrapper of the system call is all there is. */
static const struct clue user_clues[] = {
	{ REASON_FUTEX, OBJECT, "lll_lock_wait* futex_abstimed_wait* futex_wait" },
	{ REASON_POLL, OBJECT, "poll ppoll select pselect epoll_wait epoll_pwait*" },
	{ REASON_SLEEP, OBJECT, "nanosleep clock_nanosleep pause sigsuspend sigtimedwait" },
	{ REASON_CHILD, OBJECT, "wait4 waitid waitpid" },
	{ REASON_NETWORK, OBJECT, "accept accept4 connect recv recvfrom recvmsg" },
	{ REASON_DISK, OBJECT, "fsync fdatasync" },
};

/*
 * What a futex is for, by the user functions above it. The innermost that is listed decides. C
 * functions are matched like the kernel's; a qualified name only has to contain one of `parts`.
 */
static const struct futex_user {
	enum reason reason;
	const char *functions;
	const char *parts;
} futex_users[] = {
	/* C and C++ */
	{ REASON_LOCK, "lll_lock_wait* pthread_mutex_* pthread_rwlock_* g_mutex_lock*",
	  "shared_mutex::lock shared_mutex_cv::lock" },
	{ REASON_CONDITION,
	  "pthread_join pthread_clockjoin* pthread_timedjoin* pthread_barrier_wait g_cond_wait*",
	  "std::thread::join std::latch::wait _M_futex_wait_until" },
	/* Rust, in both manglings */
	{ REASON_LOCK, "",
	  "::lock_contended ::read_contended ::write_contended RawMutex::lock_ RawMutex>::lock_ "
	  "RawRwLock::lock_ RawRwLock>::lock_" },
	{ REASON_CONDITION, "",
	  "Condvar::wait Condvar>::wait std::thread::park thread::functions::park Thread::park "
	  "Thread>::park Thread::join Thread>::join sync::mpmc:: sync::mpsc::" },
	/* CPython. Its other locks also serve as events and conditions. */
	{ REASON_LOCK, "take_gil drop_gil", "" },
	{ REASON_CONDITION, "queue_SimpleQueue_get*", "" },
	/* Go. A thread in runtime.stopm has left its goroutine, whatever that waits for. */
	{ REASON_LOCK, "", "runtime.lock2" },
	{ REASON_CONDITION, "", "runtime.sysmon runtime.templateThread os/signal.signal_recv" },
	/* Java */
	{ REASON_LOCK, "",
	  "ObjectMonitor::enter ObjectMonitor::Enter ObjectMonitor::reenter ObjectMonitor::Reenter "
	  "locks.ReentrantLock locks.ReentrantReadWriteLock locks.StampedLock" },
	{ REASON_CONDITION, "JVM_MonitorWait",
	  "Monitor::wait GangWorker::loop WorkerTaskDispatcher::worker_ RefineThread::run_service "
	  "os::signal_wait ConditionObject.await ConditionNode.block CountDownLatch.await "
	  "ForkJoinPool.awaitWork FutureTask.awaitDone CompletableFuture.waitingGet "
	  "SynchronousQueue BlockingQueue.take BlockingQueue.poll ThreadPoolExecutor.getTask" },
	{ REASON_SLEEP, "JVM_Sleep*", "JavaThread::sleep" },
};

/* Only a script's innermost function tells: those around it may just hold a lock. */
static const struct {
	enum reason reason;
	const char *dso;
	const char *function;
} script_waits[] = {
	{ REASON_CONDITION, "[python]", "Condition.wait" },
	{ REASON_CONDITION, "[python]", "Thread.join" },
	{ REASON_CONDITION, "[python]", "Thread._wait_for_tstate_lock" },
	{ REASON_LOCK, "[python]", "Condition.__enter__" },
	{ REASON_LOCK, "[python]", "Condition._acquire_restore" },
	{ REASON_LOCK, "[python]", "Handler.acquire" },
	{ REASON_LOCK, "[ruby]", "Thread::Mutex#lock" },
	{ REASON_LOCK, "[ruby]", "Thread::Mutex#synchronize" },
	{ REASON_LOCK, "[ruby]", "Monitor#enter" },
	{ REASON_LOCK, "[ruby]", "Monitor#synchronize" },
	{ REASON_CONDITION, "[ruby]", "Thread::Mutex#sleep" },
	{ REASON_CONDITION, "[ruby]", "Thread::Queue#pop" },
	{ REASON_CONDITION, "[ruby]", "Thread::SizedQueue#pop" },
	{ REASON_CONDITION, "[ruby]", "Thread#join" },
	{ REASON_SLEEP, "[ruby]", "Kernel#sleep" },
};

/* PostgreSQL waits for everything in epoll_wait() or on a semaphore, so only the callers tell. */
static const struct clue server_clues[] = {
	{ REASON_LOCK, OBJECT, "ProcSleep WaitOnLock LWLockAcquire* LWLockWaitForVar" },
	{ REASON_CONDITION, OBJECT, "ConditionVariableSleep ConditionVariableTimedSleep" },
};

static const char SCRIPTS[] = "[python] [ruby] [php] [perl]";

static const char CONDITION_WAITS[] = "pthread_cond_wait* pthread_cond_timedwait* "
				      "pthread_cond_clockwait*";

/* These runtimes build their locks on condition variables too. */
static const char LOCKS_ON_CONDITIONS[] =
	"libjvm libruby* ruby ruby2 ruby3 [ruby] libcoreclr libmono* mono-sgen";

/* The innermost frames of any wait, and the outermost frames of any kernel thread. */
static const char SCHEDULER[] = "schedule* __schedule* context_switch __switch_to* perf_* __perf_* "
				"prepare_task_switch finish_task_switch";
static const char THREAD_START[] = "kthread ret_from_fork*";

/* Where kernel threads wait for work, if not in their main function. */
static const char WORK_LOOPS[] =
	"rcu_gp_fqs_loop rcu_tasks_one_gp rcu_nocb_* nocb_gp_wait nocb_cb_wait devtmpfs_work_loop "
	"kswapd_try_to_sleep irq_wait_for_interrupt khugepaged_wait_work kthread_parkme "
	"__kthread_parkme add_hwgenerator_randomness napi_thread_wait kdamond_usleep "
	"kdamond_wait_activation svc_recv";

/* "__x64_sys_futex" and "__se_sys_futex" are "sys_futex". */
static const char *without_kernel_prefix(const char *name)
{
	const char *call = g_str_has_prefix(name, "__") ? strstr(name, "_sys_") : NULL;

	return call ? call + 1 : name;
}

static const struct clue *find_clue(const char *name, const struct clue *clues, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (name_is_among(name, clues[i].names))
			return &clues[i];
	return NULL;
}

/*
 * A kernel thread that calls the scheduler from its main function has nothing to do: work is done
 * in the functions that this one calls.
 */
static bool waits_for_work(const struct reason_frame *frames, size_t count)
{
	size_t first = 0, end = count;

	while (end && name_is_among(frames[end - 1].name, THREAD_START))
		end--;
	while (first < end && name_is_among(frames[first].name, SCHEDULER))
		first++;
	if (end == count || first == end)
		return false;
	return end - first == 1 || name_is_among(frames[first].name, WORK_LOOPS);
}

static bool is_c_function(const struct reason_frame *frame, const char *names)
{
	return frame->name && name_is_among(name_without_libc_prefix(frame->name), names);
}

static bool contains(const struct reason_frame *frame, const char *parts)
{
	size_t length = frame->name ? strlen(frame->name) : 0;

	while (length && *parts) {
		size_t word = strcspn(parts, " ");

		if (memmem(frame->name, length, parts, word))
			return true;
		parts += word + !!parts[word];
	}
	return false;
}

static const struct futex_user *find_futex_user(const struct reason_frame *frame)
{
	for (size_t i = 0; i < G_N_ELEMENTS(futex_users); i++)
		if (is_c_function(frame, futex_users[i].functions) ||
		    contains(frame, futex_users[i].parts))
			return &futex_users[i];
	return NULL;
}

/*
 * `caller` has called pthread_cond_wait(). CPython's only condition variables are the GIL's, which
 * tells them in a stripped interpreter too.
 */
static enum reason reason_of_condition(const struct reason_frame *caller,
				       const struct reason_frame *end)
{
	if (caller == end || name_is_among(caller->dso, LOCKS_ON_CONDITIONS))
		return REASON_FUTEX;
	if (name_is_among(caller->dso, "python python2 python3 libpython* [python]"))
		return REASON_LOCK;
	for (const struct reason_frame *frame = caller;
	     frame < end && !g_strcmp0(frame->dso, caller->dso); frame++)
		if (is_c_function(frame, "PyEval_* PyGILState_*"))
			return REASON_LOCK;
	return REASON_CONDITION;
}

/* Java's AbstractQueuedSynchronizer is behind latches and semaphores as well as locks. */
static enum reason reason_of_synchronizer(const struct reason_frame *frame,
					  const struct reason_frame *end)
{
	bool shared = false;

	for (; frame < end && contains(frame, "Synchronizer."); frame++) {
		if (contains(frame, ".acquire(int) .acquireInterruptibly"))
			return REASON_LOCK;
		shared |= contains(frame, "Shared");
	}
	/* A map gives all interpreted methods one name, which has no class. */
	if (frame == end || !contains(frame, ".") || contains(frame, "Semaphore"))
		return REASON_FUTEX;
	if (contains(frame, "CountDownLatch"))
		return REASON_CONDITION;
	return !shared || contains(frame, "ReadLock") ? REASON_LOCK : REASON_FUTEX;
}

static enum reason reason_of_script(const struct reason_frame *frame)
{
	for (size_t i = 0; frame->name && i < G_N_ELEMENTS(script_waits); i++)
		if (!strcmp(frame->dso, script_waits[i].dso) &&
		    qualifier_matches(frame->name, script_waits[i].function))
			return script_waits[i].reason;
	return REASON_FUTEX;
}

static enum reason reason_of_futex(const struct reason_frame *frame, const struct reason_frame *end)
{
	enum reason beneath = REASON_FUTEX;

	for (; frame < end; frame++) {
		const struct futex_user *user = find_futex_user(frame);

		if (name_is_among(frame->dso, SCRIPTS))
			return beneath == REASON_FUTEX ? reason_of_script(frame) : beneath;
		if (user)
			return user->reason;
		if (contains(frame, "Synchronizer.acquire") &&
		    (beneath = reason_of_synchronizer(frame, end)) != REASON_FUTEX)
			return beneath;
		if (is_c_function(frame, CONDITION_WAITS))
			beneath = reason_of_condition(frame + 1, end);
	}
	return beneath;
}

enum reason reason_of(const struct reason_frame *frames, size_t count)
{
	struct clue best = { REASON_OTHER, NO_CLUE, NULL };
	const struct clue *clue;
	size_t depth = 0;

	count = MIN(count, REASON_FRAMES_MAX);
	for (; depth < count && frames[depth].kernel; depth++) {
		if (!frames[depth].name)
			continue;
		clue = find_clue(without_kernel_prefix(frames[depth].name), kernel_clues,
				 G_N_ELEMENTS(kernel_clues));
		if (clue && clue->strength > best.strength)
			best = *clue;
	}
	if (!depth && count && frames[0].name) {
		clue = find_clue(name_without_libc_prefix(frames[0].name), user_clues,
				 G_N_ELEMENTS(user_clues));
		best = clue ? *clue : best;
	}
	for (size_t i = depth;
	     (best.reason == REASON_POLL || best.reason == REASON_FUTEX) && i < count; i++)
		if ((clue = find_clue(frames[i].name, server_clues, G_N_ELEMENTS(server_clues))))
			return clue->reason;
	if (best.reason == REASON_FUTEX)
		return reason_of_futex(frames + depth, frames + count);
	if (best.strength == NO_CLUE && depth == count && waits_for_work(frames, count))
		return REASON_IDLE;
	return best.reason;
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {
		[REASON_OTHER] = "other",	  [REASON_LOCK] = "lock",
		[REASON_DISK] = "disk",		  [REASON_NETWORK] = "network",
		[REASON_PIPE] = "pipe",		  [REASON_POLL] = "poll",
		[REASON_SLEEP] = "sleep",	  [REASON_PAGE_FAULT] = "page fault",
		[REASON_CHILD] = "child",	  [REASON_IDLE] = "idle",
		[REASON_CONDITION] = "condition", [REASON_FUTEX] = "futex",
	};

	return names[reason];
}
