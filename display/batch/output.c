#include "display/batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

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

/* Profiles tell what other users run, and where the kernel's code lies. */
#define FILE_MODE 0600
#define FILE_FLAGS (O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY)

struct output {
	const char *path;
	int fd;
	bool fresh;
	timer_t waker;
};

static void fail(GError **error, const char *action, const char *path, const char *cure)
{
	int cause = errno == ECONNRESET ? EPIPE : errno;

	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s %s: %s%s",
		    action, path ?: "standard output", g_strerror(cause), cure);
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

struct output *output_open(const char *path, GError **error)
{
	struct output output = { .path = path, .fresh = true };

	if (!create_waker(&output.waker)) {
		fail(error, "create a timer for", path, "; see ulimit -i");
		return NULL;
	}
	output.fd = path ? open(path, FILE_FLAGS | O_TRUNC, FILE_MODE)
			 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (output.fd < 0) {
		fail(error, "open", path, "; give -o a file that you can write");
		timer_delete(output.waker);
		return NULL;
	}
	return g_memdup2(&output, sizeof(output));
}

void output_close(struct output *output)
{
	timer_delete(output->waker);
	close(output->fd);
	g_free(output);
}

bool output_reopen(struct output *output, GError **error)
{
	/* Signals are blocked by now, so a FIFO must not wait for a reader. */
	int fd = open(output->path, FILE_FLAGS | O_NONBLOCK, FILE_MODE);
	struct stat status;

	if (fd < 0) {
		fail(error, "reopen", output->path, "; reports still go to the old file");
		return false;
	}
	close(output->fd);
	output->fd = fd;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		output->fresh = !status.st_size;
	return true;
}

int output_fd(const struct output *output)
{
	return output->fd;
}

bool output_is_fresh(const struct output *output)
{
	return output->fresh;
}

ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error)
{
	ssize_t taken;

	set_waker(output, WAKE_NSEC);
	taken = write(output->fd, bytes, length);
	if (taken > 0)
		output->fresh = false;
	else if (taken < 0 && (errno == EINTR || errno == EAGAIN))
		taken = 0;
	else if (taken < 0)
		fail(error, "write to", output->path, "");
	set_waker(output, 0);
	return taken;
}
