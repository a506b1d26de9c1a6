#include "live/taskstats/limit_tracker.h"

#include "live/store/task_stats.h"

/* How often to look whether a cgroup has been given a limit. */
#define RECHECK (2 * NSEC_PER_SEC)

static const struct {
	const char *controller;
	bool (*read)(const struct kernel *kernel, const struct cgroup_hierarchy *hierarchy,
		     const char *path, struct limit_reading *reading);
} kinds[LIMIT_KIND_COUNT] = {
	[LIMIT_CPU] = { "cpu", cgroup_read_quota },
	[LIMIT_MEMORY] = { "memory", cgroup_read_memory },
};

struct tracked_limit {
	char *path; /* from task_stats_name_new(); the key, which the table releases */
	struct limit_reading last; /* all zeroes without a limit */
	uint64_t read_at;
	uint64_t asked_at;
};

void limit_tracker_init(struct limit_tracker *tracker, const struct kernel *kernel,
			enum limit_kind kind)
{
	*tracker = (struct limit_tracker){
		.kernel = kernel,
		.kind = kind,
		.controller = kinds[kind].controller,
		.hierarchy = cgroup_hierarchy_find(kernel, kinds[kind].controller),
		.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_atomic_rc_box_release,
						 g_free),
	};
}

void limit_tracker_clear(struct limit_tracker *tracker)
{
	cgroup_hierarchy_clear(&tracker->hierarchy);
	g_hash_table_unref(tracker->by_path);
}

/* A sum starts again if the cgroup is made anew, or the sum is reset. */
static uint64_t gain(uint64_t now, uint64_t before)
{
	return now >= before ? now - before : now;
}

static void read_limit(const struct limit_tracker *tracker, struct tracked_limit *tracked,
		       struct resource_batch *batch)
{
	struct limit_reading now = {};

	if (kinds[tracker->kind].read(tracker->kernel, &tracker->hierarchy, tracked->path, &now)) {
		const struct limit_reading *before = tracked->last.limit ? &tracked->last : &now;
		struct cgroup_limit limit = {
			.kind = tracker->kind,
			.path = g_atomic_rc_box_acquire(tracked->path),
			.span = batch->span,
			.limit = now.limit,
			.period = now.period,
			.used = now.used,
			.hits = gain(now.hits, before->hits),
			.stalled = gain(now.stalled, before->stalled),
			.oom_kills = gain(now.oom_kills, before->oom_kills),
		};

		g_array_append_val(batch->limits, limit);
	}
	tracked->last = now;
}

void limit_tracker_read(struct limit_tracker *tracker, const char *path, uint64_t now,
			struct resource_batch *batch)
{
	g_autofree char *at = g_strdup(path);

	for (bool more = at; more; more = cgroup_path_to_parent(at)) {
		struct tracked_limit *tracked = g_hash_table_lookup(tracker->by_path, at);

		if (!tracked) {
			tracked = g_new0(struct tracked_limit, 1);
			tracked->path = task_stats_name_new(at);
			g_hash_table_insert(tracker->by_path, tracked->path, tracked);
		}
		if (tracked->asked_at == now)
			return;
		tracked->asked_at = now;
		if (tracked->last.limit || !tracked->read_at || now - tracked->read_at >= RECHECK) {
			read_limit(tracker, tracked, batch);
			tracked->read_at = now;
		}
	}
}

static gboolean is_unused(void *path G_GNUC_UNUSED, void *tracked, void *time)
{
	return ((struct tracked_limit *)tracked)->asked_at < *(uint64_t *)time;
}

void limit_tracker_sweep(struct limit_tracker *tracker, uint64_t time)
{
	g_hash_table_foreach_remove(tracker->by_path, is_unused, &time);
}
