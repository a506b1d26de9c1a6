/* Measures how busy the machine is, and how much of that is ktop. Collector thread. */
#pragma once

#include "live/store/slice.h"

/* Nanoseconds since the meter was opened. */
struct busy_time {
	uint64_t all;
	uint64_t interrupts;
};

struct cpu_meter {
	int stat_fd;
	GArray *last; /* struct cpu_reading, by the CPU's number */
	uint64_t own;
	uint64_t read_at;
	struct cpu_usage used; /* between the last two readings */
	uint64_t readings;
	unsigned int online; /* CPUs, at the last reading */
	bool has_guests;     /* a virtual machine has run here */
	char *text;
	size_t room;
};

void cpu_meter_open(struct cpu_meter *meter);
void cpu_meter_close(struct cpu_meter *meter);

/*
 * The usage since the last reading. If that reading already covered `until`, as after a stall, it
 * repeats how busy the machine was.
 */
struct cpu_usage cpu_meter_read(struct cpu_meter *meter, uint64_t until);

/* As of the last reading, for `cpus`, which is an array of int; or with NULL for all. */
struct busy_time cpu_meter_busy(const struct cpu_meter *meter, const GArray *cpus);
