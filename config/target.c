#include "config/settings.h"

static bool is_among(const GArray *list, int32_t value)
{
	for (size_t i = 0; list && i < list->len; i++)
		if (g_array_index(list, int32_t, i) == value)
			return true;
	return false;
}

bool target_has(const struct target_settings *target, int32_t pid, int32_t tid, int32_t cpu)
{
	return (!target->cpus || is_among(target->cpus, cpu)) &&
	       ((!target->pids && !target->tids) || is_among(target->pids, pid) ||
		is_among(target->tids, tid));
}
