/*
 * Up to Go 1.20, runtime.systemstack and runtime.asmcgocall build no frame on x86-64, and their
 * return address stays on the goroutine's stack, which no dump holds. The frames on either side
 * still prove who called: each closure is handed to systemstack from one place, and cgo's wrappers
 * reach asmcgocall through runtime.cgocall alone. A loader reads this, and it never changes.
 */
#pragma once

#include "symbols/elf/go_pclntab.h"

struct go_switches {
	GArray *known_calls; /* by address; NULL if the switches have frames */
};

/* `functions` are struct pclntab_function, by address. */
void go_switches_read(struct go_switches *switches, const struct elf_file *file,
		      const GArray *functions);
void go_switches_clear(struct go_switches *switches);

/*
 * The last byte of the call that led to the switch at `address`, given the frame that it called and
 * the next one on the chain. 0 stands for a frame that is not there or not known.
 */
uint64_t go_switches_call(const struct go_switches *switches, uint64_t address, uint64_t inner,
			  uint64_t outer);
