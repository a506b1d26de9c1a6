/*
 * The module set gives every mapping of one file the same module. Collector thread.
 *
 * A file can be rebuilt with other names and keep its build id, so a module with a build id is
 * shared only until its `trusted_until`. An inode that nobody maps can be rewritten, or its number
 * reused. So a module without a build id is shared only while the first program that was seen to
 * map it is alive. A program is one process from its fork or exec to its next exec or its exit.
 */
#pragma once

#include "symbols/core/module.h"

#define PATH_DELETED " (deleted)"

struct mapped_file {
	const char *path;
	struct file_identity identity;
	uint64_t address;
	uint64_t time;
};

struct module_set;

struct module_set *module_set_new(void);
void module_set_free(struct module_set *set);

uint64_t module_set_begin_program(struct module_set *set);
void module_set_end_program(struct module_set *set, uint64_t program);
bool module_set_program_lives(const struct module_set *set, uint64_t program);

/* Whether the kernel's name for a mapping means that no file is behind it. Any thread. */
bool module_set_is_anonymous(const char *path);

/* The set keeps the reference. NULL if no file is behind the mapping. */
struct module *module_set_get(struct module_set *set, const struct mapped_file *file,
			      uint64_t program);

/* Forgets the modules that nothing else has held since the last sweep. */
void module_set_sweep(struct module_set *set);
