/* What is known of one JVM. Workers only, except for the members that step() is told to use. */
#pragma once

#include "symbols/runtime/hotspot/layout.h"

#define HOTSPOT_HEAPS_MAX 4

/* The kinds of struct vm_key. The first hint of a blob or a method is the time of the sample. */
enum hotspot_key {
	HOTSPOT_KEY_BLOB,   /* by a pc */
	HOTSPOT_KEY_METHOD, /* by its Method */
	HOTSPOT_KEY_STUB_RULE,
};

/* A part of the interpreter: the template of a bytecode, or an entry. */
struct hotspot_codelet {
	uint64_t start;
	uint64_t end;
	bool is_method_entry; /* it builds the frame */
	bool is_native_entry; /* it builds the frame of a native method, and calls that */
};

/* A part of the code cache. */
struct hotspot_heap {
	uint64_t address; /* of its CodeHeap */
	uint64_t start;
	uint64_t end; /* of what is reserved */
	uint64_t segment_map;
	unsigned int segment_shift;
};

/* A counter of the JVM, which rises before memory of some kind is reused. */
struct hotspot_counter {
	uint64_t address; /* or 0 */
	uint32_t value;
	uint64_t since; /* when it was first seen to have that value */
};

/* In the order of the JVM's counters. */
enum hotspot_pause_kind {
	HOTSPOT_PAUSE_YOUNG,
	HOTSPOT_PAUSE_FULL,
	HOTSPOT_PAUSE_IN_CYCLE, /* of a concurrent collection */
	HOTSPOT_PAUSE_KINDS,
};

struct hotspot_pauses {
	struct hotspot_counter count;
	uint64_t last_start; /* the address of that time, in nanoseconds of the JVM's life */
};

struct hotspot_jvm {
	/* For step(). */
	unsigned int version; /* 17 */
	uint64_t code_start;  /* the code cache */
	uint64_t code_end;
	uint64_t interpreter_start;
	uint64_t interpreter_end;
	uint64_t call_stub_return;
	GArray *codelets; /* in order of address */
	struct frame_map *interpreter_map;
	bool keeps_frame_pointers; /* -XX:+PreserveFramePointer */
	bool has_all_scopes;	   /* -XX:+DebugNonSafepoints */
	struct hotspot_layout at;  /* also has the offsets in a JavaCallWrapper */

	/* For read(). */
	struct hotspot_heap heaps[HOTSPOT_HEAPS_MAX];
	unsigned int heap_count;
	struct hotspot_counter unloadings;
	struct hotspot_pauses pauses[HOTSPOT_PAUSE_KINDS];
	uint64_t cycle_seen_at;	 /* when the last pause in a cycle was noticed */
	uint64_t cycle_began_by; /* that cycle began no later */
	bool uses_g1;
	bool has_counters;
	GHashTable *methods; /* by address */
	size_t method_bytes;
	uint64_t methods_since; /* `unloadings.since` when they were read */
	bool may_meet_unloaded; /* the read under way is for a sample from before that */
};

/* NULL until the JVM has made its interpreter. */
struct hotspot_jvm *hotspot_jvm_new(struct process_memory *memory,
				    const struct hotspot_exports *exports, uint64_t bias);
void hotspot_jvm_free(struct hotspot_jvm *jvm);

/* Any thread. NULL outside the interpreter. */
const struct hotspot_codelet *hotspot_codelet_at(const struct hotspot_jvm *jvm, uint64_t pc);

/*
 * A read comes after its sample. These give the time since which no Method, or no compiled code in
 * that heap, can have taken the place of one that was running. Ask after the read.
 */
uint64_t hotspot_methods_stable_since(struct hotspot_jvm *jvm, struct process_memory *memory);
uint64_t hotspot_code_stable_since(struct hotspot_jvm *jvm, struct process_memory *memory,
				   const struct hotspot_heap *heap);
