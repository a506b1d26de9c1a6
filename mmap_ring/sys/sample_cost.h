/*
 * What the kernel takes to write one sample, measured on ktop's own page faults. With a stack, it
 * ranges from 1 to over 5 µs, by the CPU and the hypervisor. Any thread.
 */
#pragma once

#include <stdint.h>

/*
 * In nanoseconds, with a callchain and `dump_size` bytes of stack, or with 0 neither. It takes some
 * milliseconds, and gives a guess if it cannot measure.
 */
uint64_t sample_cost_measure(uint32_t dump_size);
