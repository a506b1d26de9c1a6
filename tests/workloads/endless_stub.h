/*
 * Makes a PLT stub jump to itself. Some CPUs hardly ever take a timer's interrupt at the one jump
 * of a stub that is only passed through.
 */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "workload.h"

/* Defines `function`_stub, which the linker fills with the distance from there to the stub. */
#define LOCATE_STUB(function)                                                           \
	__asm__(".pushsection .rodata\n.balign 4\n" #function "_stub: .long " #function \
		"@PLT\n.popsection");                                                   \
	extern const int32_t function##_stub __attribute__((visibility("hidden")))

/* The function must have been called, so that its slot holds its address. */
static inline void make_endless(const char *function, const int32_t *distance)
{
	uintptr_t address = (uintptr_t)dlsym(RTLD_DEFAULT, function);
	uintptr_t *slot = NULL;

	for (ElfW(Dyn) *entry = _DYNAMIC; !slot; entry++)
		if (entry->d_tag == DT_PLTGOT)
			slot = (uintptr_t *)entry->d_un.d_ptr;
	while (*slot != address)
		slot++;

	char *page = (char *)slot - (uintptr_t)slot % sysconf(_SC_PAGESIZE);

	require(mprotect(page, 1, PROT_READ | PROT_WRITE) == 0, "mprotect");
	*slot = (uintptr_t)distance + *distance;
}
