/*
 * An unwind table is one image's call frame information, wholly in memory, with a cache of the
 * rules that were compiled from it. A worker reads it; from then on only the collector uses it.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/elf/plt.h"
#include "symbols/unwind/code_without_cfi.h"
#include "symbols/unwind/go_frames.h"
#include "symbols/unwind/rule_cache.h"

#define ROW_SHIFT RULE_SHIFT_MAX

struct unwind_table {
	struct rule_cache rows;	   /* by file offset */
	struct rule_cache singles; /* what is known of one offset alone */

	struct elf_file *file;
	struct cfi eh_frame;
	struct cfi debug_frame;	     /* for code that .eh_frame leaves out */
	struct elf_file *debug_file; /* if debug_frame came from one */
	struct go_frames go;
	struct code_without_cfi code_without_cfi;
	struct plt_code plts[PLT_SECTIONS_MAX];
	size_t plt_count;
	uint64_t sigreturn;	/* the address of a signal trampoline that has no CFI, or 0 */
	uint64_t fiber_exit;	/* the address of the code that fibers return to, or 0 */
	uint64_t start_context; /* the same for glibc's makecontext() */
	bool is_static;		/* it has the C library linked in */
	uint32_t serial;	/* libunwind's name for it; 0 until then */
};

/* NULL for a file of another architecture. */
struct unwind_table *unwind_table_read(const struct elf_file *file);
void unwind_table_free(struct unwind_table *table);

/* Hands the table, which may be NULL, over to the image and so to the collector. */
void unwind_table_publish(struct unwind_table *table, struct image *image);

/* Whether the binary's own code seems to have no CFI. Its debug file may then have some. */
bool unwind_table_lacks_cfi(const struct unwind_table *table);
void unwind_table_add_debug_file(struct unwind_table *table, const struct elf_file *debug);

struct rule unwind_table_compile(struct unwind_table *table, const struct image *image,
				 uint64_t offset);

/* The rule that the code at `offset` gives by its instructions, or RULE_NO_CFI. */
struct rule unwind_table_scan(struct unwind_table *table, const struct image *image,
			      uint64_t offset, bool after_call);

/* Whether the code can say more than the table's `rule`. */
static inline bool unwind_table_should_scan(struct rule rule, bool after_call)
{
	return rule.kind == RULE_NO_CFI ||
	       (ARCH_HAS_LINK_REGISTER && !after_call &&
		(rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP));
}

/* A signal handler returns to its first byte. The byte before has another name. */
static inline bool rule_is_trampoline(struct rule rule)
{
	return rule.kind == RULE_SIGNAL || rule.kind == RULE_SIGRETURN;
}

/* Whether no call can have been made where `rule` holds, or nothing is known there. */
static inline bool unwind_table_doubts_call(struct rule rule)
{
	return rule.kind == RULE_NO_CFI ||
	       (rule.kind == RULE_FROM_SP &&
		(ARCH_HAS_LINK_REGISTER ? !rule.return_offset : rule.cfa_offset <= WORD));
}

/*
 * For such a rule: whether the return address just after `offset` follows no call. It was then
 * stored by what made the stack, as makecontext() stores that of the code which ends a fiber.
 */
bool unwind_table_follows_no_call(struct unwind_table *table, const struct image *image,
				  uint64_t offset);

/* Whether CFI shows that the function at `offset` has no way to return. */
bool unwind_table_never_returns(struct unwind_table *table, const struct image *image,
				uint64_t offset);

bool unwind_table_same_function(const struct unwind_table *table, const struct image *image,
				uint64_t offset, uint64_t other);

static inline struct rule unwind_table_rule(struct unwind_table *table, const struct image *image,
					    uint64_t offset)
{
	const struct cached_rule *slot = rule_cache_find(&table->rows, ROW_SHIFT, offset);

	if (!slot->size)
		slot = rule_cache_find(&table->singles, 0, offset);
	return slot->size ? slot->rule : unwind_table_compile(table, image, offset);
}
