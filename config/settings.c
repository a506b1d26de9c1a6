#include "config/settings.h"
#include "config/base/id_list.h"

bool target_has(const struct target_settings *target, int32_t pid, int32_t tid, int32_t cpu)
{
	return (!target->cpus || ids_have(target->cpus, cpu)) &&
	       ((!target->pids && !target->tids) || ids_have(target->pids, pid) ||
		ids_have(target->tids, tid));
}
