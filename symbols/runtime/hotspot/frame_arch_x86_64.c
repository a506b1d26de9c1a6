#include "symbols/runtime/hotspot/frame_arch.h"

#include <string.h>

enum {
	RAX = 0,
	RBX = 3,
	R13 = 13
};

#define PUSH 0x50
#define POP 0x58
#define LEAVE 0xc9
#define REX_B 0x41

/* What the interpreter pushes below the frame pointer, up to and with the bytecode pointer. */
#define FIXED_WORDS 8

const struct frame_arch frame_arch = {
	.instructions = &code_scan_x86_64,
	.interpreted_bcp = -8 * FIXED_WORDS,
	.bcp_register = R13,
	.method_register = RBX,
	.return_register = RAX,
};

static int dwarf_number(unsigned int encoded)
{
	return encoded < 8 ? (const uint8_t[]){ 0, 2, 1, 3, 7, 6, 4, 5 }[encoded] : encoded;
}

static int register_in_opcode(const uint8_t *bytes, unsigned int size, uint8_t opcode)
{
	bool high = size == 2 && bytes[0] == REX_B;

	if (size != 1U + high || (bytes[high] & ~7) != opcode)
		return -1;
	return dwarf_number(8 * high + (bytes[high] & 7));
}

int frame_arch_popped(const uint8_t *bytes, const struct scan_instruction *instruction)
{
	return register_in_opcode(bytes, instruction->size, POP);
}

int frame_arch_pushed(const uint8_t *bytes, const struct scan_instruction *instruction)
{
	/* mov %rax, (%rsp) */
	if (instruction->size == 4 && !memcmp(bytes, "\x48\x89\x04\x24", 4))
		return RAX;
	return register_in_opcode(bytes, instruction->size, PUSH);
}

uint8_t frame_arch_sender_register(G_GNUC_UNUSED struct scanned_code code)
{
	return R13;
}

/* mov -8(%rbp), REGISTER */
static bool loads_sender_sp(const uint8_t *bytes, unsigned int size, uint8_t *number)
{
	if (size != 4 || (bytes[0] & ~4) != 0x48 || bytes[1] != 0x8b || (bytes[2] & 0xc7) != 0x45 ||
	    (int8_t)bytes[3] != INTERPRETED_SENDER_SP)
		return false;
	*number = dwarf_number((bytes[0] & 4) << 1 | (bytes[2] >> 3 & 7));
	return true;
}

/* The return address is popped while the locals are pushed, and while the arguments are dropped. */
static void follow_without_frame(struct frame_rule *rule, const uint8_t *bytes,
				 const struct scan_instruction *instruction)
{
	const struct scan_effect *effect = instruction->effects;
	int popped = frame_arch_popped(bytes, instruction);

	if (!instruction->effect_count)
		return;
	if (!rule->pc.loaded) {
		if (frame_arch_pushed(bytes, instruction) == rule->pc.base)
			rule->pc = PLACE_AT(ARCH_SP, 0);
	} else if (popped >= 0 && !rule->pc.offset) {
		rule->pc = PLACE_IN(popped, 0);
	} else if (effect->target == SCAN_FP && effect->base == SCAN_SP && rule->pc.offset == 8) {
		rule->pc = PLACE_AT(ARCH_FP, 8);
		rule->fp = PLACE_AT(ARCH_FP, 0);
	} else {
		for (; effect < instruction->effects + instruction->effect_count; effect++)
			if (effect->action == SCAN_ADD && effect->target == SCAN_SP &&
			    effect->base == SCAN_SP)
				rule->pc.offset -= (uint32_t)effect->offset;
	}
}

/* mov REGISTER, %rsp */
static bool moves_to_sp(const uint8_t *bytes, unsigned int size, uint8_t number)
{
	return size == 3 && (bytes[0] & ~1) == 0x48 && bytes[1] == 0x8b &&
	       (bytes[2] & ~7) == 0xe0 &&
	       dwarf_number((bytes[0] & 1) << 3 | (bytes[2] & 7)) == number;
}

/*
 * Once it is back in the SP, the caller's SP outlasts the call that finds an exception's handler.
 */
static void follow_sender_sp(struct frame_rule *rule, const uint8_t *bytes,
			     const struct scan_instruction *instruction)
{
	if (rule->sp.base != ARCH_SP) {
		if (moves_to_sp(bytes, instruction->size, rule->sp.base))
			rule->sp = PLACE_IN(ARCH_SP, 0);
		return;
	}
	for (unsigned int i = 0; i < instruction->effect_count; i++) {
		const struct scan_effect *effect = &instruction->effects[i];

		if (effect->target != SCAN_SP || effect->action == SCAN_STORE)
			continue;
		if (effect->action == SCAN_ADD && effect->base == SCAN_SP)
			rule->sp.offset -= (uint32_t)effect->offset;
		else
			rule->state = FRAME_UNKNOWN;
	}
}

void frame_arch_interpret(struct codelet_state *state, const uint8_t *bytes,
			  const struct scan_instruction *instruction)
{
	struct frame_rule *rule = &state->rule;

	if (rule->state == FRAME_INTERPRETED) {
		loads_sender_sp(bytes, instruction->size, &state->sender_register);
		if (bytes[0] == LEAVE) {
			*rule = frame_rule_none();
			rule->state = FRAME_LEFT;
			rule->sp = PLACE_IN(state->sender_register, 0);
		}
	} else if (!rule->fp.loaded) {
		follow_without_frame(rule, bytes, instruction);
		if (rule->state == FRAME_LEFT)
			follow_sender_sp(rule, bytes, instruction);
	} else if (instruction->effect_count && instruction->effects[0].target == SCAN_SP) {
		rule->sp = frame_rule_interpreted().sp;
		if (++state->pushes == FIXED_WORDS)
			*rule = frame_rule_interpreted();
	}
}
