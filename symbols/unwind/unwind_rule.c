#include "symbols/unwind/unwind_rule.h"

#include <dwarf.h>

#include "symbols/unwind/cfi_row.h"

/* In a pattern: any small constant. */
#define LITERAL 0xff

/* What follows a register and its offset in the expressions that rules can stand for. */
static const uint8_t plt_tail[] = { DW_OP_breg0 + ARCH_PC,
				    0,
				    DW_OP_lit15,
				    DW_OP_and,
				    LITERAL,
				    DW_OP_ge,
				    DW_OP_lit3,
				    DW_OP_shl,
				    DW_OP_plus };
static const uint8_t via_sp_tail[] = { DW_OP_deref, DW_OP_plus_uconst, WORD };
static const uint8_t via_fp_tail[] = { DW_OP_deref };

struct match {
	int64_t offset;
	unsigned int literal;
};

static bool matches(const struct cfi_column *column, int number, const uint8_t *tail, size_t size,
		    struct match *match)
{
	struct cursor code = { column->expression, column->expression_size, 0, false };

	if (cursor_unsigned(&code, 1) != (uint64_t)DW_OP_breg0 + number)
		return false;
	match->offset = cursor_leb128(&code, true);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = cursor_unsigned(&code, 1);

		if (tail[i] == LITERAL && byte >= DW_OP_lit0 && byte <= DW_OP_lit31)
			match->literal = byte - DW_OP_lit0;
		else if (tail[i] != byte)
			return false;
	}
	return !code.failed && code.at == code.size;
}

static enum rule_kind find_cfa(const struct cfi_column *cfa, uint64_t address, int64_t *offset)
{
	enum rule_kind kind = RULE_COMPLEX;
	struct match match = { cfa->offset, 0 };

	if (cfa->place == CFI_IS_REGISTER) {
		if (cfa->number == ARCH_SP || cfa->number == ARCH_FP)
			kind = cfa->number == ARCH_SP ? RULE_FROM_SP : RULE_FROM_FP;
	} else if (ARCH_HAS_LINK_REGISTER) {
		/* The expressions below are x86's. */
	} else if (matches(cfa, ARCH_SP, plt_tail, sizeof(plt_tail), &match)) {
		/* GNU ld's expression for a PLT depends on the address alone. */
		match.offset =
			(uint64_t)match.offset + ((address & 15) >= match.literal ? WORD : 0);
		kind = RULE_FROM_SP;
	} else if (matches(cfa, ARCH_SP, via_sp_tail, sizeof(via_sp_tail), &match)) {
		kind = RULE_VIA_SP;
	} else if (matches(cfa, ARCH_FP, via_fp_tail, sizeof(via_fp_tail), &match)) {
		kind = RULE_VIA_FP;
	}
	*offset = match.offset;
	return kind;
}

static bool points_to_own_slot(const struct cfi_column *fp)
{
	struct match match;

	return fp->place == CFI_AT_EXPRESSION && matches(fp, ARCH_FP, NULL, 0, &match) &&
	       !match.offset;
}

static bool fp_fits(const struct cfi_column *fp, enum rule_kind kind)
{
	if (kind == RULE_VIA_FP)
		return points_to_own_slot(fp);
	return fp->place == CFI_UNCHANGED || fp->place == CFI_UNDEFINED ||
	       (fp->place == CFI_AT_CFA && fp->offset && fp->offset == (arch_fp_offset)fp->offset);
}

static bool return_fits(const struct cfi_column *pc)
{
	if (ARCH_HAS_LINK_REGISTER && !pc->offset)
		return pc->place == CFI_UNCHANGED;
	return pc->place == CFI_AT_CFA && pc->offset == (arch_return_offset)pc->offset;
}

/* False in the last instructions of longjmp and the like, whose rows describe the jump's target. */
static bool sp_is_cfa(const struct cfi_column *sp)
{
	return sp->place == CFI_UNCHANGED || (sp->place == CFI_IS_CFA && !sp->offset);
}

/*
 * glibc's lazy resolver on arm64 has its return address above the CFA, in a pair that the PLT has
 * pushed. Its CFI says so one instruction late, and still does when the pair is popped.
 */
static void fix_resolver(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row)
{
	struct cfi_row next;

	if (address == entry->start &&
	    cfi_row_find(entry, address + sizeof(uint32_t), &next, NULL) && next.pc.offset > 0 &&
	    !next.cfa.offset)
		*row = next;
	if (row->pc.offset > 0 && row->cfa.offset < 0) {
		row->pc = (struct cfi_column){};
		row->cfa.offset = 0;
	}
}

struct rule rule_compile_row(const struct cfi_entry *entry, uint64_t address,
			     struct cfi_reach *reach)
{
	struct cfi_row row;
	enum rule_kind kind;
	int64_t cfa;

	if (!cfi_row_find(entry, address, &row, reach))
		return (struct rule){ .kind = RULE_UNUSABLE };
	/* An expression may depend on the address, and so does fix_resolver(). */
	if (row.cfa.place != CFI_IS_REGISTER ||
	    (ARCH_HAS_LINK_REGISTER && address - reach->back == entry->start))
		*reach = (struct cfi_reach){};
	if (ARCH_HAS_LINK_REGISTER)
		fix_resolver(entry, address, &row);
	if (entry->signal)
		return (struct rule){ .kind = RULE_SIGNAL };
	if (row.pc.place == CFI_UNDEFINED)
		return (struct rule){ .kind = RULE_OUTERMOST };
	if ((row.pc.place == CFI_UNCHANGED && !ARCH_HAS_LINK_REGISTER) || !sp_is_cfa(&row.sp))
		return (struct rule){ .kind = RULE_UNUSABLE };
	kind = find_cfa(&row.cfa, address, &cfa);
	if (kind != RULE_VIA_FP && points_to_own_slot(&row.fp))
		return (struct rule){ .kind = RULE_REALIGNING };
	if (!return_fits(&row.pc) || !fp_fits(&row.fp, kind) || cfa != (int32_t)cfa)
		return (struct rule){ .kind = RULE_COMPLEX };
	return (struct rule){ cfa, row.fp.offset, row.pc.offset, kind };
}

struct rule rule_compile(const struct cfi_entry *entry, uint64_t address)
{
	return rule_compile_row(entry, address, &(struct cfi_reach){});
}
