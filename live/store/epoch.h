/*
 * An epoch holds the stacks and tasks that a run of slices refers to. Real programs never stop
 * making new stacks, so an epoch has a fixed size, and is freed whole with its last slice.
 *
 * The collector only ever appends. The display reads what a sealed slice refers to, which is
 * therefore written already, so no lock is needed.
 */
#pragma once

#include "live/store/process_lifetime.h"
#include "live/store/sample_payload.h"
#include "symbols/core/module.h"

#define EPOCH_NODES (1 << 17)
#define EPOCH_FRAMES (1 << 16)
#define EPOCH_SCRIPT_FRAMES (1 << 14) /* each may bring its own names, where native ones share */
#define EPOCH_MODULES (1 << 14)
#define EPOCH_TASKS (1 << 14)
#define EPOCH_PAYLOADS (1 << 15)
#define EPOCH_PAYLOAD_BYTES (4 << 20)

/* The parent of every outermost frame. */
#define NODE_ROOT 0

/* A stack is the node of its innermost frame. A parent's index is below its child's. */
struct node {
	uint32_t parent;
	uint32_t frame;
};

/* Inside a pid namespace, every task outside it has pid 0, like the idle task, and this comm. */
#define COMM_OUTSIDE "[outside]"

/* A thread under one name, in one cgroup. */
struct task {
	int32_t pid;
	int32_t tid;
	char *comm;
	char *cgroup;			   /* NULL unless a sort key needs it */
	char *process_comm;		   /* NULL if it is `comm` */
	struct process_lifetime *lifetime; /* NULL for the idle task and for one that was reaped */
	char *host;			   /* NULL unless the inputs are of several */
};

static inline const char *task_process_comm(const struct task *task)
{
	return task->process_comm ?: task->comm;
}

static inline bool task_was_short_lived(const struct task *task)
{
	return task->lifetime && task->lifetime->short_lived;
}

struct epoch {
	atomic_uint references;
	struct node nodes[EPOCH_NODES];
	struct frame frames[EPOCH_FRAMES];
	struct module *modules[EPOCH_MODULES];
	struct task tasks[EPOCH_TASKS];
	struct payload *payloads[EPOCH_PAYLOADS];

	/*
	 * How much of each array is in use. Only the collector reads this; a slice has a copy from
	 * when it was sealed.
	 */
	struct epoch_fill {
		uint32_t nodes;
		uint32_t frames;
		uint32_t script_frames; /* among those */
		uint32_t modules;
		uint32_t tasks;
		uint32_t payloads;
		uint32_t payload_bytes;
	} fill;
};

static inline const struct frame *epoch_frame(const struct epoch *epoch, uint32_t node)
{
	return &epoch->frames[epoch->nodes[node].frame];
}

struct epoch *epoch_new(void);
struct epoch *epoch_ref(struct epoch *epoch);
void epoch_unref(struct epoch *epoch);

uint64_t epoch_bytes(const struct epoch_fill *fill);
