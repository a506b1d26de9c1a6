/*
 * two_processes COUNT [NAME]: once told to go, two processes take turns, on two CPUs if they may.
 * In turn N one faults in ping() or pong() and then calls lseek(-1, N). The second is named
 * "partner", or NAME. With a negative COUNT, one process makes that many calls and nothing else.
 */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

static char *page;

static NAMED void ping(int64_t turn)
{
	*(volatile char *)page = 1;
	lseek(-1, turn, SEEK_SET);
}

static NAMED void pong(int64_t turn)
{
	*(volatile char *)page = 2;
	lseek(-1, turn, SEEK_SET);
}

static void take_cpu(int rank)
{
	cpu_set_t allowed, one;

	require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && !rank--) {
			CPU_ZERO(&one);
			CPU_SET(cpu, &one);
			sched_setaffinity(0, sizeof(one), &one);
		}
	}
}

static NAMED void play(int side, int64_t count, int in, int out)
{
	char ball = 0;

	take_cpu(side);
	for (int64_t turn = side; turn < count; turn += 2) {
		require(!turn || read(in, &ball, 1) == 1, "read");
		require(madvise(page, 1, MADV_DONTNEED) == 0, "madvise");
		(side ? pong : ping)(turn);
		require(write(out, &ball, 1) == 1, "write");
	}
}

int main(int argc, char **argv)
{
	int64_t count = number_argument(argc, argv, 1, 0);
	int there[2], back[2];

	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(page != MAP_FAILED && !pipe(there) && !pipe(back), "setup");
	say_ready();
	await_go();
	for (int64_t turn = 0; turn < -count; turn++)
		lseek(-1, turn, SEEK_SET);
	if (count > 0 && !fork()) {
		die_with_parent();
		prctl(PR_SET_NAME, argc > 2 ? argv[2] : "partner");
		play(1, count, there[0], back[1]);
		_exit(0);
	}
	play(0, count, back[0], there[1]);
	wait(NULL);
	say("done");
	await_go();
	return 0;
}
