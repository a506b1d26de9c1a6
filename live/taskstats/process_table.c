#include "live/taskstats/process_table.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "mmap_ring/sys/cgroup.h"

/* Bounds on work and memory. */
#define REQUESTS_PER_SEC 2500
#define REQUESTS_MIN 250
#define EXITS_PER_ROUND 20000
#define ANCESTORS_MAX 64

/* Two readings may differ by this much on when a process started. */
#define BIRTH_SLACK (500 * NSEC_PER_MSEC)

void process_table_init(struct process_table *table, uint64_t start)
{
	table->context.threads = g_hash_table_new(NULL, NULL);
	table->context.delays_since = UINT64_MAX;
	table->by_pid = g_hash_table_new(NULL, NULL);
	table->start = table->round_at = start;
}

static struct tracked_process *find_process(const struct process_table *table, int32_t pid)
{
	return g_hash_table_lookup(table->by_pid, GINT_TO_POINTER(pid));
}

static void drop_process(struct process_table *table, struct tracked_process *process)
{
	if (find_process(table, process->pid) == process)
		g_hash_table_remove(table->by_pid, GINT_TO_POINTER(process->pid));
	g_queue_unlink(&table->processes, &process->link);
	tracked_process_free(process, &table->context);
}

void process_table_clear(struct process_table *table)
{
	while (table->processes.head)
		drop_process(table, table->processes.head->data);
	g_hash_table_unref(table->by_pid);
	g_hash_table_unref(table->context.threads);
	g_clear_pointer(&table->chosen, g_array_unref);
	g_free(table->cgroup);
	netlink_close(&table->context.netlink);
}

/* Takes the pid off the list, so that no later process passes for the chosen one. */
static bool take_chosen_pid(struct process_table *table, int32_t pid)
{
	for (unsigned int i = 0; table->chosen && i < table->chosen->len; i++) {
		if (g_array_index(table->chosen, pid_t, i) == pid) {
			g_array_remove_index_fast(table->chosen, i);
			return true;
		}
	}
	return false;
}

static struct tracked_process *add_process(struct process_table *table, int32_t pid,
					   const struct taskstats_reading *first)
{
	bool chosen = take_chosen_pid(table, pid);
	struct tracked_process *process =
		tracked_process_new(pid, first, chosen && table->from_birth ? 0 : table->round_at);

	if (chosen || (!table->chosen && !table->cgroup))
		process->membership = MEMBERSHIP_TARGET;
	if (chosen)
		process->start_time = MIN(process->start_time, table->start);
	g_hash_table_insert(table->by_pid, GINT_TO_POINTER(pid), process);
	g_queue_push_tail_link(&table->processes, &process->link);
	return process;
}

/* By the same rule as the collector, so that a process's samples and figures share a row. */
static void mark_short_lived(const struct process_table *table,
			     const struct tracked_process *process)
{
	process->lifetime->short_lived = process->start_time > table->start &&
					 clock_now() < process->start_time + SHORT_LIFETIME;
}

static void take_exit(struct process_table *table, const struct taskstats_reading *exit)
{
	struct tracked_process *process =
		exit->pid ? find_process(table, exit->pid)
			  : tracked_process_of_thread(&table->context, exit->tid);
	bool is_users = table->follows_user && exit->uid == table->uid;

	/* Its pid has been reused. */
	if (process && process->ended && clock_now() - exit->age > table->round_at &&
	    process->start_time < table->round_at)
		process = NULL;
	if (process ? process->membership == MEMBERSHIP_OTHER && !is_users : !exit->pid)
		return;
	if (++table->exits > EXITS_PER_ROUND) {
		table->missed = true;
		return;
	}
	if (!process)
		process = add_process(table, exit->pid, exit);
	if (table->follows_user && exit->ends_process)
		process->membership = is_users ? MEMBERSHIP_TARGET : MEMBERSHIP_OTHER;
	tracked_process_take_exit(process, &table->context, exit);
	if (process->ended)
		mark_short_lived(table, process);
}

void process_table_take_exits(struct process_table *table)
{
	struct taskstats_reading exit;

	for (int i = 0; i < EXITS_PER_ROUND &&
			netlink_next_exit(&table->context.netlink, &exit, &table->missed);
	     i++)
		take_exit(table, &exit);
}

static void find_processes(struct process_table *table)
{
	g_autoptr(GArray) pids = kernel_list_ids(&kernel_linux, "/proc");
	struct taskstats_reading first;

	for (GList *link = table->processes.head; link; link = link->next)
		((struct tracked_process *)link->data)->absences++;
	for (unsigned int i = 0; i < pids->len; i++) {
		int32_t pid = g_array_index(pids, int32_t, i);
		struct tracked_process *process = find_process(table, pid);

		if (!process || process->ended || process->absences > 1) {
			if (!netlink_get_stats(&table->context.netlink, pid, &first))
				continue;
			/* Else it is the zombie of the one that is known. */
			if (!process || clock_now() - first.age > process->start_time + BIRTH_SLACK)
				process = add_process(table, pid, &first);
		}
		process->absences = 0;
	}
}

static void read_cgroup(struct tracked_process *process)
{
	g_autofree char *path = NULL;

	if (!process->absences)
		path = cgroup_path_of_thread(&kernel_linux, process->pid, process->pid);
	if (path)
		tracked_process_set_cgroup(process, path);
}

/* If nothing else decides it, a process is a target if its parent is, as with inherited events. */
static enum membership decide_membership(struct process_table *table,
					 struct tracked_process *process, int depth)
{
	struct tracked_process *parent;
	uid_t uid;

	if (process->membership != MEMBERSHIP_UNKNOWN)
		return process->membership;
	if (table->follows_user && (uid = kernel_user_of(&kernel_linux, process->pid)) != (uid_t)-1)
		return process->membership = uid == table->uid && process->pid != getpid()
						     ? MEMBERSHIP_TARGET
						     : MEMBERSHIP_OTHER;
	if (table->cgroup)
		read_cgroup(process);
	if (table->cgroup && process->cgroup)
		return process->membership = cgroup_is_within(process->cgroup, table->cgroup)
						     ? MEMBERSHIP_TARGET
						     : MEMBERSHIP_OTHER;
	parent = find_process(table, process->parent);
	if (!parent || depth == ANCESTORS_MAX || process->start_time < table->start ||
	    (!table->cgroup && !table->inherits))
		return process->membership = MEMBERSHIP_OTHER;
	return process->membership = decide_membership(table, parent, depth + 1);
}

/* False if it has to wait for the next round. */
static bool poll_process(struct process_table *table, struct tracked_process *process)
{
	bool may_change = table->cgroup || table->follows_user;

	if (process->absences || (process->membership == MEMBERSHIP_OTHER && !may_change) ||
	    !tracked_process_has_run(process))
		return true;
	if (may_change) {
		process->membership = MEMBERSHIP_UNKNOWN;
		if (decide_membership(table, process, 0) == MEMBERSHIP_OTHER) {
			process->has_delta = true; /* so that its threads are forgotten */
			process->followed_since = process->settled_at = clock_now();
			process->full_scan_at = process->unexplained = 0;
			return true;
		}
	}
	if (!table->cgroup && table->needs_cgroups && table->context.requests_left > 0)
		read_cgroup(process);
	return tracked_process_read(process, &table->context);
}

/* If the round's requests run out, the next round begins with the following process. */
static bool poll_all(struct process_table *table)
{
	GList *last = NULL;

	table->polled_at = clock_now();
	for (GList *link = table->processes.head; link; link = link->next)
		decide_membership(table, link->data, 0);
	for (GList *link = table->processes.head; link; link = link->next)
		if (!poll_process(table, link->data) && !last)
			last = link;
	while (last && table->processes.tail != last)
		g_queue_push_tail_link(&table->processes, g_queue_pop_head_link(&table->processes));
	return !last;
}

static bool booted_with_delays(void)
{
	g_autofree char *text = NULL;

	return !g_file_test("/proc/sys/kernel/task_delayacct", G_FILE_TEST_EXISTS) ||
	       (g_file_get_contents("/proc/cmdline", &text, NULL, NULL) &&
		g_regex_match_simple("(^| )delayacct( |$)", text, G_REGEX_RAW, 0));
}

void process_table_first_poll(struct process_table *table)
{
	if (netlink_delays_are_on())
		table->context.delays_since = booted_with_delays() ? 0 : table->start;
	table->context.requests_left = INT64_MAX;
	find_processes(table);
	poll_all(table);
}

static void fill_batch(struct process_table *table, struct task_stats_batch *batch)
{
	for (GList *link = table->processes.head, *next; link; link = next) {
		struct tracked_process *process = link->data;

		next = link->next;
		tracked_process_report(
			process, &table->context,
			decide_membership(table, process, 0) == MEMBERSHIP_TARGET ? batch : NULL);
		if (process->absences == 1 && !process->ended)
			mark_short_lived(table, process);
		/* It stays for a round, as the parent of those whose records are yet to come. */
		if (process->absences > 1)
			drop_process(table, process);
	}
}

struct task_stats_batch *process_table_poll(struct process_table *table)
{
	struct task_stats_batch *batch = task_stats_batch_new();
	struct poll_context *context = &table->context;
	uint64_t now = clock_now(), before = table->polled_at;

	context->requests_left = MAX(
		REQUESTS_MIN, REQUESTS_PER_SEC * MIN(now - before, NSEC_PER_SEC) / NSEC_PER_SEC);
	context->delays_since =
		netlink_delays_are_on() ? MIN(context->delays_since, now) : UINT64_MAX;
	process_table_take_exits(table);
	find_processes(table);
	batch->problems = context->netlink.problems | !poll_all(table) << TASKSTATS_BEHIND;
	batch->span = table->polled_at - before;
	/* Every task that was found to be gone has sent its exit record by now. */
	process_table_take_exits(table);
	fill_batch(table, batch);
	batch->problems |= table->missed << TASKSTATS_EXITS_MISSED;
	batch->problems |= (context->delays_since == UINT64_MAX) << TASKSTATS_DELAYS_OFF;
	table->round_at = now;
	table->exits = 0;
	table->missed = false;
	return batch;
}
