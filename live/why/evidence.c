#include "live/why/evidence.h"

#include <unistd.h>

#include "config/base/compare.h"
#include "live/query/application_frame.h"
#include "live/query/history_scan.h"

/* An idle CPU takes up to about this long to wake, and that counts as time in its queue. */
#define WAKE_UP_TIME (250 * NSEC_PER_USEC)

/* Of a thread's time. With less on sockets, its peer does not matter. */
#define PEER_SHARE 0.1
#define PEERS_MAX 256

struct gathering {
	struct scan scan; /* its memo has places, by task, payload and stack */
	struct evidence *evidence;
	pid_t own_pid;
	GHashTable *groups;	/* by their names */
	GHashTable *cgroups;	/* by pid, as the resources have them */
	GHashTable *threads;	/* by group and tid */
	GPtrArray *tasks;	/* in this epoch: the struct member of each */
	GPtrArray *wait_names;	/* likewise, by payload */
	struct index_map clues; /* by location */
};

struct member {
	struct group *group;
	int32_t tid;
	struct thread_times *thread;
};

uint64_t thread_time(const struct thread_times *thread, unsigned int activities)
{
	uint64_t sum = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum += activities & 1U << activity ? thread->times[activity] : 0;
	return sum;
}

uint32_t thread_waits(const struct thread_times *thread, unsigned int activities)
{
	uint32_t sum = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum += activities & 1U << activity ? thread->waits[activity] : 0;
	return sum;
}

double group_load(const struct evidence *evidence, const struct group *group,
		  unsigned int activities)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < group->threads->len; i++)
		sum += thread_time(group->threads->pdata[i], activities);
	return (double)sum / (double)MAX(evidence->span, 1);
}

double group_rate(const struct evidence *evidence, const struct group *group, enum process_sum sum)
{
	uint64_t total = 0;

	for (size_t i = 0; i < group->processes->len; i++)
		total += ((const struct process_row *)group->processes->pdata[i])->total.sums[sum];
	return (double)total * NSEC_PER_SEC / (double)MAX(evidence->resources->span, 1);
}

/* The resources miss short-lived processes, and samples may miss the kernel. */
double group_cores(const struct evidence *evidence, const struct group *group)
{
	double sampled = group_load(evidence, group, DOING_ON_CPU);

	if (evidence->sees_kernel)
		return sampled;
	return MAX(sampled, group_rate(evidence, group, PROCESS_RUNTIME) / NSEC_PER_SEC);
}

const struct process_row *group_find_limited(const struct group *group,
					     const struct cgroup_limit *limit)
{
	for (size_t i = 0; i < group->processes->len; i++) {
		const struct process_row *row = group->processes->pdata[i];

		if (row->limits[limit->kind] == limit)
			return row;
	}
	return NULL;
}

static void release_name(void *name)
{
	if (name)
		g_ref_string_release(name);
}

static void place_clear(void *data)
{
	struct place *place = data;

	release_name(place->function);
	release_name(place->callee);
}

static void group_free(void *data)
{
	struct group *group = data;

	release_name(group->comm);
	release_name(group->cgroup);
	g_ptr_array_unref(group->threads);
	g_array_unref(group->places);
	g_array_unref(group->cpus);
	g_ptr_array_unref(group->processes);
	g_free(group);
}

struct group *evidence_add_group(struct evidence *evidence, const char *comm, const char *cgroup)
{
	struct group *group = g_new(struct group, 1);

	*group = (struct group){
		.comm = g_ref_string_new_intern(comm),
		.cgroup = cgroup ? g_ref_string_new_intern(cgroup) : NULL,
		.threads = g_ptr_array_new_with_free_func(g_free),
		.places = g_array_new(false, false, sizeof(struct place)),
		.cpus = g_array_new(false, true, sizeof(struct cpu_times)),
		.processes = g_ptr_array_new(),
	};
	g_array_set_clear_func(group->places, place_clear);
	g_ptr_array_add(evidence->groups, group);
	return group;
}

struct evidence *evidence_new(struct resource_table *resources)
{
	struct evidence *evidence = g_new(struct evidence, 1);

	*evidence = (struct evidence){ g_ptr_array_new_with_free_func(group_free), resources,
				       .span = resources->span };
	return evidence;
}

static guint group_hash(const void *key)
{
	const struct group *group = key;

	return hash_word((uintptr_t)group->comm * 31 + (uintptr_t)group->cgroup);
}

static gboolean group_equal(const void *left, const void *right)
{
	const struct group *one = left, *other = right;

	return one->comm == other->comm && one->cgroup == other->cgroup;
}

static struct group *find_group(struct gathering *gathering, const char *comm, const char *cgroup)
{
	g_autoptr(GRefString) name = g_ref_string_new_intern(comm);
	g_autoptr(GRefString) path =
		cgroup && *cgroup == '/' ? g_ref_string_new_intern(cgroup) : NULL;
	struct group *group =
		g_hash_table_lookup(gathering->groups, &(struct group){ name, .cgroup = path });

	if (group)
		return group;
	group = evidence_add_group(gathering->evidence, name, path);
	g_hash_table_add(gathering->groups, group);
	return group;
}

static guint member_hash(const void *key)
{
	const struct member *member = key;

	return hash_word((uintptr_t)member->group + (uint32_t)member->tid);
}

static gboolean member_equal(const void *left, const void *right)
{
	const struct member *one = left, *other = right;

	return one->group == other->group && one->tid == other->tid;
}

static struct member *find_member(struct gathering *gathering, const struct task *task)
{
	const char *cgroup = g_hash_table_lookup(gathering->cgroups, GINT_TO_POINTER(task->pid));
	struct member key = { find_group(gathering, task_process_comm(task),
					 cgroup ?: task->cgroup),
			      .tid = task->tid };
	struct member *member = g_hash_table_lookup(gathering->threads, &key);

	if (member)
		return member;
	key.thread = g_new(struct thread_times, 1);
	*key.thread = (struct thread_times){ task->pid, .tid = task->tid };
	g_ptr_array_add(key.group->threads, key.thread);
	member = g_memdup2(&key, sizeof(key));
	g_hash_table_add(gathering->threads, member);
	return member;
}

static void **slot_at(GPtrArray *array, unsigned int index)
{
	if (index >= array->len)
		g_ptr_array_set_size(array, (int)index + 1);
	return &array->pdata[index];
}

static const char *wait_name(struct gathering *gathering, const struct entry *entry)
{
	const struct scan *scan = &gathering->scan;
	void **name = slot_at(gathering->wait_names, entry->payload);

	if (!*name)
		*name = event_decoders_value(scan->decoders,
					     scan->symbols->epoch->payloads[entry->payload], "wait",
					     scan->symbols->cache);
	return *name;
}

static char *name_of(const struct location *location)
{
	return location && location->name_status == NAME_FOUND
		       ? g_ref_string_acquire(location->symbol)
		       : NULL;
}

static uint32_t add_place(struct gathering *gathering, const struct member *member,
			  const struct entry *entry)
{
	struct epoch_symbols *symbols = gathering->scan.symbols;
	unsigned int clues = stack_clues(symbols, entry->stack, &gathering->clues);
	struct application_frame own = application_frame_find(symbols, entry->stack);
	struct place place = { .thread = member->thread };

	if (!own.location && own.node != NODE_ROOT) {
		place.function = name_of(node_location(symbols, own.node));
	} else if ((place.function = name_of(own.location))) {
		place.callee = name_of(own.callee);
		place.in_application = true;
	} else {
		/* Of a stripped program, what it called is the most that can be told. */
		place.function = name_of(own.callee);
	}
	if (gathering->scan.parts.has_waits)
		place.activity = activity_of_wait(clues, wait_name(gathering, entry));
	else
		place.activity =
			activity_of_sample(clues, epoch_symbols_comm(symbols, entry->task));
	member->thread->is_kernel_thread |= !!(clues & CLUE(KERNEL_THREAD));
	return g_array_append_val(member->group->places, place)->len - 1;
}

struct cpu_times *group_cpu_times(struct group *group, uint16_t cpu)
{
	if (cpu >= group->cpus->len)
		g_array_set_size(group->cpus, cpu + 1);
	return &g_array_index(group->cpus, struct cpu_times, cpu);
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct gathering *gathering = (struct gathering *)scan;
	const struct task *task = &scan->symbols->epoch->tasks[entry->task];
	uint64_t time = scan->parts.has_waits ? entry->weight : entry->cpu_time;
	struct member **member = (struct member **)slot_at(gathering->tasks, entry->task);
	struct place *place;
	uint32_t *index;

	if (task->pid == gathering->own_pid)
		return;
	if (!*member)
		*member = find_member(gathering, task);
	index = index_map_at(&scan->memo, (uint64_t)entry->task << 48 |
						  (uint64_t)entry->payload << 32 | entry->stack);
	if (*index == INDEX_NONE)
		*index = add_place(gathering, *member, entry);
	place = &g_array_index((*member)->group->places, struct place, *index);
	place->time += time;
	(*member)->thread->times[place->activity] += time;
	if (scan->parts.has_waits)
		(*member)->thread->waits[place->activity] += entry->samples;
	/* A recording may not tell the CPU. */
	if ((int16_t)entry->cpu < 0)
		return;
	if (!scan->parts.has_waits)
		group_cpu_times((*member)->group, entry->cpu)->ran += time;
	else if (place->activity == ACTIVITY_QUEUED)
		group_cpu_times((*member)->group, entry->cpu)->queued += time;
}

static void leave_epoch(struct scan *scan, bool whole G_GNUC_UNUSED)
{
	struct gathering *gathering = (struct gathering *)scan;

	g_ptr_array_set_size(gathering->tasks, 0);
	g_ptr_array_set_size(gathering->wait_names, 0);
	index_map_reset(&gathering->clues);
}

/* Returns the span of the range. */
static uint64_t scan_event(struct gathering *gathering, struct history *history, struct query query,
			   const struct event_info *event)
{
	struct totals totals = {};

	query.event = event->index;
	query.filter.show_idle = event->has_waits;
	gathering->scan = (struct scan){ &query, &totals, add_entry, .leave = leave_epoch };
	scan_run(&gathering->scan, history);
	gathering->scan = (struct scan){};
	return totals.span;
}

static void add_processes(struct gathering *gathering, const struct history *history,
			  const struct query *query)
{
	const struct resource_table *resources = gathering->evidence->resources;
	const struct scan scan = { query, .host = history->host ?: NAME_UNKNOWN };

	for (size_t i = 0; i < resources->process_count; i++) {
		const struct process_resources *process = &resources->processes[i].total;
		const struct task task = { process->pid, process->pid, process->comm,
					   .cgroup = process->cgroup };

		if (process->pid == gathering->own_pid)
			gathering->evidence->own_cores = (double)process->sums[PROCESS_RUNTIME] /
							 (double)MAX(resources->span, 1);
		if (!process->is_target || process->pid == gathering->own_pid ||
		    !scan_task_passes(&scan, &task))
			continue;
		g_hash_table_insert(gathering->cgroups, GINT_TO_POINTER(task.pid), task.cgroup);
		g_ptr_array_add(find_group(gathering, task.comm, task.cgroup)->processes,
				&resources->processes[i]);
	}
}

void thread_discount_wake_ups(struct thread_times *thread, double busy)
{
	uint32_t sleeps = thread_waits(thread, DOING_ANYTHING & ~DOING(QUEUED));

	if ((double)thread->times[ACTIVITY_QUEUED] >= (1 - busy) * sleeps * WAKE_UP_TIME)
		return;
	thread->times[ACTIVITY_OTHER] += thread->times[ACTIVITY_QUEUED];
	thread->times[ACTIVITY_QUEUED] = 0;
}

static bool waits_on_socket(const struct evidence *evidence, const struct thread_times *thread)
{
	const unsigned int activities = DOING(RECEIVE) | DOING(POLL);

	return (double)thread_time(thread, activities) >= PEER_SHARE * (double)evidence->span &&
	       (evidence->chosen || thread_repeats(thread, activities));
}

static int compare_reads(const void *left, const void *right)
{
	return compare_u64_descending(
		&(*(struct thread_times *const *)left)->times[ACTIVITY_RECEIVE],
		&(*(struct thread_times *const *)right)->times[ACTIVITY_RECEIVE]);
}

/* Threads past the limit are taken for a server's, as nearly all of so many are. */
static void find_peers(GPtrArray *threads, bool reads_memory)
{
	g_autoptr(GArray) peers = g_array_new(false, false, sizeof(struct socket_peer));

	g_ptr_array_sort(threads, compare_reads);
	for (size_t i = 0; i < threads->len; i++) {
		struct thread_times *thread = threads->pdata[i];
		struct socket_peer peer = { thread->pid, thread->tid,
					    .polls = thread->times[ACTIVITY_POLL] >
						     thread->times[ACTIVITY_RECEIVE] };

		thread->peer.role = PEER_CLIENT;
		if (i < PEERS_MAX)
			g_array_append_val(peers, peer);
	}
	peers_look_up(peers, reads_memory);
	for (size_t i = 0; i < peers->len; i++)
		((struct thread_times *)threads->pdata[i])->peer =
			g_array_index(peers, struct socket_peer, i);
}

static void finish_threads(struct evidence *evidence, const struct settings *settings, bool live)
{
	g_autoptr(GPtrArray) on_sockets = g_ptr_array_new();

	for (size_t i = 0; i < evidence->groups->len; i++) {
		const struct group *group = evidence->groups->pdata[i];

		for (size_t j = 0; j < group->threads->len; j++) {
			thread_discount_wake_ups(group->threads->pdata[j],
						 evidence->resources->busy);
			if (live && waits_on_socket(evidence, group->threads->pdata[j]))
				g_ptr_array_add(on_sockets, group->threads->pdata[j]);
		}
	}
	find_peers(on_sockets, settings->symbols.runtimes != RUNTIMES_OFF);
}

/* Moves the start of the range up to `since`, unless nothing would be left of it. */
static void narrow(struct query *query, const struct history *history, uint64_t since)
{
	const GList *first = history_seek(history, MAX(query->from, since));

	if (first && ((const struct slice *)first->data)->end <= query->to)
		query->from = MAX(query->from, since);
}

static void add_samples(struct gathering *gathering, struct history *history,
			const struct event_info *events, struct query query)
{
	const struct event_info *clock = NULL, *waits = NULL;
	struct evidence *evidence = gathering->evidence;

	for (const struct event_info *event = events; event < events + events->run->event_count;
	     event++) {
		if (!clock && event->tells_cpu_time && !event->has_waits)
			clock = event;
		if (!waits && event->has_waits && !event->is_sum)
			waits = event;
	}
	evidence->has_waits = waits;
	narrow(&query, history, events->status->stacks_since);
	if (clock) {
		evidence->span = scan_event(gathering, history, query, clock);
		evidence->sees_kernel =
			event_decoders_parts(history->decoders, clock->index).sees_all_time;
	}
	if (evidence->has_waits)
		evidence->span = scan_event(gathering, history, query, waits);
}

static void describe_target(struct evidence *evidence, const struct event_info *events,
			    const struct query *query)
{
	const struct target_settings *target = &events->run->settings->target;
	const struct machine_resources *machine = &evidence->resources->machine;
	bool zoomed = query->filter.comms;

	for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
		zoomed |= !!query->zoom[key];
	evidence->cpus = events->status->cpus;
	evidence->chosen = zoomed || target->cgroup || !events->run->cpu_wide;
	if (zoomed || target->has_uid || (target->cpus && target->cpus->len))
		return;
	if (target->cgroup)
		evidence->pressure = &machine->target_pressure;
	else if (events->run->cpu_wide)
		evidence->pressure = &machine->pressure;
}

struct evidence *evidence_gather(struct history *history, const struct event_info *events,
				 const struct query *query, enum findings_depth depth)
{
	struct evidence *evidence = evidence_new(query_resources(history, query->from, query->to));
	struct query tasks = { query->from, query->to, .filter.comms = query->filter.comms };
	struct gathering gathering = {
		.evidence = evidence,
		.own_pid = events->run->resolved ? -1 : getpid(),
		.groups = g_hash_table_new(group_hash, group_equal),
		.cgroups = g_hash_table_new(NULL, NULL),
		.threads = g_hash_table_new_full(member_hash, member_equal, g_free, NULL),
		.tasks = g_ptr_array_new(),
		.wait_names = g_ptr_array_new_with_free_func(release_name),
	};

	memcpy(tasks.zoom, query->zoom, sizeof(tasks.zoom));
	tasks.zoom[SORT_DSO] = NULL;
	describe_target(evidence, events, &tasks);
	add_processes(&gathering, history, &tasks);
	if (depth != FINDINGS_PLAIN)
		add_samples(&gathering, history, events, tasks);
	finish_threads(evidence, events->run->settings, depth == FINDINGS_LIVE);

	g_hash_table_unref(gathering.groups);
	g_hash_table_unref(gathering.cgroups);
	g_hash_table_unref(gathering.threads);
	g_ptr_array_unref(gathering.tasks);
	g_ptr_array_unref(gathering.wait_names);
	index_map_clear(&gathering.clues);
	return evidence;
}

void evidence_free(struct evidence *evidence)
{
	g_ptr_array_unref(evidence->groups);
	resource_table_free(evidence->resources);
	g_free(evidence);
}
