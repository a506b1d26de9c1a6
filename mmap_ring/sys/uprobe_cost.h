/*
 * What a hit of a uprobe costs, measured on ktop's own code. It ranges from 0.3 to over 10 µs, by
 * the instruction, the CPU and the hypervisor. One thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* By whether the kernel has to single-step the instruction. Starts as zeros. */
struct uprobe_cost {
	uint64_t nanoseconds[2];
	int fds[2]; /* closing one takes an RCU grace period, so they stay open */
};

/* The first call for each kind takes some milliseconds. It gives a guess if it cannot measure. */
uint64_t uprobe_cost_of(struct uprobe_cost *cost, bool stepped);

void uprobe_cost_clear(struct uprobe_cost *cost);

/*
 * They do nothing, and begin with one such instruction. Having no landing pad, call them directly.
 */
void uprobe_stub_emulated(void);
void uprobe_stub_stepped(void);
