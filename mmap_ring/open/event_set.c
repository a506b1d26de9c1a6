#include "mmap_ring/open/event_set.h"

#include <errno.h>
#include <sys/epoll.h>

void event_set_close(struct event_set *set)
{
	perf_fds_close(&set->perf_fds);
	cpu_rings_close(&set->rings);
}

/* Returns 0 or an errno. */
static int watch(int epoll, int fd)
{
	/* EPOLLIN for an exit watch too: polling it consumes the wake-up of its ring. */
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

bool event_set_watch_fd(int epoll, int fd, GError **error)
{
	int code = watch(epoll, fd);

	return !code || errno_error(error, code, "cannot watch the rings: %s", g_strerror(code));
}

bool event_set_watch(const struct event_set *set, int epoll, GError **error)
{
	for (unsigned int i = 0; i < set->rings.count; i++) {
		int fd = set->rings.list[i].fd;

		if (fd >= 0 && !event_set_watch_fd(epoll, fd, error))
			return false;
	}
	return true;
}

static bool dies_with(const struct event_set *set, unsigned int ring, const struct cpu *cpu)
{
	return set->rings.list[ring].cpu == cpu && perf_fds_are_on_cpu(&set->perf_fds, ring);
}

int event_set_renew(struct event_set *set, const struct cpu *cpu, int epoll, unsigned int level)
{
	for (unsigned int i = 0; i < set->rings.count; i++) {
		const struct cpu_ring *ring = &set->rings.list[i];
		int code = 0;

		if (!dies_with(set, i, cpu))
			continue;
		if (ring->fd < 0)
			code = cpu_rings_open_late(&set->rings, i) ?: watch(epoll, ring->fd);
		code = code ?: perf_fds_renew(&set->perf_fds, i);
		if (code)
			return code;
		perf_fds_resume(&set->perf_fds, i, level);
	}
	return 0;
}

void event_set_report_gap(const struct event_set *set, const struct cpu *cpu, struct merge *merge,
			  record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < set->rings.count; i++) {
		const struct ring_reader *reader = &set->rings.readers[i];
		const struct ring_group *group = set->rings.list[i].group;

		if (dies_with(set, i, cpu) && (!group || plan_is_auxiliary(group->plans)))
			merge_report_loss(merge, reader, reader->event, 1, handle, context);
	}
}

static void count_by_event(struct event_set *set, unsigned int ring, struct merge *merge,
			   unsigned int events, record_handler *handle, void *context)
{
	g_autofree uint64_t *added = g_new0(uint64_t, events);

	perf_fds_lost_by_event(&set->perf_fds, ring, added);
	for (unsigned int event = 0; event < events; event++)
		merge_report_loss(merge, &set->rings.readers[ring], event, added[event], handle,
				  context);
}

void event_set_count_losses(struct event_set *set, struct merge *merge, unsigned int events,
			    record_handler *handle, void *context)
{
	for (unsigned int i = 0; i < set->rings.count; i++) {
		struct ring_reader *reader = &set->rings.readers[i];

		/* Reading an event interrupts its CPU, and there may be one for each thread. */
		if (!reader->ring.control || !ring_may_have_overflowed(&reader->ring))
			continue;
		if (reader->losses.by_event)
			count_by_event(set, i, merge, events, handle, context);
		else
			merge_count_losses(merge, reader, perf_fds_lost(&set->perf_fds, i), handle,
					   context);
	}
}
