#include "live/why/activity.h"

#include <fnmatch.h>

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each code path has several names, since compilers inline some and kernels rename some. */
static const struct {
	enum stack_clue clue;
	bool in_kernel;
	const char *const *patterns;
} clue_functions[] = {
	{ CLUE_KERNEL_THREAD, true, NAMES("kthread") },
	{ CLUE_FAULT, true,
	  NAMES("*exc_page_fault", "do_user_addr_fault", "do_page_fault", "*handle_mm_fault",
		"do_mem_abort") },
	{ CLUE_RECLAIM, true,
	  NAMES("*try_to_free_pages", "try_to_free_mem_cgroup_pages", "*handle_over_high",
		"balance_pgdat", "shrink_node*", "reclaim_throttle", "try_to_compact_pages",
		"do_swap_page") },
	{ CLUE_SEND, true,
	  NAMES("sk_stream_wait_memory", "sock_alloc_send_pskb", "unix_wait_for_peer",
		"tcp_sendmsg*", "rpc_wait_bit_killable") },
	{ CLUE_CONNECT, true, NAMES("*inet_stream_connect", "unix_stream_connect") },
	{ CLUE_ACCEPT, true, NAMES("inet_csk_accept", "unix_accept", "*sys_accept*") },
	{ CLUE_ACCEPT, false, NAMES("accept", "accept4", "__libc_accept*") },
	{ CLUE_PIPE_WRITE, true, NAMES("*pipe_write") },
	{ CLUE_POLL, true, NAMES("do_sys_poll*", "*sys_poll", "*sys_ppoll") },
	{ CLUE_GC, false,
	  NAMES("VM_*Collect*::doit*", "VM_Parallel*GC*::doit*", "runtime.gcBgMarkWorker*",
		"runtime.gcAssistAlloc*", "gc_collect_main*", "zend_gc_collect_cycles",
		"v8::internal::Heap::CollectGarbage*", "v8::internal::ConcurrentMarking::Run*",
		"v8::internal::ScavengerCollector::*") },
	{ CLUE_GIL, false, NAMES("take_gil*", "drop_gil*") },
	{ CLUE_TIMED_CONDITION, false, NAMES("*pthread_cond_timedwait*") },
};

/* HotSpot's, whose library may be stripped. */
static const char *const *const gc_threads =
	NAMES("GC Thread#*", "GC task thread*", "Gang worker#*", "G1 Conc#*", "G1 Main Marker",
	      "[XZ]Worker*", "[XZ]Driver*", "Shenandoah*");

/* The first row applies whose word is the wait's, and all of whose clues the stack has. */
static const struct {
	const char *wait; /* NULL for any */
	unsigned int clues;
	enum activity activity;
} wait_activities[] = {
	{ "cpu", 0, ACTIVITY_QUEUED },
	{ "quota", 0, ACTIVITY_THROTTLED },
	{ NULL, CLUE(RECLAIM), ACTIVITY_MEMORY },
	{ "lock", CLUE(GIL), ACTIVITY_GIL },
	{ "lock", CLUE(PYTHON) | CLUE(TIMED_CONDITION), ACTIVITY_GIL },
	{ "lock", 0, ACTIVITY_LOCK },
	{ "futex", CLUE(POOL), ACTIVITY_CONDITION },
	{ "futex", 0, ACTIVITY_FUTEX },
	{ "disk", 0, ACTIVITY_DISK },
	{ "page fault", 0, ACTIVITY_PAGE_IN },
	{ "network", CLUE(ACCEPT), ACTIVITY_NO_WORK },
	{ "network", CLUE(CONNECT), ACTIVITY_CONNECT },
	{ "network", CLUE(SEND), ACTIVITY_SEND },
	{ "network", 0, ACTIVITY_RECEIVE },
	{ "pipe", CLUE(PIPE_WRITE), ACTIVITY_PIPE_FULL },
	{ "pipe", 0, ACTIVITY_NO_WORK },
	{ "poll", CLUE(POLL), ACTIVITY_POLL },
	{ "poll", 0, ACTIVITY_NO_WORK },
	{ "condition", 0, ACTIVITY_CONDITION },
};

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

static unsigned int location_clues(const struct location *location)
{
	unsigned int clues = 0;

	if (location->kind == FRAME_MANAGED) {
		if (g_strcmp0(location->dso, "[python]"))
			return 0;
		return CLUE(PYTHON) | (strcmp(location->symbol, "_worker") ? 0 : CLUE(POOL));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(clue_functions); i++)
		if (clue_functions[i].in_kernel == (location->kind == FRAME_KERNEL) &&
		    matches_any(clue_functions[i].patterns, location->symbol))
			clues |= 1U << clue_functions[i].clue;
	return clues;
}

unsigned int stack_clues(struct epoch_symbols *symbols, uint32_t stack, struct index_map *known)
{
	struct stack_walk walk = stack_walk_begin(symbols, stack);
	unsigned int clues =
		walk.location && walk.location->kind == FRAME_KERNEL ? CLUE(IN_KERNEL) : 0;

	for (; walk.location; walk = stack_walk_next(symbols, walk)) {
		uint32_t *own = index_map_at(known, walk.location->index);

		if (*own == INDEX_NONE)
			*own = location_clues(walk.location);
		clues |= clues & CLUE(PYTHON) ? *own & ~CLUE(POOL) : *own;
	}
	return clues;
}

enum activity activity_of_sample(unsigned int clues, const char *thread)
{
	if (clues & CLUE(RECLAIM))
		return ACTIVITY_RECLAIM;
	if (clues & CLUE(GC) || matches_any(gc_threads, thread))
		return ACTIVITY_GC;
	if (clues & CLUE(FAULT))
		return ACTIVITY_FAULTS;
	return clues & CLUE(IN_KERNEL) ? ACTIVITY_KERNEL : ACTIVITY_USER;
}

enum activity activity_of_wait(unsigned int clues, const char *wait)
{
	for (size_t i = 0; i < G_N_ELEMENTS(wait_activities); i++)
		if (!strcmp(wait_activities[i].wait ?: wait, wait) &&
		    (clues & wait_activities[i].clues) == wait_activities[i].clues)
			return wait_activities[i].activity;
	return ACTIVITY_OTHER;
}
