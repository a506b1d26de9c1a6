#include "display/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "config/base/errors.h"

#define STACK_BYTES (2 << 20)

int signals_open(const int *numbers, GError **error)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	for (; *numbers; numbers++)
		sigaddset(&set, *numbers);

	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "cannot open a descriptor for signals: %s; see ulimit -n",
			    g_strerror(errno));
		return -1;
	}
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return fd;
}

int signals_read(int fd, pid_t *sender)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (sender)
		*sender = (pid_t)info.ssi_pid;
	return (int)info.ssi_signo;
}

bool signals_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

bool signals_start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
			  GError **error)
{
	static const int taken[] = { SIGINT,  SIGTERM,	SIGHUP,	 SIGQUIT, SIGTSTP,
				     SIGCONT, SIGWINCH, SIGPIPE, SIGXFSZ };
	pthread_attr_t attributes;
	sigset_t set, own;
	int failure;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
		sigaddset(&set, taken[i]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_BLOCK, &set, &own);
	failure = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &own, NULL);
	pthread_attr_destroy(&attributes);
	if (failure)
		return errno_error(error, failure, "cannot start a thread: %s; raise `ulimit -u`",
				   g_strerror(failure));
	pthread_setname_np(*thread, name);
	return true;
}
