/*
 * Makes system calls whose counts and arguments are known, once it is told to go.
 *
 * known_syscalls mixed    the calls in mixed()
 * known_syscalls seek N   N calls of lseek, each with an offset of its own
 * known_syscalls turns    for ever, lseek on descriptor 700 and on 701
 */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "workload.h"

/* The 32-bit build has no headers for these. */
#define TIOCGWINSZ 0x5413
#define READS_8_BYTES 0x800878f2 /* _IOR('x', 0xf2, 8) */

#define REPEAT(count, ...)                \
	for (int i = 0; i < (count); i++) \
	syscall(__VA_ARGS__)

static void mixed(void)
{
	char path[] = "/no/such/file";

	REPEAT(300, SYS_getppid);
	REPEAT(70, SYS_lseek, 700, -5L, SEEK_CUR);
	REPEAT(30, SYS_lseek, 701, 4096L, SEEK_SET);
	REPEAT(11, SYS_ioctl, 700, TIOCGWINSZ, NULL);
	REPEAT(7, SYS_ioctl, 700, READS_8_BYTES, NULL);
	REPEAT(5, SYS_openat, AT_FDCWD, path, O_RDONLY, 0);
	for (int i = 0; i < 20; i++)
		prctl(PR_SET_NAME, i % 4 ? "a-long-name" : "short");
	for (int i = 0; i < 40; i++) {
		int ends[2];

		require(pipe(ends) == 0, "pipe");
		close(ends[0]);
		close(ends[1]);
	}
	signal(SIGUSR1, SIG_IGN);
	REPEAT(9, SYS_kill, getpid(), SIGUSR1);
}

int main(int argc, char **argv)
{
	require(argc > 1, "usage");
	say_ready();
	await_go();
	if (!strcmp(argv[1], "mixed"))
		mixed();
	for (long i = 0; i < number_argument(argc, argv, 2, 0); i++)
		syscall(SYS_lseek, 700, i, SEEK_SET);
	for (long i = 0; !strcmp(argv[1], "turns"); i++) {
		syscall(SYS_lseek, 700 + i % 2, 0L, SEEK_SET);
		usleep(2000);
	}
	return 0;
}
