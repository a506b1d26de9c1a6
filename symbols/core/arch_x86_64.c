#include "symbols/core/arch.h"

#include <elf.h>
#include <string.h>

/* Stubs are 16 bytes long, or 8 in .plt.got, and aligned to their size. */
#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define JUMP_SIZE 6

struct instruction {
	uint8_t opcode[4];
	uint8_t opcode_size;
	uint8_t size;
	bool pushes;
};

/* The instructions that linkers put before a stub's jump. */
static const struct instruction preludes[] = {
	{ { 0xf3, 0x0f, 0x1e, 0xfa }, 4, 4, false }, /* endbr64 */
	{ { 0xf3, 0x0f, 0x1e, 0xfb }, 4, 4, false }, /* endbr32 */
	{ { 0xf2 }, 1, 1, false },		     /* bnd */
	{ { 0x41, 0xbb }, 2, 6, false },	     /* mov $index, %r11d */
	{ { 0xb9 }, 1, 5, false },		     /* mov $index, %ecx */
};

/* The instructions on the path to the lazy resolver. */
static const struct instruction detours[] = {
	{ { 0xff, 0x25 }, 2, JUMP_SIZE, false }, /* jmp *slot */
	{ { 0xe9 }, 1, 5, false },		 /* jmp header */
	{ { 0x68 }, 1, 5, true },		 /* push $index */
	{ { 0x41, 0x53 }, 2, 2, true },		 /* push %r11 */
	{ { 0xff, 0x35 }, 2, 6, true },		 /* push link_map */
};

static const struct instruction *match(const struct instruction *set, size_t count,
				       const struct plt_code *plt, size_t at)
{
	for (size_t i = 0; i < count; i++)
		if (at + set[i].size <= plt->size &&
		    !memcmp(plt->bytes + at, set[i].opcode, set[i].opcode_size))
			return &set[i];
	return NULL;
}

#define MATCH(set, plt, at) match(set, sizeof(set) / sizeof((set)[0]), plt, at)

static bool decode_jump(const struct plt_code *plt, size_t at, uint64_t *slot)
{
	const uint8_t *code = plt->bytes + at;
	int32_t operand;

	if (at + JUMP_SIZE > plt->size || code[0] != 0xff)
		return false;
	memcpy(&operand, code + 2, sizeof(operand));
	if (code[1] == 0x25 && plt->machine == EM_X86_64)
		*slot = plt->address + at + JUMP_SIZE + operand;
	else if (code[1] == 0x25)
		*slot = (uint32_t)operand;
	else if (code[1] == 0xa3 && plt->machine == EM_386)
		*slot = plt->got + operand;
	else
		return false;
	return true;
}

/* Returns where the stub's jump ends, or 0 if no stub starts here. */
static size_t decode_stub(const struct plt_code *plt, size_t start, uint64_t *slot)
{
	const struct instruction *prelude;
	size_t at = start;

	while (at < start + STUB_SIZE && (prelude = MATCH(preludes, plt, at)))
		at += prelude->size;
	return decode_jump(plt, at, slot) ? at + JUMP_SIZE : 0;
}

bool arch_only_jumps(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
	const struct instruction *endbr = &preludes[0];
	size_t at =
		size > endbr->size && !memcmp(bytes, endbr->opcode, endbr->size) ? endbr->size : 0;
	int32_t distance;

	if (size != at + 1 + sizeof(distance) || bytes[at] != 0xe9)
		return false;
	memcpy(&distance, bytes + at + 1, sizeof(distance));
	*target = address + size + distance;
	return true;
}

bool arch_next_plt_stub(const struct plt_code *plt, size_t *cursor, struct plt_stub *stub)
{
	if (plt->machine != EM_X86_64 && plt->machine != EM_386)
		return false;
	for (size_t start = *cursor; start < plt->size; start += SHORT_STUB_SIZE) {
		size_t end = decode_stub(plt, start, &stub->slot);
		uint64_t next;

		if (!end)
			continue;
		stub->start = plt->address + start;
		stub->size = STUB_SIZE;
		if (start + STUB_SIZE > plt->size ||
		    (end <= start + SHORT_STUB_SIZE &&
		     decode_stub(plt, start + SHORT_STUB_SIZE, &next)))
			stub->size = SHORT_STUB_SIZE;
		*cursor = start + stub->size;
		return true;
	}
	return false;
}

int arch_plt_cfa_offset(const struct plt_code *plt, size_t at)
{
	size_t next = at - at % STUB_SIZE;
	/*
	 * A header that starts by pushing the link map was entered with the index already pushed.
	 */
	int words =
		plt->size > 1 && !next && plt->bytes[0] == 0xff && plt->bytes[1] == 0x35 ? 2 : 1;

	while (next < at) {
		const struct instruction *done = MATCH(preludes, plt, next);

		if (!done && !(done = MATCH(detours, plt, next)))
			break;
		words += done->pushes;
		next += done->size;
	}
	return words * (int)sizeof(uint64_t);
}

/* On x86-64 the trampoline is in the C library, and has CFI. */
bool arch_find_sigreturn(const uint8_t *bytes __attribute__((unused)),
			 size_t size __attribute__((unused)), size_t *at __attribute__((unused)))
{
	return false;
}
