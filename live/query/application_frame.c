#include "live/query/application_frame.h"

enum rank {
	RANK_UNKNOWN,
	RANK_SYSTEM,
	RANK_UNNAMED,
	RANK_NAMED,
	RANK_MANAGED,
};

static enum rank rank_of(struct location *location)
{
	if (location->application_rank)
		return location->application_rank;
	if (!location_is_application(location))
		location->application_rank = RANK_SYSTEM;
	else if (location->name_status != NAME_FOUND)
		location->application_rank = RANK_UNNAMED;
	else
		location->application_rank =
			location->kind == FRAME_MANAGED ? RANK_MANAGED : RANK_NAMED;
	return location->application_rank;
}

struct application_frame application_frame_find(struct epoch_symbols *symbols, uint32_t stack)
{
	struct application_frame found = { .node = stack };
	const struct location *callee = NULL;
	enum rank best = RANK_UNKNOWN;

	for (struct stack_walk walk = stack_walk_begin(symbols, stack);
	     walk.location && best != RANK_MANAGED; walk = stack_walk_next(symbols, walk)) {
		enum rank rank = rank_of(walk.location);

		if (walk.location->kind == FRAME_KERNEL)
			continue;
		if (rank > best) {
			best = rank;
			found = (struct application_frame){ rank == RANK_SYSTEM ? NULL
										: walk.location,
							    callee, walk.node };
		}
		if (walk.location->name_status == NAME_FOUND)
			callee = walk.location;
	}
	return found;
}
