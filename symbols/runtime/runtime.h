/*
 * Language runtimes whose frames the unwinder and the symbol tables cannot describe alone. Each is
 * one file with a struct runtime_ops, and one row of FOR_EACH_RUNTIME. It is shown every stack
 * that may hold its code, after unwinding, and may replace or insert frames.
 *
 * Collector thread, except where noted.
 */
#pragma once

#include "config/base/worker_pool.h"
#include "symbols/load/load_module.h"
#include "symbols/runtime/walker/abi.h"
#include "symbols/unwind/frame_stepper.h"

#define RUNTIME_STILL_RUNNING UINT64_MAX

/* What a runtime is told of a sample, besides its stack. */
struct runtime_sample {
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;
	uint64_t program; /* see module_set.h */
	uint64_t time;
	const struct address_space *space;
	uint64_t now;
	bool may_wait; /* the sample can be parked, and tried again when a worker has finished */
	bool flat;     /* only its innermost frame is wanted */
	bool aside;    /* the frames are not the sample's stack, but an address or a few callers */
	bool waits;    /* it is of a wait, whose innermost frame would say only how it waits */
	bool prepares; /* it is made up, and should wait until its process can be read */
	bool can_be_walked;		       /* its event is of a kind that can run walkers */
	const struct stack_pointers *pointers; /* of the native stack, unless `aside` */
	/* What a walker copied at the sample, or NULL. It is aligned, and has all its bytes. */
	const struct walker_record *walk;
	/* Kept with a parked sample, so that begin() can tell if it has news. It is 0 at first. */
	uint64_t *awaited_round;
	/* Has a module of `space` loaded, though no frame is in it. */
	void (*request_module)(const void *context, struct module *module);
	const void *context;
};

/* One process, from its first sample in a runtime's code to its exit or exec. */
struct runtime_process {
	struct runtime *runtime;
	int32_t pid;
	uint64_t began_at;
	uint64_t sampled_at;	   /* its latest sample; rewrite() advances it */
	_Atomic uint64_t ended_at; /* or RUNTIME_STILL_RUNNING; workers may read it */
	/* After lost records a process gets a new program number without having run exec. */
	uint64_t first_program;
	uint64_t program;
};

/* How walkers are run at a process's samples. */
struct walker_host {
	/* Worker threads. Adds or replaces a process. Returns NAME_FOUND, or why it cannot. */
	enum name_status (*add)(void *context, int32_t pid, const struct walker_process *entry);
	void (*remove)(void *context, int32_t pid);
	bool (*holds)(void *context, int32_t pid, uint64_t cookie);
	/* At each sample of a process that was added. */
	void (*sampled)(void *context, uint64_t now);
	void *context;
};

/* What runtimes need from the collector. */
struct runtime_host {
	const struct load_context *context;
	struct worker_pool *workers;
	/* When the process exited or ran exec, or RUNTIME_STILL_RUNNING. */
	uint64_t (*program_end)(void *tasks, const struct runtime_process *process, uint64_t now);
	void *tasks;
	struct walker_host walkers; /* zeroes in a run that cannot have them */
};

/* One runtime in one run. */
struct runtime {
	const struct runtime_ops *ops;
	const struct runtime_host *host;
	void *state; /* from init() */
	GPtrArray *processes;
	GHashTable *newest_by_pid;
	uint64_t sought_at;  /* see runtimes_sought_at() */
	uint64_t changed_at; /* see runtimes_changed_at() */
};

/* Only rewrite() is required. */
struct runtime_ops {
	/*
	 * Worker threads. Returns what to keep in `image->runtime` if the binary is this runtime's,
	 * or NULL. `table` is NULL in a run without stacks; if stacks start later, a binary that no
	 * runtime took is shown once more, with its table.
	 */
	struct runtime_binary *(*detect)(const struct elf_file *file,
					 const struct unwind_table *table);

	/* State for the whole run. */
	void *(*init)(void);
	void (*exit)(void *state);
	void (*end_slice)(void *state);

	/*
	 * State for one process, made on demand by runtime_get_process(). attach() returns a struct
	 * that starts with a copy of `process`. A runtime that has these three is off for
	 * recordings, whose processes cannot be read, unless it sets `reads_only_files`.
	 */
	struct runtime_process *(*attach)(const struct runtime_process *process,
					  const struct runtime_sample *sample);
	/* At the end of each slice. Returns false if it has released the process. */
	bool (*tick)(struct runtime_process *process, uint64_t time);
	/* May be NULL. After the parked samples were tried, to give workers what they lack. */
	void (*flush)(struct runtime_process *process, uint64_t now);
	void (*detach)(struct runtime_process *process); /* at the end of the run */
	unsigned int processes_max;
	bool reads_only_files;

	/*
	 * While unwinding: CFI for generated code. The sample has only its pid, program and time.
	 */
	bool (*find_cfi)(struct runtime *runtime, const struct runtime_sample *sample,
			 uint64_t address, struct cfi_entry *entry);

	/*
	 * Before a sample is unwound, while any process is attached. It may set *stepper, to take
	 * part in the unwinding, or return false as rewrite() does.
	 */
	bool (*begin)(struct runtime *runtime, const struct runtime_sample *sample,
		      struct frame_stepper **stepper);

	/* Whether rewrite() should see a stack that has only native frames. For every sample. */
	bool (*wants)(const struct runtime *runtime, const struct runtime_sample *sample);

	/*
	 * Must not block. Returns false to have the sample parked, which it may do only if
	 * `sample->may_wait` is set; the stack is then unwound again for the next try.
	 */
	bool (*rewrite)(struct runtime *runtime, const struct runtime_sample *sample,
			struct stack *stack, enum unwind_end *end);
};

/* The runtimes, in the order in which they see a binary and a stack. */
#define FOR_EACH_RUNTIME(X)     \
	X(interpreter_runtime)  \
	X(vm_runtime)           \
	X(jit_maps_runtime)     \
	X(go_morestack_runtime) \
	X(go_runtime)

#define DECLARE_RUNTIME(ops) extern const struct runtime_ops ops;
FOR_EACH_RUNTIME(DECLARE_RUNTIME)

/* NULL unless the sample's program is the latest that was attached with its pid. */
struct runtime_process *runtime_find_process(const struct runtime *runtime,
					     const struct runtime_sample *sample);

/* NULL if too many are attached, or if the pid has passed to a later program. */
struct runtime_process *runtime_get_process(struct runtime *runtime,
					    const struct runtime_sample *sample);

/* Brings `process->ended_at` up to date. */
void runtime_check_end(struct runtime_process *process, uint64_t now);

/* Worker threads. For load_context.detect_runtime: the first runtime to take the binary wins. */
struct runtime_binary *runtime_detect(const struct elf_file *file,
				      const struct unwind_table *table);

/* Any thread. Whether a file has a name that is usual for an interpreter's binary. */
bool runtime_is_interpreter_name(const char *name);
bool runtime_is_vm_name(const char *name); /* or for a virtual machine's */

/* All the runtimes of a run. */
struct runtimes;

struct runtimes *runtimes_new(const struct runtime_host *host);
void runtimes_free(struct runtimes *runtimes);

/* Whether runtimes_begin() has anything to do. */
bool runtimes_may_step(const struct runtimes *runtimes);
bool runtimes_begin(struct runtimes *runtimes, const struct runtime_sample *sample,
		    struct frame_stepper **stepper);
/* When a sample last waited for a file that may hold a runtime with a stepper, or 0. */
uint64_t runtimes_sought_at(const struct runtimes *runtimes);

/* When a process that has a stepper was last found with changed code or much new code, or 0. */
uint64_t runtimes_changed_at(const struct runtimes *runtimes);

/* When a process that has a stepper was last sampled, or 0. */
uint64_t runtimes_stepped_at(const struct runtimes *runtimes);

/* After the parked samples were tried. */
void runtimes_flush(struct runtimes *runtimes, uint64_t now);

/* Runs each rewrite() in turn. It costs little for a stack that has only native frames. */
bool runtimes_rewrite(struct runtimes *runtimes, const struct runtime_sample *sample,
		      struct stack *stack, enum unwind_end *end);

bool runtimes_find_cfi(struct runtimes *runtimes, const struct runtime_sample *sample,
		       uint64_t address, struct cfi_entry *entry);

/* At the end of each slice. */
void runtimes_tick(struct runtimes *runtimes, uint64_t time);
