/* A live process's address space with every module loaded, for tests of unwinding and naming. */
#pragma once

#include "symbols/core/module_set.h"
#include "symbols/load/load_module.h"
#include "symbols/unwind/unwind.h"

struct inspection {
	struct settings settings;
	struct load_context context;
	struct module_set *modules;
	struct address_space *space;
};

struct inspection *inspection_new(pid_t pid);
void inspection_free(struct inspection *inspection);

/* "inner;middle;outer". The caller frees it. */
char *inspection_describe(const struct stack *stack);
