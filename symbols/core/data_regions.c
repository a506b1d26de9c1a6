#include "symbols/core/data_regions.h"

#include "symbols/core/module_set.h"

#define ANONYMOUS "[anon]"
#define HEAP "[heap]"
#define STACK "[stack]"

/* The kernel keeps at least this much free below the stack, for it to grow into. */
#define STACK_GAP (128 << 20)

/* The stack never grows to within this of another mapping: stack_guard_gap, with 4 kB pages. */
#define STACK_GUARD (1 << 20)

/* The heap starts at most this far above a PIE, and the area that mmap uses is much further. */
#define HEAP_GAP_MAX ((UINT64_C(1) << 30) + (1 << 20))
#define MMAP_GAP_MIN (UINT64_C(64) << 30)

/* How many mappings and holes may lie between a binary's code and its data. */
#define STEPS_MAX 16

/*
 * A bss region is anonymous memory that began as the continuation of a file mapping. Its path is
 * this prefix and then its name, and its offsets count from its start.
 */
#define BSS "tail/"

GHashTable *regions_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)module_unref);
}

static gboolean is_unused(void *path G_GNUC_UNUSED, void *module, void *context G_GNUC_UNUSED)
{
	return ((struct module *)module)->references == 1;
}

void regions_sweep(GHashTable *regions)
{
	g_hash_table_foreach_remove(regions, is_unused, NULL);
}

static struct module *region_at_path(GHashTable *regions, const char *path)
{
	struct module *module = g_hash_table_lookup(regions, path);

	if (!module) {
		module = module_new(MODULE_UNKNOWN, path);
		g_hash_table_insert(regions, module->path, module);
	}
	return module;
}

static bool is_file(const struct module *module)
{
	return module->path[0] == '/';
}

static bool is_bss(const struct module *module)
{
	return g_str_has_prefix(module->path, BSS);
}

/*
 * No perf record reports munmap, so an unloaded library's mappings stay in the address space, and
 * other anonymous memory may replace its .bss. So only the first mapping to follow a file counts as
 * its .bss: until then the range is empty or reserved by the file. The heap may grow out of a
 * program's .bss, which is never unmapped.
 */
static bool begins_bss(const struct address_space *space, uint64_t start, bool heap)
{
	struct mapping below, here;

	if (!address_space_find(space, start - 1, &below) || !is_file(below.module))
		return false;
	return !address_space_find(space, start, &here) ||
	       !strcmp(here.module->path, below.module->path) || (heap && is_bss(here.module));
}

static bool is_stack_growth(const struct address_space *space, const char *path,
			    struct mapping mapping)
{
	struct mapping top;

	return !strcmp(path, STACK) && mapping.start > STACK_GUARD &&
	       address_space_find(space, mapping.end - 1, &top) && !strcmp(top.module->path, STACK);
}

struct mapping regions_mapping(GHashTable *regions, const struct address_space *space,
			       const char *path, struct mapping mapping)
{
	bool heap = !strcmp(path, HEAP);
	g_autofree char *trimmed = NULL;

	if (mapping.module && mapping.module->kind == MODULE_FILE)
		return mapping;
	/* Any mapping just below the stack is stale, and must not get the next fault. */
	if (is_stack_growth(space, path, mapping))
		mapping.start -= STACK_GUARD;
	if (!path[0] || (path[0] == '/' && module_set_is_anonymous(path)))
		path = ANONYMOUS;
	if ((heap || !strcmp(path, ANONYMOUS)) && begins_bss(space, mapping.start, heap)) {
		path = heap ? BSS HEAP : BSS ANONYMOUS;
		mapping.offset = 0;
	} else if (g_str_has_suffix(path, PATH_DELETED)) {
		trimmed = g_strndup(path, strlen(path) - strlen(PATH_DELETED));
	}
	mapping.module = region_at_path(regions, trimmed ?: path);
	return mapping;
}

/* A program at a fixed address is left out: MAP_32BIT and fixed hints can land above it too. */
const char *regions_true_path(const struct address_space *space, const char *path, uint64_t start)
{
	struct mapping hole, below, lowest;

	if (strcmp(path, "//anon") || start <= UINT32_MAX ||
	    address_space_find_or_hole(space, start, &hole) || start == hole.start ||
	    start - hole.start > HEAP_GAP_MAX || hole.end - start < MMAP_GAP_MIN ||
	    !address_space_find(space, hole.start - 1, &below))
		return path;
	if (is_bss(below.module))
		address_space_find(space, below.start - below.offset - 1, &below);
	if (address_space_find_or_hole(space, 0, &lowest) ||
	    !address_space_find(space, lowest.end, &lowest))
		return path;
	return is_file(below.module) && !strcmp(below.module->path, lowest.module->path) ? HEAP
											 : path;
}

/* The last piece grows to the new size. With an old size of 0, the call maps a file again. */
static bool list_moved(GArray *pieces, const struct address_space *before,
		       const struct region_move *move)
{
	uint64_t kept = MIN(move->old_size, move->new_size), done = 0;

	do {
		struct mapping piece;
		uint64_t end;

		if (!address_space_find(before, move->from + done, &piece))
			return false;
		end = piece.end - move->from;
		g_array_append_vals(
			pieces,
			&(struct mapping){ move->to + done,
					   move->to + (end < kept ? end : move->new_size),
					   mapping_frame(&piece, move->from + done).offset,
					   module_ref(piece.module) },
			1);
		done = end;
	} while (done < kept);
	return true;
}

bool regions_move(GHashTable *regions, struct address_space **space, struct address_space *before,
		  const struct region_move *move)
{
	g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct mapping));
	bool known = list_moved(pieces, before, move);

	/* Drop the reference first, or the change would copy the address space. */
	address_space_unref(before);
	for (size_t i = 0; i < pieces->len; i++) {
		struct mapping piece = g_array_index(pieces, struct mapping, i);
		struct module *held = piece.module;

		if (is_bss(held))
			piece.module = region_at_path(regions, held->name);
		address_space_map(space, &piece);
		module_unref(held);
	}
	return known;
}

void regions_correct(GHashTable *regions, struct address_space **space, const char *path,
		     struct mapping mapping)
{
	struct mapping whole = regions_mapping(regions, *space, path, mapping), known;

	for (uint64_t at = mapping.start; at < mapping.end; at = known.end)
		if (address_space_find_or_hole(*space, at, &known) &&
		    is_file(known.module) != is_file(whole.module))
			address_space_map(space,
					  &(struct mapping){ at, MIN(known.end, mapping.end),
							     mapping_frame(&whole, at).offset,
							     whole.module });
}

struct module *regions_find(const struct address_space *space, uint64_t address)
{
	struct mapping mapping;

	if (address_space_find_or_hole(space, address, &mapping))
		return mapping.module;
	/* The fault that makes the stack grow comes before the record that says so. */
	if (mapping.end - address <= STACK_GAP &&
	    address_space_find(space, mapping.end, &mapping) &&
	    !strcmp(mapping.module->path, STACK))
		return mapping.module;
	return NULL;
}

/* Walks from one mapping of a file, over its other mappings, to its code. */
static bool walk_to_code(const struct address_space *space, struct mapping at, bool upwards,
			 uint64_t *code)
{
	const char *path = at.module->path;

	for (int steps = 0; steps < STEPS_MAX; steps++) {
		if (at.module && strcmp(at.module->path, path))
			break;
		if (at.module && at.module->kind == MODULE_FILE) {
			*code = at.start;
			return true;
		}
		if (upwards ? at.end == UINT64_MAX : !at.start)
			break;
		address_space_find_or_hole(space, upwards ? at.end : at.start - 1, &at);
	}
	return false;
}

bool regions_find_binary(const struct address_space *space, uint64_t address, uint64_t *code,
			 struct data_address *data)
{
	struct mapping mapping;
	uint64_t offset;
	bool bss;

	if (!address_space_find(space, address, &mapping))
		return false;
	offset = mapping_frame(&mapping, address).offset;
	bss = is_bss(mapping.module);
	if ((bss && !address_space_find(space, address - offset - 1, &mapping)) ||
	    !is_file(mapping.module))
		return false;
	if (!walk_to_code(space, mapping, false, code) && !walk_to_code(space, mapping, true, code))
		return false;
	*data = (struct data_address){ address - *code, offset, bss };
	return true;
}
