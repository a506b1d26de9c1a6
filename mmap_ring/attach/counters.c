#include "mmap_ring/attach/counters.h"

#include <errno.h>
#include <unistd.h>

#include "mmap_ring/attach/budget.h"
#include "mmap_ring/plan/timers.h"
#include "mmap_ring/plan/trial.h"
#include "mmap_ring/system/cgroup.h"

/* How often and how long to chase targets that keep starting threads. */
#define MAX_ATTEMPTS 8
#define MAX_ATTEMPT_TIME (G_USEC_PER_SEC / 2)

/* What an event is opened on. */
struct anchor {
	pid_t pid; /* -1 for a whole CPU; a descriptor for a cgroup */
	unsigned long flags;
	unsigned int owner;
	bool running; /* it is past its exec, even if it is the command */
};

static void fit_ladder(struct counters *counters, uint64_t targets)
{
	struct spares *spares = counters->spares;

	counters->ladder = counters->outputs->ladder;
	budget_fit_ladder(counters->outputs, targets, &counters->ladder, false);
	if (!spares)
		return;
	spares->ladder = lanes_ladder(spares->lanes);
	budget_fit_ladder(counters->outputs, targets, &spares->ladder, true);
	spares->failure = spares->ladder.count ? 0 : EMFILE;
}

static int add_counter(struct counters *counters, unsigned int index, struct counter counter,
		       const struct plan *twin, struct anchor anchor)
{
	const struct output *output = &counters->outputs->list[index];
	const struct kernel *kernel = counters->kernel;

	counter.owner = anchor.owner;
	counter.fd = plan_open(twin, output->role, output->cpu, anchor.pid, anchor.flags);
	if (counter.fd < 0) {
		counters->refused = counter.plan;
		return counter.fd;
	}
	g_array_append_val(counters->fds->pdata[index], counter);
	return kernel->ioctl(kernel->context, counter.fd, PERF_EVENT_IOC_SET_OUTPUT, output->fd)
		       ?: counter.fd;
}

static int add_rung(struct counters *counters, unsigned int index, const struct plan *plan,
		    unsigned int rung, struct anchor anchor)
{
	unsigned int timers = counters->outputs->list[index].lane ? timers_count(plan) : 1;
	int fd = 0;

	for (unsigned int timer = 0; timer < timers && fd >= 0; timer++) {
		struct plan twin = plan_on_rung(plan, &counters->ladder.rungs[rung]);

		if (!counters_are_on_cpu(counters, index))
			twin.attrs[ROLE_TRACKING].read_format |= PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* The kernel plants no uprobe for an event that waits for an exec. */
		twin.later_rung |= anchor.running;
		if (timers > 1)
			timers_choose(&twin, timer);
		fd = add_counter(counters, index, (struct counter){ .rung = rung, .plan = plan },
				 &twin, anchor);
	}
	return fd;
}

static int add_plan(struct counters *counters, unsigned int index, const struct plan *plan,
		    struct anchor anchor)
{
	int fd = INT_MAX;

	for (unsigned int rung = plan_grows(plan) ? counters->ladder.count : 1; fd >= 0 && rung--;)
		if (output_serves(&counters->outputs->list[index], &counters->ladder.rungs[rung]))
			fd = add_rung(counters, index, plan, rung, anchor);
	return fd;
}

/*
 * Opens all that writes to an output. Returns the last descriptor, which `counters` owns; INT_MAX
 * if there is none; or -errno. The first rung is opened last, so a child that inherits it has the
 * others too, and does not drop out when the dump grows.
 */
static int add_counters(struct counters *counters, unsigned int index, struct anchor anchor)
{
	const struct lane *lane = counters->outputs->list[index].lane;
	int fd = INT_MAX;

	if (!lane)
		return add_rung(counters, index, counters->outputs->plan, 0, anchor);
	for (const struct plan *plan = lane->plans; fd >= 0 && plan < lane->plans + lane->count;
	     plan++) {
		int last = add_plan(counters, index, plan, anchor);

		fd = last == INT_MAX ? fd : last;
	}
	return fd;
}

static void empty_output(struct counters *counters, unsigned int output)
{
	const struct kernel *kernel = counters->kernel;
	GArray *fds = counters->fds->pdata[output];

	for (unsigned int i = 0; i < fds->len; i++)
		kernel->close(kernel->context, g_array_index(fds, struct counter, i).fd);
	g_array_set_size(fds, 0);
}

static void remove_counters(struct counters *counters)
{
	for (unsigned int i = 0; i < counters->fds->len; i++)
		empty_output(counters, i);
	g_array_set_size(counters->lifelines, 0);
	if (counters->processes)
		g_array_set_size(counters->processes, 0);
}

static bool refuse(const struct counters *counters, const char *what, int id, int code,
		   GError **error)
{
	const char *cure = "";

	if (code == ENOSPC && counters->refused)
		return trial_explain(counters->refused, code, error);
	if (code == EMFILE && counters->outputs->lanes->plan_count > 1)
		cure = "; each thread takes one for each event and CPU: name fewer events, raise "
		       "`ulimit -Hn`, or sample with -a";
	else if (code == EMFILE)
		cure = "; each thread takes two for each CPU: raise `ulimit -Hn`, or sample with -a";
	else if (code == EACCES || code == EPERM)
		cure = "; it is another user's or may not be traced: run as root";
	return kernel_fail(error, code, "cannot sample %s %d: %s%s", what, id, g_strerror(code),
			   cure);
}

static bool is_for_all(const struct output *output)
{
	return output->lane && output->lane->plans->reach == REACH_ALL;
}

/* Tracking ignores the cgroup: a task may map its code first and join later. */
static struct anchor cpu_anchor(const struct counters *counters, const struct output *output)
{
	if (counters->cgroup >= 0 && output->role == ROLE_SAMPLES && !is_for_all(output))
		return (struct anchor){ counters->cgroup, .flags = PERF_FLAG_PID_CGROUP };
	return (struct anchor){ .pid = -1 };
}

bool counters_are_on_cpu(const struct counters *counters, unsigned int output)
{
	return plan_is_cpu_wide(counters->outputs->plan) ||
	       is_for_all(&counters->outputs->list[output]);
}

int counters_renew(struct counters *counters, unsigned int output)
{
	int fd;

	counters->former_losses[output] = counters_lost(counters, output);
	empty_output(counters, output);
	fd = add_counters(counters, output, cpu_anchor(counters, &counters->outputs->list[output]));
	return fd < 0 ? -fd : 0;
}

static bool attach_cpus(struct counters *counters, GError **error)
{
	fit_ladder(counters, 1);
	for (unsigned int i = 0; i < counters->outputs->count; i++) {
		const struct output *output = &counters->outputs->list[i];
		struct anchor anchor = cpu_anchor(counters, output);
		int fd = output->fd < 0 ? -ENODEV : add_counters(counters, i, anchor);

		/* The CPU is offline, and gets its events when it comes. */
		if (fd == -ENODEV)
			continue;
		if (fd == -ENOSPC && counters->refused)
			return trial_explain(counters->refused, -fd, error);
		if (fd < 0 && anchor.flags && fd != -EMFILE)
			return kernel_fail(
				error, -fd,
				"cannot sample the cgroup: %s; -G needs a kernel with "
				"CONFIG_CGROUP_PERF, and some controller in the top cgroup.subtree_control",
				g_strerror(-fd));
		if (fd < 0)
			return kernel_fail(error, -fd, "cannot sample CPU %d: %s%s",
					   output->cpu->number, g_strerror(-fd),
					   fd == -EMFILE ? "; raise `ulimit -Hn`" : "");
	}
	return true;
}

static void note_process(GArray *processes, pid_t pid)
{
	if (!processes->len || g_array_index(processes, pid_t, processes->len - 1) != pid)
		g_array_append_val(processes, pid);
}

int counters_add(struct counters *counters, const struct target *target, unsigned int owner)
{
	/* A probe's events may be closed during the run, so tracking has to tell of the end. */
	bool by_tracking = counters->outputs->plan->settings->probes.specs;
	bool noted = !target->sampled;
	/* Spares come first, so that a child that inherits a counter has them too. */
	int fd = target->sampled && counters->spares
			 ? spares_add(counters->spares, target->tid, owner)
			 : 0;

	for (unsigned int i = 0; i < counters->outputs->count && fd >= 0; i++) {
		bool samples = counters->outputs->list[i].role == ROLE_SAMPLES;

		if ((samples && !target->sampled) || is_for_all(&counters->outputs->list[i]))
			continue;
		fd = add_counters(counters, i,
				  (struct anchor){ .pid = target->tid, .owner = owner });
		if ((samples || by_tracking) && fd >= 0 && !noted)
			g_array_append_vals(counters->lifelines, &(struct lifeline){ fd, owner },
					    1);
		noted |= samples || by_tracking;
	}
	return fd < 0 ? -fd : 0;
}

static void remove_from_output(struct counters *counters, unsigned int output, unsigned int first,
			       unsigned int last)
{
	const struct kernel *kernel = counters->kernel;
	GArray *fds = counters->fds->pdata[output];

	for (unsigned int i = fds->len; i--;) {
		const struct counter *counter = &g_array_index(fds, struct counter, i);

		if (counter->owner < first || counter->owner > last)
			continue;
		counters_keep_totals(counters, output, counter);
		kernel->close(kernel->context, counter->fd);
		g_array_remove_index(fds, i);
	}
}

void counters_remove(struct counters *counters, unsigned int first, unsigned int last)
{
	for (unsigned int i = 0; i < counters->fds->len; i++)
		remove_from_output(counters, i, first, last);
	for (unsigned int i = counters->lifelines->len; i--;) {
		unsigned int owner = g_array_index(counters->lifelines, struct lifeline, i).owner;

		if (owner >= first && owner <= last)
			g_array_remove_index(counters->lifelines, i);
	}
	if (counters->spares)
		spares_remove(counters->spares, first, last);
}

void counters_close_probe(struct counters *counters, uint16_t event)
{
	const struct kernel *kernel = counters->kernel;

	for (unsigned int output = 0; counters->fds && output < counters->fds->len; output++) {
		GArray *fds = counters->fds->pdata[output];
		unsigned int kept = 0;

		for (unsigned int i = 0; i < fds->len; i++) {
			struct counter counter = g_array_index(fds, struct counter, i);

			if (!counters->outputs->list[output].lane || counter.plan->index != event) {
				g_array_index(fds, struct counter, kept++) = counter;
				continue;
			}
			counters_keep_totals(counters, output, &counter);
			kernel->close(kernel->context, counter.fd);
		}
		g_array_set_size(fds, kept);
	}
	if (counters->spares)
		spares_remove_event(counters->spares, event);
}

int counters_reopen_probe(struct counters *counters, uint16_t event, pid_t tid)
{
	for (unsigned int i = 0; i < counters->outputs->count; i++) {
		const struct output *output = &counters->outputs->list[i];
		struct anchor anchor = tid < 0 ? cpu_anchor(counters, output)
					       : (struct anchor){ tid, .running = true };

		for (unsigned int j = 0; output->lane && output->fd >= 0 && j < output->lane->count;
		     j++) {
			const struct plan *plan = &output->lane->plans[j];
			int fd = plan->index == event ? add_plan(counters, i, plan, anchor) : 0;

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
		return kernel_fail(
			error, EACCES,
			"you have no other process to sample, and perf_event_paranoid is "
			"%d; give a command, run as root, or "
			"`sysctl kernel.perf_event_paranoid=0`",
			plan->machine->paranoid);
	if (plan->scope != SCOPE_USER)
		return kernel_fail(error, ESRCH, "the target has already exited");
	/* The user's first process may be yet to start. */
	if (targets_follow_user(plan) && (geteuid() ? targets_user(plan) == geteuid() : !denied))
		return true;
	return kernel_fail(error, denied ? EACCES : ESRCH,
			   denied ? "no permission to sample the processes of user %u; run as root"
				  : "user %u has no process to sample",
			   plan->settings->target.uid);
}

static bool attach_targets(struct counters *counters, const GArray *targets, GError **error)
{
	const struct plan *plan = counters->outputs->plan;
	bool may_skip = plan->scope == SCOPE_USER || plan->scope == SCOPE_OWN;
	unsigned int denied = 0;

	fit_ladder(counters, targets->len);
	for (unsigned int i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		unsigned int sampled = counters->lifelines->len;
		int code = counters_add(counters, target, counters->next_owner++);

		if (counters->lifelines->len > sampled)
			note_process(counters->processes, target->pid);
		/* ESRCH: it has exited since, or it is a dead leader whose threads live on. */
		if (may_skip && (code == EACCES || code == EPERM))
			denied++;
		else if (code && code != ESRCH)
			return refuse(counters, "process", target->pid, code, error);
	}
	counters->denied = denied;
	if (denied)
		g_info("left out %u threads that may not be traced", denied);
	return counters->lifelines->len || refuse_nobody(plan, denied, error);
}

/*
 * A thread that is born while we attach may have inherited all, some or none of its parent's
 * events, and nothing tells which. To add its own could count it twice, so we start afresh: closing
 * an event takes it from its heirs too. If the births never pause, the last attempt stands.
 */
static bool attach_tasks(struct counters *counters, pid_t command, GError **error)
{
	const struct plan *plan = counters->outputs->plan;
	g_autoptr(GArray) targets = targets_list(plan, command, error);
	int64_t deadline = g_get_monotonic_time() + MAX_ATTEMPT_TIME;

	counters->processes = g_array_new(false, false, sizeof(pid_t));
	for (int attempt = 1; targets && attach_targets(counters, targets, error); attempt++) {
		g_autoptr(GArray) before = g_steal_pointer(&targets);

		targets = targets_list(plan, command, NULL);
		if (!targets || !targets_grew(before, targets))
			return true;
		if (attempt == MAX_ATTEMPTS || (attempt > 1 && g_get_monotonic_time() > deadline)) {
			g_message(
				"threads keep starting; one that was born just now may be missed");
			return true;
		}
		remove_counters(counters);
		if (counters->spares)
			spares_close(counters->spares);
	}
	return false;
}

/* Beside the events of tasks, those that are for whole CPUs. */
static bool attach_surroundings(struct counters *counters, GError **error)
{
	for (unsigned int i = 0; i < counters->outputs->count; i++) {
		const struct output *output = &counters->outputs->list[i];
		int fd = is_for_all(output)
				 ? add_counters(counters, i, (struct anchor){ .pid = -1 })
				 : 0;

		if (fd < 0)
			return refuse(counters, "CPU", output->cpu->number, -fd, error);
	}
	return true;
}

static void init(struct counters *counters, const struct outputs *outputs)
{
	*counters = (struct counters){
		.kernel = outputs->plan->machine->kernel,
		.outputs = outputs,
		.fds = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.cgroup = -1,
		.former_losses = g_new0(uint64_t, outputs->count),
		.lifelines = g_array_new(false, false, sizeof(struct lifeline)),
		.next_owner = 1,
	};
	for (unsigned int i = 0; i < outputs->count; i++)
		g_ptr_array_add(counters->fds, g_array_new(false, false, sizeof(struct counter)));
}

bool counters_open(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		   pid_t command, GError **error)
{
	const struct plan *plan = outputs->plan;

	init(counters, outputs);
	counters->spares = spares;
	if (plan->scope == SCOPE_SYSTEM || plan->filtered)
		return attach_cpus(counters, error);
	if (plan->scope == SCOPE_CGROUP) {
		counters->cgroup =
			cgroup_open(counters->kernel, plan->settings->target.cgroup, error);
		return counters->cgroup >= 0 && attach_cpus(counters, error);
	}
	return attach_tasks(counters, command, error) && attach_surroundings(counters, error);
}

/* -1 for a spare of a rung that the rings cannot carry. */
static int output_for(const struct outputs *outputs, const struct spare *spare,
		      const struct rung *rung)
{
	for (unsigned int i = 0; i < outputs->count; i++) {
		const struct output *output = &outputs->list[i];

		if (output->cpu == spare->cpu && output->lane == spare->lane &&
		    output_serves(output, rung))
			return i;
	}
	return -1;
}

bool counters_adopt(struct counters *counters, const struct outputs *outputs, struct spares *spares,
		    GError **error)
{
	const struct kernel *kernel = outputs->plan->machine->kernel;
	uint32_t largest = outputs->ladder.rungs[outputs->ladder.count - 1].dump_size;
	struct ladder *ladder = &counters->ladder;

	init(counters, outputs);
	*ladder = spares->ladder;
	while (ladder->rungs[ladder->count - 1].dump_size > largest)
		ladder->count--;
	for (struct spare spare; spares_take(spares, &spare);) {
		int index = output_for(outputs, &spare, &spares->ladder.rungs[spare.rung]);
		struct counter counter = {
			.fd = spare.fd, .rung = spare.rung, .owner = spare.owner, .plan = spare.plan
		};
		int code;

		if (index < 0) {
			kernel->close(kernel->context, spare.fd);
			continue;
		}
		g_array_append_val(counters->fds->pdata[index], counter);
		code = -kernel->ioctl(kernel->context, spare.fd, PERF_EVENT_IOC_SET_OUTPUT,
				      outputs->list[index].fd);
		if (code)
			return kernel_fail(error, code,
					   "cannot give the stacks a ring: %s; start ktop with -g",
					   g_strerror(code));
	}
	return true;
}

void counters_close(struct counters *counters)
{
	if (!counters->fds)
		return;
	remove_counters(counters);
	if (counters->cgroup >= 0)
		close(counters->cgroup);
	g_clear_pointer(&counters->former_losses, g_free);
	g_clear_pointer(&counters->fds, g_ptr_array_unref);
	g_clear_pointer(&counters->processes, g_array_unref);
	g_clear_pointer(&counters->lifelines, g_array_unref);
}
