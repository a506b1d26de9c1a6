/*
 * remapper FILE [wait]: puts anonymous memory where FILE was mapped, and FILE where anonymous
 * memory was, in each way that leaves no record or a late one. With `wait`, it goes on touching the
 * first.
 */
#include <alloca.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE 4096
#define SIZE (32 * PAGE)

#define TOUCHER(name)                                           \
	static NAMED void name(volatile char *memory)           \
	{                                                       \
		for (int at = SIZE - PAGE; at >= 0; at -= PAGE) \
			memory[at] = 1;                         \
	}

TOUCHER(touch_file)
TOUCHER(touch_moved)
TOUCHER(touch_grown)
TOUCHER(touch_moved_file)
TOUCHER(touch_heap)
TOUCHER(touch_stack)

static int file;

static char *map(char *at, size_t size, int fd)
{
	int flags = MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0) | (at ? MAP_FIXED : 0);
	char *memory = mmap(at, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	require(memory != MAP_FAILED, "mmap");
	return memory;
}

static char *move(char *from, char *to)
{
	require(mremap(from, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to, "mremap");
	return to;
}

static char *page_of(const void *address)
{
	return (char *)((uintptr_t)address & -(uintptr_t)PAGE);
}

static void grow_in_place(void)
{
	char *memory = map(NULL, PAGE + SIZE, -1);

	munmap(map(memory + PAGE, SIZE, file), SIZE);
	require(mremap(memory, PAGE, PAGE + SIZE, 0) == memory, "mremap");
	touch_grown(memory + PAGE);
}

static void grow_heap(void)
{
	char *place = page_of(sbrk(0)) + PAGE;

	munmap(map(place, SIZE, file), SIZE);
	require(!brk(place + SIZE), "brk");
	touch_heap(place);
}

static NAMED void grow_stack(void)
{
	char *place = page_of(__builtin_frame_address(0)) - 16 * SIZE;
	volatile char *deep;

	munmap(map(place, SIZE, file), SIZE);
	deep = alloca(17 * SIZE);
	deep[8 * SIZE] = 1;
	touch_stack(place);
}

int main(int argc, char **argv)
{
	char *place;

	file = open(argv[1], O_RDONLY);
	say_ready();
	await_go();
	place = map(NULL, SIZE, file);
	touch_file(place);
	touch_moved(move(map(NULL, SIZE, -1), place));
	while (argc > 2 && !madvise(place, SIZE, MADV_DONTNEED) && !usleep(10000))
		touch_grown(place);
	grow_in_place();
	touch_moved_file(move(map(NULL, SIZE, file), map(NULL, SIZE, -1)));
	grow_heap();
	grow_stack();
	return 0;
}
