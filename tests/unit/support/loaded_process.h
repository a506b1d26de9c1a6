/* A live process's address space with every module loaded, for tests of unwinding and naming. */
#pragma once

#include "symbols/core/module_set.h"
#include "symbols/load/load_module.h"
#include "symbols/unwind/unwind.h"

struct loaded_process {
	struct settings settings;
	struct load_context context;
	struct module_set *modules;
	struct address_space *space;
};

struct loaded_process *loaded_process_new(pid_t pid);
void loaded_process_free(struct loaded_process *process);

/* "inner;middle;outer". The caller frees it. */
char *loaded_process_describe(const struct stack *stack);
