#include "display/screen/names.h"

#include <stdbool.h>
#include <string.h>

#define DEPTH_KEPT_MAX 2

/* The brackets in `operator<<` or `operator()` are part of the name. Returns what follows it. */
static const char *skip_operator(const char *name, const char *at)
{
	static const char *const signs[] = { "<<=", ">>=", "<=>", "->*", "<<", ">>",
					     "<=",  ">=",  "->",  "()",	 "<",  ">" };
	const size_t length = strlen("operator");

	if (g_str_has_prefix(at, "->"))
		return at + 2;
	if (!g_str_has_prefix(at, "operator") ||
	    (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
		return at;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (g_str_has_prefix(at + length, signs[i]))
			return at + length + strlen(signs[i]);
	return at + length;
}

/* Empties the brackets that lie `kept` levels deep. */
static void hollow(GString *name, const char brackets[2], int kept)
{
	g_autofree char *whole = g_strdup(name->str);
	int depth = 0;

	g_string_truncate(name, 0);
	for (const char *at = whole, *next; *at; at = next) {
		bool is_word = (next = skip_operator(whole, at)) != at;

		next += !is_word;
		if (!is_word && *at == brackets[1] && depth)
			depth--;
		if (depth <= kept)
			g_string_append_len(name, at, next - at);
		if (!is_word && *at == brackets[0] && depth++ == kept && *next != brackets[1])
			g_string_append(name, grid_glyph("…", "~"));
	}
}

/* Where the first scope ends, or NULL. A dot alone parts a clone's suffix, and so is no scope. */
static const char *next_scope(const char *name)
{
	const char *colons = strstr(name, "::"), *slash = strchr(name, '/');

	if (slash && slash[1] && (!colons || slash < colons) && !strstr(name, "operator/"))
		return slash + 1;
	return colons && colons[2] ? colons + 2 : NULL;
}

static void shorten(GString *name, struct grid *grid, int room)
{
	const char *rest, *next;

	for (int kept = DEPTH_KEPT_MAX; kept >= 0 && grid_measure(grid, name->str) > room; kept--)
		hollow(name, "<>", kept);
	/* In Go, parentheses hold the receiver's type. */
	if (grid_measure(grid, name->str) > room && !strstr(name->str, ".("))
		hollow(name, "()", 0);
	if (grid_measure(grid, name->str) <= room)
		return;

	for (rest = name->str; grid_measure(grid, rest) >= room && (next = next_scope(rest));)
		rest = next;
	/* What follows the colon is a line's number. */
	if ((next = strrchr(rest, ':')) && g_ascii_isdigit(next[1]))
		while (rest < next && grid_measure(grid, rest) >= room)
			rest = g_utf8_find_next_char(rest, NULL);
	if (rest != name->str)
		g_string_prepend(g_string_erase(name, 0, rest - name->str), grid_glyph("…", "~"));
}

int names_put(struct grid *grid, int x, int y, int room, enum style style, const char *name)
{
	g_autoptr(GString) shortened = NULL;

	room = MIN(room, grid->width - x);
	if (room <= 0 || grid_measure(grid, name) <= room)
		return grid_put(grid, x, y, room, style, name);
	shortened = g_string_new(name);
	shorten(shortened, grid, room);
	return grid_put(grid, x, y, room, style, shortened->str);
}
