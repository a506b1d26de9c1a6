/*
 * A workload is a program whose profile is known by construction. Its shares are fixed in thread
 * CPU time, so they hold on a busy machine. It says "ready" on standard output once it is set up,
 * and dies with its parent.
 */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own name and frame: never inlined, cloned or merged with a twin. */
#if __has_attribute(noipa)
#define NAMED __attribute__((noipa))
#else
#define NAMED __attribute__((noinline))
#endif

#define FOREVER INT64_MAX

/* Turns of an empty loop in well under a millisecond. An emulated CPU needs fewer. */
#ifndef BURN_STRIDE
#define BURN_STRIDE 1000000
#endif

static inline void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static inline int64_t cpu_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/*
 * Spends the time in the caller's own code. Reading the clock is a system call, so it is rare, but
 * for the last millisecond, where long strides would overshoot.
 */
static inline __attribute__((always_inline)) void burn(int64_t milliseconds)
{
	int64_t start = cpu_microseconds();

	for (int64_t left = milliseconds; left > 0;
	     left = milliseconds - (cpu_microseconds() - start) / 1000) {
		for (int i = left > 1 ? BURN_STRIDE : BURN_STRIDE / 4; i > 0; i--)
			__asm__ volatile("");
	}
}

static inline int64_t number_argument(int argc, char **argv, int index, int64_t otherwise)
{
	return index < argc ? strtoll(argv[index], NULL, 10) : otherwise;
}

/* A forked child must ask again. */
static inline void die_with_parent(void)
{
	require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
}

static inline void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static inline void say_ready(void)
{
	die_with_parent();
	say("ready");
}

/* Waits for a byte on standard input. At the end of the input there is nothing to wait for. */
static inline void await_go(void)
{
	char byte;

	require(read(STDIN_FILENO, &byte, 1) >= 0, "read");
}
