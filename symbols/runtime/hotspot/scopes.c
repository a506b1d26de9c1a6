#include "symbols/runtime/hotspot/scopes.h"

#include "symbols/runtime/hotspot/method.h"
#include "symbols/runtime/hotspot/numbers.h"

#define SPAN_BYTES_MAX (4 << 20)
#define SCOPES_BYTES_MAX (8 << 20)
#define INLINING_MAX 256

#define NO_SCOPE UINT32_MAX

/* A place in a method, and the call at which that method was inlined. */
struct scope {
	const struct hotspot_method *method;
	uint32_t caller; /* or NO_SCOPE */
	int32_t bci;
	uint16_t line;
	uint16_t depth; /* 0 in the compiled method itself */
};

struct pc_scope {
	uint32_t offset; /* in the code */
	uint32_t scope;
};

struct hotspot_scopes {
	const struct hotspot_method *method;
	GPtrArray *methods; /* all that the scopes refer to */
	GArray *scopes;
	GArray *pcs; /* in order */
};

struct decoder {
	struct hotspot_jvm *jvm;
	struct process_memory *memory;
	struct hotspot_scopes *result;
	struct cursor stream;
	struct cursor metadata;
	GHashTable *scopes;  /* 1 + the index, by the offset in the stream */
	GHashTable *methods; /* by address */
	size_t bytes;
};

static const struct scope *scope_at(const struct hotspot_scopes *scopes, uint32_t index)
{
	return index == NO_SCOPE ? NULL : &g_array_index(scopes->scopes, struct scope, index);
}

static const struct hotspot_method *take_method(struct decoder *decoder, uint64_t address)
{
	struct hotspot_method *method =
		g_hash_table_lookup(decoder->methods, GSIZE_TO_POINTER(address));

	if (method || decoder->bytes > SCOPES_BYTES_MAX)
		return method;
	method = hotspot_method_get(decoder->jvm, decoder->memory, address);
	if (!method)
		return NULL;
	g_hash_table_insert(decoder->methods, GSIZE_TO_POINTER(address), method);
	g_ptr_array_add(decoder->result->methods, method);
	decoder->bytes += method->bytes;
	return method;
}

/* NO_SCOPE if it is damaged. A scope starts with its caller's offset, its method and its bci. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint32_t decode_scope(struct decoder *decoder, uint32_t offset, unsigned int depth)
{
	uint32_t known =
		GPOINTER_TO_UINT(g_hash_table_lookup(decoder->scopes, GUINT_TO_POINTER(offset)));
	struct cursor stream = decoder->stream, metadata = decoder->metadata;
	struct hotspot_scopes *result = decoder->result;
	struct scope scope = { .caller = NO_SCOPE };
	unsigned int version = decoder->jvm->version;
	uint32_t caller;

	if (known || depth == INLINING_MAX)
		return known - 1;
	stream.at = offset;
	caller = hotspot_unsigned(&stream, version);
	metadata.at = (hotspot_unsigned(&stream, version) - 1) * sizeof(uint64_t);
	scope.bci = (int32_t)(hotspot_unsigned(&stream, version) - 1);
	scope.method = take_method(decoder, cursor_unsigned(&metadata, sizeof(uint64_t)));
	if (stream.failed || !scope.method || scope.bci > (int32_t)scope.method->code_size)
		return NO_SCOPE;
	if (caller) {
		scope.caller = decode_scope(decoder, caller, depth + 1);
		if (scope.caller == NO_SCOPE)
			return NO_SCOPE;
		scope.depth = scope_at(result, scope.caller)->depth + 1;
	}
	if (scope.depth == INLINING_MAX || (!caller && scope.method != result->method))
		return NO_SCOPE;
	scope.line = hotspot_method_line(scope.method, scope.bci);
	g_array_append_val(result->scopes, scope);
	g_hash_table_insert(decoder->scopes, GUINT_TO_POINTER(offset),
			    GUINT_TO_POINTER(result->scopes->len));
	return result->scopes->len - 1;
}

static bool decode_pcs(struct decoder *decoder, struct cursor table)
{
	const struct hotspot_layout *at = &decoder->jvm->at;
	struct hotspot_object copy = {};
	int64_t previous = -1;

	for (const uint8_t *row; (row = cursor_take(&table, at->pc_desc.size));) {
		struct pc_scope pc;

		memcpy(copy.bytes, row, at->pc_desc.size);
		pc.offset = hotspot_field(copy.bytes, at->pc_desc.pc, 4);
		pc.scope = hotspot_field(copy.bytes, at->pc_desc.scope, 4);
		/* The table starts and ends with rows that have no scope. */
		if (!pc.scope)
			continue;
		pc.scope = decode_scope(decoder, pc.scope, 0);
		if (pc.scope == NO_SCOPE || pc.offset < previous)
			return false;
		previous = pc.offset;
		g_array_append_val(decoder->result->pcs, pc);
	}
	return true;
}

static uint8_t *read_span(struct process_memory *memory, struct hotspot_span span,
			  struct cursor *cursor)
{
	uint64_t size = span.end - span.start;
	uint8_t *bytes =
		size > SPAN_BYTES_MAX ? NULL : process_memory_dup(memory, span.start, size);

	*cursor = (struct cursor){ .bytes = bytes, .size = size };
	return bytes;
}

static bool decode(struct decoder *decoder, const struct hotspot_debug_info *info)
{
	g_autofree uint8_t *pcs = NULL, *stream = NULL, *metadata = NULL;
	struct cursor table;

	decoder->result->method = take_method(decoder, info->method);
	if (!decoder->result->method || info->pcs.start == info->pcs.end)
		return decoder->result->method;
	pcs = read_span(decoder->memory, info->pcs, &table);
	stream = read_span(decoder->memory, info->scopes, &decoder->stream);
	metadata = read_span(decoder->memory, info->metadata, &decoder->metadata);
	return pcs && stream && metadata && decode_pcs(decoder, table);
}

struct hotspot_scopes *hotspot_scopes_read(struct hotspot_jvm *jvm, struct process_memory *memory,
					   const struct hotspot_debug_info *info, size_t *bytes)
{
	g_autoptr(GHashTable) decoded = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) methods = g_hash_table_new(NULL, NULL);
	struct hotspot_scopes *scopes = g_new0(struct hotspot_scopes, 1);
	struct decoder decoder = {
		.jvm = jvm,
		.memory = memory,
		.result = scopes,
		.scopes = decoded,
		.methods = methods,
	};

	scopes->methods = g_ptr_array_new_with_free_func(hotspot_method_unref);
	scopes->scopes = g_array_new(false, false, sizeof(struct scope));
	scopes->pcs = g_array_new(false, false, sizeof(struct pc_scope));
	if (!decode(&decoder, info)) {
		hotspot_scopes_free(scopes);
		return NULL;
	}
	*bytes += decoder.bytes + scopes->scopes->len * sizeof(struct scope) +
		  scopes->pcs->len * sizeof(struct pc_scope);
	return scopes;
}

void hotspot_scopes_free(struct hotspot_scopes *scopes)
{
	if (!scopes)
		return;
	g_ptr_array_unref(scopes->methods);
	g_array_unref(scopes->scopes);
	g_array_unref(scopes->pcs);
	g_free(scopes);
}

/* The number of PcDescs at or before `pc`. */
static uint32_t count_up_to(const struct hotspot_blob *blob, uint64_t pc)
{
	const GArray *pcs = blob->scopes->pcs;
	uint32_t low = 0, high = pcs->len;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (g_array_index(pcs, struct pc_scope, middle).offset <= pc - blob->entry.start)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* NULL before the first and after the last. */
static const struct scope *nth_scope(const struct hotspot_scopes *scopes, uint32_t n)
{
	if (n >= scopes->pcs->len)
		return NULL;
	return scope_at(scopes, g_array_index(scopes->pcs, struct pc_scope, n).scope);
}

static const struct scope *scope_exactly_at(const struct hotspot_blob *blob, uint64_t pc)
{
	uint32_t count = blob->scopes ? count_up_to(blob, pc) : 0;

	if (!count || g_array_index(blob->scopes->pcs, struct pc_scope, count - 1).offset !=
			      pc - blob->entry.start)
		return NULL;
	return nth_scope(blob->scopes, count - 1);
}

bool hotspot_has_scope(const struct hotspot_blob *blob, uint64_t pc)
{
	return scope_exactly_at(blob, pc);
}

static void emit_chain(struct vm_walk *walk, const struct hotspot_scopes *scopes,
		       const struct scope *scope)
{
	for (; scope; scope = scope_at(scopes, scope->caller))
		hotspot_emit_method(walk, scope->method, scope->line, false);
}

bool hotspot_emit_scope(struct vm_walk *walk, const struct hotspot_blob *blob, uint64_t pc)
{
	const struct scope *scope = scope_exactly_at(blob, pc);

	emit_chain(walk, blob->scopes, scope);
	return scope;
}

/*
 * The innermost method that the code stays in from one scope to the next, as the second has it.
 * NULL unless the bytecode goes forward there: otherwise the code in between can be that of a loop
 * around both, in any of their callers.
 */
static const struct scope *common_scope(const struct hotspot_scopes *scopes,
					const struct scope *before, const struct scope *after,
					bool *on_one_line)
{
	const struct scope *common = NULL;

	while (before->depth > after->depth)
		before = scope_at(scopes, before->caller);
	while (after->depth > before->depth)
		after = scope_at(scopes, after->caller);
	/* The outermost difference decides. */
	for (; after;
	     before = scope_at(scopes, before->caller), after = scope_at(scopes, after->caller)) {
		if (before->method == after->method && before->bci == after->bci)
			continue;
		common = before->method == after->method && before->bci < after->bci ? after : NULL;
		*on_one_line = before->line == after->line;
	}
	return common;
}

/*
 * By default only calls and safepoints have a PcDesc, and the next one may be in a method that
 * hardly runs. With -XX:+DebugNonSafepoints, each covers the instructions before it.
 */
void hotspot_emit_between(struct vm_walk *walk, const struct hotspot_blob *blob, uint64_t pc)
{
	const struct hotspot_jvm *jvm = walk->process->state;
	const struct hotspot_scopes *scopes = blob->scopes;
	const struct scope *before, *after, *common = NULL;
	bool on_one_line = false;
	uint32_t count;

	if (pc < blob->frame_complete || pc >= blob->stubs) {
		hotspot_emit_method(
			walk, scopes->method,
			pc < blob->stubs && !blob->osr_entry ? scopes->method->first_line : 0,
			false);
		return;
	}
	count = count_up_to(blob, pc - walk->after_call);
	before = nth_scope(scopes, count - 1);
	after = nth_scope(scopes, count);
	if (jvm->has_all_scopes && after) {
		emit_chain(walk, scopes, after);
		return;
	}
	if (hotspot_emit_scope(walk, blob, pc))
		return;
	if (before && after)
		common = common_scope(scopes, before, after, &on_one_line);
	if (!common) {
		hotspot_emit_method(walk, scopes->method, 0, !jvm->has_all_scopes);
		return;
	}
	hotspot_emit_method(walk, common->method, on_one_line ? common->line : 0,
			    !on_one_line || MAX(before->depth, after->depth) > common->depth);
	emit_chain(walk, scopes, scope_at(scopes, common->caller));
}
