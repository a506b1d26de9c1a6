/*
 * The few instructions that an event runs before a sample_program. A program cannot tell which
 * event it runs for, and a CPU has several rings. So each channel has its own stub, which notes the
 * output that leads to the sample's ring. Any thread.
 */
#pragma once

#include <stdbool.h>

#define OUTPUTS_PER_CPU 32

struct ring_stub_maps {
	int output;  /* per CPU: the index to note */
	int outputs; /* the output events */
	int next;    /* the program to go on with */
};

static inline unsigned int ring_stub_output(unsigned int channel, int cpu)
{
	return cpu * OUTPUTS_PER_CPU + channel;
}

/* With `marks`, it announces each sample as a supplement's. Returns a descriptor or -errno. */
int ring_stub_load(const struct ring_stub_maps *maps, unsigned int channel, bool marks);
