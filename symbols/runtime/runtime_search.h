/* Finds a runtime's binary among all that a process maps. Collector thread. */
#pragma once

#include "config/base/index_map.h"
#include "symbols/runtime/runtime.h"

/* It starts with its first two members set. Reset `native` at the end of each slice. */
struct runtime_search {
	const struct runtime_ops *ops;
	bool (*is_usual_name)(const char *name); /* such a file is loaded to be looked at */
	struct index_map native;		 /* the programs in which nothing was found */
};

/* Whether `name` starts with one of `prefixes`, which end with NULL. */
bool runtime_name_has_prefix(const char *name, const char *const *prefixes);

/* NULL unless the module is known to hold a binary of `ops`. */
static inline void *runtime_binary_of(const struct module *module, const struct runtime_ops *ops)
{
	const struct image *image = module->image;
	struct runtime_binary *binary = image ? image->runtime : NULL;

	return binary && binary->ops == ops ? binary : NULL;
}

/* False while it is known that the sample's program has no such binary. */
bool runtime_search_is_due(const struct runtime_search *search,
			   const struct runtime_sample *sample);

struct runtime_found {
	struct module *module; /* or NULL */
	uint64_t bias;	       /* turns the binary's addresses into the process's */
	bool worth_waiting;    /* a file that may hold the runtime is being loaded */
};

/* A JIT's binary may have any name, so for its code the largest file is looked at too. */
struct runtime_found runtime_search_run(struct runtime_search *search,
					const struct runtime_sample *sample,
					bool in_generated_code);

/* For a process that has the binary, and yet cannot be read. */
void runtime_search_give_up(struct runtime_search *search, const struct runtime_sample *sample);
