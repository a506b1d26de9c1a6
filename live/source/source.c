#include "live/source/source.h"

#include <poll.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/errors.h"
#include "config/base/progress.h"
#include "live/events/event_decoders.h"
#include "live/probe/probes.h"

/* A source that can wait runs ahead by this part of --history, so it reads on during a query. */
#define AHEAD_PARTS 4
#define AHEAD_MIN (2 << 20)
#define AHEAD_MAX (16 << 20)

#define BACKGROUND_NICENESS 10

/* The first that accepts the input gets it. The last gets whatever is left. */
static const struct source_ops *const kinds[] = {
	&live_source_ops,
	&perf_data_source_ops,
	&profile_source_ops,
};

static bool compares_folded_stacks(const struct settings *settings)
{
	return settings->baseline && (input_is_folded(settings->baseline) ||
				      (settings->input && input_is_folded(settings->input)));
}

struct sort_order source_sort_order(const struct settings *settings)
{
	struct sort_order sort = settings->rows.sort;

	if (sort.process_by_default && compares_folded_stacks(settings))
		sort_order_replace(&sort, SORT_PROCESS, SORT_COMM);
	return sort;
}

static struct source *open_kind(const struct settings *settings, struct input_file *first,
				GError **error)
{
	SCOPED_PROGRESS struct progress *progress =
		first ? progress_begin(0, "reading %s", first->name)
		      : progress_begin(0, "starting to sample");
	struct source *source;
	size_t kind = 0;

	while (kind + 1 < G_N_ELEMENTS(kinds) && !kinds[kind]->accepts(settings, first))
		kind++;
	source = g_malloc0(kinds[kind]->size);
	source->ops = kinds[kind];
	source->settings = source->run.settings = settings;
	source->run.options = report_options_of(settings);
	source->run.options.sort = source_sort_order(settings);
	source->inbox.fd = source->outbox.fd = -1;
	if (!mailbox_init(&source->inbox, error) || !mailbox_init(&source->outbox, error) ||
	    !source->ops->open(source, first, error)) {
		source_close(source);
		source_free(source);
		return NULL;
	}
	source->run.start = source->schedule.start;
	source->status.stacks = source->run.options.stacks.enabled;
	return source;
}

struct source *source_open(const struct settings *settings, GError **error)
{
	struct input_file first;

	if (!settings->input)
		return open_kind(settings, NULL, error);
	return input_open(&first, settings->input, error) ? open_kind(settings, &first, error)
							  : NULL;
}

struct source *source_open_before(const struct settings *settings, const struct source *now,
				  GError **error)
{
	struct input_file input = { settings->input, settings->input, .fd = -1,
				    .before = now->two_sided };

	return open_kind(settings, &input, error);
}

static void *run_thread(void *argument)
{
	struct source *source = argument;

	pthread_setname_np(pthread_self(), "ktop-collector");
	/* On Linux this is of one thread. A large folder should yield to the server's own work. */
	if (source->settings->input && input_is_in_background(source->settings))
		(void)!nice(BACKGROUND_NICENESS);
	cancel_set_flag(&source->stop_asked);
	source->state = source->ops->run(source);
	mailbox_wake(&source->outbox);
	return NULL;
}

bool source_start(struct source *source, GError **error)
{
	int failure = pthread_create(&source->thread, NULL, run_thread, source);

	if (failure)
		return errno_error(error, failure, "cannot start a thread: %s; raise `ulimit -u`",
				   g_strerror(failure));
	source->thread_running = true;
	return !source->ops->started || source->ops->started(source, error);
}

bool source_stop(struct source *source)
{
	if (!source->thread_running)
		return false;
	source->stop_asked = true;
	mailbox_wake(&source->inbox);
	pthread_join(source->thread, NULL);
	source->thread_running = false;
	return true;
}

int source_close(struct source *source)
{
	g_clear_pointer(&source->collector, collector_free);
	event_decoders_close(source->decoders);
	g_free(source->events);
	return source->ops->close(source);
}

bool source_free(struct source *source)
{
	/*
	 * A worker that hangs on a file must not keep ktop from ending, so what it uses is leaked.
	 */
	if (source->requests && !requests_destroy(source->requests))
		return false;
	mailbox_clear(&source->inbox, (GDestroyNotify)proc_reading_free);
	mailbox_clear(&source->outbox, (GDestroyNotify)slice_free);
	g_free(source);
	return true;
}

bool source_set_events(struct source *source, const struct sampling *sampling, GError **error)
{
	source->decoders = event_decoders_open(sampling->events, sampling->event_count,
					       source->settings, error);
	if (!source->decoders)
		return false;
	source->run.event_count = sampling->event_count;
	source->run.cpu_wide = sampling->cpu_wide;
	source->status.shortfall = sampling->shortfall;
	source->events = g_new(struct event_info, sampling->event_count);
	for (unsigned int i = 0; i < sampling->event_count; i++) {
		const struct sampled_event *event = &sampling->events[i];

		source->run.has_probes |= g_str_has_prefix(event->name, PROBE_EVENT_PREFIX) ||
					  event->decoder == DECODER_CALLS;
		source->events[i] = (struct event_info){
			.run = &source->run,
			.status = &source->status,
			.index = i,
			.name = event->name,
			.own_keys = event_decoders_keys(source->decoders, i),
			.generic = event->generic,
			.from_wildcard = event->from_wildcard,
			.lower_bound = event->lower_bound,
			.has_waits = event_decoders_parts(source->decoders, i).has_waits,
			.times_calls = event->decoder == DECODER_CALLS,
			.is_sum = event->is_sum,
			.weighs_time = event->weighs_time,
			.tells_cpu_time = sampled_event_tells_cpu_time(event),
			.cpu_time_measured = event->cpu_time_measured,
			.frequency = event->frequency,
			.period = event->period,
			.unit = event->unit,
		};
	}
	return true;
}

bool source_set_recorded(struct source *source, const struct perf_data_info *recorded,
			 const char *no_stacks, GError **error)
{
	struct stack_settings *stacks = &source->run.options.stacks;

	if (stacks->enabled && !recorded->stacks && !recorded->sampling.shortfall)
		g_message("%s", no_stacks);
	stacks->enabled = recorded->stacks;
	stacks->method = recorded->method;
	source->run.host = recorded->host;
	source->status.cpus = recorded->cpus;
	source->status.dump_size = recorded->dump_size;
	source->status.stacks_refusal = recorded->stacks ? NULL : no_stacks;
	source->taskstats_problems = 1U << TASKSTATS_RECORDING;
	return source_set_events(source, &recorded->sampling, error);
}

void source_make_collector(struct source *source, unsigned int workers, uint64_t start, bool local)
{
	source->requests = requests_new(source->settings, &source->run.options.stacks, workers,
					&source->inbox, &source->outbox);
	source->collector = collector_new(source->settings, &source->run.options.stacks,
					  source->requests, start, local);
	event_decoders_attach(source->decoders, &source->collector->pipeline);
}

void source_post(struct source *source, struct slice *slice)
{
	/* Behind a stalled display, samples are counted as lost rather than kept without bound. */
	if (!source->ops->can_wait &&
	    source->bytes_in_transit > source->settings->time.history_size)
		slice_drop_samples(slice);
	source->bytes_in_transit += slice_cost(slice);
	mailbox_post(&source->outbox, slice);
}

void source_post_sealed(struct source *source, uint64_t overdue)
{
	struct slice *slice;

	pipeline_retry(&source->collector->pipeline, NULL);
	while ((slice = collector_take_slice(source->collector, overdue)))
		source_post(source, slice);
}

void source_wait(struct source *source, int fd)
{
	struct pollfd fds[] = { { source->inbox.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };

	poll(fds, G_N_ELEMENTS(fds), -1);
	mailbox_clear_wake(&source->inbox);
}

void source_wait_for_display(struct source *source)
{
	const uint64_t part = source->settings->time.history_size / AHEAD_PARTS;

	while (source->bytes_in_transit > CLAMP(part, AHEAD_MIN, AHEAD_MAX) && !source->stop_asked)
		source_wait(source, -1);
}
