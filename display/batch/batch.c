#include "display/batch/batch.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/progress.h"
#include "config/parse/option_values.h"
#include "display/batch/annotate_report.h"
#include "display/batch/output.h"
#include "display/batch/report_printer.h"
#include "display/batch/trace_printer.h"
#include "display/batch/warnings.h"
#include "display/batch/why_report.h"
#include "display/ending.h"
#include "display/export/exporter.h"
#include "display/progress_line.h"

/* How long ktop waits, in milliseconds. */
#define NAMES_WAIT 1000
#define NAMES_WAIT_ENDED \
	5000 /* longer after the run: no later report is delayed, or could show the names */
#define CODE_WAIT 10000
#define STOPPED_WAIT 300	/* after a signal, for names and code */
#define STALLED_READER_WAIT 400 /* after a signal, for a reader that takes nothing */
#define SLOW_READER_WAIT 3000	/* after a signal, for one that keeps taking */
#define NEVER ENDING_NEVER

enum delivery {
	DELIVERY_OPEN,
	DELIVERY_CLOSED,  /* the reader has gone */
	DELIVERY_STALLED, /* ktop was told to stop, and the reader did not keep up */
	DELIVERY_FAILED,
};

struct batch {
	const struct settings *settings;
	struct output *output;
	bool converts;	   /* it reads inputs that have an end */
	bool command_runs; /* so the line of progress is paused */
	struct session *session;
	struct baseline *baseline; /* or NULL */
	struct exporters *exporters;
	GPtrArray *printers;			 /* by event */
	struct annotate_report *annotate_report; /* or NULL; it replaces the usual reports */
	struct trace *trace;			 /* or NULL; a trace replaces them too */
	struct trace_printer *trace_printer;
	struct why_report *why_report; /* or NULL; it is the only report */
	struct unmatched_filter unmatched_filter;
	enum delivery delivery;
	GError *failure;
	int64_t stopped_at;    /* when a signal asked ktop to stop, or NEVER */
	int64_t reader_waited; /* since then, in all */
	struct name_wait name_wait;
};

static void take_request(struct batch *batch)
{
	int64_t requested_at = ending_take_request();

	/* A conversion is not finished early, but abandoned. */
	if (requested_at == NEVER || batch->converts)
		return;
	batch->stopped_at = requested_at;
	session_stop(batch->session);
}

/*
 * The only place where batch mode sleeps, so that signals, the session and a closed pipe are
 * handled whatever it waits for. Returns whether the output is ready for `events`.
 */
static bool wait_until(struct batch *batch, int64_t deadline, short events)
{
	enum {
		SESSION,
		ENDING,
		OUTPUT,
		EXPORTERS,
		WHY
	};
	struct pollfd fds[] = {
		[SESSION] = { .fd = session_fd(batch->session), .events = POLLIN },
		[ENDING] = { .fd = ending_fd(), .events = POLLIN },
		[OUTPUT] = { .fd = output_fd(batch->output), .events = events },
		[EXPORTERS] = { .fd = exporters_fd(batch->exporters), .events = POLLIN },
		[WHY] = { .fd = batch->why_report ? why_report_fd(batch->why_report) : -1,
			  .events = POLLIN },
	};
	int64_t left = deadline - clock_ms();

	poll(fds, G_N_ELEMENTS(fds), exporters_timeout(batch->exporters, CLAMP(left, 0, INT_MAX)));
	if (fds[SESSION].revents)
		session_update(batch->session);
	exporters_serve(batch->exporters, fds[EXPORTERS].revents);
	if (fds[SESSION].revents && batch->annotate_report)
		annotate_report_follow(batch->annotate_report, session_history(batch->session));
	if (fds[ENDING].revents)
		take_request(batch);
	if (batch->command_runs && session_state(batch->session) != SESSION_RUNNING) {
		batch->command_runs = false;
		progress_line_resume();
	}
	if (fds[OUTPUT].revents & (POLLERR | POLLHUP))
		batch->delivery = DELIVERY_CLOSED;
	return batch->delivery == DELIVERY_OPEN && (fds[OUTPUT].revents & events);
}

static size_t write_some(struct batch *batch, const char *bytes, size_t length)
{
	ssize_t taken = output_write(batch->output, bytes, length, &batch->failure);

	if (taken >= 0)
		return taken;
	if (g_error_matches(batch->failure, G_FILE_ERROR, G_FILE_ERROR_PIPE)) {
		g_clear_error(&batch->failure);
		batch->delivery = DELIVERY_CLOSED;
	} else {
		batch->delivery = DELIVERY_FAILED;
	}
	return 0;
}

/* The time that ktop itself takes to make a report does not count against the reader. */
static void write_all(struct batch *batch, const GString *text)
{
	const int64_t began = clock_ms();
	int64_t progress_at = began;
	size_t sent = 0;

	while (sent < text->len && batch->delivery == DELIVERY_OPEN) {
		int64_t deadline = MAX(batch->stopped_at, progress_at) + STALLED_READER_WAIT;
		size_t taken = 0;

		deadline = MIN(deadline, MAX(batch->stopped_at, began) + SLOW_READER_WAIT -
						 batch->reader_waited);
		if (wait_until(batch, deadline, POLLOUT))
			taken = write_some(batch, text->str + sent, text->len - sent);
		if (taken)
			progress_at = clock_ms();
		sent += taken;
		if (batch->delivery == DELIVERY_OPEN && sent < text->len && clock_ms() >= deadline)
			batch->delivery = DELIVERY_STALLED;
	}
	batch->reader_waited += MAX(clock_ms() - MAX(batch->stopped_at, began), 0);
}

/* The reader of a pipe may be a pager, so from its first byte on the terminal is not ktop's. */
static void deliver(struct batch *batch, const GString *text)
{
	if (!text->len)
		return;
	progress_line_pause();
	write_all(batch, text);
	if (!output_is_pipe(batch->output))
		progress_line_resume();
}

/* Reopens the file after SIGHUP, and heads an empty one. Call it only between reports. */
static void prepare_file(struct batch *batch)
{
	g_autoptr(GString) heading = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (ending_take_reopen() && !output_reopen(batch->output, &error))
		g_message("%s; reports still go to the old file", error->message);
	if (output_is_fresh(batch->output) && batch->trace_printer)
		trace_printer_print_heading(batch->trace_printer, heading);
	else if (output_is_fresh(batch->output))
		report_printer_print_heading(batch->printers->pdata[0], heading);
	deliver(batch, heading);
}

static void wait_for_names(struct batch *batch, const struct interval *interval)
{
	SCOPED_PROGRESS struct progress *progress = NULL;

	while (batch->delivery == DELIVERY_OPEN) {
		bool ended = session_state(batch->session) != SESSION_RUNNING;
		int64_t deadline =
			session_wait_for_names(batch->session, &batch->name_wait, interval,
					       ended ? NAMES_WAIT_ENDED : NAMES_WAIT,
					       batch->trace && trace_names_pending(batch->trace));

		deadline = MIN(deadline, batch->stopped_at + STOPPED_WAIT);
		if (clock_ms() >= deadline)
			break;
		progress = progress ?: progress_begin(0, "waiting for names");
		wait_until(batch, deadline, 0);
	}
}

static void annotate_interval(struct batch *batch, GString *text, const struct interval *interval)
{
	struct history *history = session_history(batch->session);

	annotate_report_add(batch->annotate_report, history, interval);
	if (!interval->whole)
		return;
	while (annotate_report_follow(batch->annotate_report, history) &&
	       batch->delivery == DELIVERY_OPEN) {
		int64_t deadline =
			MIN(batch->name_wait.since + CODE_WAIT, batch->stopped_at + STOPPED_WAIT);

		if (clock_ms() >= deadline)
			break;
		wait_until(batch, deadline, 0);
	}
	annotate_report_print(batch->annotate_report, text);
}

static void print_warnings(struct batch *batch)
{
	if (batch->delivery == DELIVERY_OPEN && stderr_has_room())
		unmatched_filter_tell(&batch->unmatched_filter, batch->session, false);
	for (size_t i = 0; batch->delivery == DELIVERY_OPEN && i < batch->printers->len; i++)
		if (report_printer_has_warnings(batch->printers->pdata[i]) && stderr_has_room())
			report_printer_warn(batch->printers->pdata[i]);
}

static void diagnose(struct batch *batch, const struct interval *interval)
{
	wait_for_names(batch, interval);
	unmatched_filter_add(&batch->unmatched_filter, batch->session, interval);
	for (size_t i = 0; i < batch->printers->len; i++)
		report_printer_diagnose(batch->printers->pdata[i], session_history(batch->session),
					interval);
}

/* For a run that only records: it prints no report, but still warns of what is missing. */
static void skip_interval(struct batch *batch, const struct interval *interval)
{
	diagnose(batch, interval);
	session_interval_done(batch->session, interval);
	print_warnings(batch);
}

static void trace_interval(struct batch *batch, const struct interval *interval)
{
	g_autoptr(GString) text = g_string_new(NULL);

	diagnose(batch, interval);
	for (bool more = true; more && batch->delivery == DELIVERY_OPEN;) {
		more = trace_printer_print(batch->trace_printer, g_string_truncate(text, 0),
					   interval);
		prepare_file(batch);
		deliver(batch, text);
	}
	session_interval_done(batch->session, interval);
	print_warnings(batch);
}

static void report_interval(struct batch *batch, const struct interval *interval)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "making the report");
	g_autoptr(GString) text = g_string_new(NULL);

	wait_for_names(batch, interval);
	unmatched_filter_add(&batch->unmatched_filter, batch->session, interval);
	if (batch->annotate_report)
		annotate_interval(batch, text, interval);
	for (size_t i = 0; !batch->annotate_report && i < batch->printers->len; i++)
		report_printer_print_interval(batch->printers->pdata[i], text,
					      session_history(batch->session), interval);
	session_interval_done(batch->session, interval);
	prepare_file(batch);
	deliver(batch, text);
	print_warnings(batch);
}

static void report_end(struct batch *batch)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "making the report");
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < batch->printers->len; i++)
		report_printer_print_end(batch->printers->pdata[i], text);
	if (!output_is_replaced(batch->output))
		deliver(batch, text);
	else if (!output_replace(batch->output, text, &batch->failure))
		batch->delivery = DELIVERY_FAILED;
}

static void report_all(struct batch *batch)
{
	struct interval interval;

	for (prepare_file(batch); batch->delivery == DELIVERY_OPEN; prepare_file(batch)) {
		if (batch->trace &&
		    trace_next_interval(batch->trace,
					session_state(batch->session) == SESSION_RUNNING,
					&interval)) {
			trace_interval(batch, &interval);
		} else if (!batch->trace && session_next_interval(batch->session, &interval)) {
			if (batch->settings->output.no_reports)
				skip_interval(batch, &interval);
			else
				report_interval(batch, &interval);
		} else if (session_state(batch->session) == SESSION_RUNNING) {
			wait_until(batch, NEVER, 0);
		} else {
			report_end(batch);
			return;
		}
	}
}

static void report_why(struct batch *batch)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "finding causes");
	g_autoptr(GString) text = g_string_new(NULL);
	int timeout;

	batch->why_report = why_report_new(batch->session);
	while (batch->delivery == DELIVERY_OPEN && (timeout = why_report_follow(batch->why_report)))
		wait_until(batch, timeout < 0 ? NEVER : clock_ms() + timeout, 0);
	if (batch->delivery == DELIVERY_OPEN) {
		why_report_print(batch->why_report, text);
		prepare_file(batch);
		deliver(batch, text);
		why_report_tell_rest(batch->why_report);
	}
	g_clear_pointer(&batch->why_report, why_report_free);
}

static void tell_ending(struct batch *batch)
{
	const struct target_settings *target = &batch->settings->target;

	if (batch->delivery == DELIVERY_CLOSED ||
	    (batch->stopped_at != NEVER && !stderr_has_room()))
		return;
	if (batch->delivery == DELIVERY_STALLED)
		g_message("the reader does not keep up; the output is incomplete");
	if (session_state(batch->session) == SESSION_TARGET_ENDED && !target->command &&
	    !batch->settings->input)
		g_message("the target has ended");
	if (session_state(batch->session) == SESSION_STOPPED && batch->settings->input)
		g_message("stopped before the end of the input; the output has what was read");
	unmatched_filter_tell(&batch->unmatched_filter, batch->session, true);
	for (size_t i = 0; i < batch->printers->len; i++)
		report_printer_tell_rest(batch->printers->pdata[i]);
	if (batch->annotate_report)
		annotate_report_tell_rest(batch->annotate_report);
	if (batch->trace_printer)
		trace_printer_tell_rest(batch->trace_printer);
}

static void open_printers(struct batch *batch, const struct event_info *info)
{
	const struct baseline_event *baseline_events = baseline_get_events(batch->baseline);

	batch->printers = g_ptr_array_new_with_free_func((GDestroyNotify)report_printer_free);
	for (size_t i = 0; i < info->run->event_count; i++)
		g_ptr_array_add(batch->printers,
				report_printer_new(&info[i],
						   baseline_events ? &baseline_events[i] : NULL,
						   i ? batch->printers->pdata[0] : NULL));
	if (info->run->settings->annotate.symbol && !info->run->settings->output.no_reports)
		batch->annotate_report = annotate_report_new(info);
	if (info->run->settings->output.trace) {
		batch->trace =
			trace_new(session_history(batch->session), session_events(batch->session));
		batch->trace_printer = trace_printer_new(&info->run->options, batch->trace);
	}
}

static void close_printers(struct batch *batch)
{
	g_clear_pointer(&batch->trace_printer, trace_printer_free);
	g_clear_pointer(&batch->trace, trace_free);
	g_clear_pointer(&batch->annotate_report, annotate_report_free);
	g_ptr_array_unref(batch->printers);
}

/* Returns whether the output is whole. */
static bool close_output(struct batch *batch)
{
	if (batch->delivery != DELIVERY_FAILED && !output_end(batch->output, &batch->failure))
		batch->delivery = DELIVERY_FAILED;
	output_close(g_steal_pointer(&batch->output), batch->failure ? NULL : &batch->failure);
	if (!batch->failure)
		ending_note_written();
	return !batch->failure;
}

static void report(struct batch *batch, const struct event_info *info)
{
	const struct settings *settings = batch->settings;

	if (settings->input && !batch->converts)
		ending_begin_run();
	exporters_set_baseline(batch->exporters, batch->baseline);
	open_printers(batch, info);
	(settings->output.why ? report_why : report_all)(batch);
	tell_ending(batch);
}

static int run_session(struct batch *batch, GError **error)
{
	const struct event_info *info;
	bool finished;
	int status;

	batch->session = exporters_start_session(batch->settings, &batch->exporters, error);
	if (!batch->session)
		return EXIT_FAILURE;
	info = session_events(batch->session);
	if (info->status->shortfall)
		g_message("%s", info->status->shortfall);
	/* The command may be drawing on the same terminal. */
	batch->command_runs = batch->settings->target.command;
	if (batch->command_runs)
		progress_line_pause();

	if (baseline_open_own(batch->session, &batch->baseline, &batch->failure) &&
	    baseline_match(batch->baseline, info, &batch->failure) &&
	    output_begin(batch->output, &batch->failure))
		report(batch, info);
	else
		batch->delivery = DELIVERY_FAILED;
	if (close_output(batch) && batch->settings->input)
		ending_finish(EXIT_SUCCESS);
	if (batch->printers)
		close_printers(batch);
	finished = exporters_close(batch->exporters, !batch->failure);
	status = session_destroy(batch->session);

	if (batch->failure) {
		g_propagate_error(error, batch->failure);
		return EXIT_FAILURE;
	}
	status = status || finished ? status : EXIT_FAILURE;
	ending_finish(status);
	return status;
}

int batch_run(const struct settings *settings, GError **error)
{
	struct batch batch = {
		.settings = settings,
		.converts = settings->input && !ending_input_is_endless(settings),
		.stopped_at = NEVER,
	};
	int status = EXIT_FAILURE;

	if (!annotate_report_can_print(settings, error) || !output_check_conflicts(settings, error))
		return EXIT_FAILURE;
	batch.output = output_open(&settings->output, batch.converts, error);
	if (!batch.output)
		return EXIT_FAILURE;
	if (format_can(settings->output.format, FORMAT_BINARY) && isatty(output_fd(batch.output)))
		option_error(error, "%s is binary, and not for a terminal; add -o FILE",
			     format_names[settings->output.format]);
	else if (baseline_open(settings, &batch.baseline, error))
		status = run_session(&batch, error);
	baseline_free(batch.baseline);
	if (batch.output)
		output_close(batch.output, NULL);
	return status;
}
