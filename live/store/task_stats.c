#include "live/store/task_stats.h"

const char *taskstats_problem_text(enum taskstats_problem problem)
{
	/* Each fits a screen of 80 columns. */
	static const char *const lines[TASKSTATS_PROBLEM_COUNT] = {
		[TASKSTATS_RECORDING] = "a recording has no delays, I/O or switches; watch live",
		[TASKSTATS_NO_FAMILY] =
			"delays, I/O and switches need netlink and CONFIG_TASKSTATS",
		[TASKSTATS_NO_PRIVILEGE] =
			"delays, I/O and switches need root or CAP_NET_ADMIN, on the host",
		[TASKSTATS_BAD_VERSION] =
			"this kernel's taskstats (version 15) are out of order; update it",
		[TASKSTATS_NO_THREAD] =
			"delays, I/O and switches need a thread; raise ulimit -u and -n",
		[TASKSTATS_EXITS_MISSED] =
			"exits were missed, so the figures of ended tasks are too low",
		[TASKSTATS_BEHIND] =
			"too many threads to read at once: some figures come late; use -p",
		[TASKSTATS_NO_EXITS] =
			"ended tasks are missed; run in the host's network and pid namespaces",
		[TASKSTATS_OLD_EXITS] =
			"tasks that live under a second are missed before Linux 5.19",
		[TASKSTATS_NOT_BUILT] =
			"some figures need CONFIG_TASK_DELAY_ACCT and CONFIG_TASK_IO_ACCOUNTING",
		[TASKSTATS_DELAYS_OFF] =
			"I/O and memory waits: sysctl kernel.task_delayacct=1, then restart the task",
		[TASKSTATS_DELAYS_LATE] =
			"I/O and memory waits: restart tasks older than kernel.task_delayacct=1",
	};

	return lines[problem];
}

char *task_stats_name_new(const char *text)
{
	return g_atomic_rc_box_dup(strlen(text) + 1, (char *)text);
}

bool task_stats_name_set(char **name, const char *text)
{
	if (!g_strcmp0(*name, text))
		return false;
	g_clear_pointer(name, g_atomic_rc_box_release);
	*name = task_stats_name_new(text);
	return true;
}

static void line_clear(void *data)
{
	struct task *task = &((struct task_stats_line *)data)->task;

	g_atomic_rc_box_release(task->comm);
	g_clear_pointer(&task->process_comm, g_atomic_rc_box_release);
	g_clear_pointer(&task->cgroup, g_atomic_rc_box_release);
	lifetime_unref(task->lifetime);
}

struct task_stats_batch *task_stats_batch_new(void)
{
	struct task_stats_batch *batch = g_new0(struct task_stats_batch, 1);

	batch->lines = g_array_new(false, false, sizeof(struct task_stats_line));
	g_array_set_clear_func(batch->lines, line_clear);
	return batch;
}

void task_stats_batch_free(struct task_stats_batch *batch)
{
	if (!batch)
		return;
	g_array_unref(batch->lines);
	resource_batch_free(batch->resources);
	g_free(batch);
}

/* At worst, a line shares neither its lifetime nor its names with another. */
uint64_t task_stats_batch_bytes(const struct task_stats_batch *batch)
{
	const size_t line =
		sizeof(struct task_stats_line) + sizeof(struct process_lifetime) + COMM_SIZE;

	if (!batch)
		return 0;
	return sizeof(*batch) + batch->lines->len * line + resource_batch_bytes(batch->resources);
}
