/*
 * Finds in DWARF the source line of an address, and the functions that were inlined there. A unit
 * is indexed when an address first falls in it. One worker at a time.
 */
#pragma once

#include "symbols/core/image.h"
#include "symbols/core/line_status.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/elf/elf_file.h"

/* Deeper chains lose their innermost functions. */
#define INLINE_DEPTH_MAX 128

struct dwarf_index;

/*
 * `shared` is the file that dwz moved common parts to, or NULL. Both files are cloned. Returns NULL
 * and sets `reason` if the DWARF cannot be used.
 */
struct dwarf_index *dwarf_index_new(const struct elf_file *file, const struct elf_file *shared,
				    enum line_status *reason);
void dwarf_index_free(struct dwarf_index *index);

/* The units that are in other files, or NULL. Add those files before the first look-up. */
struct split_dwarf *dwarf_index_split(const struct dwarf_index *index);

/* Whether its DWARF is read in parts, from a file that stays open. */
bool dwarf_index_holds_file(const struct dwarf_index *index);

/* An array of struct source_frame, innermost first, and never empty. */
GArray *dwarf_index_look_up(struct dwarf_index *index, uint64_t address);

/* The declaration of the outermost function at the address, not of an inlined one; or NULL. */
const struct declaration *dwarf_index_declaration(struct dwarf_index *index, uint64_t address);

/* Goes through all units. `address` is 0 for a function that has no code of its own. */
typedef void definition_visitor(void *context, const char *name, uint64_t address);
void dwarf_index_foreach_definition(struct dwarf_index *index, definition_visitor *visit,
				    void *context);

/* The compiler's working directory, where the relative paths at an address start; or NULL. */
const char *dwarf_index_folder(const struct dwarf_index *index, uint64_t address);

/* Hands the index over to the image, or if it is NULL, the reason for that. */
void dwarf_index_hand_over(struct image *image, struct dwarf_index *index, enum line_status reason);

/* The same for the index of these files, with no split units. */
void dwarf_index_publish(struct image *image, const struct elf_file *file,
			 const struct elf_file *shared);
