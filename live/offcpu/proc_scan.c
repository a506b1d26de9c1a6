#include "live/offcpu/proc_scan.h"

#include <sys/stat.h>

#include "config/base/id_list.h"
#include "mmap_ring/sys/cgroup.h"

/* The threads share this: half of what the intake can park. */
#define STACK_BYTES_MAX (16 << 20)

/* An atomic rc box, of the job and the collector. */
struct proc_scan {
	struct job job;
	struct load_requests *requests;
	const struct target_settings *target;
	GArray *wanted;
	uint32_t stack_room;
	char *cgroup_mount;
	GAsyncQueue *found;
	atomic_bool read;
};

static void clear(void *data)
{
	struct proc_scan *scan = data;

	g_async_queue_unref(scan->found);
	g_clear_pointer(&scan->wanted, g_array_unref);
	g_free(scan->cgroup_mount);
}

void proc_scan_release(struct proc_scan *scan)
{
	if (scan)
		g_atomic_rc_box_release_full(scan, clear);
}

static void free_job(struct job *job)
{
	proc_scan_release((struct proc_scan *)job);
}

static void add_threads(GArray *threads, int32_t pid)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);

	for (size_t i = 0; i < tids->len && threads->len < PROC_SCAN_THREADS_MAX; i++)
		g_array_append_vals(threads,
				    &(struct thread_id){ pid, g_array_index(tids, int32_t, i) }, 1);
}

static GArray *list_threads(const GArray *wanted)
{
	GArray *threads = g_array_new(false, false, sizeof(struct thread_id));
	g_autoptr(GArray) pids = wanted ? NULL : kernel_list_ids(&kernel_linux, "/proc");

	for (size_t i = 0; pids && i < pids->len; i++)
		add_threads(threads, g_array_index(pids, int32_t, i));
	for (size_t i = 0; wanted && i < wanted->len && threads->len < PROC_SCAN_THREADS_MAX; i++) {
		const struct thread_id *id = &g_array_index(wanted, struct thread_id, i);

		if (id->tid)
			g_array_append_vals(threads, id, 1);
		else
			add_threads(threads, id->pid);
	}
	return threads;
}

static uint64_t find_cgroup_id(const char *mount, const char *path)
{
	g_autofree char *folder = g_build_path("/", mount, path, NULL);
	struct stat status;

	return stat(folder, &status) ? 0 : status.st_ino;
}

/* `chosen` is the path of the cgroup that is the target, or NULL. */
static void read_thread(struct proc_scan *scan, struct thread_id id, uint32_t stack_room,
			const char *chosen)
{
	g_autofree char *cgroup = NULL;
	struct blocked_thread *thread;

	if (chosen || scan->cgroup_mount)
		cgroup = cgroup_path_of_thread(&kernel_linux, id.pid, id.tid);
	if (chosen && !(cgroup && cgroup_is_within(cgroup, chosen)))
		return;
	thread = blocked_thread_read(id.pid, id.tid, stack_room);
	if (!thread)
		return;
	if (scan->cgroup_mount && cgroup)
		thread->cgroup = find_cgroup_id(scan->cgroup_mount, cgroup);
	if (!scan->target->cpus || ids_have(scan->target->cpus, thread->cpu))
		g_async_queue_push(scan->found, thread);
	else
		blocked_thread_free(thread);
}

static void run(struct job *job)
{
	struct proc_scan *scan = (struct proc_scan *)job;
	const char *cgroup = scan->target->cgroup;
	g_autofree char *chosen = cgroup ? cgroup_path_of_name(&kernel_linux, cgroup) : NULL;
	g_autoptr(GArray) threads = list_threads(scan->wanted);
	uint32_t room = MIN(STACK_BYTES_MAX / MAX(threads->len, 1), scan->stack_room);

	for (size_t i = 0; i < threads->len && !scan->requests->closing; i++)
		read_thread(scan, g_array_index(threads, struct thread_id, i), room, chosen);
	scan->read = true;
	mailbox_wake(scan->requests->collector);
}

struct proc_scan *proc_scan_start(struct load_requests *requests, GArray *threads,
				  uint32_t stack_room, const char *cgroup_mount)
{
	struct proc_scan *scan = g_atomic_rc_box_new(struct proc_scan);

	*scan = (struct proc_scan){
		.job = { run, free_job },
		.requests = requests,
		.target = &requests->context.settings->target,
		.wanted = threads,
		.stack_room = stack_room,
		.cgroup_mount = g_strdup(cgroup_mount),
		.found = g_async_queue_new_full((GDestroyNotify)blocked_thread_free),
	};
	worker_pool_submit(requests->workers, g_atomic_rc_box_acquire(&scan->job));
	return scan;
}

struct blocked_thread *proc_scan_take(struct proc_scan *scan, uint64_t time)
{
	struct blocked_thread *thread = g_async_queue_try_pop(scan->found);

	if (thread && thread->ended > time)
		g_async_queue_push_front(scan->found, g_steal_pointer(&thread));
	return thread;
}

bool proc_scan_is_over(struct proc_scan *scan)
{
	return scan->read && !g_async_queue_length(scan->found);
}
