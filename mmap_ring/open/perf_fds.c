#include "mmap_ring/open/perf_fds.h"

#include <errno.h>
#include <unistd.h>

#include "config/base/id_list.h"
#include "mmap_ring/open/fd_budget.h"
#include "mmap_ring/open/try_open.h"
#include "mmap_ring/sys/cgroup.h"

/* How often and how long to chase targets that keep starting threads. */
#define MAX_ATTEMPTS 8
#define MAX_ATTEMPT_TIME (G_USEC_PER_SEC / 2)

#define COUNTS_MAX 4

/* What an event is opened on. */
struct open_target {
	pid_t pid; /* -1 for a whole CPU; a descriptor for a cgroup */
	unsigned long flags;
	unsigned int owner;
	bool running; /* it is past its exec, even if it is the command */
	bool supplement;
	bool only_tracks;
};

static void fit_dump_levels(struct perf_fds *perf_fds, uint64_t targets)
{
	struct reserved_events *reserved = perf_fds->reserved;

	perf_fds->dump_levels = perf_fds->rings->dump_levels;
	fd_budget_fit_dump_levels(perf_fds->rings, targets, &perf_fds->dump_levels, false);
	if (!reserved)
		return;
	reserved->dump_levels = ring_groups_dump_levels(reserved->groups);
	fd_budget_fit_dump_levels(perf_fds->rings, targets, &reserved->dump_levels, true);
	reserved->failure = reserved->dump_levels.count ? 0 : EMFILE;
}

/* Returns 0 or -errno. */
static int set_program(const struct perf_fds *perf_fds, const struct cpu_ring *ring,
		       const struct perf_fd *entry)
{
	const struct kernel *kernel = perf_fds->kernel;

	return kernel->ioctl(kernel->context, entry->fd, PERF_EVENT_IOC_SET_BPF,
			     entry->supplement ? ring->marking_program : ring->program);
}

void perf_fds_attach_program(const struct perf_fds *perf_fds, unsigned int ring)
{
	const GArray *fds = perf_fds->fds->pdata[ring];

	for (unsigned int i = 0; i < fds->len; i++)
		set_program(perf_fds, &perf_fds->rings->list[ring],
			    &g_array_index(fds, struct perf_fd, i));
}

static int add_event_fd(struct perf_fds *perf_fds, unsigned int index, struct perf_fd entry,
			const struct plan *variant, struct open_target where)
{
	const struct cpu_ring *ring = &perf_fds->rings->list[index];
	const struct kernel *kernel = perf_fds->kernel;
	int refusal;

	entry.owner = where.owner;
	entry.supplement = where.supplement;
	entry.only_tracks = where.only_tracks;
	entry.fd = plan_open(variant, ring->role, ring->cpu, where.pid, where.flags, &entry.leader);
	if (entry.fd < 0) {
		perf_fds->refused = entry.plan;
		return entry.fd;
	}
	g_array_append_val(perf_fds->fds->pdata[index], entry);
	/* Any event but a supplement is of use without the program. */
	refusal = ring->program ? set_program(perf_fds, ring, &entry) : 0;
	if (refusal && entry.supplement)
		return refusal;
	return kernel->ioctl(kernel->context, entry.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)
		       ?: entry.fd;
}

static int add_level(struct perf_fds *perf_fds, unsigned int index, const struct plan *plan,
		     unsigned int level, struct open_target where)
{
	unsigned int timers = perf_fds->rings->list[index].group ? plan_timer_count(plan) : 1;
	int fd = 0;

	for (unsigned int timer = 0; timer < timers && fd >= 0; timer++) {
		struct plan variant = plan_on_level(plan, &perf_fds->dump_levels.levels[level]);

		if (!perf_fds_are_on_cpu(perf_fds, index))
			variant.attrs[ROLE_TRACKING].read_format |= PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* The kernel plants no uprobe for an event that waits for an exec. */
		variant.later_level |= where.running;
		variant.supplement = where.supplement;
		if (timers > 1)
			plan_choose_timer(&variant, timer);
		fd = add_event_fd(perf_fds, index, (struct perf_fd){ .level = level, .plan = plan },
				  &variant, where);
	}
	return fd;
}

static int add_plan(struct perf_fds *perf_fds, unsigned int index, const struct plan *plan,
		    struct open_target where)
{
	int fd = INT_MAX;

	for (unsigned int level = plan_grows(plan) ? perf_fds->dump_levels.count : 1;
	     fd >= 0 && level--;)
		if (cpu_ring_serves(&perf_fds->rings->list[index],
				    &perf_fds->dump_levels.levels[level]))
			fd = add_level(perf_fds, index, plan, level, where);
	return fd;
}

/*
 * Opens all events that write to a ring. Returns the last descriptor, which `perf_fds` owns;
 * INT_MAX if there is none; or -errno. The first level is opened last, so a child that inherits it
 * has the other levels too, and is still sampled when the dump grows.
 */
static int add_perf_fds(struct perf_fds *perf_fds, unsigned int index, struct open_target where)
{
	const struct ring_group *group = perf_fds->rings->list[index].group;
	int fd = INT_MAX;

	if (!group)
		return add_level(perf_fds, index, perf_fds->rings->plan, 0, where);
	for (const struct plan *plan = group->plans; fd >= 0 && plan < group->plans + group->count;
	     plan++) {
		int last = add_plan(perf_fds, index, plan, where);

		fd = last == INT_MAX ? fd : last;
	}
	return fd;
}

static void empty_ring(struct perf_fds *perf_fds, unsigned int ring)
{
	const struct kernel *kernel = perf_fds->kernel;
	GArray *fds = perf_fds->fds->pdata[ring];

	for (unsigned int i = 0; i < fds->len; i++) {
		const struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);

		plan_close(kernel, entry->fd, entry->leader);
	}
	g_array_set_size(fds, 0);
}

static void remove_perf_fds(struct perf_fds *perf_fds)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++)
		empty_ring(perf_fds, i);
	g_array_set_size(perf_fds->exit_watches, 0);
	if (perf_fds->processes)
		g_array_set_size(perf_fds->processes, 0);
}

static bool refuse(const struct perf_fds *perf_fds, const char *what, int id, int code,
		   GError **error)
{
	const char *cure = "";

	if (code == ENOSPC && perf_fds->refused)
		return try_open_explain(perf_fds->refused, code, error);
	if (code == EMFILE && perf_fds->rings->groups->plan_count > 1)
		cure = "; each thread takes one for each event and CPU: name fewer events, raise "
		       "`ulimit -Hn`, or sample with -a";
	else if (code == EMFILE)
		cure = "; each thread takes two for each CPU: raise `ulimit -Hn`, or sample with -a";
	else if (code == EACCES || code == EPERM)
		cure = "; it is another user's or may not be traced: run as root";
	return errno_error(error, code, "cannot sample %s %d: %s%s", what, id, g_strerror(code),
			   cure);
}

static bool is_for_all(const struct cpu_ring *ring)
{
	return ring->group && ring->group->plans->on_cpus == CPUS_ALL;
}

/* Tracking ignores the cgroup: a task may map its code first and join later. */
static struct open_target cpu_target(const struct perf_fds *perf_fds, const struct cpu_ring *ring)
{
	if (perf_fds->cgroup >= 0 && ring->role == ROLE_SAMPLES && !is_for_all(ring))
		return (struct open_target){ perf_fds->cgroup, .flags = PERF_FLAG_PID_CGROUP };
	return (struct open_target){ .pid = -1 };
}

bool perf_fds_are_on_cpu(const struct perf_fds *perf_fds, unsigned int ring)
{
	return plan_is_cpu_wide(perf_fds->rings->plan) || is_for_all(&perf_fds->rings->list[ring]);
}

int perf_fds_renew(struct perf_fds *perf_fds, unsigned int ring)
{
	int fd;

	perf_fds->former_losses[ring] = perf_fds_lost(perf_fds, ring);
	empty_ring(perf_fds, ring);
	fd = add_perf_fds(perf_fds, ring, cpu_target(perf_fds, &perf_fds->rings->list[ring]));
	return fd < 0 ? -fd : 0;
}

static bool attach_cpus(struct perf_fds *perf_fds, GError **error)
{
	fit_dump_levels(perf_fds, 1);
	for (unsigned int i = 0; i < perf_fds->rings->count; i++) {
		const struct cpu_ring *ring = &perf_fds->rings->list[i];
		struct open_target where = cpu_target(perf_fds, ring);
		int fd = ring->fd < 0 ? -ENODEV : add_perf_fds(perf_fds, i, where);

		/* The CPU is offline, and gets its events when it comes. */
		if (fd == -ENODEV)
			continue;
		if (fd == -ENOSPC && perf_fds->refused)
			return try_open_explain(perf_fds->refused, -fd, error);
		if (fd < 0 && where.flags && fd != -EMFILE)
			return errno_error(
				error, -fd,
				"cannot sample the cgroup: %s; -G needs a kernel with "
				"CONFIG_CGROUP_PERF, and some controller in the top cgroup.subtree_control",
				g_strerror(-fd));
		if (fd < 0)
			return errno_error(error, -fd, "cannot sample CPU %d: %s%s",
					   ring->cpu->number, g_strerror(-fd),
					   fd == -EMFILE ? "; raise `ulimit -Hn`" : "");
	}
	return true;
}

static void note_process(GArray *processes, pid_t pid)
{
	if (!processes->len || g_array_index(processes, pid_t, processes->len - 1) != pid)
		g_array_append_val(processes, pid);
}

int perf_fds_add(struct perf_fds *perf_fds, const struct target *target, unsigned int owner)
{
	/* A probe's events may be closed during the run, so watch a tracking event for the exit. */
	bool by_tracking = perf_fds->rings->plan->settings->probes.specs;
	bool noted = !target->sampled;
	/* Reserved events come first, so that a child that inherits any event has them too. */
	int fd = target->sampled && perf_fds->reserved
			 ? reserved_events_add(perf_fds->reserved, target->tid, owner)
			 : 0;

	for (unsigned int i = 0; i < perf_fds->rings->count && fd >= 0; i++) {
		bool samples = perf_fds->rings->list[i].role == ROLE_SAMPLES;

		if ((samples && !target->sampled) || is_for_all(&perf_fds->rings->list[i]))
			continue;
		fd = add_perf_fds(perf_fds, i,
				  (struct open_target){ .pid = target->tid,
							.owner = owner,
							.only_tracks = !target->sampled });
		if ((samples || by_tracking) && fd >= 0 && !noted)
			g_array_append_vals(perf_fds->exit_watches,
					    &(struct exit_watch){ fd, owner }, 1);
		noted |= samples || by_tracking;
	}
	return fd < 0 ? -fd : 0;
}

int perf_fds_add_supplement(struct perf_fds *perf_fds, pid_t tid, unsigned int owner,
			    unsigned int level)
{
	const struct open_target where = { tid, .owner = owner, .running = true,
					   .supplement = true };

	for (unsigned int i = 0; i < perf_fds->rings->count; i++) {
		int fd = perf_fds->rings->list[i].marking_program ? add_perf_fds(perf_fds, i, where)
								  : 0;

		if (fd < 0)
			return -fd;
	}
	perf_fds_start_from(perf_fds, owner, level);
	return 0;
}

/* The value, then the times and the losses, each if it was asked for. Returns how many. */
static int read_counts(const struct perf_fds *perf_fds, const struct perf_fd *entry,
		       uint64_t words[static COUNTS_MAX])
{
	const struct kernel *kernel = perf_fds->kernel;

	return kernel->read(kernel->context, entry->fd, words, COUNTS_MAX * sizeof(*words)) /
	       (int)sizeof(*words);
}

static uint64_t read_lost(const struct perf_fds *perf_fds, const struct perf_fd *entry)
{
	uint64_t words[COUNTS_MAX];
	int count = read_counts(perf_fds, entry, words);

	return count > 1 ? words[count - 1] : entry->lost;
}

uint64_t perf_fds_count(const struct perf_fds *perf_fds, unsigned int ring)
{
	const GArray *fds = perf_fds->fds->pdata[ring];
	uint64_t words[COUNTS_MAX], total = 0;

	for (unsigned int i = 0; i < fds->len; i++) {
		const struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);

		/* Most runs never use their later levels. */
		if ((!entry->level || entry->was_enabled) &&
		    read_counts(perf_fds, entry, words) > 0)
			total += words[0];
	}
	return total;
}

/* For an event that is about to be closed, so that its time and its losses still count. */
static void keep_totals(struct perf_fds *perf_fds, unsigned int ring, const struct perf_fd *entry)
{
	const struct cpu_ring *written = &perf_fds->rings->list[ring];
	uint64_t words[COUNTS_MAX];

	if (perf_fds->rings->readers[ring].layout.read_format & PERF_FORMAT_LOST)
		perf_fds->former_losses[ring] += read_lost(perf_fds, entry);
	if (written->role == ROLE_TRACKING && written->cpu->sampled &&
	    read_counts(perf_fds, entry, words) > 1)
		perf_fds->former_time += words[1];
}

static void remove_from_ring(struct perf_fds *perf_fds, unsigned int ring, unsigned int first,
			     unsigned int last)
{
	const struct kernel *kernel = perf_fds->kernel;
	GArray *fds = perf_fds->fds->pdata[ring];

	for (unsigned int i = fds->len; i--;) {
		const struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);

		if (entry->owner < first || entry->owner > last)
			continue;
		keep_totals(perf_fds, ring, entry);
		plan_close(kernel, entry->fd, entry->leader);
		g_array_remove_index(fds, i);
	}
}

void perf_fds_remove(struct perf_fds *perf_fds, unsigned int first, unsigned int last)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++)
		remove_from_ring(perf_fds, i, first, last);
	for (unsigned int i = perf_fds->exit_watches->len; i--;) {
		unsigned int owner =
			g_array_index(perf_fds->exit_watches, struct exit_watch, i).owner;

		if (owner >= first && owner <= last)
			g_array_remove_index(perf_fds->exit_watches, i);
	}
	if (perf_fds->reserved)
		reserved_events_remove(perf_fds->reserved, first, last);
}

void perf_fds_close_probe(struct perf_fds *perf_fds, uint16_t event)
{
	const struct kernel *kernel = perf_fds->kernel;

	for (unsigned int ring = 0; perf_fds->fds && ring < perf_fds->fds->len; ring++) {
		GArray *fds = perf_fds->fds->pdata[ring];
		unsigned int kept = 0;

		for (unsigned int i = 0; i < fds->len; i++) {
			struct perf_fd entry = g_array_index(fds, struct perf_fd, i);

			if (!perf_fds->rings->list[ring].group || entry.plan->index != event) {
				g_array_index(fds, struct perf_fd, kept++) = entry;
				continue;
			}
			keep_totals(perf_fds, ring, &entry);
			plan_close(kernel, entry.fd, entry.leader);
		}
		g_array_set_size(fds, kept);
	}
	if (perf_fds->reserved)
		reserved_events_remove_sampled(perf_fds->reserved, event);
}

int perf_fds_reopen_probe(struct perf_fds *perf_fds, uint16_t event, pid_t tid)
{
	for (unsigned int i = 0; i < perf_fds->rings->count; i++) {
		const struct cpu_ring *ring = &perf_fds->rings->list[i];
		struct open_target where = tid < 0 ? cpu_target(perf_fds, ring)
						   : (struct open_target){ tid, .running = true };

		for (unsigned int j = 0; ring->group && ring->fd >= 0 && j < ring->group->count;
		     j++) {
			const struct plan *plan = &ring->group->plans[j];
			int fd = plan->index == event ? add_plan(perf_fds, i, plan, where) : 0;

			/* The CPU is offline. */
			if (fd < 0 && fd != -ENODEV)
				return -fd;
		}
	}
	return 0;
}

static bool refuse_nobody(const struct plan *plan, bool denied, GError **error)
{
	if (plan->scope == SCOPE_OWN)
		return errno_error(
			error, EACCES,
			"you have no other process to sample, and perf_event_paranoid is "
			"%d; give a command, run as root, or "
			"`sysctl kernel.perf_event_paranoid=0`",
			plan->machine->paranoid);
	if (plan->scope != SCOPE_USER)
		return errno_error(error, ESRCH, "the target has already exited");
	/* The user's first process may be yet to start. */
	if (targets_follow_user(plan) && (geteuid() ? targets_user(plan) == geteuid() : !denied))
		return true;
	return errno_error(error, denied ? EACCES : ESRCH,
			   denied ? "no permission to sample the processes of user %u; run as root"
				  : "user %u has no process to sample",
			   plan->settings->target.uid);
}

static bool attach_targets(struct perf_fds *perf_fds, const GArray *targets, GError **error)
{
	const struct plan *plan = perf_fds->rings->plan;
	bool may_skip = plan->scope == SCOPE_USER || plan->scope == SCOPE_OWN;
	unsigned int denied = 0;

	fit_dump_levels(perf_fds, targets->len);
	for (unsigned int i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		unsigned int sampled = perf_fds->exit_watches->len;
		int code = perf_fds_add(perf_fds, target, perf_fds->next_owner++);

		if (perf_fds->exit_watches->len > sampled)
			note_process(perf_fds->processes, target->pid);
		/* ESRCH: it has exited since, or it is a dead leader whose threads live on. */
		if (may_skip && (code == EACCES || code == EPERM))
			denied++;
		else if (code && code != ESRCH)
			return refuse(perf_fds, "process", target->pid, code, error);
	}
	perf_fds->denied = denied;
	if (denied)
		g_info("left out %u threads that may not be traced", denied);
	return perf_fds->exit_watches->len || refuse_nobody(plan, denied, error);
}

/*
 * A thread that is born while we attach may have inherited all, some or none of its parent's
 * events, and nothing tells which. Opening its own could count it twice, so we start again: closing
 * an event also closes the inherited copies. If threads keep starting, we keep the last attempt.
 */
static bool attach_tasks(struct perf_fds *perf_fds, pid_t command, GError **error)
{
	const struct plan *plan = perf_fds->rings->plan;
	g_autoptr(GArray) targets = targets_list(plan, command, error);
	int64_t deadline = g_get_monotonic_time() + MAX_ATTEMPT_TIME;

	perf_fds->processes = g_array_new(false, false, sizeof(pid_t));
	for (int attempt = 1; targets && attach_targets(perf_fds, targets, error); attempt++) {
		g_autoptr(GArray) before = g_steal_pointer(&targets);

		targets = targets_list(plan, command, NULL);
		if (!targets || !targets_grew(before, targets))
			return true;
		if (attempt == MAX_ATTEMPTS || (attempt > 1 && g_get_monotonic_time() > deadline)) {
			g_message(
				"threads keep starting; one that was born just now may be missed");
			return true;
		}
		remove_perf_fds(perf_fds);
		if (perf_fds->reserved)
			reserved_events_close(perf_fds->reserved);
	}
	return false;
}

/* Opens the CPU-wide events that a run on tasks also has. */
static bool attach_cpu_wide_events(struct perf_fds *perf_fds, GError **error)
{
	for (unsigned int i = 0; i < perf_fds->rings->count; i++) {
		const struct cpu_ring *ring = &perf_fds->rings->list[i];
		int fd = is_for_all(ring)
				 ? add_perf_fds(perf_fds, i, (struct open_target){ .pid = -1 })
				 : 0;

		if (fd < 0)
			return refuse(perf_fds, "CPU", ring->cpu->number, -fd, error);
	}
	return true;
}

static void init(struct perf_fds *perf_fds, const struct cpu_rings *rings)
{
	*perf_fds = (struct perf_fds){
		.kernel = rings->plan->machine->kernel,
		.rings = rings,
		.fds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.cgroup = -1,
		.former_losses = g_new0(uint64_t, rings->count),
		.exit_watches = g_array_new(false, false, sizeof(struct exit_watch)),
		.next_owner = 1,
	};
	for (unsigned int i = 0; i < rings->count; i++)
		g_ptr_array_add(perf_fds->fds, g_array_new(false, false, sizeof(struct perf_fd)));
}

bool perf_fds_open(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		   struct reserved_events *reserved, pid_t command, GError **error)
{
	const struct plan *plan = rings->plan;

	init(perf_fds, rings);
	perf_fds->reserved = reserved;
	if (plan->scope == SCOPE_SYSTEM || plan->filtered)
		return attach_cpus(perf_fds, error);
	if (plan->scope == SCOPE_CGROUP) {
		perf_fds->cgroup =
			cgroup_open(perf_fds->kernel, plan->settings->target.cgroup, error);
		return perf_fds->cgroup >= 0 && attach_cpus(perf_fds, error);
	}
	return attach_tasks(perf_fds, command, error) && attach_cpu_wide_events(perf_fds, error);
}

/* -1 if the rings are too small for the level of the reserved event. */
static int ring_for(const struct cpu_rings *rings, const struct reserved_event *reserve,
		    const struct dump_level *level)
{
	for (unsigned int i = 0; i < rings->count; i++) {
		const struct cpu_ring *ring = &rings->list[i];

		if (ring->cpu == reserve->cpu && ring->group == reserve->group &&
		    cpu_ring_serves(ring, level))
			return i;
	}
	return -1;
}

bool perf_fds_adopt(struct perf_fds *perf_fds, const struct cpu_rings *rings,
		    struct reserved_events *reserved, GError **error)
{
	const struct kernel *kernel = rings->plan->machine->kernel;
	uint32_t largest = rings->dump_levels.levels[rings->dump_levels.count - 1].dump_size;
	struct dump_levels *dump_levels = &perf_fds->dump_levels;

	init(perf_fds, rings);
	*dump_levels = reserved->dump_levels;
	while (dump_levels->levels[dump_levels->count - 1].dump_size > largest)
		dump_levels->count--;
	for (struct reserved_event reserve; reserved_events_take(reserved, &reserve);) {
		int index = ring_for(rings, &reserve, &reserved->dump_levels.levels[reserve.level]);
		struct perf_fd entry = { .fd = reserve.fd,
					 .leader = reserve.leader,
					 .level = reserve.level,
					 .owner = reserve.owner,
					 .plan = reserve.plan };
		int code;

		if (index < 0) {
			plan_close(kernel, reserve.fd, reserve.leader);
			continue;
		}
		g_array_append_val(perf_fds->fds->pdata[index], entry);
		code = -kernel->ioctl(kernel->context, reserve.fd, PERF_EVENT_IOC_SET_OUTPUT,
				      rings->list[index].fd);
		if (code)
			return errno_error(error, code,
					   "cannot give the stacks a ring: %s; start ktop with -g",
					   g_strerror(code));
	}
	return true;
}

void perf_fds_close(struct perf_fds *perf_fds)
{
	if (!perf_fds->fds)
		return;
	remove_perf_fds(perf_fds);
	if (perf_fds->cgroup >= 0)
		close(perf_fds->cgroup);
	g_clear_pointer(&perf_fds->former_losses, g_free);
	g_clear_pointer(&perf_fds->fds, g_ptr_array_unref);
	g_clear_pointer(&perf_fds->processes, g_array_unref);
	g_clear_pointer(&perf_fds->exit_watches, g_array_unref);
}

static void enable(const struct perf_fds *perf_fds, struct perf_fd *entry, bool on)
{
	const struct kernel *kernel = perf_fds->kernel;

	entry->was_enabled |= on;
	kernel->ioctl(kernel->context, entry->fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		      entry->leader >= 0 ? PERF_IOC_FLAG_GROUP : 0);
}

static bool serves(const struct perf_fd *entry, unsigned int level)
{
	return level != PERF_FDS_OFF && (entry->level == level || !plan_grows(entry->plan));
}

static enum role role_of(const struct cpu_ring *ring)
{
	return ring->group && plan_is_auxiliary(ring->group->plans) ? ROLE_TRACKING : ring->role;
}

static bool is_paused(const struct perf_fds *perf_fds, const struct cpu_ring *ring)
{
	const struct plan *plan = ring->group ? ring->group->plans : NULL;

	return plan &&
	       (plan->index == EVENT_WAKINGS ? perf_fds->wakings_paused
					     : perf_fds->waits_paused && plan->event.off_cpu);
}

/* The levels of one target and CPU are adjacent, so they switch within microseconds. */
static void switch_from(const struct perf_fds *perf_fds, unsigned int ring, unsigned int first,
			unsigned int level)
{
	const GArray *fds = perf_fds->fds->pdata[ring];

	if (is_paused(perf_fds, &perf_fds->rings->list[ring]))
		level = PERF_FDS_OFF;
	for (unsigned int i = 0; i < fds->len; i++) {
		struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);

		entry->in_use |= serves(entry, level);
		if (entry->owner >= first)
			enable(perf_fds, entry, serves(entry, level));
	}
}

static void switch_ring(const struct perf_fds *perf_fds, unsigned int ring, unsigned int level)
{
	switch_from(perf_fds, ring, 0, level);
}

void perf_fds_switch(const struct perf_fds *perf_fds, enum role role, unsigned int level)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++)
		if (role_of(&perf_fds->rings->list[i]) == role)
			switch_ring(perf_fds, i, level);
}

void perf_fds_switch_event(const struct perf_fds *perf_fds, uint16_t event, unsigned int level)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++) {
		const struct ring_group *group = perf_fds->rings->list[i].group;

		for (unsigned int j = 0; group && j < group->count; j++)
			if (group->plans[j].index == event)
				switch_ring(perf_fds, i, level);
	}
}

void perf_fds_resume(const struct perf_fds *perf_fds, unsigned int ring, unsigned int level)
{
	switch_ring(perf_fds, ring,
		    role_of(&perf_fds->rings->list[ring]) == ROLE_TRACKING ? 0 : level);
}

void perf_fds_start_from(const struct perf_fds *perf_fds, unsigned int first, unsigned int level)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++)
		switch_from(perf_fds, i, first,
			    role_of(&perf_fds->rings->list[i]) == ROLE_TRACKING ? 0 : level);
}

void perf_fds_overlap(const struct perf_fds *perf_fds, unsigned int level)
{
	for (unsigned int i = 0; i < perf_fds->fds->len; i++) {
		const GArray *fds = perf_fds->fds->pdata[i];

		if (perf_fds->rings->list[i].dump_size !=
			    perf_fds->dump_levels.levels[level].dump_size ||
		    is_paused(perf_fds, &perf_fds->rings->list[i]))
			continue;
		for (unsigned int j = 0; perf_fds->rings->list[i].dump_size && j < fds->len; j++)
			enable(perf_fds, &g_array_index(fds, struct perf_fd, j), true);
	}
}

bool perf_fds_time_running(const struct perf_fds *perf_fds, const GArray *cpus, uint64_t *time)
{
	uint64_t words[COUNTS_MAX];

	*time = perf_fds->former_time;
	for (unsigned int i = 0; i < perf_fds->fds->len; i++) {
		const struct cpu_ring *ring = &perf_fds->rings->list[i];
		const GArray *fds = perf_fds->fds->pdata[i];

		if (ring->role != ROLE_TRACKING || (cpus && !ids_have(cpus, ring->cpu->number)))
			continue;
		if (perf_fds_are_on_cpu(perf_fds, i))
			return false;
		for (unsigned int j = 0; j < fds->len; j++) {
			if (read_counts(perf_fds, &g_array_index(fds, struct perf_fd, j), words) <
			    2)
				return false;
			*time += words[1];
		}
	}
	return true;
}

uint64_t perf_fds_lost(const struct perf_fds *perf_fds, unsigned int ring)
{
	const GArray *fds = perf_fds->fds->pdata[ring];
	uint64_t total = perf_fds->former_losses[ring];

	if (!(perf_fds->rings->readers[ring].layout.read_format & PERF_FORMAT_LOST))
		return 0;
	for (unsigned int i = 0; i < fds->len; i++)
		total += read_lost(perf_fds, &g_array_index(fds, struct perf_fd, i));
	return total;
}

void perf_fds_lost_by_event(struct perf_fds *perf_fds, unsigned int ring, uint64_t *added)
{
	GArray *fds = perf_fds->fds->pdata[ring];

	for (unsigned int i = 0; i < fds->len; i++) {
		struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);
		uint64_t lost = read_lost(perf_fds, entry);

		added[entry->plan->index] += lost - entry->lost;
		entry->lost = lost;
	}
}
