/*
 * A tenant is one stay of kernel code outside the core: a module from load to unload, a BPF
 * function, a trampoline. Addresses are reused but tenants are not, so past samples keep their
 * names. Its offsets are addresses. Any thread, except where noted.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/module.h"

#define BPF_OWNER "[bpf]"

enum kernel_region_kind {
	KERNEL_REGION_MODULE,
	KERNEL_REGION_BPF,	/* of a BPF program that was found loaded */
	KERNEL_REGION_KALLSYMS, /* only kallsyms told of it */
	KERNEL_REGION_KSYMBOL,	/* a KSYMBOL record told of it */
};

struct kernel_region {
	atomic_uint references;
	enum kernel_region_kind kind;
	struct module *module;
	uint64_t start;
	uint64_t end;
	uint64_t since;	     /* it is known to have been there from this time on */
	_Atomic uint64_t id; /* a module's inode in sysfs, a BPF program's id, or 0 */
	char *symbol;	     /* of a tenant that is one function */

	/* The collector's own. */
	uint64_t until; /* it is known to have been there up to this time */
};

/* Its module stays pending until it gets names. */
struct kernel_region *kernel_region_new(struct module *core, enum kernel_region_kind kind,
					const char *owner, uint64_t start, uint64_t end,
					uint64_t since);
struct kernel_region *kernel_region_ref(struct kernel_region *region);
void kernel_region_unref(void *pointer);

/* Names the whole tenant by its `symbol`, or settles that it has no name. The first call counts. */
void kernel_region_set_name(struct kernel_region *region, bool named);

/* "xfs" for [xfs]. */
char *kernel_region_module_name(const struct module *module);

/* A list owns its tenants. These keep it, or need it, sorted by start. */
GPtrArray *kernel_region_list_new(void);
void kernel_region_list_sort(GPtrArray *list);

/* How many start at or below the address. */
size_t kernel_region_list_rank(const GPtrArray *list, uint64_t address);
struct kernel_region *kernel_region_list_find(const GPtrArray *list, uint64_t address);

/* Leaves a list with the core, for annotation. Tenants hold the core, so post NULL at the end. */
void kernel_region_list_publish(struct module *core, GPtrArray *list);

/* Loader threads. Those of the posted list that have not left since. */
GPtrArray *kernel_region_list_present(struct module *core);
