#include "live/wait/muster.h"

#include <sys/stat.h>

#include "config/ids.h"
#include "mmap_ring/system/cgroup.h"

/* The threads share this: half of what the intake can park. */
#define STACK_BYTES_MAX (16 << 20)

/* An atomic rc box, of the job and the collector. */
struct muster {
	struct job job;
	struct requests *requests;
	const struct target_settings *target;
	GArray *wanted;
	uint32_t stack_room;
	char *cgroup_mount;
	GAsyncQueue *found;
	atomic_bool read;
};

static void clear(void *data)
{
	struct muster *muster = data;

	g_async_queue_unref(muster->found);
	g_clear_pointer(&muster->wanted, g_array_unref);
	g_free(muster->cgroup_mount);
}

void muster_abandon(struct muster *muster)
{
	if (muster)
		g_atomic_rc_box_release_full(muster, clear);
}

static void free_job(struct job *job)
{
	muster_abandon((struct muster *)job);
}

static void add_threads(GArray *threads, int32_t pid)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);

	for (size_t i = 0; i < tids->len && threads->len < MUSTER_THREADS_MAX; i++)
		g_array_append_vals(threads,
				    &(struct thread_id){ pid, g_array_index(tids, int32_t, i) }, 1);
}

static GArray *list_threads(const GArray *wanted)
{
	GArray *threads = g_array_new(false, false, sizeof(struct thread_id));
	g_autoptr(GArray) pids = wanted ? NULL : kernel_list_ids(&kernel_linux, "/proc");

	for (size_t i = 0; pids && i < pids->len; i++)
		add_threads(threads, g_array_index(pids, int32_t, i));
	for (size_t i = 0; wanted && i < wanted->len && threads->len < MUSTER_THREADS_MAX; i++) {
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
static void read_thread(struct muster *muster, struct thread_id id, uint32_t stack_room,
			const char *chosen)
{
	g_autofree char *cgroup = NULL;
	struct sleeper *sleeper;

	if (chosen || muster->cgroup_mount)
		cgroup = cgroup_path_of_thread(&kernel_linux, id.pid, id.tid);
	if (chosen && !(cgroup && cgroup_is_within(cgroup, chosen)))
		return;
	sleeper = sleeper_read(id.pid, id.tid, stack_room);
	if (!sleeper)
		return;
	if (muster->cgroup_mount && cgroup)
		sleeper->cgroup = find_cgroup_id(muster->cgroup_mount, cgroup);
	if (!muster->target->cpus || ids_have(muster->target->cpus, sleeper->cpu))
		g_async_queue_push(muster->found, sleeper);
	else
		sleeper_free(sleeper);
}

static void run(struct job *job)
{
	struct muster *muster = (struct muster *)job;
	const char *cgroup = muster->target->cgroup;
	g_autofree char *chosen = cgroup ? cgroup_path_of_name(&kernel_linux, cgroup) : NULL;
	g_autoptr(GArray) threads = list_threads(muster->wanted);
	uint32_t room = MIN(STACK_BYTES_MAX / MAX(threads->len, 1), muster->stack_room);

	for (size_t i = 0; i < threads->len && !muster->requests->closing; i++)
		read_thread(muster, g_array_index(threads, struct thread_id, i), room, chosen);
	muster->read = true;
	mailbox_ring(muster->requests->collector);
}

struct muster *muster_start(struct requests *requests, GArray *threads, uint32_t stack_room,
			    const char *cgroup_mount)
{
	struct muster *muster = g_atomic_rc_box_new(struct muster);

	*muster = (struct muster){
		.job = { run, free_job },
		.requests = requests,
		.target = &requests->context.settings->target,
		.wanted = threads,
		.stack_room = stack_room,
		.cgroup_mount = g_strdup(cgroup_mount),
		.found = g_async_queue_new_full((GDestroyNotify)sleeper_free),
	};
	loaders_submit(requests->loaders, g_atomic_rc_box_acquire(&muster->job));
	return muster;
}

struct sleeper *muster_take(struct muster *muster, uint64_t time)
{
	struct sleeper *sleeper = g_async_queue_try_pop(muster->found);

	if (sleeper && sleeper->ended > time)
		g_async_queue_push_front(muster->found, g_steal_pointer(&sleeper));
	return sleeper;
}

bool muster_is_over(struct muster *muster)
{
	return muster->read && !g_async_queue_length(muster->found);
}
