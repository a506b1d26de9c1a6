/*
 * A module is a piece of code as the collector knows it without opening any file: a mapped file,
 * the vDSO, one process's anonymous code, or the kernel. A frame is an offset into a module.
 *
 * The collector makes modules. A worker finds the bytes behind one and attaches their image, once.
 * The display thread names its offsets. Whoever drops the last reference frees it.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "symbols/core/name_status.h"

#define BUILD_ID_MAX 20

enum module_kind {
	MODULE_UNKNOWN, /* stands for addresses that no mapping covers */
	MODULE_FILE,	/* offsets are file offsets */
	MODULE_VDSO,
	MODULE_ANONYMOUS, /* offsets are addresses, as in the kernel */
	MODULE_JIT,	  /* anonymous code as a JIT's map describes it */
	MODULE_KERNEL,
	MODULE_MANAGED, /* functions of a language runtime; see runtime/managed_frames.h */
};

enum module_state {
	MODULE_IDLE, /* no sample has needed it */
	MODULE_LOADING,
	MODULE_LOADED,	   /* its image may still be loading */
	MODULE_UNREADABLE, /* `reason` says why */
};

/* How MMAP2 identified a mapped file: by its build id, or else by its device and inode. */
struct file_identity {
	uint8_t build_id[BUILD_ID_MAX];
	uint32_t build_id_size;
	uint64_t device;
	uint64_t inode;
	uint64_t inode_generation; /* 0: not told */
	uint64_t mount_namespace;  /* btrfs snapshots share devices and inodes */
	uint64_t mapped_offset;	   /* with an inode: it tells apart the members of an archive */
};

#define MAPPING_HINT_TASKS 6

/* Where a module was seen mapped, which is where to start looking for its file. */
struct mapping_hint {
	/* The thread, its process, then its ancestors, which often outlive it in the same root. */
	int32_t tasks[MAPPING_HINT_TASKS];
	uint64_t start;
	uint64_t end;
};

/* The file that a module's image was read from, so that it can be recognised again. */
struct loaded_file {
	struct file_identity identity; /* as read from the file itself */
	struct timespec modified;
	uint32_t owner;
	char *path; /* if it is not the module's */
};

struct module {
	atomic_uint references;
	atomic_uint mappings; /* those of them that address spaces hold */
	enum module_kind kind;
	const struct symbolizer_ops *symbolizer; /* NULL: its image has its names */
	void *symbolizer_data;
	atomic_uint_fast64_t symbolizer_bytes; /* roughly, if the history should count them */
	/*
	 * Set in a placeholder for other modules. Returns the one at an offset, or NULL. Display
	 * thread.
	 */
	struct module *(*resolve_placeholder)(const struct module *module, uint64_t offset);
	char *path;
	const char *name;	       /* the end of the path, or a word in brackets */
	struct file_identity identity; /* for a kernel region, `inode` is its id */
	uint64_t mapped_at;	       /* on the clock of the records */

	_Atomic enum module_state state;
	_Atomic enum name_status
		reason; /* why it has no image; NAME_FOUND if there is no such reason */
	struct image *_Atomic image;
	struct mapping_hint hint; /* these two led to the image, and are published with it */
	struct loaded_file loaded_file;
	_Atomic uint64_t trusted_until; /* a later mapping gets a new module; 0: none does */
	/* The expired module, whose image serves if the file is out of reach. */
	struct module *previous;

	/* For calls between the core kernel and its modules. See kernel_region.h. */
	struct module *core; /* of a kernel region */
	GPtrArray *regions;  /* of the core */
	GMutex regions_lock;

	/* Collector thread only. */
	uint64_t requested_at;
	int32_t requested_for; /* pid */

	/*
	 * Display thread only: a number, unique among modules, for the current state of its names.
	 */
	uint32_t generation;
	unsigned int generation_version;
};

struct frame {
	struct module *module;
	uint64_t offset; /* in a caller, inside the call instruction rather than after it */
};

struct module *module_new(enum module_kind kind, const char *path);
struct module *module_ref(struct module *module);
void module_unref(struct module *module);
