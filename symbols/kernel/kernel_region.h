/*
 * A kernel region is kernel code outside _stext.._etext, from its load to its unload: a module, a
 * BPF function or a trampoline. Addresses are reused but regions are not, so past samples keep
 * their names. Offsets into a region's module are addresses. Any thread, except where noted.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/module.h"

#define BPF_OWNER "[bpf]"

enum kernel_region_kind {
	KERNEL_REGION_MODULE,
	KERNEL_REGION_BPF,	/* of a BPF program that was found loaded */
	KERNEL_REGION_KALLSYMS, /* known only from kallsyms */
	KERNEL_REGION_KSYMBOL,	/* known from a PERF_RECORD_KSYMBOL */
};

struct kernel_region {
	atomic_uint references;
	enum kernel_region_kind kind;
	struct module *module;
	uint64_t start;
	uint64_t end;
	uint64_t since;	     /* it is known to have been there from this time on */
	_Atomic uint64_t id; /* a module's inode in sysfs, a BPF program's id, or 0 */
	char *symbol;	     /* for a region that is one function */

	/* Collector thread only. */
	uint64_t until; /* it is known to have been there up to this time */
};

/* Its module stays pending until it gets names. */
struct kernel_region *kernel_region_new(struct module *core, enum kernel_region_kind kind,
					const char *owner, uint64_t start, uint64_t end,
					uint64_t since);
struct kernel_region *kernel_region_ref(struct kernel_region *region);
void kernel_region_unref(void *pointer);

/* Names the whole region by its `symbol`, or marks it as unnamed. Only the first call counts. */
void kernel_region_set_name(struct kernel_region *region, bool named);

/* "xfs" for [xfs]. */
char *kernel_region_module_name(const struct module *module);

/* A list owns its regions. The functions below keep it, or need it, sorted by start. */
GPtrArray *kernel_region_list_new(void);
void kernel_region_list_sort(GPtrArray *list);

/* How many start at or below the address. */
size_t kernel_region_list_rank(const GPtrArray *list, uint64_t address);
struct kernel_region *kernel_region_list_find(const GPtrArray *list, uint64_t address);

/*
 * Publishes a list in the core, for annotation. Regions hold the core, so end by publishing NULL.
 */
void kernel_region_list_publish(struct module *core, GPtrArray *list);

/* Worker threads. The regions of the published list that are still loaded. */
GPtrArray *kernel_region_list_present(struct module *core);
