#include "symbols/core/arch.h"

#include <elf.h>
#include <string.h>

#define INSTRUCTION_SIZE 4

#define BTI_C 0xd503245f
#define AUTIA1716 0xd503219f
#define AUTIB1716 0xd50321df
#define NOP 0xd503201f
#define BR_X17 0xd61f0220
#define MOV_X8_SIGRETURN 0xd2801168
#define SVC 0xd4000001
#define PUSH_X16_X30 0xa9bf7bf0 /* how a PLT's header begins */

/* With a BTI landing pad or pointer authentication, linkers pad a stub to this size. */
#define LONG_STUB_SIZE 24
#define HEADER_SIZE 32

/* Past the end it returns 0, which is no instruction. */
static uint32_t instruction_at(const uint8_t *bytes, size_t size, size_t at)
{
	uint32_t word = 0;

	if (at + sizeof(word) <= size)
		memcpy(&word, bytes + at, sizeof(word));
	return word;
}

static uint32_t fetch(const struct plt_code *plt, size_t at)
{
	return instruction_at(plt->bytes, plt->size, at);
}

static bool skip(const struct plt_code *plt, size_t *at, uint32_t instruction)
{
	bool found = fetch(plt, *at) == instruction;

	*at += found ? INSTRUCTION_SIZE : 0;
	return found;
}

static int64_t sign_extend(uint64_t value, int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* `adrp x16, page; ldr x17, [x16, #offset]; add x16, x16, #offset` */
static bool decode_load(const struct plt_code *plt, size_t *at, uint64_t *slot)
{
	uint32_t adrp = fetch(plt, *at), ldr = fetch(plt, *at + INSTRUCTION_SIZE);
	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return false;
	/* adrp's pages are 4 kB, whatever the kernel's are. */
	*slot = (((plt->address + *at) >> 12) + pages) << 12 | (ldr >> 10 & 0x1ff) << 3;
	*at += 2 * INSTRUCTION_SIZE;
	if ((fetch(plt, *at) & 0xffc003ff) == 0x91000210)
		*at += INSTRUCTION_SIZE;
	return true;
}

/* Returns where the stub ends, or 0 if none starts here. */
static size_t decode_stub(const struct plt_code *plt, size_t start, uint64_t *slot)
{
	size_t at = start;

	skip(plt, &at, BTI_C);
	if (!decode_load(plt, &at, slot))
		return 0;
	if (!skip(plt, &at, AUTIA1716))
		skip(plt, &at, AUTIB1716);
	if (!skip(plt, &at, BR_X17))
		return 0;
	while (at < start + LONG_STUB_SIZE && skip(plt, &at, NOP))
		;
	return at;
}

bool arch_only_jumps(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
	size_t at = instruction_at(bytes, size, 0) == BTI_C ? INSTRUCTION_SIZE : 0;
	uint32_t branch = instruction_at(bytes, size, at);

	if (size != at + INSTRUCTION_SIZE || branch >> 26 != 5)
		return false;
	*target = address + at + sign_extend(branch, 26) * INSTRUCTION_SIZE;
	return true;
}

bool arch_next_plt_stub(const struct plt_code *plt, size_t *cursor, struct plt_stub *stub)
{
	if (plt->machine != EM_AARCH64)
		return false;
	for (size_t start = *cursor; start < plt->size; start += INSTRUCTION_SIZE) {
		size_t end = decode_stub(plt, start, &stub->slot);

		if (!end)
			continue;
		stub->start = plt->address + start;
		stub->size = end - start;
		*cursor = end;
		return true;
	}
	return false;
}

/* Only the PLT header pushes anything, and it leaves x30 unchanged. */
int arch_plt_cfa_offset(const struct plt_code *plt, size_t at)
{
	size_t pushed = 0;

	skip(plt, &pushed, BTI_C);
	return skip(plt, &pushed, PUSH_X16_X30) && at >= pushed && at < HEADER_SIZE ? 16 : 0;
}

bool arch_find_sigreturn(const uint8_t *bytes, size_t size, size_t *at)
{
	for (*at = 0; *at < size; *at += INSTRUCTION_SIZE)
		if (instruction_at(bytes, size, *at) == MOV_X8_SIGRETURN &&
		    instruction_at(bytes, size, *at + INSTRUCTION_SIZE) == SVC)
			return true;
	return false;
}
