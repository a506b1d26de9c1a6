/*
 * The exporter of --record. It cuts the history into pprof files, sends their bytes to the writer
 * thread, and warns when they do not reach the disk. Display thread.
 */
#include <stdlib.h>

#include "config/base/clock.h"
#include "display/export/exporter.h"
#include "display/export/recorder/spike_trigger.h"
#include "display/export/recorder/stored_files.h"
#include "display/export/recorder/writer_thread.h"
#include "display/text/filter_description.h"
#include "display/text/omitted_rows.h"
#include "live/codec/pprof_builder.h"
#include "live/history/history.h"

/*
 * Counted from the start of the oldest slice that the writer thread does not have yet. A slice
 * arrives at most 4 s after its start, so the disk gets more than 4 of the 10 s that a crash may
 * cost.
 */
#define POST_AFTER_MS 5500
#define FILE_BYTES (4 << 20) /* before compression */
#define BACKLOG_BYTES (16 << 20)
#define CLOCK_STEP_US 250000
#define STALL_MS 10000
#define STOP_TIMEOUT (5 * NSEC_PER_SEC)
#define NOTICE_MS 30000 /* on the screen */
#define STALLED "the disk does not answer"

struct recorder {
	const struct recorder_settings *settings;
	struct session *session;
	struct writer_thread *writer;
	struct trigger trigger;
	struct query choice;
	uint64_t keep_bytes;
	bool writer_thread_runs;
	bool has_posted;
	bool told_shortened;
	uint64_t taken; /* end of the last slice that was seen */

	/* The current file. Valid while there is a builder. */
	struct pprof_builder *builder;
	int64_t file_start;   /* microseconds since 1970 */
	int64_t clock_offset; /* wall clock minus monotonic clock, in microseconds */
	bool has_stacks;      /* as its header says */
	uint64_t unposted;    /* nanoseconds not yet sent to the writer */
	int64_t post_due;

	/* Requests that the writer thread has not answered yet. */
	unsigned int requests;
	uint64_t backlog_bytes;
	uint64_t backlog_time;
	int64_t answer_due;

	char *notice;
	int64_t notice_end;

	char *problem;
	uint64_t lost;	    /* nanoseconds, since the last message */
	uint64_t unwritten; /* nanoseconds that rewriting the file may still save */
};

static void begin_problem(struct recorder *recorder, const char *reason)
{
	if (recorder->problem)
		return;
	recorder->problem =
		g_strdup_printf("cannot record to %s: %s", recorder->settings->folder, reason);
	g_message("%s", recorder->problem);
}

static void tell_loss(struct recorder *recorder, const char *news)
{
	if (recorder->lost)
		g_message("recording to %s %s; %.1f s are lost", recorder->settings->folder, news,
			  (double)recorder->lost / NSEC_PER_SEC);
	else
		g_message("recording to %s %s; nothing is lost", recorder->settings->folder, news);
	recorder->lost = 0;
	g_clear_pointer(&recorder->problem, g_free);
}

static void tell_shortened(struct recorder *recorder)
{
	g_autofree char *words = shortened_describe(pprof_builder_shortened(recorder->builder));

	if (words && !recorder->told_shortened)
		g_message("in a recorded second, %s", words);
	recorder->told_shortened |= words != NULL;
}

static void post(struct recorder *recorder, bool ends_file)
{
	struct write_request *request;

	if (!recorder->builder)
		return;
	request = g_new(struct write_request, 1);
	*request = (struct write_request){
		.bytes = pprof_builder_take(recorder->builder),
		.file_start = recorder->file_start / G_USEC_PER_SEC,
		.span = recorder->unposted,
		.ends_file = ends_file,
	};
	if (!recorder->requests++)
		recorder->answer_due = clock_ms() + STALL_MS;
	recorder->backlog_bytes += g_bytes_get_size(request->bytes);
	recorder->backlog_time += request->span;
	recorder->unposted = 0;
	recorder->post_due = EXPORTER_NEVER;
	recorder->has_posted = true;
	writer_thread_post(recorder->writer, request);
	tell_shortened(recorder);
	if (ends_file)
		g_clear_pointer(&recorder->builder, pprof_builder_free);
}

static void take_answer(struct recorder *recorder, const struct write_request *request)
{
	recorder->answer_due = --recorder->requests ? clock_ms() + STALL_MS : EXPORTER_NEVER;
	recorder->backlog_bytes -= g_bytes_get_size(request->bytes);
	recorder->backlog_time -= request->span;
	recorder->keep_bytes = request->keep_bytes;
	recorder->lost += request->ends_file ? request->unwritten : 0;
	recorder->unwritten = request->ends_file ? 0 : request->unwritten;
	if (request->folder_remade)
		g_message("%s was deleted; recording there anew", recorder->settings->folder);
	if (request->failure)
		begin_problem(recorder, request->failure->message);
	else if (recorder->problem && !request->unwritten)
		tell_loss(recorder, "has resumed");
}

static const char *recorder_notice(const void *state)
{
	const struct recorder *recorder = state;

	return clock_ms() < recorder->notice_end ? recorder->notice : NULL;
}

static void tell_notice(struct recorder *recorder, const char *notice)
{
	const char *shown = recorder_notice(recorder);
	char *both = shown ? g_strconcat(shown, ". ", notice, NULL) : g_strdup(notice);

	g_message("%s", notice);
	g_free(recorder->notice);
	recorder->notice = both;
	recorder->notice_end = clock_ms() + NOTICE_MS;
}

static void take_answers(struct recorder *recorder)
{
	GQueue requests = writer_thread_collect(recorder->writer);

	for (char *notice; (notice = writer_thread_take_notice(recorder->writer)); g_free(notice))
		tell_notice(recorder, notice);
	for (struct write_request *request; (request = g_queue_pop_head(&requests));
	     write_request_free(request))
		take_answer(recorder, request);
}

/* A small --keep needs small files. */
static bool file_is_large(const struct recorder *recorder)
{
	return pprof_builder_size(recorder->builder) >=
	       MIN(recorder->keep_bytes ?: FILE_BYTES, FILE_BYTES);
}

/*
 * A file ends after a minute, at FILE_BYTES, when the wall clock steps by more than CLOCK_STEP_US,
 * or when the screen starts to take stacks.
 */
static void add_slice(struct recorder *recorder, const struct slice *slice)
{
	const struct event_info *info = session_events(recorder->session);
	int64_t offset = slice->wall_time - (int64_t)(slice->end / 1000);
	int64_t start = offset + (int64_t)(slice->start / 1000);

	if (llabs(offset - recorder->clock_offset) > CLOCK_STEP_US ||
	    info->status->stacks != recorder->has_stacks || start < recorder->file_start ||
	    start >= recorder->file_start + (int64_t)RECORDING_FILE_SECONDS * G_USEC_PER_SEC)
		post(recorder, true);
	if (!recorder->writer_thread_runs || recorder->backlog_bytes > BACKLOG_BYTES) {
		begin_problem(recorder, "the disk does not keep up");
		recorder->lost += slice->end - slice->start;
		return;
	}
	if (!recorder->builder) {
		recorder->builder = pprof_builder_new(info, PPROF_SECONDS, &recorder->choice);
		pprof_builder_name_filter(recorder->builder,
					  filter_describe(&recorder->choice, NULL));
		recorder->has_stacks = info->status->stacks;
		recorder->file_start = start;
		recorder->clock_offset = offset;
	}
	pprof_builder_add(recorder->builder, session_history(recorder->session), slice->start,
			  slice->end);
	recorder->unposted += slice->end - slice->start;
	recorder->post_due =
		MIN(recorder->post_due, (int64_t)(slice->start / NSEC_PER_MSEC) + POST_AFTER_MS);
	if (file_is_large(recorder))
		post(recorder, true);
}

static void recorder_take(void *state, uint64_t from, uint64_t to)
{
	struct recorder *recorder = state;
	const struct history *history = session_history(recorder->session);

	if (recorder->settings->trigger.given) {
		from = trigger_pick(&recorder->trigger, history_seek(history, from)->data);
		if (from == to)
			post(recorder, true);
	} else if (from > recorder->taken) {
		g_message("%.1f s are not recorded: they left the history first; raise --history",
			  (double)(from - recorder->taken) / NSEC_PER_SEC);
	}
	recorder->taken = to;
	for (const GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;

		if (slice->end > to)
			break;
		add_slice(recorder, slice);
	}
	/* Write the first slice at once, so that the user sees whether recording works. */
	if (!recorder->has_posted)
		post(recorder, false);
}

static int64_t recorder_serve(void *state)
{
	struct recorder *recorder = state;

	take_answers(recorder);
	if (clock_ms() >= recorder->post_due)
		post(recorder, false);
	if (clock_ms() >= recorder->answer_due) {
		begin_problem(recorder, STALLED);
		recorder->answer_due = EXPORTER_NEVER;
	}
	return MIN(recorder->post_due, recorder->answer_due);
}

static void *recorder_open(const struct settings *settings, GError **error)
{
	struct recorder *recorder;
	struct writer_thread *writer;

	if (!settings->recorder.folder)
		return NULL;
	writer = writer_thread_open(&settings->recorder, error);
	if (!writer) {
		g_prefix_error(error, "cannot record to %s: ", settings->recorder.folder);
		return NULL;
	}
	recorder = g_new(struct recorder, 1);
	*recorder = (struct recorder){
		.settings = &settings->recorder,
		.writer = writer,
		.choice = { .filter = settings->recorder.filter, .sort = settings->rows.sort },
		.keep_bytes = settings->recorder.keep.bytes,
		.trigger.rule = settings->recorder.trigger,
		.post_due = EXPORTER_NEVER,
		.answer_due = EXPORTER_NEVER,
	};
	return recorder;
}

static void recorder_begin(void *state, struct session *session)
{
	struct recorder *recorder = state;
	g_autoptr(GError) error = NULL;

	recorder->session = session;
	recorder->taken = session_run(session)->start;
	recorder->writer_thread_runs =
		writer_thread_start(recorder->writer, session_run(session)->host, &error);
	if (error)
		begin_problem(recorder, error->message);
	if (!trigger_choose_event(&recorder->trigger, session_events(session)))
		begin_problem(recorder, "--trigger needs the target's CPU time; add -e cpu-clock");
}

static bool recorder_finish(void *state)
{
	struct recorder *recorder = state;

	post(recorder, true);
	writer_thread_stop(recorder->writer, STOP_TIMEOUT);
	take_answers(recorder);
	if (recorder->requests)
		begin_problem(recorder, STALLED);
	recorder->lost += recorder->unwritten + recorder->backlog_time;
	if (recorder->problem) {
		tell_loss(recorder, "has ended");
		return false;
	}
	if (recorder->session && recorder->settings->trigger.given && !recorder->has_posted)
		g_message("--trigger saw no spike, so nothing was recorded");
	return true;
}

static void recorder_close(void *state)
{
	struct recorder *recorder = state;

	writer_thread_free(recorder->writer);
	g_free(recorder->notice);
	g_free(recorder);
}

/* A spike is detected at the end of its first second, hence the extra second. */
static uint64_t recorder_lookback(const void *state)
{
	const struct recorder *recorder = state;

	return recorder->settings->trigger.given ? TRIGGER_BEFORE + NSEC_PER_SEC : 0;
}

static int recorder_fd(const void *state)
{
	const struct recorder *recorder = state;

	return writer_thread_fd(recorder->writer);
}

static const char *recorder_problem(const void *state)
{
	const struct recorder *recorder = state;

	return recorder->problem;
}

const struct exporter_ops recorder_exporter = {
	.open = recorder_open,
	.begin = recorder_begin,
	.take = recorder_take,
	.lookback = recorder_lookback,
	.fd = recorder_fd,
	.serve = recorder_serve,
	.status[EXPORTER_PROBLEM] = recorder_problem,
	.status[EXPORTER_NOTICE] = recorder_notice,
	.finish = recorder_finish,
	.close = recorder_close,
};
