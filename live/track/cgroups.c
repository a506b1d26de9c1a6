#include "live/track/cgroups.h"

#include <fts.h>

#include "config/base/clock.h"
#include "symbols/core/symbolize.h"

#define UNUSED_KEPT (300 * NSEC_PER_SEC)

struct cgroup {
	uint64_t used_at;
	char path[];
};

/* Shared by the collector and a worker. */
struct cgroup_walk {
	struct job job;
	atomic_uint references;
	const struct load_context *context;
	char *mount;
	uint64_t began;
	GHashTable *found;
	atomic_bool done;
};

static GHashTable *table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static struct cgroup *table_add(GHashTable *table, uint64_t id, const char *path, uint64_t time)
{
	size_t size = strlen(path) + 1;
	struct cgroup *cgroup = g_malloc(sizeof(*cgroup) + size);

	cgroup->used_at = time;
	memcpy(cgroup->path, path, size);
	g_hash_table_insert(table, GSIZE_TO_POINTER(id), cgroup);
	return cgroup;
}

static void walk_run(struct job *job)
{
	struct cgroup_walk *walk = (struct cgroup_walk *)job;
	FTS *tree = fts_open((char *[]){ walk->mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	const FTSENT *entry;

	while (tree && (entry = fts_read(tree)))
		if (entry->fts_info == FTS_D)
			table_add(walk->found, entry->fts_ino,
				  entry->fts_level ? entry->fts_path + strlen(walk->mount) : "/",
				  walk->began);
	if (tree)
		fts_close(tree);
	walk->done = true;
	walk->context->announce(walk->context->listener, IMAGE_UNWIND_TABLE);
}

static void walk_release(struct job *job)
{
	struct cgroup_walk *walk = (struct cgroup_walk *)job;

	if (--walk->references)
		return;
	g_hash_table_unref(walk->found);
	g_free(walk->mount);
	g_free(walk);
}

static void begin_walk(struct cgroups *cgroups)
{
	cgroups->walk = g_new(struct cgroup_walk, 1);
	*cgroups->walk = (struct cgroup_walk){
		.job = { walk_run, walk_release },
		.references = 2,
		.context = &cgroups->requests->context,
		.mount = g_strdup(cgroups->mount),
		.began = clock_now(),
		.found = table_new(),
	};
	worker_pool_submit(cgroups->requests->workers, &cgroups->walk->job);
}

static void end_walk(struct cgroups *cgroups)
{
	struct cgroup_walk *walk = g_steal_pointer(&cgroups->walk);
	GHashTableIter iterator;
	void *id, *cgroup;

	g_hash_table_iter_init(&iterator, walk->found);
	while (g_hash_table_iter_next(&iterator, &id, &cgroup)) {
		g_hash_table_iter_steal(&iterator);
		g_hash_table_insert(cgroups->known, id, cgroup);
	}
	cgroups->walked_at = walk->began;
	walk_release(&walk->job);
}

void cgroups_init(struct cgroups *cgroups, struct load_requests *requests)
{
	*cgroups = (struct cgroups){ .requests = requests, .known = table_new() };
}

void cgroups_clear(struct cgroups *cgroups)
{
	if (cgroups->walk)
		walk_release(&cgroups->walk->job);
	g_hash_table_unref(cgroups->known);
}

void cgroups_follow(struct cgroups *cgroups, const struct record *record)
{
	table_add(cgroups->known, record->cgroup.id, record->cgroup.path, record->time);
}

const char *cgroups_path(struct cgroups *cgroups, const struct record *sample)
{
	uint64_t id = sample->sample.cgroup;
	struct cgroup *cgroup;

	if (cgroups->walk && cgroups->walk->done)
		end_walk(cgroups);
	cgroup = g_hash_table_lookup(cgroups->known, GSIZE_TO_POINTER(id));
	/* It has gone since, or lies outside our cgroup namespace. */
	if (!cgroup && (!id || !cgroups->mount || sample->time < cgroups->walked_at))
		cgroup = table_add(cgroups->known, id, NAME_UNKNOWN, sample->time);
	if (cgroup) {
		cgroup->used_at = sample->time;
		return cgroup->path;
	}
	if (!cgroups->walk)
		begin_walk(cgroups);
	return NULL;
}

static gboolean is_unused(void *id G_GNUC_UNUSED, void *cgroup, void *now)
{
	return ((struct cgroup *)cgroup)->used_at + UNUSED_KEPT < *(uint64_t *)now;
}

void cgroups_sweep(struct cgroups *cgroups, uint64_t now)
{
	g_hash_table_foreach_remove(cgroups->known, is_unused, &now);
}
