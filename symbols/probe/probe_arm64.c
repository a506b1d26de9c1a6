#include <elf.h>

#include "symbols/core/instruction_arm64.h"
#include "symbols/probe/probe_arch.h"

/* Farther than this from a load-exclusive, its store is not looked for. */
#define EXCLUSIVE_WORDS_MAX 32

static const char *const registers[WORD_REGISTER_COUNT] = {
	"%x0",	"%x1",	"%x2",	"%x3",	"%x4",	"%x5",	"%x6",	"%x7",	"%x8",	"%x9",	"%x10",
	"%x11", "%x12", "%x13", "%x14", "%x15", "%x16", "%x17", "%x18", "%x19", "%x20", "%x21",
	"%x22", "%x23", "%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%x30", "%sp",
};

const struct probe_arch probe_arch = {
	.machine = EM_AARCH64,
	.registers = registers,
	.register_count = WORD_REGISTER_COUNT,
	.argument_registers = 0xff,
	.argument_names = "%x0 to %x7",
	.stack_pointer = WORD_SP,
	.entry_cfa = 0,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.only_size = WORD_SIZE,
};

/* What a register holds, some way into a prologue. */
struct content {
	enum {
		UNKNOWN,
		ARGUMENT,
		FRAME_ADDRESS,
		ONE
	} kind;
	unsigned int size;
	/* For an argument, where it was on entry. For an address, its offset from the CFA. */
	struct probe_home home;
};

/* The code before a function's first branch, and the registers part of the way through it. */
struct prologue {
	const uint8_t *bytes;
	size_t size;
	size_t at;
	struct content held[WORD_REGISTER_COUNT];
};

static struct prologue prologue_begin(GBytes *code)
{
	struct prologue prologue = { .held[WORD_SP] = { FRAME_ADDRESS, .size = 8 } };

	prologue.bytes = g_bytes_get_data(code, &prologue.size);
	for (int i = 0; i < WORD_REGISTER_COUNT; i++)
		if (probe_arch.argument_registers >> i & 1)
			prologue.held[i] = (struct content){ ARGUMENT, 8, { .base = i } };
	return prologue;
}

static bool prologue_peek(const struct prologue *prologue, uint32_t *word)
{
	if (prologue->size - prologue->at < WORD_SIZE)
		return false;
	*word = word_at(prologue->bytes + prologue->at);
	return word_describe(*word, 0).flow == FLOW_NEXT;
}

/* The low `size` bytes of a register, in an operand where 31 is zero. */
static struct content low_part(const struct content *held, unsigned int number, unsigned int size)
{
	struct content content = held[number];

	if (number == WORD_SP || (content.kind == FRAME_ADDRESS && size < 8))
		return (struct content){};
	content.size = MIN(content.size, size);
	return content;
}

/* What an instruction that leaves memory alone puts in its first operand. */
static struct content result_of(const struct content *held, uint32_t word)
{
	struct content source = held[WORD_RN(word)];
	int64_t constant;

	if (word_adds(word, &constant) && source.kind == FRAME_ADDRESS) {
		source.home.offset += constant;
		return source;
	}
	if (word_is(word, 0x7fe0ffe0, 0x2a0003e0)) /* mov */
		return low_part(held, WORD_RM(word), word >> 31 ? 8 : 4);
	if (word_is(word, 0xffffffe0, 0x52800020))
		return (struct content){ .kind = ONE };
	/* clang ands a bool with 1, as a constant or from a register. */
	if (word_is(word, 0xfffffc00, 0x12000000) ||
	    (word_is(word, 0xffe0fc00, 0x0a000000) && held[WORD_RM(word)].kind == ONE))
		return source.kind == ARGUMENT ? low_part(held, WORD_RN(word), 1)
					       : (struct content){};
	return (struct content){};
}

static void pass_access(struct content *held, const struct word_access *access)
{
	struct content base = held[access->base];

	if (base.kind == FRAME_ADDRESS)
		held[access->base].home.offset += access->advance;
	else if (access->advance)
		held[access->base] = (struct content){};
	for (size_t i = 0; access->loads && !access->vector && i < access->count; i++) {
		int64_t offset = base.home.offset + access->offset + i * access->size;
		struct content passed = { ARGUMENT, access->size, { PROBE_CFA, true, offset } };

		if (access->registers[i] != WORD_SP)
			held[access->registers[i]] = base.kind == FRAME_ADDRESS && offset >= 0
							     ? passed
							     : (struct content){};
	}
}

static void prologue_pass(struct prologue *prologue, uint32_t word)
{
	struct content result = result_of(prologue->held, word);
	struct word_access access;

	prologue->at += WORD_SIZE;
	if (word_accesses(word, &access)) {
		pass_access(prologue->held, &access);
		return;
	}
	for (unsigned int i = 0; i < WORD_REGISTER_COUNT; i++)
		if (word_clobbers(word) >> i & 1)
			prologue->held[i] = i == WORD_RD(word) ? result : (struct content){};
}

static bool may_lower_sp(uint32_t word)
{
	struct word_access access;
	int64_t constant;

	if (!(word_clobbers(word) >> WORD_SP))
		return false;
	if (word_accesses(word, &access))
		return access.advance < 0;
	return !word_adds(word, &constant) || (WORD_RN(word) == WORD_SP && constant < 0);
}

/* Where the frame pointer or sp stands in the function's body, from the CFA. */
static bool find_base(GBytes *code, int base, int64_t *offset)
{
	struct prologue prologue = prologue_begin(code);
	uint32_t word;

	*offset = 0;
	if (base == PROBE_CFA)
		return true;
	if (base != WORD_FP && base != WORD_SP)
		return false;
	while (prologue_peek(&prologue, &word)) {
		prologue_pass(&prologue, word);
		if (prologue.held[base].kind == FRAME_ADDRESS)
			*offset = MIN(*offset, prologue.held[base].home.offset);
		else if (base == WORD_SP)
			return false;
	}
	for (size_t at = prologue.at; base == WORD_SP && at + WORD_SIZE <= prologue.size;
	     at += WORD_SIZE)
		if (may_lower_sp(word_at(prologue.bytes + at)))
			return false;
	return base == WORD_SP || *offset;
}

/* The first use of the slot decides what it stands for. */
static bool uses_slot(const struct content *held, uint32_t word, int64_t slot,
		      struct content *content)
{
	struct word_access access;

	if (!word_accesses(word, &access) || held[access.base].kind != FRAME_ADDRESS)
		return false;
	for (size_t i = 0; i < access.count; i++) {
		int64_t offset = held[access.base].home.offset + access.offset + i * access.size;

		if ((uint64_t)slot - offset >= access.size)
			continue;
		if (offset == slot && !access.loads && !access.vector)
			*content = low_part(held, access.registers[i], access.size);
		return true;
	}
	return false;
}

bool probe_arch_trace_slot(GBytes *code, struct probe_home slot, uint64_t size,
			   struct probe_home *origin)
{
	struct prologue prologue = prologue_begin(code);
	struct content found = {};
	int64_t offset;
	uint32_t word;

	if (!find_base(code, slot.base, &offset) ||
	    __builtin_add_overflow(offset, slot.offset, &offset))
		return false;
	/* A slot in the caller's frame needs no filling. */
	if (offset >= 0) {
		*origin = (struct probe_home){ PROBE_CFA, true, offset };
		return true;
	}
	while (prologue_peek(&prologue, &word) && !uses_slot(prologue.held, word, offset, &found))
		prologue_pass(&prologue, word);
	*origin = found.home;
	return found.kind == ARGUMENT && found.size >= size;
}

size_t probe_arch_guard_size(GBytes *code)
{
	struct prologue prologue = prologue_begin(code);
	uint32_t word;

	/* Hints: bti, paciasp, and the nops that tracers patch. */
	while (prologue_peek(&prologue, &word) && word_is(word, 0xfffff01f, 0xd503201f))
		prologue.at += WORD_SIZE;
	return prologue.at;
}

/*
 * The kernel accepts a probe on most of these, and then never installs it. The first match holds.
 */
static const struct {
	uint32_t mask;
	uint32_t value;
	bool steps;
} step_rules[] = {
	{ 0xffffffff, 0xd503201f, true },  /* nop */
	{ 0xffffffff, 0xd50320ff, true },  /* xpaclri */
	{ 0xffffff3f, 0xd503211f, true },  /* pacia1716 and its like */
	{ 0xffffff1f, 0xd503231f, true },  /* paciasp and its like */
	{ 0xffffff3f, 0xd503241f, true },  /* bti */
	{ 0xfffff01f, 0xd503201f, false }, /* other hints */
	{ 0xfff8f01f, 0xd500401f, false }, /* msr of a constant */
	{ 0xfff00000, 0xd5100000, false }, /* msr */
	{ 0xffffffe0, 0xd53b4220, false }, /* mrs of DAIF */
	{ 0xff9ffc1f, 0xd61f0000, true },  /* br, blr, ret */
	{ 0xfe000000, 0xd6000000, false }, /* the same with authentication */
	{ 0xff000000, 0xd4000000, false }, /* svc, brk */
	{ 0xff000010, 0x54000010, false }, /* bc.cond */
	{ 0x3f800000, 0x08000000, false }, /* exclusives, casp */
	{ 0x3b000000, 0x18000000, false }, /* literals, which kernels have loaded as their own */
	{ 0x3b200c00, 0x19000400, false }, /* cpy and set, which go in threes */
	{ 0x1e000000, 0x00000000, false }, /* udf */
};

static bool is_exclusive(uint32_t word)
{
	return word_is(word, 0x3f800000, 0x08000000) && !word_is(word, 0x80200000, 0x00200000);
}

/* A trap between a load-exclusive and its store fails the store, and the loop never ends. */
static bool is_amid_exclusives(const uint8_t *code, size_t at)
{
	for (size_t back = 1; back <= MIN(at / WORD_SIZE, EXCLUSIVE_WORDS_MAX); back++) {
		uint32_t word = word_at(code + at - back * WORD_SIZE);

		if (is_exclusive(word))
			return word_field(word, 22, 1);
	}
	return false;
}

/* A breakpoint there would change a constant. */
static bool is_literal(const uint8_t *code, size_t size, size_t at)
{
	for (size_t from = 0; from + WORD_SIZE <= size; from += WORD_SIZE) {
		uint32_t word = word_at(code + from);

		if (at - word_describe(word, from).target < word_literal_size(word))
			return true;
	}
	return false;
}

bool probe_arch_can_step(const uint8_t *code, size_t size, size_t at)
{
	if (at % WORD_SIZE || at + WORD_SIZE > size || is_amid_exclusives(code, at) ||
	    is_literal(code, size, at))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(step_rules); i++)
		if (word_is(word_at(code + at), step_rules[i].mask, step_rules[i].value))
			return step_rules[i].steps;
	return true;
}

bool probe_arch_is_emulated(const uint8_t *code, size_t size)
{
	return size >= WORD_SIZE &&
	       (word_describe(word_at(code), 0).flow != FLOW_NEXT ||
		word_is(word_at(code), 0x1f000000, 0x10000000)); /* adr, adrp */
}

bool probe_arch_falls_through(const uint8_t *code, size_t size)
{
	return size < WORD_SIZE || !(word_is(word_at(code), 0xfc000000, 0x14000000) || /* b */
				     word_is(word_at(code), 0xfe200000, 0xd6000000) || /* br, ret */
				     word_is(word_at(code), 0xffe0001f, 0xd4200000));  /* brk */
}

bool probe_arch_is_table_jump(const uint8_t *code, size_t size)
{
	/* An add of two registers, and a br of the sum. */
	return size == 2 * (size_t)WORD_SIZE && word_is(word_at(code), 0xff000000, 0x8b000000) &&
	       word_is(word_at(code + WORD_SIZE), 0xfffffc1f, 0xd61f0000) &&
	       WORD_RD(word_at(code)) == WORD_RN(word_at(code + WORD_SIZE));
}
