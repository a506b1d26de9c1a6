/* The walkers as a BPF object, which is built into ktop. Any thread. */
#pragma once

#include <glib.h>

#include "symbols/runtime/walker/abi.h"

GBytes *walker_object(void);

/* The name of a language's program in it. Its slot is the language's number. */
const char *walker_program_name(enum walker_language language);
