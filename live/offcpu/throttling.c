#include "live/offcpu/throttling.h"

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "mmap_ring/sys/cgroup_limits.h"

/* A throttled thread waits for the end of the period, so a shorter wait is for a CPU. */
#define THROTTLED_MIN NSEC_PER_MSEC

/* The kernel books a throttling when it ends, so a slice's figure can be one period short. */
#define ALL_THROTTLED 0.85

/* After this, a process's cgroup and the quotas are looked up again. */
#define LOOKUP_LIFE (2 * NSEC_PER_SEC)

#define HELD_MAX 16384

struct stretch {
	uint64_t from;
	uint64_t to;
};

struct limited_cgroup {
	char *path;
	struct limited_cgroup *above; /* the next with a quota, or NULL; it is in use if this is */
	struct limit_reading reading;
	uint64_t read_at;
	uint64_t used_at;
	GArray *last;	 /* by CPU: the last stretch in which some thread waited there */
	uint64_t waited; /* the sum of the slice's stretches, which is how cpu.stat counts */
	double share;	 /* of that, by the last reading */
};

struct held_piece {
	struct wait_stack *wait_stack;
	struct limited_cgroup *cgroup;
	struct wait_piece piece;
};

struct throttling {
	struct sample_pipeline *pipeline;
	struct cgroup_hierarchy hierarchy;
	GHashTable *by_pid;  /* NULL for a process without a quota */
	GHashTable *by_path; /* owns them */
	uint64_t looked_up_at;
	GArray *held;
};

static void cgroup_free(void *data)
{
	struct limited_cgroup *cgroup = data;

	g_array_unref(cgroup->last);
	g_free(cgroup->path);
	g_free(cgroup);
}

static void held_clear(void *held)
{
	wait_stack_unref(((struct held_piece *)held)->wait_stack);
}

struct throttling *throttling_new(struct sample_pipeline *pipeline)
{
	struct throttling *throttling = g_new(struct throttling, 1);

	*throttling = (struct throttling){
		.pipeline = pipeline,
		.hierarchy = cgroup_hierarchy_find(&kernel_linux, "cpu"),
		.by_pid = g_hash_table_new(NULL, NULL),
		.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cgroup_free),
		.held = g_array_new(false, false, sizeof(struct held_piece)),
	};
	g_array_set_clear_func(throttling->held, held_clear);
	return throttling;
}

void throttling_free(struct throttling *throttling)
{
	g_array_unref(throttling->held);
	g_hash_table_unref(throttling->by_pid);
	g_hash_table_unref(throttling->by_path);
	cgroup_hierarchy_clear(&throttling->hierarchy);
	g_free(throttling);
}

/* NULL if it has no quota. */
static struct limited_cgroup *get_cgroup(struct throttling *throttling, const char *path)
{
	struct limited_cgroup *cgroup = g_hash_table_lookup(throttling->by_path, path);
	struct limit_reading reading = {};

	if (cgroup || !cgroup_read_quota(&kernel_linux, &throttling->hierarchy, path, &reading))
		return cgroup;
	cgroup = g_new(struct limited_cgroup, 1);
	*cgroup = (struct limited_cgroup){
		.path = g_strdup(path),
		.reading = reading,
		.read_at = clock_now(),
		.last = g_array_new(false, true, sizeof(struct stretch)),
	};
	g_hash_table_insert(throttling->by_path, cgroup->path, cgroup);
	return cgroup;
}

/* The innermost with a quota, of the process's cgroup and those above it; or NULL. */
static struct limited_cgroup *look_up(struct throttling *throttling, int32_t pid)
{
	g_autofree char *text = file_read_text("/proc/%d/cgroup", pid);
	g_autofree char *path = text ? cgroup_path_by(text, "cpu") : NULL;
	struct limited_cgroup *innermost = NULL, **link = &innermost;

	for (bool more = path; more; more = cgroup_path_to_parent(path))
		if ((*link = get_cgroup(throttling, path)))
			link = &(*link)->above;
	return innermost;
}

static struct limited_cgroup *cgroup_of(struct throttling *throttling, int32_t pid)
{
	void *cgroup;

	if (!g_hash_table_lookup_extended(throttling->by_pid, GINT_TO_POINTER(pid), NULL,
					  &cgroup)) {
		cgroup = look_up(throttling, pid);
		g_hash_table_insert(throttling->by_pid, GINT_TO_POINTER(pid), cgroup);
	}
	for (struct limited_cgroup *at = cgroup; at; at = at->above)
		at->used_at = throttling->pipeline->now;
	return cgroup;
}

void throttling_watch(struct throttling *throttling, int32_t pid)
{
	cgroup_of(throttling, pid);
}

static void add_stretch(struct limited_cgroup *cgroup, const struct wait_piece *piece)
{
	struct stretch next = { piece->time, piece->time + piece->weight }, *last;

	g_array_set_size(cgroup->last, MAX(cgroup->last->len, piece->cpu + 1U));
	last = &g_array_index(cgroup->last, struct stretch, piece->cpu);
	if (next.from <= last->to && next.to >= last->from) {
		next = (struct stretch){ MIN(next.from, last->from), MAX(next.to, last->to) };
		cgroup->waited -= last->to - last->from;
	}
	cgroup->waited += next.to - next.from;
	*last = next;
}

static void divide(struct throttling *throttling, const struct held_piece *held)
{
	struct wait_piece queued = held->piece, throttled = held->piece;
	double share = 0;

	/* A larger quota further up holds a thread back too, when siblings use it up. */
	for (const struct limited_cgroup *at = held->cgroup; at; at = at->above)
		share = MAX(share, at->share);
	throttled.state = WAIT_THROTTLED;
	throttled.weight = (uint64_t)(share * (double)queued.weight);
	queued.weight -= throttled.weight;
	(throttled.weight > queued.weight ? &queued : &throttled)->waits = 0;
	if (throttled.weight)
		wait_stack_count(held->wait_stack, throttling->pipeline, &throttled);
	if (queued.weight)
		wait_stack_count(held->wait_stack, throttling->pipeline, &queued);
}

void throttling_count(struct throttling *throttling, struct wait_stack *wait_stack,
		      const struct wait_piece *piece)
{
	struct held_piece held = { wait_stack, .piece = *piece };

	if (piece->weight >= THROTTLED_MIN)
		held.cgroup = cgroup_of(throttling, wait_stack->identity->pid);
	if (!held.cgroup) {
		wait_stack_count(wait_stack, throttling->pipeline, piece);
		return;
	}
	for (struct limited_cgroup *at = held.cgroup; at; at = at->above)
		add_stretch(at, piece);
	if (throttling->held->len == HELD_MAX) {
		divide(throttling, &held);
		return;
	}
	wait_stack_ref(wait_stack);
	g_array_append_val(throttling->held, held);
}

/* The readings are not at the slice's bounds, so this compares rates. */
static void update_share(const struct throttling *throttling, struct limited_cgroup *cgroup,
			 uint64_t slice_span, uint64_t now)
{
	const struct limit_reading *before = &cgroup->reading;
	struct limit_reading reading;
	uint64_t periods, throttled;

	if (!cgroup_read_quota(&kernel_linux, &throttling->hierarchy, cgroup->path, &reading) ||
	    !reading.period) {
		cgroup->share = 0;
		return;
	}
	periods = MAX(reading.hits - MIN(reading.hits, before->hits),
		      (now - cgroup->read_at) / reading.period);
	if (!periods)
		return;
	throttled = reading.stalled - MIN(reading.stalled, before->stalled);
	cgroup->share = (double)throttled / (double)(periods * reading.period) *
			(double)slice_span / (double)MAX(cgroup->waited, 1);
	if (cgroup->share > ALL_THROTTLED)
		cgroup->share = 1;
	cgroup->reading = reading;
	cgroup->read_at = now;
}

static gboolean is_unused(void *path G_GNUC_UNUSED, void *cgroup, void *since)
{
	return ((struct limited_cgroup *)cgroup)->used_at < *(uint64_t *)since;
}

void throttling_settle(struct throttling *throttling, const struct slice *slice)
{
	uint64_t now = clock_now();
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, throttling->by_path);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct limited_cgroup *cgroup = value;

		update_share(throttling, cgroup, slice_span(slice), now);
		g_array_set_size(cgroup->last, 0);
		cgroup->waited = 0;
	}
	for (unsigned int i = 0; i < throttling->held->len; i++)
		divide(throttling, &g_array_index(throttling->held, struct held_piece, i));
	g_array_set_size(throttling->held, 0);

	if (now < throttling->looked_up_at + LOOKUP_LIFE)
		return;
	g_hash_table_remove_all(throttling->by_pid);
	g_hash_table_foreach_remove(throttling->by_path, is_unused, &throttling->looked_up_at);
	throttling->looked_up_at = now;
}
