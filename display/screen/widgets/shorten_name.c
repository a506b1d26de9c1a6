#include "display/screen/widgets/shorten_name.h"

#include <stdbool.h>
#include <string.h>

#include "config/base/spelling.h"
#include "live/store/location.h"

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
static void empty_brackets(GString *name, const char brackets[2], int kept)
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

/* Where the first scope ends, or NULL. Outside Java, a dot only starts a clone's suffix. */
static const char *next_scope(const char *name, bool java)
{
	const char *colons = strstr(name, "::"), *mark = strpbrk(name, java ? "/.(" : "/");

	if (mark && *mark != '(' && mark[1] && (!colons || mark < colons) &&
	    !strstr(name, "operator/"))
		return mark + 1;
	return colons && colons[2] ? colons + 2 : NULL;
}

/* A JIT may end a name with the function's file. Its folders go first, then the rest of it. */
static void drop_location(GString *name, struct grid *grid, int room)
{
	static const char *const starts[] = { " /", " node:", " file:", " [eval", ":/" };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		const char *start = strstr(name->str, starts[i]), *base = strrchr(name->str, '/');

		if (!start || start == name->str)
			continue;
		if (base > start)
			g_string_erase(name, start + 1 - name->str, base - start);
		/* A function without a name, such as JS:~, is known only by its place. */
		if (grid_measure(grid, name->str) > room && !strchr("~*^:", start[-1]))
			g_string_truncate(name, start - name->str);
		return;
	}
}

static void drop_scopes(GString *name, struct grid *grid, int room, bool java)
{
	const char *rest = name->str, *next;

	while (grid_measure(grid, rest) >= room && (next = next_scope(rest, java)))
		rest = next;
	/* What follows the colon is a line's number. */
	if ((next = strrchr(rest, ':')) && g_ascii_isdigit(next[1]))
		while (rest < next && grid_measure(grid, rest) >= room)
			rest = g_utf8_find_next_char(rest, NULL);
	if (rest == name->str)
		return;
	g_string_erase(name, 0, rest - name->str);
	if (grid_measure(grid, name->str) < room)
		g_string_prepend(name, grid_glyph("…", "~"));
}

static void shorten(GString *name, struct grid *grid, int room)
{
	bool java = spelling_matches("* *.*(*)", name->str) && !strstr(name->str, "::");

	drop_location(name, grid, room);
	for (int kept = DEPTH_KEPT_MAX; kept >= 0 && grid_measure(grid, name->str) > room; kept--)
		empty_brackets(name, "<>", kept);
	/* In Go, parentheses hold the receiver's type. */
	if (grid_measure(grid, name->str) > room && !strstr(name->str, ".("))
		empty_brackets(name, "()", 0);
	if (grid_measure(grid, name->str) > room)
		drop_scopes(name, grid, room, java);
}

/* One name of folded functions must not be left to stand for all. */
static void shorten_folded(GString *name, struct grid *grid, int room)
{
	g_autofree char *rest = g_strconcat(FOLDED_SEPARATOR, grid_glyph("…", "~"), NULL);

	g_string_truncate(name, folded_name_first_end(name->str) - name->str);
	room -= grid_measure(grid, rest);
	if (room > 0)
		shorten(name, grid, room);
	g_string_append(name, rest);
}

int name_put_shortened(struct grid *grid, int x, int y, int room, enum style style,
		       const char *name)
{
	g_autoptr(GString) shortened = NULL;

	room = MIN(room, grid->width - x);
	if (room <= 0 || grid_measure(grid, name) <= room)
		return grid_put(grid, x, y, room, style, name);
	shortened = g_string_new(name);
	if (folded_name_first_end(name))
		shorten_folded(shortened, grid, room);
	else
		shorten(shortened, grid, room);
	return grid_put(grid, x, y, room, style, shortened->str);
}
