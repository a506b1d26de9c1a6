/*
 * Maps cgroup ids to paths. A sample has the id (PERF_SAMPLE_CGROUP), so a task that moves or exits
 * at once is still counted where it ran. Paths come from PERF_RECORD_CGROUP, or else from a
 * worker's walk over the cgroup file system. Collector thread.
 */
#pragma once

#include "live/track/load_requests.h"

struct cgroups {
	struct load_requests *requests;
	const char *mount;	  /* NULL: no walks */
	GHashTable *known;	  /* by id */
	struct cgroup_walk *walk; /* under way */
	uint64_t walked_at;	  /* when the last finished walk began */
};

void cgroups_init(struct cgroups *cgroups, struct load_requests *requests);
void cgroups_clear(struct cgroups *cgroups);

/* Takes a record of kind CGROUP. */
void cgroups_follow(struct cgroups *cgroups, const struct record *record);

/* The path of a sample's cgroup; NULL until a walk that is now under way has ended. */
const char *cgroups_path(struct cgroups *cgroups, const struct record *sample);

/* Forgets the cgroups that no sample has been in for minutes. */
void cgroups_sweep(struct cgroups *cgroups, uint64_t now);
