#include "live/wait/reason.h"

#include <glib.h>

/*
 * A stack often has several clues: a page fault reads a file, which takes a mutex. The strongest
 * decides, and the innermost among equals.
 */
enum strength {
	NO_CLUE,
	OCCASION, /* what the thread was about, for want of more */
	OBJECT,	  /* what it waits for */
	FAULT,
	KERNEL_LOCK,
};

/*
 * Names are parted by spaces, and a final * matches any rest. Each path has several, since
 * compilers inline some, kernels rename some, and /proc leaves out the scheduler's own.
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
	{ REASON_LOCK, OBJECT,
	  "futex_wait* __futex_wait futex_do_wait futex_lock_pi do_futex sys_futex* sys_flock "
	  "locks_lock_inode_wait flock_lock_inode_wait posix_lock_inode_wait fcntl_setlk* "
	  "do_lock_file_wait do_semtimedop __do_semtimedop" },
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
	{ REASON_DISK, OCCASION,
	  "sys_fsync sys_fdatasync sys_sync sys_syncfs ksys_sync vfs_fsync*" },
	{ REASON_NETWORK, OCCASION,
	  "sock_recvmsg sock_sendmsg sock_read_iter sock_write_iter sys_accept* sys_connect "
	  "sys_recvfrom sys_recvmsg sys_recvmmsg sys_sendto sys_sendmsg sys_sendmmsg" },
};

/* Without kernel frames, the C library's wrapper of the system call is all there is. */
static const struct clue user_clues[] = {
	{ REASON_LOCK, OBJECT, "lll_lock_wait* futex_abstimed_wait* futex_wait" },
	{ REASON_POLL, OBJECT, "poll ppoll select pselect epoll_wait epoll_pwait*" },
	{ REASON_SLEEP, OBJECT, "nanosleep clock_nanosleep pause sigsuspend sigtimedwait" },
	{ REASON_CHILD, OBJECT, "wait4 waitid waitpid" },
	{ REASON_NETWORK, OBJECT, "accept accept4 connect recv recvfrom recvmsg" },
	{ REASON_DISK, OBJECT, "fsync fdatasync" },
};

/* The frames that every wait may have within, and those that every kernel thread has around. */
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

/* "__GI___poll" and "__libc_poll" are "poll". */
static const char *without_libc_prefix(const char *name)
{
	static const char *const prefixes[] = { "GI_", "libc_" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		name += strspn(name, "_");
		if (g_str_has_prefix(name, prefixes[i]))
			name += strlen(prefixes[i]);
	}
	return name;
}

/* Suffixes such as .isra.0 and @GLIBC_2.17 do not count. */
static bool is_among(const char *name, const char *names)
{
	size_t length = name ? strcspn(name, ".@") : 0;

	while (length && *names) {
		size_t word = strcspn(names, " *");

		if ((names[word] == '*' ? length >= word : length == word) &&
		    !memcmp(name, names, word))
			return true;
		names += word + strspn(names + word, " *");
	}
	return false;
}

static const struct clue *find_clue(const char *name, const struct clue *clues, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_among(name, clues[i].names))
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

	while (end && is_among(frames[end - 1].name, THREAD_START))
		end--;
	while (first < end && is_among(frames[first].name, SCHEDULER))
		first++;
	if (end == count || first == end)
		return false;
	return end - first == 1 || is_among(frames[first].name, WORK_LOOPS);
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
		clue = find_clue(without_libc_prefix(frames[0].name), user_clues,
				 G_N_ELEMENTS(user_clues));
		return clue ? clue->reason : REASON_OTHER;
	}
	if (best.strength == NO_CLUE && depth == count && waits_for_work(frames, count))
		return REASON_IDLE;
	return best.reason;
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {
		[REASON_OTHER] = "other", [REASON_LOCK] = "lock",
		[REASON_DISK] = "disk",	  [REASON_NETWORK] = "network",
		[REASON_PIPE] = "pipe",	  [REASON_POLL] = "poll",
		[REASON_SLEEP] = "sleep", [REASON_PAGE_FAULT] = "page fault",
		[REASON_CHILD] = "child", [REASON_IDLE] = "idle",
	};

	return names[reason];
}
