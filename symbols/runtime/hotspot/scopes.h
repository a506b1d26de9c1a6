/* Which Java methods, inlined ones too, are running at a pc of a compiled method. */
#pragma once

#include "symbols/runtime/hotspot/blob.h"

/* The debug information of a compiled method, as it is in the process. */
struct hotspot_debug_info {
	uint64_t method;
	struct hotspot_span {
		uint64_t start, end;
	} pcs, scopes, metadata;
};

/* Worker threads. Adds what it allocates to `bytes`. */
struct hotspot_scopes *hotspot_scopes_read(struct hotspot_jvm *jvm, struct process_memory *memory,
					   const struct hotspot_debug_info *info, size_t *bytes);
void hotspot_scopes_free(struct hotspot_scopes *scopes);

/* The rest is for step(), and not for stubs. Whether a PcDesc is exactly at `pc`. */
bool hotspot_has_scope(const struct hotspot_blob *blob, uint64_t pc);

/* For a return address. Emits nothing, and returns false, unless a PcDesc is exactly there. */
bool hotspot_emit_scope(struct vm_walk *walk, const struct hotspot_blob *blob, uint64_t pc);

/*
 * For an interrupted instruction, a call that has no PcDesc, or a native wrapper. Emits the
 * compiled method, and of those inlined in it only the ones that are certain.
 */
void hotspot_emit_between(struct vm_walk *walk, const struct hotspot_blob *blob, uint64_t pc);
