#include "mmap_ring/attach/rig.h"

#include <errno.h>
#include <sys/epoll.h>

void rig_close(struct rig *rig)
{
	counters_close(&rig->counters);
	outputs_close(&rig->outputs);
}

/* Returns 0 or an errno. */
static int watch(int epoll, int fd)
{
	/* Also for a lifeline: polling it uses up the wake-up of the ring that it writes to. */
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

bool rig_watch_fd(int epoll, int fd, GError **error)
{
	int code = watch(epoll, fd);

	return !code || kernel_fail(error, code, "cannot watch the rings: %s", g_strerror(code));
}

bool rig_watch(const struct rig *rig, int epoll, GError **error)
{
	for (unsigned int i = 0; i < rig->outputs.count; i++) {
		int fd = rig->outputs.list[i].fd;

		if (fd >= 0 && !rig_watch_fd(epoll, fd, error))
			return false;
	}
	return true;
}

static bool dies_with(const struct rig *rig, unsigned int output, const struct cpu *cpu)
{
	return rig->outputs.list[output].cpu == cpu && counters_are_on_cpu(&rig->counters, output);
}

int rig_renew(struct rig *rig, const struct cpu *cpu, int epoll, unsigned int rung)
{
	for (unsigned int i = 0; i < rig->outputs.count; i++) {
		const struct output *output = &rig->outputs.list[i];
		int code = 0;

		if (!dies_with(rig, i, cpu))
			continue;
		if (output->fd < 0)
			code = outputs_wake(&rig->outputs, i) ?: watch(epoll, output->fd);
		code = code ?: counters_renew(&rig->counters, i);
		if (code)
			return code;
		counters_resume(&rig->counters, i, rung);
	}
	return 0;
}

void rig_tell_gap(const struct rig *rig, const struct cpu *cpu, struct merge *merge,
		  record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < rig->outputs.count; i++) {
		const struct source *source = &rig->outputs.sources[i];
		const struct lane *lane = rig->outputs.list[i].lane;

		if (dies_with(rig, i, cpu) && (!lane || plan_is_escort(lane->plans)))
			merge_tell_loss(merge, source, source->event, 1, handle, context);
	}
}

static void count_by_event(struct rig *rig, unsigned int output, struct merge *merge,
			   unsigned int events, record_handler *handle, void *context)
{
	g_autofree uint64_t *news = g_new0(uint64_t, events);

	counters_lost_by_event(&rig->counters, output, news);
	for (unsigned int event = 0; event < events; event++)
		merge_tell_loss(merge, &rig->outputs.sources[output], event, news[event], handle,
				context);
}

void rig_count_losses(struct rig *rig, struct merge *merge, unsigned int events,
		      record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < rig->outputs.count; i++) {
		struct source *source = &rig->outputs.sources[i];

		/* Reading a counter interrupts its CPU, and there may be one for each thread. */
		if (!source->ring.control || !ring_may_have_overflowed(&source->ring))
			continue;
		if (source->losses.by_event)
			count_by_event(rig, i, merge, events, handle, context);
		else
			merge_count_losses(merge, source, counters_lost(&rig->counters, i), handle,
					   context);
	}
}
