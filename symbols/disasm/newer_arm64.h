/* Spells the instructions that servers run all day and capstone 4 does not know. Any thread. */
#pragma once

#include "symbols/disasm/decoder.h"

/* Atomics, pointer authentication, BTI, and mov of a constant. False for any other word. */
bool newer_format(uint32_t word, struct instruction_text *text);
