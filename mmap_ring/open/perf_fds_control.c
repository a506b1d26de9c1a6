/* What the collector does with the counters while they run. */
#include "mmap_ring/open/perf_fds.h"

#include "config/base/id_list.h"

#define COUNTS_MAX 3

static void enable(const struct perf_fds *perf_fds, const struct perf_fd *entry, bool on)
{
	const struct kernel *kernel = perf_fds->kernel;

	kernel->ioctl(kernel->context, entry->fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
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

/* The rungs of one target and CPU are neighbours, so they change over within microseconds. */
static void switch_from(const struct perf_fds *perf_fds, unsigned int ring, unsigned int first,
			unsigned int level)
{
	const GArray *fds = perf_fds->fds->pdata[ring];

	if (is_paused(perf_fds, &perf_fds->rings->list[ring]))
		level = PERF_FDS_OFF;
	for (unsigned int i = 0; i < fds->len; i++) {
		const struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);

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

/* The value, then the time running and the losses, each if it was asked for. Returns how many. */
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

void perf_fds_keep_totals(struct perf_fds *perf_fds, unsigned int ring, const struct perf_fd *entry)
{
	const struct cpu_ring *written = &perf_fds->rings->list[ring];
	uint64_t words[COUNTS_MAX];

	if (perf_fds->rings->readers[ring].layout.read_format & PERF_FORMAT_LOST)
		perf_fds->former_losses[ring] += read_lost(perf_fds, entry);
	if (written->role == ROLE_TRACKING && written->cpu->sampled &&
	    read_counts(perf_fds, entry, words) > 1)
		perf_fds->former_time += words[1];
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
