#include "mmap_ring/sampler.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "mmap_ring/attach/cgroup.h"
#include "mmap_ring/attach/counters.h"
#include "mmap_ring/plan/fallback.h"

/*
 * A fork copies an event's state first and joins the event's heirs later, so it can miss a shift,
 * and go on with two rungs or none. A shift is therefore repeated, ever later.
 */
#define FIRST_REPEAT NSEC_PER_MSEC
#define LAST_REPEAT (500 * NSEC_PER_MSEC)

struct sampler {
	struct machine machine;
	struct plan plan;
	struct outputs outputs;
	struct counters counters;
	struct merge *merge;
	struct sampling sampling;
	char *event_name;
	char *cgroup_mount;
	int epoll;
	unsigned int living; /* lifelines that have not hung up */
	unsigned int rung;
	uint64_t shifted_at;
	uint64_t repeat_at; /* 0: never */
};

static bool watch(struct sampler *sampler, int fd, GError **error)
{
	/* Also for a lifeline: polling it uses up the wake-up of the ring that it writes to. */
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return !epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, fd, &event) ||
	       kernel_fail(error, errno, "cannot watch the rings: %s", g_strerror(errno));
}

static bool watch_all(struct sampler *sampler, GError **error)
{
	const GArray *lifelines = sampler->counters.lifelines;

	sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll < 0)
		return kernel_fail(error, errno, "cannot watch the rings: %s", g_strerror(errno));
	for (unsigned int i = 0; i < sampler->outputs.count; i++)
		if (!watch(sampler, sampler->outputs.list[i].fd, error))
			return false;
	if (sampler->plan.scope != SCOPE_TASKS)
		return true;
	for (; sampler->living < lifelines->len; sampler->living++)
		if (!watch(sampler, g_array_index(lifelines, int, sampler->living), error))
			return false;
	return true;
}

static void describe(struct sampler *sampler)
{
	const struct plan *plan = &sampler->plan;
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	sampler->event_name = g_strconcat(plan->event.name, plan->event.modifiers, NULL);
	if (attr->sample_type & PERF_SAMPLE_CGROUP)
		sampler->cgroup_mount = cgroup_find_mount(sampler->machine.kernel);
	sampler->sampling = (struct sampling){
		.event = sampler->event_name,
		.weighs_time = event_is_clock(&plan->event),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.kernel = !attr->exclude_kernel,
		.cpu_wide = plan_is_cpu_wide(plan),
		.cgroup_mount = sampler->cgroup_mount,
		.all_ksymbols = plan_is_cpu_wide(plan) && plan->attrs[ROLE_TRACKING].ksymbol,
		.shortfall = fallback_shortfall(plan),
	};
}

static bool set_up(struct sampler *sampler, const struct kernel *kernel,
		   const struct settings *settings, pid_t command, GError **error)
{
	if (!machine_read(&sampler->machine, kernel, settings->target.cpus, error))
		return false;
	/* A ring and an event for each role and CPU, at the least. */
	counters_make_room(kernel, 2 * ROLE_COUNT * sampler->machine.cpu_count);
	return fallback_settle(&sampler->plan, settings, &sampler->machine, error) &&
	       outputs_open(&sampler->outputs, &sampler->plan, error) &&
	       counters_open(&sampler->counters, &sampler->outputs, command, error) &&
	       watch_all(sampler, error);
}

struct sampler *sampler_open_on(const struct kernel *kernel, const struct settings *settings,
				pid_t command, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->epoll = -1;
	if (!set_up(sampler, kernel, settings, command, error)) {
		sampler_close(sampler);
		return NULL;
	}
	sampler->merge = merge_new(sampler->outputs.sources, sampler->outputs.count);
	describe(sampler);
	return sampler;
}

struct sampler *sampler_open(const struct settings *settings, pid_t command, GError **error)
{
	return sampler_open_on(&kernel_linux, settings, command, error);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->epoll >= 0)
		close(sampler->epoll);
	merge_free(sampler->merge);
	counters_close(&sampler->counters);
	outputs_close(&sampler->outputs);
	machine_clear(&sampler->machine);
	g_free(sampler->event_name);
	g_free(sampler->cgroup_mount);
	g_free(sampler);
}

const struct sampling *sampler_describe(const struct sampler *sampler)
{
	return &sampler->sampling;
}

const GArray *sampler_processes(const struct sampler *sampler)
{
	return sampler->counters.processes;
}

void sampler_start(struct sampler *sampler)
{
	/* A command's exec does it. */
	if (sampler->plan.scope == SCOPE_COMMAND)
		return;
	counters_switch(&sampler->counters, ROLE_TRACKING, 0);
	counters_switch(&sampler->counters, ROLE_SAMPLES, sampler->rung);
}

void sampler_stop(struct sampler *sampler)
{
	sampler->repeat_at = 0;
	counters_switch(&sampler->counters, ROLE_SAMPLES, COUNTERS_OFF);
	counters_switch(&sampler->counters, ROLE_TRACKING, COUNTERS_OFF);
}

const struct ladder *sampler_ladder(const struct sampler *sampler)
{
	return &sampler->counters.ladder;
}

void sampler_shift(struct sampler *sampler, unsigned int rung, uint64_t now)
{
	sampler->rung = rung;
	sampler->shifted_at = now;
	sampler->repeat_at = sampler->sampling.cpu_wide ? 0 : now + FIRST_REPEAT;
	outputs_expect(&sampler->outputs, &sampler_ladder(sampler)->rungs[rung], now);
	counters_switch(&sampler->counters, ROLE_SAMPLES, rung);
}

static void repeat_shift(struct sampler *sampler, uint64_t now)
{
	uint64_t age = now - sampler->shifted_at;

	sampler->repeat_at = age < LAST_REPEAT ? now + 4 * age : 0;
	counters_switch(&sampler->counters, ROLE_SAMPLES, sampler->rung);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll;
}

/* A wake-up ends by being polled, but a hang-up lasts, and has to leave the set. */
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
			more = count == G_N_ELEMENTS(events);
		}
	}
}

void sampler_drain(struct sampler *sampler, uint64_t until, record_handler *handle, void *context)
{
	if (sampler->repeat_at && until >= sampler->repeat_at)
		repeat_shift(sampler, until);
	take_wake_ups(sampler);
	merge_drain(sampler->merge, until, handle, context);
}

void sampler_count_losses(struct sampler *sampler, record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < sampler->outputs.count; i++) {
		struct source *source = &sampler->outputs.sources[i];

		/* Reading a counter interrupts its CPU, and there may be one for each thread. */
		if (ring_may_have_overflowed(&source->ring))
			merge_count_losses(sampler->merge, source,
					   counters_lost(&sampler->counters, i), handle, context);
	}
}

bool sampler_targets_ended(const struct sampler *sampler)
{
	return sampler->plan.scope == SCOPE_TASKS && !sampler->living;
}
