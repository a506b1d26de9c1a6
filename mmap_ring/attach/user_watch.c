#include "mmap_ring/attach/user_watch.h"

#include <errno.h>
#include <unistd.h>

#include "config/clock.h"
#include "config/ids.h"
#include "mmap_ring/attach/budget.h"

#define MAX_ATTEMPTS 8

/* Plain ktop is left running, and five looks a second would double its cost at rest. */
#define OWN_LOOK_PERIOD NSEC_PER_SEC

/* A child is in /proc a moment before its fork record is written. */
#define FORK_RECORD_DELAY (20 * NSEC_PER_MSEC)

static const struct kernel *kernel_of(const struct user_watch *watch)
{
	return watch->plan->machine->kernel;
}

static void cover(struct user_watch *watch, pid_t pid, uint64_t since)
{
	g_autoptr(GArray) targets = targets_of_process(kernel_of(watch), pid);

	for (unsigned int i = 0; i < targets->len; i++)
		task_set_add(&watch->covered, &g_array_index(targets, struct target, i), since);
}

static void find_candidates(struct user_watch *watch)
{
	g_autoptr(GArray) pids = kernel_list_ids(kernel_of(watch), "/proc");
	uid_t uid = targets_user(watch->plan);
	pid_t own = getpid();

	g_array_set_size(watch->candidates, 0);
	for (unsigned int i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid != own && !task_set_process(&watch->covered, pid) &&
		    kernel_user_of(kernel_of(watch), pid) == uid)
			g_array_append_val(watch->candidates, pid);
	}
	watch->looked_at = clock_now();
}

void user_watch_start(struct user_watch *watch, const struct plan *plan, const GArray *processes)
{
	*watch =
		(struct user_watch){ plan, .candidates = g_array_new(false, false, sizeof(pid_t)) };
	task_set_init(&watch->covered, true);
	for (unsigned int i = 0; i < processes->len; i++)
		cover(watch, g_array_index(processes, pid_t, i), 0);
	/* Children that were born while tracking was still off have events, but no record. */
	find_candidates(watch);
	for (unsigned int i = 0; i < watch->candidates->len; i++) {
		pid_t pid = g_array_index(watch->candidates, pid_t, i);

		if (task_set_process(&watch->covered, targets_parent(kernel_of(watch), pid)))
			cover(watch, pid, 0);
	}
}

void user_watch_clear(struct user_watch *watch)
{
	task_set_clear(&watch->covered);
	g_clear_pointer(&watch->candidates, g_array_unref);
}

void user_watch_follow(struct user_watch *watch, const struct record *record)
{
	const struct member_process *parent;

	watch->lost |= record->kind == RECORD_LOST_TRACKING;
	if (record->kind == RECORD_FORK) {
		/* An earlier record is from events that have been closed again. */
		parent = task_set_process(&watch->covered, record->fork.parent_pid);
		if (parent && parent->since <= record->time)
			task_set_follow(&watch->covered, record);
	} else if (record->kind == RECORD_COMM || record->kind == RECORD_EXIT) {
		task_set_follow(&watch->covered, record);
	}
}

/* Any process may have inherited events unseen. To miss one is better than to count it twice. */
static void recover(struct user_watch *watch)
{
	task_set_clear(&watch->covered);
	task_set_init(&watch->covered, true);
	find_candidates(watch);
	for (unsigned int i = 0; i < watch->candidates->len; i++)
		cover(watch, g_array_index(watch->candidates, pid_t, i), 0);
	g_array_set_size(watch->candidates, 0);
	watch->lost = false;
}

uint64_t user_watch_look(struct user_watch *watch)
{
	uint64_t began = clock_now();

	if (!watch->candidates->len && began >= watch->look_at) {
		if (watch->lost)
			recover(watch);
		else
			find_candidates(watch);
		watch->look_at = targets_next_look(began);
		if (watch->plan->scope == SCOPE_OWN)
			watch->look_at = MAX(watch->look_at, began + OWN_LOOK_PERIOD);
	}
	return watch->candidates->len ? watch->looked_at + FORK_RECORD_DELAY : watch->look_at;
}

bool user_watch_is_ready(const struct user_watch *watch, uint64_t drained)
{
	return watch->candidates->len && drained >= watch->looked_at + FORK_RECORD_DELAY;
}

static void remove_events(const struct live_events *events, unsigned int from)
{
	counters_remove(events->first, from, UINT_MAX);
	if (events->active != events->first)
		counters_remove(events->active, from, UINT_MAX);
}

/* Returns 0 or an errno. */
static int add_events(const struct live_events *events, const GArray *targets)
{
	unsigned int from = events->first->next_owner, added = 0;
	bool handed_over = events->active != events->first;

	if (!budget_has_room(events->first, targets->len) ||
	    (handed_over && !budget_has_room(events->active, 2 * (uint64_t)targets->len)))
		return EMFILE;
	for (unsigned int i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		unsigned int owner = events->first->next_owner++;
		int code = handed_over ? counters_add(events->active, target, owner) : 0;

		code = code ?: counters_add(events->first, target, owner);
		if (code && code != ESRCH)
			return code;
		added += !code;
	}
	counters_start_from(events->first, from, handed_over ? COUNTERS_OFF : events->rung);
	if (handed_over)
		counters_start_from(events->active, from, events->rung);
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
static int try_process(struct user_watch *watch, const struct live_events *events, pid_t pid,
		       bool last)
{
	const struct kernel *kernel = kernel_of(watch);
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
		cover(watch, child, began);
	}
	for (unsigned int i = 0; i < threads_now->len; i++)
		task_set_add(&watch->covered, &g_array_index(threads_now, struct target, i), began);
	return 0;
}

/* Returns 0 or an errno. */
static int attach_process(struct user_watch *watch, const struct live_events *events, pid_t pid)
{
	const GArray *lifelines = events->first->lifelines;
	unsigned int from = events->first->next_owner, watched = lifelines->len;
	int code = EAGAIN;

	for (int attempt = 1; code == EAGAIN && attempt <= MAX_ATTEMPTS; attempt++) {
		code = try_process(watch, events, pid, attempt == MAX_ATTEMPTS);
		if (code)
			remove_events(events, from);
	}
	for (; watched < lifelines->len; watched++)
		rig_watch_fd(events->epoll, g_array_index(lifelines, struct lifeline, watched).fd,
			     NULL);
	return code;
}

static void tell_of_threads(const struct member_process *process, record_handler *handle,
			    void *context)
{
	for (const GList *link = process->threads.head; link; link = link->next)
		task_set_tell(RECORD_ATTACH, process->pid,
			      ((const struct member_thread *)link->data)->tid, process->since,
			      handle, context);
}

void user_watch_attach(struct user_watch *watch, const struct live_events *events,
		       record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < watch->candidates->len && !watch->lost; i++) {
		pid_t pid = g_array_index(watch->candidates, pid_t, i);
		const struct member_process *process;
		int code;

		if (task_set_process(&watch->covered, pid))
			continue;
		code = attach_process(watch, events, pid);
		if (!code && (process = task_set_process(&watch->covered, pid)))
			tell_of_threads(process, handle, context);
		/* One that may not be traced is tried again: a login may be, after its exec. */
		if (!code || code == ESRCH || code == EACCES || code == EPERM || watch->told)
			continue;
		g_message("cannot sample process %d, which started later: %s%s", pid,
			  g_strerror(code),
			  code == EMFILE ? "; raise `ulimit -Hn`, or run as root" : "");
		watch->told = true;
	}
	g_array_set_size(watch->candidates, 0);
}
