#include "live/source/child_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/errors.h"
#include "config/base/fd.h"

#define EXIT_WAIT_MS 100
#define EXIT_NOT_RUN 127
#define EXIT_SIGNALLED 128
#define FAREWELL_WAIT_MS 300

static bool fail(GError **error, const char *name, int code)
{
	return errno_error(error, code, "cannot run %s: %s", name,
			   code == ENOENT ? "no such command" : g_strerror(code));
}

/*
 * Every format but text is read by programs, which would take the command's output for a part of
 * the report. So if the command's stdout or stderr leads to the report, it is redirected to the
 * other.
 */
static void keep_out_of_report(const struct output_settings *output)
{
	struct stat report, null;

	if (format_can(output->format, FORMAT_FOR_PEOPLE) ||
	    (output->path ? stat(output->path, &report) : fstat(STDOUT_FILENO, &report)) ||
	    (!stat("/dev/null", &null) && is_same_file(&report, &null)))
		return;
	if (fd_is_file(STDOUT_FILENO, &report))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	else if (fd_is_file(STDERR_FILENO, &report))
		dup2(STDOUT_FILENO, STDERR_FILENO);
}

static G_NORETURN void run_child(const struct settings *settings, int gate, int log)
{
	char **argv = settings->target.command;
	sigset_t none;
	int code;

	/* If ktop gives up or dies first, the command must not run. */
	if (read(gate, &code, 1) != 1)
		_exit(EXIT_NOT_RUN);
	if (log >= 0) {
		setsid();
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(log, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
	} else {
		keep_out_of_report(&settings->output);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[0], argv);
	code = errno;
	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RUN);
}

static bool fork_child(struct command *command, const struct settings *settings, int log,
		       GError **error)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail(error, command->name, errno);
	/* Where SIGCHLD is ignored, the exit status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
	command->gate = gate[0];
	command->pid = fork();
	if (!command->pid) {
		close(gate[0]);
		run_child(settings, gate[1], log);
	}
	if (command->pid < 0)
		fail(error, command->name, errno);
	else
		command->pidfd = syscall(SYS_pidfd_open, command->pid, 0);
	close(gate[1]);
	return command->pid > 0;
}

static bool has_other_target(const struct target_settings *target)
{
	return target->whole_system || target->cpus || target->pids || target->tids ||
	       target->has_uid || target->cgroup;
}

static void abandon(void *argument);

struct command *command_prepare(const struct settings *settings, GError **error)
{
	struct command *command = g_new(struct command, 1);
	char **argv = settings->target.command;
	int log = -1;
	bool forked;

	*command = (struct command){ .name = argv[0], .pid = -1, .pidfd = -1, .gate = -1 };
	command->is_timer = has_other_target(&settings->target);
	cancel_hold();
	if (!settings->output.batch) {
		log = g_file_open_tmp("ktop-output-XXXXXX", &command->log_path, error);
		fcntl(log, F_SETFD, FD_CLOEXEC);
	}
	forked = (log >= 0 || settings->output.batch) && fork_child(command, settings, log, error);
	cancel_add_undo(abandon, command);
	cancel_release();
	if (!forked)
		g_clear_pointer(&command, command_destroy);
	fd_close(&log);
	return command;
}

bool command_release(struct command *command, GError **error)
{
	int code = 0;

	/* A successful exec closes the other end of the socket; a failed one sends its errno. */
	if (send(command->gate, "", 1, MSG_NOSIGNAL) < 0)
		return fail(error, command->name, errno);
	command->started = read(command->gate, &code, sizeof(code)) <= 0;
	return command->started || fail(error, command->name, code);
}

bool command_has_ended(const struct command *command)
{
	siginfo_t info = {};

	return waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

bool command_has_finished(const struct command *command)
{
	siginfo_t info = {};

	/* Its events hang up before it becomes a zombie. */
	if (!command_has_ended(command))
		poll(&(struct pollfd){ command->pidfd, POLLIN, 0 }, 1, EXIT_WAIT_MS);
	return !waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       info.si_code == CLD_EXITED;
}

static void stop(const struct command *command)
{
	struct pollfd end = { command->pidfd, POLLIN, 0 };
	bool gone;

	/*
	 * With the screen up, the command has its own process group, which no Ctrl-C has reached.
	 */
	if (!command->log_path || kill(-command->pid, SIGTERM))
		kill(command->pid, SIGTERM);
	poll(&end, 1, FAREWELL_WAIT_MS);
	gone = waitpid(command->pid, NULL, WNOHANG);
	if (!command->started || !stderr_has_room())
		return;
	if (gone)
		g_message("the command (%s) was stopped before it had finished", command->name);
	else
		g_message("the command (%s) is being stopped with SIGTERM, but pid %d still runs",
			  command->name, command->pid);
}

static int reap(const struct command *command)
{
	int status = 0;

	if (waitpid(command->pid, &status, WNOHANG))
		return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status)
					   : WEXITSTATUS(status);
	stop(command);
	return command->is_timer ? 0 : EXIT_SIGNALLED + SIGTERM;
}

static int end(const struct command *command)
{
	int status = command->pid > 0 ? reap(command) : 0;
	struct stat log;

	if (!command->log_path || lstat(command->log_path, &log))
		return status;
	if (log.st_size)
		g_message("the command's output is in %s", command->log_path);
	else
		unlink(command->log_path);
	return status;
}

/* A command that is still held back has SIGTERM blocked, and ends when its gate closes. */
static void abandon(void *argument)
{
	const struct command *command = argument;

	shutdown(command->gate, SHUT_RDWR);
	cancel_set_status(end(command));
}

int command_destroy(struct command *command)
{
	int status;

	cancel_hold();
	cancel_remove_undo(abandon, command);
	fd_close(&command->gate);
	status = end(command);
	cancel_set_status(status);
	cancel_release();
	fd_close(&command->pidfd);
	g_free(command->log_path);
	g_free(command);
	return status;
}
