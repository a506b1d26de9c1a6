/*
 * Finds the files that a binary's symbols and DWARF were split off into. Each is checked by build
 * id, by the ids of its split units, or else by the checksum in .gnu_debuglink. Worker threads.
 */
#pragma once

#include "symbols/core/line_status.h"
#include "symbols/load/debuginfod.h"
#include "symbols/load/find_binary.h"

struct debug_search {
	struct search_paths paths;
	const struct mapping_hint *hint;
	const struct elf_file *binary;
	const char *path; /* of the binary */
	bool lines_only;  /* inlined functions are not wanted, so split units are not read */
	const struct debuginfod_server *server; /* if set, the last resort for a dwz file */
};

/*
 * `path` gets the file's path inside its root, which the caller frees. With NULL, errno is EFBIG if
 * a file was passed over as too large.
 */
struct elf_file *debug_file_find(const struct debug_search *search, char **path);

/* Whether a debug file that has the binary's build id was split off that very binary. */
bool debug_file_fits(const struct elf_file *binary, const struct elf_file *debug);

/* Finds the dwz file that holds what `dwarf`, found at `path`, shares with other files. */
struct elf_file *debug_file_find_shared(const struct debug_search *search,
					const struct elf_file *dwarf, const char *path);

/*
 * Indexes `dwarf` with its dwz, .dwp and .dwo files. Returns NULL and sets `reason` if it cannot.
 */
struct dwarf_index *debug_file_index(const struct debug_search *search,
				     const struct elf_file *dwarf, const char *path,
				     enum line_status *reason);

/* Where distributions put the debug file of a build id, given in hex. */
char *debug_file_path(const char *build_id);
