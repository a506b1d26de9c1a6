#include "mmap_ring/sampler.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "mmap_ring/bpf/program_events.h"
#include "mmap_ring/open/counter_times.h"
#include "mmap_ring/open/evlist.h"
#include "mmap_ring/open/fd_budget.h"
#include "mmap_ring/open/on_demand_stacks.h"
#include "mmap_ring/open/task_filter.h"
#include "mmap_ring/open/tracepoint_filter.h"
#include "mmap_ring/open/user_scan.h"
#include "mmap_ring/sys/cgroup.h"
#include "mmap_ring/sys/cpu_hotplug.h"

/*
 * inherit_event() copies an event's state before it adds the child to the event's list. So a child
 * can miss a change of level, and run with two levels enabled or none. ktop therefore repeats each
 * change, at growing intervals.
 */
#define FIRST_REPEAT NSEC_PER_MSEC
#define LAST_REPEAT (500 * NSEC_PER_MSEC)

#define PIDFDS_MAX 64

struct sink {
	record_handler *handle;
	void *context;
};

struct program_use {
	struct sample_program *attached; /* or NULL */
	struct program_events *first,
		*on_demand; /* of each event set, once it has had the program */
	struct sink next;
};

struct sampler {
	struct machine machine;
	struct hotplug hotplug;
	struct evlist evlist;
	const struct plan *plan; /* of the first event */
	struct event_set first;
	struct on_demand_stacks on_demand;
	struct event_set *active;    /* the one that takes the samples */
	struct ring_reader *readers; /* of both event sets */
	struct merge *merge;
	struct task_filter *filter; /* or NULL */
	struct user_scan users;	    /* has a plan if it is in use */
	struct sink watched;	    /* where records go after `users` */
	GArray *hung_up; /* with `users`: descriptors of exited targets, yet to be closed */
	GArray *pidfds;
	struct task_set probed; /* where probes are on tasks; else it has no tables */
	struct program_use program;
	struct counter_times counter_times;
	uint64_t stacks_since; /* when the on-demand stacks took over; or 0 */
	uint64_t drained;
	struct sampling sampling;
	char *cgroup_mount;
	int epoll;
	unsigned int living; /* exit watches that have not hung up */
	unsigned int level;
	uint64_t level_set_at;
	uint64_t repeat_at; /* 0: never */
};

/* An exit record wakes nobody, so a filtered run would go on for a moment past its target. */
static void watch_exits(struct sampler *sampler)
{
	const GArray *pids = task_filter_processes(sampler->filter);

	for (unsigned int i = 0; i < MIN(pids->len, PIDFDS_MAX); i++) {
		int fd = syscall(SYS_pidfd_open, g_array_index(pids, pid_t, i), 0);
		struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.fd = fd };

		if (fd < 0)
			continue;
		g_array_append_val(sampler->pidfds, fd);
		epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, fd, &event);
	}
}

static bool watch_all(struct sampler *sampler, GError **error)
{
	const GArray *exit_watches = sampler->first.perf_fds.exit_watches;

	sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll < 0)
		return errno_error(error, errno, "cannot watch the rings: %s", g_strerror(errno));
	if (!event_set_watch(&sampler->first, sampler->epoll, error))
		return false;
	if (sampler->plan->scope != SCOPE_TASKS && !targets_follow_user(sampler->plan))
		return true;
	if (sampler->filter && sampler->plan->scope == SCOPE_TASKS)
		watch_exits(sampler);
	for (; sampler->living < exit_watches->len; sampler->living++)
		if (!event_set_watch_fd(
			    sampler->epoll,
			    g_array_index(exit_watches, struct exit_watch, sampler->living).fd,
			    error))
			return false;
	return true;
}

static void report_denied(struct sampler *sampler)
{
	unsigned int denied = sampler->first.perf_fds.denied;
	g_autofree char *clause = g_strdup_printf(
		"%u of the user's threads may not be traced, and are left out", denied);

	if (denied && sampler->plan->scope == SCOPE_USER)
		evlist_add_shortfall(&sampler->evlist, clause);
}

static void describe(struct sampler *sampler)
{
	const struct plan *plan = sampler->plan;

	if (plan->attrs[ROLE_SAMPLES].sample_type & PERF_SAMPLE_CGROUP)
		sampler->cgroup_mount = cgroup_find_mount(sampler->machine.kernel);
	sampler->sampling = (struct sampling){
		.events = sampler->evlist.events,
		.event_count = sampler->evlist.count,
		.kernel = sampler->evlist.kernel,
		.cpu_wide = plan_is_cpu_wide(plan) && !plan->filtered,
		.filtered = plan->filtered,
		.cgroup_mount = sampler->cgroup_mount,
		.all_ksymbols = plan_is_cpu_wide(plan) && plan->attrs[ROLE_TRACKING].ksymbol,
		.has_outside_switches = sampler->evlist.has_outside_switches,
		.traces_mremap = sampler->evlist.traces_mremap,
		.waking_offset = sampler->evlist.waking_offset,
		.shortfall = sampler->evlist.shortfall,
	};
}

static bool set_up(struct sampler *sampler, const struct kernel *kernel,
		   const struct settings *settings, const char *events, pid_t command,
		   GError **error)
{
	const struct machine *machine = &sampler->machine;
	struct evlist *evlist = &sampler->evlist;
	g_autofree char *why_filtered = NULL;

	if (!machine_read(&sampler->machine, kernel, settings->target.cpus, error) ||
	    !evlist_read(evlist, settings, events, machine, error))
		return false;
	hotplug_init(&sampler->hotplug, machine);
	/* A ring and an event for each role and CPU, at the least; and a pin for each event. */
	fd_budget_make_room(
		kernel,
		2 * (ROLE_COUNT + 4 * settings->event.off_cpu + 2 * settings->event.memory) *
				machine->cpu_count +
			evlist->asked->count - 1);
	why_filtered = fd_budget_choose_filter(evlist);
	if (!evlist_resolve(evlist, error))
		return false;
	if (why_filtered)
		evlist_add_shortfall(evlist, why_filtered);
	sampler->plan = ring_groups_first_plan(&evlist->groups);
	if (evlist->filtered &&
	    !(sampler->filter = task_filter_new(sampler->plan, evlist->count, error)))
		return false;
	sampler->readers = g_new0(struct ring_reader,
				  2 * (size_t)cpu_rings_max_count(machine, evlist->groups.count));
	return cpu_rings_open(&sampler->first.rings, &evlist->groups, sampler->readers, error) &&
	       perf_fds_open(&sampler->first.perf_fds, &sampler->first.rings,
			     on_demand_stacks_reserve(&sampler->on_demand, &evlist->groups),
			     command, error) &&
	       watch_all(sampler, error);
}

struct sampler *sampler_open_on(const struct kernel *kernel, const struct settings *settings,
				const char *events, pid_t command, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->epoll = -1;
	sampler->hung_up = g_array_new(false, false, sizeof(int));
	sampler->pidfds = g_array_new(false, false, sizeof(int));
	sampler->active = &sampler->first;
	if (!set_up(sampler, kernel, settings, events, command, error)) {
		sampler_close(sampler);
		return NULL;
	}
	sampler->merge = merge_new(sampler->readers, sampler->first.rings.count);
	sampler->counter_times.surplus = g_new0(uint64_t, sampler->evlist.count);
	report_denied(sampler);
	describe(sampler);
	return sampler;
}

struct sampler *sampler_open(const struct settings *settings, const char *events, pid_t command,
			     GError **error)
{
	return sampler_open_on(&kernel_linux, settings, events, command, error);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->epoll >= 0)
		close(sampler->epoll);
	for (unsigned int i = 0; i < sampler->pidfds->len; i++)
		close(g_array_index(sampler->pidfds, int, i));
	g_array_unref(sampler->pidfds);
	g_array_unref(sampler->hung_up);
	user_scan_clear(&sampler->users);
	task_set_clear(&sampler->probed);
	task_filter_free(sampler->filter);
	merge_free(sampler->merge);
	program_events_free(sampler->program.first);
	program_events_free(sampler->program.on_demand);
	on_demand_stacks_clear(&sampler->on_demand);
	event_set_close(&sampler->first);
	g_free(sampler->readers);
	g_free(sampler->counter_times.surplus);
	evlist_clear(&sampler->evlist);
	hotplug_clear(&sampler->hotplug);
	machine_clear(&sampler->machine);
	g_free(sampler->cgroup_mount);
	g_free(sampler);
}

const struct sampling *sampler_describe(const struct sampler *sampler)
{
	return &sampler->sampling;
}

const GArray *sampler_processes(const struct sampler *sampler)
{
	return sampler->filter ? task_filter_processes(sampler->filter)
			       : sampler->first.perf_fds.processes;
}

static void switch_samples(struct sampler *sampler, unsigned int level)
{
	perf_fds_switch(&sampler->active->perf_fds, ROLE_SAMPLES, level);
	if (sampler->active != &sampler->first)
		perf_fds_switch(&sampler->first.perf_fds, ROLE_SAMPLES, PERF_FDS_OFF);
}

static void list_probed(struct sampler *sampler)
{
	const struct plan *plan = sampler->plan;
	g_autoptr(GArray) targets = NULL;

	if (!plan->settings->probes.specs || plan_is_cpu_wide(plan))
		return;
	task_set_init(&sampler->probed, !plan->settings->target.no_inherit);
	targets = targets_list(plan,
			       plan->scope == SCOPE_COMMAND
				       ? g_array_index(sampler_processes(sampler), pid_t, 0)
				       : 0,
			       NULL);
	for (unsigned int i = 0; targets && i < targets->len; i++)
		task_set_add(&sampler->probed, &g_array_index(targets, struct target, i),
			     clock_now());
}

/* The tracking events started before these, and that is no time without a counter. */
static void restart_counter_times(struct sampler *sampler)
{
	if (!plan_is_cpu_wide(sampler->plan))
		g_array_unref(sampler_read_counter_times(sampler, false));
}

void sampler_start(struct sampler *sampler)
{
	/* The command's exec enables its events, but the wake-ups are CPU-wide. */
	if (sampler->plan->scope == SCOPE_COMMAND) {
		sampler_pause_event(sampler, EVENT_WAKINGS, false);
		list_probed(sampler);
		return;
	}
	perf_fds_switch(&sampler->first.perf_fds, ROLE_TRACKING, 0);
	list_probed(sampler);
	if (sampler->filter)
		task_filter_start(sampler->filter);
	else if (targets_follow_user(sampler->plan))
		user_scan_start(&sampler->users, sampler->plan, sampler_processes(sampler));
	switch_samples(sampler, sampler->level);
	restart_counter_times(sampler);
}

void sampler_stop(struct sampler *sampler)
{
	sampler->repeat_at = 0;
	switch_samples(sampler, PERF_FDS_OFF);
	perf_fds_switch(&sampler->first.perf_fds, ROLE_TRACKING, PERF_FDS_OFF);
}

const struct dump_levels *sampler_dump_levels(const struct sampler *sampler)
{
	return &sampler->active->perf_fds.dump_levels;
}

void sampler_prepare_level(struct sampler *sampler, unsigned int level)
{
	perf_fds_overlap(&sampler->active->perf_fds, level);
}

void sampler_set_level(struct sampler *sampler, unsigned int level, uint64_t now)
{
	sampler->level = level;
	sampler->level_set_at = now;
	sampler->repeat_at = plan_is_cpu_wide(sampler->plan) ? 0 : now + FIRST_REPEAT;
	cpu_rings_set_level(&sampler->active->rings, &sampler_dump_levels(sampler)->levels[level],
			    now);
	switch_samples(sampler, level);
}

void sampler_pause_event(struct sampler *sampler, uint16_t event, bool paused)
{
	struct event_set *set = event == EVENT_WAITS ? sampler->active : &sampler->first;

	if (event == EVENT_WAITS)
		set->perf_fds.waits_paused = paused;
	else
		set->perf_fds.wakings_paused = paused;
	perf_fds_switch_event(&set->perf_fds, event, paused ? PERF_FDS_OFF : sampler->level);
}

static const struct plan *find_plan(const struct sampler *sampler, uint16_t event)
{
	const struct ring_groups *groups = &sampler->evlist.groups;

	for (const struct ring_group *group = groups->list; group < groups->list + groups->count;
	     group++)
		for (unsigned int i = 0; i < group->count; i++)
			if (group->plans[i].index == event)
				return &group->plans[i];
	g_assert_not_reached();
}

void sampler_close_probe(struct sampler *sampler, uint16_t event)
{
	const struct event *probe = &find_plan(sampler, event)->event;

	perf_fds_close_probe(&sampler->first.perf_fds, event);
	perf_fds_close_probe(&sampler->on_demand.set.perf_fds, event);
	/* A kprobe is armed for all tasks, and so its pin would keep it in. */
	if (!sampler->plan->settings->probes.binary && filter_probe_name(probe))
		tracepoint_pins_drop(&sampler->evlist.pins, probe);
}

static int reopen_on_tasks(struct sampler *sampler, uint16_t event)
{
	g_autoptr(GList) threads = g_hash_table_get_values(sampler->probed.threads);

	for (const GList *link = threads; link; link = link->next) {
		struct member_thread *thread = link->data;
		int code = thread->sampled ? perf_fds_reopen_probe(&sampler->active->perf_fds,
								   event, thread->tid)
					   : 0;

		if (code && code != ESRCH && code != EACCES && code != EPERM)
			return code;
	}
	return 0;
}

int sampler_reopen_probe(struct sampler *sampler, uint16_t event)
{
	int code = sampler->probed.threads
			   ? reopen_on_tasks(sampler, event)
			   : perf_fds_reopen_probe(&sampler->active->perf_fds, event, -1);

	if (!code)
		perf_fds_switch_event(&sampler->active->perf_fds, event, sampler->level);
	return code;
}

bool sampler_follow_probed(struct sampler *sampler, const struct record *record)
{
	struct task_set *probed = &sampler->probed;

	if (!probed->threads)
		return false;
	if (record->kind == RECORD_ATTACH)
		return task_set_add(probed, &(struct target){ record->tid, record->pid, true },
				    record->time);
	if (record->kind != RECORD_FORK && record->kind != RECORD_EXIT &&
	    record->kind != RECORD_COMM)
		return false;
	return task_set_follow(probed, record) && record->kind == RECORD_FORK &&
	       task_set_samples(probed, record->pid, record->tid);
}

/* Opens the events on CPUs that have come online since the start. */
static bool catch_up(struct sampler *sampler, struct event_set *set, GError **error)
{
	const struct machine *machine = &sampler->machine;
	int code = 0;

	for (const struct cpu *cpu = machine_end(machine); cpu < machine_possible_end(machine);
	     cpu++)
		if (hotplug_is_online(&sampler->hotplug, cpu) && (!code || code == ENODEV))
			code = event_set_renew(set, cpu, sampler->epoll, PERF_FDS_OFF);
	return !code || code == ENODEV ||
	       errno_error(error, code, "cannot take stacks on a CPU that came online: %s",
			   g_strerror(code));
}

bool sampler_add_stacks(struct sampler *sampler, GError **error)
{
	struct event_set *set = &sampler->on_demand.set;
	struct ring_reader *readers = sampler->readers + sampler->first.rings.count;
	bool opened = on_demand_stacks_open(&sampler->on_demand, &sampler->evlist.groups, readers,
					    error) &&
		      event_set_watch(set, sampler->epoll, error) && catch_up(sampler, set, error);

	reserved_events_close(&sampler->on_demand.reserved);
	sampler->first.perf_fds.reserved = NULL;
	set->perf_fds.waits_paused = sampler->first.perf_fds.waits_paused;
	if (opened)
		perf_fds_switch(&set->perf_fds, ROLE_SAMPLES, 0);
	else
		event_set_close(set);
	return opened;
}

static struct program_events **active_program_events(struct sampler *sampler)
{
	return sampler->stacks_since ? &sampler->program.on_demand : &sampler->program.first;
}

void sampler_attach_program(struct sampler *sampler, struct sample_program *program)
{
	struct program_events **events = active_program_events(sampler);

	sampler->program.attached = program;
	*events = *events ?: program_events_new(program, sampler->active);
	program_events_attach(*events, sampler->merge);
}

void sampler_detach_program(struct sampler *sampler, record_handler *handle, void *context)
{
	/* Closing the old events would drop their counts of losses. */
	sampler_count_losses(sampler, handle, context);
	sampler->program.attached = NULL;
	program_events_detach(*active_program_events(sampler), sampler->level);
}

void sampler_set_task_count(struct sampler *sampler, unsigned int count)
{
	program_events_set_tasks(*active_program_events(sampler), count);
}

void sampler_supplement_thread(struct sampler *sampler, pid_t pid, pid_t tid)
{
	program_events_supplement(*active_program_events(sampler), pid, tid,
				  sampler->first.perf_fds.next_owner++, sampler->level);
}

/* The first set stays open: its events are the exit watches, and would hang up without a ring. */
void sampler_switch_to_stacks(struct sampler *sampler, uint64_t now)
{
	cpu_rings_switch(&sampler->first.rings, &sampler->on_demand.set.rings, now);
	sampler->merge = merge_extend(sampler->merge, sampler->on_demand.set.rings.count);
	sampler->active = &sampler->on_demand.set;
	sampler->stacks_since = now;
	if (sampler->program.attached)
		sampler_attach_program(sampler, sampler->program.attached);
	sampler_set_level(sampler, 0, now);
	restart_counter_times(sampler);
}

static void repeat_level_change(struct sampler *sampler, uint64_t now)
{
	uint64_t age = now - sampler->level_set_at;

	sampler->repeat_at = age < LAST_REPEAT ? now + 4 * age : 0;
	switch_samples(sampler, sampler->level);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll;
}

/* Polling clears a wake-up, but POLLHUP stays set, so that descriptor must leave the epoll set. */
static void take_wake_ups(struct sampler *sampler)
{
	struct epoll_event events[64];
	bool more = true;

	while (more) {
		int count = epoll_wait(sampler->epoll, events, G_N_ELEMENTS(events), 0);

		more = false;
		for (int i = 0; i < count; i++) {
			if (!(events[i].events & (EPOLLHUP | EPOLLERR)))
				continue;
			epoll_ctl(sampler->epoll, EPOLL_CTL_DEL, events[i].data.fd, NULL);
			sampler->living--;
			if (sampler->users.plan)
				g_array_append_val(sampler->hung_up, events[i].data.fd);
			more = count == G_N_ELEMENTS(events);
		}
	}
}

static void pass_to_user_scan(void *context, const struct record *record)
{
	struct sampler *sampler = context;

	user_scan_follow(&sampler->users, record);
	sampler->watched.handle(sampler->watched.context, record);
}

static void pass_to_program_events(void *context, const struct record *record)
{
	const struct sampler *sampler = context;
	const struct program_use *program = &sampler->program;
	bool has_stacks = sampler->stacks_since && record->time >= sampler->stacks_since;
	struct program_events *events = has_stacks ? program->on_demand : program->first;

	if (!events || program_events_follow(events, record))
		program->next.handle(program->next.context, record);
}

static struct sink route_by_task(struct sampler *sampler, record_handler *handle, void *context)
{
	sampler->watched = (struct sink){ handle, context };
	if (sampler->users.plan)
		return (struct sink){ pass_to_user_scan, sampler };
	if (!sampler->filter)
		return sampler->watched;
	task_filter_begin(sampler->filter, handle, context);
	return (struct sink){ task_filter_handle, sampler->filter };
}

/* Where the rings' records go on their way to `handle`. */
static struct sink route(struct sampler *sampler, record_handler *handle, void *context)
{
	sampler->program.next = route_by_task(sampler, handle, context);
	if (sampler->program.attached && !plan_is_cpu_wide(sampler->plan))
		return (struct sink){ pass_to_program_events, sampler };
	return sampler->program.next;
}

void sampler_drain(struct sampler *sampler, uint64_t until, record_handler *handle, void *context)
{
	struct sink sink = route(sampler, handle, context);

	if (sampler->repeat_at && until >= sampler->repeat_at)
		repeat_level_change(sampler, until);
	take_wake_ups(sampler);
	merge_drain(sampler->merge, until, sink.handle, sink.context);
	if (sampler->filter)
		task_filter_end(sampler->filter, until);
	sampler->drained = until;
}

bool sampler_time_running(const struct sampler *sampler, const GArray *cpus, uint64_t *time)
{
	return perf_fds_time_running(&sampler->first.perf_fds, cpus, time);
}

bool sampler_has_counters(const struct sampler *sampler)
{
	const struct ring_groups *groups = &sampler->evlist.groups;

	for (unsigned int i = 0; i < groups->count; i++)
		if (event_is_hardware(&groups->list[i].plans->event))
			return true;
	return false;
}

GArray *sampler_read_counter_times(struct sampler *sampler, bool tasks_ended)
{
	return counter_times_read(&sampler->counter_times, &sampler->first.perf_fds,
				  &sampler->active->perf_fds, sampler->level, tasks_ended);
}

void sampler_count_losses(struct sampler *sampler, record_handler *handle, void *context)
{
	struct sink sink = route(sampler, handle, context);

	if (*active_program_events(sampler))
		program_events_count_losses(*active_program_events(sampler), sampler->merge,
					    sink.handle, sink.context);
	event_set_count_losses(&sampler->first, sampler->merge, sampler->evlist.count, sink.handle,
			       sink.context);
	event_set_count_losses(&sampler->on_demand.set, sampler->merge, sampler->evlist.count,
			       sink.handle, sink.context);
}

/* Returns 0 or an errno. */
static int renew(struct sampler *sampler, const struct cpu *cpu)
{
	bool has_stacks = sampler->active != &sampler->first;
	int code = event_set_renew(&sampler->first, cpu, sampler->epoll,
				   has_stacks ? PERF_FDS_OFF : sampler->level);

	return code || !has_stacks
		       ? code
		       : event_set_renew(sampler->active, cpu, sampler->epoll, sampler->level);
}

void sampler_follow_cpus(struct sampler *sampler, uint64_t now, record_handler *handle,
			 void *context)
{
	g_autoptr(GPtrArray) arrivals = hotplug_poll(&sampler->hotplug, now);

	for (unsigned int i = 0; arrivals && i < arrivals->len; i++) {
		const struct cpu *cpu = arrivals->pdata[i];
		struct sink sink = route(sampler, handle, context);
		int code;

		/* Closing the old events would drop their counts of losses. */
		sampler_count_losses(sampler, handle, context);
		code = renew(sampler, cpu);
		if (*active_program_events(sampler))
			program_events_renew(*active_program_events(sampler), cpu);
		if (sampler->program.attached)
			sampler_attach_program(sampler, sampler->program.attached);
		if (code == ENODEV)
			hotplug_retry(&sampler->hotplug, cpu);
		else if (code)
			g_message("CPU %d has come online, but cannot be sampled: %s", cpu->number,
				  g_strerror(code));
		else if (!plan_is_cpu_wide(sampler->plan) && cpu >= machine_end(&sampler->machine))
			g_message(
				"CPU %d has come online, and what runs there is not sampled; start ktop again, or use -a or -G",
				cpu->number);
		else
			g_info("CPU %d has come online", cpu->number);
		event_set_report_gap(&sampler->first, cpu, sampler->merge, sink.handle,
				     sink.context);
	}
}

/* A user's processes keep coming, so the events of those that have gone must be closed. */
static void close_hung_up(struct sampler *sampler)
{
	const GArray *exit_watches = sampler->first.perf_fds.exit_watches;

	for (unsigned int i = exit_watches->len; sampler->hung_up->len && i--;) {
		struct exit_watch exit_watch = g_array_index(exit_watches, struct exit_watch, i);

		if (!ids_have(sampler->hung_up, exit_watch.fd))
			continue;
		perf_fds_remove(&sampler->first.perf_fds, exit_watch.owner, exit_watch.owner);
		if (sampler->active != &sampler->first)
			perf_fds_remove(&sampler->active->perf_fds, exit_watch.owner,
					exit_watch.owner);
	}
	g_array_set_size(sampler->hung_up, 0);
}

uint64_t sampler_follow_tasks(struct sampler *sampler, record_handler *handle, void *context)
{
	const struct live_events events = { &sampler->first.perf_fds, &sampler->active->perf_fds,
					    sampler->level, sampler->epoll };
	bool ready;

	if (sampler->filter) {
		task_filter_begin(sampler->filter, handle, context);
		task_filter_check(sampler->filter, sampler->drained);
	}
	if (!sampler->users.plan)
		return UINT64_MAX;
	ready = user_scan_is_ready(&sampler->users, sampler->drained);
	if (ready || sampler->hung_up->len)
		sampler_count_losses(sampler, handle, context);
	close_hung_up(sampler);
	if (ready)
		user_scan_attach(&sampler->users, &events, handle, context);
	return user_scan_poll(&sampler->users);
}

uint64_t sampler_take_dropped_waits(struct sampler *sampler)
{
	return sampler->filter ? task_filter_take_dropped_waits(sampler->filter) : 0;
}

bool sampler_targets_ended(const struct sampler *sampler)
{
	/* With probes, the exit watches are tracking events, which unsampled children inherit. */
	if (sampler->plan->scope == SCOPE_TASKS && sampler->probed.threads &&
	    !sampler->probed.inherits && !sampler->probed.sampled)
		return true;
	return sampler->plan->scope == SCOPE_TASKS &&
	       (sampler->filter ? task_filter_is_empty(sampler->filter) : !sampler->living);
}
