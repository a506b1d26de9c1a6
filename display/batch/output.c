#include "display/batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "display/batch/output_file.h"

/*
 * poll() cannot promise that a write will not sleep: a terminal takes less than it is offered, and
 * a command may fill a shared pipe first. O_NONBLOCK would change the stream for that command and
 * for the shell. So a timer interrupts the write, by a signal that is ignored by default.
 */
#define WAKE_SIGNAL SIGURG
#define WAKE_NSEC 50000000

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

struct output {
	const struct output_settings *settings;
	struct output_file *file; /* NULL without -o */
	int standard;		  /* in its place, a copy of standard output; or -1 */
	bool fresh;
	timer_t waker;
};

/* Turns the bare reason in `error` into a message. Returns false. */
static bool explain(const struct output *output, const char *action, GError **error)
{
	g_prefix_error(error, "cannot %s %s: ", action,
		       output->settings->path ?: "standard output");
	return false;
}

static bool fail(const struct output *output, const char *action, GError **error)
{
	path_refuse(error, errno == ECONNRESET ? EPIPE : errno, NULL);
	return explain(output, action, error);
}

static void wake(int number G_GNUC_UNUSED)
{
}

static bool create_waker(timer_t *timer)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL };
	sigset_t set;

	event.sigev_notify_thread_id = gettid();
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
	sigemptyset(&set);
	sigaddset(&set, WAKE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	return !timer_create(CLOCK_MONOTONIC, &event, timer);
}

static void set_waker(struct output *output, long nsec)
{
	const struct itimerspec times = { .it_value.tv_nsec = nsec, .it_interval.tv_nsec = nsec };

	timer_settime(output->waker, 0, &times, NULL);
}

static bool open_destination(struct output *output, GError **error)
{
	const struct output_settings *settings = output->settings;

	if (settings->no_reports)
		return true;
	if (settings->path) {
		output->file = output_file_open(settings->path, settings->append, true, error);
		return output->file || explain(output, "open", error);
	}
	output->standard = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return output->standard >= 0 || fail(output, "open", error);
}

struct output *output_open(const struct output_settings *settings, GError **error)
{
	struct output output = { .settings = settings, .standard = -1, .fresh = true };

	if (!create_waker(&output.waker)) {
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
			    "cannot create a timer for the output: %s; see ulimit -i",
			    g_strerror(errno));
		return NULL;
	}
	if (open_destination(&output, error))
		return g_memdup2(&output, sizeof(output));
	timer_delete(output.waker);
	return NULL;
}

bool output_close(struct output *output, GError **error)
{
	bool closed;

	/* NFS may tell of a failed write only now. */
	if (output->file)
		closed = output_file_close(output->file, error) ||
			 explain(output, "write to", error);
	else
		closed = output->standard < 0 || !close(output->standard) ||
			 fail(output, "write to", error);
	timer_delete(output->waker);
	g_free(output);
	return closed;
}

bool output_is_file(const struct output *output)
{
	return output->file && !output->file->is_stream;
}

bool output_is_replaced(const struct output *output)
{

	return output_is_file(output) && !output->settings->append &&
	       format_can(output->settings->format, FORMAT_WHOLE_RUN);
}

bool output_replace(struct output *output, const GString *report, GError **error)
{
	return output_file_replace(output->file, report->str, report->len, error) ||
	       explain(output, "write to", error);
}

static void note_whether_empty(struct output *output)
{
	struct stat status;

	if (!fstat(output->file->fd, &status) && S_ISREG(status.st_mode))
		output->fresh = !status.st_size;
}

bool output_begin(struct output *output, GError **error)
{
	if (!output->file || output_is_replaced(output))
		return true;
	if (!output_file_begin(output->file, error))
		return explain(output, "open", error);
	if (output->settings->append)
		note_whether_empty(output);
	return true;
}

bool output_reopen(struct output *output, GError **error)
{
	struct output_file *file;

	if (output_is_replaced(output))
		return true;
	/* Signals are blocked by now, so a FIFO must not wait for a reader. */
	file = output_file_open(output->settings->path, true, false, error);
	if (file && output_file_begin(file, error)) {
		output_file_close(output->file, NULL);
		output->file = file;
		note_whether_empty(output);
		return true;
	}
	if (file)
		output_file_close(file, NULL);
	return explain(output, "reopen", error);
}

int output_fd(const struct output *output)
{
	if (output_is_replaced(output))
		return -1;
	return output->file ? output->file->fd : output->standard;
}

bool output_is_fresh(const struct output *output)
{
	return output->fresh;
}

ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error)
{
	ssize_t taken;

	set_waker(output, WAKE_NSEC);
	taken = write(output_fd(output), bytes, length);
	if (taken > 0)
		output->fresh = false;
	else if (taken < 0 && (errno == EINTR || errno == EAGAIN))
		taken = 0;
	else if (taken < 0)
		fail(output, "write to", error);
	set_waker(output, 0);
	return taken;
}
