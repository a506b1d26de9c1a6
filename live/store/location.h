/*
 * A location is a frame with its names: all that a query, a view or a format can tell frames apart
 * by. The names are interned GRefStrings, so equal names are equal pointers. They are raw bytes
 * from other programs: whoever shows one must escape it. Display thread.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/core/symbolize.h"
#include "symbols/kernel/idle_functions.h"

/* No ELF address of a location reaches this. */
#define LOCATION_ADDRESS_LIMIT (UINT64_C(1) << 40)

struct location {
	char *symbol;		/* qualified or folded as name_qualifier.h describes */
	char *dso;		/* NULL unless it is code */
	char *srcline;		/* "file.c:12"; NULL unless the settings need source lines */
	char *srcfile;		/* without its folder */
	struct location *outer; /* the function that this one is inlined into, or NULL */
	enum frame_kind kind;
	enum name_status name_status;
	enum line_status line_status;

	/* Only in a call tree for pprof. An inlined function has just the first three. */
	uint32_t line;
	uint32_t first_line; /* of a managed function */
	char *source_path;   /* NULL if there is no line */
	char *path;	     /* of the binary; NULL unless it is a file */
	char *build_id;	     /* or NULL */
	struct segment segment;
	uint64_t address; /* in the ELF file, or 0 */

	/* Only in a call tree: JIT code that call_tree_name_jit() is yet to name. */
	struct frame unnamed;

	uint32_t index; /* in the symbol cache or call tree that owns it */

	/* Only in the symbol cache. */
	enum kernel_role role;
	struct location *hidden_by; /* the outermost `outer` that hides its callees, or NULL */
	bool hides_callees;	    /* --ignore-callees matches it */
	bool path_listed;	    /* --dsos has the path of its binary */
	bool role_known;
	uint8_t application_rank; /* see application_frame.c; 0 until it is asked for */
	bool marked;		  /* as in use, before a sweep */
};

/* The function that was really called: the one that all others of the frame are inlined into. */
static inline const struct location *location_outermost(const struct location *location)
{
	while (location->outer)
		location = location->outer;
	return location;
}

/* For a GHashTable. Equal locations have the very same `outer`. */
guint location_hash(const void *key);
gboolean location_equal(const void *left, const void *right);

/* With references of its own to the names and the module, and none to `outer`. */
struct location *location_copy(const struct location *location);
void location_clear(struct location *location);
void location_free(void *location); /* takes NULL */
