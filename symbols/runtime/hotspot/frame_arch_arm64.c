#include "symbols/core/instruction_arm64.h"
#include "symbols/runtime/hotspot/frame_arch.h"

enum {
	R12 = 12,
	R13 = 13,
	R19 = 19,
	R20 = 20,
	R22 = 22
};

const struct frame_arch frame_arch = {
	.instructions = &code_scan_arm64,
	.interpreted_bcp = -72,
	.bcp_register = R22,
	.method_register = R12,
	.return_register = ARCH_RETURN,
};

int frame_arch_popped(G_GNUC_UNUSED const uint8_t *bytes,
		      G_GNUC_UNUSED const struct scan_instruction *instruction)
{
	return -1;
}

int frame_arch_pushed(G_GNUC_UNUSED const uint8_t *bytes,
		      G_GNUC_UNUSED const struct scan_instruction *instruction)
{
	return -1;
}

/* stp xzr, REGISTER, [sp, ...] fills the slots of the last SP and of the sender's SP. */
static bool stores_sender_sp(uint32_t word, uint8_t *number)
{
	struct word_access access;

	if (!word_accesses(word, &access) || access.loads || access.vector || access.count != 2 ||
	    access.base != WORD_SP || access.registers[0] != WORD_SP ||
	    (access.registers[1] != R13 && access.registers[1] != R19))
		return false;
	*number = access.registers[1];
	return true;
}

/* It became r19 in JDK 20. An entry that builds no frame only moves it back into the SP. */
uint8_t frame_arch_sender_register(struct scanned_code code)
{
	uint8_t number = R13;

	for (uint64_t at = 0; at + WORD_SIZE <= code.size; at += WORD_SIZE) {
		uint32_t word = word_at(code.bytes + at);

		if (stores_sender_sp(word, &number))
			break;
		if (WORD_RD(word) == WORD_SP && WORD_RN(word) == R19)
			number = R19;
	}
	return number;
}

static bool changes_fp(const struct scan_instruction *instruction, enum scan_action action)
{
	for (unsigned int i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].action == action &&
		    instruction->effects[i].target == SCAN_FP &&
		    instruction->effects[i].base == SCAN_SP)
			return true;
	return false;
}

void frame_arch_interpret(struct codelet_state *state, const uint8_t *bytes,
			  const struct scan_instruction *instruction)
{
	struct frame_rule *rule = &state->rule;

	if (rule->state == FRAME_INTERPRETED && changes_fp(instruction, SCAN_STORE)) {
		state->pushes++;
	} else if (state->pushes && changes_fp(instruction, SCAN_LOAD)) {
		state->pushes--;
	} else if (rule->state == FRAME_INTERPRETED && changes_fp(instruction, SCAN_LOAD)) {
		/* The register of the expression stack has the sender's SP by now. */
		*rule = frame_rule_none();
		rule->state = FRAME_LEFT;
		rule->sp = PLACE_IN(R20, 0);
	} else if (rule->state == FRAME_ENTERING && changes_fp(instruction, SCAN_ADD)) {
		rule->pc = PLACE_AT(ARCH_FP, 8);
		rule->fp = PLACE_AT(ARCH_FP, 0);
	} else if (rule->state == FRAME_ENTERING && changes_fp(instruction, SCAN_LOAD)) {
		rule->pc = PLACE_IN(ARCH_RETURN, 0);
		rule->fp = PLACE_IN(ARCH_FP, 0);
	} else if (rule->state == FRAME_ENTERING &&
		   stores_sender_sp(word_at(bytes), &state->sender_register)) {
		*rule = frame_rule_interpreted();
	}
}
