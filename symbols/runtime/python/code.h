/* CPython's code objects, as struct interpreter_ops asks for them. */
#pragma once

#include "symbols/runtime/interpreter.h"

bool python_read_code(struct interpreter_process *process, const struct walker_frame *frame,
		      struct script_code *code);
uint32_t python_line(const struct script_code *code, const struct walker_frame *frame);
