/*
 * Makes things that never come again, for ever, at a pace that takes up to 10% of a core.
 *
 *   churn processes          50 programs a second, each with a thread in brief_work()
 *   churn libraries PATH     10 copies a second of serial.c's library; N.so spins in work_N()
 *   churn jit MAPS           10 functions a second, at reused addresses; the thread has the name
 *                            of the one that it runs. A process writes so many maps, then ends.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define BLANK "NNNNNNNN"
#define LOADED_AT_ONCE 20
#define SLOTS 32
#define SLOT_SIZE 0x100L
#define FUNCTIONS_A_MAP 100

#ifdef __aarch64__
/* 1: subs x0, x0, #1; b.ne 1b; ret */
static const uint32_t spinner[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t spinner[] = {
	0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3
};
#endif

static NAMED void *brief_work(void *nothing)
{
	burn(1);
	return nothing;
}

static int live_briefly(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, brief_work, NULL) || pthread_join(thread, NULL);
}

static void reap(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child && !status, "a child");
}

static void churn_processes(const char *self)
{
	for (;; usleep(18000)) {
		pid_t child = fork();

		if (!child)
			require(execl(self, self, "brief", NULL) == 0, self);
		reap(child);
	}
}

/* The blank is in the function's name and in the build id. */
static void copy_library(const char *original, const char *path, const char *serial)
{
	static char bytes[1 << 20];
	FILE *from = fopen(original, "r");
	FILE *to = fopen(path, "w");
	size_t size;

	require(from && to, "fopen");
	size = fread(bytes, 1, sizeof(bytes), from);
	for (char *blank; (blank = memmem(bytes, size, BLANK, strlen(BLANK)));)
		memcpy(blank, serial, strlen(BLANK));
	require(fwrite(bytes, 1, size, to) == size && !fclose(to) && !fclose(from), path);
}

/* Every other library is deleted while it is in use. */
static void churn_libraries(const char *original)
{
	struct {
		void *handle;
		char path[32];
	} loaded[LOADED_AT_ONCE] = {};

	for (unsigned int n = 0;; n++, usleep(95000)) {
		typeof(*loaded) *library = &loaded[n % LOADED_AT_ONCE];
		char serial[16];

		if (library->handle) {
			dlclose(library->handle);
			unlink(library->path);
		}
		snprintf(serial, sizeof(serial), "%08u", n);
		snprintf(library->path, sizeof(library->path), "./%s.so", serial);
		copy_library(original, library->path, serial);
		library->handle = dlopen(library->path, RTLD_NOW);
		require(library->handle != NULL, "dlopen");
		if (n % 2)
			unlink(library->path);
		((void (*)(void))dlsym(library->handle, "plugin_work"))();
	}
}

static NAMED void run_generated(char *code, const char *name, int map)
{
	require(!mprotect(code - (uintptr_t)code % getpagesize(), getpagesize(),
			  PROT_READ | PROT_WRITE | PROT_EXEC),
		"mprotect");
	memcpy(code, spinner, sizeof(spinner));
	__builtin___clear_cache(code, code + sizeof(spinner));
	dprintf(map, "%lx %lx %s\n", (long)code, SLOT_SIZE, name);
	prctl(PR_SET_NAME, name);
	usleep(95000);
	/* A sample makes ktop read the map, and Java's stacks lower the rate to 250 Hz. */
	for (int64_t end = cpu_microseconds() + 10000; cpu_microseconds() < end;)
		((void (*)(long))code)(1000000);
}

static void write_maps(int64_t maps)
{
	char *code = mmap(NULL, SLOTS * SLOT_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32], name[16];
	unsigned int n = 0;

	require(code != MAP_FAILED, "mmap");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	while (maps--) {
		int map = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

		require(map >= 0, path);
		for (int i = 0; i < FUNCTIONS_A_MAP; i++, n++) {
			snprintf(name, sizeof(name), "jit_%u", n);
			run_generated(code + n % SLOTS * SLOT_SIZE, name, map);
		}
		close(map);
		unlink(path);
	}
}

static void churn_jit(int64_t maps)
{
	for (pid_t child; (child = fork());)
		reap(child);
	die_with_parent();
	write_maps(maps);
}

int main(int argc, char **argv)
{
	require(argc > 1, "no mode");
	if (!strcmp(argv[1], "brief"))
		return live_briefly();
	say_ready();
	if (!strcmp(argv[1], "processes"))
		churn_processes(argv[0]);
	else if (!strcmp(argv[1], "libraries"))
		churn_libraries(argv[2]);
	else
		churn_jit(number_argument(argc, argv, 2, FOREVER));
	return 0;
}
