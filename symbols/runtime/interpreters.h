/* The interpreters, in the order in which they see a binary. Each row is an interpreter_ops. */
#pragma once

#include "symbols/runtime/interpreter.h"

/* clang-format off */
#define FOR_EACH_INTERPRETER(X) \
	X(python_interpreter) \
	X(php_interpreter) \
	X(perl_interpreter) \
	X(ruby_interpreter) \
	/* end */
/* clang-format on */

#define DECLARE_INTERPRETER(ops) extern const struct interpreter_ops ops;
FOR_EACH_INTERPRETER(DECLARE_INTERPRETER)
