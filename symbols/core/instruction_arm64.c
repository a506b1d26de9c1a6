#include "symbols/core/instruction_arm64.h"

#include <glib.h>

#define SP_BIT (1U << WORD_SP)
#define ALL_BUT_SP (SP_BIT - 1)
#define PAGE_BITS 12

/* A branch's distance counts in words. A branch to a register may authenticate it. */
static const struct {
	uint32_t mask;
	uint32_t value;
	enum flow flow;
	enum reference reference;
	uint8_t low;
	uint8_t bits;
} branches[] = {
	{ 0xfc000000, 0x14000000, FLOW_JUMP, REFERENCE_CODE, 0, 26 },  /* b */
	{ 0xfc000000, 0x94000000, FLOW_CALL, REFERENCE_CODE, 0, 26 },  /* bl */
	{ 0xff000000, 0x54000000, FLOW_JUMP, REFERENCE_CODE, 5, 19 },  /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, FLOW_JUMP, REFERENCE_CODE, 5, 19 },  /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, FLOW_JUMP, REFERENCE_CODE, 5, 14 },  /* tbz, tbnz */
	{ 0x3b000000, 0x18000000, FLOW_NEXT, REFERENCE_DATA, 5, 19 },  /* ldr of a literal */
	{ 0xfefff000, 0xd61f0000, FLOW_JUMP, REFERENCE_NONE, 0, 0 },   /* br */
	{ 0xfefff000, 0xd63f0000, FLOW_CALL, REFERENCE_NONE, 0, 0 },   /* blr */
	{ 0xfffff000, 0xd65f0000, FLOW_RETURN, REFERENCE_NONE, 0, 0 }, /* ret */
	{ 0xfffff000, 0xd69f0000, FLOW_RETURN, REFERENCE_NONE, 0, 0 }, /* eret */
};

static int64_t signed_field(uint32_t word, unsigned int low, unsigned int bits)
{
	int64_t sign = INT64_C(1) << (bits - 1);

	return (word_field(word, low, bits) ^ sign) - sign;
}

struct instruction word_describe(uint32_t word, uint64_t address)
{
	struct instruction found = { address, .size = WORD_SIZE };

	if (word_is(word, 0x1f000000, 0x10000000)) { /* adr, adrp */
		uint64_t distance = signed_field(word, 5, 19) * 4 + word_field(word, 29, 2);
		unsigned int shift = word >> 31 ? PAGE_BITS : 0;

		found.reference = shift ? REFERENCE_PAGE : REFERENCE_DATA;
		found.target = ((address >> shift) + distance) << shift;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(branches); i++) {
		if (!word_is(word, branches[i].mask, branches[i].value))
			continue;
		found.flow = branches[i].flow;
		found.reference = branches[i].reference;
		if (found.reference)
			found.target =
				address +
				signed_field(word, branches[i].low, branches[i].bits) * WORD_SIZE;
	}
	return found;
}

unsigned int word_literal_size(uint32_t word)
{
	static const uint8_t sizes[2][4] = { { 4, 8, 4, 0 }, { 4, 8, 16, 0 } };

	return word_is(word, 0x3b000000, 0x18000000) ? sizes[word_field(word, 26, 1)][word >> 30]
						     : 0;
}

/* Addressing modes 1 (post-index) and 3 (pre-index) write the base back. */
static void set_distance(struct word_access *access, unsigned int mode, int64_t distance)
{
	access->offset = mode == 1 ? 0 : distance;
	access->advance = mode & 1 ? distance : 0;
}

static bool accesses_one(uint32_t word, struct word_access *access)
{
	unsigned int size = word >> 30, operation = word_field(word, 22, 2);

	access->count = 1;
	access->size = 1 << (access->vector && operation >= 2 ? size + 4 : size);
	access->loads = access->vector ? operation & 1 : operation;
	if (word_field(word, 24, 1))
		access->offset = word_field(word, 10, 12) * access->size;
	else
		set_distance(access, word_field(word, 10, 2), signed_field(word, 12, 9));
	return access->vector || size != 3 || operation < 2; /* else a prefetch */
}

static bool accesses_two(uint32_t word, struct word_access *access)
{
	unsigned int kind = word >> 30;

	access->count = 2;
	access->size = 4 << (access->vector ? kind : kind / 2);
	access->loads = word_field(word, 22, 1);
	set_distance(access, word_field(word, 23, 2), signed_field(word, 15, 7) * access->size);
	return kind != 3 && (access->vector || access->loads || kind != 1); /* else stgp */
}

bool word_accesses(uint32_t word, struct word_access *access)
{
	*access = (struct word_access){ .vector = word_field(word, 26, 1),
					.registers = { WORD_RD(word), word_field(word, 10, 5) },
					.base = WORD_RN(word) };
	if (word_is(word, 0x3b000000, 0x39000000) || word_is(word, 0x3b200000, 0x38000000))
		return accesses_one(word, access);
	return word_is(word, 0x3a000000, 0x28000000) && accesses_two(word, access);
}

bool word_adds(uint32_t word, int64_t *constant)
{
	*constant = word_field(word, 10, 12) << (word_field(word, 22, 1) ? 12 : 0);
	if (word_field(word, 30, 1))
		*constant = -*constant;
	return word_is(word, 0xbf800000, 0x91000000);
}

/* The first row that matches holds. `own` masks the bit of the register in the lowest field. */
static const struct {
	uint32_t mask;
	uint32_t value;
	uint32_t own;
	uint32_t others;
} effects[] = {
	{ 0xfc000000, 0x94000000, 0, ALL_BUT_SP },		       /* bl */
	{ 0xfffff01f, 0xd503201f, 0, 1U << 16 | 1U << 17 | 1U << 30 }, /* hints, which may sign */
	{ 0xffc00000, 0xd5000000, ALL_BUT_SP, 0 },		       /* system registers */
	{ 0xfc000000, 0xd4000000, 0, ALL_BUT_SP },		       /* svc, blr */
	{ 0x1c000000, 0x14000000, 0, 0 },			       /* other branches */
	{ 0x3f000000, 0x11000000, UINT32_MAX, 0 },		       /* add, sub of a constant */
	{ 0x7f800000, 0x72000000, ALL_BUT_SP, 0 },		       /* tst */
	{ 0x1f800000, 0x12000000, UINT32_MAX, 0 },		       /* and, orr of a constant */
	{ 0x3fe00000, 0x0b200000, UINT32_MAX, 0 },		       /* add, sub with extension */
	{ 0xffe0fc00, 0x9ac01000, UINT32_MAX, 0 },		       /* irg */
	{ 0x1e000000, 0x04000000, UINT32_MAX, 0 },		       /* SVE */
	{ 0x1c000000, 0x10000000, ALL_BUT_SP, 0 },		       /* others with a constant */
	{ 0x0a000000, 0x0a000000, ALL_BUT_SP, 0 },		       /* others among registers */
	{ 0x3b000000, 0x18000000, ALL_BUT_SP, 0 },		       /* ldr of a literal */
	{ 0x3b200c00, 0x38200800, ALL_BUT_SP, 0 },		       /* ldr, str with an index */
};

uint32_t word_clobbers(uint32_t word)
{
	struct word_access access;
	uint32_t mask = 0;

	if (word_accesses(word, &access)) {
		for (size_t i = 0; access.loads && !access.vector && i < access.count; i++)
			mask |= 1U << access.registers[i] & ALL_BUT_SP;
		return mask | (access.advance ? 1U << access.base : 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(effects); i++)
		if (word_is(word, effects[i].mask, effects[i].value))
			return (1U << WORD_RD(word) & effects[i].own) | effects[i].others;
	return ALL_BUT_SP | 1U << WORD_RN(word);
}
