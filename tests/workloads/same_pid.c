/* same_pid PROGRAM...: once told to go, runs each for 150 ms under one pid, and says which. */
#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	pid_t pid = 0;

	say_ready();
	await_go();
	for (int i = 1; i < argc; i++) {
		struct clone_args request = { .exit_signal = SIGCHLD,
					      .set_tid = pid ? (uintptr_t)&pid : 0,
					      .set_tid_size = pid != 0 };

		pid = syscall(SYS_clone3, &request, sizeof(request));
		require(pid >= 0, "clone3");
		if (!pid) {
			require(freopen("/dev/null", "r", stdin) &&
					freopen("/dev/null", "w", stdout),
				"freopen");
			require(!execl(argv[i], argv[i], "150", NULL), "execl");
		}
		require(waitpid(pid, NULL, 0) == pid, "waitpid");
	}
	printf("%d\n", pid);
	return 0;
}
