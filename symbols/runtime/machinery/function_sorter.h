/* Derives the role of each function of an interpreter. Worker threads. */
#pragma once

#include "symbols/runtime/machinery/machinery.h"
#include "symbols/runtime/machinery/machinery_rules.h"

struct function_verdict {
	const struct symbol *symbol;
	enum native_role role;
	const char *name; /* these two are as in a function_label, and last only for the visit */
	const char *part;
};

/* Visits the functions in the order of the symtab. */
void functions_sort(const struct machinery_rules *rules, const struct loaded_binary *binary,
		    const struct symtab *symtab,
		    void (*visit)(void *context, const struct function_verdict *verdict),
		    void *context);
