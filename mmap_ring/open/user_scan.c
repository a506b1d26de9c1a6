#include "mmap_ring/open/user_scan.h"

#include <errno.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "mmap_ring/open/fd_budget.h"

#define MAX_ATTEMPTS 8

/* ktop is often left running, and five scans a second would double its idle cost. */
#define OWN_SCAN_PERIOD NSEC_PER_SEC

/* A child is in /proc a moment before its fork record is written. */
#define FORK_RECORD_DELAY (20 * NSEC_PER_MSEC)

static const struct kernel *kernel_of(const struct user_scan *scan)
{
	return scan->plan->machine->kernel;
}

static void mark_covered(struct user_scan *scan, pid_t pid, uint64_t since)
{
	g_autoptr(GArray) targets = targets_of_process(kernel_of(scan), pid);

	for (unsigned int i = 0; i < targets->len; i++)
		task_set_add(&scan->covered, &g_array_index(targets, struct target, i), since);
}

static void find_candidates(struct user_scan *scan)
{
	g_autoptr(GArray) pids = kernel_list_ids(kernel_of(scan), "/proc");
	uid_t uid = targets_user(scan->plan);
	pid_t own = getpid();

	g_array_set_size(scan->candidates, 0);
	for (unsigned int i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid != own && !task_set_process(&scan->covered, pid) &&
		    kernel_user_of(kernel_of(scan), pid) == uid)
			g_array_append_val(scan->candidates, pid);
	}
	scan->scanned_at = clock_now();
}

void user_scan_start(struct user_scan *scan, const struct plan *plan, const GArray *processes)
{
	*scan = (struct user_scan){ plan, .candidates = g_array_new(false, false, sizeof(pid_t)) };
	task_set_init(&scan->covered, true);
	for (unsigned int i = 0; i < processes->len; i++)
		mark_covered(scan, g_array_index(processes, pid_t, i), 0);
	/* Children that were born while tracking was still off have events, but no record. */
	find_candidates(scan);
	for (unsigned int i = 0; i < scan->candidates->len; i++) {
		pid_t pid = g_array_index(scan->candidates, pid_t, i);

		if (task_set_process(&scan->covered, targets_parent(kernel_of(scan), pid)))
			mark_covered(scan, pid, 0);
	}
}

void user_scan_clear(struct user_scan *scan)
{
	task_set_clear(&scan->covered);
	g_clear_pointer(&scan->candidates, g_array_unref);
}

void user_scan_follow(struct user_scan *scan, const struct record *record)
{
	const struct member_process *parent;

	scan->lost |= record->kind == RECORD_LOST_TRACKING;
	if (record->kind == RECORD_FORK) {
		/* An earlier record is from events that have been closed again. */
		parent = task_set_process(&scan->covered, record->fork.parent_pid);
		if (parent && parent->since <= record->time)
			task_set_follow(&scan->covered, record);
	} else if (record->kind == RECORD_COMM || record->kind == RECORD_EXIT) {
		task_set_follow(&scan->covered, record);
	}
}

/* Any process may have inherited events unseen. To miss one is better than to count it twice. */
static void recover(struct user_scan *scan)
{
	task_set_clear(&scan->covered);
	task_set_init(&scan->covered, true);
	find_candidates(scan);
	for (unsigned int i = 0; i < scan->candidates->len; i++)
		mark_covered(scan, g_array_index(scan->candidates, pid_t, i), 0);
	g_array_set_size(scan->candidates, 0);
	scan->lost = false;
}

uint64_t user_scan_poll(struct user_scan *scan)
{
	uint64_t began = clock_now();

	if (!scan->candidates->len && began >= scan->scan_at) {
		if (scan->lost)
			recover(scan);
		else
			find_candidates(scan);
		scan->scan_at = targets_next_scan(began);
		if (scan->plan->scope == SCOPE_OWN)
			scan->scan_at = MAX(scan->scan_at, began + OWN_SCAN_PERIOD);
	}
	return scan->candidates->len ? scan->scanned_at + FORK_RECORD_DELAY : scan->scan_at;
}

bool user_scan_is_ready(const struct user_scan *scan, uint64_t drained)
{
	return scan->candidates->len && drained >= scan->scanned_at + FORK_RECORD_DELAY;
}

static void remove_events(const struct live_events *events, unsigned int from)
{
	perf_fds_remove(events->first, from, UINT_MAX);
	if (events->active != events->first)
		perf_fds_remove(events->active, from, UINT_MAX);
}

/* Returns 0 or an errno. */
static int add_events(const struct live_events *events, const GArray *targets)
{
	unsigned int from = events->first->next_owner, added = 0;
	bool has_stacks = events->active != events->first;

	if (!fd_budget_has_room(events->first, targets->len) ||
	    (has_stacks && !fd_budget_has_room(events->active, 2 * (uint64_t)targets->len)))
		return EMFILE;
	for (unsigned int i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		unsigned int owner = events->first->next_owner++;
		int code = has_stacks ? perf_fds_add(events->active, target, owner) : 0;

		code = code ?: perf_fds_add(events->first, target, owner);
		if (code && code != ESRCH)
			return code;
		added += !code;
	}
	perf_fds_start_from(events->first, from, has_stacks ? PERF_FDS_OFF : events->level);
	if (has_stacks)
		perf_fds_start_from(events->active, from, events->level);
	return added ? 0 : ESRCH;
}

static GArray *list_children(const struct kernel *kernel, const GArray *targets)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));

	for (unsigned int i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		g_autofree char *children = kernel_read_file(kernel, "/proc/%d/task/%d/children",
							     target->pid, target->tid);
		pid_t child;

		for (char *at = children; at && (child = strtol(at, &at, 10));)
			g_array_append_val(ids, child);
	}
	return ids;
}

/*
 * Returns 0 or an errno, which is EAGAIN if a thread or a child was born meanwhile: that may have
 * inherited all, some or none of the events. With `last`, it then counts as covered.
 */
static int try_process(struct user_scan *scan, const struct live_events *events, pid_t pid,
		       bool last)
{
	const struct kernel *kernel = kernel_of(scan);
	uint64_t began = clock_now();
	g_autoptr(GArray) threads = targets_of_process(kernel, pid);
	g_autoptr(GArray) children = list_children(kernel, threads);
	g_autoptr(GArray) threads_now = NULL;
	g_autoptr(GArray) children_now = NULL;
	int code = add_events(events, threads);

	if (code)
		return code;
	threads_now = targets_of_process(kernel, pid);
	if (!last && targets_grew(threads, threads_now))
		return EAGAIN;
	children_now = list_children(kernel, threads_now);
	for (unsigned int i = 0; i < children_now->len; i++) {
		pid_t child = g_array_index(children_now, pid_t, i);

		if (ids_have(children, child))
			continue;
		if (!last)
			return EAGAIN;
		mark_covered(scan, child, began);
	}
	for (unsigned int i = 0; i < threads_now->len; i++)
		task_set_add(&scan->covered, &g_array_index(threads_now, struct target, i), began);
	return 0;
}

/* Returns 0 or an errno. */
static int attach_process(struct user_scan *scan, const struct live_events *events, pid_t pid)
{
	const GArray *exit_watches = events->first->exit_watches;
	unsigned int from = events->first->next_owner, watched = exit_watches->len;
	int code = EAGAIN;

	for (int attempt = 1; code == EAGAIN && attempt <= MAX_ATTEMPTS; attempt++) {
		code = try_process(scan, events, pid, attempt == MAX_ATTEMPTS);
		if (code)
			remove_events(events, from);
	}
	for (; watched < exit_watches->len; watched++)
		event_set_watch_fd(events->epoll,
				   g_array_index(exit_watches, struct exit_watch, watched).fd,
				   NULL);
	return code;
}

static void report_threads(const struct member_process *process, record_handler *handle,
			   void *context)
{
	for (const GList *link = process->threads.head; link; link = link->next)
		task_set_report(RECORD_ATTACH, process->pid,
				((const struct member_thread *)link->data)->tid, process->since,
				handle, context);
}

void user_scan_attach(struct user_scan *scan, const struct live_events *events,
		      record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < scan->candidates->len && !scan->lost; i++) {
		pid_t pid = g_array_index(scan->candidates, pid_t, i);
		const struct member_process *process;
		int code;

		if (task_set_process(&scan->covered, pid))
			continue;
		code = attach_process(scan, events, pid);
		if (!code && (process = task_set_process(&scan->covered, pid)))
			report_threads(process, handle, context);
		/* One that may not be traced is tried again: a login may be, after its exec. */
		if (!code || code == ESRCH || code == EACCES || code == EPERM || scan->told)
			continue;
		g_message("cannot sample process %d, which started later: %s%s", pid,
			  g_strerror(code),
			  code == EMFILE ? "; raise `ulimit -Hn`, or run as root" : "");
		scan->told = true;
	}
	g_array_set_size(scan->candidates, 0);
}
