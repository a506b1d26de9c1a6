#include "live/store/qualifiers.h"

#include "symbols/core/name_qualifier.h"

/* Files that end in this many equal components are shown by their whole paths. */
#define DEPTH_MAX 16

/* The functions of one name in one file. */
struct group {
	char *symbol;
	char *file;
	unsigned int first_line;
	bool several;	    /* they begin at more than that line */
	unsigned int depth; /* the components of the path that tell it from other groups */
};

struct function {
	const struct group *group;
	unsigned int first_line;
};

static void group_free(void *pointer)
{
	struct group *group = pointer;

	g_free(group->symbol);
	g_free(group->file);
	g_free(group);
}

void qualifiers_init(struct qualifiers *all)
{
	*all = (struct qualifiers){
		.groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free),
		.claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
}

void qualifiers_clear(struct qualifiers *all)
{
	g_hash_table_unref(all->given);
	g_hash_table_unref(all->claims);
	g_hash_table_unref(all->groups);
}

void qualifiers_reset(struct qualifiers *all)
{
	g_hash_table_remove_all(all->given);
	g_hash_table_remove_all(all->claims);
	g_hash_table_remove_all(all->groups);
	all->version++;
}

size_t qualifiers_count(const struct qualifiers *all)
{
	return g_hash_table_size(all->given);
}

/* The length keeps names with any bytes apart. */
static char *key_of(const char *symbol, unsigned int depth, const char *path)
{
	return g_strdup_printf("%u %zu %s%s", depth, strlen(symbol), symbol, path);
}

static const char *path_end(const char *path, unsigned int depth)
{
	return depth > DEPTH_MAX ? path : qualifier_path_end(path, depth);
}

/*
 * Finds the shortest end of the group's path that no other group of its name has. An end that two
 * have wanted stays in `claims`, with no holder.
 */
static void claim_path(struct qualifiers *all, struct group *group)
{
	for (;; group->depth++) {
		char *key = key_of(group->symbol, group->depth,
				   group->depth ? path_end(group->file, group->depth) : "");
		struct group *holder = NULL;
		bool taken = g_hash_table_lookup_extended(all->claims, key, NULL, (void **)&holder);

		g_hash_table_insert(all->claims, key, taken ? NULL : group);
		if (!taken)
			return;
		if (holder) {
			holder->depth++;
			claim_path(all, holder);
			all->version++;
		}
	}
}

static struct group *find_group(struct qualifiers *all, const struct source_frame *source)
{
	g_autofree char *key = key_of(source->name, 0, source->file);
	struct group *group = g_hash_table_lookup(all->groups, key);

	if (group)
		return group;
	group = g_new(struct group, 1);
	*group = (struct group){ g_strdup(source->name), g_strdup(source->file),
				 .first_line = source->first_line };
	g_hash_table_insert(all->groups, g_steal_pointer(&key), group);
	claim_path(all, group);
	return group;
}

static char *spell(const struct function *function)
{
	const struct group *group = function->group;
	const char *path = path_end(group->file, MAX(group->depth, 1));
	g_autofree char *name = NULL;

	if (group->several)
		name = g_strdup_printf("%s (%s:%u)", group->symbol, path, function->first_line);
	else if (group->depth)
		name = g_strdup_printf("%s (%s)", group->symbol, path);
	return g_ref_string_new_intern(name ?: group->symbol);
}

char *qualifiers_add(struct qualifiers *all, const struct source_frame *source)
{
	struct group *group = find_group(all, source);
	const struct function function = { group, source->first_line };
	char *name;

	if (!group->several && group->first_line != source->first_line) {
		group->several = true;
		all->version++;
	}
	name = spell(&function);
	g_hash_table_insert(all->given, g_strdup(name), g_memdup2(&function, sizeof(function)));
	return name;
}

void qualifiers_update(const struct qualifiers *all, char **name)
{
	const struct function *function = g_hash_table_lookup(all->given, *name);

	if (function) {
		g_ref_string_release(*name);
		*name = spell(function);
	}
}
