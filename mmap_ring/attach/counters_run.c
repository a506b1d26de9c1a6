/* What the collector does with the counters while they run. */
#include "mmap_ring/attach/counters.h"

#include "config/ids.h"

#define COUNTS_MAX 3

static void enable(const struct counters *counters, const struct counter *counter, bool on)
{
	const struct kernel *kernel = counters->kernel;

	kernel->ioctl(kernel->context, counter->fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool serves(const struct counter *counter, unsigned int rung)
{
	return rung != COUNTERS_OFF && (counter->rung == rung || !plan_grows(counter->plan));
}

static enum role role_of(const struct output *output)
{
	return output->lane && plan_is_escort(output->lane->plans) ? ROLE_TRACKING : output->role;
}

static bool rests(const struct counters *counters, const struct output *output)
{
	const struct plan *plan = output->lane ? output->lane->plans : NULL;

	return plan && (plan->index == EVENT_WAKINGS ? counters->wakings_rest
						     : counters->waits_rest && plan->event.off_cpu);
}

/* The rungs of one target and CPU are neighbours, so they change over within microseconds. */
static void switch_from(const struct counters *counters, unsigned int output, unsigned int first,
			unsigned int rung)
{
	const GArray *fds = counters->fds->pdata[output];

	if (rests(counters, &counters->outputs->list[output]))
		rung = COUNTERS_OFF;
	for (unsigned int i = 0; i < fds->len; i++) {
		const struct counter *counter = &g_array_index(fds, struct counter, i);

		if (counter->owner >= first)
			enable(counters, counter, serves(counter, rung));
	}
}

static void switch_output(const struct counters *counters, unsigned int output, unsigned int rung)
{
	switch_from(counters, output, 0, rung);
}

void counters_switch(const struct counters *counters, enum role role, unsigned int rung)
{
	for (unsigned int i = 0; i < counters->fds->len; i++)
		if (role_of(&counters->outputs->list[i]) == role)
			switch_output(counters, i, rung);
}

void counters_switch_event(const struct counters *counters, uint16_t event, unsigned int rung)
{
	for (unsigned int i = 0; i < counters->fds->len; i++) {
		const struct lane *lane = counters->outputs->list[i].lane;

		for (unsigned int j = 0; lane && j < lane->count; j++)
			if (lane->plans[j].index == event)
				switch_output(counters, i, rung);
	}
}

void counters_resume(const struct counters *counters, unsigned int output, unsigned int rung)
{
	switch_output(counters, output,
		      role_of(&counters->outputs->list[output]) == ROLE_TRACKING ? 0 : rung);
}

void counters_start_from(const struct counters *counters, unsigned int first, unsigned int rung)
{
	for (unsigned int i = 0; i < counters->fds->len; i++)
		switch_from(counters, i, first,
			    role_of(&counters->outputs->list[i]) == ROLE_TRACKING ? 0 : rung);
}

void counters_overlap(const struct counters *counters, unsigned int rung)
{
	for (unsigned int i = 0; i < counters->fds->len; i++) {
		const GArray *fds = counters->fds->pdata[i];

		if (counters->outputs->list[i].dump_size !=
			    counters->ladder.rungs[rung].dump_size ||
		    rests(counters, &counters->outputs->list[i]))
			continue;
		for (unsigned int j = 0; counters->outputs->list[i].dump_size && j < fds->len; j++)
			enable(counters, &g_array_index(fds, struct counter, j), true);
	}
}

/* The value, then the time running and the losses, each if it was asked for. Returns how many. */
static int read_counts(const struct counters *counters, const struct counter *counter,
		       uint64_t words[static COUNTS_MAX])
{
	const struct kernel *kernel = counters->kernel;

	return kernel->read(kernel->context, counter->fd, words, COUNTS_MAX * sizeof(*words)) /
	       (int)sizeof(*words);
}

static uint64_t read_lost(const struct counters *counters, const struct counter *counter)
{
	uint64_t words[COUNTS_MAX];
	int count = read_counts(counters, counter, words);

	return count > 1 ? words[count - 1] : counter->lost;
}

void counters_keep_totals(struct counters *counters, unsigned int output,
			  const struct counter *counter)
{
	const struct output *written = &counters->outputs->list[output];
	uint64_t words[COUNTS_MAX];

	if (counters->outputs->sources[output].layout.read_format & PERF_FORMAT_LOST)
		counters->former_losses[output] += read_lost(counters, counter);
	if (written->role == ROLE_TRACKING && written->cpu->sampled &&
	    read_counts(counters, counter, words) > 1)
		counters->former_time += words[1];
}

bool counters_time_running(const struct counters *counters, const GArray *cpus, uint64_t *time)
{
	uint64_t words[COUNTS_MAX];

	*time = counters->former_time;
	for (unsigned int i = 0; i < counters->fds->len; i++) {
		const struct output *output = &counters->outputs->list[i];
		const GArray *fds = counters->fds->pdata[i];

		if (output->role != ROLE_TRACKING || (cpus && !ids_have(cpus, output->cpu->number)))
			continue;
		if (counters_are_on_cpu(counters, i))
			return false;
		for (unsigned int j = 0; j < fds->len; j++) {
			if (read_counts(counters, &g_array_index(fds, struct counter, j), words) <
			    2)
				return false;
			*time += words[1];
		}
	}
	return true;
}

uint64_t counters_lost(const struct counters *counters, unsigned int output)
{
	const GArray *fds = counters->fds->pdata[output];
	uint64_t total = counters->former_losses[output];

	if (!(counters->outputs->sources[output].layout.read_format & PERF_FORMAT_LOST))
		return 0;
	for (unsigned int i = 0; i < fds->len; i++)
		total += read_lost(counters, &g_array_index(fds, struct counter, i));
	return total;
}

void counters_lost_by_event(struct counters *counters, unsigned int output, uint64_t *news)
{
	GArray *fds = counters->fds->pdata[output];

	for (unsigned int i = 0; i < fds->len; i++) {
		struct counter *counter = &g_array_index(fds, struct counter, i);
		uint64_t lost = read_lost(counters, counter);

		news[counter->plan->index] += lost - counter->lost;
		counter->lost = lost;
	}
}
