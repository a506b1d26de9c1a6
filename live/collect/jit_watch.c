#include "live/collect/jit_watch.h"

struct jit_watch {
	struct requests *requests;
	struct tasks *tasks;
};

struct jit_watch *jit_watch_new(struct requests *requests, struct tasks *tasks)
{
	return g_memdup2(&((struct jit_watch){ requests, tasks }), sizeof(struct jit_watch));
}

void jit_watch_free(struct jit_watch *watch)
{
	g_free(watch);
}

bool jit_watch_settle(struct jit_watch *watch G_GNUC_UNUSED,
		      const struct jit_sample *sample G_GNUC_UNUSED,
		      struct stack *stack G_GNUC_UNUSED)
{
	return true;
}

void jit_watch_tick(struct jit_watch *watch G_GNUC_UNUSED, uint64_t time G_GNUC_UNUSED)
{
}
