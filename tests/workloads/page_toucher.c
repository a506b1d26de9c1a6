/* Touches a known number of fresh pages of each kind of memory, each from a function of its own. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define PAGE 4096
#define PAGES 32
#define SIZE (PAGES * PAGE)

#define TOUCHER(name)                                   \
	static NAMED void name(volatile char *memory)   \
	{                                               \
		for (int at = 0; at < SIZE; at += PAGE) \
			memory[at] = 1;                 \
	}

#ifdef LIBRARY
char library_zeros[SIZE] __attribute__((aligned(PAGE)));
#else
static char zeros[SIZE] __attribute__((aligned(PAGE)));
static char filled[SIZE] __attribute__((aligned(PAGE))) = { 1 };

TOUCHER(touch_zeros)
TOUCHER(touch_filled)
TOUCHER(touch_heap)
TOUCHER(touch_stack)
TOUCHER(touch_file)
TOUCHER(touch_reused)
TOUCHER(touch_library)
TOUCHER(touch_unloaded)
TOUCHER(touch_in_child)
TOUCHER(touch_moved)

static char *map(char *at, int fd)
{
	int flags = MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0) | (at ? MAP_FIXED_NOREPLACE : 0);
	char *memory = mmap(at, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

	require(memory != MAP_FAILED, "mmap");
	return memory;
}

static NAMED void grow_stack(void)
{
	char deep[8 * SIZE];

	touch_stack(deep + SIZE);
}

static void touch_moved_memory(void)
{
	char *far = (char *)0x200000000000;

	require(mremap(map(NULL, -1), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, far) == far,
		"mremap");
	touch_moved(far);
}

/* Its arguments are itself built with -DLIBRARY, and a file of at least SIZE bytes. */
static int touch_all(int argc, char **argv)
{
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	char *file, *in_library;

	require(library != NULL, "dlopen");
	in_library = dlsym(library, "library_zeros");
	file = map(NULL, open(argv[2], O_RDONLY));
	say_ready();
	await_go();

	touch_zeros(zeros);
	touch_filled(filled);
	touch_heap((char *)sbrk(SIZE + PAGE) + PAGE);
	grow_stack();
	touch_file(file);
	munmap(file, SIZE);
	touch_reused(map(file, -1));
	touch_library(in_library);
	dlclose(library);
	touch_unloaded(map(in_library, -1));
	if (!fork()) {
		touch_in_child(zeros);
		_exit(0);
	}
	return wait(NULL) < 0;
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		touch_heap(sbrk(SIZE)); /* before malloc has made a heap */
	} else if (argc == 2) {
		say_ready();
		await_go();
		touch_moved_memory();
		await_go();
	}
	return argc > 2 ? touch_all(argc, argv) : 0;
}
#endif
