#include "live/store/qualifiers.h"

#include <limits.h>

#include "config/base/index_map.h"
#include "symbols/core/name_qualifier.h"

/* Files that end in this many equal components are shown by their whole paths. */
#define DEPTH_MAX 16

/* The functions of one name in one file. Both are interned GRefStrings. */
struct group {
	char *symbol;
	char *file;
	unsigned int first_line;
	bool several;		 /* they begin at more than that line */
	unsigned int depth;	 /* the components of the path that tell it from other groups */
	unsigned int bare_until; /* the last version at which it had no qualifier */
};

/* A name with the last `depth` components of a path. The strings are a group's. */
struct claim {
	const char *symbol;
	const char *path;
	unsigned int depth;
};

struct function {
	const struct group *group;
	unsigned int first_line;
};

static guint group_hash(const void *key)
{
	const struct group *group = key;

	return hash_word((uintptr_t)group->symbol + 31 * (uintptr_t)group->file);
}

static gboolean group_equal(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return a->symbol == b->symbol && a->file == b->file;
}

static void group_free(void *pointer)
{
	struct group *group = pointer;

	g_ref_string_release(group->symbol);
	g_ref_string_release(group->file);
	g_free(group);
}

static guint claim_hash(const void *key)
{
	const struct claim *claim = key;

	return hash_word((uintptr_t)claim->symbol + claim->depth) ^ g_str_hash(claim->path);
}

static gboolean claim_equal(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return a->symbol == b->symbol && a->depth == b->depth && !strcmp(a->path, b->path);
}

void qualifiers_init(struct qualifiers *all)
{
	*all = (struct qualifiers){
		.groups = g_hash_table_new_full(group_hash, group_equal, group_free, NULL),
		.claims = g_hash_table_new_full(claim_hash, claim_equal, g_free, NULL),
		.given = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_ref_string_release,
					       g_free),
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
	return g_hash_table_size(all->given) + g_hash_table_size(all->claims);
}

static const char *path_end(const char *path, unsigned int depth)
{
	return depth > DEPTH_MAX ? path : qualifier_path_end(path, depth);
}

/* Call it before the group's name grows. */
static void note_change(struct qualifiers *all, struct group *group)
{
	if (!group->depth && !group->several)
		group->bare_until = all->version;
	all->version++;
}

/*
 * Finds the shortest end of the group's path that no other group of its name has. An end that two
 * have wanted stays in `claims`, with no holder.
 */
static void claim_path(struct qualifiers *all, struct group *group)
{
	for (;; group->depth++) {
		const struct claim claim = { group->symbol,
					     group->depth ? path_end(group->file, group->depth)
							  : "",
					     group->depth };
		struct group *holder = NULL;
		bool taken =
			g_hash_table_lookup_extended(all->claims, &claim, NULL, (void **)&holder);

		g_hash_table_insert(all->claims, g_memdup2(&claim, sizeof(claim)),
				    taken ? NULL : group);
		if (!taken)
			return;
		if (holder) {
			note_change(all, holder);
			holder->depth++;
			claim_path(all, holder);
		}
	}
}

static struct group *find_group(struct qualifiers *all, const struct source_frame *source)
{
	struct group *fresh = g_new(struct group, 1), *known;

	*fresh = (struct group){ g_ref_string_new_intern(source->name),
				 g_ref_string_new_intern(source->file),
				 .first_line = source->first_line };
	known = g_hash_table_lookup(all->groups, fresh);
	if (known) {
		group_free(fresh);
		return known;
	}
	g_hash_table_add(all->groups, fresh);
	claim_path(all, fresh);
	return fresh;
}

static char *spell(const struct function *function)
{
	const struct group *group = function->group;
	const char *path = path_end(group->file, MAX(group->depth, 1));
	g_autofree char *name = NULL;

	/* The program chose the path, and each function would hold a copy. */
	if (group->several)
		name = g_strdup_printf("%s (%.*s:%u)", group->symbol, NAME_MAX, path,
				       function->first_line);
	else if (group->depth)
		name = g_strdup_printf("%s (%.*s)", group->symbol, NAME_MAX, path);
	return g_ref_string_new_intern(name ?: group->symbol);
}

static char *give_name(struct qualifiers *all, struct function function)
{
	char *name = spell(&function);

	g_hash_table_insert(all->given, g_ref_string_acquire(name),
			    g_memdup2(&function, sizeof(function)));
	return name;
}

char *qualifiers_add(struct qualifiers *all, const struct source_frame *source)
{
	struct group *group = find_group(all, source);

	if (!group->several && group->first_line != source->first_line) {
		note_change(all, group);
		group->several = true;
	}
	return give_name(all, (struct function){ group, source->first_line });
}

void qualifiers_update(struct qualifiers *all, char **name, unsigned int since)
{
	const struct function *function = g_hash_table_lookup(all->given, *name);

	/* Once its first holder has given it up, a bare name is that of code with no known file. */
	if (!function || (*name == function->group->symbol && since > function->group->bare_until))
		return;
	g_ref_string_release(*name);
	*name = give_name(all, *function);
}
