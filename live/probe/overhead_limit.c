#include "live/probe/overhead_limit.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "live/probe/duty_cycle.h"
#include "mmap_ring/sys/sample_cost.h"
#include "mmap_ring/sys/uprobe_cost.h"

/* Nanoseconds that cannot be measured without probing the kernel. */
#define KPROBE_COST 400
#define TRACEPOINT_COST 300

/* So few hits cost too little to be worth measuring the price of one. */
#define UNPRICED_HITS 2000

/* A child inherits its events at the start of a fork, which is recorded at its end. */
#define FORK_TIME (10 * NSEC_PER_MSEC)

/* How often to look whether the returns of timed calls are still awaited. */
#define LINGER_STEP (5 * NSEC_PER_MSEC)

#define NO_PROBE UINT16_MAX

struct probe_state {
	uint16_t event;
	bool open;	   /* its perf events, for a window */
	bool was_detached; /* ever */
	bool returns_open; /* those of a timed call, which close after the others */
	double owed;	   /* the fraction of a hit that scaling has left over */

	/* Detached time that no slice has yet. `gap_to` is DUTY_NEVER while it lasts. */
	uint64_t gap_from;
	uint64_t gap_to;
};

struct overhead {
	const struct probes *probes;	/* or NULL */
	const struct open_calls *calls; /* or NULL */
	struct sampler *sampler;
	struct collector *collector;
	record_handler *handle;
	void *context;
	struct duty duty;
	struct probe_state *states; /* by probe, like those of the duty */
	uint16_t *by_event;
	unsigned int event_count;
	struct probe_hits *charged; /* by place */
	struct probe_hits *latest;
	struct uprobe_cost prices;
	uint64_t sample_prices[2]; /* without and with a stack; 0 until it is measured */
	uint64_t syscall_records;
	uint64_t due;
	struct record scaled;
};

static void overhead_free(void *state)
{
	struct overhead *overhead = state;

	uprobe_cost_clear(&overhead->prices);
	duty_clear(&overhead->duty);
	g_free(overhead->states);
	g_free(overhead->by_event);
	g_free(overhead->charged);
	g_free(overhead->latest);
	g_free(overhead);
}

/* A task that was born while a probe was being attached may have been missed. */
static void follow_task(struct overhead *overhead, const struct record *record)
{
	if (!sampler_follow_probed(overhead->sampler, record))
		return;
	for (unsigned int i = 0; i < overhead->duty.count; i++) {
		struct duty_probe *probe = &overhead->duty.probes[i];

		probe->must_reopen |= probe->attached && record->time < probe->from + FORK_TIME;
	}
}

static void charge(struct overhead *overhead, unsigned int index, uint64_t cost)
{
	if (overhead->calls && !overhead->states[index].open)
		duty_charge_lingering(&overhead->duty, cost);
	else
		duty_charge(&overhead->duty, &overhead->duty.probes[index], cost);
}

static uint64_t sample_price(struct overhead *overhead, bool on_return)
{
	const struct stack_settings *stacks = &overhead->collector->settings->stacks;
	bool has_stack = !overhead->collector->flat && !(overhead->calls && on_return);
	uint32_t dump_size = stacks->method == STACKS_DWARF ? stacks->dump_size : sizeof(uint64_t);
	uint64_t *price = &overhead->sample_prices[has_stack];

	if (!*price)
		*price = sample_cost_measure(has_stack ? dump_size : 0);
	return *price;
}

static bool times_function(const struct overhead *overhead, unsigned int index)
{
	return overhead->calls && overhead->probes && index < probes_count(overhead->probes);
}

/* The kernel does not count the hits of a tracepoint, so its records stand for them. */
static void charge_syscalls(struct overhead *overhead, const struct record *record)
{
	unsigned int pairs = overhead->calls->pairs, pair = record->event % pairs;

	if (!overhead->duty.limit || record->event >= overhead->event_count ||
	    times_function(overhead, pair) || ++overhead->syscall_records < UNPRICED_HITS)
		return;
	charge(overhead, pair,
	       (record->kind == RECORD_SAMPLE ? 1 : record->count) *
		       (TRACEPOINT_COST + sample_price(overhead, record->event >= pairs)));
}

static const struct record *overhead_filter(void *state, const struct record *record)
{
	struct overhead *overhead = state;
	const struct duty_probe *probe;
	struct probe_state *probe_state;
	uint32_t hits;

	if (overhead->calls &&
	    (record->kind == RECORD_SAMPLE || record->kind == RECORD_LOST_SAMPLES))
		charge_syscalls(overhead, record);
	if (record->kind != RECORD_SAMPLE) {
		follow_task(overhead, record);
		return record;
	}
	if (record->event >= overhead->event_count || overhead->by_event[record->event] == NO_PROBE)
		return record;
	probe = &overhead->duty.probes[overhead->by_event[record->event]];
	probe_state = &overhead->states[overhead->by_event[record->event]];
	if (record->time < probe->from || record->time >= probe->to) {
		if (overhead->calls)
			overhead->calls->skip_entry(overhead->calls->context, record);
		return NULL;
	}
	if (probe->scale == 1)
		return record;
	probe_state->owed += probe->scale;
	hits = (uint32_t)probe_state->owed;
	probe_state->owed -= hits;
	overhead->scaled = *record;
	overhead->scaled.sample.weight *= hits;
	overhead->scaled.sample.unseen = hits - 1;
	return &overhead->scaled;
}

static void add_gap(struct overhead *overhead, struct probe_state *probe_state, uint64_t until)
{
	struct open_slice *draft = overhead->collector->open;
	struct trace_event gap = { .time = probe_state->gap_from, .event = probe_state->event };

	if (until <= probe_state->gap_from)
		return;
	gap.kind = TRACE_EVENT_UNWATCHED;
	gap.count = until - probe_state->gap_from;
	probe_state->gap_from = until;
	slice_counts(draft->slice, probe_state->event)->unwatched += gap.count;
	if (draft->slice->log)
		open_slice_log(draft, NULL, gap);
}

/*
 * Counts the gap before the probe's window, once that has begun. The next gap follows the window.
 */
static void settle_gap(struct overhead *overhead, unsigned int index, uint64_t time)
{
	struct probe_state *probe_state = &overhead->states[index];

	if (probe_state->gap_to > time)
		return;
	add_gap(overhead, probe_state, probe_state->gap_to);
	probe_state->gap_from = overhead->duty.probes[index].to;
	probe_state->gap_to = DUTY_NEVER;
}

static void overhead_close_slice(void *state, uint64_t time)
{
	struct overhead *overhead = state;

	for (unsigned int i = 0; i < overhead->duty.count; i++) {
		settle_gap(overhead, i, time);
		add_gap(overhead, &overhead->states[i], time);
	}
}

/* A return probe traps once more, in its trampoline. */
static uint64_t price_of(struct overhead *overhead, const struct probe_place *place)
{
	uint64_t sample = sample_price(overhead, place->on_return);

	if (!overhead->collector->settings->probes.binary)
		return sample + (uint64_t)KPROBE_COST * (1 + place->on_return);
	return sample + uprobe_cost_of(&overhead->prices, place->stepped) +
	       (place->on_return ? uprobe_cost_of(&overhead->prices, false) : 0);
}

static void report_misses(struct overhead *overhead, const struct probe_state *probe_state,
			  uint64_t count, uint64_t now)
{
	collector_handle(overhead->collector, &(struct record){ .kind = RECORD_LOST_SAMPLES,
								.time = now,
								.event = probe_state->event,
								.count = count });
}

/* The kernel's own count has the hits that leave no sample: filtered, lost, or of other tasks. */
static void charge_hits(struct overhead *overhead, uint64_t now)
{
	const GArray *places = probes_places(overhead->probes);
	uint64_t all = 0;

	if (!probes_read_hits(overhead->probes, overhead->latest))
		return;
	for (size_t i = 0; i < places->len; i++)
		all += overhead->latest[i].hits;
	for (size_t i = 0; i < places->len; i++) {
		const struct probe_place *place = &g_array_index(places, struct probe_place, i);
		const struct probe_hits *latest = &overhead->latest[i];
		struct probe_hits *charged = &overhead->charged[i];

		/* Misses are not counted by task, so they may have been the target's. */
		if (latest->misses > charged->misses)
			report_misses(overhead, &overhead->states[place->probe],
				      latest->misses - charged->misses, now);
		charged->misses = latest->misses;
		if (all < UNPRICED_HITS || latest->hits <= charged->hits || !overhead->duty.limit ||
		    place->is_repeat)
			continue;
		charge(overhead, place->probe,
		       (latest->hits - charged->hits) * price_of(overhead, place));
		charged->hits = latest->hits;
	}
}

static const char *name_of(const struct overhead *overhead, const struct probe_state *probe_state)
{
	return sampler_describe(overhead->sampler)->events[probe_state->event].name;
}

static void report_limit(const struct overhead *overhead, unsigned int index)
{
	const char *effect =
		overhead->collector->settings->output.trace
			? "The trace marks the time that was not watched."
			: "Its counts are estimates, and too low if it slows the program down.";

	if (overhead->calls)
		effect = "Its counts are estimates, and calls too long to await count as lost.";
	g_message("probes have passed --max-overhead, %g%% of a core. %s costs about %.0f%%, so it "
		  "is now taken out part of the time. %s",
		  100 * overhead->duty.limit, name_of(overhead, &overhead->states[index]),
		  100 * overhead->duty.probes[index].demand, effect);
}

/*
 * After a window, the returns of its calls are still awaited. A function's entries stay in for as
 * long, since only they show that an open call was left by an exception.
 */
static bool lingers(const struct overhead *overhead, unsigned int index)
{
	return overhead->calls && overhead->calls->counts[index] &&
	       overhead->states[index].returns_open && !overhead->duty.probes[index].must_reopen &&
	       duty_may_linger(&overhead->duty);
}

static void close_returns(struct overhead *overhead, unsigned int index)
{
	const struct open_calls *calls = overhead->calls;

	if (calls->counts[index])
		calls->abandon(calls->context, index);
	for (unsigned int event = index + calls->pairs; event < overhead->event_count;
	     event += calls->pairs)
		sampler_close_probe(overhead->sampler, event);
	overhead->states[index].returns_open = false;
}

/* A detached probe is closed again each time, since a new CPU or target gets all events. */
static void detach_probe(struct overhead *overhead, unsigned int index)
{
	struct probe_state *probe_state = &overhead->states[index];
	bool stays = lingers(overhead, index);
	bool closes = !stays && (probe_state->open || probe_state->returns_open);
	uint64_t began;

	if (probe_state->open || closes)
		sampler_count_losses(overhead->sampler, overhead->handle, overhead->context);
	began = clock_now();
	if (!stays || !times_function(overhead, index))
		sampler_close_probe(overhead->sampler, probe_state->event);
	if (!stays && overhead->calls)
		close_returns(overhead, index);
	/* Many kernels block the tasks that hit a uprobe while it is being removed. */
	if (closes && overhead->collector->settings->probes.binary)
		duty_close(&overhead->duty, &overhead->duty.probes[index], clock_now() - began);
	if (probe_state->open && !probe_state->was_detached)
		report_limit(overhead, index);
	probe_state->was_detached |= probe_state->open;
	probe_state->open = false;
}

/* The returns come first, so that no entry is without them. Returns 0 or an errno. */
static int open_events(struct overhead *overhead, unsigned int index)
{
	struct probe_state *probe_state = &overhead->states[index];
	const struct open_calls *calls = overhead->calls;
	int code = 0;

	if (probe_state->returns_open && times_function(overhead, index))
		return 0;
	if (calls && !probe_state->returns_open) {
		for (unsigned int event = index + calls->pairs;
		     !code && event < overhead->event_count; event += calls->pairs)
			code = sampler_reopen_probe(overhead->sampler, event);
		probe_state->returns_open = true;
	}
	return code ?: sampler_reopen_probe(overhead->sampler, probe_state->event);
}

static void attach_probe(struct overhead *overhead, unsigned int index)
{
	struct duty_probe *probe = &overhead->duty.probes[index];
	struct probe_state *probe_state = &overhead->states[index];
	int code = open_events(overhead, index);

	if (code) {
		g_info("cannot put %s in again: %s", name_of(overhead, probe_state),
		       g_strerror(code));
		sampler_close_probe(overhead->sampler, probe_state->event);
		if (overhead->calls)
			close_returns(overhead, index);
		probe->opens_at = DUTY_NEVER;
		return;
	}
	probe_state->open = true;
	probe_state->gap_to = clock_now();
	duty_open(&overhead->duty, probe, probe_state->gap_to);
}

static uint64_t overhead_poll(void *state, uint64_t now)
{
	struct overhead *overhead = state;
	struct duty *duty = &overhead->duty;

	if (now < overhead->due)
		return overhead->due;
	if (overhead->probes)
		charge_hits(overhead, now);
	if (!duty->limit)
		return overhead->due = collector_slice_end(overhead->collector);
	for (unsigned int i = 0; i < duty->count; i++)
		settle_gap(overhead, i, now);
	duty_step(duty, now, collector_slice_end(overhead->collector));
	for (unsigned int i = 0; i < duty->count; i++) {
		struct probe_state *probe_state = &overhead->states[i];

		/* The step may have moved the end of a window that had not come yet. */
		if (probe_state->gap_from > now)
			probe_state->gap_from = duty->probes[i].to;
		if (!duty->probes[i].attached)
			detach_probe(overhead, i);
		if (duty->probes[i].opens_at <= now)
			attach_probe(overhead, i);
	}
	overhead->due = duty_due(duty);
	for (unsigned int i = 0; i < duty->count; i++)
		if (overhead->states[i].returns_open && !overhead->states[i].open)
			overhead->due = MIN(overhead->due, now + LINGER_STEP);
	return overhead->due;
}

/* A probe that has been detached has no events with stacks yet. The next poll reopens it. */
static void overhead_start_stacks(void *state, uint64_t now)
{
	struct overhead *overhead = state;

	for (unsigned int i = 0; i < overhead->duty.count; i++) {
		if (!overhead->states[i].was_detached)
			continue;
		settle_gap(overhead, i, now);
		duty_interrupt(&overhead->duty, &overhead->duty.probes[i], now);
		overhead->duty.probes[i].must_reopen |= overhead->states[i].returns_open;
	}
	overhead->due = 0;
}

static const struct record_filter_ops filter_ops = {
	.filter = overhead_filter,
	.poll = overhead_poll,
	.close_slice = overhead_close_slice,
	.start_stacks = overhead_start_stacks,
	.free = overhead_free,
};

static int find_probe(const struct overhead *overhead, const struct sampling *sampling,
		      unsigned int event)
{
	if (overhead->calls)
		return event < overhead->calls->pairs ? (int)event : -1;
	return probes_find(overhead->probes, sampling->events[event].name);
}

void overhead_attach(const struct probes *probes, const struct open_calls *calls,
		     struct sampler *sampler, struct collector *collector, record_handler *handle,
		     void *context)
{
	const struct sampling *sampling = sampler_describe(sampler);
	double limit = collector->settings->probes.max_overhead / 100;
	struct overhead *overhead = g_new(struct overhead, 1);
	unsigned int count = calls ? calls->pairs : probes_count(probes);
	size_t places = probes ? probes_places(probes)->len : 0;

	*overhead = (struct overhead){
		.probes = probes,
		.calls = calls,
		.sampler = sampler,
		.collector = collector,
		.handle = handle,
		.context = context,
		.states = g_new0(struct probe_state, count),
		.by_event = g_new(uint16_t, sampling->event_count),
		.event_count = sampling->event_count,
		.charged = g_new0(struct probe_hits, places),
		.latest = g_new0(struct probe_hits, places),
	};
	duty_init(&overhead->duty, limit, count, sysconf(_SC_NPROCESSORS_ONLN),
		  collector->schedule.start);
	for (unsigned int event = 0; event < sampling->event_count; event++) {
		int probe = find_probe(overhead, sampling, event);

		overhead->by_event[event] = probe < 0 ? NO_PROBE : probe;
		if (probe >= 0)
			overhead->states[probe] =
				(struct probe_state){ event, true, .returns_open = calls,
						      .gap_from = DUTY_NEVER,
						      .gap_to = DUTY_NEVER };
	}
	collector_add_filter(collector, &filter_ops, overhead);
}
