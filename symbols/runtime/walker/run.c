#include "symbols/runtime/walker/run.h"

#include "symbols/runtime/walker/languages.h"

#define WALKER_ROW(language, prefix) [language] = { prefix##_walk_start, prefix##_walk_step },

static const struct walker {
	enum walker_end (*start)(struct walk *walk);
	enum walker_end (*step)(struct walk *walk);
} walkers[WALKER_LANGUAGES] = { FOR_EACH_WALKER(WALKER_ROW) };

struct walker_record *walker_run(struct walk *walk)
{
	const struct walker *walker = &walkers[walk->process.language];
	enum walker_end end;

	walk_reset(walk);
	end = walker->start(walk);
	for (int i = 0; i < WALKER_MAX_STEPS && end == WALKER_CONTINUE; i++)
		end = walk_is_spent(walk) ? WALKER_CUT : walker->step(walk);
	walk_finish(walk, end);
	return g_memdup2((char *)walk + offsetof(struct walk, record),
			 sizeof(walk->record) + walk->record.size);
}
