/* HotSpot's conventions on one CPU; a frame_arch_*.c implements them. Any thread. */
#pragma once

#include "symbols/runtime/hotspot/frame_map.h"

/* From an interpreted frame's FP. */
#define INTERPRETED_SENDER_SP (-8)
#define INTERPRETED_METHOD (-24)

struct frame_arch {
	const struct instruction_set *instructions;
	int interpreted_bcp; /* from the FP */
	uint8_t bcp_register;
	uint8_t method_register;
	uint8_t return_register; /* where adapters keep the return address while they move the SP */
};

extern const struct frame_arch frame_arch;

/* The register that the instruction pops, or stores on top of the stack; else -1. */
int frame_arch_popped(const uint8_t *bytes, const struct scan_instruction *instruction);
int frame_arch_pushed(const uint8_t *bytes, const struct scan_instruction *instruction);

/* The state of a codelet of the interpreter, before one of its instructions. */
struct codelet_state {
	struct frame_rule rule;
	uint8_t sender_register; /* has the caller's SP while there is no frame */
	unsigned int pushes;
};

static inline struct frame_rule frame_rule_interpreted(void)
{
	struct frame_rule rule = frame_rule_whole(ARCH_FP, 16);

	rule.state = FRAME_INTERPRETED;
	rule.sp = PLACE_AT(ARCH_FP, INTERPRETED_SENDER_SP);
	return rule;
}

/* The register in which the method entry `code` gets its caller's SP. */
uint8_t frame_arch_sender_register(struct scanned_code code);

/* Follows an instruction that may build or take down an interpreted frame. */
void frame_arch_interpret(struct codelet_state *state, const uint8_t *bytes,
			  const struct scan_instruction *instruction);
