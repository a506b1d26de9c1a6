/*
 * What is particular to one virtual machine that keeps its frames on the native stack. It is a
 * folder with a struct vm_ops, and a row in vms.h. The unwinder asks it for one step at a time,
 * which it takes from the stack dump and from cached entries. vm_driver.c finds the processes, and
 * vm_cache.c has entries read by workers and checked against the time of each sample.
 *
 *   unwinder -> step(), from the stack dump and cached entries -> on a miss the sample parks
 *            -> a worker runs read(), and checks the entries in use -> the sample is walked again
 *
 * All that comes from the process is untrusted: its registers, its stack and its memory.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/elf/elf_file.h"
#include "symbols/runtime/process_memory.h"
#include "symbols/unwind/frame_stepper.h"

/* The start of what a VM keeps about a binary, in one block from g_malloc(). */
struct vm_binary {
	struct runtime_binary base; /* the driver sets these three */
	const struct vm_ops *ops;
	atomic_bool layout_fits; /* attach() has succeeded for some process */
	bool supported;		 /* false for a version or a build whose layout is unknown */
};

struct vm_process {
	const struct vm_binary *binary;
	struct process_memory *memory; /* for attach() and read() only */
	uint64_t bias;		       /* turns the binary's addresses into the process's */
	/* From attach(). What step() reads of it must not change; the rest is read()'s own. */
	void *state;
};

/* What to read. Each VM numbers its own kinds. */
struct vm_key {
	uint32_t kind;
	uint64_t address;
	uint64_t detail;
	uint64_t
		hints[3]; /* for read(), from the first frame to ask; they are no part of the key */
};

#define VM_WITNESSES_MAX 3
#define VM_WITNESS_BYTES 32

/* Bytes of the process that stay as they are while an entry is true, such as a compile id. */
struct vm_witness {
	uint64_t address;
	uint32_t size;
	uint8_t bytes[VM_WITNESS_BYTES];
	bool is_mutable; /* they also change in place, which is no sign of reuse */
};

/*
 * The start of what read() returns, zeroed at first. It never changes afterwards.
 *
 * A sample gets an entry only once its witnesses were seen unchanged after the sample was taken.
 * If they differ, the key is read again. An entry without witnesses is true for ever. Each witness
 * costs a read every time the rings are drained, so one is better than three.
 */
struct vm_entry {
	/* If set, it serves each key of the same kind and detail with an address in this range. */
	uint64_t start;
	uint64_t end;
	size_t bytes;			      /* roughly, with all that it owns */
	void (*free)(struct vm_entry *entry); /* any thread; NULL stands for g_free() */
	uint32_t witness_count;
	struct vm_witness witnesses[VM_WITNESSES_MAX];
	/* The VM itself refuses it to samples from before the address can have been reused. */
	bool is_dated;
	uint64_t read_at; /* the cache sets it */
};

/* For read(): takes the witness now. Do so first; the cache compares it again after read(). */
static inline bool vm_entry_witness(struct vm_entry *entry, struct process_memory *memory,
				    uint64_t address, uint32_t size)
{
	struct vm_witness *witness = &entry->witnesses[entry->witness_count];

	if (entry->witness_count == VM_WITNESSES_MAX || size > VM_WITNESS_BYTES ||
	    !process_memory_read(memory, address, witness->bytes, size))
		return false;
	witness->address = address;
	witness->size = size;
	entry->witness_count++;
	return true;
}

/* What the cache has seen of a process. A time is 0 until it has come. */
struct vm_history {
	uint64_t first_read_at;
	uint64_t reused_at; /* when an entry's memory was last found to hold something else */
};

/* One sample's walk, at one frame. */
struct vm_walk {
	const struct vm_process *process;
	const struct address_space *space;
	/* Read the dump with vm_stack_read(). Its size is 0 if the sample has none. */
	const struct thread_state *state;
	uint64_t time;
	struct vm_history history;
	bool fold; /* --runtimes=script: builtins and stubs count as the function that uses them */

	/* The frame. A step leaves the caller's PC, SP and FP here. */
	uint64_t registers[ARCH_REGISTER_COUNT];
	bool after_call;    /* the PC is a return address; the driver sets it after each step */
	bool all_registers; /* it is the interrupted frame, and not only PC, SP and FP are known */
	bool after_native;  /* the frame before this one was not stepped by the VM */
	/* On arm64, a native step by the frame pointer has left SP only a lower bound. */
	bool sp_in_doubt;
	/*
	 * Only the frames at this PC are wanted, and no step: without stacks, with a chain of frame
	 * pointers, or past the dump. Unless `all_registers` is set, SP and FP are 0.
	 */
	bool names_only;
	const struct mapping *mapping; /* of the PC */
	bool in_binary;		       /* that is the VM's binary, and not anonymous memory */
	uint64_t binary_address;       /* if so, the PC as an address of that file */

	bool skipped;	     /* a step sets it if a caller may be missing */
	uint64_t scratch[4]; /* the VM's own, from step to step; zeroes at first */
};

/* From step(): the frame is not the VM's, or has CFI. The unwinder shows it and steps over it. */
#define VM_NATIVE UNWIND_NOT_STEPPED

/*
 * NULL if it cannot be had, or is in doubt: show an unknown frame, and go on if that is possible.
 * If it is only still to be read, the driver parks the sample and walks it again, so the further a
 * walk gets, the fewer rounds it takes. The entry lasts until the walk ends.
 *
 * With `read_at` later than `walk->time`, something else may have been there at the sample. The
 * cache refuses it if it knows of that; otherwise only the content can tell.
 */
const struct vm_entry *vm_lookup(struct vm_walk *walk, struct vm_key key);

/*
 * These append a frame, the innermost first. vm_emit() uses `name`, `file`, `line` and
 * `first_line`; the strings must be constants or belong to an entry or to the process's state.
 */
void vm_emit(struct vm_walk *walk, const struct source_frame *source);
void vm_emit_unknown(struct vm_walk *walk);
void vm_emit_native(struct vm_walk *walk); /* the PC, named by the binary's symbols */
/* For a copy of the binary's code: an address of that file, in a caller inside the call. */
void vm_emit_binary(struct vm_walk *walk, uint64_t address);

/* If it fails, the step should return vm_out_of_stack(). */
bool vm_stack_read(struct vm_walk *walk, uint64_t address, uint64_t *word);
enum unwind_end vm_out_of_stack(const struct vm_walk *walk);

struct vm_ops {
	const char *name; /* "java": its frames are in "[java]" */

	/* How the names of its binaries usually start; ends with NULL. */
	const char *const *file_prefixes;

	/* Worker threads, for every binary that is loaded. NULL unless it holds the VM. */
	struct vm_binary *(*detect)(const struct elf_file *file);
	void (*free_binary)(struct vm_binary *binary); /* NULL stands for g_free() */

	/*
	 * Worker threads. Returns the process's `state`. After NULL it is called again, ever more
	 * rarely: the VM may still be starting.
	 */
	void *(*attach)(const struct vm_process *process);
	void (*detach)(void *state); /* any thread */

	/*
	 * Worker threads, one at a time for a process, up to a second after the sample. After NULL,
	 * the samples so far do without, and later ones ask again.
	 */
	struct vm_entry *(*read)(const struct vm_process *process, struct vm_key key);

	/*
	 * For each frame in anonymous memory or in the VM's binary. Emits its frames, which may be
	 * none, and steps to the caller. Returns UNWIND_GO_ON, why the stack ends, or VM_NATIVE,
	 * after which what it emitted stays, before the native frame. It must not block, and
	 * changes nothing but `walk`.
	 */
	enum unwind_end (*step)(struct vm_walk *walk);
};
