#include "mmap_ring/bpf/program_events.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "mmap_ring/open/fd_budget.h"

/* Each makes its thread's samples cost twice, and every switch of level a little more. */
#define SUPPLEMENTS_MAX 1024

/* The rings, one on each CPU, that the same events write to. */
struct channel {
	const struct ring_group *group;
	uint32_t dump_size;
	unsigned int number;
	int stub, marking_stub;
};

struct ring_state {
	const struct channel *channel; /* NULL if its events get no program */
	int output;
	uint64_t output_lost;
};

struct supplement {
	pid_t pid;
	unsigned int owner;
	uint64_t since; /* UINT64_MAX if it could not be opened */
};

struct program_events {
	struct sample_program *program;
	struct event_set *set;
	struct channel channels[OUTPUTS_PER_CPU / 2];
	unsigned int channel_count;
	GHashTable *supplements; /* by tid */
	unsigned int tasks;
	struct ring_state rings[];
};

static bool takes_program(const struct plan *plan)
{
	return plan->index < EVENTS_MAX && plan->event.type != PERF_TYPE_TRACEPOINT;
}

/* The first set has the lower half of the channels, and the on-demand stacks the upper. */
static const struct channel *find_channel(struct program_events *events,
					  const struct cpu_ring *ring)
{
	struct channel *channel = events->channels;
	unsigned int number = events->channel_count;

	if (!ring->group || !takes_program(ring->group->plans))
		return NULL;
	for (; channel < events->channels + events->channel_count; channel++)
		if (channel->group == ring->group && channel->dump_size == ring->dump_size)
			return channel;
	if (number == G_N_ELEMENTS(events->channels))
		return NULL;
	number += ring->group->plans->on_demand ? G_N_ELEMENTS(events->channels) : 0;
	*channel = (struct channel){
		.group = ring->group,
		.dump_size = ring->dump_size,
		.number = number,
		.stub = sample_program_load_stub(events->program, number, false),
		.marking_stub = plan_is_cpu_wide(ring->group->plans)
					? -1
					: sample_program_load_stub(events->program, number, true),
	};
	events->channel_count++;
	return channel;
}

struct program_events *program_events_new(struct sample_program *program, struct event_set *set)
{
	const struct cpu_rings *rings = &set->rings;
	struct program_events *events =
		g_malloc0(sizeof(*events) + rings->count * sizeof(events->rings[0]));

	events->program = program;
	events->set = set;
	events->supplements = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	fd_budget_make_room(set->perf_fds.kernel, rings->count);
	for (unsigned int i = 0; i < rings->count; i++)
		events->rings[i] =
			(struct ring_state){ find_channel(events, &rings->list[i]), .output = -1 };
	return events;
}

static void close_output(struct program_events *events, unsigned int ring)
{
	const struct kernel *kernel = events->set->perf_fds.kernel;
	struct ring_state *state = &events->rings[ring];

	if (state->output >= 0)
		kernel->close(kernel->context, state->output);
	state->output = -1;
	state->output_lost = 0;
}

void program_events_free(struct program_events *events)
{
	if (!events)
		return;
	for (unsigned int i = 0; i < events->set->rings.count; i++) {
		close_output(events, i);
		g_clear_pointer(&events->set->rings.readers[i].output, g_free);
	}
	for (unsigned int i = 0; i < events->channel_count; i++) {
		if (events->channels[i].stub >= 0)
			close(events->channels[i].stub);
		if (events->channels[i].marking_stub >= 0)
			close(events->channels[i].marking_stub);
	}
	g_hash_table_unref(events->supplements);
	g_free(events);
}

/* It is CPU-wide whatever the scope, as the kernel refuses an output event that is inherited. */
static bool open_output(struct program_events *events, unsigned int index)
{
	const struct kernel *kernel = events->set->perf_fds.kernel;
	const struct cpu_ring *ring = &events->set->rings.list[index];
	struct ring_reader *reader = &events->set->rings.readers[index];
	struct ring_state *state = &events->rings[index];
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = BPF_OUTPUT_SAMPLE_TYPE,
		.read_format = reader->layout.read_format & PERF_FORMAT_LOST,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	if (!state->channel || state->channel->stub < 0 || ring->fd < 0)
		return false;
	if (state->output >= 0)
		return true;
	reader->output = reader->output ?: g_new0(struct bpf_output, 1);
	state->output = kernel->open(kernel->context, &attr, -1, ring->cpu->number, 0);
	if (state->output >= 0 &&
	    !kernel->ioctl(kernel->context, state->output, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) &&
	    sample_program_set_output(events->program,
				      ring_stub_output(state->channel->number, ring->cpu->number),
				      state->output))
		return true;
	close_output(events, index);
	return false;
}

/*
 * A clock also counts the time that it excludes. No other software event occurs where the kernel
 * would drop its sample.
 */
static bool count_matches_samples(const struct plan *plan)
{
	const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	if (!event_is_clock(&plan->event))
		return attr->type != PERF_TYPE_SOFTWARE;
	return !attr->exclude_user && !attr->exclude_kernel && !attr->exclude_idle;
}

static enum shortfall_kind shortfall_kind_of(const struct plan *plan)
{
	if (!event_is_clock(&plan->event))
		return SHORTFALL_COUNTER;
	return plan->scope == SCOPE_SYSTEM ? SHORTFALL_CLOCK : SHORTFALL_SWITCHED_CLOCK;
}

static uint64_t count_dropped(struct program_events *events, unsigned int ring, struct merge *merge)
{
	const struct plan *plan = events->set->rings.list[ring].group->plans;
	struct ring_reader *reader = &events->set->rings.readers[ring];
	enum shortfall_kind kind = shortfall_kind_of(plan);
	/* Each task's counter has a period of its own. */
	uint64_t slack =
		2 * (plan_timer_count(plan) + 1) + (kind == SHORTFALL_COUNTER ? events->tasks : 0);
	uint64_t counted;

	if (!count_matches_samples(plan))
		return 0;
	counted = perf_fds_count(&events->set->perf_fds, ring);
	return shortfall_step(&reader->output->shortfall, counted, merge_sum_unread(merge, reader),
			      kind, slack);
}

static void attach_ring(struct program_events *events, unsigned int index, struct merge *merge)
{
	struct cpu_ring *ring = &events->set->rings.list[index];
	struct ring_state *state = &events->rings[index];

	if (!open_output(events, index) || ring->program)
		return;
	ring->program = state->channel->stub;
	ring->marking_program = MAX(state->channel->marking_stub, 0);
	perf_fds_attach_program(&events->set->perf_fds, index);
	shortfall_restart(&events->set->rings.readers[index].output->shortfall);
	count_dropped(events, index, merge);
}

void program_events_attach(struct program_events *events, struct merge *merge)
{
	for (unsigned int i = 0; i < events->set->rings.count; i++)
		attach_ring(events, i, merge);
}

void program_events_detach(struct program_events *events, unsigned int level)
{
	struct event_set *set = events->set;

	for (unsigned int i = 0; i < set->rings.count; i++) {
		struct cpu_ring *ring = &set->rings.list[i];
		int code;

		if (!ring->program || !perf_fds_are_on_cpu(&set->perf_fds, i) ||
		    plan_is_exact(ring->group->plans))
			continue;
		ring->program = 0;
		code = perf_fds_renew(&set->perf_fds, i);
		if (code && code != ENODEV)
			g_message("CPU %d cannot be sampled any more: %s", ring->cpu->number,
				  g_strerror(code));
		perf_fds_resume(&set->perf_fds, i, level);
	}
}

void program_events_renew(struct program_events *events, const struct cpu *cpu)
{
	for (unsigned int i = 0; i < events->set->rings.count; i++) {
		if (events->set->rings.list[i].cpu != cpu)
			continue;
		close_output(events, i);
		if (open_output(events, i))
			shortfall_restart(&events->set->rings.readers[i].output->shortfall);
	}
}

/* Whether a supplement could stand in for its thread's events in every ring that has an output. */
static bool marks_all(const struct program_events *events)
{
	const struct cpu_rings *rings = &events->set->rings;

	for (unsigned int i = 0; i < rings->count; i++)
		if (rings->readers[i].output &&
		    (!rings->list[i].marking_program || events->rings[i].output < 0))
			return false;
	return true;
}

void program_events_supplement(struct program_events *events, pid_t pid, pid_t tid,
			       unsigned int owner, unsigned int level)
{
	struct perf_fds *perf_fds = &events->set->perf_fds;
	struct supplement *supplement;

	if (plan_is_cpu_wide(events->set->rings.plan) ||
	    g_hash_table_size(events->supplements) >= SUPPLEMENTS_MAX ||
	    g_hash_table_contains(events->supplements, GINT_TO_POINTER(tid)))
		return;
	supplement = g_new(struct supplement, 1);
	*supplement = (struct supplement){ pid, owner, UINT64_MAX };
	g_hash_table_insert(events->supplements, GINT_TO_POINTER(tid), supplement);
	if (marks_all(events) && fd_budget_has_room(perf_fds, 1) &&
	    !perf_fds_add_supplement(perf_fds, tid, owner, level))
		supplement->since = clock_now();
	else
		perf_fds_remove(perf_fds, owner, owner);
}

static void end_supplement(struct program_events *events, pid_t tid)
{
	const struct supplement *supplement =
		g_hash_table_lookup(events->supplements, GINT_TO_POINTER(tid));

	if (!supplement)
		return;
	perf_fds_remove(&events->set->perf_fds, supplement->owner, supplement->owner);
	g_hash_table_remove(events->supplements, GINT_TO_POINTER(tid));
}

/* With -1, those of all processes. The samples of the inherited copies count again. */
static void end_supplements(struct program_events *events, pid_t pid)
{
	struct supplement *supplement;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, events->supplements);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&supplement)) {
		if (pid != -1 && supplement->pid != pid)
			continue;
		perf_fds_remove(&events->set->perf_fds, supplement->owner, supplement->owner);
		g_hash_table_iter_remove(&iterator);
	}
}

static bool counts(const struct program_events *events, const struct record *sample)
{
	const struct supplement *supplement =
		g_hash_table_lookup(events->supplements, GINT_TO_POINTER(sample->tid));

	return sample->sample.supplement == (supplement && sample->time >= supplement->since);
}

bool program_events_follow(struct program_events *events, const struct record *record)
{
	if (record->kind == RECORD_SAMPLE)
		return !record->sample.has_program || counts(events, record);
	/* A lost exit could leave a supplement to the next thread with that id. */
	if (record->kind == RECORD_LOST_TRACKING)
		end_supplements(events, -1);
	else if (record->kind == RECORD_COMM && record->comm.exec)
		end_supplements(events, record->pid);
	else if (record->kind == RECORD_EXIT)
		end_supplement(events, record->tid);
	return true;
}

/* The program gives up the sample whose record does not fit, so that stands for one. */
static void add_output_losses(struct program_events *events, unsigned int ring)
{
	struct perf_fds *perf_fds = &events->set->perf_fds;
	const struct kernel *kernel = perf_fds->kernel;
	struct ring_state *state = &events->rings[ring];
	uint64_t words[2];

	if (kernel->read(kernel->context, state->output, words, sizeof(words)) != sizeof(words))
		return;
	perf_fds->former_losses[ring] += words[1] - state->output_lost;
	state->output_lost = words[1];
}

void program_events_count_losses(struct program_events *events, struct merge *merge,
				 record_handler *handle, void *context)
{
	const struct cpu_rings *rings = &events->set->rings;

	for (unsigned int i = 0; i < rings->count; i++) {
		struct ring_reader *reader = &rings->readers[i];
		bool crowded =
			events->rings[i].output >= 0 && ring_is_or_was_crowded(&reader->ring);

		if (crowded) {
			add_output_losses(events, i);
			shortfall_restart(&reader->output->shortfall);
		} else if (rings->list[i].program && !reader->until) {
			merge_report_drops(merge, reader, count_dropped(events, i, merge), handle,
					   context);
		}
	}
}

void program_events_set_tasks(struct program_events *events, unsigned int count)
{
	events->tasks = count;
}
