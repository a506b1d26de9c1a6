/*
 * An image is what was read from one binary. It is shared by every module that turns out to be that
 * binary. A worker publishes each part through an atomic pointer and never touches it again: the
 * collector then owns the unwind table, and the display thread owns the symtab.
 */
#pragma once

#include <stdatomic.h>

#include "symbols/core/line_status.h"
#include "symbols/core/name_status.h"
#include "symbols/core/symtab.h"
#include "symbols/core/variables.h"

enum image_part {
	IMAGE_UNWIND_TABLE = 1 << 0,
	IMAGE_SYMTAB = 1 << 1,
	IMAGE_DEBUG_FILE = 1 << 2, /* these three are claimed, but never marked finished */
	IMAGE_DOWNLOAD = 1 << 3,
	IMAGE_RUNTIME = 1 << 4,
};

struct segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

/* What a runtime can tell of one of its functions that has no symbol. Either string may be NULL. */
struct function_label {
	uint64_t start;
	uint64_t end;
	char *name; /* from the runtime's own tables: `list.sort` */
	char *part; /* of the runtime, if no other part uses it: `garbage collector` */
};

/* The start of what a language runtime keeps about its binary: see runtime/runtime.h. */
struct runtime_binary {
	const struct runtime_ops *ops;
	void (*free)(struct runtime_binary *binary);
	const GArray *labels; /* struct function_label, sorted; or NULL; never changes */
	const char *language; /* "python" if it is an interpreter, else NULL */
	/* Why its latest process has no script frames, or NAME_FOUND. For any thread. */
	_Atomic enum name_status refusal;
};

/* What built a binary, as far as advice on its build flags goes. */
enum toolchain {
	TOOLCHAIN_C,
	TOOLCHAIN_GO,
	TOOLCHAIN_RUST,
	TOOLCHAIN_OTHER, /* or unknown: no flags apply */
};

struct image {
	atomic_uint references;
	GArray *segments; /* NULL where offsets are addresses already; never changes */
	char *name;	  /* if set, it is shown in place of the module's; never changes */
	/* Of the core kernel only: the symbol that its segment starts at. */
	const char *reference_symbol;
	GBytes *memory;		    /* of a vDSO, which no file has */
	atomic_uint_fast64_t bytes; /* roughly, of its parts */
	atomic_uint claimed;	    /* parts that a worker has started to read */
	atomic_uint finished;	    /* parts that are published, or that the binary lacks */
	struct unwind_table *_Atomic unwind_table;
	void (*free_unwind_table)(struct unwind_table *table);
	struct runtime_binary *_Atomic runtime; /* or NULL; published before the unwind table */
	GBytes *_Atomic function_bounds; /* struct symbol, for the collector; see leaf_caller.h */
	struct symtab *_Atomic fresh_symtab;
	struct variables *_Atomic fresh_variables; /* with --mem; published before the symtab */
	struct srcline_cache *_Atomic srclines; /* published before the symtab that came with it */
	_Atomic enum line_status line_status;	/* why DWARF that was found cannot be used */

	_Atomic enum name_status name_limit; /* the limit that cost it names, or NAME_FOUND */
	atomic_uint_fast64_t names_held;     /* see symbol_memory.h */

	_Atomic enum toolchain toolchain;

	/* Display thread only. */
	struct symtab *symtab;
	struct variables *variables;
	unsigned int symtabs_taken;
};

/* NULL unless the image holds an interpreter. It takes NULL. */
static inline const struct runtime_binary *image_interpreter(const struct image *image)
{
	const struct runtime_binary *binary = image ? image->runtime : NULL;

	return binary && binary->language ? binary : NULL;
}

/* Takes over `segments`. */
struct image *image_new(GArray *segments);
struct image *image_ref(struct image *image);
void image_unref(struct image *image);

/* Converts a file offset to the ELF virtual address. */
bool image_address(const struct image *image, uint64_t offset, uint64_t *address);

/* The inverse of image_address(), for an image with segments. */
bool image_offset(const struct image *image, uint64_t address, uint64_t *offset);

/* Returns true for exactly one caller, which must then read the part. */
bool image_claim(struct image *image, enum image_part part);
/* For a binary that has no unwind table, or is out of reach. See unwind_table_publish(). */
void image_publish_no_unwind_table(struct image *image);
/* Only the first cache is kept; any other is freed. */
void image_publish_srclines(struct image *image, struct srcline_cache *cache);
void image_publish_variables(struct image *image, struct variables *variables);
/* Gives the collector the bounds of the image's functions. The first call counts. */
void image_publish_bounds(struct image *image, const struct symtab *symtab);
void image_publish_symtab(struct image *image, struct symtab *symtab);

/* Display thread. Takes over the symtab that was published last. */
void image_take_symtab(struct image *image);
