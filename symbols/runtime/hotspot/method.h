/* Java methods: their names, files and lines. */
#pragma once

#include "symbols/runtime/hotspot/jvm.h"
#include "symbols/runtime/vm.h"

struct hotspot_line {
	uint16_t bci;
	uint16_t line;
};

/* An atomic GRcBox, which never changes. */
struct hotspot_method {
	char *name;
	char *file; /* with its package's folders, or NULL */
	uint32_t first_line;
	uint64_t constant; /* the address of its ConstMethod */
	uint64_t code;	   /* and of its bytecodes */
	uint32_t code_size;
	bool may_call;	   /* false if no method can be inlined in it */
	bool is_permanent; /* its class is never unloaded */
	struct vm_witness identity;
	size_t bytes;
	uint32_t line_count;
	struct hotspot_line lines[]; /* in order of bci */
};

/*
 * Worker threads, before each read for a sample that was taken at `time`. Forgets the methods that
 * were read if a class was unloaded, or if they are many.
 */
void hotspot_methods_begin(struct hotspot_jvm *jvm, struct process_memory *memory, uint64_t time);

/* Worker threads, after that. A new reference, or NULL. */
struct hotspot_method *hotspot_method_get(struct hotspot_jvm *jvm, struct process_memory *memory,
					  uint64_t address);
void hotspot_method_unref(void *method);

/* Worker threads. */
struct vm_entry *hotspot_method_read(struct hotspot_jvm *jvm, struct process_memory *memory,
				     uint64_t address);

/* 0 if it is unknown. A negative `bci` is the method's entry. */
uint32_t hotspot_method_line(const struct hotspot_method *method, int32_t bci);

/* The rest is for step(). */
void hotspot_emit_method(struct vm_walk *walk, const struct hotspot_method *method, uint32_t line,
			 bool hides_inlined);

/* NULL if it is not read yet, or may not be what the sample ran. */
const struct hotspot_method *hotspot_method_at(struct vm_walk *walk, uint64_t address);

/*
 * Emits an interpreted frame. `live_bcp` is the register, or 0, and wins if it is in the method.
 * `saved_bcp` is the frame's, or 0 at the method's entry. Emits nothing, and returns false, if the
 * method is unknown or `saved_bcp` is not in it.
 */
bool hotspot_emit_interpreted(struct vm_walk *walk, uint64_t address, uint64_t saved_bcp,
			      uint64_t live_bcp);
