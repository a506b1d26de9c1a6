#include "live/store/epoch.h"

#include <glib.h>

struct epoch *epoch_new(void)
{
	/* Not cleared, so that the pages of a quiet epoch are never touched. */
	struct epoch *epoch = g_new(struct epoch, 1);

	atomic_init(&epoch->references, 1);
	epoch->fill = (struct epoch_fill){ .nodes = NODE_ROOT + 1, .payloads = PAYLOAD_NONE + 1 };
	epoch->payloads[PAYLOAD_NONE] = payload_copy(&(struct payload){});
	return epoch;
}

struct epoch *epoch_ref(struct epoch *epoch)
{
	epoch->references++;
	return epoch;
}

void epoch_unref(struct epoch *epoch)
{
	if (!epoch || --epoch->references)
		return;
	for (uint32_t i = 0; i < epoch->fill.modules; i++)
		module_unref(epoch->modules[i]);
	for (uint32_t i = 0; i < epoch->fill.tasks; i++) {
		g_free(epoch->tasks[i].comm);
		g_free(epoch->tasks[i].cgroup);
		g_free(epoch->tasks[i].process_comm);
		g_free(epoch->tasks[i].host);
		lifetime_unref(epoch->tasks[i].lifetime);
	}
	for (uint32_t i = 0; i < epoch->fill.payloads; i++)
		g_free(epoch->payloads[i]);
	g_free(epoch);
}

uint64_t epoch_bytes(const struct epoch_fill *fill)
{
	const size_t owned_bytes = 32 + sizeof(struct process_lifetime); /* and a comm */

	return fill->nodes * sizeof(struct node) + fill->frames * sizeof(struct frame) +
	       fill->modules * sizeof(struct module) +
	       fill->tasks * (sizeof(struct task) + owned_bytes) + fill->payload_bytes;
}
