#include "symbols/regions.h"

#include "symbols/module_set.h"

#define ANONYMOUS "[anon]"
#define HEAP "[heap]"
#define STACK "[stack]"

/* The kernel keeps at least this much free below the stack, for it to grow into. */
#define STACK_GAP (128 << 20)

/* The heap starts at most this far above a PIE, and the area that mmap uses is much further. */
#define HEAP_GAP_MAX ((UINT64_C(1) << 30) + (1 << 20))
#define MMAP_GAP_MIN (UINT64_C(64) << 30)

/* How many mappings and holes may lie between a binary's code and its data. */
#define STEPS_MAX 16

/*
 * A tail is anonymous memory that began as the continuation of a file, as .bss does. Its path is
 * this prefix and its name, and its offsets count from its start.
 */
#define TAIL "tail/"

struct regions {
	GHashTable *by_path;
};

struct regions *regions_new(void)
{
	struct regions *regions = g_new(struct regions, 1);

	regions->by_path =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)module_unref);
	return regions;
}

void regions_free(struct regions *regions)
{
	if (regions)
		g_hash_table_unref(regions->by_path);
	g_free(regions);
}

static gboolean is_unused(void *path G_GNUC_UNUSED, void *module, void *context G_GNUC_UNUSED)
{
	return ((struct module *)module)->references == 1;
}

void regions_sweep(struct regions *regions)
{
	g_hash_table_foreach_remove(regions->by_path, is_unused, NULL);
}

static struct module *region_at_path(struct regions *regions, const char *path)
{
	struct module *module = g_hash_table_lookup(regions->by_path, path);

	if (!module) {
		module = module_new(MODULE_UNKNOWN, path);
		g_hash_table_insert(regions->by_path, module->path, module);
	}
	return module;
}

static bool is_file(const struct module *module)
{
	return module->path[0] == '/';
}

static bool is_tail(const struct module *module)
{
	return g_str_has_prefix(module->path, TAIL);
}

/*
 * No record tells of munmap, so an unloaded library's mappings stay here, and anonymous memory may
 * take the place of its .bss. Hence only the first to follow a file is its tail: before that, the
 * place is empty or reserved by the file. The heap may grow out of a program's, which never goes.
 */
static bool begins_tail(const struct space *space, uint64_t start, bool heap)
{
	struct mapping below, here;

	if (!space_find(space, start - 1, &below) || !is_file(below.module))
		return false;
	return !space_find(space, start, &here) || !strcmp(here.module->path, below.module->path) ||
	       (heap && is_tail(here.module));
}

struct mapping regions_mapping(struct regions *regions, const struct space *space, const char *path,
			       struct mapping mapping)
{
	bool heap = !strcmp(path, HEAP);
	g_autofree char *trimmed = NULL;

	if (mapping.module && mapping.module->kind == MODULE_FILE)
		return mapping;
	if (!path[0] || (path[0] == '/' && module_set_is_anonymous(path)))
		path = ANONYMOUS;
	if ((heap || !strcmp(path, ANONYMOUS)) && begins_tail(space, mapping.start, heap)) {
		path = heap ? TAIL HEAP : TAIL ANONYMOUS;
		mapping.offset = 0;
	} else if (g_str_has_suffix(path, PATH_DELETED)) {
		trimmed = g_strndup(path, strlen(path) - strlen(PATH_DELETED));
	}
	mapping.module = region_at_path(regions, trimmed ?: path);
	return mapping;
}

/* A program at a fixed address is left out: MAP_32BIT and fixed hints can land above it too. */
const char *regions_true_path(const struct space *space, const char *path, uint64_t start)
{
	struct mapping hole, below, lowest;

	if (strcmp(path, "//anon") || start <= UINT32_MAX ||
	    space_find_or_hole(space, start, &hole) || start == hole.start ||
	    start - hole.start > HEAP_GAP_MAX || hole.end - start < MMAP_GAP_MIN ||
	    !space_find(space, hole.start - 1, &below))
		return path;
	if (is_tail(below.module))
		space_find(space, below.start - below.offset - 1, &below);
	if (space_find_or_hole(space, 0, &lowest) || !space_find(space, lowest.end, &lowest))
		return path;
	return is_file(below.module) && !strcmp(below.module->path, lowest.module->path) ? HEAP
											 : path;
}

struct module *regions_find(const struct space *space, uint64_t address)
{
	struct mapping mapping;

	if (space_find_or_hole(space, address, &mapping))
		return mapping.module;
	/* The fault that makes the stack grow comes before the record that says so. */
	if (mapping.end - address <= STACK_GAP && space_find(space, mapping.end, &mapping) &&
	    !strcmp(mapping.module->path, STACK))
		return mapping.module;
	return NULL;
}

/* Goes from one mapping of a file over its others to its code. */
static bool walk_to_code(const struct space *space, struct mapping at, bool upwards, uint64_t *code)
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
		space_find_or_hole(space, upwards ? at.end : at.start - 1, &at);
	}
	return false;
}

bool regions_find_binary(const struct space *space, uint64_t address, uint64_t *code,
			 struct variable_clue *clue)
{
	struct mapping mapping;
	uint64_t offset;
	bool tail;

	if (!space_find(space, address, &mapping))
		return false;
	offset = mapping_frame(&mapping, address).offset;
	tail = is_tail(mapping.module);
	if ((tail && !space_find(space, address - offset - 1, &mapping)) ||
	    !is_file(mapping.module))
		return false;
	if (!walk_to_code(space, mapping, false, code) && !walk_to_code(space, mapping, true, code))
		return false;
	*clue = (struct variable_clue){ address - *code, offset, tail };
	return true;
}
