/*
 * Runs generated code as its standard input says, and answers each line with "done". The test
 * writes the maps. Function N is at 0x10000000 + 0x100 * N; with an argument, in a memfd.
 *
 *   run N MS NAME   takes the name, and spends the time in function N
 *   nest N MS NAME  the same, by way of function 0 and call_back()
 *   bare N MS NAME  the same, by way of function 15, which uses the frame pointer as data
 *   map PATH        maps a jitdump
 *   fork            says the child's pid; the child reads on
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define CODE ((uint8_t *)0x10000000)
#define FUNCTIONS 16
#define FUNCTION_SIZE 0x100L
#define BARE_CALLER (CODE + (FUNCTIONS - 1) * FUNCTION_SIZE)

/* push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret */
static const uint8_t caller[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };

/* push %rbp; xor %ebp,%ebp; call *%rsi; pop %rbp; ret */
static const uint8_t bare_caller[] = { 0x55, 0x31, 0xed, 0xff, 0xd6, 0x5d, 0xc3 };

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t spinner[] = {
	0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3
};

static void generate(int in_memfd)
{
	const long size = FUNCTIONS * FUNCTION_SIZE;
	int fd = in_memfd ? memfd_create("doublemapper", 0) : -1;
	int flags = MAP_FIXED_NOREPLACE | (in_memfd ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);

	require(!in_memfd || !ftruncate(fd, 2 * size), "ftruncate");
	require(mmap(CODE, size, PROT_READ | PROT_WRITE, flags, fd, size) == CODE, "mmap");
	memcpy(CODE, caller, sizeof(caller));
	memcpy(BARE_CALLER, bare_caller, sizeof(bare_caller));
	for (int i = 1; i < FUNCTIONS - 1; i++)
		memcpy(CODE + i * FUNCTION_SIZE, spinner, sizeof(spinner));
	require(!mprotect(CODE, size, PROT_READ | PROT_EXEC), "mprotect");
}

static NAMED void call_back(long function)
{
	((void (*)(long))(CODE + function * FUNCTION_SIZE))(1000000);
}

static NAMED void run(long function, int64_t milliseconds, uint8_t *outer)
{
	for (int64_t end = cpu_microseconds() + 1000 * milliseconds; cpu_microseconds() < end;) {
		if (outer)
			((void (*)(long, void (*)(long)))outer)(function, call_back);
		else
			call_back(function);
	}
}

static void map_dump(const char *path)
{
	int fd = open(path, O_RDONLY);

	require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED, path);
	close(fd);
}

static void hand_over_to_child(void)
{
	if (fork())
		exit(wait(NULL) < 0);
	die_with_parent();
	printf("%d\n", getpid());
}

int main(int argc, char **argv)
{
	char line[4096];

	generate(number_argument(argc, argv, 1, 0) != 0);
	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		const char *verb = strtok(line, " \n");

		if (!strcmp(verb, "map")) {
			map_dump(strtok(NULL, "\n"));
		} else if (!strcmp(verb, "fork")) {
			hand_over_to_child();
		} else {
			long function = strtol(strtok(NULL, " "), NULL, 10);
			long milliseconds = strtol(strtok(NULL, " "), NULL, 10);

			prctl(PR_SET_NAME, strtok(NULL, "\n"));
			run(function, milliseconds,
			    !strcmp(verb, "nest")   ? CODE
			    : !strcmp(verb, "bare") ? BARE_CALLER
						    : NULL);
		}
		say("done");
	}
	return 0;
}
