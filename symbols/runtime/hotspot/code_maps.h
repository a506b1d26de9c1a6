/* Reads HotSpot's instructions, for the frame maps that a walk needs. Worker threads. */
#pragma once

#include "symbols/runtime/hotspot/blob.h"
#include "symbols/runtime/hotspot/frame_map.h"

/* For HOTSPOT_KEY_STUB_RULE. */
struct hotspot_stub_rule {
	struct vm_entry entry;
	struct frame_rule rule;
};

/* Sets the blob's `stub_kind`, and its `map` if that kind has one. */
bool hotspot_blob_map(struct hotspot_blob *blob, struct process_memory *memory);

/* NULL if it cannot be read. */
struct frame_map *hotspot_interpreter_map(const struct hotspot_jvm *jvm,
					  struct process_memory *memory);

/* Any thread. */
struct vm_key hotspot_stub_rule_key(const struct hotspot_blob *blob, uint64_t pc, bool after_call);

struct vm_entry *hotspot_stub_rule_read(struct process_memory *memory, struct vm_key key);
