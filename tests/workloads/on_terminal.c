/* on_terminal TEXT COMMAND...: copies out a command's screen, and types q once TEXT has shown. */
#include <pty.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	static char shown[1 << 20];
	int terminal, status, typed = 0;
	pid_t pid =
		forkpty(&terminal, NULL, NULL, &(struct winsize){ .ws_row = 30, .ws_col = 120 });
	ssize_t size = 0, got;

	require(argc > 2 && pid >= 0, "forkpty");
	if (!pid)
		require(execvp(argv[2], argv + 2) == 0, argv[2]);
	while ((got = read(terminal, shown + size, sizeof(shown) - size)) > 0) {
		size += got;
		if (!typed && memmem(shown, size, argv[1], strlen(argv[1])))
			typed = write(terminal, "q", 1);
	}
	fwrite(shown, 1, size, stdout);
	return waitpid(pid, &status, 0) < 0 || status || !typed;
}
