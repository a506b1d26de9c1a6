/*
 * The JIT watch follows the maps that JITs write, and gives each frame in generated code the entry
 * that held its address when the sample was taken. Collector thread.
 */
#pragma once

#include "live/track/load_requests.h"
#include "symbols/unwind/unwind.h"

struct jit_sample {
	int32_t pid;
	int32_t tid;
	uint64_t program;
	uint64_t time;
	const struct address_space *space;
	uint64_t now;
	bool may_wait;
};

struct jit_watch;

struct jit_watch *jit_watch_new(struct load_requests *requests, struct tasks *tasks);
void jit_watch_free(struct jit_watch *watch);

/* Whether the module's code may be a JIT's. Asked for every frame. */
static inline bool jit_watch_may_know(const struct module *module)
{
	/* A JIT that keeps writable and executable views apart maps a file of its own making. */
	return module->kind == MODULE_ANONYMOUS ||
	       (module->state != MODULE_LOADED && (g_str_has_prefix(module->path, "/memfd:") ||
						   g_str_has_prefix(module->path, "/dev/shm/")));
}

/*
 * Rewrites the frames in generated code. Returns false if the sample should be parked and tried
 * again after a loader has answered, which it may only if `may_wait` is set.
 */
bool jit_watch_settle(struct jit_watch *watch, const struct jit_sample *sample,
		      struct stack *stack);

/* At the end of each slice. */
void jit_watch_tick(struct jit_watch *watch, uint64_t time);
