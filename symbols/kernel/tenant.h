/*
 * A tenant is one stay of kernel code outside the core: a module from load to unload, a BPF
 * function, a trampoline. Addresses are reused but tenants are not, so past samples keep their
 * names. Its offsets are addresses. Any thread, except where noted.
 */
#pragma once

#include "symbols/image.h"
#include "symbols/module.h"

#define BPF_OWNER "[bpf]"

enum tenant_kind {
	TENANT_MODULE,
	TENANT_PROGRAM,	 /* of a BPF program that was found loaded */
	TENANT_LISTED,	 /* only kallsyms told of it */
	TENANT_RECORDED, /* a KSYMBOL record told of it */
};

struct tenant {
	atomic_uint references;
	enum tenant_kind kind;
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
struct tenant *tenant_new(struct module *core, enum tenant_kind kind, const char *owner,
			  uint64_t start, uint64_t end, uint64_t since);
struct tenant *tenant_ref(struct tenant *tenant);
void tenant_unref(void *pointer);

/* Names the whole tenant by its `symbol`, or settles that it has no name. The first call counts. */
void tenant_settle(struct tenant *tenant, bool named);

/* "xfs" for [xfs]. */
char *tenant_module_name(const struct module *module);

/* A list owns its tenants. These keep it, or need it, sorted by start. */
GPtrArray *tenant_list_new(void);
void tenant_list_sort(GPtrArray *list);

/* How many start at or below the address. */
size_t tenant_list_rank(const GPtrArray *list, uint64_t address);
struct tenant *tenant_list_find(const GPtrArray *list, uint64_t address);

/* Leaves a list with the core, for annotation. Tenants hold the core, so post NULL at the end. */
void tenant_list_post(struct module *core, GPtrArray *list);

/* Loader threads. Those of the posted list that have not left since. */
GPtrArray *tenant_list_present(struct module *core);
