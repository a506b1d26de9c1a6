/*
 * An extent is the part that some threads of a group have in some activities: who they are, how
 * much of their time it takes, and where in the code. It gives a finding its words. Display thread.
 */
#pragma once

#include "live/why/evidence.h"

struct extent {
	const struct group *group;
	const struct thread_times *heaviest; /* NULL without any thread */
	int32_t pid;
	unsigned int processes;
	unsigned int threads;
	double load;	  /* the mean number of threads in those activities */
	double share;	  /* of those threads' time */
	double mean_wait; /* in nanoseconds */
	struct place
		place; /* the function with the most time, which has the names of the group's */
	double place_share;
};

typedef bool thread_test(const struct evidence *evidence, const struct thread_times *thread);

/*
 * Of the threads that pass `test`, which may be NULL, and spend at least `share` of their time so.
 */
struct extent extent_measure(const struct evidence *evidence, const struct group *group,
			     unsigned int activities, double share, thread_test *test);

/* Such as "postgres (8 processes)". */
void extent_say_who(GString *text, const struct extent *extent);

/* Such as ", in commit_log > fsync"; nothing if the function has no name. */
void extent_say_where(GString *text, const struct extent *extent);
