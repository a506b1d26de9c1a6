#include "display/batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/errors.h"
#include "config/base/fd.h"
#include "config/parse/option_values.h"
#include "display/batch/output_file.h"
#include "live/codec/recording_file_name.h"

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
	int standard;		  /* without -o, a dup of standard output; or -1 */
	bool at_end;
	int spool; /* holds the reports until output_end(); or -1 */
	bool fresh;
	timer_t waker;
};

/* Prefixes the reason in `error` with the action and the file's name. Returns false. */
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

struct output *output_open(const struct output_settings *settings, bool at_end, GError **error)
{
	struct output output = {
		.settings = settings, .standard = -1, .at_end = at_end, .spool = -1, .fresh = true
	};

	if (!create_waker(&output.waker)) {
		errno_error(error, errno, "cannot create a timer for the output: %s; see ulimit -i",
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

	/* NFS may report a failed write only at close(). */
	if (output->file)
		closed = output_file_close(output->file, error) ||
			 explain(output, "write to", error);
	else
		closed = output->standard < 0 || !close(output->standard) ||
			 fail(output, "write to", error);
	fd_close(&output->spool);
	timer_delete(output->waker);
	g_free(output);
	return closed;
}

static mode_t type_of(const struct output *output)
{
	struct stat status;

	return fstat(output_fd(output), &status) ? 0 : status.st_mode & S_IFMT;
}

bool output_is_pipe(const struct output *output)
{
	mode_t type = type_of(output);

	return type == S_IFIFO || type == S_IFSOCK;
}

static bool can_replace(const struct output *output)
{
	return output->file && !output->file->is_stream && !output->settings->append;
}

bool output_is_replaced(const struct output *output)
{
	return can_replace(output) && format_can(output->settings->format, FORMAT_WHOLE_RUN);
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
	if (output->at_end && can_replace(output)) {
		output->spool = output_file_open_spool(output->file);
		return output->spool >= 0 || fail(output, "open", error);
	}
	if (!output_file_begin(output->file, error))
		return explain(output, "open", error);
	if (output->settings->append)
		note_whether_empty(output);
	return true;
}

bool output_end(struct output *output, GError **error)
{
	off_t size = output->spool >= 0 ? lseek(output->spool, 0, SEEK_END) : -1;
	char *bytes;
	bool replaced;

	if (output->spool < 0)
		return true;
	bytes = size < 0 ? MAP_FAILED
			 : mmap(NULL, size + 1, PROT_READ, MAP_SHARED, output->spool, 0);
	if (bytes == MAP_FAILED)
		return fail(output, "write to", error);
	replaced = output_file_replace(output->file, bytes, size, error);
	munmap(bytes, size + 1);
	return replaced || explain(output, "write to", error);
}

bool output_reopen(struct output *output, GError **error)
{
	struct output_file *file;

	if (output_is_replaced(output) || output->spool >= 0)
		return true;
	/* The run goes on, so a FIFO must not wait for a reader. */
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
	if (output->spool >= 0)
		return output->spool;
	return output->file ? output->file->fd : output->standard;
}

bool output_is_fresh(const struct output *output)
{
	return output->fresh;
}

ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error)
{
	/* A run that is abandoned must not leave a file with a part of a report. */
	const bool whole = output->spool < 0 && type_of(output) == S_IFREG;
	ssize_t taken;

	if (whole)
		cancel_hold();
	set_waker(output, WAKE_NSEC);
	taken = write(output_fd(output), bytes, length);
	if (taken > 0)
		output->fresh = false;
	else if (taken < 0 && (errno == EINTR || errno == EAGAIN))
		taken = 0;
	else if (taken < 0)
		fail(output, "write to", error);
	set_waker(output, 0);
	if (whole)
		cancel_release();
	return taken;
}

static bool path_is_file(const char *path, const struct stat *file)
{
	struct stat status;

	return path && !stat(path, &status) && is_same_file(&status, file);
}

/* Looks where --input does: at files with the recorder's names, also one folder down. */
static bool folder_has_file(const char *path, const struct stat *file, bool descend)
{
	g_autoptr(GDir) folder = file->st_size ? g_dir_open(path, 0, NULL) : NULL;
	struct file_name parsed;
	const char *name;

	while (folder && (name = g_dir_read_name(folder))) {
		g_autofree char *entry = g_build_filename(path, name, NULL);

		if (file_name_parse(name, &parsed) ? path_is_file(entry, file)
						   : descend && folder_has_file(entry, file, false))
			return true;
	}
	return false;
}

static bool input_has_file(const char *input, const struct stat *file)
{
	if (!input)
		return false;
	if (g_str_equal(input, "-"))
		return fd_is_file(STDIN_FILENO, file);
	return path_is_file(input, file) || folder_has_file(input, file, true);
}

/* Returns the flag that makes ktop read the file, or NULL. */
static const char *find_reader(const struct settings *settings, const struct stat *file)
{
	char **command = settings->target.command;
	g_autofree char *program = command ? g_find_program_in_path(command[0]) : NULL;
	const struct {
		const char *reader, *path;
	} others[] = {
		{ "the command", program },
		{ "--exec", settings->probes.binary },
		{ "--vmlinux", settings->symbols.vmlinux },
		{ "--kallsyms", settings->symbols.kallsyms },
		{ "--config", settings->config_path },
	};

	for (char **input = settings->inputs; input && *input; input++)
		if (input_has_file(*input, file))
			return "--input";
	if (input_has_file(settings->baseline, file))
		return "--baseline";
	if (settings->recorder.folder && folder_has_file(settings->recorder.folder, file, false))
		return "--record";
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (path_is_file(others[i].path, file))
			return others[i].reader;
	return NULL;
}

bool output_check_conflicts(const struct settings *settings, GError **error)
{
	const char *path = settings->output.path;
	const char *reader;
	struct stat file;

	if ((path ? stat(path, &file) : fstat(STDOUT_FILENO, &file)) || !S_ISREG(file.st_mode))
		return true;
	reader = find_reader(settings, &file);
	return !reader ||
	       option_error(error, "%s is both the output and a file of %s; give -o another file",
			    path ?: "standard output", reader);
}
