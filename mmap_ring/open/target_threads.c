#include "mmap_ring/open/target_threads.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/proc_text.h"

/* Scanning takes at most 1/200 of the time, however many processes there are. */
#define SCAN_PERIOD (200 * NSEC_PER_MSEC)
#define REST_PER_SCAN 200
#define SCAN_PERIOD_MAX (5 * NSEC_PER_SEC)

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left;
	const struct target *b = right;

	return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

/* The number in `column` of a line of /proc/TID/status, or -1. */
static long read_status(const struct kernel *kernel, pid_t tid, const char *key, int column)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/%d/status", tid);
	char *at = proc_status_value(text, key);
	long number = -1;

	while (at && column-- >= 0)
		number = strtol(at, &at, 10);
	return number;
}

/* All threads of `pid` are sampled, or only the thread `only`. */
static void add_process(GArray *targets, const struct kernel *kernel, pid_t pid, pid_t only)
{
	g_autoptr(GArray) tids = kernel_list_ids(kernel, "/proc/%d/task", pid);

	for (unsigned int i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		struct target target = { .tid = tid, .pid = pid, .sampled = !only || tid == only };

		g_array_append_val(targets, target);
	}
}

static bool add_given(GArray *targets, const struct kernel *kernel, const GArray *ids, bool threads,
		      GError **error)
{
	for (unsigned int i = 0; ids && i < ids->len; i++) {
		pid_t id = g_array_index(ids, pid_t, i);
		pid_t pid = read_status(kernel, id, "\nTgid:", 0);

		if (pid <= 0)
			return errno_error(error, ESRCH, "no such %s: %d",
					   threads ? "thread" : "process", id);
		add_process(targets, kernel, pid, threads ? id : 0);
	}
	return true;
}

/* By effective user id, as `ps -u` and `top -u` go. */
static void add_user(GArray *targets, const struct kernel *kernel, uid_t uid)
{
	g_autoptr(GArray) pids = kernel_list_ids(kernel, "/proc");

	for (unsigned int i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid != getpid() && read_status(kernel, pid, "\nUid:", 1) == (long)uid)
			add_process(targets, kernel, pid, 0);
	}
}

static void sort_and_fold(GArray *targets)
{
	struct target *all = (struct target *)targets->data;
	unsigned int kept = 0;

	g_array_sort(targets, compare_targets);
	for (unsigned int i = 0; i < targets->len; i++) {
		if (kept && all[kept - 1].tid == all[i].tid)
			all[kept - 1].sampled |= all[i].sampled;
		else
			all[kept++] = all[i];
	}
	g_array_set_size(targets, kept);
}

GArray *targets_list(const struct plan *plan, pid_t command, GError **error)
{
	g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct target));
	const struct target_settings *given = &plan->settings->target;
	const struct kernel *kernel = plan->machine->kernel;

	if (plan->scope == SCOPE_COMMAND)
		g_array_append_vals(targets, &(struct target){ command, command, true }, 1);
	else if (plan->scope != SCOPE_TASKS)
		add_user(targets, kernel, targets_user(plan));
	else if (!add_given(targets, kernel, given->pids, false, error) ||
		 !add_given(targets, kernel, given->tids, true, error))
		return NULL;
	sort_and_fold(targets);
	return g_steal_pointer(&targets);
}

GArray *targets_of_process(const struct kernel *kernel, pid_t pid)
{
	GArray *targets = g_array_new(false, false, sizeof(struct target));

	add_process(targets, kernel, pid, 0);
	sort_and_fold(targets);
	return targets;
}

bool targets_grew(GArray *before, const GArray *now)
{
	for (unsigned int i = 0; i < now->len; i++)
		if (!g_array_binary_search(before, &g_array_index(now, struct target, i),
					   compare_targets, NULL))
			return true;
	return false;
}

uid_t targets_user(const struct plan *plan)
{
	return plan->scope == SCOPE_USER ? plan->settings->target.uid : geteuid();
}

bool targets_follow_user(const struct plan *plan)
{
	return (plan->scope == SCOPE_USER || plan->scope == SCOPE_OWN) &&
	       !plan->settings->target.no_inherit;
}

bool targets_is_alive(const struct kernel *kernel, const struct target *target)
{
	g_autofree char *text =
		kernel_read_file(kernel, "/proc/%d/task/%d/status", target->pid, target->tid);

	return text && !strstr(text, "\nState:\tZ") && !strstr(text, "\nState:\tX");
}

pid_t targets_parent(const struct kernel *kernel, pid_t pid)
{
	return read_status(kernel, pid, "\nPPid:", 0);
}

uint64_t targets_start_time(const struct kernel *kernel, pid_t pid)
{
	g_autofree char *text = kernel_read_file(kernel, "/proc/%d/stat", pid);
	const char *at = proc_stat_field(text, STAT_START_TIME);
	uint64_t since_boot, age, now = clock_now();

	if (!at)
		return 0;
	since_boot = strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	age = clock_read(CLOCK_BOOTTIME) - since_boot;
	return now - MIN(now, age);
}

uint64_t targets_next_scan(uint64_t began)
{
	uint64_t now = clock_now();

	return now + CLAMP((now - began) * REST_PER_SCAN, SCAN_PERIOD, SCAN_PERIOD_MAX);
}
