#include "symbols/core/name_qualifier.h"

#define DEPTH_MAX 16

static bool ends_name(const char *rest)
{
	return !*rest || g_str_has_prefix(rest, FOLDED_SEPARATOR) || g_str_has_prefix(rest, " (") ||
	       g_str_has_prefix(rest, " #");
}

bool qualifier_matches(const char *shown, const char *wanted)
{
	size_t length = strlen(wanted);

	while (strncmp(shown, wanted, length) || !ends_name(shown + length)) {
		shown = strstr(shown, FOLDED_SEPARATOR);
		if (!shown)
			return false;
		shown += strlen(FOLDED_SEPARATOR);
	}
	return true;
}

bool qualifier_matches_any(const char *shown, char *const *wanted)
{
	while (*wanted && !qualifier_matches(shown, *wanted))
		wanted++;
	return *wanted;
}

char *qualifier_strip(const char *shown)
{
	const char *start =
		g_str_has_suffix(shown, ")") ? g_strrstr(shown, " (") : g_strrstr(shown, " #");

	return start ? g_strndup(shown, start - shown) : g_strdup(shown);
}

const char *qualifier_path_end(const char *path, unsigned int depth)
{
	for (const char *at = path + strlen(path); at > path; at--)
		if (at[-1] == '/' && !--depth)
			return at;
	return path;
}

static unsigned int count_ends(const GPtrArray *paths, unsigned int depth)
{
	g_autoptr(GHashTable) ends = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < paths->len; i++)
		g_hash_table_add(ends, (char *)qualifier_path_end(paths->pdata[i], depth));
	return g_hash_table_size(ends);
}

unsigned int qualifier_path_depth(const GPtrArray *paths)
{
	unsigned int different = count_ends(paths, DEPTH_MAX), depth = 1;

	while (count_ends(paths, depth) < different)
		depth++;
	return depth;
}
