/*
 * A cause is one thing that can slow a program. It weighs the evidence, and adds a finding wherever
 * that is enough. Causes run in the order of their table, and may look at earlier findings. Display
 * thread.
 */
#pragma once

#include "live/why/extent.h"

/* Below this mean number of threads, or of cores, nothing is worth a finding. */
#define LOAD_MIN 0.2

/* A thread with less of its time in a wait is not one of those that it holds up. */
#define THREAD_SHARE_MIN 0.1

/* And this is the least for those threads together. */
#define SHARE_MIN 0.25

#define MEGABYTE 1e6

struct weighing {
	const struct evidence *evidence;
	GArray *findings;
	GHashTable *by_group; /* the kinds that each has, as bits; under NULL, those of all */
};

/* Each is for one group. */
#define FOR_EACH_GROUP_CAUSE(X) \
	X(weigh_cpu)            \
	X(weigh_reclaim)        \
	X(weigh_growth)         \
	X(weigh_stalls)         \
	X(weigh_run_queue)      \
	X(weigh_sockets)

#define DECLARE_CAUSE(name) void name(struct weighing *weighing, const struct group *group);
FOR_EACH_GROUP_CAUSE(DECLARE_CAUSE)

/* This comes before those. */
void weigh_quotas(struct weighing *weighing);

/* And these after. */
void weigh_memory_limits(struct weighing *weighing);
void weigh_machine(struct weighing *weighing);

struct findings *findings_weigh(const struct evidence *evidence);

/* Starts a sentence with its subject. */
GString *finding_begin(const struct extent *extent);

/* Takes over the text. `extent` may be NULL. The result is valid until the next call. */
struct finding *finding_add(struct weighing *weighing, enum finding_kind kind,
			    const struct extent *extent, GString *text, double weight);

/* Says that a finding of that kind covers the group too. */
void weighing_note(struct weighing *weighing, const struct group *group, enum finding_kind kind);

/* `group` is NULL for any. */
bool weighing_has(const struct weighing *weighing, const struct group *group,
		  enum finding_kind kind);

static inline bool finding_is_of(const struct finding *finding, const struct group *group)
{
	return finding->comm == group->comm && finding->cgroup == group->cgroup;
}

/* Whether that takes a large part of its CPU time. */
bool group_is_in_gc(const struct evidence *evidence, const struct group *group);
bool group_is_faulting(const struct evidence *evidence, const struct group *group);

/* The limit that one of its processes has run into, or NULL. */
const struct cgroup_limit *group_reached_memory_limit(const struct group *group);

/* At least `weight`, and enough to go before what has been found of the group's CPU time. */
double weighing_above_cpu(const struct weighing *weighing, const struct group *group,
			  double weight);

/* Such as "0.35 cores". */
void say_cores(GString *text, double cores);

/* The busiest process that is outside `group`, which may be NULL, if it uses much; else nothing. */
void say_busiest(GString *text, const struct evidence *evidence, const struct group *group);
