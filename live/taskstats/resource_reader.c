#include "live/taskstats/resource_reader.h"

#include "config/base/id_list.h"
#include "config/base/proc_text.h"
#include "live/taskstats/limit_tracker.h"
#include "live/taskstats/machine_reading.h"

#define SWEEP_PERIOD (30 * NSEC_PER_SEC)
#define LIMITS_KEPT (3600 * NSEC_PER_SEC)
#define CGROUP_RECHECK (3 * NSEC_PER_SEC)
#define CONTENDED_PART 10 /* of the time with a task that waits for a CPU */
#define THREADS_READ_MAX 512
#define ANCESTORS_MAX 64

/* Of a whole machine's processes, most run next to nothing. They are read once it adds up. */
#define RUNTIME_MIN NSEC_PER_MSEC

struct watched_process {
	struct process_resources last; /* its sums are since its birth */
	uint64_t start_ticks;
	uint64_t polled_at;
	uint64_t cgroup_read_at;
	bool has_wait;
};

struct resource_reader {
	GArray *chosen; /* until the first poll is over */
	bool whole_system;
	bool inherits;
	uid_t uid;    /* whose processes are the target, or -1 */
	char *cgroup; /* that is the target, or NULL */
	char *folder; /* its own, if it has pressure files */
	bool thorough;
	bool reads_waits;

	GHashTable *by_pid;
	struct limit_tracker limits[LIMIT_KIND_COUNT];
	struct machine_resources machine;
	uint64_t start;
	uint64_t now;	       /* of the poll */
	uint64_t before;       /* of the last one */
	uint64_t others_since; /* every poll from then on has covered all processes; or 0 */
	uint64_t swept_at;
};

static void process_free(void *data)
{
	struct watched_process *process = data;

	process_resources_release(&process->last);
	g_free(process);
}

static void set_target(struct resource_reader *reader, const struct target_settings *target)
{
	bool by_id = (target->pids && target->pids->len) || (target->tids && target->tids->len) ||
		     target->command;
	struct cgroup_hierarchy hierarchy;

	reader->inherits = !target->no_inherit;
	reader->uid = -1;
	if (reader->inherits && (target->has_uid || (reader->chosen && !by_id)))
		reader->uid = target->has_uid ? target->uid : geteuid();
	reader->whole_system = !reader->chosen && !target->cgroup && reader->uid == (uid_t)-1;
	if (!target->cgroup)
		return;
	reader->cgroup = cgroup_path_of_name(&kernel_linux, target->cgroup);
	hierarchy = cgroup_hierarchy_find(&kernel_linux, "perf_event");
	if (!hierarchy.version_1)
		reader->folder = cgroup_folder(&hierarchy, reader->cgroup);
	cgroup_hierarchy_clear(&hierarchy);
}

struct resource_reader *resource_reader_new(const struct settings *settings, const GArray *chosen,
					    bool has_taskstats)
{
	struct resource_reader *reader = g_new(struct resource_reader, 1);

	*reader = (struct resource_reader){
		.chosen = chosen ? g_array_copy((GArray *)chosen) : NULL,
		.thorough = settings->output.why,
		.reads_waits = !has_taskstats,
		.by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free),
		/* /proc rounds a start down to a tick. */
		.start = clock_now() - NSEC_PER_SEC / sysconf(_SC_CLK_TCK),
	};
	set_target(reader, &settings->target);
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		limit_tracker_init(&reader->limits[kind], &kernel_linux, kind);
	return reader;
}

void resource_reader_free(struct resource_reader *reader)
{
	if (!reader)
		return;
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		limit_tracker_clear(&reader->limits[kind]);
	g_clear_pointer(&reader->chosen, g_array_unref);
	g_hash_table_unref(reader->by_pid);
	g_free(reader->cgroup);
	g_free(reader->folder);
	g_free(reader);
}

static struct watched_process *find_process(const struct resource_reader *reader, int32_t pid)
{
	return g_hash_table_lookup(reader->by_pid, GINT_TO_POINTER(pid));
}

static uint64_t stat_number(const char *stat, enum stat_field field)
{
	return strtoull(proc_stat_field(stat, field) ?: "", NULL, 10);
}

/* As with inherited events: it was started during the run, by the target or by such a process. */
static bool descends_from_target(const struct resource_reader *reader, const char *stat, int depth)
{
	int32_t pid = (int32_t)stat_number(stat, STAT_PARENT);
	const struct watched_process *parent = find_process(reader, pid);
	g_autofree char *parent_stat = NULL;

	if (!stat || !reader->inherits || proc_stat_started_at(stat) < reader->start ||
	    depth == ANCESTORS_MAX)
		return false;
	if (parent || ids_have(reader->chosen, pid))
		return !parent || parent->last.is_target;
	parent_stat = kernel_read_file(&kernel_linux, "/proc/%d/stat", pid);
	return descends_from_target(reader, parent_stat, depth + 1);
}

static struct watched_process *add_process(struct resource_reader *reader, int32_t pid,
					   const char *stat)
{
	struct watched_process *process = g_new0(struct watched_process, 1);

	process->start_ticks = stat_number(stat, STAT_START_TIME);
	process->last = (struct process_resources){
		.pid = pid,
		.started_at = proc_stat_started_at(stat),
		.is_target = reader->whole_system || ids_have(reader->chosen, pid) ||
			     descends_from_target(reader, stat, 0),
	};
	g_hash_table_insert(reader->by_pid, GINT_TO_POINTER(pid), process);
	return process;
}

/* Frees `text`. */
static void take_name(char **name, char *text)
{
	if (text)
		task_stats_name_set(name, text);
	g_free(text);
}

static void read_identity(const struct resource_reader *reader, struct watched_process *process,
			  const char *stat)
{
	struct process_resources *last = &process->last;
	const char *comm = strchr(stat, '(') + 1;
	g_autofree char *cgroups = NULL;

	take_name(&last->comm, g_strndup(comm, strrchr(stat, ')') - comm));
	if (reader->thorough || reader->cgroup || !process->cgroup_read_at ||
	    reader->now - process->cgroup_read_at >= CGROUP_RECHECK) {
		cgroups = kernel_read_file(&kernel_linux, "/proc/%d/cgroup", last->pid);
		process->cgroup_read_at = reader->now;
		take_name(&last->cgroup, cgroup_path_by(cgroups, "perf_event"));
		for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
			take_name(&last->controlled[kind],
				  cgroup_path_by(cgroups, reader->limits[kind].controller));
	}
	if (reader->cgroup)
		last->is_target = last->cgroup && cgroup_is_within(last->cgroup, reader->cgroup);
	else if (reader->uid != (uid_t)-1)
		last->is_target = last->pid != getpid() &&
				  kernel_user_of(&kernel_linux, last->pid) == reader->uid;
}

/* Its numbers are in pages: the size, what is resident, and what of that is of files or shared. */
static void read_memory(struct process_resources *last)
{
	g_autofree char *text = kernel_read_file(&kernel_linux, "/proc/%d/statm", last->pid);
	char *next = text ? strchr(text, ' ') : NULL;
	uint64_t resident = next ? strtoull(next, &next, 10) : 0;
	uint64_t shared = next ? strtoull(next, NULL, 10) : 0;

	last->resident = resident * sysconf(_SC_PAGESIZE);
	last->anonymous = (resident - MIN(shared, resident)) * sysconf(_SC_PAGESIZE);
}

/* That of threads that have ended is gone, so the sum can be too low, and never too high. */
static uint64_t read_cpu_wait(int32_t pid)
{
	g_autoptr(GArray) tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);
	uint64_t sum = 0;

	for (unsigned int i = 0; i < tids->len; i++) {
		g_autofree char *text =
			kernel_read_file(&kernel_linux, "/proc/%d/task/%d/schedstat", pid,
					 g_array_index(tids, int32_t, i));

		sum += strtoull(proc_status_value(text, " ") ?: "", NULL, 10);
	}
	return sum;
}

static void read_totals(const struct resource_reader *reader, struct watched_process *process,
			const char *stat)
{
	const uint64_t tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	struct process_resources *last = &process->last;

	last->threads = stat_number(stat, STAT_THREADS);
	last->sums[PROCESS_USER] = stat_number(stat, STAT_UTIME) * tick;
	last->sums[PROCESS_SYSTEM] = stat_number(stat, STAT_STIME) * tick;
	last->sums[PROCESS_MAJOR_FAULTS] = stat_number(stat, STAT_MAJOR_FAULTS);
	last->sums[PROCESS_FAULTS] =
		last->sums[PROCESS_MAJOR_FAULTS] + stat_number(stat, STAT_MINOR_FAULTS);
	process->has_wait =
		reader->reads_waits && last->is_target && last->threads <= THREADS_READ_MAX;
	last->sums[PROCESS_CPU_WAIT] = process->has_wait ? read_cpu_wait(last->pid) : 0;
	last->resident = last->anonymous = 0;
	if (last->is_target)
		read_memory(last);
}

/* Of `before`, only the numbers are valid. */
static void add_line(struct resource_batch *batch, const struct watched_process *process,
		     const struct watched_process *before)
{
	struct process_resources line = process->last;

	for (int i = 0; i < PROCESS_SUM_COUNT; i++)
		line.sums[i] -= MIN(before->last.sums[i], line.sums[i]);
	if (before->polled_at && !before->has_wait)
		line.sums[PROCESS_CPU_WAIT] = 0;
	/* A child starts with its parent's memory, and a zombie has none. */
	if (line.resident && before->last.resident)
		line.growth = (int64_t)(line.anonymous - before->last.anonymous);
	process_resources_acquire(&line);
	g_array_append_val(batch->processes, line);
}

static void read_limits(struct resource_reader *reader, const struct watched_process *process,
			struct resource_batch *batch)
{
	for (int kind = 0; process->last.is_target && kind < LIMIT_KIND_COUNT; kind++)
		limit_tracker_read(&reader->limits[kind], process->last.controlled[kind],
				   reader->now, batch);
}

/* Whether all that it has done since its last reading belongs to this poll. */
static bool was_followed(const struct resource_reader *reader, const struct watched_process *before,
			 bool is_target)
{
	if (!before->polled_at)
		return reader->before && before->last.started_at >= reader->before;
	return (before->last.is_target && is_target) ||
	       (reader->others_since && before->polled_at >= reader->others_since);
}

static bool has_run(const struct resource_reader *reader, const struct watched_process *process,
		    uint64_t runtime)
{
	bool chosen = process->last.is_target && !reader->whole_system;

	return runtime - process->last.sums[PROCESS_RUNTIME] >=
	       (chosen || reader->thorough ? 1 : RUNTIME_MIN);
}

static void poll_process(struct resource_reader *reader, int32_t pid, struct resource_batch *batch)
{
	struct watched_process *process = find_process(reader, pid), before;
	g_autofree char *stat = NULL;
	uint64_t runtime;

	if ((process && process->polled_at == reader->now) ||
	    !clock_read_process(pid, PROCESS_CLOCK_RUNTIME, &runtime))
		return;
	if (process && !has_run(reader, process, runtime)) {
		process->polled_at = reader->now;
		return;
	}
	stat = kernel_read_file(&kernel_linux, "/proc/%d/stat", pid);
	if (!proc_stat_field(stat, STAT_START_TIME) || !strchr(stat, '('))
		return;
	if (!process || process->start_ticks != stat_number(stat, STAT_START_TIME))
		process = add_process(reader, pid, stat);
	before = *process;
	process->polled_at = reader->now;
	process->last.sums[PROCESS_RUNTIME] = runtime;
	read_identity(reader, process, stat);
	read_totals(reader, process, stat);
	read_limits(reader, process, batch);
	if (was_followed(reader, &before, process->last.is_target))
		add_line(batch, process, &before);
}

static gboolean is_gone(void *pid G_GNUC_UNUSED, void *process, void *now)
{
	return ((struct watched_process *)process)->polled_at != *(uint64_t *)now;
}

static void poll_all(struct resource_reader *reader, struct resource_batch *batch)
{
	g_autoptr(GArray) pids = kernel_list_ids(&kernel_linux, "/proc");

	for (unsigned int i = 0; i < pids->len; i++)
		poll_process(reader, g_array_index(pids, int32_t, i), batch);
	/* With no descriptor to spare, the list is empty. */
	if (pids->len)
		g_hash_table_foreach_remove(reader->by_pid, is_gone, &reader->now);
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		limit_tracker_sweep(&reader->limits[kind],
				    reader->now - MIN(LIMITS_KEPT, reader->now));
	reader->others_since = reader->others_since ?: reader->now;
	reader->swept_at = reader->now;
}

static void poll_listed(struct resource_reader *reader, const struct task_stats_batch *stats,
			struct resource_batch *batch)
{
	for (size_t i = 0; i < stats->lines->len; i++)
		poll_process(reader,
			     g_array_index(stats->lines, struct task_stats_line, i).task.pid,
			     batch);
	reader->others_since = 0;
}

/* Others can hit a limit that they share with an idle target. That must not count later. */
static void read_idle_limits(struct resource_reader *reader, struct resource_batch *batch)
{
	GHashTableIter iterator;
	void *process;

	g_hash_table_iter_init(&iterator, reader->by_pid);
	while (g_hash_table_iter_next(&iterator, NULL, &process))
		read_limits(reader, process, batch);
	/* All its processes may be too short-lived to be seen. */
	for (int kind = 0; reader->folder && kind < LIMIT_KIND_COUNT; kind++)
		if (!reader->limits[kind].hierarchy.version_1)
			limit_tracker_read(&reader->limits[kind], reader->cgroup, reader->now,
					   batch);
}

static bool needs_others(const struct resource_reader *reader, const struct pressure *pressure)
{
	return !reader->whole_system &&
	       (reader->thorough ||
		pressure->stalled[PRESSURE_CPU] >= pressure->span / CONTENDED_PART);
}

struct resource_batch *resource_reader_poll(struct resource_reader *reader,
					    const struct task_stats_batch *stats)
{
	struct resource_batch *batch = resource_batch_new();

	reader->before = reader->now;
	reader->now = clock_now();
	batch->span = reader->now - (reader->before ?: reader->now);
	batch->machine = machine_read_resources(&kernel_linux, reader->folder, &reader->machine,
						batch->span);
	if (!stats || stats->problems & 1U << TASKSTATS_BEHIND ||
	    needs_others(reader, &batch->machine.pressure) ||
	    reader->now - reader->swept_at >= SWEEP_PERIOD)
		poll_all(reader, batch);
	else
		poll_listed(reader, stats, batch);
	if (!reader->whole_system)
		read_idle_limits(reader, batch);
	/* A later process with one of these pids is not the target. */
	g_clear_pointer(&reader->chosen, g_array_unref);
	return batch;
}
