#include "live/taskstats/account.h"

const char *account_explain(enum account_gap gap)
{
	/* Each fits a screen of 80 columns. */
	static const char *const lines[ACCOUNT_GAP_COUNT] = {
		[ACCOUNT_RECORDING] = "a recording has no delays, I/O or switches; watch live",
		[ACCOUNT_NO_FAMILY] = "delays, I/O and switches need netlink and CONFIG_TASKSTATS",
		[ACCOUNT_NO_PRIVILEGE] =
			"delays, I/O and switches need root or CAP_NET_ADMIN, on the host",
		[ACCOUNT_BAD_VERSION] =
			"this kernel's taskstats (version 15) are out of order; update it",
		[ACCOUNT_NO_THREAD] =
			"delays, I/O and switches need a thread; raise ulimit -u and -n",
		[ACCOUNT_EXITS_MISSED] =
			"exits were missed, so the figures of ended tasks are too low",
		[ACCOUNT_BEHIND] =
			"too many threads to read at once: some figures come late; use -p",
		[ACCOUNT_NO_EXITS] =
			"ended tasks are missed; run in the host's network and pid namespaces",
		[ACCOUNT_OLD_EXITS] = "tasks that live under a second are missed before Linux 5.19",
		[ACCOUNT_NOT_BUILT] =
			"some figures need CONFIG_TASK_DELAY_ACCT and CONFIG_TASK_IO_ACCOUNTING",
		[ACCOUNT_DELAYS_OFF] =
			"I/O and memory waits: sysctl kernel.task_delayacct=1, then restart the task",
		[ACCOUNT_DELAYS_LATE] =
			"I/O and memory waits: restart tasks older than kernel.task_delayacct=1",
	};

	return lines[gap];
}

char *account_name(const char *text)
{
	return g_atomic_rc_box_dup(strlen(text) + 1, (char *)text);
}

static void line_clear(void *data)
{
	struct task *task = &((struct account_line *)data)->task;

	g_atomic_rc_box_release(task->comm);
	g_clear_pointer(&task->process_comm, g_atomic_rc_box_release);
	g_clear_pointer(&task->cgroup, g_atomic_rc_box_release);
	lifetime_unref(task->lifetime);
}

struct account_page *account_page_new(void)
{
	struct account_page *page = g_new0(struct account_page, 1);

	page->lines = g_array_new(false, false, sizeof(struct account_line));
	g_array_set_clear_func(page->lines, line_clear);
	return page;
}

void account_page_free(struct account_page *page)
{
	if (!page)
		return;
	g_array_unref(page->lines);
	g_free(page);
}

/* At worst, a line has a life and names that no other shares. */
uint64_t account_page_bytes(const struct account_page *page)
{
	const size_t line =
		sizeof(struct account_line) + sizeof(struct process_lifetime) + COMM_SIZE;

	return page ? sizeof(*page) + page->lines->len * line : 0;
}
