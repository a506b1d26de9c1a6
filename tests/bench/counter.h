/* A word in a shared file, through which a load tells how much work it has done. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static inline volatile uint64_t *counter_map(const char *path)
{
	void *word = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED,
			  open(path, O_RDWR | O_CLOEXEC), 0);

	return word == MAP_FAILED ? NULL : word;
}
