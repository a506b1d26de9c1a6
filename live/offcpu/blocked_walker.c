#include "live/offcpu/blocked_walker.h"

#include "config/base/clock.h"
#include "symbols/runtime/walker/run.h"

struct blocked_walker {
	struct walkers *walkers;
	bool flat;
	GHashTable *pointers; /* the thread pointers by tid; NULL until they are needed */
	uint64_t listed_at;
	int32_t pid; /* the last that was walked */
	struct process_memory *memory;
	struct walk *walk;
};

struct blocked_walker *blocked_walker_new(struct walkers *walkers, bool flat)
{
	struct blocked_walker *walker = g_new(struct blocked_walker, 1);

	*walker = (struct blocked_walker){ .walkers = walkers, .flat = flat };
	return walker;
}

void blocked_walker_free(struct blocked_walker *walker)
{
	g_clear_pointer(&walker->pointers, g_hash_table_unref);
	g_clear_pointer(&walker->memory, process_memory_close);
	g_free(walker->walk);
	g_free(walker);
}

/* The list has only the processes that had been added by then. */
static uint64_t find_pointer(struct blocked_walker *walker, int32_t tid, uint64_t added_at)
{
	if (walker->listed_at <= added_at) {
		g_clear_pointer(&walker->pointers, g_hash_table_unref);
		walker->listed_at = clock_now();
		walker->pointers = walkers_list_threads(walker->walkers);
	}
	return (uintptr_t)g_hash_table_lookup(walker->pointers, GINT_TO_POINTER(tid));
}

/* The threads of a process come one after another, and share its allowance of reads. */
static struct process_memory *open_memory(struct blocked_walker *walker, int32_t pid, int32_t tid,
					  uint64_t time)
{
	if (walker->pid != pid) {
		g_clear_pointer(&walker->memory, process_memory_close);
		walker->memory = process_memory_open(pid, tid, time);
		walker->pid = pid;
	}
	return walker->memory;
}

struct walker_record *blocked_walker_walk(struct blocked_walker *walker, int32_t pid, int32_t tid)
{
	struct walker_process entry;
	uint64_t added_at =
		walker->walkers ? walkers_added_at(walker->walkers, pid, &entry) : UINT64_MAX;
	uint64_t pointer = added_at == UINT64_MAX ? 0 : find_pointer(walker, tid, added_at);
	struct walk *walk;

	if (!pointer || !open_memory(walker, pid, tid, added_at))
		return NULL;
	walk = walker->walk = walker->walk ?: g_new0(struct walk, 1);
	walk->memory = walker->memory;
	walk->thread = (struct walk_thread){ .pid = pid, .tid = tid, .pointer = pointer };
	walk->process = entry;
	walk->process.max_frames = walker->flat ? 1 : WALKER_MAX_FRAMES;
	walk->hint = 0;
	return walker_run(walk);
}
