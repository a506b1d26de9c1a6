#include "live/taskstats/tracked_process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "mmap_ring/sys/kernel_ops.h"

#define RECENT (5 * NSEC_PER_SEC)
#define TICK_MAX (10 * NSEC_PER_MSEC)
#define BUSY_PART 100 /* of its life on a CPU: such a thread is taken to have run recently */

struct tracked_thread {
	GList link;
	struct tracked_process *process;
	struct taskstats_reading last;
	struct task_stats delta;
	char *comm;		   /* from task_stats_name_new(), or NULL */
	unsigned int name_version; /* the process's, when `comm` was made */
	uint64_t start_time;
	uint64_t read_at; /* 0 before the first reading */
	uint64_t ran_at;
	bool has_delta;
	bool ended; /* by an exit record; a zombie still answers */
	bool gone;  /* it is dropped with the next report */
};

struct tracked_process *tracked_process_new(int32_t pid, const struct taskstats_reading *first,
					    uint64_t since)
{
	struct tracked_process *process = g_new(struct tracked_process, 1);

	*process = (struct tracked_process){
		.pid = pid,
		.parent = first->parent,
		.start_time = clock_now() - first->age,
		.lifetime = g_atomic_rc_box_new0(struct process_lifetime),
		.comm = first->tid == pid ? task_stats_name_new(first->comm) : NULL,
		.link.data = process,
		.followed_since = since,
		.settled_at = since,
	};
	return process;
}

static void drop_thread(struct tracked_thread *thread, struct poll_context *context)
{
	void *key = GINT_TO_POINTER(thread->last.tid);

	if (g_hash_table_lookup(context->threads, key) == thread)
		g_hash_table_remove(context->threads, key);
	g_queue_unlink(&thread->process->threads, &thread->link);
	g_clear_pointer(&thread->comm, g_atomic_rc_box_release);
	g_free(thread);
}

void tracked_process_free(struct tracked_process *process, struct poll_context *context)
{
	while (process->threads.head)
		drop_thread(process->threads.head->data, context);
	g_clear_pointer(&process->comm, g_atomic_rc_box_release);
	g_clear_pointer(&process->cgroup, g_atomic_rc_box_release);
	lifetime_unref(process->lifetime);
	g_free(process);
}

struct tracked_process *tracked_process_of_thread(const struct poll_context *context, int32_t tid)
{
	const struct tracked_thread *thread =
		g_hash_table_lookup(context->threads, GINT_TO_POINTER(tid));

	return thread ? thread->process : NULL;
}

static struct tracked_thread *add_thread(struct tracked_process *process,
					 struct poll_context *context, int32_t tid)
{
	struct tracked_thread *thread = g_new(struct tracked_thread, 1);

	*thread =
		(struct tracked_thread){ .link.data = thread, .process = process, .last.tid = tid };
	g_queue_push_head_link(&process->threads, &thread->link);
	g_hash_table_insert(context->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

void tracked_process_set_cgroup(struct tracked_process *process, const char *cgroup)
{
	process->name_version += task_stats_name_set(&process->cgroup, cgroup);
}

/* The first reading of a thread born before `since` is only what later ones are compared to. */
static void add_reading(struct tracked_thread *thread, struct poll_context *context,
			const struct taskstats_reading *reading, uint64_t now, uint64_t since)
{
	struct tracked_process *process = thread->process;
	struct taskstats_reading before;

	if (!thread->read_at) {
		thread->start_time = now - MIN(reading->age, now);
		if (thread->start_time < since)
			thread->last = *reading;
		if (reading->runtime > reading->age / BUSY_PART)
			thread->ran_at = now;
	}
	before = thread->last;
	reading_advance(&thread->last, reading, &thread->delta);
	process->unexplained -= (int64_t)(thread->last.runtime - before.runtime);
	thread->read_at = now;
	if (thread->last.runtime != before.runtime ||
	    memcmp(thread->last.totals, before.totals, sizeof(before.totals)) != 0) {
		thread->ran_at = now;
		thread->has_delta = process->has_delta = true;
	}
	if (reading->has_delays && context->delays_since != UINT64_MAX)
		context->delays_since = MIN(context->delays_since, thread->start_time);
	if (reading->tid == process->pid)
		process->name_version += task_stats_name_set(&process->comm, reading->comm);
}

/*
 * An exit record has the runtime as of the last tick or switch. A thread that never slept was
 * running for the rest of its life.
 */
static uint64_t runtime_since_tick(const struct taskstats_reading *exit)
{
	uint64_t known = exit->runtime + exit->totals[COUNTER_CPU_WAIT];

	if (exit->totals[COUNTER_VOLUNTARY] || !exit->has_schedule)
		return 0;
	return MIN(exit->age - MIN(known, exit->age), TICK_MAX);
}

void tracked_process_take_exit(struct tracked_process *process, struct poll_context *context,
			       const struct taskstats_reading *exit)
{
	struct tracked_thread *thread =
		g_hash_table_lookup(context->threads, GINT_TO_POINTER(exit->tid));
	uint64_t now = clock_now();

	if (!thread || thread->process != process || thread->ended)
		thread = add_thread(process, context, exit->tid);
	add_reading(thread, context, exit, now, process->followed_since);
	thread->delta.runtime += runtime_since_tick(exit);
	thread->ended = true;
	/* A thread too brief for the scheduler to have noted its time still counts. */
	if (thread->start_time >= process->followed_since)
		thread->has_delta = process->has_delta = true;
	process->start_time = MIN(process->start_time, thread->start_time);
	process->ended |= exit->ends_process;
}

static void read_thread(struct tracked_thread *thread, struct poll_context *context)
{
	struct tracked_process *process = thread->process;
	uint64_t now = clock_now();
	struct taskstats_reading reading;

	context->requests_left--;
	g_queue_unlink(&process->threads, &thread->link);
	g_queue_push_tail_link(&process->threads, &thread->link);
	if (!netlink_get_stats(&context->netlink, thread->last.tid, &reading) ||
	    (reading.pid && reading.pid != process->pid)) {
		thread->gone = process->has_delta = true;
	} else if (thread->read_at && now - MIN(reading.age, now) > thread->read_at) {
		/* Its tid has been reused. */
		thread->gone = process->has_delta = true;
		add_reading(add_thread(process, context, reading.tid), context, &reading, now, 0);
	} else if (!thread->ended) {
		add_reading(thread, context, &reading, now, process->settled_at);
	} else if (!process->ended) {
		/* A zombie, whose totals stand still; or an exec gave its tid to another. */
		thread->last = reading;
		thread->read_at = thread->ran_at = now;
		thread->ended = false;
	}
}

/* 0 if the process has gone. */
static uint64_t read_clock(const struct tracked_process *process)
{
	uint64_t runtime;

	return clock_read_process(process->pid, PROCESS_CLOCK_RUNTIME, &runtime) ? runtime : 0;
}

bool tracked_process_has_run(struct tracked_process *process)
{
	uint64_t now = clock_now(), clock = read_clock(process);

	if (clock && clock != process->clock) {
		process->unexplained +=
			clock > process->clock ? (int64_t)(clock - process->clock) : 1;
		process->clock = clock;
		return true;
	}
	if (!process->full_scan_at && process->threads.length && process->unexplained <= 0)
		process->settled_at = now;
	return process->full_scan_at || process->has_delta;
}

static void find_threads(struct tracked_process *process, struct poll_context *context)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", process->pid);

	for (unsigned int i = 0; i < tids->len; i++) {
		int32_t tid = g_array_index(tids, int32_t, i);

		if (tracked_process_of_thread(context, tid) != process)
			add_thread(process, context, tid);
	}
}

/* Only a first thread can stay on as a zombie. */
static bool is_reaped(const struct tracked_thread *thread)
{
	return thread->ended && thread->last.tid != thread->process->pid;
}

/*
 * Reads the threads that were not read since `time`: with `all`, until the process's CPU time is
 * explained, or else only those that ran recently.
 */
static bool read_threads(struct tracked_process *process, struct poll_context *context,
			 uint64_t time, bool all)
{
	GList *next = process->threads.head;

	for (unsigned int left = process->threads.length; left--;) {
		struct tracked_thread *thread = next->data;

		next = next->next;
		if (all && thread->read_at && process->unexplained <= 0)
			break;
		if (thread->gone || is_reaped(thread) || thread->read_at >= time ||
		    (!all && (!thread->ran_at || thread->ran_at + RECENT < time)))
			continue;
		if (context->requests_left <= 0)
			return false;
		read_thread(thread, context);
	}
	return true;
}

bool tracked_process_read(struct tracked_process *process, struct poll_context *context)
{
	uint64_t now = clock_now();
	bool first = !process->threads.length;

	if (!read_threads(process, context, now, false))
		return false;
	if (!process->full_scan_at && (process->unexplained > 0 || first)) {
		if (context->requests_left <= 0)
			return false;
		process->full_scan_at = now;
		find_threads(process, context);
	}
	if (process->full_scan_at && !read_threads(process, context, process->full_scan_at, true))
		return false;
	process->settled_at = process->full_scan_at ?: now;
	process->full_scan_at = 0;
	/*
	 * Readings are newer than the clock, and ahead of it by no more than it has advanced since.
	 */
	if (process->unexplained < 0)
		process->unexplained =
			MAX(process->unexplained, (int64_t)(process->clock - read_clock(process)));
	process->unexplained = MIN(process->unexplained, 0);
	/* No reading will ever show what an older process ran while it was first read. */
	if (first && process->start_time < process->followed_since) {
		process->clock = read_clock(process);
		process->unexplained = 0;
	}
	return true;
}

/* Taskstats have only the peak. 0 for a kernel thread, and for a process that has ended. */
static uint64_t read_resident(const struct tracked_process *process)
{
	char path[32], text[128] = "", *second;
	int fd;

	g_snprintf(path, sizeof(path), "/proc/%d/statm", process->pid);
	fd = process->ended ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	second = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;
	close(fd);
	return second ? strtoull(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static char *share_comm(struct tracked_thread *thread)
{
	if (thread->name_version != thread->process->name_version)
		g_clear_pointer(&thread->comm, g_atomic_rc_box_release);
	thread->name_version = thread->process->name_version;
	task_stats_name_set(&thread->comm, thread->last.comm);
	return g_atomic_rc_box_acquire(thread->comm);
}

static void add_line(struct task_stats_batch *batch, struct tracked_thread *thread,
		     const struct poll_context *context, uint64_t resident)
{
	const struct tracked_process *process = thread->process;
	struct task_stats_line line = {
		.task = { process->pid, thread->last.tid, share_comm(thread),
			  process->cgroup ? g_atomic_rc_box_acquire(process->cgroup) : NULL,
			  process->comm ? g_atomic_rc_box_acquire(process->comm) : NULL,
			  lifetime_ref(process->lifetime) },
		.task_stats = thread->delta,
	};

	line.task_stats.values[COUNTER_RESIDENT] = resident;
	line.task_stats.known = context->netlink.known & ~(resident ? 0 : COUNTER_BIT(RESIDENT));
	if (thread->start_time < context->delays_since)
		line.task_stats.known &= ~COUNTERS_DELAYS;
	g_array_append_val(batch->lines, line);
}

void tracked_process_report(struct tracked_process *process, struct poll_context *context,
			    struct task_stats_batch *batch)
{
	uint64_t resident;

	if (!process->has_delta)
		return;
	process->has_delta = false;
	resident = batch ? read_resident(process) : 0;
	for (GList *link = process->threads.head, *next; link; link = next) {
		struct tracked_thread *thread = link->data;

		next = link->next;
		if (thread->has_delta) {
			if (batch && (!context->tids || ids_have(context->tids, thread->last.tid)))
				add_line(batch, thread, context, resident);
			thread->delta = (struct task_stats){};
			thread->has_delta = false;
		}
		if (thread->gone || !batch)
			drop_thread(thread, context);
		else if (is_reaped(thread)) /* /proc may list it a moment more */
			thread->gone = process->has_delta = true;
	}
}
