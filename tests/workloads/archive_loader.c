/*
 * archive_loader ARCHIVE OFFSET... maps the library at each offset, as Android's loader does, and
 * calls its entry point. The libraries need no relocation.
 */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE 4096
#define LIBRARY_SIZE (1 << 20)

typedef void entry_point(void);

static entry_point *load(int fd, off_t start)
{
	char *base = mmap(NULL, LIBRARY_SIZE, PROT_READ, MAP_PRIVATE, fd, start);
	const Elf64_Ehdr *header = (void *)base;
	const Elf64_Phdr *segment;

	require(base != MAP_FAILED, "mmap");
	segment = (void *)(base + header->e_phoff);
	for (int i = 0; i < header->e_phnum; i++, segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			require(mmap(base + (segment->p_vaddr & -PAGE),
				     segment->p_filesz + segment->p_vaddr % PAGE,
				     PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
				     start + (off_t)(segment->p_offset & -PAGE)) != MAP_FAILED,
				"mmap");
	return (entry_point *)(base + header->e_entry);
}

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);

	for (int i = 2; i < argc; i++) {
		entry_point *entry = load(fd, number_argument(argc, argv, i, 0));

		for (int64_t end = cpu_microseconds() + 60000; cpu_microseconds() < end;)
			entry();
	}
}
