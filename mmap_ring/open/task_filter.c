#include "mmap_ring/open/task_filter.h"

#include <errno.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "mmap_ring/sys/uid_events.h"

#define EXEC_SLOTS 64

/* The target's share of a loss is estimated from about this many recent samples. */
#define SHARE_SAMPLES 4096

/* The start time in /proc is in ticks, so it may differ from a record's by this much. */
#define START_TIME_SLACK (20 * NSEC_PER_MSEC)

struct share {
	uint32_t seen;
	uint32_t passed;
};

struct task_filter {
	const struct plan *plan;
	const struct kernel *kernel;
	struct task_set set;
	GArray *processes;
	record_handler *handle;
	void *context;
	uint64_t time; /* of the last record */
	uint64_t started_at;
	uint64_t check_at;
	bool lost;	      /* something has gone unreported since the last check */
	bool exit_withheld;   /* from a member that is still inside its exec */
	struct share *shares; /* by event; the last is for all other records that can be lost */
	unsigned int events;
	uint64_t dropped_waits;

	/* For -u without -i. */
	bool follows_user;
	uid_t uid;
	int uid_fd; /* -1: /proc is asked instead, at each exec and each check */
	GArray *uid_events;
	unsigned int uid_events_done;
	pid_t execs[EXEC_SLOTS]; /* other processes that are inside an exec, by their pid's hash */
};

static void add_targets(struct task_filter *filter, const GArray *targets)
{
	uint64_t now = clock_now();

	task_set_clear(&filter->set);
	task_set_init(&filter->set, !filter->plan->settings->target.no_inherit);
	g_array_set_size(filter->processes, 0);
	for (unsigned int i = 0; targets && i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);

		/* A leader stays in /proc after its exit record. */
		if (target->tid == target->pid && !targets_is_alive(filter->kernel, target))
			continue;
		if (!task_set_process(&filter->set, target->pid))
			g_array_append_val(filter->processes, target->pid);
		task_set_add(&filter->set, target, now);
	}
}

struct task_filter *task_filter_new(const struct plan *plan, unsigned int events, GError **error)
{
	g_autoptr(GArray) targets = targets_list(plan, 0, error);
	struct task_filter *filter;

	if (!targets)
		return NULL;
	filter = g_new(struct task_filter, 1);
	*filter = (struct task_filter){
		.plan = plan,
		.kernel = plan->machine->kernel,
		.processes = g_array_new(false, false, sizeof(pid_t)),
		.shares = g_new0(struct share, events + 1),
		.events = events,
		.follows_user = targets_follow_user(plan),
		.uid = plan->settings->target.uid,
		.uid_fd = -1,
		.uid_events = g_array_new(false, false, sizeof(struct uid_event)),
	};
	add_targets(filter, targets);
	if (filter->set.sampled || filter->follows_user)
		return filter;
	errno_error(error, ESRCH, "the target has already exited");
	task_filter_free(filter);
	return NULL;
}

void task_filter_free(struct task_filter *filter)
{
	if (!filter)
		return;
	if (filter->uid_fd >= 0)
		uid_events_close(filter->uid_fd);
	task_set_clear(&filter->set);
	g_array_unref(filter->uid_events);
	g_array_unref(filter->processes);
	g_free(filter->shares);
	g_free(filter);
}

void task_filter_start(struct task_filter *filter)
{
	g_autoptr(GArray) targets = NULL;

	/* The connector reports the real kernel's tasks, with the pids of the initial namespace. */
	if (filter->follows_user && filter->kernel == &kernel_linux && machine_has_global_pids())
		filter->uid_fd = uid_events_open();
	if (filter->follows_user && filter->uid_fd < 0)
		g_info("the kernel does not report changes of user id here; watching /proc");
	filter->started_at = clock_now();
	targets = targets_list(filter->plan, 0, NULL);
	/* If a target has just exited, keep the first list. The next check corrects it. */
	if (targets)
		add_targets(filter, targets);
	filter->lost = !targets;
}

const GArray *task_filter_processes(const struct task_filter *filter)
{
	return filter->processes;
}

static void add_thread(struct task_filter *filter, const struct target *target, uint64_t time)
{
	if (task_set_add(&filter->set, target, time) && target->sampled)
		task_set_report(RECORD_ATTACH, target->pid, target->tid, filter->time,
				filter->handle, filter->context);
}

static void add_threads(struct task_filter *filter, pid_t pid, bool sampled, uint64_t time)
{
	g_autoptr(GArray) targets = targets_of_process(filter->kernel, pid);

	for (unsigned int i = 0; i < targets->len; i++) {
		struct target *target = &g_array_index(targets, struct target, i);

		target->sampled = sampled;
		if (!task_set_thread(&filter->set, pid, target->tid) &&
		    targets_is_alive(filter->kernel, target))
			add_thread(filter, target, time);
	}
}

static void remove_thread(struct task_filter *filter, struct member_thread *thread)
{
	task_set_report(RECORD_EXIT, thread->process->pid, thread->tid, filter->time,
			filter->handle, filter->context);
	task_set_remove(&filter->set, thread);
}

static void remove_process(struct task_filter *filter, pid_t pid)
{
	for (struct member_process *process; (process = task_set_process(&filter->set, pid));)
		remove_thread(filter, process->threads.head->data);
}

/*
 * A server may change its user id for each request, too often to read its mappings again each time.
 * But threads that sleep at the change would seem to stay blocked for as long as it has the other
 * id.
 */
static void set_other_uid(struct task_filter *filter, struct member_process *process,
			  bool other_uid)
{
	if (process->other_uid != other_uid)
		task_set_report(RECORD_UID, process->pid, process->pid, filter->time,
				filter->handle, filter->context);
	process->other_uid = other_uid;
	if (other_uid && process->threads.length > 1 && filter->plan->settings->event.off_cpu)
		remove_process(filter, process->pid);
}

/* The process may have ended since, and then its exit record is yet to come. */
static void follow_uid(struct task_filter *filter, pid_t pid, uid_t uid)
{
	struct member_process *process = task_set_process(&filter->set, pid);

	if (process) {
		set_other_uid(filter, process, uid != filter->uid);
	} else if (uid == filter->uid && pid != getpid()) {
		add_thread(filter, &(struct target){ pid, pid, true }, filter->time);
		add_threads(filter, pid, true, filter->time);
		task_set_process(&filter->set, pid)->in_exec =
			filter->execs[pid % EXEC_SLOTS] == pid;
	}
}

static inline void follow_uids(struct task_filter *filter, uint64_t until)
{
	for (; G_UNLIKELY(filter->uid_events_done < filter->uid_events->len);
	     filter->uid_events_done++) {
		const struct uid_event *event = &g_array_index(filter->uid_events, struct uid_event,
							       filter->uid_events_done);

		if (event->time > until)
			break;
		filter->time = MAX(filter->time, event->time);
		follow_uid(filter, event->pid, event->uid);
	}
}

void task_filter_begin(struct task_filter *filter, record_handler *handle, void *context)
{
	filter->handle = handle;
	filter->context = context;
	if (filter->uid_fd < 0)
		return;
	g_array_remove_range(filter->uid_events, 0, filter->uid_events_done);
	filter->uid_events_done = 0;
	filter->lost |= !uid_events_read(filter->uid_fd, filter->uid_events);
}

void task_filter_end(struct task_filter *filter, uint64_t until)
{
	follow_uids(filter, until);
}

static struct share *share_of(const struct task_filter *filter, const struct record *record)
{
	return &filter->shares[MIN(record->event, filter->events)];
}

static inline bool has_other_uid(const struct task_filter *filter, pid_t pid)
{
	const struct member_process *process =
		filter->follows_user ? task_set_process(&filter->set, pid) : NULL;

	return process && process->other_uid;
}

static inline bool passes(struct task_filter *filter, const struct record *record)
{
	bool passed = task_set_samples(&filter->set, record->pid, record->tid) &&
		      !has_other_uid(filter, record->pid);
	struct share *share = share_of(filter, record);

	share->passed += passed;
	if (++share->seen == 2 * SHARE_SAMPLES)
		*share = (struct share){ SHARE_SAMPLES, (share->passed + 1) / 2 };
	return passed;
}

static inline bool passes_sample(struct task_filter *filter, const struct record *record)
{
	/* Any task may wake a target. The wait tracker reads only a target's stack. */
	if (record->event == EVENT_WAKINGS)
		return true;
	/* Any thread may move the memory of one that is sampled. */
	if (record->event == EVENT_MREMAP_ENTRY || record->event == EVENT_MREMAP_EXIT)
		return task_set_process(&filter->set, record->pid);
	if (passes(filter, record))
		return true;
	filter->dropped_waits += record->event == EVENT_WAITS;
	return false;
}

/* The kernel does not say whose samples it dropped. Round up, so that no loss is hidden. */
static void pass_loss(struct task_filter *filter, struct record loss)
{
	const struct share *share = share_of(filter, &loss);

	if (share->seen && loss.event != EVENT_WAKINGS && loss.event != EVENT_ANY)
		loss.count = MAX((loss.count * share->passed + share->seen - 1) / share->seen, 1);
	loss.pid = loss.tid = -1;
	filter->handle(filter->context, &loss);
}

static void pass_switch(struct task_filter *filter, struct record record)
{
	record.switched.other_pid = record.switched.other_tid = -1;
	filter->handle(filter->context, &record);
}

static void note_exec(struct task_filter *filter, const struct record *record)
{
	pid_t *slot = &filter->execs[record->pid % EXEC_SLOTS];
	uid_t uid;

	if (record->kind == RECORD_MMAP && *slot == record->pid)
		*slot = 0;
	if (record->kind != RECORD_COMM || !record->comm.exec)
		return;
	*slot = record->pid;
	if (filter->uid_fd < 0 && (uid = kernel_user_of(filter->kernel, record->pid)) != (uid_t)-1)
		follow_uid(filter, record->pid, uid);
	if (has_other_uid(filter, record->pid))
		remove_process(filter, record->pid);
}

static bool follow_task(struct task_filter *filter, const struct record *record)
{
	const struct member_process *process;

	if (record->pid <= 0)
		return false;
	if (filter->follows_user)
		note_exec(filter, record);
	process = task_set_process(&filter->set, record->pid);
	/* An exec of a setuid program writes an exit record, though the process goes on. */
	if (record->kind == RECORD_EXIT && process && process->in_exec) {
		filter->exit_withheld = true;
		return false;
	}
	if (record->kind == RECORD_FORK && record->pid == record->tid &&
	    has_other_uid(filter, record->fork.parent_pid)) {
		struct record orphan = *record;

		orphan.fork = (struct fork_record){};
		return task_set_follow(&filter->set, &orphan);
	}
	return task_set_follow(&filter->set, record);
}

void task_filter_handle(void *context, const struct record *record)
{
	struct task_filter *filter = context;
	bool passed = true;

	follow_uids(filter, record->time);
	filter->time = MAX(filter->time, record->time);
	switch (record->kind) {
	case RECORD_SAMPLE:
		passed = passes_sample(filter, record);
		break;
	case RECORD_SWITCH:
		if (passes(filter, record))
			pass_switch(filter, *record);
		return;
	case RECORD_LOST_SAMPLES:
	case RECORD_THROTTLED:
		pass_loss(filter, *record);
		return;
	case RECORD_LOST_TRACKING:
		filter->lost = true;
		break;
	case RECORD_KSYMBOL:
	case RECORD_CGROUP:
		break;
	default:
		passed = follow_task(filter, record);
	}
	if (passed)
		filter->handle(filter->context, record);
}

/* A thread is removed only after its last records, which may include a fork, were read. */
static bool check_alive(struct task_filter *filter, struct member_thread *thread, uint64_t drained)
{
	if (thread->gone_at && thread->gone_at < drained) {
		remove_thread(filter, thread);
		return false;
	}
	if (!thread->gone_at &&
	    !targets_is_alive(filter->kernel,
			      &(struct target){ thread->tid, thread->process->pid, true }))
		thread->gone_at = clock_now();
	return !thread->gone_at;
}

/* Exit records can be lost. Unless `all`, one living thread is enough to go on. */
static void check_threads(struct task_filter *filter, uint64_t drained, bool all)
{
	g_autoptr(GPtrArray) missed = g_ptr_array_new();
	struct member_thread *thread;
	GHashTableIter iterator;
	bool enough = false;

	g_hash_table_iter_init(&iterator, filter->set.threads);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&thread)) {
		if (thread->gone_at)
			g_ptr_array_add(missed, thread);
		else if (all || (thread->sampled && !enough))
			enough = check_alive(filter, thread, drained);
	}
	for (unsigned int i = 0; i < missed->len; i++)
		check_alive(filter, missed->pdata[i], drained);
}

/* Adds a process that is the user's or a member's child, if no record has reported it. */
static void check_process(struct task_filter *filter, pid_t pid)
{
	const struct member_process *process = task_set_process(&filter->set, pid), *parent;
	const struct kernel *kernel = filter->kernel;
	uid_t uid;

	if (process && filter->lost &&
	    targets_start_time(kernel, pid) > process->since + START_TIME_SLACK) {
		remove_process(filter, pid);
		process = NULL;
	}
	if (process && filter->lost)
		add_threads(filter, pid, process->whole, process->since);
	if (filter->follows_user) {
		uid = kernel_user_of(kernel, pid);
		if (uid == filter->uid && !process && pid != getpid())
			add_threads(filter, pid, true, clock_now());
		else if (process && uid != (uid_t)-1)
			follow_uid(filter, pid, uid);
	} else if (!process && filter->set.inherits) {
		parent = task_set_process(&filter->set, targets_parent(kernel, pid));
		if (parent && parent->whole && targets_start_time(kernel, pid) > filter->started_at)
			add_threads(filter, pid, true, clock_now());
	}
}

void task_filter_check(struct task_filter *filter, uint64_t drained)
{
	uint64_t began = clock_now();
	bool lost = filter->lost;

	filter->time = MAX(filter->time, drained);
	if (began < filter->check_at)
		return;
	if (lost || (filter->follows_user && filter->uid_fd < 0)) {
		g_autoptr(GArray) pids = kernel_list_ids(filter->kernel, "/proc");

		for (unsigned int i = 0; i < pids->len; i++)
			check_process(filter, g_array_index(pids, pid_t, i));
	}
	filter->lost = false;
	check_threads(filter, drained, lost || filter->exit_withheld);
	filter->exit_withheld = false;
	filter->check_at = targets_next_scan(began);
}

uint64_t task_filter_take_dropped_waits(struct task_filter *filter)
{
	uint64_t count = filter->dropped_waits;

	filter->dropped_waits = 0;
	return count;
}

bool task_filter_is_empty(const struct task_filter *filter)
{
	return !filter->set.sampled;
}
