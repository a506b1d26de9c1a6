#include "live/taskstats/taskstats_thread.h"

#include <poll.h>

#include "config/base/clock.h"
#include "live/taskstats/process_table.h"
#include "live/taskstats/resource_reader.h"
#include "mmap_ring/sys/cgroup.h"

/* After reading exit records, so that a storm of them costs few wake-ups. */
#define EXITS_PAUSE (20 * NSEC_PER_MSEC)

struct taskstats_thread {
	bool has_taskstats;
	struct process_table table;	   /* only with them */
	struct resource_reader *resources; /* or NULL */
	struct schedule schedule;
	uint64_t history_size;
	pthread_t thread;
	struct mailbox stop; /* only ever woken */
	struct mailbox batches;
	struct mailbox *display;
	atomic_uint_fast64_t bytes_in_transit;
	atomic_uint_fast64_t posted_until;

	/* The display's own. */
	GQueue early; /* batches that arrived before their slices */
	uint64_t delivered_until;
};

/* False if it is told to stop first. */
static bool listen_until(struct taskstats_thread *poller, uint64_t deadline)
{
	struct pollfd fds[] = {
		{ .fd = poller->stop.fd, .events = POLLIN },
		{ .fd = netlink_fd(&poller->table.context.netlink), .events = POLLIN },
	};
	bool pausing = false;

	for (uint64_t now; (now = clock_now()) < deadline;) {
		struct timespec left =
			clock_timespec(pausing ? MIN(deadline - now, EXITS_PAUSE) : deadline - now);
		int ready = ppoll(fds, pausing ? 1 : 2, &left, NULL);

		if (ready > 0 && fds[0].revents)
			return false;
		pausing = ready > 0;
		if (pausing)
			process_table_take_exits(&poller->table);
	}
	return true;
}

static void post(struct taskstats_thread *poller, struct task_stats_batch *batch, uint64_t until)
{
	/* Behind a stalled display, batches are dropped; it shows dashes for them. */
	if (poller->bytes_in_transit > poller->history_size) {
		task_stats_batch_free(batch);
	} else {
		poller->bytes_in_transit += task_stats_batch_bytes(batch);
		mailbox_post(&poller->batches, batch);
	}
	poller->posted_until = until;
	mailbox_wake(poller->display);
}

static struct task_stats_batch *read_batch(struct taskstats_thread *poller)
{
	struct task_stats_batch *batch =
		poller->has_taskstats ? process_table_poll(&poller->table) : task_stats_batch_new();

	if (poller->resources)
		batch->resources = resource_reader_poll(poller->resources,
							poller->has_taskstats ? batch : NULL);
	return batch;
}

static void *run(void *argument)
{
	struct taskstats_thread *poller = argument;
	const struct schedule *schedule = &poller->schedule;
	uint64_t start = schedule->start;

	pthread_setname_np(pthread_self(), "ktop-accounts");
	if (poller->has_taskstats)
		process_table_first_poll(&poller->table);
	if (poller->resources)
		resource_batch_free(resource_reader_poll(poller->resources, NULL));
	for (bool more = true; more;) {
		uint64_t end = schedule_slice_end(schedule, start);
		struct task_stats_batch *batch;

		more = listen_until(poller, end);
		/* After a stall, the last slice that is over gets it all, with the true span. */
		while (more && end < schedule->end &&
		       schedule_slice_end(schedule, end) <= clock_now()) {
			start = end;
			end = schedule_slice_end(schedule, start);
		}
		batch = read_batch(poller);
		batch->start = start;
		more &= end < schedule->end;
		post(poller, batch, more ? end : UINT64_MAX);
		start = end;
	}
	return NULL;
}

static void set_target(struct process_table *table, const struct settings *settings,
		       const GArray *chosen)
{
	const struct target_settings *target = &settings->target;
	bool has_pids = target->pids && target->pids->len;
	bool has_tids = target->tids && target->tids->len;

	table->chosen = chosen ? g_array_copy((GArray *)chosen) : NULL;
	table->context.tids = has_tids && !has_pids ? target->tids : NULL;
	table->inherits = !target->no_inherit;
	table->from_birth = target->command && !has_pids && !has_tids && !target->has_uid;
	table->cgroup = target->cgroup ? cgroup_path_of_name(&kernel_linux, target->cgroup) : NULL;
	table->follows_user = target->has_uid && !target->no_inherit;
	table->uid = target->uid;
	table->needs_cgroups = settings->rows.cgroups || !settings->output.batch;
}

static void release(struct taskstats_thread *poller)
{
	if (poller->has_taskstats)
		process_table_clear(&poller->table);
	resource_reader_free(poller->resources);
	mailbox_clear(&poller->stop, NULL);
	mailbox_clear(&poller->batches, (GDestroyNotify)task_stats_batch_free);
	g_queue_clear_full(&poller->early, (GDestroyNotify)task_stats_batch_free);
	g_free(poller);
}

struct taskstats_thread *taskstats_thread_start(const struct settings *settings,
						const struct schedule *schedule,
						const GArray *chosen, struct mailbox *display,
						unsigned int *problems)
{
	bool wants_resources = !settings->output.batch || settings->output.why;
	struct taskstats_thread *poller;
	struct taskstats_netlink netlink;
	bool has_taskstats = netlink_open(&netlink);

	if (!has_taskstats)
		*problems = netlink.problems;
	if (!has_taskstats && !wants_resources)
		return NULL;
	poller = g_new(struct taskstats_thread, 1);
	*poller = (struct taskstats_thread){
		.has_taskstats = has_taskstats,
		.schedule = *schedule,
		.history_size = settings->time.history_size,
		.stop.fd = -1,
		.batches.fd = -1,
		.display = display,
	};
	if (has_taskstats) {
		/* Before the command starts, so that no exit of its children is missed. */
		netlink_listen(&netlink);
		poller->table.context.netlink = netlink;
		set_target(&poller->table, settings, chosen);
		process_table_init(&poller->table, schedule->start);
	}
	if (wants_resources)
		poller->resources = resource_reader_new(settings, chosen, has_taskstats);
	if (mailbox_init(&poller->stop, NULL) && mailbox_init(&poller->batches, NULL) &&
	    !pthread_create(&poller->thread, NULL, run, poller))
		return poller;
	*problems = 1U << TASKSTATS_NO_THREAD;
	release(poller);
	return NULL;
}

void taskstats_thread_free(struct taskstats_thread *poller)
{
	mailbox_wake(&poller->stop);
	pthread_join(poller->thread, NULL);
	release(poller);
}

void taskstats_thread_deliver(struct taskstats_thread *poller, struct history *history,
			      bool complete)
{
	struct task_stats_batch *batch;
	GQueue posted;

	if (complete)
		mailbox_wake(&poller->stop);
	poller->delivered_until = poller->posted_until;
	posted = mailbox_take(&poller->batches);
	while ((batch = g_queue_pop_head(&posted)))
		g_queue_push_tail(&poller->early, batch);
	while ((batch = g_queue_peek_head(&poller->early)) && history_seek(history, batch->start)) {
		poller->bytes_in_transit -= task_stats_batch_bytes(batch);
		history_add_task_stats(history, g_queue_pop_head(&poller->early));
	}
}

bool taskstats_thread_is_pending(const struct taskstats_thread *poller, uint64_t time)
{
	return poller->delivered_until < time;
}
